"""Tables whose columns already have types: DataFrames and Parquet files."""

from contextlib import suppress
from typing import Any

import pyarrow as pa

from evots.data.limits import check_columns, check_values
from evots.data.tables.arrow import filled_rows, is_bytes, take
from evots.data.tables.table import Table


def from_arrow(arrow: Any, input_name: str) -> Table:
    check_columns(arrow.num_columns, input_name)
    columns = list(map(_spelled, arrow.columns))
    # Where all columns are samples, a row of NaN is a gap rather than an empty row.
    only_samples = all(pa.types.is_floating(column.type) for column in columns)
    kept = None if only_samples else filled_rows(columns)
    if kept is not None:
        columns = [take(column, kept) for column in columns]

    def where(row: int) -> str:
        return f"{input_name}, row {(row if kept is None else kept[row]) + 1}"

    return Table(input_name, [name.strip() for name in arrow.column_names], columns, where)


def _spelled(column: Any) -> Any:
    """Bytes that are text, and the intervals of `pandas.cut`, as text."""
    kind = column.type.value_type if pa.types.is_dictionary(column.type) else column.type
    kind = getattr(kind, "storage_type", kind)
    if pa.types.is_struct(kind) and [field.name for field in kind] == ["left", "right"]:
        cells = column.to_pylist()
        return pa.chunked_array([[one and "({left}, {right}]".format(**one) for one in cells]])
    if is_bytes(kind) and not pa.types.is_nested(kind):
        with suppress(pa.ArrowException):
            return column.cast(pa.large_string())
    return column


def from_frame(frame: Any) -> Table:
    """A pandas DataFrame. An index that has a name, or holds times, counts as a column."""
    index = frame.index
    levels = [
        (name if name is not None else "time", index.get_level_values(level))
        for level, name in enumerate(index.names)
        if (name is not None and name not in frame.columns)
        or (index.dtype.kind in "mM" and name is None and "time" not in frame.columns)
    ]
    named = [*levels, *frame.items()]
    arrow = pa.table([_from_pandas(values) for _, values in named], [str(n) for n, _ in named])
    return from_arrow(arrow, "The DataFrame")


def _from_pandas(values: Any) -> Any:
    categories = getattr(values.dtype, "categories", None)
    if not str((values if categories is None else categories).dtype).startswith("interval"):
        with suppress(pa.ArrowException):  # It fails for numbers and words in one column.
            return pa.array(values, from_pandas=True)
    return pa.array(values.astype("string"), from_pandas=True)


def from_parquet(data: Any, input_name: str) -> Table:
    import pyarrow.parquet as parquet

    try:
        file = parquet.ParquetFile(pa.BufferReader(data))
        check_values(file.metadata.num_rows * file.metadata.num_columns, input_name)
        return from_arrow(file.read(), input_name)
    except (pa.ArrowException, OSError) as error:
        cause = str(error).splitlines()[0].rstrip(".")
        raise ValueError(
            f"{input_name} is not readable Parquet ({cause}): save it again."
        ) from None
