"""Tell a source's format, and open those that are tables."""

import re
from dataclasses import replace
from typing import TYPE_CHECKING, Any

from evots.data.options import Request
from evots.data.sources.files import File
from evots.data.text import as_utf8

if TYPE_CHECKING:
    from evots.data.tables.table import Table

_BINARY = {".npz": "npz", ".npy": "npz", ".mat": "mat", ".parquet": "parquet", ".pq": "parquet"}
SPREADSHEETS = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")
TEXTS = (".csv", ".tsv", ".txt", ".dat", ".data", ".log", "")
TABLES = (*TEXTS, *SPREADSHEETS, ".parquet", ".pq")
RECORDINGS = (".wav", ".edf", ".bdf", ".hea", ".json", ".mat", ".npy", ".npz")


def converted(source: File) -> File:
    """The file with its format, and with any text or workbook as UTF-8."""
    if source.form or source.suffix in _BINARY:
        return source if source.form else replace(source, form=_BINARY[source.suffix])
    if source.suffix in SPREADSHEETS:
        from evots.data.formats.workbook import sheet_as_text

        data, notes = sheet_as_text(source.data, source.input_name)
    else:
        data, notes = as_utf8(source.data, source.input_name)
    form = {".ts": "ts", ".arff": "arff"}.get(source.suffix, "text")
    if b"@" in data[:4096] and (tag := re.search(rb"(?im)^@(relation|problemname)\s", data[:4096])):
        form = "arff" if tag[1].lower() == b"relation" else "ts"
    return File(source.input_name, source.suffix, data, form, notes)


def open_table(source: Any, request: Request, may_be_ragged: bool = True) -> "Table":
    from evots.data.formats.columnar import from_frame, from_parquet
    from evots.data.formats.delimited import read_delimited

    given, layout = request.given, request.layout
    if not isinstance(source, File):
        table = from_frame(source)
    elif source.form == "parquet":
        table = from_parquet(source.data, source.input_name)
    else:
        ragged = layout.kind in ("series", "wide") if layout else not (given.window or given.id)
        table = read_delimited(
            source.data, source.input_name, given.named, ragged and may_be_ragged
        )
    if not len(table):
        raise ValueError(f"{table.input_name} has no rows of data.")
    return spread(table, request)


def spread(table: "Table", request: Request) -> "Table":
    """The table with a column for each sensor."""
    from evots.data.tables.stacked import unstacked

    given = request.given
    channels = request.layout.columns if request.layout else given.channel_names
    return table if given.channel_count else unstacked(table, given, channels)
