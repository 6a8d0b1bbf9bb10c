"""What a reader is told about a recording's gaps, and about the rows that are left out."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from evots.data.dataset import Indices
from evots.data.layout import Layout
from evots.data.recordings.stretches import Stretches
from evots.data.tables.gathering import rows_at
from evots.data.tables.pieces import spelled_range
from evots.data.tables.table import Table
from evots.data.tables.times import spelled_gap

_PLACES_NAMED = 3


def note_gaps(
    table: Table, time: int, order: Any, lost_before: Indices, gaps: NDArray[np.bool_]
) -> None:
    def first(at: int) -> str:
        rows = rows_at(order, np.array([at, at + 1]))
        return spelled_gap(table, time, rows, rows[0])

    if len(lost_before):
        table.notes.append(
            f"Held the last value over {len(lost_before):,} lost sample(s), the first "
            f"{first(lost_before[0] - 1)}."
        )
    if count := np.count_nonzero(gaps):
        table.notes.append(
            f"Found {count:,} break(s) in time, the first {first(int(gaps.argmax()))}; "
            "no window crosses one."
        )


def note_unlabelled(
    table: Table, stretches: Stretches, kept: NDArray[np.bool_], known: Layout
) -> None:
    if not kept.any():
        raise ValueError(
            f"{table.input_name} has no window in which most rows have a label: add some."
        )
    if known.is_trained:
        if count := np.count_nonzero(~kept):
            table.notes.append(f"Left out {count:,} window(s) in which most rows have no label.")
    elif count := np.diff(stretches.bounds)[stretches.labels < 0].sum():
        table.notes.append(f"Left out {count:,} row(s) without a label.")


def note_undecided(table: Table, order: Any, bounds: Indices, stops: Indices) -> None:
    """Name the rows that follow each recording's last window."""
    begins, ends = bounds[:-1].copy(), bounds[1:]
    np.maximum.at(begins, bounds.searchsorted(stops) - 1, stops)
    if len(tails := np.flatnonzero(begins < ends)):
        named = [
            spelled_range(table.pieces, rows_at(order, begins[at]), rows_at(order, ends[at] - 1))
            for at in tails[:_PLACES_NAMED]
        ]
        more = f" and {len(tails) - len(named):,} more places" * (len(tails) > len(named))
        table.notes.append(
            f"No decision on {(ends - begins).sum():,} row(s) that fill no window: "
            f"rows {', '.join(named)}{more}."
        )
