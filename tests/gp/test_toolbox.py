import functools
import math
import operator
import pickle
import random
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from deap import algorithms, base, gp, tools
from sklearn.metrics import roc_auc_score

import evots
from evots.gp.serial.fitness import Outputs
from evots.language import Integer, select

TRAIN, _ = evots.load_dataset("psd-1")


def make(**settings):
    return evots.deap_toolbox(TRAIN.X, TRAIN.y, **settings)


def parse(text, toolbox):
    return gp.PrimitiveTree.from_string(text, toolbox.pset)


def test_the_set_is_deaps_with_the_papers_names():
    toolbox = make()
    assert isinstance(toolbox, base.Toolbox) and isinstance(toolbox.pset, gp.PrimitiveSet)
    assert [p.name for p in toolbox.pset.primitives[object]] == ["add", "sub", "mul", "div", "if4"]
    assert toolbox.pset.arguments == [f"x{j}" for j in range(10)] + [f"y{k}" for k in range(1, 10)]
    step = gp.compile(parse("if4(x0, x1, div(x2, y1), x3)", toolbox), toolbox.pset)
    assert step(*range(19)) == pytest.approx(0.2)


def test_hits_are_those_of_the_papers_equation():
    toolbox = make()
    tree = parse("sub(y1, mul(x0, x3))", toolbox)
    outputs = -(TRAIN.X[:, 9:] * TRAIN.X[:, 6:-3]).sum(axis=1)
    assert toolbox.evaluate(tree) == (np.mean((outputs > 0) == (TRAIN.y == TRAIN.y.max())),)
    assert toolbox.compile(expr=tree)(TRAIN.X[0]) == pytest.approx(outputs[0], rel=1e-4)
    assert toolbox.model(tree).score(TRAIN.X, TRAIN.y) == toolbox.evaluate(tree)[0]


def test_an_output_that_is_not_finite_is_a_miss():
    toolbox = evots.deap_toolbox(np.full((4, 12), 1e30), [0, 1, 0, 1])
    assert toolbox.evaluate(parse("mul(x0, x0)", toolbox)) == (0.0,)


def simple(toolbox):
    return algorithms.eaSimple(toolbox.population(n=100), toolbox, 0.8, 0.1, 6, verbose=False)[0]


def pareto(toolbox):
    toolbox.register("select", tools.selNSGA2)
    population = toolbox.population(n=40)
    return algorithms.eaMuPlusLambda(population, toolbox, 40, 80, 0.7, 0.2, 5, verbose=False)[0]


@pytest.mark.parametrize("algorithm", [simple, pareto])
def test_deaps_algorithms_run_and_repeat(algorithm):
    toolbox, results = None, []
    for _ in range(2):
        random.seed(3)
        toolbox = make(size_objective=algorithm is pareto)
        population = algorithm(toolbox)
        results.append(list(map(str, population)))
    assert results[0] == results[1]
    assert max(tree.fitness.values[0] for tree in population) > 0.6
    assert all(tree.fitness.values == toolbox.evaluate(tree) for tree in population)
    assert algorithm is simple or all(t.fitness.values[1] == len(t) for t in population)


def test_random_state_leaves_the_global_generator_alone():
    before = random.getstate()
    first, second = (list(map(str, make(random_state=1).population(n=20))) for _ in range(2))
    assert first == second and random.getstate() == before


def test_a_wrapped_evaluate_still_runs_in_one_batch(monkeypatch):
    toolbox, calls, run = make(random_state=0), [], Outputs.__call__
    monkeypatch.setattr(Outputs, "__call__", lambda *args: calls.append(1) or run(*args))
    trees = toolbox.population(n=50)
    penalised = toolbox.map(lambda tree: toolbox.evaluate(tree)[0] - len(tree), trees)
    assert len(calls) == 1
    assert penalised == [make().evaluate(tree)[0] - len(tree) for tree in trees]


def test_deaps_own_additions_generators_and_operators_work():
    toolbox = make()
    pset = toolbox.pset
    pset.addPrimitive(operator.neg, 1)
    pset.addPrimitive(np.tanh, 1)
    pset.addPrimitive(lambda a, b: select(b == 0, 1, a / b), 2, name="ratio")
    pset.addTerminal(0.5)
    pset.addTerminal(math.pi, name="pi")
    pset.addEphemeralConstant("gain", functools.partial(random.uniform, -1, 1))
    random.seed(0)
    trees = toolbox.population(n=40)
    trees += [gp.PrimitiveTree(gp.genHalfAndHalf(pset, 1, 3)) for _ in range(40)]
    trees = [gp.mutEphemeral(gp.mutNodeReplacement(tree, pset)[0], "all")[0] for tree in trees]
    assert {"neg", "tanh", "ratio", "0.5", "pi", "gain"} <= {n.name for t in trees for n in t}
    for tree, (share,) in zip(trees, toolbox.map(toolbox.evaluate, trees), strict=True):
        outputs = toolbox.model(tree).transform(TRAIN.X)[:, 0]
        assert share == np.mean(
            np.isfinite(outputs) & ((outputs > 0) == (TRAIN.y == TRAIN.y.max()))
        )


def test_a_tree_from_another_set_is_read_by_its_names():
    other = gp.PrimitiveSet("other", 2)
    other.renameArguments(ARG0="x3", ARG1="y1")
    other.addPrimitive(operator.add, 2)
    toolbox = make()
    foreign = gp.PrimitiveTree.from_string("add(x3, y1)", other)
    assert toolbox.evaluate(foreign) == toolbox.evaluate(parse("add(x3, y1)", toolbox))
    other.addPrimitive(operator.neg, 1)
    with pytest.raises(ValueError, match=r"neg, which is not in toolbox\.pset"):
        toolbox.evaluate(gp.PrimitiveTree.from_string("neg(x3)", other))


def protected(a, b):
    try:
        return a / b
    except ZeroDivisionError:
        return 1


@pytest.mark.parametrize(
    ("function", "arity", "advice"),
    [
        (math.sin, 1, "evots.language"),
        (max, 2, "maximum"),
        (lambda a, b: 1 if b == 0 else a / b, 2, "select"),
        (protected, 2, "select"),
    ],
)
def test_a_function_that_cannot_be_traced_is_told_what_to_write(function, arity, advice):
    with pytest.raises((TypeError, ValueError), match=advice):
        make().pset.addPrimitive(function, arity, name="mine")


def test_evolved_parameters_print_parse_and_mutate():
    @evots.primitive
    def change(a, lag=Integer(1, 30)):
        return a - a.delay(lag)

    toolbox = make(primitives=[change], random_state=0)
    trees = [tree for tree in toolbox.population(n=60) if "change" in str(tree)]
    assert all(toolbox.evaluate(parse(str(t), toolbox)) == toolbox.evaluate(t) for t in trees)
    before = list(map(str, trees))
    assert [str(evots.gp.mutate_parameter(t, random.Random(1))[0]) for t in trees] != before


@pytest.mark.parametrize("random_state", [None, np.random.RandomState(0)])
def test_the_toolbox_pickles_for_worker_processes(random_state):
    @evots.primitive
    def change(a, lag=Integer(1, 30)):
        return a - a.delay(lag)

    toolbox = make(primitives=[change], random_state=random_state)
    trees = toolbox.population(n=30)
    scores = toolbox.map(toolbox.evaluate, trees[:10]) + toolbox.map(toolbox.evaluate, trees[10:])
    copy = pickle.loads(pickle.dumps(make(primitives=[change], random_state=random_state)))
    assert copy.map(copy.evaluate, trees) == scores
    assert list(map(pickle.loads(pickle.dumps(toolbox.evaluate)), trees)) == scores
    assert copy.model(trees[0]).definition == toolbox.model(trees[0]).definition
    assert len({n.name for t in copy.population(n=30) for n in t if "change" in n.name}) > 3


def test_evaluate_may_be_called_from_threads():
    trees, alone = make(random_state=0).population(n=40), make()
    interval = sys.getswitchinterval()
    sys.setswitchinterval(1e-6)
    try:
        with ThreadPoolExecutor(4) as pool:
            results = [list(pool.map(make().evaluate, trees)) for _ in range(20)]
    finally:
        sys.setswitchinterval(interval)
    assert results == [alone.map(alone.evaluate, trees)] * 20


def test_a_tree_keeps_its_own_shapelet_on_other_data():
    trained = make(shapelets=1, random_state=0)
    X, y, texts = TRAIN.X[:, ::-1] ** 3, TRAIN.y, [f"sub(mul(d1, x{j}), m1)" for j in range(10)]
    other = evots.deap_toolbox(X, y, shapelets=1, random_state=1)
    expected = [(trained.model(parse(text, trained)).score(X, y),) for text in texts]
    assert [other.evaluate(parse(text, other)) for text in texts] != expected
    assert [other.evaluate(parse(text, trained)) for text in texts] == expected


def test_shapelets_cope_with_a_sample_too_large_for_float32():
    X = TRAIN.X.copy()
    X[3, 5] = 1e200
    toolbox = evots.deap_toolbox(X, TRAIN.y, shapelets=1, random_state=0)
    tree = parse("sub(mul(d1, x0), m1)", toolbox)
    assert toolbox.evaluate(tree) == (toolbox.model(tree).score(X, TRAIN.y),)


def test_a_tree_that_reads_a_missing_channel_is_refused():
    wide, toolbox = evots.deap_toolbox(np.stack([TRAIN.X] * 3, axis=1), TRAIN.y), make()
    for use in (toolbox.evaluate, toolbox.model):
        with pytest.raises(ValueError, match="x3_0, but X has only 1 channel"):
            use(parse("add(x3_0, y1)", wide))


@pytest.mark.parametrize("odd", [math.nan, None, 1])
def test_a_list_of_text_labels_may_not_hide_a_gap_or_a_number(odd):
    with pytest.raises(ValueError, match="mix text with numbers or gaps"):
        evots.deap_toolbox(np.eye(12), ["a", odd] * 6)


def test_a_metric_that_refuses_overflow_gives_that_tree_the_worst_score():
    def area(outputs, labels):
        return roc_auc_score(labels, outputs)

    toolbox = evots.deap_toolbox(np.outer([1, 2, 3, 4], [1e30] * 12), [0, 0, 1, 1], fitness=area)
    assert toolbox.evaluate(parse("x0", toolbox)) == (1,)
    assert toolbox.evaluate(parse("mul(x0, x0)", toolbox)) == (-math.inf,)
    with pytest.raises(ValueError, match="invalid literal"):
        make(fitness=lambda *_: int("a slip")).evaluate(parse("x0", toolbox))


def test_a_primitive_with_too_many_arguments_is_refused():
    toolbox = evots.deap_toolbox(np.ones((2, 12)), [0, 1])
    nodes = toolbox.pset.mapping
    for arity in (255, 256):
        toolbox.pset.addPrimitive(lambda *values: sum(values), arity, f"sum{arity}")
    assert toolbox.outputs([[nodes["sum255"], *[nodes["x0"]] * 255]]).tolist() == [[255, 255]]
    with pytest.raises(ValueError, match="sum256 takes 256 arguments"):
        toolbox.outputs([[nodes["sum256"], *[nodes["x0"]] * 256]])
