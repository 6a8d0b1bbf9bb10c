"""The lines of a pipe or another binary stream, as soon as they are complete."""

import codecs
import io
import json
from collections.abc import Iterator
from contextlib import suppress
from functools import partial
from itertools import chain
from select import select
from typing import IO, Any

from evots.data.limits import check_line

Binary = IO[bytes] | io.BufferedIOBase

# What messages call a stream.
STREAM_NAME = "The input"
_READ_BYTES = 2**21
_BACKLOG_BYTES, _BACKLOG_SECONDS = 2**12, 0.001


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


def _pieces(file: Binary) -> Iterator[bytes]:
    """The input as it arrives. Lines cannot be found in UTF-16, so that becomes UTF-8."""
    first = _arrived(file)
    pieces = chain([first], iter(partial(_arrived, file), b"") if first else ())
    if first.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        return map(str.encode, codecs.iterdecode(pieces, json.detect_encoding(first), "replace"))
    return pieces


def complete_lines(file: Binary) -> Iterator[bytes]:
    """Whatever complete lines have arrived, and at last any line that has no end."""
    rest, after_return = b"", False
    for arrived in _pieces(file):
        # The two bytes of a Windows line end may arrive apart.
        rest += arrived.removeprefix(b"\n") if after_return else arrived
        after_return = arrived.endswith(b"\r")
        if end := max(rest.rfind(b"\n"), rest.rfind(b"\r")) + 1:
            yield rest[:end] + b"\n" * after_return
            rest = rest[end:]
        check_line(len(rest), STREAM_NAME)
    if rest:
        yield rest
