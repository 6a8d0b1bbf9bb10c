"""Arrow columns: their types, their text, and their values in NumPy.

Arrays cross between Arrow and NumPy by their buffers: pyarrow's own converters import pandas,
which takes longer than reading a small file does.
"""

from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from evots.data.dataset import Indices


def is_number(kind: Any) -> bool:
    checks = (pa.types.is_floating, pa.types.is_integer, pa.types.is_boolean, pa.types.is_decimal)
    return any(check(kind) for check in checks)


def holds_objects(kind: Any) -> bool:
    """Lists, records and bytes, which have no spelling."""
    kind = kind.value_type if pa.types.is_dictionary(kind) else kind
    return pa.types.is_nested(kind) or isinstance(kind, pa.BaseExtensionType) or is_bytes(kind)


def is_bytes(kind: Any) -> bool:
    return "binary" in str(kind)


def as_text(column: Any) -> Any:
    text = column.cast(pa.large_string())
    # True and False, as pandas writes them to a CSV file.
    return pc.ascii_capitalize(text) if pa.types.is_boolean(column.type) else text


def matches(text: Any, pattern: str, if_empty: bool = False) -> NDArray[np.bool_]:
    return flags(pc.match_substring_regex(text, pattern), if_empty)


def flags(booleans: Any, if_empty: bool = False) -> NDArray[np.bool_]:
    return to_numpy(booleans.cast(pa.uint8()), np.bool_, if_empty)


def to_numpy(
    column: Any, dtype: Any, if_empty: Any, out: NDArray[Any] | None = None
) -> NDArray[Any]:
    """A copy of an Arrow array whose values are already of `dtype`."""
    values = np.empty(len(column), dtype) if out is None else out
    start = 0
    for chunk in getattr(column, "chunks", [column]):
        if count := len(chunk):
            part = values[start : start + count]
            part[:] = np.frombuffer(chunk.buffers()[1], dtype, count, chunk.offset * part.itemsize)
            if chunk.null_count:
                part[flags(chunk.is_null())] = if_empty
            start += count
    return values


def take(column: Any, rows: Indices) -> Any:
    """Rising rows are taken chunk by chunk, since pyarrow would first copy the whole column."""
    if column.num_chunks < 2 or (rows[1:] < rows[:-1]).any():
        return column.take(as_arrow(rows))
    firsts = np.cumsum([0, *map(len, column.chunks[:-1])])
    parts = zip(column.chunks, firsts, np.split(rows, rows.searchsorted(firsts[1:])), strict=True)
    taken = [chunk.take(as_arrow(some - first)) for chunk, first, some in parts if len(some)]
    return pa.chunked_array(taken, column.type)


def as_arrow(values: NDArray[Any]) -> Any:
    buffer = pa.py_buffer(np.ascontiguousarray(values))
    return pa.Array.from_buffers(pa.from_numpy_dtype(values.dtype), len(values), [None, buffer])


def filled_rows(columns: list[Any]) -> Indices | None:
    """The rows that hold anything, or None if all do."""
    if any(is_number(column.type) and not column.null_count for column in columns):
        return None
    empty = np.arange(len(columns[0]))
    for column in sorted(columns, key=lambda column: not is_number(column.type)):
        part = column if len(empty) == len(column) else take(column, empty)
        is_text = not (is_number(column.type) or holds_objects(column.type))
        empty = empty[matches(as_text(part), r"^\s*$", True) if is_text else flags(part.is_null())]
        if not len(empty):
            return None
    return np.delete(np.arange(len(columns[0])), empty)
