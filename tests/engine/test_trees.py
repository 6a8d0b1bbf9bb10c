import itertools
import random

import numpy as np
import pytest
from deap import gp

from evots.data.series import as_series
from evots.engine.packing import Packed, unscaled
from evots.engine.templates import OUTPUT
from evots.gp import SignalSet, ramped_half_and_half
from evots.gp.encoding import Encoder
from evots.gp.nodes import Operator, Terminal
from evots.gp.serial.problem import SerialProblem
from evots.language import Integer, Real, moving_mean, primitive, recurrence, select, tanh, time
from evots.language.definition import Channel
from evots.language.expression import Expr, channel, distance
from evots.language.operations import ARITY
from evots.language.readouts import Sign
from tests import naive
from tests.random_models import awkward_values

PAPER = {
    "add": np.add,
    "sub": np.subtract,
    "mul": np.multiply,
    "div": lambda a, b: np.where(b == 0, np.float32(0), a / b),
    "if4": lambda a, b, c, d: np.where(a <= b, c, d),
}


@np.errstate(all="ignore")
def serial_twin(tree, x, lengths, input_delays):
    """The paper's loop, from the nodes' names alone. `x` is `(channel, time, series)`."""
    y = np.zeros(x.shape[1:], np.float32)
    for n in range(input_delays, x.shape[1]):
        stack = []
        for node in reversed(tree):
            if node.arity:
                stack.append(PAPER[node.name](*(stack.pop() for _ in range(node.arity))))
            elif isinstance(node.value, float):
                stack.append(np.full_like(y[0], node.value))
            elif node.name[0] == "y":
                lag = int(node.name[1:])
                stack.append(y[n - lag] if n >= lag else np.zeros_like(y[0]))
            else:
                channel, _, lag = node.name[1:].rpartition("_")
                stack.append(x[int(channel or 1) - 1, n - int(lag)])
        y[n] = stack[0]
    return y[lengths - 1, np.arange(len(lengths))]


def make_problem(rng, count, n_channels, is_ragged, primitives=(), shapelets=0, length=18):
    x = awkward_values(rng, (n_channels, length, count)).astype(np.float32)
    lengths = rng.integers(4, length + 1, count) if is_ragged else np.full(count, length)
    series = as_series([x[:, :length, index] for index, length in enumerate(lengths)])
    channels = tuple(Channel(str(index)) for index in range(n_channels))
    y = np.arange(count) % 2
    problem = SerialProblem(series, channels, y, 3, 6, primitives, shapelets, random.Random(0), 2)
    return problem, x, lengths


def last_outputs(problem, trees):
    return problem.outputs([problem.outputs.encoder.genome(tree) for tree in trees])


@pytest.mark.parametrize("count", [1, 2, 3, 8, 16, 17, 64, 100, 129, 300])
@pytest.mark.parametrize("is_ragged", [False, True])
def test_the_engine_equals_the_papers_loop(count, is_ragged):
    rng = np.random.default_rng(count)
    problem, x, lengths = make_problem(rng, count, 1 + count % 3, is_ragged)
    trees = ramped_half_and_half(problem.pset, 200, 1, 6, random.Random(count + is_ragged))
    for tree, outputs in zip(trees, last_outputs(problem, trees), strict=True):
        assert naive.same_bits(outputs, serial_twin(tree, x, lengths, 3)), str(tree)


@pytest.mark.parametrize("count", [1, 5, 20, 130])
@pytest.mark.parametrize("is_ragged", [False, True])
def test_trees_that_overflow_equal_the_papers_loop(count, is_ragged):
    rng = np.random.default_rng(count)
    problem, x, lengths = make_problem(rng, count, 1, is_ragged, length=90)
    trees = ramped_half_and_half(problem.pset, 60, 2, 5, random.Random(count))
    # These reach NaN, and then keep it or shed it, at every lag or only at some.
    blow_up = "add(x0, sub(mul(mul(1e30, y{0}), y{0}), mul(1e30, y{1})))"
    for lags in ((1, 1), (2, 4), (3, 3), (5, 6)):
        for root in (
            "{}",
            "div({}, x1)",
            "div(x1, {})",
            "if4(x0, x1, x2, {})",
            "if4(y1, x1, {}, x2)",
        ):
            text = root.format(blow_up.format(*lags))
            trees.append(gp.PrimitiveTree.from_string(text, problem.pset))
    outputs = last_outputs(problem, trees)
    assert np.isnan(outputs[-20:]).any()
    for tree, row in zip(trees, outputs, strict=True):
        assert naive.same_bits(row, serial_twin(tree, x, lengths, 3)), str(tree)


@pytest.mark.parametrize("count", [1, 20])
@pytest.mark.parametrize("op", sorted(ARITY))
def test_each_operation_keeps_or_sheds_a_nan_as_the_language_says(op, count):
    problem, x, lengths = make_problem(np.random.default_rng(count), count, 1, False, length=40)
    arguments = tuple(map(channel, range(ARITY[op])))
    problem.pset.offer(Operator("tried", len(arguments), Expr(op, arguments)))
    # `late` is NaN up to sample 30, and then its argument.
    problem.pset.addPrimitive(
        lambda a: select(time > 30, a, (a * a + 1) * 1e30 * 1e30 * 0), 1, "late"
    )
    texts = [
        f"tried({', '.join(chosen)})"
        for chosen in itertools.product(["add(y1, late(x0))", "late(x0)", "0.0"], repeat=ARITY[op])
    ]
    trees = [gp.PrimitiveTree.from_string(text, problem.pset) for text in texts]
    for tree, outputs in zip(trees, last_outputs(problem, trees), strict=True):
        signal = naive.run(problem.definition({OUTPUT: tree}, Sign()).equations, x)[OUTPUT]
        assert naive.same_bits(outputs, signal[lengths - 1, np.arange(count)]), str(tree)


def test_a_test_that_is_made_again_runs_once():
    problem, x, lengths = make_problem(np.random.default_rng(0), 20, 1, False)
    texts = {
        "if4(x0, y1, if4(x0, y1, x1, x2), if4(x0, y1, x3, y2))": 1,
        "if4(x0, y1, if4(y1, x0, x1, x2), if4(x0, y2, x3, y2))": 3,
    }
    for text, count in texts.items():
        tree, encoder = gp.PrimitiveTree.from_string(text, problem.pset), problem.outputs.encoder
        assert encoder.runner([encoder.genome(tree)]).longest == count + 1
        assert naive.same_bits(last_outputs(problem, [tree])[0], serial_twin(tree, x, lengths, 3))


@primitive
def leaky(a, decay=Real(0.1, 0.9)):
    return recurrence(lambda s: decay * s.delay(2) + a)


@primitive
def echo(a, b, lag=Integer(1, 5)):
    return (a * b).delay(lag) - a.delay(1) + moving_mean(b, lag + 1)


@primitive
def first(a, b):
    return a


@primitive
def ramp():
    return tanh(time / 8)


@pytest.mark.parametrize("count", [1, 6, 40, 150])
@pytest.mark.parametrize("is_ragged", [False, True])
def test_trees_with_memory_equal_their_models(count, is_ragged):
    rng = np.random.default_rng(count)
    extra = [leaky, echo, first, ramp]
    problem, x, lengths = make_problem(rng, count, 2, is_ragged, extra, 2 * (count == 40))
    trees = ramped_half_and_half(problem.pset, 60, 1, 4, random.Random(count))
    for tree, outputs in zip(trees, last_outputs(problem, trees), strict=True):
        signal = naive.run(problem.definition({OUTPUT: tree}, Sign()).equations, x)[OUTPUT]
        assert naive.same_bits(outputs, signal[lengths - 1, np.arange(count)]), str(tree)


@pytest.mark.parametrize("text", ["add(x0)", "add(x0, add(x1))"])
def test_an_incomplete_tree_is_refused(text):
    problem, *_ = make_problem(np.random.default_rng(0), 4, 1, False)
    with pytest.raises(ValueError, match="malformed"):
        last_outputs(problem, [gp.PrimitiveTree.from_string(text, problem.pset)])


def test_fused_distances_are_close_to_exact_ones():
    rng = np.random.default_rng(0)
    taps = rng.normal(size=11)
    tree = [Terminal("d", distance(channel(0), (taps - taps.mean()) / taps.std(), 2))]
    packed = Packed(as_series(rng.normal(size=(40, 30))), unscaled(1), 16, 32)
    encoders = (Encoder(SignalSet(), is_exact=is_exact) for is_exact in (True, False))
    exact, fused = (e.runner([e.genome(tree)]).last_outputs(packed) for e in encoders)
    assert fused == pytest.approx(exact, abs=1e-5)
