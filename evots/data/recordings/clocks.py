"""How a clock runs, measured from the intervals between rows.

An interval is NaN where a new series begins, and negative where the time steps back.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from evots.data.dataset import Floats
from evots.data.tables.time_units import TimeColumn

_SAMPLED_INTERVALS = 100_000
# More than 1.5, which times that are rounded to half an interval reach.
ROOM = 1.6
# Long intervals that come more often than this are the clock's habit rather than losses.
_HABIT = 1 / 8
# The rows that a link may deliver at once, and the seconds that a computer takes over each.
_SMALL_PACKET, _LARGE_PACKET, _ROW_SECONDS = 32, 512, 0.002
_PARTS = 8
_MOST_DOUBT = 0.05


@dataclass(frozen=True)
class Clock:
    """Times are in the column's own unit, of `unit` seconds where that is known."""

    column: TimeColumn
    unit: float | None
    interval: float  # the mean time a sample
    max_interval: float  # the longest between two rows that is no gap
    tick: float  # the median step, which a coarse clock takes only every few rows
    count: int = 0  # the intervals that were measured
    doubt: float = 0  # the share by which `interval` may be off

    @property
    def rate(self) -> float | None:
        if self.unit is None or self.doubt > _MOST_DOUBT:
            return None
        return float(f"{1 / (self.interval * self.unit):.6g}")

    @property
    def counts_steps(self) -> bool:
        return self.unit is None and (self.column.is_named_as_counter or self.interval == 1)

    def gaps(self, intervals: Floats) -> NDArray[np.bool_]:
        return (intervals < 0) | (intervals > self.max_interval)


def from_first_step(intervals: Floats) -> Floats:
    """The intervals from where the time first moves on. Those before tell nothing."""
    moves = intervals > 0
    return intervals[moves.argmax() :] if moves.any() else intervals[:0]


def measure(intervals: Floats, column: TimeColumn, no_gap: float = 0) -> Clock | None:
    """The clock that gave these intervals, or None if it never moves on.

    Intervals up to `no_gap` are known to lose nothing, which a few rows may not show.
    """
    if not len(intervals := from_first_step(intervals)[:_SAMPLED_INTERVALS]):
        return None
    steps = intervals[intervals > 0]
    tick, longest = _usual_and_longest(steps)
    ticks = intervals > 0
    if _loses_at_random(steps / tick):
        longest = ROOM * tick
    elif _are_waits(intervals, longest, column.unit(tick)):
        ticks = intervals > longest
        longest = _usual_and_longest(intervals[ticks])[1]
    longest = max(longest, no_gap)
    interval, doubt = _mean_interval(intervals, ticks, longest)
    if delay := _longest_delay(intervals, interval, longest):
        longest = ROOM * delay
        interval, doubt = _mean_interval(intervals, ticks, longest)
    interval, longest = float(f"{interval:.7g}"), float(f"{longest:.7g}")
    count = int(np.count_nonzero(intervals >= 0))
    return Clock(column, column.unit(max(tick, interval)), interval, longest, tick, count, doubt)


def _usual_and_longest(steps: Floats) -> tuple[float, float]:
    """The median, and the longest that is like the rest. Steps that vary get more room."""
    low, usual, high = np.quantile(steps, [0.25, 0.5, 0.75], method="lower").tolist()
    return usual, ROOM * usual + 4 * (high - low)


def _loses_at_random(multiples: Floats) -> bool:
    """Whether these multiples of the usual step show a steady clock that loses single rows."""
    long = np.flatnonzero(multiples > ROOM)
    are_whole = np.mean(np.abs(multiples - np.rint(multiples).clip(1)) < 0.1) > 0.95
    if not are_whole or len(long) < 8 or np.median(multiples[long]) > 3:
        return False
    # Times that are rounded, as at 80 Hz to a hundredth, take their long steps in a rhythm.
    return bool(np.ptp(np.quantile(long[4:] - long[:-4], [0.1, 0.9])) > 3)


def _are_waits(intervals: Floats, longest: float, unit: float | None) -> bool:
    """Whether the long intervals are waits for the next rows, which then come all together."""
    long = np.flatnonzero(intervals > longest)
    if len(long) < 2:
        return False
    rows, wait = np.median(np.diff(long)), np.median(intervals[long])
    if len(long) >= 4 and len(long) > _HABIT * np.count_nonzero(intervals > 0):
        return True
    within = intervals[(intervals >= 0) & (intervals <= longest)]
    waiting = wait / (rows * within.mean())  # as a multiple of the time that the rows take
    if unit is None:
        return bool(rows <= _SMALL_PACKET and waiting > (1 if within.min() == 0 else 20))
    if rows <= _SMALL_PACKET:
        return bool(waiting > 1 and within.mean() * unit <= _ROW_SECONDS)
    return bool(rows <= _LARGE_PACKET and waiting > 10 and wait * unit <= 1.5)


def _mean_interval(intervals: Floats, ticks: Any, longest: float) -> tuple[float, float]:
    """The time a row from tick to tick, and by what share that is in doubt."""
    plain = (intervals >= 0) & (intervals <= longest)
    at = np.flatnonzero(ticks & plain)
    unbroken = np.diff(np.cumsum(~plain)[at]) == 0
    rows = np.diff(at)[unbroken]
    times = np.diff(np.where(plain, intervals, 0).cumsum()[at])[unbroken]
    if (count := min(_PARTS, len(rows))) < 2:
        return float(intervals[plain].mean()), np.inf
    parts = np.arange(count) * len(rows) // count
    means = np.add.reduceat(times, parts) / np.add.reduceat(rows, parts)
    mean = float(times.sum() / rows.sum())
    # About four standard errors.
    return mean, float(4 * np.ptp(means) / (count * mean))


def _longest_delay(intervals: Floats, interval: float, longest: float) -> float:
    """The longest interval after which the rows caught up, so that none was lost; or 0."""
    long = np.flatnonzero(intervals > longest)
    owed = np.rint(intervals[long] / interval - 1).clip(1, len(intervals)).astype(np.intp)
    followed = (long + owed < len(intervals)) & (owed <= _LARGE_PACKET)
    long, owed = long[followed], owed[followed]
    elapsed = np.where(intervals >= 0, intervals, longest).cumsum()
    caught_up = elapsed[long + owed] - elapsed[long] < 0.4 * owed * interval
    return float(intervals[long[caught_up]].max(initial=0))
