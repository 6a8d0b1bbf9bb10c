"""Many files' tables as one. Text that has the same header is parsed in one go."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import pyarrow as pa

from evots.data import names
from evots.data.formats.arrays import whole_series_error
from evots.data.formats.delimited import end_of_whole_rows, header_of, parse_rows
from evots.data.formats.header import Header
from evots.data.formats.opening import open_table, spread
from evots.data.limits import check_values
from evots.data.options import Request
from evots.data.rates import check_same_units
from evots.data.recordings.captures import (
    EMPTY_LINES,
    FEWEST_ROWS,
    are_captures,
    heeds_captures,
    mended,
    single_spaced,
)
from evots.data.sources.files import File
from evots.data.tables.arrow import as_text
from evots.data.tables.pieces import Pieces
from evots.data.tables.table import Table
from evots.data.text import listed

_OPENS_WITH_NUMBERS = re.compile(rb"[-+.,;|\d \teE]*\d[-+.,;|\d \teE]*\n")
_PROBED_BYTES, _BATCH_BYTES = 2**20, 2**24


@dataclass
class _Batch:
    """Files in a row that share a header. `counts` has the lines in each capture of each."""

    header: Header
    top: bytes
    files: list[File] = field(default_factory=list)
    bodies: list[bytes] = field(default_factory=list)
    counts: list[list[int]] = field(default_factory=list)
    size: int = 0


def has_captures(file: File, request: Request) -> bool:
    """Whether empty lines part a lone text's samples into series, to judge by its start."""
    runs = EMPTY_LINES.split(single_spaced(file.data[:_PROBED_BYTES]).strip())
    if not are_captures([[run.count(b"\n") + 1 for run in runs]], request):
        return False
    header = header_of(file.data, file.input_name)
    is_narrow = len(header.names) < FEWEST_ROWS + 2
    numbered = names.numbered_runs(dict(enumerate(header.names))).values()
    holds_samples = is_narrow or (header.is_named and all(len(r) < FEWEST_ROWS for r in numbered))
    return bool(holds_samples or request.given.window) and heeds_captures(header.names, request)


def joined_table(files: Sequence[File], request: Request, input_name: str) -> Table:
    tables, counts, notes, n_values = [], [], list[str](), 0
    for batch in _batches(files, request, notes):
        for table, lengths in _parsed(batch, request) if isinstance(batch, _Batch) else [batch]:
            tables.append(table)
            counts += lengths
            check_values(n_values := n_values + len(table) * len(table.names), input_name)
    sizes = list(map(sum, counts))
    if 0 in sizes:
        raise ValueError(f"{files[sizes.index(0)].input_name} has no rows of data: remove it.")
    bounds = file_bounds = np.cumsum([0, *sizes])
    table = _stacked(tables, request)
    if any(len(one) > 1 for one in counts) and heeds_captures(table.names, request):
        if are_captures(counts, request):
            counts = mended(counts, request)
            bounds = np.unique(np.cumsum([0, *(count for one in counts for count in one)]))
            notes.append(f"Empty lines part the rows into {len(bounds) - 1:,} captures.")
        else:
            notes.append("Passed over empty lines, which come too irregularly to part captures.")
    pieces = Pieces(np.array([file.input_name for file in files], object), file_bounds, bounds)

    def where(row: int) -> str:
        at = pieces.file_numbers(row)
        return _alone(files[at], request).where(row - file_bounds[at])

    notes = list(dict.fromkeys([*notes, *(note for one in tables for note in one.notes)]))
    return replace(table, input_name=input_name, where=where, pieces=pieces, notes=notes)


def _alone(file: File, request: Request) -> Table:
    return open_table(file, request, may_be_ragged=False)


def _batches(
    files: Sequence[File], request: Request, notes: list[str]
) -> Iterator[_Batch | tuple[Table, list[list[int]]]]:
    batch = None
    for file in files:
        notes += file.notes
        if file.form in ("ts", "arff"):
            raise whole_series_error(file.input_name)
        is_text = file.form == "text"
        data = single_spaced(file.data[:]) if is_text else b""
        if batch and not (is_text and batch.size < _BATCH_BYTES and _goes_on(batch, data)):
            yield batch
            batch = None
        if not is_text:
            yield (table := _alone(file, request)), [[len(table)]]
            continue
        if batch is None:
            header = header_of(data, file.input_name)
            batch = _Batch(header, data[: header.size])
        end, said = end_of_whole_rows(data, batch.header, file.input_name)
        notes += [f"{file.input_name}: {note}" for note in said]
        captures = EMPTY_LINES.split(data[len(batch.top) : end].strip(b"\n"))
        if not captures[-1].strip():
            captures.pop()
        batch.files.append(file)
        batch.bodies += captures
        batch.counts.append([capture.count(b"\n") + 1 for capture in captures])
        batch.size += end
    if batch:
        yield batch


def _goes_on(batch: _Batch, data: bytes) -> bool:
    if batch.header.is_named:
        return data.startswith(batch.top)
    return data.startswith(batch.top) and (
        bool(_OPENS_WITH_NUMBERS.match(data, len(batch.top)))
        or (not batch.top and _first_row_shape(data) == _first_row_shape(batch.bodies[0]))
    )


def _first_row_shape(data: bytes) -> bytes:
    """Where the first row has numbers and where words."""
    line = data[:500].partition(b"\n")[0].rstrip()
    return re.sub(rb"[A-Za-z_]+", b"a", re.sub(rb"[-+]?[\d.]+", b"0", line))


def _parsed(batch: _Batch, request: Request) -> Iterator[tuple[Table, list[list[int]]]]:
    """If the rows are not the lines that were counted, each file is parsed alone."""
    first, named = batch.files[0].input_name, request.given.named
    try:
        body = memoryview(b"\n".join([*batch.bodies, b""]))
        table = parse_rows(body, batch.header, first, named)
    except ValueError:
        pass
    else:
        if len(table) == sum(map(sum, batch.counts)) and spread(table, request) is table:
            yield table, batch.counts
            return
    for file, counts in zip(batch.files, batch.counts, strict=True):
        table = _alone(file, request)
        yield table, [counts if sum(counts) == len(table) else _recounted(file, table, counts)]


def _recounted(file: File, table: Table, counts: list[int]) -> list[int]:
    """The rows in each capture of a file that also has comments."""
    if len(counts) > 1:
        captures = EMPTY_LINES.split(single_spaced(file.data[:]).strip())
        counts = [len(re.findall(rb"(?m)^[^#\n]*\d", capture)) for capture in captures]
        counts[0] -= sum(counts) - len(table)  # The header may hold digits.
        counts = [count for count in counts if count]
    return counts if len(counts) > 1 and min(counts) > 0 else [len(table)]


def _stacked(tables: list[Table], request: Request) -> Table:
    """The tables one under another, with their columns matched by name."""
    first = tables[0]
    if len(tables) == 1:
        return first
    needed = request.layout.columns if request.layout else request.options.channel_names
    kept = _filled(first)
    is_strict = not (needed and first.has_header and first.find(needed[0]) is not None)
    for table in () if is_strict else tables:  # Then columns that are not needed may be missing.
        for name in needed:
            table.require(name, "like the other files")
        kept = [at for at in kept if table.find(first.unique_name(at)) is not None]
    orders = [_order(table, first, kept, is_strict) for table in tables]
    columns = [
        _concatenated([t.columns[order[at]] for t, order in zip(tables, orders, strict=True)])
        for at in range(len(kept))
    ]
    decimal_comma = any(table.decimal_comma for table in tables)
    units = [table.units(order) for table, order in zip(tables, orders, strict=True)]
    usual = next((at for at, own in enumerate(units) if any(own)), 0)
    titles = [tables[usual].names[at] for at in orders[usual]]
    bare = names.without_units(titles)[0]
    for table, own in zip(tables, units, strict=True):
        check_same_units(bare, own, units[usual], table.input_name, tables[usual].input_name)
    return replace(first, names=titles, columns=columns, decimal_comma=decimal_comma)


def _filled(table: Table) -> list[int]:
    """The columns, but for one that is only a separator at the rows' end."""
    return [at for at, name in enumerate(table.names) if name or table.content(at) != "nothing"]


def _order(table: Table, first: Table, kept: list[int], is_strict: bool) -> list[int]:
    if table.names == first.names and table.has_header == first.has_header:
        return kept
    order = [table.find(first.unique_name(at)) for at in kept]
    found = [at for at in order if at is not None]
    if len(found) < len(kept) or (is_strict and len(found) < len(_filled(table))):
        one, other = (
            f"the columns {listed(t.names)}" if t.has_header else f"{len(t.names)} unnamed columns"
            for t in (table, first)
        )
        raise ValueError(
            f"{table.input_name} has {one}, but {first.input_name} has {other}: make them alike, "
            "or name the signals with --channels."
        )
    return found


def _concatenated(columns: list[Any]) -> Any:
    kinds = {column.type for column in columns} - {pa.null()}
    if len(kinds) > 1 and not all(pa.types.is_integer(k) or pa.types.is_floating(k) for k in kinds):
        columns = list(map(as_text, columns))
    elif kinds:
        kind = kinds.pop() if len(kinds) == 1 else pa.float64()
        columns = [one if one.type == kind else one.cast(kind, safe=False) for one in columns]
    return pa.chunked_array([chunk for one in columns for chunk in one.chunks], columns[0].type)
