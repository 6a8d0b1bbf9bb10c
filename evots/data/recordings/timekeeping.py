"""Hold a file's or a stream's clock against the one that a model was trained with."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace

import numpy as np
from numpy.typing import NDArray

from evots.data.dataset import Floats, Indices
from evots.data.layout import Layout
from evots.data.rates import TOLERANCE, check_same_rate, differ
from evots.data.recordings.clocks import ROOM, Clock, from_first_step, measure
from evots.data.tables.time_units import TimeColumn, spelled
from evots.data.windows import window_starts

# Fewer intervals than this say too little to refuse data for its rate, or for its order.
_ENOUGH_FOR_RATE, _ENOUGH_FOR_ORDER = 8, 32
# An unsteady clock wanders by more than `TOLERANCE`, and so may a section of any clock.
_LOOSE_TOLERANCE = 0.1
# A rate is checked section by section, so that a change on the way shows.
_SECTION_ROWS, _MOST_SECTION_ROWS = 256, 2**16
_SUSPECTS = 4


class ChangingRateError(ValueError):
    """Training data has no one sampling rate."""


@dataclass(eq=False)
class Timekeeper:
    """Finds the `clock` to judge gaps by, and the `rate`, and refuses another rate than `layout`'s.

    The clock depends only on the training and on the first rows, so that a stream finds the gaps
    that a file does. `row(i)` is the data row at which interval `i` begins, in the file `file(i)`
    if there are several.
    """

    layout: Layout
    column: TimeColumn
    input_name: str
    row: Callable[[int], int] = int
    file: Callable[[int], str] | None = None
    clock: Clock | None = None
    rate: float | None = None
    # The training's clock, in this column's unit.
    _expected: Clock | None = None
    # A stream's clock as its first rows show it, until there are enough to settle it.
    _first: Clock | None = None
    _is_settled: bool = False
    # A stream's intervals that are not yet checked, and how many came before them.
    _pending: Floats = field(default_factory=lambda: np.empty(0))
    _checked: int = 0

    def take_all(self, intervals: Floats) -> None:
        """Take a whole file's intervals."""
        found = measure(intervals, self.column)
        if found and not self.layout.is_trained:
            self._expected, self.rate = found, found.rate
        elif found:
            self._expect(found)
            if self.file is None:  # Otherwise its sections name the file that differs.
                self._check(self._measure(intervals) or found, self.input_name)
        self._settle(intervals)
        self._check_sections(intervals, _sections(intervals, self._section_rows))
        if found and self.layout.is_trained and self.file is not None:
            self._check(self._measure(intervals) or found, self.input_name)

    def take(self, intervals: Floats, is_last: bool = False) -> bool:
        """Take a stream's next intervals, and say whether all its rows so far can be judged.

        They can once the clock is settled, and before that while they keep the training's time.
        """
        pending = np.concatenate([self._pending, intervals])
        self._pending = pending if self._is_settled else from_first_step(pending)
        self._checked += len(pending) - len(self._pending)
        pending, rows = self._pending, self._section_rows
        if not self._is_settled:
            # Measuring is slow beside parsing a line, so it waits until the rows have doubled.
            is_due = len(pending).bit_length() > (len(pending) - len(intervals)).bit_length()
            if self._first is None or is_due or is_last or len(pending) >= rows:
                self._first = measure(pending[:rows], self.column)
                if self._first:
                    self._expect(self._first)
            if (found := self._first) is None:
                return True
            if len(pending) < (rows := self._section_rows) and not is_last:
                self.clock = self._expected or found
                enough = self._expected is not None or found.count >= _ENOUGH_FOR_RATE
                return enough and _keeps_time(pending, self.clock)
            self._check(self._measure(pending[:rows]) or found, self.input_name)
            self._settle(pending)
        if len(pending) <= rows and not is_last and not np.isnan(intervals).any():
            return True
        bounds = _sections(pending, rows)
        if not (is_last or np.isnan(pending[-1])):
            bounds = bounds[:-1]  # The last section may not be whole.
        if len(bounds) > 1:
            self._check_sections(pending[: bounds[-1]], bounds)
            self._pending, self._checked = pending[bounds[-1] :], self._checked + int(bounds[-1])
        return True

    def losses(self, intervals: Floats, window: int) -> tuple[Indices, NDArray[np.bool_]]:
        """The row that follows each lost sample, and the intervals that are breaks.

        A gap is a few lost samples if it would fill at most a tenth of a window, or 3 samples.
        """
        if (clock := self.clock) is None:
            return np.empty(0, np.intp), intervals < 0
        breaks = clock.gaps(intervals)
        at = np.flatnonzero(breaks)
        counts = np.rint((intervals[at] - max(clock.tick, clock.interval)) / clock.interval)
        few = (intervals[at] > 0) & (counts <= min(max(3, window // 10), window // 2))
        breaks[at[few]] = False
        return np.repeat(at[few] + 1, counts[few].clip(0).astype(np.intp)), breaks

    @property
    def _section_rows(self) -> int:
        """Enough rows to measure a rate by, which is more if the clock ticks seldom."""
        clock = self._expected
        rows = 16 * clock.max_interval / clock.interval if clock else 0
        return min(max(int(rows), _SECTION_ROWS), _MOST_SECTION_ROWS)

    def _measure(self, intervals: Floats) -> Clock | None:
        return measure(intervals, self.column, self._expected.max_interval if self._expected else 0)

    def _expect(self, found: Clock) -> None:
        trained = _trained_clock(self.layout)
        self._expected = trained and _in_unit_of(found, trained, self.layout.counts_steps)
        self.rate = found.rate
        # Where the measure is too rough to refuse, the training's rate is the better guess.
        if self.layout.rate and self.rate and differ(self.rate, self.layout.rate):
            self.rate = self.layout.rate

    def _settle(self, intervals: Floats) -> None:
        count = np.count_nonzero(~np.isnan(intervals))
        if count >= _ENOUGH_FOR_ORDER and np.count_nonzero(intervals < 0) > count / 4:
            raise ValueError(
                f"{self.input_name}: the times often run backwards: sort the rows by time."
            )
        self.clock = own = measure(from_first_step(intervals)[: self._section_rows], self.column)
        if own and (expected := self._expected):
            is_coarse = self._stored_tick_of(own) and own.tick > 2 * own.interval
            self.clock = replace(
                expected,
                interval=own.interval if is_coarse else expected.interval,
                max_interval=max(own.max_interval, expected.max_interval),
                tick=own.tick,
            )
        self._is_settled = True

    def _stored_tick_of(self, found: Clock) -> bool:
        """Whether the training's interval is this clock's tick, which is what format 1 stored."""
        if self.layout.rate or (expected := self._expected) is None:
            return False
        return found.max_interval < 1.5 * expected.max_interval and not differ(
            found.tick, expected.interval, _tolerance(expected, TOLERANCE)
        )

    def _check(self, found: Clock, input_name: str, tolerance: float = TOLERANCE) -> None:
        expected = self._expected
        if (
            not expected
            or not _is_unlike(found, expected, tolerance)
            or self._stored_tick_of(found)
        ):
            return
        if (unit := found.unit or expected.unit) is None:
            raise ValueError(
                f"{input_name}: the time between rows is {found.interval:g}, but was "
                f"{expected.interval:g} in training: resample it, or write the times in the same "
                "unit."
            )
        trained = _trained_clock(self.layout)
        if found.unit is None:
            input_name = f"{input_name.rstrip(',')}, if its times are in {spelled(unit)},"
        elif trained and trained.unit is None:
            guess = spelled(unit * expected.interval / trained.interval)
            input_name = f"{input_name.rstrip(',')}, if the times in training were in {guess},"
        check_same_rate(1 / (found.interval * unit), 1 / (expected.interval * unit), input_name)

    def _check_sections(self, intervals: Floats, bounds: Indices) -> None:
        """Refuse a rate that changes on the way, or that one series does not share."""
        if self._expected is None or self.clock is None:
            return
        sections = {
            self._checked + int(bounds[at]): clock
            for at in _suspects(intervals, bounds, self.clock)
            if (clock := self._measure(intervals[bounds[at] : bounds[at + 1]]))
        }
        if self.layout.is_trained:
            for at, clock in sorted(sections.items()):
                file = self.input_name if self.file is None else self.file(at)
                if self.file is not None and not self.row(at):
                    self._check(clock, file)
                self._check(clock, f"{file}, from data row {self.row(at) + 1:,},", _LOOSE_TOLERANCE)
        elif sure := [at for at in sections if sections[at].doubt < _LOOSE_TOLERANCE]:
            sure.sort(key=lambda at: sections[at].interval)
            one, other = sorted([sure[0], sure[-1]])
            first, second = (_pace(sections[at]) for at in (one, other))
            fix = "resample it to one rate, or pass --time none to ignore the times."
            if self.file is not None and self.file(one) != self.file(other):
                if _is_unlike(sections[one], sections[other], TOLERANCE):
                    raise ValueError(
                        f"{self.file(one)} has {first}, but {self.file(other)} has {second}: {fix}"
                    )
            elif _is_unlike(sections[one], sections[other], _LOOSE_TOLERANCE):
                raise ChangingRateError(
                    f"{self.input_name if self.file is None else self.file(one)} has {first} from "
                    f"data row {self.row(one) + 1:,}, but {second} from row "
                    f"{self.row(other) + 1:,}: {fix}"
                )


def _trained_clock(layout: Layout) -> Clock | None:
    column = TimeColumn(layout.time or "")
    if (interval := layout.interval) and layout.max_interval:
        unit = 1 / (layout.rate * interval) if layout.rate else column.unit(interval)
        return Clock(column, unit, interval, layout.max_interval, interval)
    if layout.rate:
        return Clock(column, 1.0, 1 / layout.rate, ROOM / layout.rate, 1 / layout.rate)
    return None


def _in_unit_of(found: Clock, trained: Clock, counted_steps: bool) -> Clock | None:
    """The training's clock in the new column's unit; None if only one of the two is a counter."""
    scale = (trained.unit or 1) / (found.unit or 1)
    if found.unit is None or trained.unit is None:
        same_column = found.column.name.casefold() == trained.column.name.casefold()
        was_counter = not trained.unit and (counted_steps or trained.column.is_named_as_counter)
        if not same_column and found.counts_steps != was_counter:
            return None
        # A unit that is not known may be any, from seconds to nanoseconds.
        ratio = found.interval / trained.interval
        scale *= 1000.0 ** round(np.log10(ratio / scale) / 3)
        if (
            not differ(ratio, 1)
            or not differ(found.tick, trained.interval)
            or (same_column and differ(ratio, scale, 2))
        ):
            scale = 1
    return Clock(
        found.column,
        found.unit or (trained.unit and trained.unit / scale),
        trained.interval * scale,
        trained.max_interval * scale,
        trained.tick * scale,
    )


def _tolerance(clock: Clock, least: float) -> float:
    return _LOOSE_TOLERANCE if clock.max_interval > 2.5 * clock.interval else least


def _is_unlike(found: Clock, other: Clock, tolerance: float) -> bool:
    # The rows of one burst show how fast they were delivered, and not how fast they were sampled.
    enough = max(_ENOUGH_FOR_RATE, 2 * other.max_interval / other.interval)
    if found.count < enough or 0 < other.count < enough:
        return False
    doubt = found.doubt + other.doubt + 1 / found.count
    return differ(found.interval, other.interval, _tolerance(other, tolerance) + doubt)


def _keeps_time(intervals: Floats, clock: Clock) -> bool:
    """Whether there is no gap, and no more drift than the clock's jitter explains."""
    due = clock.interval * np.count_nonzero(~np.isnan(intervals))
    allowed = TOLERANCE * due + clock.max_interval - clock.interval
    return bool(abs(np.nansum(intervals) - due) <= allowed and not clock.gaps(intervals).any())


def _sections(intervals: Floats, rows: int) -> Indices:
    """Where each section starts, then the end. No section is of two series."""
    series = np.concatenate([[0], np.flatnonzero(np.isnan(intervals)) + 1, [len(intervals)]])
    return np.append(window_starts(series, 1, rows), len(intervals))


def _suspects(intervals: Floats, bounds: Indices, clock: Clock) -> Indices:
    """A middling section and those that seem fastest and slowest, as measuring all is slow."""
    counts = np.diff(bounds) - np.isnan(intervals[bounds[1:] - 1])
    long_enough = np.flatnonzero(counts >= _ENOUGH_FOR_RATE)
    bounded = np.fmax(intervals, 0)
    times = np.add.reduceat(np.minimum(bounded, clock.max_interval, out=bounded), bounds[:-1])
    means = times[long_enough] / counts[long_enough]
    if not (np.abs(means / clock.interval - 1) > TOLERANCE).any():
        return long_enough[:0]
    ranked = long_enough[np.argsort(means, kind="stable")]
    return np.unique([*ranked[:_SUSPECTS], ranked[len(ranked) // 2], *ranked[-_SUSPECTS:]])


def _pace(clock: Clock) -> str:
    if clock.unit is None:
        return f"a row every {clock.interval:.4g}"
    return f"{1 / (clock.interval * clock.unit):,.5g} Hz"
