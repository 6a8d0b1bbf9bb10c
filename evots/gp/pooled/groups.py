"""How far features move from one person or machine to the next."""

import numpy as np

from evots.engine.batch import Singles
from evots.engine.lowering import Integers
from evots.gp.pooled.settings import Settings


class GroupSpread:
    """The variance of the groups' means within a class. Classes count alike, and so do groups."""

    def __init__(self, y: Integers, groups: Integers) -> None:
        cells, members = np.unique([y, groups], axis=1, return_inverse=True)
        sizes = np.bincount(members.ravel())
        means = np.eye(len(sizes))[members.ravel()] / sizes
        # A few series say more about chance than about their group.
        kept = sizes >= min(8, np.median(sizes))
        means, classes = means[:, kept], cells[0, kept]
        same = classes[:, None] == classes
        counts = same.sum(axis=0)
        contrasts = (means - means @ same / counts) / np.sqrt(np.maximum(counts - 1, 1))
        n_varied = max(len(np.unique(classes[counts > 1])), 1)
        self._contrasts = (contrasts / np.sqrt(n_varied)).astype(np.float32)

    def shrinks(self, values: Singles, settings: Settings) -> Singles:
        """A factor for each of `(feature, series)`. Ridge penalises a smaller feature more."""
        moved = values[:, : len(self._contrasts)] @ self._contrasts
        extra = settings.wariness * np.vecdot(moved, moved)
        return np.asarray((1 + extra / settings.penalty) ** -0.5, np.float32)
