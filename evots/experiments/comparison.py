"""The three classifiers and the nearest neighbour, on the same splits of the same data."""

import time
from collections.abc import Callable, Sequence
from contextlib import closing
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from sklearn.metrics import pairwise_distances_argmin

from evots.classifiers.control import SearchControl
from evots.data import Dataset
from evots.data.series import SeriesSet, as_series
from evots.data.splitting import described_folds
from evots.experiments.datasets import held_out_test
from evots.experiments.methods import METHODS, equal_weights, make_classifier
from evots.experiments.parallel import in_parallel
from evots.experiments.scoring import Score, caveats, class_counts, describe_test, score, tally
from evots.model import file

NEAREST = "1NN Euclidean"
N_FOLDS = 3

Indices = NDArray[np.intp]


@dataclass(frozen=True)
class Outcome:
    """A method's accuracy on all that was held out and its mean costs, or its `error`.

    `model_bytes` is the model file's size, or that of the training series in float32 for 1NN.
    """

    method: str
    accuracy: float | None = None
    fit_seconds: float | None = None
    predict_seconds: float | None = None
    model_bytes: float | None = None
    error: str | None = None
    balanced_accuracy: float | None = None
    notes: tuple[str, ...] = ()


@dataclass(frozen=True)
class Comparison:
    """The ratios are of the shapelets' accuracy to 1NN's (Rakthanmanon and Keogh, section 5.3).

    `expected_ratio` comes from two folds of the training set, and `actual_ratio` from the test set.
    """

    scored_on: str
    outcomes: list[Outcome]
    expected_ratio: float | None
    actual_ratio: float | None
    commonest_share: float
    notes: list[str]


class _Shared(NamedTuple):
    train: Dataset
    test: Dataset | None
    settings: dict[str, dict[str, Any]]  # by method


class _Trial(NamedTuple):
    """Fit on the training series `kept`, and score on those `held`, or else on the test set."""

    method: str
    is_expected: bool
    kept: Indices
    held: Indices | None


class _Measured(NamedTuple):
    score: Score
    costs: tuple[float, float, float]  # as in `Outcome`


def compare(
    train: Dataset, test: Dataset | None = None, *, seed: int = 0, time_limit: float | None = None,
    n_jobs: int = 1, scheduler: str | None = None, verbose: bool = False,
) -> Comparison:  # fmt: skip
    """The command's defaults throughout. Without `test`, accuracy is by cross-validation."""
    if len(classes := list(class_counts(train.y))) < 2:
        raise ValueError(f"The data has only one class ({classes[0]}): it needs at least two.")
    splits, scored_on = _splits(train, test, seed)
    settings = {}
    for method in METHODS:
        weights, weighed = equal_weights(method, {}, train.y)
        settings[method] = {"random_state": seed, "time_limit": time_limit, **weights}
    methods, halves = [*METHODS, NEAREST], _folds_if_any(train, 2, seed)[0]
    trials = [_Trial(method, False, *part) for method in methods for part in splits]
    trials += [_Trial(method, True, *part) for method in ("shapelets", NEAREST) for part in halves]

    found: dict[int, _Measured | str] = {}
    control, tasks = SearchControl(None, verbose), list(enumerate(trials))
    shared = _Shared(train, test, settings)
    pairs = [(shared, task) for task in tasks]
    with closing(in_parallel(_attempt, pairs, n_jobs, scheduler)) as finishing:
        for index, measured in finishing:
            found[index] = measured
            control.report(len(found) / len(trials), f"{len(found)}/{len(trials)} fits")

    def outcome(method: str, is_expected: bool) -> Outcome:
        return _pooled(method, [found[i] for i, t in tasks if t[:2] == (method, is_expected)])

    def ratio(is_expected: bool) -> float | None:
        ours, nearest = (outcome(m, is_expected).accuracy for m in ("shapelets", NEAREST))
        return ours / nearest if ours is not None and nearest else None

    y = np.concatenate([np.asarray(_unseen(shared, held).y) for _, held in splits])
    guessed = tally(classes, y, np.zeros(len(y), np.intp))
    return Comparison(
        scored_on, [outcome(method, False) for method in methods], ratio(True),
        None if test is None else ratio(False), guessed.commonest_share,
        [weighed] * bool(weighed) + caveats(guessed, classes, test or train),
    )  # fmt: skip


def _splits(
    train: Dataset, test: Dataset | None, seed: int
) -> tuple[Sequence[tuple[Indices, Indices | None]], str]:
    if test is not None:
        return [(np.arange(len(train)), None)], describe_test(train, test).removeprefix("on ")
    if (folded := _folds_if_any(train, N_FOLDS, seed))[0]:
        return folded
    kept, held, words = held_out_test(train, seed, "pass --test")
    return [(kept, held)], words.removeprefix("on ")


def _folds_if_any(
    data: Dataset, count: int, seed: int
) -> tuple[list[tuple[Indices, Indices]], str]:
    try:
        return described_folds(data, count, seed)
    except ValueError:
        return [], ""


def _pooled(method: str, found: list[_Measured | str]) -> Outcome:
    """The folds' hits are counted together, since a fold may be small or lack a class."""
    errors = [one for one in found if isinstance(one, str)]
    measured = [one for one in found if isinstance(one, _Measured)]
    if errors or not measured:
        return Outcome(method, error=next(iter(errors), None))
    total = sum((one.score for one in measured[1:]), measured[0].score)
    fit, predict, size = np.mean([one.costs for one in measured], axis=0).tolist()
    notes = tuple(total.describe_unclassified())
    return Outcome(method, total.accuracy, fit, predict, size, None, total.balanced_accuracy, notes)


def _unseen(shared: _Shared, held: Indices | None) -> Dataset:
    data = shared.test if held is None else shared.train.take(held)
    assert data is not None
    return data


def _attempt(
    shared: _Shared, task: tuple[int, _Trial], threads: int
) -> tuple[int, _Measured | str]:
    index, (method, _, kept, held) = task
    train, unseen = shared.train.take(kept), _unseen(shared, held)
    try:
        if method == NEAREST:
            return index, _measure_nearest(train, unseen)
        classifier = make_classifier(method, shared.settings[method] | {"n_jobs": threads})
        model, fit_seconds = _timed(lambda: classifier.fit(train).model_)
        found, seconds = _timed(lambda: score(model, unseen, threads))
    except ValueError as error:  # one method's limits must not hide the others' results
        return index, str(error)
    size = len(file.dumps(model.definition).encode())
    return index, _Measured(found, (fit_seconds, seconds, size))


def _measure_nearest(train: Dataset, unseen: Dataset) -> _Measured:
    nearest, (classes, y) = NearestNeighbour(), np.unique(np.asarray(train.y), return_inverse=True)
    _, fit_seconds = _timed(lambda: nearest.fit(as_series(train.X), y))
    found, seconds = _timed(
        lambda: tally(
            list(classes), unseen.y, nearest.predict(as_series(unseen.X, may_be_empty=True))
        )
    )
    return _Measured(found, (fit_seconds, seconds, 4 * nearest.rows.size))


def _timed(work: Callable[[], Any]) -> tuple[Any, float]:
    began = time.perf_counter()
    return work(), time.perf_counter() - began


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
