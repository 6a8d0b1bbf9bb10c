"""What a column's values say about it."""

import re
from collections import defaultdict
from typing import Any

import numpy as np
from numpy.typing import NDArray

from evots.data import names
from evots.data.dataset import Floats
from evots.data.labels import typed
from evots.data.roles import changes
from evots.data.table import Table

Mask = NDArray[np.bool_]

_SAMPLE_ROWS = 2000
# Fewer rows than this say nothing about whether a column counts or holds still.
ENOUGH_ROWS = 16
# Rows of this many numbers are plainly series; rows of few may as well be one sample's channels.
_MANY_SAMPLES, _FEW_SAMPLES = 32, 8


def distinct(table: Table, position: int) -> int:
    return len(table.categories(position)[1])


def _first_cells(table: Table, position: int) -> NDArray[np.str_]:
    return table.texts(position, np.arange(min(len(table), _SAMPLE_ROWS)))


def change_rate(table: Table, position: int) -> float:
    """The share of the first rows that differ from the row before."""
    cells = _first_cells(table, position)
    return np.count_nonzero(cells[1:] != cells[:-1]) / max(len(cells) - 1, 1)


def could_be_label(table: Table, position: int) -> bool:
    """Whether a column holds words or whole numbers."""
    if (content := table.content(position)) != "numbers":
        return content == "text"
    cells = [cell for cell in _first_cells(table, position).tolist() if re.search(r"\d", cell)]
    return typed(cells).dtype.kind == "i" or not any(set(cell) & set(".,") for cell in cells)


def holds_classes(table: Table, position: int) -> bool:
    """Whether a column is mostly filled, with a few words or whole numbers that repeat."""
    if not could_be_label(table, position):
        return False
    codes, values = table.categories(position)
    mostly_filled = 2 * np.count_nonzero(codes >= 0) > len(codes)
    return bool(mostly_filled) and 1 < len(values) <= max(2, len(codes) / 2)


def numbers_the_rows(table: Table, position: int) -> bool:
    if len(table) < ENOUGH_ROWS or table.content(position) != "numbers":
        return False
    return bool((np.diff(table.numbers(position, rows=_SAMPLE_ROWS)) == 1).all())


def is_label_y(table: Table, position: int) -> bool:
    """Whether the column is scikit-learn's y, rather than the axis beside x or z."""
    is_y = names.key(table.names[position]) == "y"
    return is_y and table.find("x") is None and table.find("z") is None


def runs_like_recording(table: Table, label: int | None, n_samples: int) -> bool:
    """Whether labels last for many rows, in a way that sorting series by class does not explain."""
    if label is None or n_samples >= _MANY_SAMPLES:
        return False
    runs = int(np.count_nonzero(changes(table, [label]))) + 1
    unexplained = runs > distinct(table, label) or n_samples < _FEW_SAMPLES
    return unexplained and len(table) > 2 * ENOUGH_ROWS * runs


def numbered_runs(table: Table, positions: list[int]) -> dict[str, list[int]]:
    """The longest runs of numbered columns, such as h0 to h23, by stem and in order of number."""
    runs = defaultdict(list)
    spelling: dict[str, str] = {}
    for position in positions:
        if parts := names.numbered(table.names[position]):
            stem = spelling.setdefault(names.key(parts[0]), parts[0])
            runs[stem].append((parts[1], position))
    longest = max(map(len, runs.values()), default=0)
    return {
        stem: [position for _, position in sorted(run)]
        for stem, run in runs.items()
        if 2 * len(run) > longest > 1
    }


def often_falls(table: Table, position: int) -> bool:
    if table.content(position) != "numbers":
        return False
    steps = np.diff(table.numbers(position, rows=_SAMPLE_ROWS))
    return len(steps) >= ENOUGH_ROWS and bool((steps < 0).mean() > 1 / 3)


def behaviour(table: Table, position: int, within: Mask) -> str:
    """Whether numbers move like a "clock", a "counter", a "code" or a "signal".

    `within` marks the rows that have the label and id of the row before.
    """
    steps = _steps(table.numbers(position, rows=_SAMPLE_ROWS), within)
    if len(steps) < ENOUGH_ROWS:
        return "signal"
    if (steps > 0).all():
        return "clock" if _is_steady(steps) else "counter"
    if np.count_nonzero(steps == 1) > 0.9 * len(steps):
        return "counter"  # It wraps round, as a packet's number does.
    if (steps < 0).any() and np.count_nonzero(steps) > len(steps) / ENOUGH_ROWS:
        return "signal"
    values = table.numbers(position)
    steps = _steps(values, within)
    if (steps < 0).any():
        return "signal"
    if (
        len(ticks := np.flatnonzero(steps > 0)) >= ENOUGH_ROWS
        and len(np.unique(values)) > ENOUGH_ROWS
    ):
        # A coarse clock repeats each time about equally often.
        return "clock" if _is_steady(steps[ticks]) and _is_steady(np.diff(ticks)) else "counter"
    # An id changes only when the label does, or goes up now and then and never comes back.
    like_an_id = not len(ticks) or (np.diff(values) >= 0).all()
    return (
        "code" if like_an_id and (values == np.round(values)).all() and np.ptp(values) else "signal"
    )


def _steps(values: Floats, within: Mask) -> Floats:
    steps = np.diff(values)[within[: len(values) - 1]]
    known: Floats = steps[~np.isnan(steps)]
    return known


def _is_steady(steps: NDArray[Any]) -> bool:
    return bool(np.quantile(steps, 0.9) < 1.5 * np.quantile(steps, 0.1))
