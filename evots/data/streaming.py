"""Read samples as they arrive, in constant memory."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import partial
from itertools import pairwise
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

from evots.data.dataset import Dataset, Floats, Indices, Spans
from evots.data.layout import Layout
from evots.data.windows import Timeline, WindowBuffer, cut, hold_to_the_end, run_bounds

if TYPE_CHECKING:
    from evots.data.recordings.arriving import Arrival
    from evots.data.recordings.timekeeping import Timekeeper
    from evots.data.sources.pipes import Binary
    from evots.data.tables.table import Table

_BATCH_VALUES = 2**22


@dataclass(frozen=True, eq=False)
class Chunk:
    """Consecutive samples of one series, as `(channels, time)`.

    `start` is the data row of the first, counted from 0. `restarts` says that they do not follow
    on from the last chunk: it is true at the start, after a break in time, and for a new id,
    group or capture; a chunk without samples says so as soon as a capture ends. `times(indices)`
    spells the times of these samples, if the input has times. The samples at `lost` had no row:
    they are NaN, and go by the row that follows them.
    """

    samples: Floats
    start: int
    restarts: bool
    times: Callable[[Indices], NDArray[np.str_]] | None = None
    id: str | None = None
    lost: Indices = field(default_factory=lambda: np.empty(0, np.intp))
    rate: float | None = None
    notes: tuple[str, ...] = ()


def stream_samples(
    file: "Binary", layout: Layout | None, channel_names: Sequence[str]
) -> Iterator[Chunk]:
    """The samples in bare lines of numbers, or in a table whose header names the channels.

    Each chunk is yielded as soon as its lines are complete, unless the very first rows leave the
    clock in doubt: they wait for enough rows to measure it by. Labels are ignored.
    """
    from evots.data.recordings.arriving import arrivals
    from evots.data.recordings.timekeeping import Timekeeper
    from evots.data.tables.times import time_column

    layout = layout or Layout()
    layout = layout.replace(length=layout.length or layout.window)
    needs_clock = bool(layout.window or layout.interval or layout.rate)
    keeper, n_rows, nothing = None, 0, np.empty((len(channel_names), 0))
    waiting: list[Arrival | Chunk] = []
    last_notes: list[str] = []

    def released() -> Iterator[Chunk]:
        while waiting:
            one = waiting.pop(0)
            yield from [one] if isinstance(one, Chunk) else _chunks(one, keeper, layout.window)

    is_measured = True
    for rows in arrivals(file, layout, tuple(channel_names), last_notes):
        waiting.append(rows or Chunk(nothing, n_rows, True))
        if rows is not None:
            n_rows = rows.start + len(rows.table)
            if needs_clock and rows.roles.time is not None and rows.intervals is not None:
                if keeper is None:
                    column = time_column(rows.table, rows.roles.time)
                    keeper = Timekeeper(layout, column, rows.table.input_name)
                is_measured = keeper.take(rows.intervals)
        if is_measured:
            yield from released()
    if keeper is not None:
        keeper.take(np.empty(0), is_last=True)
    yield from released()
    if last_notes:
        yield Chunk(nothing, n_rows, False, notes=tuple(last_notes))


def _chunks(rows: "Arrival", keeper: "Timekeeper | None", window: int | None) -> Iterator[Chunk]:
    from evots.data.tables.times import spelled_gap

    table, roles = rows.table, rows.roles
    lost_before, gaps = np.empty(0, np.intp), np.zeros_like(rows.changes)
    if keeper is not None and rows.intervals is not None:
        lost_before, gaps = keeper.losses(rows.intervals, window or 0)
    for begin, stop in pairwise(run_bounds(rows.changes | gaps).tolist()):
        if (start := max(begin, rows.known)) == stop:
            continue
        restarts, notes = begin >= rows.known, []
        if roles.time is not None and begin and gaps[begin - 1]:
            gap = spelled_gap(
                table, roles.time, np.array([begin - 1, begin]), rows.start + begin - 1
            )
            effect = "no window crosses it" if window else "the samples count as evenly spaced"
            notes.append(f"Found a break in time {gap}; {effect}.")
            restarts = bool(window)
        timeline = Timeline(lost_before[slice(*lost_before.searchsorted([start, stop]))] - start)
        yield Chunk(
            timeline.filled(rows.samples[:, start:stop], np.nan),
            rows.start + start,
            restarts,
            None if roles.time is None else partial(_times, table, roles.time, start, timeline),
            None if roles.id is None else str(table.texts(roles.id, np.array([start]))[0]),
            timeline.lost,
            keeper.rate if keeper else None,
            tuple(notes),
        )


def _times(
    table: "Table", position: int, start: int, timeline: Timeline, indices: Indices
) -> NDArray[np.str_]:
    return table.texts(position, start + timeline.rows(np.asarray(indices)))


def stream_windows(
    file: "Binary", layout: Layout, channel_names: Sequence[str], keeps_gaps: bool = False
) -> Iterator[Dataset]:
    """The windows that `read_like` would give, with their spans, each as soon as it is complete.

    Breaks, lost samples and rows that fill no window are told in the `notes` of a `Dataset`,
    which may have no windows. If it `keeps_gaps`, a window may end in NaN, as a detector's does.
    """
    if not layout.window:
        raise ValueError("The model was not trained on windows: use stream_samples.")
    window, step = layout.window, layout.step or layout.window
    cutter = _Cutter(layout, tuple(channel_names), window, step, keeps_gaps or layout.is_whole)
    for chunk in stream_samples(file, layout, channel_names):
        notes = [*(cutter.restart(chunk.start) if chunk.restarts else ()), *chunk.notes]
        if len(chunk.lost) and not cutter.n_lost:
            row = chunk.start + chunk.lost[0]
            notes.append(f"Holding the last value over lost samples, the first after row {row}.")
        yield from cutter.told(notes)
        yield from cutter.take(chunk)
    notes = cutter.restart(0)
    if cutter.n_lost:
        notes.append(f"Held the last value over {cutter.n_lost:,} lost sample(s).")
    yield from cutter.told(notes)


class _Cutter:
    """Gives the buffer's windows their rows and times."""

    def __init__(
        self, layout: Layout, names: tuple[str, ...], window: int, step: int, keeps_gaps: bool
    ) -> None:
        self.keeps_gaps = keeps_gaps
        self.layout, self.names, self.window, self.step = layout, names, window, step
        self.buffer = WindowBuffer(len(names), window, step)
        self.recording = self.n_lost = 0
        # The row and position of the first held sample; and the held ones' times and losses.
        self.row = self.position = 0
        self.held_times = np.empty(0, np.str_)
        self.lost: Indices = np.empty(0, np.intp)
        # The row after the last window.
        self.decided = 0

    def restart(self, row: int) -> list[str]:
        """Begin a recording at `row`, and tell of the rows that the last one leaves undecided."""
        self._advance(self.buffer.count - self.buffer.first)
        notes = [f"No decision on rows {self.decided + 1}-{self.row}: they fill no window."]
        notes = notes if self.decided < self.row else []
        self.recording += bool(self.buffer.count)
        self.buffer = WindowBuffer(len(self.names), self.window, self.step)
        self.held_times = self.held_times[:0]
        self.row = self.decided = row
        return notes

    def take(self, chunk: Chunk) -> Iterator[Dataset]:
        times, first = partial(_held_times, self.held_times, chunk), self.buffer.first
        self.lost = np.concatenate([self.lost, self.buffer.count - first + chunk.lost])
        self.n_lost += len(chunk.lost)
        timeline = Timeline(self.lost - np.arange(len(self.lost)))
        signal, every_start = self.buffer.push(chunk.samples)
        batch = max(1, _BATCH_VALUES // (self.window * len(self.names)))
        for begin in range(0, len(every_start), batch):
            starts = every_start[begin : begin + batch]
            firsts, stops = timeline.rows(starts), timeline.rows(starts + self.window)
            stamps = [times(starts), times(timeline.positions(stops - 1))] if chunk.times else []
            numbers = np.full(len(starts), self.recording)
            spans = Spans(
                self.row + firsts, self.row + stops, self.position + starts, numbers, *stamps
            )
            self.decided = int(spans.stops[-1])
            ids = None if chunk.id is None else np.full(len(starts), chunk.id)
            X = self._windows(signal, starts)
            yield Dataset(X, None, self.names, (), ids, None, spans, self.layout, chunk.rate)
        self._advance(self.buffer.first - first)
        if chunk.times is not None:
            self.held_times = times(np.arange(self.buffer.first, self.buffer.count) - first)

    def told(self, notes: list[str]) -> Iterator[Dataset]:
        """The notes, if there are any, in a dataset without windows."""
        if notes:
            none = np.empty(0, np.intp)
            X, spans = self._windows(np.empty((0, 0)), none), Spans(none, none, none, none)
            yield Dataset(X, None, self.names, tuple(notes), spans=spans, layout=self.layout)

    def _windows(self, signal: Floats, starts: Indices) -> Floats:
        X = np.empty((len(starts), len(self.names), self.window))
        for channel, samples in enumerate(signal):
            cut(samples, starts, X[:, channel])
        if not self.keeps_gaps:
            hold_to_the_end(X)
        return X[:, 0] if len(self.names) == 1 else X

    def _advance(self, count: int) -> None:
        n_lost = int(self.lost.searchsorted(count))
        self.row, self.position = self.row + count - n_lost, self.position + count
        self.lost = self.lost[n_lost:] - count


def _held_times(earlier: NDArray[np.str_], chunk: Chunk, at: Indices) -> NDArray[np.str_]:
    """The times at rising indices into the held samples followed by the chunk's."""
    assert chunk.times is not None
    count = len(earlier)
    return np.concatenate([earlier[at[at < count]], chunk.times(at[at >= count] - count)])
