"""The rows of a text table, parsed by pyarrow."""

import io
import re
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import replace
from itertools import filterfalse, islice
from typing import Any

import numpy as np
import pyarrow as pa
from pyarrow import csv

from evots.data import names
from evots.data.formats.header import SPACES, TERMINATOR, Header, Row, read_header, split_rows
from evots.data.limits import MAX_LINE_BYTES, check_columns, check_values
from evots.data.tables.arrow import filled_rows, take
from evots.data.tables.table import Table
from evots.data.text import NUMBER, as_utf8, decode

_BLOCK_BYTES = 2**20
# Each block costs time for every column, so wide tables get larger blocks.
_BLOCK_BYTES_A_COLUMN = 2**15
# A last line is compared with so much of what is above it.
_TAIL_BYTES, _RUN = 2**17, 16


def read_delimited(data: bytes, input_name: str, named: list[str], ragged: bool) -> Table:
    """The `named` columns keep their spelling. Rows may differ in length if `ragged`."""
    header = header_of(data, input_name)
    ragged = ragged and not header.is_named
    end, notes = end_of_whole_rows(data, header, input_name, ragged)
    header = replace(header, notes=[*header.notes, *notes])
    body: Any = memoryview(data)[header.size : end]
    if ragged:
        named = [*named, header.names[0]]
        try:
            return parse_rows(body, header, input_name, named)
        except UnevenRowsError:
            body, header = _padded(bytes(body), header, input_name)
    return parse_rows(body, header, input_name, named)


def header_of(data: bytes, input_name: str) -> Header:
    return read_header(data if (end := _before_nuls(data)) is None else data[:end], input_name)


def end_of_whole_rows(
    data: bytes, header: Header, input_name: str, ragged: bool = False
) -> tuple[int, list[str]]:
    """Where the last whole row ends, with a note if a logger stopped in mid-line after it."""
    if (end := _before_nuls(data)) is not None:
        cause = "the file ends in NUL bytes, as after a loss of power"
        return end, [f"Read up to the last whole line: {cause}."]
    if end := _cut_line(data, header, input_name, ragged):
        fix = "end it with a line break to keep it"
        return end, [f"Left out the last line, which is cut short; {fix}."]
    return len(data), []


def _before_nuls(data: bytes) -> int | None:
    """A logger that loses power leaves NULs where the rest of its file would be."""
    return _line_start(data, len(data)) if data[-2:] == b"\0\0" else None


def _line_start(data: bytes, end: int) -> int:
    start = data.rfind(b"\n", 0, end) + 1
    return max(start, data.rfind(b"\r", start, end) + 1)


def _cut_line(data: bytes, header: Header, input_name: str, ragged: bool) -> int | None:
    """Where a last line without a line end starts, if it stops short of what the others hold."""
    start = _line_start(data, len(data))
    if not header.size < start < len(data) or is_filler(line := decode(data[start:], input_name)):
        return None
    above = decode(data[_line_start(data, max(start - 2, 0)) : start], input_name)
    if _is_plainly_whole(line.split(header.separator), above.split(header.separator)):
        return None
    earliest = _line_start(data, max(start - _TAIL_BYTES, 1) - 1)
    lines = decode(data[max(earliest, header.size) : start], input_name).splitlines()
    rows = [
        row for _, row in split_rows(filterfalse(is_filler, lines), header.separator, input_name)
    ]
    _, last = next(split_rows([line], header.separator, input_name), (0, []))
    if not rows or not last or (ragged and {len(row) for row in rows} != {len(header.names)}):
        return None
    if len(last) != len(header.names):
        return start if len(last) < len(header.names) and len(rows) > ragged else None
    ends = [row[-1] for row in rows]
    if last[-1] in ends or not _is_stump(last[-1], ends):
        return None
    # A rare class may lie further up.
    whole = (header.separator + last[-1]).encode()
    is_new = all(data.find(whole + mark, header.size, start) < 0 for mark in (b"\n", b"\r"))
    return start if is_new else None


def _is_plainly_whole(last: Row, above: Row) -> bool:
    """A quick test, for a folder of many files that lack their last line end."""
    cell, other = last[-1].strip(), above[-1].strip()
    is_own = bool(NUMBER.fullmatch(cell)) and not other.startswith(cell)
    return len(last) == len(above) and (cell == other or is_own)


def _is_stump(cell: str, above: list[str]) -> bool:
    """Whether a cell is the mere start of a number, or of a value that recurs in its column."""
    if NUMBER.fullmatch(cell):  # It may well be a sample, unless it breaks off a run of labels.
        return above[-_RUN:] == [above[-1]] * _RUN and above[-1].startswith(cell)
    if NUMBER.fullmatch(cell + "0") and NUMBER.fullmatch(above[-1]):
        return True
    return any(count > 1 and one.startswith(cell) for one, count in Counter(above).items())


class UnevenRowsError(ValueError):
    """A row has too many or too few cells."""


def parse_rows(body: Any, header: Header, input_name: str, named: list[str]) -> Table:
    """The rows in `body`, which follow `header.lines` lines of the file."""
    if isinstance(body, bytes):  # A stream's lines; a file is a view of text that was converted.
        body = as_utf8(body, input_name)[0]

    def rows() -> Iterator[tuple[int, Row]]:
        lines = io.StringIO(decode(b"\n" * header.lines + bytes(body), input_name), newline="")
        for number, row in split_rows(lines, header.separator, input_name):
            if len(row) == len(header.names) or not is_filler(row[0] or "data"):
                yield number, row

    def where(row: int) -> str:
        return f"{input_name}, line {next(islice(rows(), row, None), ('?',))[0]}"

    try:
        columns = _parse(body, header, named)
    except pa.ArrowInvalid as error:
        raise _explained(error, rows, header, input_name) from None
    if (kept := filled_rows(columns)) is not None:
        columns = [take(column, kept) for column in columns]
    return Table(
        input_name,
        header.names,
        columns,
        where,
        header.is_named,
        header.decimal_comma,
        [*header.notes],
    )


def _parse(body: Any, header: Header, named: list[str]) -> list[Any]:
    separator, width = header.separator, len(header.names)
    has_quotes, has_spaced_quotes = _quotes(body)
    if header.is_terminated:
        body = re.sub(TERMINATOR.encode(), b"", body)
    if separator == SPACES:
        body = _singly_spaced(bytes(body))
    elif has_spaced_quotes:  # pyarrow sees no quote after a space.
        body = re.sub(b' (?<=[,;|\t] ) *"', b'"', bytes(body))
    block = min(max(_BLOCK_BYTES, width * _BLOCK_BYTES_A_COLUMN), 8 * MAX_LINE_BYTES)
    positions = [str(position) for position in range(width)]
    arrow = csv.read_csv(
        # pyarrow takes a table without rows only if it ends in a line break.
        pa.BufferReader(body if len(body) else b"\n"),
        csv.ReadOptions(
            column_names=positions, block_size=block, use_threads=len(body) > 4 * block
        ),
        csv.ParseOptions(
            delimiter=separator,
            newlines_in_values=has_quotes,
            invalid_row_handler=lambda row: "skip" if is_filler(row.text) else "error",
        ),
        csv.ConvertOptions(
            column_types=_text_types(header, named),
            decimal_point="," if header.decimal_comma else ".",
            null_values=[""],
            true_values=[],
            false_values=[],
        ),
    )
    return list(arrow.columns)


def _singly_spaced(body: bytes) -> bytes:
    is_blank = np.frombuffer(body, np.uint8) <= ord(" ")
    is_tidy = not (is_blank[:1].any() or (is_blank[1:] & is_blank[:-1]).any())
    if is_tidy and b"\t" not in body and not body.endswith(b" "):
        return body
    return b"\n".join(b" ".join(line.split()) for line in body.splitlines())


def _quotes(body: Any) -> tuple[bool, bool]:
    """Whether there is a quote anywhere, and whether one follows a space."""
    found = False
    for start in range(0, len(body), _BLOCK_BYTES):
        if b'"' in (block := bytes(body[start : start + _BLOCK_BYTES + 1])):
            found, pairs = True, np.frombuffer(block, np.uint8)
            if b" " in block and ((pairs[1:] == ord('"')) & (pairs[:-1] == ord(" "))).any():
                return True, True
    return found, False


def _text_types(header: Header, named: list[str]) -> dict[str, Any]:
    """Columns that may hold labels, ids or times stay text, so that 007 is not read as 7."""
    wanted = {names.key(name) for name in named}
    types = {}
    for position, name in enumerate(header.names):
        role = names.role(name)[0]
        if role in ("label", "id", "group"):
            types[str(position)] = pa.dictionary(pa.int32(), pa.string())
        elif role or names.key(name) in wanted or position in header.zero_padded:
            types[str(position)] = pa.large_string()
    return types


def is_filler(line: str) -> bool:
    return line.startswith(("#", "```")) or not line.strip(' \t,;|"')


def _explained(
    error: Exception, rows: Callable[[], Iterator[tuple[int, Row]]], header: Header, input_name: str
) -> ValueError:
    """pyarrow's complaint with the line that caused it, which pyarrow does not know."""
    for number, row in rows():
        if len(row) != len(header.names):
            return UnevenRowsError(
                f"{input_name}, line {number}: found {len(row)} cell(s) where the table has "
                f"{len(header.names)} column(s): complete the line or remove it."
            )
    return ValueError(f"{input_name} is not a readable table: {str(error).splitlines()[0][:200]}.")


def _padded(body: bytes, header: Header, input_name: str) -> tuple[bytes, Header]:
    """Series of unequal length, filled out to the longest with empty cells."""
    lines = body.splitlines()
    if header.separator == SPACES:
        lines, header = (
            [b"\t".join(line.split()) for line in lines],
            replace(header, separator="\t"),
        )
    mark = header.separator.encode()
    most = max(line.count(mark) for line in lines)
    check_columns(most + 1, input_name)
    check_values(most * len(lines), input_name, "save it as .ts, which needs no padding")
    # A line of one or two cells is a remark rather than a series, and stays an error.
    lines = [line + mark * (most - n) if (n := line.count(mark)) > 1 else line for line in lines]
    notes = [*header.notes, "The rows differ in length, and so do the series."]
    columns = [str(index + 1) for index in range(most + 1)]
    return b"\n".join(lines), replace(header, names=columns, notes=notes)
