"""Tell sensors from clocks, counters and constants, in a table that has a row per sample."""

from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from evots.data import names
from evots.data.dataset import Floats, Indices, Mask
from evots.data.tables.column_values import ENOUGH_ROWS
from evots.data.tables.roles import Roles, series_changes, series_keys, take_turns
from evots.data.tables.table import Table
from evots.data.tables.times import read_times

Behaviour = Literal["signal", "clock", "counter", "constant"]

_SAMPLE_ROWS = 2000
_SAMPLE_SERIES = 64
# A counter that wraps round at 8 steps back this often.
_MOST_WRAPS = 1 / 8


def behaviours(
    table: Table, roles: Roles, positions: list[int], window: int | None
) -> dict[int, Behaviour]:
    """How each column moves within stretches: rows that share a label, an id and a group."""
    order = _order(table, roles)
    breaks = series_changes(table, roles, order, roles.label)
    stretch = np.zeros(len(breaks) + 1, dtype=np.int32)
    found: dict[int, Behaviour] = {}
    for at in positions:
        head = table.numbers(at, rows=_SAMPLE_ROWS if isinstance(order, slice) else None)[order]
        steps = np.diff(head)[~breaks[: len(head) - 1]]
        rises, falls = np.count_nonzero(steps > 0), np.count_nonzero(steps < 0)
        # Most columns show what they are in their first rows.
        if len(steps) < ENOUGH_ROWS or min(rises, falls) > _MOST_WRAPS * len(steps):
            found[at] = "signal"
        elif (
            rises == len(steps) and _is_even(steps).all() and not names.is_measured(table.names[at])
        ):
            found[at] = "clock"
        else:
            np.cumsum(breaks, out=stretch[1:])
            values = table.numbers(at)[order]
            known = ~np.isnan(values)
            found[at] = _behaviour(values[known], stretch[known], table.names[at], window)
    return found


def _order(table: Table, roles: Roles) -> Any:
    """The rows as they are or, where series are shuffled together, a few series in order."""
    if not take_turns(int(np.count_nonzero(series_changes(table, roles))), len(table)):
        return slice(None)
    keys = series_keys(table, roles)
    rows = np.flatnonzero(np.isin(keys, keys[:_SAMPLE_SERIES]))
    times = rows if roles.time is None else read_times(table, roles.time)[rows]
    return rows[np.lexsort((times, keys[rows]))]


def _behaviour(values: Floats, stretch: Indices, name: str, window: int | None) -> Behaviour:
    steps, within = np.diff(values), stretch[1:] == stretch[:-1]
    ticks = np.flatnonzero(within & (steps != 0))
    if not len(ticks):
        return "constant" if steps.any() else "signal"
    direction = 1 if 2 * np.count_nonzero(steps[ticks] > 0) >= len(ticks) else -1
    moves = direction * steps[ticks]
    backwards = np.count_nonzero(moves < 0) / len(moves)
    if names.is_measured(name) and backwards <= _MOST_WRAPS:
        return "signal"
    is_whole = bool((values == np.round(values)).all())
    if window and marks_trials(values, ~within, window, is_name=False):
        return "constant"
    wraps = backwards <= _MOST_WRAPS and _is_even(moves[moves > 0]).mean() > 0.9
    if backwards > 0.01 and not wraps:
        return "signal"
    # A count never starts again. A sensor may rise for long, but each trial takes it anew.
    counts_on = (direction * steps >= 0).all() and is_whole and (window or stretch[-1] > 0)
    if not (
        counts_on
        or names.is_counted(name)
        or (not window and _never_overlap(values, within))
        or _keeps_pace(moves, ticks, stretch[ticks])
    ):
        return "signal"
    is_regular = len(ticks) >= ENOUGH_ROWS and _is_steady(moves) and _is_steady(np.diff(ticks))
    return "clock" if direction > 0 and not backwards and is_regular else "counter"


def marks_trials(values: NDArray[Any], breaks: Mask, window: int, is_name: bool) -> bool:
    """Whether a recording's column holds for windows on end, and changes as a trial's facts do.

    Those change along with the label, or are codes that never come back. A switch does neither,
    and has two values.
    """
    changed = values[1:] != values[:-1]
    count = np.count_nonzero(changed)
    if not count or len(values) < (count + 1) * max(window, ENOUGH_ROWS):
        return False
    held = np.append(values[0], values[1:][changed])
    distinct, together = len(np.unique(held)), np.count_nonzero(changed & breaks)
    lines_up = 2 * together >= count or together == np.count_nonzero(breaks) > 0
    is_code = distinct == len(held) and (held == np.round(held)).all()
    return bool(is_code or (lines_up and (is_name or distinct > 2 or together == count)))


def _never_overlap(values: Floats, within: Mask) -> bool:
    """Whether each of several series has a range of its own, as the time of day gives it."""
    starts = np.append(0, np.flatnonzero(~within) + 1)
    lows, highs = np.minimum.reduceat(values, starts), np.maximum.reduceat(values, starts)
    return len(starts) > 4 and bool((np.sort(lows)[1:] >= np.sort(highs)[:-1]).all())


def _keeps_pace(moves: Floats, ticks: Indices, stretch: Indices) -> bool:
    """A clock's pace is exact, or jitters at random. A sensor's stays high or low for a while."""
    usable = (stretch[1:] == stretch[:-1]) & (moves[1:] > 0)
    pace = (moves[1:] / np.diff(ticks))[usable]
    if len(pace) < ENOUGH_ROWS:
        return False
    if _is_even(pace).mean() > 0.95 and np.median(np.diff(ticks)) == 1:
        return True
    pace = np.clip(pace, *np.quantile(pace, [0.05, 0.95]))
    if pace.std() < 0.01 * pace.mean():
        return True
    pace -= pace.mean()
    # Neighbours are passed over, since noise in one reading moves two steps.
    place = stretch[1:][usable]
    products = np.concatenate(
        [(pace[lag:] * pace[:-lag])[place[lag:] == place[:-lag]] for lag in range(2, 6)]
    )
    if not len(products):
        return False
    return bool(products.mean() / pace.var() < max(0.05, 4 / np.sqrt(len(products))))


def _is_even(steps: Floats) -> Mask:
    """Whether each step is as the one before, but for rounding."""
    return np.isclose(steps, np.append(steps[0], steps[:-1]), rtol=1e-3, atol=0)


def _is_steady(steps: NDArray[Any]) -> bool:
    return bool(np.quantile(steps, 0.9) < 1.5 * np.quantile(steps, 0.1))
