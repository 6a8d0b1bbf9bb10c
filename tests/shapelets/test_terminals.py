import numpy as np
import pytest

from evots.data.series import as_series
from evots.language.definition import Channel, Measurements
from evots.language.functions import Equation
from evots.language.system import name_loops
from evots.model.interpreted import signals_of
from evots.shapelets.terminals import find_shapelets, shapelet_terminals
from tests import naive_shapelets as twin


def run(signal, series):
    equations = name_loops([Equation("out", signal.expr)])
    return signals_of(Measurements((Channel("x"),), equations, ()), "out", as_series([series]))[0]


def test_the_shapelets_are_good_and_each_tells_something_else():
    X, y = twin.planted(60, n_classes=3)
    shapelets = find_shapelets(as_series(X), y, 3, seed=0)
    assert all(shapelet.gain > 0.7 for shapelet in shapelets)
    distances = [[twin.distance(shapelet.values, one) for one in X] for shapelet in shapelets]
    assert np.abs(np.corrcoef(distances) - np.eye(3)).max() < 0.8
    assert find_shapelets(as_series(X), y, 3, seed=0, threads=2) == shapelets


def test_a_sampled_search_names_the_true_source():
    X, y = twin.planted(3000, 30)
    both = np.stack([np.random.default_rng(1).normal(size=X.shape), X], axis=1)
    (best,) = find_shapelets(as_series(both), y, 1, seed=0)
    assert best.channel == 1
    source = X[best.series, best.position : best.position + best.length]
    assert best.values == pytest.approx(twin.z_normalised(source), abs=1e-5)


@pytest.mark.parametrize(("length", "count", "expected"), [(60, 50, 50), (60, 0, 0), (1, 3, 0)])
def test_as_many_are_found_as_are_asked_for_and_exist(length, count, expected):
    X, y = twin.planted(20)
    shapelets = find_shapelets(as_series(X[:, :length]), y, count, seed=0)
    assert len(shapelets) == len({shapelet.values for shapelet in shapelets}) == expected


def test_terminals_see_full_trailing_windows_and_no_future_sample():
    X, y = twin.planted(20)
    shapelets = find_shapelets(as_series(X), y, 2, seed=0)
    terminals = shapelet_terminals(shapelets)
    assert list(terminals) == ["d1", "m1", "d2", "m2"]
    values, series = shapelets[1].values, twin.planted(1, seed=1)[0][0]
    seen = [series[: n + 1] for n in range(len(series))]
    now = [twin.distance(values, past[-len(values) :]) for past in seen]
    assert run(terminals["d2"], series) == pytest.approx(now, abs=1e-4)
    assert run(terminals["m2"], series) == pytest.approx(np.minimum.accumulate(now), abs=1e-4)
