"""From chosen features to a linear readout, for all of them or for the first few."""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import minimize
from scipy.special import log_softmax, softmax

from evots.gp.pooled.calibration import Evidence
from evots.gp.pooled.synthetic import Array, Indices
from evots.language.readouts import CLIP, Linear

# Stands for a feature that saw no sample, until its mean is known.
UNSEEN = 3e38
# Turns the teacher's scores into probabilities.
TEMPERATURE = 0.13
# The penalty for 64 features. Fewer must carry larger weights, and overfit less.
PENALTY = 1e-3
_ITERATIONS = 50
# The bias is a feature of this size, so that the penalty hardly touches it.
_BIAS = 3.0


@dataclass(frozen=True)
class Lessons:
    """Standardised features, with the class probabilities that a readout should give for them."""

    centres: tuple[float, ...]
    gains: tuple[float, ...]
    features: NDArray[np.float32]
    probabilities: NDArray[np.float32]
    weights: Array
    evidence: Evidence

    def readout(self, count: int) -> Linear:
        """Logistic regression on the first `count` features."""
        table = np.column_stack([self.features[:, :count], np.full(len(self.weights), _BIAS)])
        penalty = PENALTY * min(max(count / 64, 0.2), 1)
        solution = _logistic(table, self.probabilities, self.weights, penalty)
        made_up = table[len(table) - len(self.evidence.made_up) :]
        temperature = self.evidence.temperature(made_up @ solution)
        if solution.shape[1] == 2:
            solution = solution[:, 1:] - solution[:, :1]
        weights = tuple(map(tuple, solution[:-1].T.round(3).tolist()))
        biases = tuple((_BIAS * solution[-1]).round(3).tolist())
        return Linear(self.centres[:count], self.gains[:count], weights, biases, temperature)


def prepare_lessons(
    real: NDArray[np.float32], y: Indices, weights: Array, synthetic: NDArray[np.float32],
    evidence: Evidence,
) -> Lessons:  # fmt: skip
    """Real series keep their labels, and made-up ones take the teacher's scores."""
    scores = evidence.made_up
    scalings = [_standardisation(column) for column in real.T]
    centres, gains = np.array(scalings).reshape(-1, 2).T
    values = np.vstack([real, synthetic])
    is_missing = np.isnan(values) | (values == np.float32(UNSEEN))
    features = np.where(is_missing, 0, (values - centres) * gains).clip(-CLIP, CLIP)
    probabilities = np.vstack([np.eye(scores.shape[1])[y], softmax(scores / TEMPERATURE, axis=1)])
    weights = np.append(weights / weights.mean(), np.ones(len(synthetic)))
    return Lessons(
        tuple(centres.tolist()),
        tuple(gains.tolist()),
        features.astype(np.float32),
        probabilities.astype(np.float32),
        weights / weights.sum(),
        evidence,
    )


def _standardisation(column: NDArray[np.float32]) -> tuple[float, float]:
    """The mean and one over the deviation, with no more digits than matter."""
    seen = column[np.abs(column) < 1e37].astype(np.float64)
    spread = float(seen.std()) if len(seen) else 0.0
    if spread < 1e-30:
        return 0.0, 0.0
    return round(float(seen.mean()), 2 - math.floor(math.log10(spread))), float(f"{1 / spread:.3g}")


def _logistic(
    table: Array, probabilities: NDArray[np.float32], weights: Array, penalty: float
) -> Array:
    """`(feature, class)` weights. scikit-learn's takes no soft labels.

    On whitened features a few dozen iterations are enough.
    """
    variances, axes = np.linalg.eigh(table.T @ (table * weights[:, None]))
    variances = variances.clip(0)[:, None] + 20 * penalty
    whitening = axes / np.sqrt(variances.T)
    white, penalties = table @ whitening, penalty / variances
    targets = probabilities * weights[:, None]

    def loss_and_slope(flat: Array) -> tuple[float, Array]:
        solution = flat.reshape(len(axes), -1)
        logs = log_softmax(white @ solution, axis=1)
        loss = (penalties * solution**2).sum() / 2 - (targets * logs).sum()
        slope = white.T @ (np.exp(logs) * weights[:, None] - targets) + penalties * solution
        return float(loss), slope.ravel()

    start = np.zeros(len(axes) * probabilities.shape[1])
    options = {"maxiter": _ITERATIONS}
    found = minimize(loss_and_slope, start, jac=True, method="L-BFGS-B", options=options)
    solution: Array = whitening @ found.x.reshape(len(axes), -1)
    return solution
