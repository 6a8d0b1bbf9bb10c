from dataclasses import replace

import numpy as np
import pytest
import sympy

from evots.export.sympy.equations import to_sympy
from evots.language.pools import POOLS, Feature, Pair
from evots.language.readouts import Leaf, Tree
from tests import example_models as examples
from tests import naive, sympy_float64
from tests.example_models import typed
from tests.random_models import random_definition


def evaluated(model, X):
    return sympy_float64.evaluate(to_sympy(model), [c.name for c in model.channels], np.array(X))


def test_the_papers_equation():
    x, y = (sympy.IndexedBase(sympy.Symbol(name), real=True) for name in "xy")
    n = sympy.Symbol("n", integer=True)
    equation = to_sympy(typed("y[n-1] + x[n]*x[n-3]"))[0]
    assert (equation.lhs, equation.rhs) == (y[n], y[n - 1] + x[n] * x[n - 3])


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("x[n]/x[n]", [0, 1]),
        ("x[n]/(x[n] - x[n]) + 1/0 + log(0)", [0, 0]),
        ("log(x[n]/4) + sqrt(x[n])", [0, 2]),
        ("if(x[n] <= x[n], 1, 2) + if(2 <= 1, 10, 20) + if(0 <= x[n], 100, 200)", [121, 221]),
        ("if(x[n]/x[n] <= 0, 5, 7)", [5, 7]),
        ("delay(x[n] + 1, 1) + moving_mean(2, 4)", [0.5, 0.5]),
    ],
)
def test_protected_operations_keep_their_meaning(text, expected):
    assert evaluated(typed(text), [[[0.0]], [[-4.0]]])["f1"].tolist() == expected


def test_float64_gives_the_labels_and_features_of_random_models():
    rng = np.random.default_rng(0)
    same_labels, same_features = [], []
    for _ in range(150):
        model = random_definition(rng, exact=False)
        X = rng.normal(size=(2, len(model.channels), rng.choice([3, 26])))
        values = evaluated(model, X)
        for index, series in enumerate(X):
            features, scores = naive.outputs(model, series)
            same_labels.append(values["class_index"][index] == scores.argmax())
            found = [values[f"f{i + 1}"][index] for i in range(len(features))]
            same_features += np.isclose(found, features, rtol=1e-2, atol=1e-2).tolist()
    assert np.mean(same_labels) >= 0.99
    assert np.mean(same_features) >= 0.98


def test_names_stay_names():
    rng = np.random.default_rng(0)
    model = examples.odd(rng)
    equations = to_sympy(model)
    signals = {signal.base.name for e in equations for signal in e.atoms(sympy.Indexed)}
    assert signals >= {*examples.ODD_NAMES, "y1_", "S1_"}
    assert {f"score_{label}" for label in model.readout.labels} <= {str(e.lhs) for e in equations}
    X = rng.normal(size=(3, len(model.channels), 40))
    assert evaluated(model, X)["class_index"].tolist() == [naive.classify(model, s) for s in X]


def test_big_and_tiny_models():
    rng = np.random.default_rng(0)
    tree = examples.shapelet_tree(rng, depth=40, length=4)
    stump = replace(tree, equations=(), features=(), readout=Tree(Leaf((0.25, 0.75))))
    X = rng.normal(size=(4, 1, 6))
    big = examples.serial(examples.serial_tree(rng, 500), 3)
    for model in (tree, stump, big, examples.nested_softsigns(40), examples.long_chain(100)):
        assert evaluated(model, X)["class_index"].tolist() == [naive.classify(model, s) for s in X]


def test_a_named_operation_is_one_node_and_is_defined_once():
    model = typed(
        "softsign(x[n-1])*softsign(lowpass(x[n], 0.25)); softsign(a) = a[n]/(1 + abs(a[n]))"
    )
    stated = [f"{e.lhs} = {e.rhs}" for e in to_sympy(model)]
    assert "y[n] = softsign(lowpass(x, n, 0.25))*softsign(x[n - 1])" in stated
    assert sum(line.startswith("softsign(a) = ") for line in stated) == 1
    assert sum(line.startswith("lowpass(a, n, 0.25) = ") for line in stated) == 1


@pytest.mark.parametrize("pool", POOLS)
@pytest.mark.parametrize("length", [2, 9, 30])
def test_each_pool_of_a_slow_signal_and_a_pair(pool, length):
    model = typed("y[m] = change(band_power(x[n], 0.2, 0.1, 3), 1) + frame_mean(x[n-1], 3)")
    whole, part = Feature("y", pool, fallback=3), Feature("y", pool, 3, 8, 0.1, 5, 0.5)
    model = replace(model, features=(whole, part, Pair("div", part, whole)))
    X = np.random.default_rng(0).normal(size=(1, 1, length))
    values = evaluated(model, X)
    found = [values[name][0] for name in ("f1", "f2", "f3")]
    assert found == pytest.approx(naive.outputs(model, X[0])[0], rel=1e-4)
