"""Which label each window stands for, and which labelled rows no window stands for.

Windows are given as the rows `starts:stops`, in rising order. A label is an index into the
classes, or -1 for none.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from evots.data.dataset import Floats, Indices, Unseen
from evots.data.tables.gathering import rows_at
from evots.data.tables.pieces import Pieces, files_at, own_rows


@dataclass(frozen=True, eq=False)
class Stretches:
    """Stretch `i` is the rows `bounds[i]:bounds[i + 1]`, of one recording and of `labels[i]`."""

    bounds: Indices
    labels: Indices
    classes: NDArray[Any]

    def of(self, label: int) -> tuple[Indices, Indices]:
        """Where the stretches of a label start and stop."""
        chosen = np.flatnonzero(self.labels == label)
        return self.bounds[chosen], self.bounds[chosen + 1]

    def label_at(self, rows: Indices) -> Indices:
        return self.labels[self.bounds.searchsorted(rows, "right") - 1]

    def typical_rows(self, starts: Indices, stops: Indices) -> Indices:
        """For each window, a row with its commonest label, or with none if most rows have none.

        In a tie, the label in the window's middle wins.
        """
        rows, most = starts.copy(), np.zeros(len(starts))
        middle = self.label_at((starts + stops) // 2)
        for label in np.unique(self.labels):
            begins, ends = self.of(label)
            counts = _rows_before(begins, ends, stops) - _rows_before(begins, ends, starts)
            if label < 0:
                counts = np.where(2 * counts > stops - starts, np.inf, 0)
            else:
                counts += 0.5 * (middle == label)
            wins = counts > most
            most[wins] = counts[wins]
            rows[wins] = np.maximum(begins[ends.searchsorted(starts[wins], "right")], starts[wins])
        return rows

    def unseen(
        self, starts: Indices, stops: Indices, typical: Indices, order: Any, pieces: Pieces | None
    ) -> tuple[Unseen, ...]:
        """For each class, its rows that lie in no window whose `typical` row is of that class."""
        records, truths = [], self.label_at(typical)
        for label, name in enumerate(self.classes.tolist()):
            begins, ends = self.of(label)
            firsts, lasts = starts[truths == label], stops[truths == label]
            firsts[1:] = np.maximum(firsts[1:], lasts[:-1])  # Windows may overlap.
            seen = _rows_before(firsts, lasts, ends) - _rows_before(firsts, lasts, begins)
            missed, n_rows = seen == 0, int((ends - begins).sum())
            tops, bottoms = rows_at(order, begins[missed]), rows_at(order, ends[missed] - 1)
            spans = own_rows(pieces, tops), own_rows(pieces, bottoms) + 1
            counts = len(begins), n_rows - round(seen.sum()), n_rows
            records.append(Unseen(name, *spans, *counts, files_at(pieces, tops)))
        return tuple(records)


def _rows_before(starts: Indices, stops: Indices, rows: Indices) -> Floats:
    """How many of the rows in the ranges `starts:stops` come before each of `rows`."""
    if not len(starts):
        return np.zeros(len(rows))
    totals = np.cumsum(stops - starts)
    edges, counts = np.stack([[starts, stops], [totals - (stops - starts), totals]])
    return np.asarray(np.interp(rows, edges.T.ravel(), counts.T.ravel()))
