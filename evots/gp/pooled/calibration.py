"""How sure a readout may be, judged by the teacher's scores for series that it did not see."""

from dataclasses import dataclass

import numpy as np
from scipy.optimize import minimize_scalar
from scipy.special import log_softmax

from evots.gp.pooled.synthetic import Array, Indices

# The teacher is harder to imitate on made-up series than on real ones, so only this much counts.
_IMITATION_ERROR = 0.5
# The deviation of the temperature's logarithm before any evidence. It steadies small training sets.
_PRIOR = 0.3


@dataclass(frozen=True)
class Evidence:
    made_up: Array  # the teacher's scores for the made-up series
    held_out: Array  # and for real series, each left out
    y: Indices
    weights: Array

    def temperature(self, scores: Array) -> float:
        """What to divide a readout's scores by, given those for the made-up series.

        Refitting the search without each series would cost too much. But the readout imitates the
        teacher, so its held-out scores are the teacher's, rescaled and with its error added.
        """
        ours, theirs = (s - s.mean(axis=1, keepdims=True) for s in (scores, self.made_up))
        if not theirs.any():
            return 1.0
        slope = (ours * theirs).sum() / (theirs * theirs).sum()
        errors = np.random.default_rng(0).permutation(ours - slope * theirs)
        turns = np.arange(max(len(errors), len(self.y)))
        rows = turns % len(self.y)
        held_out = slope * self.held_out[rows] + _IMITATION_ERROR * errors[turns % len(errors)]

        def loss(logarithm: float) -> float:
            logs = log_softmax(held_out / np.exp(logarithm), axis=1)[turns, self.y[rows]]
            misfit = -len(self.y) * np.average(logs, weights=self.weights[rows])
            return float(misfit + (logarithm / _PRIOR) ** 2 / 2)

        found = minimize_scalar(loss, bounds=(-3, 8), method="bounded", options={"xatol": 1e-3})
        return float(f"{np.exp(found.x):.3g}")
