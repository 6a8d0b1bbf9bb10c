"""Captures: the runs of rows that empty lines part, in a file or in a stream."""

import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain
from typing import Any, NamedTuple

import numpy as np

from evots.data import names
from evots.data.dataset import Indices
from evots.data.options import Request

EMPTY_LINES = re.compile(rb"\n(?:[ \t,;]*\n)+")
_DOUBLE_SPACED = re.compile(rb"\n\n(?:[^\n]+\n\n){7}")
# Captures are regular if a file has so many, of so many rows, and most are near their median.
_FEWEST_CAPTURES, FEWEST_ROWS, _MOST, _NEAR = 3, 8, 0.75, 0.25
# A stream is judged by so many of its latest captures.
_REMEMBERED = 256


def _with_line_feeds(text: bytes) -> bytes:
    """Python's csv module doubles the return on Windows, unless it is told not to."""
    if b"\r" not in text:
        return text
    return text.replace(b"\r\r\n", b"\n").replace(b"\r\n", b"\n").replace(b"\r", b"\n")


def single_spaced(text: bytes) -> bytes:
    """With line feeds, and without the empty line that some programs leave after every row."""
    text = _with_line_feeds(text)
    return text.replace(b"\n\n", b"\n") if _DOUBLE_SPACED.search(text, 0, 2**16) else text


def heeds_captures(columns: Sequence[str], request: Request) -> bool:
    """An id column parts series better, and so does a time column a recording."""
    given, layout = request.given, request.layout
    if layout is not None and (layout.captures or layout.id or layout.kind in ("series", "wide")):
        return layout.captures
    roles = {names.role(name)[0] for name in columns}
    has_id, has_time = (
        role in roles if name is None else name.lower() != "none"
        for role, name in (("id", given.id), ("time", given.time))
    )
    return not (has_id or (has_time and given.window) or given.channel_count)


def are_captures(counts: Sequence[Sequence[int]], request: Request) -> bool:
    """`counts` has each file's runs of rows. A model of captures asks for no regularity."""
    if request.layout and request.layout.captures:
        return True
    if max(map(len, counts)) < _FEWEST_CAPTURES:
        return False
    lengths = np.array([count for one in counts for count in one])
    usual = np.median(lengths)
    return bool(usual >= FEWEST_ROWS and np.mean(abs(lengths - usual) <= _NEAR * usual) >= _MOST)


def shared_length(lengths: Indices) -> int | None:
    """The rows in a capture, if most have exactly as many."""
    usual = int(np.median(lengths))
    return usual if np.mean(lengths == usual) >= _MOST else None


def mended(counts: Sequence[Sequence[int]], request: Request) -> list[list[int]]:
    """Two runs that add up to exactly the usual length are one capture with a stray line."""
    usual: Any = request.layout and request.layout.capture_rows
    if not usual and request.needs_labels:  # Predictions are a stream's, which cannot look ahead.
        usual = np.median([count for one in counts for count in one])
    files: list[list[int]] = []
    for one in counts:
        files.append(joined := list[int]())
        for count in one:
            joined.append(count + joined.pop() if joined and joined[-1] + count == usual else count)
    return files


def parted(blocks: Iterable[bytes], request: Request) -> Iterator[bytes | None]:
    """A stream's blocks of lines, with None where a capture ends, to judge by what has come."""
    parts = _regular(_runs(blocks), request)
    usual = request.layout and request.layout.capture_rows
    for part in _without_strays(parts, usual) if usual else parts:
        yield None if part is None else part.lines


class _Part(NamedTuple):
    """Lines with so many rows, and whether the empty lines at their end part two runs."""

    lines: bytes
    rows: int
    ends_run: bool


_END = _Part(b"", 0, True)


def _runs(blocks: Iterable[bytes]) -> Iterator[list[_Part]]:
    """Each block's parts. Until two rows have come in a row, the text may be double-spaced."""
    is_double, unbroken, gap = True, 0, 0
    for block in map(_with_line_feeds, blocks):
        parts, start, begin, rows = [], 0, 0, 0
        for found in EMPTY_LINES.finditer(b"\n" + block):
            new = block.count(b"\n", start, found.start())
            is_double, unbroken = is_double and unbroken + new < 2, 0
            gap = gap * (not new) + found[0].count(b"\n") - 1
            start, rows = found.end() - 1, rows + new
            if gap > is_double:
                parts.append(_Part(block[begin:start], rows, True))
                begin, rows = start, 0
        new = block.count(b"\n", start) + (not block.endswith(b"\n"))
        unbroken, gap = unbroken + new, gap * (not new)
        yield parts + [_Part(block[begin:], rows + new, False)] * (begin < len(block))


def _regular(blocks: Iterable[list[_Part]], request: Request) -> Iterator[_Part | None]:
    lengths, count = list[int](), 0
    for parts in blocks:
        for part in parts:
            if (count := count + part.rows) and part.ends_run:
                lengths.append(count)
                count = 0
        if lengths and are_captures([lengths + [count] * bool(count)], request):
            for part in parts:
                yield from [part, None] if part.ends_run else [part]
        elif parts:
            yield _Part(b"".join(p.lines for p in parts), sum(p.rows for p in parts), False)
        del lengths[:-_REMEMBERED]


def _without_strays(parts: Iterable[_Part | None], usual: int) -> Iterator[_Part | None]:
    """As `mended`: the end of a short run is held back while the next may just complete it."""
    held, short, count = list[_Part | None](), 0, 0
    for part in chain(parts, [_END]):
        ends = part is None or part is _END
        count += part.rows if part else 0
        if held and (count or part is _END) and (ends or short + count > usual):
            if ends and short + count == usual:
                held, count = [one for one in held if one], usual
            yield from held
            held = []
        if part is None and 0 < count < usual:
            held, short = [None], count
        elif held:
            held.append(part)
        elif part is not _END:
            yield part
        count *= not ends
