"""A table of labelled spans, such as `start,end,label`, that goes with recordings."""

import re
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from evots.data import names
from evots.data.dataset import Annotations, Floats, Indices, Where
from evots.data.tables.table import Table
from evots.data.tables.time_units import TimeColumn
from evots.data.tables.times import parse_times

_START, _END = "start|begin|onset|from", "end|stop|offset|to|duration"
_HEADER = re.compile(
    rf"(?=[^\n]*?(?<![a-z])({_START}))(?=[^\n]*?(?<![a-z])({_END}))".encode(), re.IGNORECASE
)
_FILE = re.compile(r"(file|path|record|recording)(_?name)?")
_LABEL = re.compile(r"trial_type|annotation|description|event|stage|state|type|name|text")
_MOST_COLUMNS = 10


@dataclass(frozen=True, eq=False)
class Timing:
    """A recording's rate; and its `times`, in `column`, the first of which is spelled `first`."""

    length: int
    rate: float | None
    times: Floats | None = None
    column: TimeColumn | None = None
    first: str = "00:00:00"


@dataclass(frozen=True, eq=False)
class SpanList:
    """Numbers in the unit that `column` names, or times as they are spelled. Ends are excluded."""

    starts: NDArray[Any]
    ends: NDArray[Any]
    labels: NDArray[Any]
    column: TimeColumn
    where: Where
    files: NDArray[Any] | None = None

    def take(self, rows: Indices) -> "SpanList":
        parts = self.starts[rows], self.ends[rows], self.labels[rows]
        return SpanList(*parts, self.column, lambda at: self.where(rows[at]))

    def in_rows(self, timing: Timing, input_name: str) -> Annotations:
        starts, stops = self._rows(np.stack([self.starts, self.ends]), timing, input_name)
        for is_wrong, problem in (
            (stops < starts, "ends before it starts: swap the two"),
            (
                (starts >= timing.length) | (stops < 0),
                f"lies outside {input_name}: give times as its time column does, or else in "
                "seconds; or name the columns start_ms and end_ms, or start_row and end_row",
            ),
        ):
            if is_wrong.any():
                raise ValueError(f"{self.where(int(is_wrong.argmax()))}: the span {problem}.")
        return Annotations.within(timing.length, starts, stops, self.labels)

    def _rows(self, values: NDArray[Any], timing: Timing, input_name: str) -> NDArray[Any]:
        if self.column.is_named_as_counter:
            return values
        unit, times = self.column.unit(1), timing.times
        if is_spelled := values.dtype.kind == "U":
            values, unit = parse_times([timing.first, *values.ravel()])[1:].reshape(2, -1), 1.0
        if times is None or timing.column is None:
            if timing.rate is None and (unit or (values % 1).any()):
                raise ValueError(
                    f"{self.where(0)}: the spans are times, but {input_name} has no known "
                    "sampling rate: pass --rate HZ."
                )
            return values if timing.rate is None else values * (unit or 1) * timing.rate
        if ((steps := np.diff(times)) < 0).any():
            raise ValueError(f"{input_name}: the time runs backwards, so no span can be placed.")
        step = float(np.median(steps[steps > 0])) if steps.any() else 1.0
        if unit and (own := timing.column.unit(step)):
            values = values * unit / own
        if is_spelled or timing.column.first is None:  # Dates count from the first row.
            values = values + times[0]
        rows = times.searchsorted(values - step / 1000)
        return np.where(values < times[0] - step, -1, rows)


def may_hold_spans(data: bytes) -> bool:
    """A quick look at the first line."""
    return bool(_HEADER.match(data, 0, 300))


def as_spans(table: Table) -> SpanList | None:
    """The spans, if the table has columns for a start, an end or a duration, and a label."""
    words = [re.sub(r"(?<=[a-z])(?=[A-Z])", "_", name) for name in table.names]
    keys = [names.key(name) for name in words]

    def find(pattern: str | re.Pattern[str]) -> int | None:
        return next((at for at, key in enumerate(keys) if re.fullmatch(pattern, key)), None)

    start, end = (find(f"(.*_)?({words})(_.*)?") for words in (_START, _END))
    labelled = (at for at, name in enumerate(table.names) if names.role(name)[0] == "label")
    label = next(labelled, find(_LABEL))
    if start is None or end is None or label is None or len(keys) > _MOST_COLUMNS:
        return None
    every, (codes, classes) = np.arange(len(table)), table.categories(label)
    starts: NDArray[Any]
    ends: NDArray[Any]
    if table.content(start) == "times" and "duration" not in keys[end]:
        starts, ends = table.texts(start, every), table.texts(end, every)
    else:
        starts, ends = table.numbers(start), table.numbers(end)
        ends = starts + np.nan_to_num(ends) if "duration" in keys[end] else ends
        for position, values in ((start, starts), (end, ends)):
            if (missing := np.isnan(values)).any():
                raise table.cell_error(position, int(missing.argmax()), "is missing", "fill it in")
    if codes.min() < 0:
        raise table.cell_error(label, int(codes.argmin()), "is missing", "fill it in")
    column = TimeColumn(table.names[start])
    spans = SpanList(starts, ends, classes[codes].astype(np.str_), column, table.where)
    return (
        spans if (file := find(_FILE)) is None else replace(spans, files=table.texts(file, every))
    )
