"""Captures: the runs of rows that empty lines part, in a file or in a stream."""

import re
from collections.abc import Iterable, Iterator, Sequence

import numpy as np

from evots.data import names
from evots.data.options import Request

EMPTY_LINES = re.compile(rb"\n(?:[ \t,;]*\n)+")
# Captures are regular if a file has so many, of so many rows, and most are near their median.
_FEWEST_CAPTURES, FEWEST_ROWS, _MOST, _NEAR = 3, 8, 0.75, 0.25
# A stream is judged by so many of its latest captures.
_REMEMBERED = 256


def with_line_feeds(text: bytes) -> bytes:
    """Python's csv module doubles the return on Windows, unless it is told not to."""
    if b"\r" not in text:
        return text
    return text.replace(b"\r\r\n", b"\n").replace(b"\r\n", b"\n").replace(b"\r", b"\n")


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


def mended(counts: Sequence[Sequence[int]]) -> list[list[int]]:
    """Two runs that add up to exactly the usual length are one capture with a stray line."""
    usual = np.median([count for one in counts for count in one])
    files: list[list[int]] = []
    for one in counts:
        files.append(joined := list[int]())
        for count in one:
            joined.append(count + joined.pop() if joined and joined[-1] + count == usual else count)
    return files


def parted(blocks: Iterable[bytes], request: Request) -> Iterator[bytes | None]:
    """A stream's blocks of lines, with None where a capture ends, to judge by what has come."""
    lengths, count = list[int](), 0
    for block in map(with_line_feeds, blocks):
        start, ended = 0, []
        for found in EMPTY_LINES.finditer(b"\n" + block):
            if count := count + block.count(b"\n", start, found.start()):
                lengths.append(count)
            ended.append(block[start : found.end() - 1])
            start, count = found.end() - 1, 0
        count += block.count(b"\n", start)
        if ended and are_captures([lengths + [count] * bool(count)], request):
            for lines in ended:
                yield from (lines, None)
            block = block[start:]
        del lengths[:-_REMEMBERED]
        if block:
            yield block
