"""Read samples as they arrive, in constant memory."""

import io
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from itertools import chain, pairwise
from select import select
from typing import IO, TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from evots.data.dataset import Dataset, Floats, Indices, Spans
from evots.data.layout import Layout
from evots.data.limits import check_line
from evots.data.windows import cut, have_samples, hold_to_the_end, run_bounds, window_starts

if TYPE_CHECKING:
    from evots.data.header import Header
    from evots.data.roles import Roles
    from evots.data.table import Table

Binary = IO[bytes] | io.BufferedIOBase

_ORIGIN = "The input"
_READ_BYTES = 2**21
_BACKLOG_BYTES, _BACKLOG_SECONDS = 2**12, 0.001
_BATCH_VALUES = 2**22
# How long to wait for a usable header, below whatever a logger prints as it starts.
_PREAMBLE_LINES = 50


@dataclass(frozen=True, eq=False)
class Chunk:
    """Consecutive samples of one series, as `(channels, time)`.

    `start` is the data row of the first, counted from 0. `restarts` says that they do not follow
    on from the last chunk: it is true at the start, after a gap in time, and for a new id or
    group. `times(indices)` spells the times of these samples, if the input has times.
    """

    samples: Floats
    start: int
    restarts: bool
    times: Callable[[Indices], NDArray[np.str_]] | None = None
    id: str | None = None


def stream_samples(
    file: Binary, layout: Layout | None, channel_names: Sequence[str]
) -> Iterator[Chunk]:
    """The samples in bare lines of numbers, or in a table whose header names the channels.

    Each chunk is yielded as soon as its lines are complete. Labels are ignored.
    """
    from evots.data.delimited import parse_rows
    from evots.data.header import noting_decimal_commas
    from evots.data.matching import named_columns
    from evots.data.roles import changes, take_turns
    from evots.data.times import ENOUGH_INTERVALS, are_gaps, check_rate, read_times

    layout = layout or Layout()
    blocks = _whole_lines(file)
    if not (opening := _opening(blocks, layout, tuple(channel_names))):
        return
    header, roles, first = opening
    named = named_columns(layout) + [header.names[at] for at in roles.taken()]
    # The last row is parsed again with the next block, to compare its time and id.
    last_row, n_rows, n_changes, early_intervals = b"", 0, 0, np.empty(0)
    for block in chain([first], blocks):
        known = int(bool(last_row))
        header = noting_decimal_commas(header, block, _ORIGIN)
        table = parse_rows(
            last_row + block, replace(header, lines=header.lines - known), _ORIGIN, named
        )
        header = replace(header, lines=header.lines + _count_lines(block))
        if len(table) == known:
            continue
        samples = table.matrix(roles.signals)
        breaks = changes(table, [roles.id, roles.group])
        n_changes += int(np.count_nonzero(breaks))
        if n_changes > 1 and take_turns(n_changes, n_rows + len(table) - known):
            raise ValueError(
                f"{_ORIGIN} has several series that take turns row by row: stream one at a time, "
                "or use 'evots predict', which sorts them apart."
            )
        if roles.time is not None and not layout.window:
            backwards = ~breaks & (np.diff(read_times(table, roles.time)) < 0)
            if backwards.any():
                row, problem = int(backwards.argmax()) + 1, "is earlier than the row before"
                fix = "sort each series by time, and give it its own id"
                raise table.cell_error(roles.time, row, problem, fix)
        elif roles.time is not None and layout.max_interval:
            intervals = np.diff(read_times(table, roles.time))
            if len(early_intervals) < ENOUGH_INTERVALS:
                early_intervals = np.concatenate([early_intervals, intervals[~breaks]])
                check_rate(early_intervals, layout, _ORIGIN)
            breaks |= are_gaps(intervals, layout.max_interval)
        for begin, stop in pairwise(run_bounds(breaks).tolist()):
            if (start := max(begin, known)) < stop:
                times = None if roles.time is None else partial(_times, table, roles.time, start)
                id = None if roles.id is None else str(table.texts(roles.id, np.array([start]))[0])
                yield Chunk(
                    samples[:, start:stop], n_rows + start - known, begin >= known, times, id
                )
        n_rows += len(table) - known
        last_row = _last_row(block, header)


def stream_windows(file: Binary, layout: Layout, channel_names: Sequence[str]) -> Iterator[Dataset]:
    """The windows that `read_like` would give, with their spans, each as soon as it is complete."""
    if not (window := layout.window):
        raise ValueError("The model was not trained on windows: use stream_samples.")
    step, names = layout.step or window, tuple(channel_names)
    batch = max(1, _BATCH_VALUES // (window * len(names)))
    # `held` starts at the next window, or `skip` rows are still to come before that window.
    held, held_times, skip = np.empty((len(names), 0)), np.empty(0, np.str_), 0
    recording = -1
    for chunk in stream_samples(file, layout, names):
        if chunk.restarts:
            recording += 1
            held, held_times, skip = held[:, :0], held_times[:0], 0
        origin = chunk.start - held.shape[1]
        held = np.concatenate([held, chunk.samples], axis=1)
        starts = window_starts(np.array([skip, held.shape[1]]), window, step)
        times = partial(_held_times, held_times, chunk)
        for begin in range(0, len(starts), batch):
            some = starts[begin : begin + batch]
            X = np.empty((len(some), len(names), window))
            for channel, samples in enumerate(held):
                cut(samples, some, X[:, channel])
            hold_to_the_end(X)
            stamps = [] if chunk.times is None else [times(some), times(some + window - 1)]
            spans = Spans(
                origin + some,
                origin + some + window,
                origin + some,
                np.full(len(X), recording),
                *stamps,
            )
            ids = None if chunk.id is None else np.full(len(X), chunk.id)
            windows = Dataset(
                X[:, 0] if len(names) == 1 else X, None, names, (), ids, None, spans, layout
            )
            if (filled := have_samples(X)).any():
                yield windows if filled.all() else windows.take(filled)
        following = skip + len(starts) * step
        if chunk.times is not None:
            held_times = times(np.arange(following, held.shape[1]))
        held, skip = held[:, following:], max(following - held.shape[1], 0)


def _held_times(earlier: NDArray[np.str_], chunk: Chunk, at: Indices) -> NDArray[np.str_]:
    """The times at rising indices into the held rows followed by the chunk's."""
    assert chunk.times is not None
    count = len(earlier)
    return np.concatenate([earlier[at[at < count]], chunk.times(at[at >= count] - count)])


def _times(table: "Table", position: int, start: int, indices: Indices) -> NDArray[np.str_]:
    return table.texts(position, start + np.asarray(indices))


def _last_row(block: bytes, header: "Header") -> bytes:
    """The last line of data, given that there is one."""
    from evots.data.delimited import is_filler

    end = len(block)
    while end > 0:
        start = block.rfind(b"\n", 0, end) + 1
        start = max(start, block.rfind(b"\r", start, end) + 1)
        line = block[start:end].decode()
        is_full = line.count(header.separator) == len(header.names) - 1
        if not is_filler(line.lstrip("#") if is_full else line):
            return block[start:end] + b"\n"
        end = start - 1
    return b""


def _count_lines(block: bytes) -> int:
    return block.count(b"\n") or block.count(b"\r")


def _arrived(file: Binary) -> bytes:
    """The bytes that are ready; `read1` does not wait for a full buffer."""
    read: Any = getattr(file, "read1", file.read)
    parts = [read(_READ_BYTES)]
    # A pipe holds little, so a backlog is gathered into a block that is worth parsing.
    with suppress(OSError):  # Not every stream can be polled.
        while (
            len(parts[-1]) >= _BACKLOG_BYTES
            and sum(map(len, parts)) < _READ_BYTES
            and select([file], [], [], _BACKLOG_SECONDS)[0]
        ):
            parts.append(read(_READ_BYTES))
    return b"".join(parts)


def _whole_lines(file: Binary) -> Iterator[bytes]:
    """Whatever complete lines have arrived."""
    rest, after_return = b"", False
    while arrived := _arrived(file):
        # The two bytes of a Windows line end may arrive apart.
        rest += arrived.removeprefix(b"\n") if after_return else arrived
        after_return = arrived.endswith(b"\r")
        if end := max(rest.rfind(b"\n"), rest.rfind(b"\r")) + 1:
            yield rest[:end] + b"\n" * after_return
            rest = rest[end:]
        check_line(len(rest), _ORIGIN)
    if rest:
        yield rest + b"\n"


def _opening(
    blocks: Iterator[bytes], layout: Layout, channel_names: tuple[str, ...]
) -> "tuple[Header, Roles, bytes] | None":
    """The header, the columns' roles and the first rows, or None if nothing comes."""
    from evots.data.delimited import parse_rows
    from evots.data.header import read_header
    from evots.data.matching import match_samples, named_columns

    head, problem = b"", None
    for block in blocks:
        head += block
        try:
            header = read_header(head, _ORIGIN)
            body = head[header.size :]
            table = parse_rows(body, header, _ORIGIN, named_columns(layout))
            roles = match_samples(table, layout, channel_names)
            table.matrix(roles.signals)
        except ValueError as error:
            problem = error
            if _count_lines(head) > _PREAMBLE_LINES:
                break
        else:
            return header, roles, body
    if problem and head.strip():
        raise problem
    return None
