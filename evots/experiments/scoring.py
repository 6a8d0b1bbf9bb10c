"""How well and how briefly a model classifies."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from evots.data import Dataset
from evots.data.copies import first_copies
from evots.data.labels import class_indices
from evots.data.origins import find_origins
from evots.data.text import listed
from evots.language.measures import length
from evots.model import Model

_MOST_SENTENCES = 2


@dataclass(frozen=True)
class Score:
    """By class, the series that were scored and those that got their label.

    The `unclassified` series got no class, and are among the misses.
    """

    counts: Counter[str]
    hits: Counter[str]
    unclassified: int

    def __add__(self, other: "Score") -> "Score":
        unclassified = self.unclassified + other.unclassified
        return Score(self.counts + other.counts, self.hits + other.hits, unclassified)

    @property
    def count(self) -> int:
        return self.counts.total()

    @property
    def accuracy(self) -> float:
        return self.hits.total() / self.count

    @property
    def recall(self) -> dict[str, float]:
        return {label: self.hits[label] / count for label, count in self.counts.items()}

    @property
    def balanced_accuracy(self) -> float:
        return sum(self.recall.values()) / len(self.counts)

    @property
    def commonest(self) -> str:
        return self.counts.most_common(1)[0][0]

    @property
    def commonest_share(self) -> float:
        """The accuracy of always guessing the commonest class."""
        return self.counts[self.commonest] / self.count

    def describe_unclassified(self) -> list[str]:
        note = f"{self.unclassified} of {self.count} got no class, and count as misses."
        return [note] * bool(self.unclassified)


def score(model: Model, data: Dataset, n_jobs: int = 1) -> Score:
    """What `evots predict` achieves on `data`."""
    return tally(model.definition.readout.labels, data.y, model.decide_index(data, n_jobs))


def tally(classes: Sequence[Any], y: Any, decided: NDArray[np.intp]) -> Score:
    """`decided` are positions in `classes`, or -1. The labels `y` may be spelt in other ways."""
    truth = class_indices(y, classes)
    names = np.array([str(label) for label in classes], dtype=object)[truth]
    names[truth < 0] = [str(label) for label in np.asarray(y)[truth < 0]]
    is_hit = (decided == truth) & (truth >= 0)
    in_order = names[np.argsort(np.where(truth < 0, len(classes), truth), kind="stable")]
    return Score(Counter(in_order), Counter(names[is_hit]), int(np.count_nonzero(decided < 0)))


def class_counts(y: Any) -> Counter[str]:
    labels, counts = np.unique(np.asarray(y), return_counts=True)
    return Counter(dict(zip(map(str, labels), counts.tolist(), strict=True)))


def check_test_labels(known: Any, test: Dataset) -> list[str]:
    """Refuse a test set that shares no class with the labels `known`, and warn of strangers."""
    classes, labels = np.unique(known), np.asarray(test.y)
    is_unknown = class_indices(labels, classes) < 0
    if not is_unknown.any():
        return []
    strangers = listed([str(label) for label in np.unique(labels[is_unknown])])
    if is_unknown.all():
        raise ValueError(
            f"The labels to score on ({strangers}) are none of the classes in training "
            f"({listed([str(label) for label in classes])}): label both files alike."
        )
    return [f"{is_unknown.sum()} series count as misses: training had no class {strangers}."]


def describe_test(train: Dataset, test: Dataset) -> str:
    """What a score on `test` is an estimate of, as `Holdout.words` says for a split."""
    words = f"on {len(test)} {'test windows' if test.spans else 'test series'}"
    origins = find_origins(test)
    if origins and train.groups is not None and test.groups is not None and origins.is_group:
        seen = np.isin(test.groups.astype(str), train.groups.astype(str)).any()
        words += "" if seen else f", from {origins.unseen(len(origins))}"
    copies = np.count_nonzero(first_copies([*train.X, *test.X])[len(train) :] < len(train))
    return words + f", of which {copies} are copies of training series" * bool(copies)


def caveats(found: Score, classes: Sequence[Any], source: Dataset) -> list[str]:
    """What a reader must know, lest a score on series from `source` pass for one on all of it."""
    notes = source.describe_unseen()
    if len(notes) > _MOST_SENTENCES:
        parts = source.unseen
        lost, stretches = sum(len(p.starts) for p in parts), sum(p.n_stretches for p in parts)
        rows = sum(p.unseen_rows for p in parts) / sum(p.n_rows for p in parts)
        notes = [
            f"No window stands for {lost:,} of the {stretches:,} labelled stretches; in all, "
            f"{rows:.1%} of the labelled rows have none."
        ]
    if absent := [str(label) for label in classes if str(label) not in found.counts]:
        notes.append(f"The figures leave out {listed(absent)}, of which no series was scored.")
    return notes + found.describe_unclassified()


def count_nodes(model: Model) -> int:
    """The length of the equations on the page."""
    return length(model.definition.equations)


def confusion(model: Model, X: Any, y: Any) -> NDArray[np.intp]:
    """Counts of `(true class, predicted class)`. Series that lack either are left out."""
    labels = model.definition.readout.labels
    truth, size = class_indices(y, labels), len(labels)
    decided = model.decide_index(X)
    cells = (truth * size + decided)[(truth >= 0) & (decided >= 0)]
    return np.bincount(cells, minlength=size * size).reshape(size, size)
