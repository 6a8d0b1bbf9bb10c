"""A time column as numbers."""

import re
import warnings
from collections.abc import Iterable
from contextlib import suppress
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from evots.data.dataset import Floats, Indices
from evots.data.tables.arrow import as_text, to_numpy
from evots.data.tables.pieces import files_at, own_rows
from evots.data.tables.table import Table
from evots.data.tables.threads import in_shares
from evots.data.tables.time_units import TimeColumn
from evots.data.text import NUMBER

_NO_TIME = np.iinfo(np.int64).min
_ROWS_AT_ONCE = 2**15
_DAY = 24 * 3600


def read_times(table: Table, position: int) -> Floats:
    """Numbers as they are; dates and clock times in seconds."""
    column = table.columns[position]
    first = _first(table, position)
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


def parse_times(spellings: Iterable[Any]) -> Floats:
    """`read_times` for times that are spelled as their file spelled them."""
    texts = [re.sub(r"(?<=\d),(?=\d)", ".", str(time)) for time in spellings]
    return read_times(Table("The data", ["time"], [pa.chunked_array([texts])], str), 0)


def _numbers(table: Table, position: int) -> Floats:
    with suppress(pa.ArrowException):
        return to_numpy(table.columns[position].cast(pa.float64()), np.float64, np.nan)
    return table.numbers(position)


def _seconds(column: Any, kind: Any) -> Floats:
    """A column that casts to `kind`, which counts nanoseconds, in seconds from its first row."""
    seconds = np.empty(len(column))
    # The first row is taken off in integers: float64 cannot hold the nanoseconds since 1970.
    first = to_numpy(column[:1].cast(kind), np.int64, _NO_TIME)

    def convert(rows: range) -> None:
        for begin in rows[::_ROWS_AT_ONCE]:
            part = slice(begin, min(begin + _ROWS_AT_ONCE, rows.stop))
            ticks = to_numpy(column[part].cast(kind), np.int64, _NO_TIME)
            seconds[part] = np.where(ticks == _NO_TIME, np.nan, (ticks - first) * 1e-9)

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


def time_column(table: Table, position: int) -> TimeColumn:
    """What the first row and the name say about the unit of `read_times`."""
    name, first = table.names[position], _first(table, position)
    if NUMBER.fullmatch(first) and not pa.types.is_temporal(table.columns[position].type):
        return TimeColumn(name, float(first.replace(",", ".")))
    # 10:30 may be hours and minutes, or minutes and seconds.
    return TimeColumn(name, is_dated=not re.fullmatch(r"\d+:\d\d", first))


def spelled_gap(table: Table, position: int, rows: Indices, row: int) -> str:
    """The gap between two of the table's `rows`, the first of which is the input's `row`."""
    before, after = table.texts(position, rows)
    file = "" if table.pieces is None else f" of {files_at(table.pieces, row)}"
    return f"after row {own_rows(table.pieces, row) + 1}{file} ({before} to {after})"


def _first(table: Table, position: int) -> str:
    return str(table.texts(position, np.array([0]))[0])
