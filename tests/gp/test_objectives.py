"""The toolbox's outputs, cases, objectives, classes and constants."""

import copy
import math
import pickle
import random
from collections import Counter
from functools import partial

import numpy as np
import pytest
from deap import algorithms, base, gp, tools
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.metrics import balanced_accuracy_score, roc_auc_score

import evots
from evots.gp import Fitness, FitnessAndSize, Individual, lexicase, mutate_parameter
from evots.gp.nodes import Objectives
from evots.gp.selection import _lexicase
from evots.gp.serial import fitness as scoring
from evots.model.typed import typed_model
from tests import naive
from tests.commands import waves

X, Y = waves([0, 1], 30)


def make(**settings):
    return evots.deap_toolbox(X, Y, **settings)


def parse(text, toolbox):
    return Individual(gp.PrimitiveTree.from_string(text, toolbox.pset))


def test_outputs_are_each_models_own(monkeypatch):
    monkeypatch.setattr(scoring, "_BATCH_OUTPUTS", 7 * len(X))
    toolbox = make(random_state=0)
    trees = toolbox.population(n=20) * 2
    expected = [toolbox.model(tree).transform(X)[:, 0] for tree in trees]
    assert np.array_equal(toolbox.outputs(iter(trees)), expected, equal_nan=True)
    assert toolbox.outputs([]).shape == (0, len(X))
    with pytest.raises(TypeError, match=r"pass \[tree\]"):
        toolbox.outputs(trees[0])


def test_cases_are_the_hits_on_each_series(monkeypatch):
    monkeypatch.setattr(scoring, "_MOST_BYTES", 1000)
    toolbox = make(fitness="cases", random_state=0)
    trees = toolbox.population(n=50)
    outputs = toolbox.outputs(trees)
    hits = np.isfinite(outputs) & ((outputs > 0) == Y)
    calls, run = [], scoring.Outputs.__call__
    monkeypatch.setattr(scoring.Outputs, "__call__", lambda *args: calls.append(1) or run(*args))
    for part in (slice(30), slice(10, 50)):  # each is more than it has room to remember
        assert np.array_equal(toolbox.map(toolbox.evaluate, trees[part]), hits[part])
    assert len(calls) == 2
    sized = make(fitness="cases", size_objective=True)
    assert sized.evaluate(trees[0]) == (*hits[0], len(trees[0]))
    assert sized.individual().fitness.weights == (1,) * len(X) + (-1,)


@pytest.mark.parametrize(
    "select",
    [
        None,
        tools.selLexicase,
        partial(tools.selEpsilonLexicase, epsilon=0.1),
        tools.selAutomaticEpsilonLexicase,
    ],
)
def test_lexicase_selectors_run_unchanged_and_improve_the_trees(select):
    random.seed(0)
    toolbox = pickle.loads(pickle.dumps(make(fitness="cases")))
    if select:
        toolbox.register("select", select)
    stats = tools.Statistics(lambda tree: np.mean(tree.fitness.values))
    stats.register("mean", np.mean)
    trees, log = algorithms.eaSimple(toolbox.population(n=60), toolbox, 0.5, 0.1, 6, stats, None, 0)
    assert log[-1]["mean"] > log[0]["mean"] + 0.1
    for same in (pickle.loads(pickle.dumps(trees[0])), copy.deepcopy(trees[0])):
        assert same.fitness.values == toolbox.evaluate(same)
        assert len(same.fitness.weights) == len(X)


@settings(max_examples=60, deadline=None, derandomize=True)
@given(st.integers(0, 2**32), st.integers(1, 9), st.integers(1, 12), st.sampled_from([0.0, 1.0]))
def test_the_lexicase_kernel_equals_its_naive_twin(seed, n_cases, count, epsilon):
    rng = np.random.default_rng(seed)
    by_case = rng.choice([-np.inf, 0, 1, 1, 2, 2, np.inf], (n_cases, count))
    arguments = (by_case, rng.integers(1, 4, count), 20, epsilon)
    ours = _lexicase(*arguments, np.random.default_rng(seed))
    assert ours.tolist() == naive.lexicase(*arguments, np.random.default_rng(seed))


def scored(rows, weights):
    trees = [Individual([], partial(Objectives, row, weights)) for row in rows]
    for index, tree in enumerate(trees):
        tree.index = index
    return trees


@pytest.mark.parametrize("epsilon", [0, 1])
def test_lexicase_equals_deaps_in_distribution(epsilon):
    rows = [(3, 2, 0), (3, 2, 0), (0, 0, 1), (2, 1, 2), (3, 3, 3), (1, 0, 0), (0, 3, 0), (2, 1, 3)]
    trees = scored(rows, (2.0, -4.0, 0.5))
    random.seed(0)
    theirs = Counter(t.index for t in tools.selEpsilonLexicase(trees, 6000, epsilon))
    ours = Counter(t.index for t in lexicase(trees, 6000, epsilon))
    assert ours.keys() == theirs.keys() and all(abs(ours[i] - theirs[i]) < 150 for i in ours)


def test_lexicase_takes_nan_as_the_worst_and_refuses_what_it_cannot_judge():
    trees = scored([(math.nan,), (5,)], (-1.0,))
    assert {tree.index for tree in lexicase(trees, 20, rng=random.Random(0))} == {1}
    for arguments, cause in [
        ((make().population(n=3), 1), "evaluate them"),
        (([], 1), "needs some individuals"),
        ((trees, 1, -1), "epsilon"),
    ]:
        with pytest.raises(ValueError, match=cause):
            lexicase(*arguments)


def area_and_alarms(outputs, labels):
    return roc_auc_score(labels, outputs), np.mean(outputs[labels == 0] > 0)


def test_a_users_fitness_may_have_several_objectives():
    random.seed(0)
    assert make(fitness=area_and_alarms).individual().fitness.weights == (1, 1)
    toolbox = make(fitness=area_and_alarms, weights=(1, -1), size_objective=True)
    toolbox.register("select", tools.selNSGA2)
    trees = toolbox.population(n=12)
    algorithms.eaMuPlusLambda(trees, toolbox, 12, 12, 0.7, 0.2, 2, verbose=False)
    for tree, outputs in zip(trees, toolbox.outputs(trees), strict=True):
        area, alarms = area_and_alarms(outputs, Y)
        assert tree.fitness.wvalues == (area, -alarms, -len(tree))
    assert toolbox.evaluate(parse("mul(mul(1e30, 1e30), x0)", toolbox)) == (-math.inf, math.inf, 5)


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"fitness": area_and_alarms, "weights": [1]}, "must return 1 number"),
        ({"fitness": area_and_alarms, "weights": [1, 0]}, "a number for each objective"),
        ({"fitness": lambda *_: None}, "not None"),
        ({"weights": [-1]}, "leave them out"),
        ({"fitness": "case"}, "takes 'cases'"),
        ({"constants": 5}, "True or False"),
    ],
)
def test_bad_objectives_are_named(settings, cause):
    with pytest.raises(ValueError, match=cause):
        toolbox = make(**settings)
        toolbox.evaluate(parse("x0", toolbox))


def test_fitness_takes_values_as_deaps_does():
    class Theirs(base.Fitness):
        weights = (1.0, -1.0)

    assert FitnessAndSize((0.5, 7)).wvalues == Theirs((0.5, 7)).wvalues
    assert Fitness(values=np.array([0.5])).values == (0.5,) and not Fitness().valid


@pytest.mark.parametrize("count", [3, 6])
def test_with_more_classes_each_fitness_is_the_models_own(count):
    X, y = waves(list("fedcba")[:count], 40)
    X[5, -3:] = 1e30
    hits, balanced, cases = (
        evots.deap_toolbox(X, y, fitness=kind, random_state=0)
        for kind in ("hits", "balanced_accuracy", "cases")
    )
    trees = hits.population(n=30) + [parse(t, hits) for t in ("1", "mul(mul(1e30, 1e30), x0)")]
    for tree, outputs in zip(trees, hits.outputs(trees), strict=True):
        labels = np.where(np.isfinite(outputs), hits.model(tree).predict(X), "")
        assert cases.evaluate(tree) == tuple(labels == y)
        assert hits.evaluate(tree) == (np.mean(labels == y),)
        if np.isfinite(outputs).all():
            recall = balanced_accuracy_score(y, balanced.model(tree).predict(X))
            assert balanced.evaluate(tree)[0] == pytest.approx(recall)
            chances = hits.model(tree).predict_proba(X)
            assert chances.max(axis=1).mean() == pytest.approx(np.mean(labels == y))


def test_one_tree_learns_three_classes(tmp_path):
    random.seed(0)
    toolbox, best = evots.deap_toolbox(*waves(list("abc"), 60)), tools.HallOfFame(1)
    algorithms.eaSimple(toolbox.population(n=200), toolbox, 0.8, 0.1, 8, None, best, False)
    unseen, y = waves(list("abc"), 60, seed=1)
    toolbox.model(best[0]).simplify(unseen).save(tmp_path / "m.json")
    model = evots.load_model(tmp_path / "m.json")
    assert model.score(unseen, y) > 0.8
    assert all("b" in model.export(to) for to in ("text", "latex", "python", "c"))
    assert toolbox.compile(best[0])(unseen[0]) == toolbox.model(best[0]).transform(unseen)[0, 0]


def test_constants_are_drawn_nudged_and_drawn_again():
    toolbox = make(constants=True)
    random.seed(0)
    trees = toolbox.population(n=40) + [gp.genFull(toolbox.pset, 2, 2) for _ in range(40)]
    leaves = [node.name for tree in trees for node in tree if not node.arity]
    numbers = [float(name) for name in leaves if name[0] not in "xy"]
    assert len(numbers) / len(leaves) == pytest.approx(0.2, abs=0.04)
    assert -2 <= min(numbers) < -1.8 and 1.8 < max(numbers) <= 2
    tree = pickle.loads(pickle.dumps(parse("add(x0, 0.5)", toolbox)))
    for mutation in (partial(gp.mutEphemeral, mode="all"), mutate_parameter):
        assert len({str(mutation(tree)[0]) for _ in range(9)}) > 6
        assert np.allclose(toolbox.outputs([tree])[0], X[:, -1] + float(tree[2].name), atol=1e-6)


def test_any_model_simplifies_and_keeps_its_labels():
    toolbox = make(random_state=0)
    bloated = toolbox.model(parse("add(mul(x0, x3), mul(sub(x1, x1), add(x2, x5)))", toolbox))
    typed = typed_model("y[n] = x[n]*x[n-3] + (x[n-1] - x[n-1])*x[n-5]", ("no", "yes"), rate=50)
    for model in (bloated, typed):
        short = model.simplify(X)
        assert "x[n-5]" in str(model) and "x[n-5]" not in str(short)
        assert np.array_equal(short.predict(X), model.predict(X)) and short.rate == model.rate
    for model in map(toolbox.model, toolbox.population(n=15)):
        assert np.array_equal(model.simplify(X).predict(X), model.predict(X))
    with pytest.raises(ValueError, match="channel"):
        typed.simplify(np.stack([X, X], axis=1))
