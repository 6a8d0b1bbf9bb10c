"""What a column's values say about it."""

import re

import numpy as np
from numpy.typing import NDArray

from evots.data import names
from evots.data.dataset import Floats
from evots.data.labels import typed
from evots.data.tables.roles import changes
from evots.data.tables.table import Table
from evots.data.text import NUMBER

_SAMPLE_ROWS = 2000
# Fewer rows than this say nothing about whether a column counts or holds still.
ENOUGH_ROWS = 16
# Rows of this many numbers are plainly series; rows of few may as well be one sample's channels.
_MANY_SAMPLES, _FEW_SAMPLES = 32, 8
_OUTER_COLUMNS = 3


def distinct(table: Table, position: int) -> int:
    return len(table.categories(position)[1])


def first_cells(table: Table, position: int) -> NDArray[np.str_]:
    return table.texts(position, np.arange(min(len(table), _SAMPLE_ROWS)))


def change_rate(table: Table, position: int) -> float:
    """The share of the first rows that differ from the row before."""
    cells = first_cells(table, position)
    return np.count_nonzero(cells[1:] != cells[:-1]) / max(len(cells) - 1, 1)


def could_be_label(table: Table, position: int) -> bool:
    """Whether a column holds words or whole numbers."""
    if (content := table.content(position)) != "numbers":
        return content == "text"
    cells = list(filter(re.compile(r"\d").search, set(first_cells(table, position).tolist())))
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


def is_label_in_doubt(table: Table, first: int, last: int) -> bool:
    """Whether the last column of whole numbers is as likely a label as the first."""
    count = distinct(table, last)
    if 1 < count < distinct(table, first):
        return True
    if count == 1 or len(table) < ENOUGH_ROWS:
        return False

    def is_like(one: int, other: int) -> bool:
        return np.array_equal(table.categories(one)[1], table.categories(other)[1])

    stands_out = count == distinct(table, first) and not is_like(last, last - 1)
    return stands_out or is_like(first, first + 1)


def strangers(table: Table, row: list[int]) -> list[int]:
    """The columns at the ends of a row of samples that are a clock, or far from all the rest."""
    found: list[int] = []
    if len(table) < ENOUGH_ROWS or len(row) < _FEW_SAMPLES:
        return found
    for columns in (row, row[::-1]):
        inner = columns[_OUTER_COLUMNS:-_OUTER_COLUMNS]
        probed = columns[: _OUTER_COLUMNS + 1] + inner[:: len(inner) // _FEW_SAMPLES + 1]
        values = np.array([table.numbers(at, rows=_SAMPLE_ROWS) for at in probed])
        for count in range(_OUTER_COLUMNS, 0, -1):
            if all(_is_unlike(outer, values[count:]) for outer in values[:count]):
                found += columns[:count]
                break
    return found


def _is_unlike(column: Floats, samples: Floats) -> bool:
    if np.isnan(column).any() or np.isnan(samples).all():
        return False
    if (np.diff(column) > 0).all():
        return not (np.diff(samples[0]) >= 0).all()
    low, high = np.nanmin(samples), np.nanmax(samples)
    return bool(max(column.min() - high, low - column.max()) > high - low > 0)


def often_falls(table: Table, position: int) -> bool:
    if table.content(position) != "numbers":
        return False
    steps = np.diff(table.numbers(position, rows=_SAMPLE_ROWS))
    return len(steps) >= ENOUGH_ROWS and bool((steps < 0).mean() > 1 / 3)


def runs_like_clock(table: Table, position: int, is_named_so: bool) -> bool:
    """Whether the first rows rise. Without the name, they must do so evenly, and in fractions."""
    cells = first_cells(table, position).tolist()
    if not cells or not all(map(NUMBER.fullmatch, cells)):
        return False
    steps = np.diff([float(cell.replace(",", ".")) for cell in cells])
    if is_named_so:
        return 2 * int(np.count_nonzero(steps > 0)) >= len(steps)
    if len(steps) < ENOUGH_ROWS or not 0 < (usual := np.median(steps)) < 1:
        return False
    return bool(np.isclose(steps, usual, rtol=0.1).mean() > 0.9)
