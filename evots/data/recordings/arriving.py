"""Parse the rows of a stream as they arrive."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import chain

import numpy as np
from numpy.typing import NDArray

from evots.data.dataset import Floats
from evots.data.formats.delimited import end_of_whole_rows, is_filler, parse_rows
from evots.data.formats.header import Header, noting_decimal_commas, read_header
from evots.data.layout import Layout
from evots.data.options import Request
from evots.data.recordings.captures import heeds_captures, parted
from evots.data.sources.pipes import STREAM_NAME, Binary, complete_lines
from evots.data.tables.matching import match_samples, named_columns
from evots.data.tables.roles import Roles, changes, take_turns
from evots.data.tables.table import Table
from evots.data.tables.times import read_times

# How long to wait for a usable header, below whatever a logger prints as it starts.
_PREAMBLE_LINES = 50
# A last line without a line end is compared with so much of what came before it.
_RECENT_BYTES = 2**14


@dataclass(frozen=True, eq=False)
class Arrival:
    """Rows that came together, from the input's data row `start`.

    The first `known` came before, and are here to compare with. `changes` marks each new id or
    group, and `intervals` is the time from row to row, or NaN at a change.
    """

    table: Table
    roles: Roles
    start: int
    known: int
    samples: Floats
    changes: NDArray[np.bool_]
    intervals: Floats | None


def arrivals(
    file: Binary, layout: Layout, channel_names: tuple[str, ...], last_notes: list[str]
) -> Iterator[Arrival | None]:
    """The rows, each as soon as its line is complete, and None where a capture ends.

    `last_notes` gets a note on a cut line.
    """
    blocks = complete_lines(file)
    if not (opening := _opening(blocks, layout, channel_names)):
        return
    header, roles, first = opening
    named = named_columns(layout) + [header.names[at] for at in roles.taken()]
    last_row, recent, n_rows, n_changes = b"", b"", 0, 0
    body, request = chain([first], blocks), Request(layout=layout)
    for block in parted(body, request) if heeds_captures(header.names, request) else body:
        if block is None:
            last_row = b""
            yield None
            continue
        if not block.endswith((b"\n", b"\r")):
            end, notes = end_of_whole_rows(recent + block, replace(header, size=0), STREAM_NAME)
            block = block[: end - len(recent)] + b"\n"
            last_notes += notes
        if len(recent := recent + block) > 2 * _RECENT_BYTES:
            recent = recent[recent.find(block[-1:], -_RECENT_BYTES) + 1 :]
        known = int(bool(last_row))
        header = noting_decimal_commas(header, block, STREAM_NAME)
        table = parse_rows(
            last_row + block, replace(header, lines=header.lines - known), STREAM_NAME, named
        )
        header = replace(header, lines=header.lines + _count_lines(block))
        if len(table) == known:
            continue
        samples = table.matrix(roles.signals)
        breaks = changes(table, [roles.id, roles.group])
        n_changes += int(np.count_nonzero(breaks))
        if n_changes > 1 and take_turns(n_changes, n_rows + len(table) - known):
            raise ValueError(
                f"{STREAM_NAME} has several series that take turns row by row: stream one at a "
                "time, or use 'evots predict', which sorts them apart."
            )
        intervals = None
        if roles.time is not None:
            intervals = np.where(breaks, np.nan, np.diff(read_times(table, roles.time)))
            if not layout.window and (backwards := intervals < 0).any():
                row, problem = int(backwards.argmax()) + 1, "is earlier than the row before"
                fix = "sort each series by time, and give it its own id"
                raise table.cell_error(roles.time, row, problem, fix)
        yield Arrival(table, roles, n_rows - known, known, samples, breaks, intervals)
        n_rows += len(table) - known
        last_row = _last_row(block, header)


def _last_row(block: bytes, header: Header) -> bytes:
    """The last line of data, given that there is one."""
    end = len(block)
    while end > 0:
        start = block.rfind(b"\n", 0, end) + 1
        start = max(start, block.rfind(b"\r", start, end) + 1)
        line = block[start:end].decode(errors="replace")
        is_full = line.count(header.separator) == len(header.names) - 1
        if not is_filler(line.lstrip("#") if is_full else line):
            return block[start:end] + b"\n"
        end = start - 1
    return b""


def _count_lines(block: bytes) -> int:
    return block.count(b"\n") or block.count(b"\r")


def _opening(
    blocks: Iterator[bytes], layout: Layout, channel_names: tuple[str, ...]
) -> tuple[Header, Roles, bytes] | None:
    """The header, the columns' roles and the first rows, or None if nothing comes."""
    head, problem = b"", None
    for block in blocks:
        head += block
        try:
            header = read_header(head, STREAM_NAME)
            body = head[header.size :]
            table = parse_rows(body, header, STREAM_NAME, named_columns(layout))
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
