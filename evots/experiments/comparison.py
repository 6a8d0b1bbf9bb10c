"""The three classifiers and the nearest neighbour, on the same splits of the same data."""

import time
from collections.abc import Sequence
from contextlib import closing
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from sklearn.metrics import pairwise_distances_argmin

from evots.classifiers.watch import Watch
from evots.data import Dataset, folds, split
from evots.data.series import SeriesSet, as_series
from evots.experiments.datasets import HELD_OUT
from evots.experiments.methods import METHODS, make_classifier
from evots.experiments.parallel import in_parallel
from evots.experiments.scoring import class_indices
from evots.model import file

NEAREST = "1NN Euclidean"
N_FOLDS = 3

Indices = NDArray[np.intp]


@dataclass(frozen=True)
class Outcome:
    """A method's means over the splits, or the `error` that stopped it.

    `model_bytes` is the model file's size, or that of the training series in float32 for 1NN.
    """

    method: str
    accuracy: float | None = None
    fit_seconds: float | None = None
    predict_seconds: float | None = None
    model_bytes: float | None = None
    error: str | None = None


@dataclass(frozen=True)
class Comparison:
    """The ratios are of the shapelets' accuracy to 1NN's (Rakthanmanon and Keogh, section 5.3).

    `expected_ratio` comes from two folds of the training set, and `actual_ratio` from the test set.
    """

    scored_on: str
    outcomes: list[Outcome]
    expected_ratio: float | None
    actual_ratio: float | None


class _Shared(NamedTuple):
    train: tuple[SeriesSet, Indices]
    test: tuple[SeriesSet, Indices] | None
    settings: dict[str, Any]


class _Trial(NamedTuple):
    """Fit on the training series `kept`, and score on those `held`, or else on the test set."""

    method: str
    is_expected: bool
    kept: Indices
    held: Indices | None


def compare(
    train: Dataset, test: Dataset | None = None, *, seed: int = 0, time_limit: float | None = None,
    n_jobs: int = 1, scheduler: str | None = None, verbose: bool = False,
) -> Comparison:  # fmt: skip
    """Default settings throughout. Without `test`, accuracy is by cross-validation."""
    classes, y = np.unique(np.asarray(train.y), return_inverse=True)
    shared = _Shared(
        (as_series(train.X), y),
        None if test is None else (as_series(test.X), class_indices(test.y, classes)),
        {"random_state": seed, "time_limit": time_limit},
    )
    if len(classes) < 2:
        raise ValueError(f"The data has only one class ({classes[0]}): it needs at least two.")
    splits: Sequence[tuple[Indices, Indices | None]]
    if test is not None:
        splits, scored_on = [(np.arange(len(train)), None)], f"{len(test)} test series"
    elif splits := _folds_if_any(train, N_FOLDS, seed):
        scored_on = f"{N_FOLDS} folds of {len(train)} series"
    else:
        kept, held = split(train, HELD_OUT, seed)
        splits, scored_on = [(kept, held)], f"{len(held)} held-out series"
    methods, halves = [*METHODS, NEAREST], _folds_if_any(train, 2, seed)
    trials = [_Trial(method, False, *part) for method in methods for part in splits]
    trials += [_Trial(method, True, *part) for method in ("shapelets", NEAREST) for part in halves]

    found: dict[int, Outcome] = {}
    watch, tasks = Watch(None, verbose), list(enumerate(trials))
    with closing(in_parallel(_attempt, shared, tasks, n_jobs, scheduler)) as finishing:
        for index, outcome in finishing:
            found[index] = outcome
            watch.report(len(found) / len(trials), f"{len(found)}/{len(trials)} fits")

    def mean_of(method: str, is_expected: bool) -> Outcome:
        return _mean(method, [found[i] for i, t in tasks if t[:2] == (method, is_expected)])

    def ratio(is_expected: bool) -> float | None:
        ours, nearest = (mean_of(m, is_expected).accuracy for m in ("shapelets", NEAREST))
        return ours / nearest if ours is not None and nearest else None

    outcomes = [mean_of(method, False) for method in methods]
    return Comparison(scored_on, outcomes, ratio(True), None if test is None else ratio(False))


def _folds_if_any(data: Dataset, count: int, seed: int) -> list[tuple[Indices, Indices]]:
    try:
        return folds(data, count, seed)
    except ValueError:
        return []


def _mean(method: str, outcomes: list[Outcome]) -> Outcome:
    if failed := [outcome for outcome in outcomes if outcome.error]:
        return failed[0]
    figures = [[o.accuracy, o.fit_seconds, o.predict_seconds, o.model_bytes] for o in outcomes]
    return Outcome(method, *np.array(figures).mean(axis=0).tolist()) if figures else Outcome(method)


def _attempt(shared: _Shared, task: tuple[int, _Trial], threads: int) -> tuple[int, Outcome]:
    index, trial = task
    series, y = shared.train
    if trial.held is not None:
        unseen, truth = series.take(trial.held), y[trial.held]
    else:
        assert shared.test is not None
        unseen, truth = shared.test
    settings = shared.settings | {"n_jobs": threads}
    is_ours = trial.method in METHODS
    classifier = make_classifier(trial.method, settings) if is_ours else NearestNeighbour()
    try:
        began = time.perf_counter()
        classifier.fit(series.take(trial.kept), y[trial.kept])
        fitted = time.perf_counter()
        hits = float(np.mean(classifier.predict(unseen) == truth))
        seconds = (fitted - began, time.perf_counter() - fitted)
    except ValueError as error:  # one method's limits must not hide the others' results
        return index, Outcome(trial.method, error=str(error))
    if isinstance(classifier, NearestNeighbour):
        size = 4 * classifier.rows.size
    else:
        size = len(file.dumps(classifier.model_.definition).encode())
    return index, Outcome(trial.method, hits, *seconds, size)


class NearestNeighbour:
    """1NN by Euclidean distance. Gaps are interpolated, and series stretched to one length."""

    def fit(self, series: SeriesSet, y: Indices) -> None:
        self._length, self._y = int(series.lengths.max()), y
        rows = self._as_rows(series)
        # Distances come from products, which a large offset would drown.
        self._centre = rows.mean(axis=0)
        self.rows = rows - self._centre

    def predict(self, series: SeriesSet) -> Indices:
        nearest = pairwise_distances_argmin(self._as_rows(series) - self._centre, self.rows)
        labels: Indices = self._y[nearest]
        return labels

    def _as_rows(self, series: SeriesSet) -> NDArray[np.float64]:
        return np.array([np.concatenate(list(map(self._stretched, one))) for one in series])

    def _stretched(self, values: NDArray[np.float64]) -> NDArray[np.float64]:
        known = np.flatnonzero(~np.isnan(values))
        if len(known) == len(values) == self._length:
            return values
        places = np.linspace(0, len(values) - 1, self._length)
        return np.interp(places, known, values[known]) if len(known) else np.zeros(self._length)
