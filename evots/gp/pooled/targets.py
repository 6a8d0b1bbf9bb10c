"""What the features are to fit: the teacher's scores, or else the labels."""

import numpy as np

from evots.data.dataset import Floats
from evots.engine.batch import Singles
from evots.gp.pooled.examples import Examples


class Targets:
    """`plain` has a row for each class, or one for two classes, and is centred and weighted."""

    def __init__(self, examples: Examples, scores: Floats | None) -> None:
        count, self.real = examples.made_up.stop, examples.real
        weights = np.ones(count, np.float32)
        weights[examples.real] = examples.weights
        self._weights = weights / weights.sum()
        self._roots = np.sqrt(self._weights)
        scores = np.eye(examples.n_classes)[examples.y] if scores is None else scores[:count]
        self._scores = scores.T[int(examples.n_classes == 2) :].astype(np.float32, order="C")
        self.means = self._scores @ self._weights
        self.plain = self.centred(self._scores.copy())

    def centred(self, rows: Singles) -> Singles:
        """In place, so that inner products are weighted covariances."""
        rows -= (rows @ self._weights)[:, None]
        rows *= self._roots
        return rows

    def unweighted(self, rows: Singles) -> Singles:
        return np.asarray(rows / self._roots)

    def beyond(self, fitted: Singles) -> Singles:
        """The labels, except where the fit is already past them: that is no error to mend."""
        scores = self.unweighted(fitted) + self.means[:, None]
        past = np.where(self._scores > 0, np.maximum(scores, 1), np.minimum(scores, 0))
        self.means = past @ self._weights
        return self.centred(past)
