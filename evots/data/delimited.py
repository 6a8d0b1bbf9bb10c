"""The rows of a text table, parsed by pyarrow."""

import io
import re
from collections.abc import Callable, Iterator
from dataclasses import replace
from itertools import islice
from typing import Any

import pyarrow as pa
from pyarrow import csv

from evots.data import names
from evots.data.header import SPACES, Header, Row, read_header, split_rows
from evots.data.limits import MAX_LINE_BYTES, check_columns, check_values
from evots.data.table import Table, filled_rows, take
from evots.data.text import decode

_BLOCK_BYTES = 2**20
# Each block costs time for every column, so wide tables get larger blocks.
_BLOCK_BYTES_A_COLUMN = 2**15


def read_delimited(data: bytes, origin: str, named: list[str], ragged: bool) -> Table:
    """The `named` columns keep their spelling. Rows may differ in length if `ragged`."""
    header = read_header(data, origin)
    body: Any = memoryview(data)[header.size :]
    if ragged and not header.is_named:
        named = [*named, header.names[0]]
        try:
            return parse_rows(body, header, origin, named)
        except UnevenRowsError:
            body, header = _padded(bytes(body), header, origin)
    return parse_rows(body, header, origin, named)


class UnevenRowsError(ValueError):
    """A row has too many or too few cells."""


def parse_rows(body: Any, header: Header, origin: str, named: list[str]) -> Table:
    """The rows in `body`, which follow `header.lines` lines of the file."""

    def rows() -> Iterator[tuple[int, Row]]:
        lines = io.StringIO(decode(b"\n" * header.lines + bytes(body), origin), newline="")
        for number, row in split_rows(lines, header.separator, origin):
            if len(row) == len(header.names) or not is_filler(row[0] or "data"):
                yield number, row

    def where(row: int) -> str:
        return f"{origin}, line {next(islice(rows(), row, None), ('?',))[0]}"

    try:
        columns = _parse(body, header, named)
    except pa.ArrowInvalid as error:
        raise _explained(error, rows, header, origin) from None
    if (kept := filled_rows(columns)) is not None:
        columns = [take(column, kept) for column in columns]
    return Table(
        origin, header.names, columns, where, header.is_named, header.decimal_comma, [*header.notes]
    )


def _parse(body: Any, header: Header, named: list[str]) -> list[Any]:
    separator, width = header.separator, len(header.names)
    has_quotes = b'"' in (head := bytes(body[:_BLOCK_BYTES]))
    if separator == SPACES:
        body = b"\n".join(b" ".join(line.split()) for line in bytes(body).splitlines())
    elif has_quotes and re.search(b'[,;|] +"', head):  # pyarrow sees no quote after a space.
        body = re.sub(b'([,;|]) +"', rb'\1"', body)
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
    # Bytes that are not UTF-8 come back as a binary column, which this cast refuses.
    return [c.cast(pa.string()) if pa.types.is_binary(c.type) else c for c in arrow.columns]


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
    error: Exception, rows: Callable[[], Iterator[tuple[int, Row]]], header: Header, origin: str
) -> ValueError:
    """pyarrow's complaint with the line that caused it, which pyarrow does not know."""
    for number, row in rows():
        if len(row) != len(header.names):
            return UnevenRowsError(
                f"{origin}, line {number}: found {len(row)} cell(s) where the table has "
                f"{len(header.names)} column(s): complete the line or remove it."
            )
    return ValueError(f"{origin} is not a readable table: {str(error).splitlines()[0][:200]}.")


def _padded(body: bytes, header: Header, origin: str) -> tuple[bytes, Header]:
    """Series of unequal length, filled out to the longest with empty cells."""
    lines = body.splitlines()
    if header.separator == SPACES:
        lines, header = (
            [b"\t".join(line.split()) for line in lines],
            replace(header, separator="\t"),
        )
    mark = header.separator.encode()
    most = max(line.count(mark) for line in lines)
    check_columns(most + 1, origin)
    check_values(most * len(lines), origin, "save it as .ts, which needs no padding")
    # A line of one or two cells is a remark rather than a series, and stays an error.
    lines = [line + mark * (most - n) if (n := line.count(mark)) > 1 else line for line in lines]
    notes = [*header.notes, "The rows differ in length, and so do the series."]
    columns = [str(index + 1) for index in range(most + 1)]
    return b"\n".join(lines), replace(header, names=columns, notes=notes)
