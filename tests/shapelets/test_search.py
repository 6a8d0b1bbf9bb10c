from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from evots.shapelets import search
from evots.shapelets.orderline import best_splits, can_reach
from evots.shapelets.search import NodeSearch, made_exact, plan_trials
from tests import naive_shapelets as twin

# Few different distances, so that many tie.
ORDERLINES = st.lists(st.tuples(st.integers(0, 12), st.integers(0, 3)), min_size=2, max_size=25)
WEIGHTS = st.sampled_from([(1, 1, 1, 1), (0.01, 1, 1, 0.3), (7, 2, 50, 1)])


def orderline(points, weights=(1, 1, 1, 1)):
    distances, labels = np.array(points).T
    data = twin.training_set(np.ones((len(points), 1)), labels)
    data = replace(data, label_weights=np.array(weights, float))
    return (distances[None, data.indices] / 8).astype(np.float32), data


def best_of(data, trials):
    node = NodeSearch(data)
    for trial in trials:
        node.run(trial)
    return node.best


def trials_for(lengths, n_channels=1):
    return plan_trials(lengths, n_channels, 10, 10, np.random.default_rng(0))


@settings(max_examples=100, deadline=None, derandomize=True)
@given(ORDERLINES, WEIGHTS)
def test_splits_equal_the_naive_ones(points, weights):
    distances, data = orderline(points, weights)
    expected = twin.best_split(distances[0], data.labels, data.label_weights)
    assert best_splits(distances, data)[0] == pytest.approx(expected, abs=1e-7)


@settings(max_examples=100, deadline=None, derandomize=True)
@given(ORDERLINES, WEIGHTS)
def test_the_bound_allows_the_true_gain_and_ends_at_it(points, weights):
    distances, data = orderline(points, weights)
    gain = best_splits(distances, data)[0, 0]
    assert all(can_reach(gain, distances[:, :seen], data)[0] for seen in range(1, len(data) + 1))
    if len(np.unique(distances)) == len(data):
        assert not can_reach(gain + 1e-6, distances, data)[0]


def test_no_cut_falls_between_distances_that_differ_by_rounding():
    _, data = orderline([(0, 0), (0, 1)])
    assert not best_splits(np.array([[0, 5e-4]], np.float32), data).any()


@pytest.mark.parametrize("seed", range(3))
def test_the_exact_search_finds_what_table_1_does(seed):
    rng = np.random.default_rng(seed)
    series, y = [rng.normal(size=size) for size in rng.integers(6, 14, 7)], np.arange(7) % 3
    best = best_of(twin.training_set(series, y), made_exact(trials_for(range(5, 9))))
    assert (best.gain, best.gap) == pytest.approx(twin.exact_search(series, y, range(5, 9)), 2e-3)
    source = series[best.series][best.position : best.position + best.length]
    assert best.values == pytest.approx(twin.z_normalised(source), abs=1e-5)


@pytest.mark.parametrize("n_classes", [2, 3])
def test_neither_pruning_nor_the_order_of_trials_changes_the_result(monkeypatch, n_classes):
    data = twin.training_set(*twin.planted(90, 300, n_classes, noise=1))
    trials, verdicts = trials_for(range(15, 120, 3)), []

    def spy(*arguments):
        alive = can_reach(*arguments)
        verdicts.extend(alive)
        return alive

    monkeypatch.setattr(search, "can_reach", spy)
    pruned = best_of(data, trials)
    assert not all(verdicts)
    monkeypatch.setattr(search, "_MOST_CHECKS", 0)
    assert best_of(data, trials[::-1]) == pruned


def test_the_first_trials_cover_the_lengths_and_the_channels():
    trials = trials_for(range(10, 501), n_channels=3)
    pairs = [(trial.length, trial.channel) for trial in trials]
    assert sorted(pairs) == [(length, c) for length in range(10, 501) for c in range(3)]
    assert np.diff(sorted([10, 500, *(length for length, _ in pairs[:8])])).max() <= 64
    assert {channel for _, channel in pairs[:3]} == {0, 1, 2}
