import pickle
import subprocess
import sys
from dataclasses import replace
from unittest.mock import Mock

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from evots.data.series import as_series
from evots.engine.straight import running
from evots.engine.straight.plan import CLASS, SCORES, VERDICT
from evots.engine.straight.running import Straight
from evots.language import Signal, distance
from evots.language.definition import Channel, Definition, Measurements
from evots.language.expression import TIME, channel, reference
from evots.language.functions import Equation
from evots.language.pools import POOLS, Feature
from evots.language.readouts import Leaf, Sign, Split, Tree, best_classes
from evots.model import Model, compiled
from evots.model.guarding import Inspector
from evots.model.interpreted import Interpreted
from tests import naive
from tests.exported import one_equation
from tests.random_models import random_definition, random_series

X = Signal(channel(0))
LANES = (1, running._LANES)


def rows_of(model, collection, lanes, threads=1):
    series = as_series(sorted(collection, key=lambda one: -one.shape[1]), is_padded=False)
    n_rows = SCORES + len(model.readout.labels) + len(model.features)
    return series, Straight(model).table(lanes).run(series, n_rows, threads)


def assert_equals_the_interpreter(model, collection, lanes, threads=1):
    series, rows = rows_of(model, collection, lanes, threads)
    values, scores = Interpreted(model).outputs(series)
    assert naive.same_bits(rows[SCORES:].T, np.hstack([scores, values]))
    assert (rows[CLASS] == best_classes(scores)).all()
    assert (rows[VERDICT] == Inspector(model).tally.of(series)[1].any(axis=1)).all()


@settings(max_examples=60, deadline=None, derandomize=True)
@given(seed=st.integers(0, 2**32), lanes=st.sampled_from(LANES))
def test_it_equals_the_naive_twin(seed, lanes):
    rng = np.random.default_rng(seed)
    model = random_definition(rng)
    series, rows = rows_of(model, random_series(rng, len(model.channels), 3), lanes)
    for one, own in zip(series, rows.T, strict=True):
        values, scores = naive.outputs(model, one)
        assert naive.same_bits(own[SCORES:], np.hstack([scores, values]))
        is_unusable = own[VERDICT] or one.shape[1] < model.shortest_series()
        assert (-1 if is_unusable else own[CLASS]) == naive.classify(model, one)


@settings(max_examples=80, deadline=None, derandomize=True)
@given(
    seed=st.integers(0, 2**32), lanes=st.sampled_from(LANES),
    shape=st.sampled_from([(70, 40), (40, 400), (5, 9000)]),
)  # fmt: skip
def test_it_equals_the_interpreter_over_many_tiles_and_blocks(seed, lanes, shape):
    rng = np.random.default_rng(seed)
    model = random_definition(rng, exact=False)
    assert_equals_the_interpreter(model, random_series(rng, len(model.channels), *shape), lanes)


def awkward_model():
    """Loops within loops, late starts, long lags, and windows that cross tiles and sums' parts."""
    a, b, c = (Signal(reference(name)) for name in "abc")
    equations = (
        Equation("a", (X + 0.5 * b.delay(2) - 0.1 * distance(c.delay(1), [-1, 1], 3)).expr, 1),
        Equation("b", (X.delay(300) - 0.5 * a + 0.1 * b.delay(5)).expr, start=140),
        Equation("c", (b - a.delay(1)).expr),
        Equation("d", (c * Signal(TIME) + distance(X, [-1, 0, 1], 200)).expr, start=1000),
        Equation("e", Signal(reference("d", 700)).expr),
    )
    spans = (0, None), (1020, 1030), (1024, 4500), (2047, 2049), (9, 9)
    features = [Feature(s, p, *span, 0.1, 7) for s in "cde" for p in POOLS for span in spans]
    return Definition((Channel("x"), Channel("unread")), equations, tuple(features), Sign())


@pytest.mark.parametrize("lanes", LANES)
def test_an_awkward_model_on_threads(lanes, monkeypatch):
    monkeypatch.setattr(running, "_WORTH_A_THREAD", 1)
    rng = np.random.default_rng(0)
    collection = [rng.normal(size=(2, length)) for length in rng.integers(1, 5000, size=70)]
    assert_equals_the_interpreter(awkward_model(), collection, lanes, threads=3)


@pytest.mark.parametrize("lengths", [[50], [50] * 40, range(10, 50), [5] * 20 + [3000]])
def test_results_come_in_the_order_of_the_series(lengths):
    series = as_series([np.full(length, index) for index, length in enumerate(lengths)])
    model = Measurements((Channel("x"),), (Equation("y", X.expr),), (Feature("y"),))
    assert Straight(model).results(series, SCORES + 1)[SCORES].tolist() == [*range(len(series))]


def test_a_model_decides_the_same_before_and_after_it_compiles_itself(monkeypatch):
    monkeypatch.setattr(compiled, "has_started", lambda: True)
    monkeypatch.setattr(compiled, "_REPAYING_SAMPLES", 2 * compiled._SAMPLES_A_CALL)
    rng = np.random.default_rng(1)
    definition = replace(random_definition(rng), least_samples=5)
    collection = random_series(rng, len(definition.channels), 40)
    collection[7][:, :-1] = np.nan
    model, answers = Model(definition), []
    for is_compiled in (False, True):
        answers.append([(one.label, one.reason) for one in model.decide(collection)])
        assert (model._compiled._straight is not None) == is_compiled
    assert answers[0] == answers[1]
    assert {reason is None for _, reason in answers[0]} == {False, True}


@pytest.mark.parametrize("lanes", LANES)
def test_a_tree_that_branches_on_both_sides(lanes):
    rng = np.random.default_rng(0)

    def node(depth):
        if depth == 0:
            return Leaf(tuple(rng.random(3)))
        return Split(depth - 1, rng.normal(0, 0.3), node(depth - 1), node(depth - 1))

    features = tuple(Feature("y", "last", 0, stop) for stop in range(1, 5))
    tree = Tree(node(4), labels=(0, 1, 2))
    model = Definition((Channel("x"),), (Equation("y", X.expr),), features, tree)
    assert_equals_the_interpreter(model, list(rng.normal(size=(200, 1, 4))), lanes)


def test_a_long_batch_is_cut_into_shares_even_on_one_thread(monkeypatch):
    monkeypatch.setattr(running, "_WORTH_A_THREAD", 1)
    monkeypatch.setattr(running, "_LONGEST_SHARE", 100)
    series = as_series(np.arange(200.0)[:, None].repeat(9, axis=1))
    table = Straight(one_equation(X)).table(running._LANES)
    assert len(table._shares(series.lengths, 1)) == 7
    assert table.run(series, SCORES + 2, 1)[-1].tolist() == [*range(200)]


def test_a_compiled_function_works_in_another_process(tmp_path):
    (tmp_path / "function").write_bytes(pickle.dumps(Model(one_equation(X - X.delay(1))).compile()))
    script = (
        "import pickle, numpy; function = pickle.load(open('function', 'rb')); "
        "print([function(numpy.array(x)) for x in ([1.0, 2], [2.0, 1])])"
    )
    done = subprocess.run([sys.executable, "-c", script], cwd=tmp_path, capture_output=True)
    assert done.stdout.strip() == b"[1, 0]", done.stderr


def test_numba_does_not_cache_a_caller_of_a_compiled_function():
    function = Model(one_equation(X)).compile()
    assert function(np.ones((1, 3), np.int16)) == 1
    assert all(one.library.has_dynamic_globals for one in function.overloads.values())


def test_an_interrupted_stream_asks_to_be_reset(monkeypatch):
    stream = Model(one_equation(X)).stream()
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(stream._following, "take", Mock(side_effect=KeyboardInterrupt))
        stream.push(np.ones(1000))
    with pytest.raises(RuntimeError, match=r"call reset\(\)"):
        stream.predict()
    stream.reset()
    stream.push([1.0])
    assert stream.predict() == 1
