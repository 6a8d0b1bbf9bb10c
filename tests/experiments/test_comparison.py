import json

import numpy as np
import pytest

from evots import FastShapeletClassifier
from evots.data import Dataset, folds
from evots.data.series import as_series
from evots.experiments import comparison
from tests.commands import refusal, succeeds, waves, write_recording, write_series


def naive_nearest(X, y, unseen):
    return np.array([y[np.square(X - one).sum(axis=1).argmin()] for one in unseen])


@pytest.mark.parametrize("offset", [0, 1e9])
def test_the_nearest_neighbour_equals_its_naive_twin(offset):
    X, unseen = np.random.default_rng(0).normal(offset, size=(2, 30, 12))
    nearest = comparison.NearestNeighbour()
    nearest.fit(as_series(X), np.arange(30))
    assert np.array_equal(nearest.predict(as_series(unseen)), naive_nearest(X, range(30), unseen))


def test_the_nearest_neighbour_takes_gaps_and_other_lengths():
    nearest = comparison.NearestNeighbour()
    nearest.fit(as_series([[0, 1, 2, 3, 4], [4, np.nan, 0]]), np.arange(2))
    assert nearest.predict(as_series([[4, 0], [0, np.nan, np.nan, 4]])).tolist() == [1, 0]


def test_the_expected_ratio_is_of_two_fold_accuracies(monkeypatch):
    monkeypatch.setattr(comparison, "METHODS", ["shapelets"])
    X, y = waves([1, 2], count=12)
    X = X + np.random.default_rng(0).normal(0, 1, X.shape)
    shapelets = nearest = 0
    for kept, held in folds(Dataset(X, y), 2, 0):
        fitted = FastShapeletClassifier(random_state=0).fit(X[kept], y[kept])
        shapelets += fitted.score(X[held], y[held])
        nearest += np.mean(naive_nearest(X[kept], y[kept], X[held]) == y[held])
    found = comparison.compare(Dataset(X, y))
    assert found.expected_ratio == pytest.approx(shapelets / nearest)
    assert (found.scored_on, found.actual_ratio) == ("3 folds of 12 series", None)


def test_a_rare_class_shows_in_the_balanced_accuracy(monkeypatch):
    monkeypatch.setattr(comparison, "METHODS", ["shapelets"])
    X, y = np.random.default_rng(0).normal(size=(72, 12)), np.arange(72) % 12 == 0
    found = comparison.compare(Dataset(X, y))
    assert found.commonest_share == pytest.approx(11 / 12)
    assert "weighed equally" in found.notes[0]
    assert all(one.balanced_accuracy < 0.65 < one.accuracy for one in found.outcomes)


def test_there_is_no_comparison_without_an_honest_split(tmp_path):
    assert "pass --test" in refusal("compare", write_recording(tmp_path / "r.csv"), "--window", 20)


def test_a_method_that_cannot_fit_leaves_the_others(tmp_path):
    data = write_series(tmp_path / "short.tsv", *waves([1, 2], length=8))
    command = ("compare", data, "--test", data, "--jobs", 1, "--time-limit", 0.3)
    outcomes = {one["method"]: one for one in json.loads(succeeds(*command, "--json"))["outcomes"]}
    assert "input_delays" in outcomes.pop("serial")["error"]
    assert all(one["accuracy"] > 0.5 and one["model_bytes"] for one in outcomes.values())
    assert "Expected ratio" in succeeds(*command)
