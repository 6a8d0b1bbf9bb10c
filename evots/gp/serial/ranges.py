"""More than two classes from one tree, by the range in which its last output lies."""

import numpy as np
from numpy.typing import NDArray

from evots.engine.batch import Singles
from evots.language.readouts import Label, Leaf, Split, Tree


class Ranges:
    """The ranges meet halfway between the classes' median outputs in training.

    Each stands for its commonest class; if `is_balanced`, as a share of that class.
    """

    def __init__(self, y: NDArray[np.intp], is_balanced: bool = False) -> None:
        self._y, self._sizes = y, np.bincount(y)
        self._per = self._sizes if is_balanced else np.ones_like(self._sizes)

    def hits(self, outputs: Singles) -> NDArray[np.bool_]:
        """`(tree, series)`: whether the output is finite, and in a range of its own class."""
        is_hit = np.isfinite(outputs)
        for index, thresholds in enumerate(self._thresholds(outputs)):
            places = thresholds.searchsorted(outputs[index])
            is_hit[index] &= self._commonest(self._counts(places))[places] == self._y
        return is_hit

    def shares_of_hits(self, outputs: Singles) -> list[float]:
        # Row by row, so that a tree's score does not depend on its batch.
        weights = 1 / self._per[self._y]
        return [float(weights[row].sum() / weights.sum()) for row in self.hits(outputs)]

    def readout(self, outputs: Singles, labels: tuple[Label, ...]) -> Tree:
        """The decision of the one tree whose training outputs these are."""
        thresholds = self._thresholds(outputs[None])[0]
        counts = self._counts(thresholds.searchsorted(outputs))
        # A range that is empty, or has the class of the one before, joins that one.
        used = np.flatnonzero(counts.any(axis=1))
        firsts = used[np.diff(self._commonest(counts[used]), prepend=-1) != 0]
        weighed = np.add.reduceat(counts, firsts) / self._per

        def among(first: int, stop: int) -> Split | Leaf:
            if stop - first == 1:
                return Leaf(tuple((weighed[first] / weighed[first].sum()).tolist()))
            middle = (first + stop) // 2
            threshold = float(thresholds[firsts[middle] - 1])
            return Split(0, threshold, among(first, middle), among(middle, stop))

        return Tree(among(0, len(firsts)), labels=labels)

    def _thresholds(self, outputs: Singles) -> Singles:
        by_class = np.split(outputs[:, self._y.argsort()], self._sizes.cumsum()[:-1], axis=1)
        medians = np.column_stack([np.sort(part)[:, part.shape[1] // 2] for part in by_class])
        halves: Singles = np.sort(np.nan_to_num(medians)) / np.float32(2)
        return halves[:, :-1] + halves[:, 1:]

    def _counts(self, places: NDArray[np.intp]) -> NDArray[np.intp]:
        """`(range, class)`."""
        size = len(self._sizes)
        return np.bincount(places * size + self._y, minlength=size * size).reshape(size, size)

    def _commonest(self, counts: NDArray[np.intp]) -> NDArray[np.intp]:
        classes: NDArray[np.intp] = (counts / self._per).argmax(axis=1)
        return classes
