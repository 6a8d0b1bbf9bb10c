"""A readout's scores for series that it did not see: how often it is right, and how sure to be."""

import math
from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import isotonic_regression, minimize_scalar

from evots.data.dataset import Floats
from evots.engine.batch import Singles
from evots.engine.lowering import Integers
from evots.gp.pooled.examples import Examples
from evots.gp.pooled.readout import scores_of
from evots.gp.pooled.teacher import Teaching
from evots.gp.training import count_apart
from evots.language.readouts import Linear

# The deviation of the temperature's logarithm before any evidence. It steadies small training sets.
_PRIOR = 0.3
_DRAWS = 4000
# Real series are easier to imitate the teacher on than made-up ones: confidence counts this much.
_IMITATION_ERROR = 0.5
# Test series differ from held-out training ones: without this, confidence runs a point too high.
_CAUTION = 1.1
# A trial holds out about this share of each class, from the best of so many draws.
_HELD_OUT, _ATTEMPTS = 0.3, 50

# From a readout and its features' columns to its estimated accuracy and its temperature.
Judge = Callable[[Linear, Sequence[int]], tuple[float, float]]


class HeldOut(NamedTuple):
    """Scores with their labels and weights. They stand for `n_series` independent series."""

    scores: Floats
    y: Integers
    weights: Floats
    n_series: float

    def accuracy(self) -> float:
        return float(np.average(self.scores.argmax(axis=1) == self.y, weights=self.weights))

    def temperature(self) -> float:
        """What to divide the scores by, for probabilities that come true."""
        scores = np.ascontiguousarray(self.scores.T)  # NumPy is slow along a short last axis
        scores = scores - scores.max(axis=0)
        own = scores[self.y, np.arange(len(self.y))]

        def loss(logarithm: float) -> float:
            factor = math.exp(-logarithm)
            logs = factor * own - np.log(np.exp(factor * scores).sum(axis=0))
            misfit = -self.n_series * np.average(logs, weights=self.weights)
            return float(misfit + (logarithm / _PRIOR) ** 2 / 2)

        found = minimize_scalar(loss, bounds=(-3, 8), method="bounded", options={"xatol": 1e-2})
        return float(f"{np.exp(found.x):.3g}")


class ByTeacher:
    """To search again without each series would cost too much. But a readout imitates the teacher,
    so its held-out scores are the teacher's, mapped to its own, with its errors on fresh series.
    """

    def __init__(self, fresh: Singles, examples: Examples, teaching: Teaching) -> None:
        self._fresh, self._theirs = fresh, _centred(teaching.scores[examples.fresh])
        count = len(examples.y)
        rows = np.arange(_DRAWS + -_DRAWS % count) % count
        held_out = _centred(teaching.held_out)[rows]
        apart = count_apart(examples.places)
        self._teacher = HeldOut(held_out, examples.y[rows], examples.weights[rows], apart)
        self._draws = np.random.default_rng(0).integers(len(fresh), size=len(rows))

    def __call__(self, readout: Linear, columns: Sequence[int]) -> tuple[float, float]:
        ours, theirs = _centred(scores_of(readout, self._fresh[:, list(columns)])), self._theirs
        gram = theirs.T @ theirs
        gram += (1e-3 * gram.diagonal().mean() + 1e-30) * np.eye(len(gram))
        mapping = np.linalg.solve(gram, theirs.T @ ours)
        scores, errors = self._teacher.scores @ mapping, (ours - theirs @ mapping)[self._draws]
        # Few labels make accuracy noisy. Agreement with the teacher is steady, but errs low.
        teacher, unseen = self._teacher, self._teacher._replace(scores=scores + errors)
        agreement = unseen._replace(y=teacher.scores.argmax(axis=1)).accuracy()
        accuracy = (unseen.accuracy() + agreement * teacher.accuracy()) / 2
        imitated = teacher._replace(scores=scores + _IMITATION_ERROR * errors)
        return accuracy, float(f"{_CAUTION * imitated.temperature():.4g}")


class ByLabels:
    """For a few features that were picked by the labels: their own scores, with the spread within
    each class widened for the noise that picking them has fitted.
    """

    def __init__(
        self, values: Singles, y: Integers, weights: Floats, n_series: float, series_a_feature: int
    ) -> None:
        self._values, self._y, self._weights = values, y, weights
        self._n_series, self._series_a_feature = n_series, series_a_feature

    def __call__(self, readout: Linear, columns: Sequence[int]) -> tuple[float, float]:
        y, scores = self._y, scores_of(readout, self._values[:, list(columns)])
        members = np.eye(scores.shape[1])[y]
        errors = scores - members @ (members.T @ scores / members.sum(axis=0).clip(1)[:, None])
        rows = np.arange(_DRAWS + -_DRAWS % len(y)) % len(y)
        share = math.sqrt(math.expm1(self._series_a_feature * len(columns) / self._n_series))
        noise = share * np.random.default_rng(0).permutation(errors[rows])
        unseen = HeldOut(scores[rows] + noise, y[rows], self._weights[rows], self._n_series)
        return unseen.accuracy(), unseen.temperature()


def _centred(scores: Floats) -> Floats:
    return np.asarray(scores - scores.mean(axis=1, keepdims=True))


class ByTrial:
    """A model does as the trial's model of its size did. With no trial there is no estimate.

    A few held-out groups are noisy judges, and a small model's luck would make it the default. So
    accuracy is smoothed: never to fall with size, and halfway to a learning curve.
    """

    def __init__(self, sizes: Sequence[int], results: Sequence[HeldOut]) -> None:
        self._sizes, self._temperatures = sizes, [result.temperature() for result in results]
        accuracies = np.array([result.accuracy() for result in results])
        if len(sizes) > 3:
            accuracies = (accuracies + _learning_curve(np.array(sizes), accuracies)) / 2
        self._accuracies = isotonic_regression(accuracies).x.clip(0, 1) if results else []

    def __call__(self, readout: Linear, columns: Sequence[int]) -> tuple[float, float]:
        if not self._sizes:
            return math.nan, 1.0
        accuracy, temperature = (
            float(np.interp(len(columns), self._sizes, values))
            for values in (self._accuracies, self._temperatures)
        )
        return accuracy, float(f"{temperature:.3g}")


def _learning_curve(sizes: Integers, accuracies: Floats) -> Floats:
    """The best fit of `a - b * size**-c`."""
    shapes = (sizes.clip(1) ** -power for power in np.geomspace(0.2, 8, 20))
    curves = (np.polyval(np.polyfit(shape, accuracies, 1), shape) for shape in shapes)
    return np.asarray(min(curves, key=lambda curve: np.square(curve - accuracies).sum()))


def hold_out(y: Integers, blocks: Integers, rng: np.random.Generator) -> NDArray[np.bool_]:
    """Whole blocks with as even a share of each class as is found, or none. Every class stays."""
    blocks = np.unique(blocks, return_inverse=True)[1]
    shares = np.zeros((blocks.max() + 1, y.max() + 1))
    np.add.at(shares, (blocks, y), 1 / np.bincount(y)[y])
    count, best, least = max(round(_HELD_OUT * len(shares)), 1), np.zeros(0, np.intp), np.inf
    for _ in range(_ATTEMPTS):
        held = rng.choice(len(shares), count, replace=False)
        taken = shares[held].sum(axis=0)
        if taken.max() < 1 - 1e-9 and (misfit := np.square(taken - _HELD_OUT).sum()) < least:
            best, least = held, misfit
    return np.isin(blocks, best)
