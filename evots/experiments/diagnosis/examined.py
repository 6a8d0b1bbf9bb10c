"""A model's features and decisions on labelled series, worked out once for all of a report."""

from collections import Counter
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from evots.data.dataset import Floats, Indices, Mask
from evots.data.labels import class_indices
from evots.data.text import NUMBER
from evots.experiments.scoring import Score, tally
from evots.model import Model
from evots.model.compiled import Compiled
from evots.model.decisions import UNKNOWN
from evots.model.inputs import series_for

# A picture needs no more series of a class than this, nor more samples in all.
_MOST_PER_CLASS, _MOST_SAMPLES = 200, 2_000_000


class Examined:
    """`truth` and `decided` are positions in `names`: the model's classes, then any others.

    A series that cannot be judged is `decided` as -1, and has one of the `reasons`. A
    detector passes its own decisions.
    """

    def __init__(self, model: Model, X: Any, y: Any, decided: Indices | None = None) -> None:
        self.model, self.definition = model, model.definition
        self.series = series_for(model.definition, model.layout, X)
        self._y, labels = np.asarray(y), model.definition.readout.labels
        self.n_classes, self.truth = len(labels), class_indices(y, labels)
        is_stranger = self.truth < 0
        if len(self.truth) != len(self.series) or is_stranger.all():
            raise ValueError("y must hold one of the model's labels for each series.")
        strangers, numbers = np.unique(self._y[is_stranger], return_inverse=True)
        self.truth[is_stranger] = len(labels) + numbers
        self.names = [str(label) for label in (*labels, *strangers)]
        found = Compiled(model.definition).judge(self.series, with_values=True)
        self.values, self.scores, self.reasons = found.values, found.scores, found.reasons
        self.decided = found.classes if decided is None else decided
        self.decided[list(self.reasons)] = UNKNOWN
        self.is_wrong: Mask = self.decided != self.truth
        self._usual: dict[int, Floats] = {}

    @cached_property
    def score(self) -> Score:
        return tally(self.definition.readout.labels, self._y, self.decided)

    def name(self, index: int) -> str:
        """For a sentence, in which a bare number would read as a count."""
        if index == UNKNOWN:
            return "no class"
        return "class " * bool(NUMBER.fullmatch(self.names[index])) + self.names[index]

    def mistakes(self, among: Indices) -> list[tuple[tuple[int, int], int]]:
        """Each (true class, class given) of the wrong series with its count, commonest first."""
        wrong = among[self.is_wrong[among]]
        pairs = zip(self.truth[wrong].tolist(), self.decided[wrong].tolist(), strict=True)
        return Counter(pairs).most_common()

    @cached_property
    def members(self) -> list[Indices]:
        """The series of each class."""
        return parted(self.truth, len(self.names))

    @cached_property
    def usable(self) -> list[Indices]:
        """The series of each of the model's classes that it could judge."""
        return [rows[self.decided[rows] != UNKNOWN] for rows in self.members[: self.n_classes]]

    @cached_property
    def samples(self) -> dict[int, Indices]:
        """For each of the model's classes that has series, as many as a picture needs."""
        room = _MOST_SAMPLES / self.series.lengths.max() / self.n_classes
        most, random = int(np.clip(room, 1, _MOST_PER_CLASS)), np.random.default_rng(0)
        pairs = zip(self.usable, self.members, strict=False)
        rows = (usable if len(usable) else every for usable, every in pairs)
        return {index: random.permutation(own)[:most] for index, own in enumerate(rows) if len(own)}

    def usual(self, index: int) -> Floats:
        """The median of each feature in a class of `samples`, where the model got it right."""
        if index not in self._usual:
            self._usual[index] = np.median(self._finite(self._sound(index)), axis=0)
        return self._usual[index]

    def typical(self, index: int) -> int:
        """The series of a class of `samples` whose features are nearest to its usual ones."""
        rows = self._sound(index)
        gaps = np.abs(self._finite(rows) - self.usual(index))
        spreads = np.where(gaps.any(axis=0), gaps.mean(axis=0), 1)
        return int(rows[(gaps / spreads).sum(axis=1).argmin()])

    def _sound(self, index: int) -> Indices:
        rows = self.samples[index]
        return rows if self.is_wrong[rows].all() else rows[~self.is_wrong[rows]]

    def _finite(self, rows: Indices) -> Floats:
        return np.nan_to_num(self.values[rows]).astype(np.float64)


def parted(numbers: NDArray[Any], count: int) -> list[Indices]:
    """The positions of each number from 0 to `count`."""
    ends = np.bincount(numbers, minlength=count).cumsum()
    return np.split(numbers.argsort(kind="stable"), ends[:-1])
