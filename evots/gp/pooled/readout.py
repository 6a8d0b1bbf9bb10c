"""From features' values to a linear readout of any of them."""

import math
from collections.abc import Sequence

import numpy as np
from scipy.optimize import minimize
from scipy.special import softmax

from evots.data.dataset import Floats
from evots.engine.batch import Singles
from evots.engine.lowering import Integers
from evots.gp.pooled.examples import Examples
from evots.gp.pooled.settings import Settings
from evots.gp.pooled.teacher import Teaching
from evots.language.readouts import CLIP, Linear

_ITERATIONS = 50
# The bias is a feature of this size, so that the penalty hardly touches it.
_BIAS = 3.0


class Weigher:
    """Standardised features, with the class probabilities that a readout should give.

    `real` has a row for each training series, and `searched` one for each example.
    """

    def __init__(
        self, real: Singles, y: Integers, weights: Floats, searched: Singles, examples: Examples,
        teaching: Teaching | None, settings: Settings,
    ) -> None:  # fmt: skip
        scalings = np.array([_standardisation(column) for column in real.T]).reshape(-1, 2)
        self._centres, self._gains = scalings.T
        is_grouped = examples.is_grouped
        self._penalty = settings.grouped_penalty if is_grouped else settings.readout_penalty
        eye = np.eye(examples.n_classes)
        parts = [(real, eye[y], weights / weights.mean())]
        if is_grouped:
            parts.append((searched[examples.real], eye[examples.y], examples.weights))
        if teaching is not None:
            chances = softmax(teaching.scores[examples.made_up] / settings.temperature, axis=1)
            parts.append((searched[examples.made_up], chances, np.ones(len(chances))))
        values, self._chances, weights = map(np.concatenate, zip(*parts, strict=True))
        self._values, self._weights = self.standardised(values), weights / weights.sum()

    def readout(self, columns: Sequence[int]) -> Linear:
        """Logistic regression on these features."""
        columns, penalty = list(columns), self._penalty * min(max(len(columns) / 64, 0.2), 1)
        table = np.column_stack([self._values[:, columns], np.full(len(self._values), _BIAS)])
        solution = _logistic(table, self._chances, self._weights, penalty)
        if solution.shape[1] == 2:
            solution = solution[:, 1:] - solution[:, :1]
        weights = tuple(map(tuple, solution[:-1].T.round(3).tolist()))
        biases = tuple((_BIAS * solution[-1]).round(3).tolist())
        centres, gains = (tuple(row[columns].tolist()) for row in (self._centres, self._gains))
        return Linear(centres, gains, weights, biases)

    def standardised(self, values: Singles) -> Singles:
        scaled = np.nan_to_num((values - self._centres) * self._gains).clip(-CLIP, CLIP)
        return np.asarray(scaled, np.float32)


def scores_of(readout: Linear, standardised: Singles) -> Floats:
    scores = standardised @ np.array(readout.weights).T + readout.biases
    return np.pad(scores, ((0, 0), (int(len(readout.biases) == 1), 0)))


def _standardisation(column: Singles) -> tuple[float, float]:
    """The mean and one over the deviation, with no more digits than matter."""
    seen = column[np.abs(column) < 1e37].astype(np.float64)
    spread = float(seen.std()) if len(seen) else 0.0
    if spread < 1e-30:
        return 0.0, 0.0
    return round(float(seen.mean()), 2 - math.floor(math.log10(spread))), float(f"{1 / spread:.3g}")


def _logistic(table: Floats, probabilities: Floats, weights: Floats, penalty: float) -> Floats:
    """`(feature, class)` weights. scikit-learn's takes no soft labels.

    On whitened features a few dozen iterations are enough.
    """
    variances, axes = np.linalg.eigh(table.T @ (table * weights[:, None]))
    variances = variances.clip(0)[:, None] + 20 * penalty
    whitening = axes / np.sqrt(variances.T)
    # A row for each class, as NumPy is slow along a short last axis.
    white, penalties = whitening.T @ table.T, penalty / variances
    targets = np.ascontiguousarray(probabilities.T) * weights

    def loss_and_slope(flat: Floats) -> tuple[float, Floats]:
        solution = flat.reshape(len(axes), -1)
        scores = solution.T @ white
        scores -= scores.max(axis=0)
        totals = (powers := np.exp(scores)).sum(axis=0)
        misfit = weights @ np.log(totals) - np.vdot(targets, scores)
        slope = white @ (powers * (weights / totals) - targets).T + penalties * solution
        return float((penalties * solution**2).sum() / 2 + misfit), slope.ravel()

    start = np.zeros(len(axes) * probabilities.shape[1])
    options = {"maxiter": _ITERATIONS}
    found = minimize(loss_and_slope, start, jac=True, method="L-BFGS-B", options=options)
    solution: Floats = whitening @ found.x.reshape(len(axes), -1)
    return solution
