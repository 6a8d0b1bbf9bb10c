"""A time column as numbers, and where it has gaps."""

import warnings
from contextlib import suppress
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from evots.data.dataset import Floats
from evots.data.layout import Layout
from evots.data.table import Table, as_text, to_numpy
from evots.data.text import NUMBER
from evots.data.threads import in_shares

_NO_TIME = np.iinfo(np.int64).min
_ROWS_AT_ONCE = 2**15
_DAY = 24 * 3600
SAMPLED_INTERVALS = 100_000
# Fewer intervals than this say too little about the sampling rate to refuse a file.
ENOUGH_INTERVALS = 32


def read_times(table: Table, position: int) -> Floats:
    """Numbers as they are; dates and clock times in seconds."""
    column = table.columns[position]
    first = str(table.texts(position, np.array([0]))[0])
    if pa.types.is_duration(column.type):
        times = _seconds(column, pa.duration("ns"))
    elif pa.types.is_timestamp(column.type):
        times = _seconds(column, pa.timestamp("ns", column.type.tz))
    elif NUMBER.fullmatch(first):
        times = _numbers(table, position)
    else:
        times = _dates(as_text(column), first)
    if (unknown := np.isnan(times)).any():
        fix = "give every row a time such as 2024-03-15 10:00:00.5, or a number"
        raise table.cell_error(position, int(unknown.argmax()), "is not a time", fix)
    return times


def _numbers(table: Table, position: int) -> Floats:
    with suppress(pa.ArrowException):
        return to_numpy(table.columns[position].cast(pa.float64()), np.float64, np.nan)
    return table.numbers(position)


def _seconds(column: Any, kind: Any) -> Floats:
    """A column that casts to `kind`, which counts nanoseconds, in seconds from its first row."""
    seconds = np.empty(len(column))
    # The first row is taken off in integers: float64 cannot hold the nanoseconds since 1970.
    origin = to_numpy(column[:1].cast(kind), np.int64, _NO_TIME)

    def convert(rows: range) -> None:
        for begin in rows[::_ROWS_AT_ONCE]:
            part = slice(begin, min(begin + _ROWS_AT_ONCE, rows.stop))
            ticks = to_numpy(column[part].cast(kind), np.int64, _NO_TIME)
            seconds[part] = np.where(ticks == _NO_TIME, np.nan, (ticks - origin) * 1e-9)

    in_shares(convert, len(column), len(column))
    return seconds


def _dates(text: Any, first: str) -> Floats:
    for zone in (None, "UTC"):
        with suppress(pa.ArrowInvalid):
            return _seconds(text, pa.timestamp("ns", zone))
    text = pc.replace_substring_regex(pc.utf8_trim_whitespace(text), r"(:\d\d),(\d)", r"\1.\2")
    return _spelled_dates(text.to_pandas(), first)


def _spelled_dates(text: Any, first: str) -> Floats:
    import pandas as pd
    from pandas.tseries.api import guess_datetime_format

    def seconds(moments: Any) -> Floats:
        return np.asarray((moments - moments.iloc[0]).dt.total_seconds(), dtype=np.float64)

    if ":" in first and not first.replace(" days ", "").strip("0123456789:.,"):
        clock = seconds(pd.to_timedelta("0:" * (first.count(":") == 1) + text, errors="coerce"))
        # A time of day starts again at midnight.
        return np.unwrap(clock, 23 / 24 * _DAY, period=_DAY) if np.ptp(clock) < _DAY else clock
    readings = []
    with warnings.catch_warnings(action="ignore"):
        for day_first in (False,) if first[:4].isdigit() else (False, True):
            guess = guess_datetime_format(str(text.iloc[0]), dayfirst=day_first)
            moments = pd.to_datetime(
                text, format=guess or "mixed", dayfirst=day_first, utc=True, errors="coerce"
            )
            readings.append(seconds(moments))
        if all(np.isnan(times).any() for times in readings):
            # The spelling varies, as when whole seconds are written without a fraction.
            readings = [
                seconds(
                    pd.to_datetime(
                        text, format="mixed", dayfirst=day_first, utc=True, errors="coerce"
                    )
                )
                for day_first in (False, True)[: len(readings)]
            ]
    # Only the spacing of rows is ever used, and swapping day with month makes it less even.
    return min(readings, key=lambda times: (np.isnan(times).sum(), _unevenness(times)))


def _unevenness(times: Floats) -> tuple[float, float]:
    steps = np.abs(np.diff(times))
    steps = steps[steps > 0]
    return (float(steps.max() / np.median(steps)), float(steps.max())) if len(steps) else (0, 0)


def usual_interval(intervals: Floats) -> tuple[float, float] | tuple[None, None]:
    """The usual time between rows, and the longest that is not a gap.

    With a steady clock, one dropped sample is a gap. A clock that jitters gets more room.
    """
    forward = intervals[:SAMPLED_INTERVALS]
    if not (forward > 0).any():
        forward = intervals
    if not len(forward := forward[forward > 0]):
        return None, None
    low, usual, high = np.quantile(forward, [0.25, 0.5, 0.75], method="lower")
    return float(f"{usual:.6g}"), float(f"{1.5 * usual + 4 * (high - low):.6g}")


def are_gaps(intervals: Floats, max_interval: float | None) -> Any:
    return (intervals < 0) | (intervals > (max_interval or np.inf))


def check_rate(intervals: Floats, layout: Layout, origin: str) -> None:
    """Refuse a recording that is sampled unlike the one that the model learned from."""
    if len(intervals) < ENOUGH_INTERVALS:
        return
    if np.count_nonzero(intervals < 0) > len(intervals) / 4:
        raise ValueError(f"{origin}: the times often run backwards: sort the rows by time.")
    usual, longest = usual_interval(intervals)
    if not (usual and longest and layout.interval and layout.max_interval):
        return
    if usual > layout.max_interval or layout.interval > longest:
        raise ValueError(
            f"{origin}: the time between rows is {usual:g}, but was {layout.interval:g} in "
            "training: resample it, or write the times in the same unit."
        )
