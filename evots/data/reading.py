"""Read any supported source as a `Dataset`."""

import os
import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import msgspec
import numpy as np

from evots.data.archive import read_arff, read_ts
from evots.data.dataset import Dataset, check_channels
from evots.data.labels import typed
from evots.data.layout import Layout
from evots.data.npz import read_npz
from evots.data.options import Channels, Column, Options, checked_options
from evots.data.sources import File, open_parts

if TYPE_CHECKING:
    from evots.data.table import Table

_NUMPY = (".npz", ".npy")
_SPREADSHEETS = (".xlsx", ".xls", ".ods")


def read(
    source: Any,
    *,
    label: Column = None,
    id: Column = None,
    time: Column = None,
    channels: Channels = None,
    group: Column = None,
    window: int | None = None,
    step: int | None = None,
) -> Dataset:
    """Read a file, a DataFrame, or the training set in a dataset's folder or zip.

    The options are for tables. `label`, `id`, `time` and `group` each name a column, or are
    "none" to say that there is none. `channels` names the signal columns or, for a row per
    series, counts the channels that lie end to end. `window` cuts a recording into series of
    that many rows, one every `step`. What is left out is inferred, and listed in `.notes`.
    """
    options = checked_options(
        label=label, id=id, time=time, channels=channels, group=group, window=window, step=step
    )
    return _read(_opened(source), options)


def read_like(
    source: Any, layout: Layout | None, channel_names: Sequence[str], *, scoring: bool = False
) -> Dataset:
    """Read new data as the training data was read, matching columns by name.

    Labels are optional. A recording's label column is ignored, so that it cannot move the
    windows, unless `scoring`: then each window lies within one label, and `.y` holds it.
    """
    return _read_like(_opened(source), layout or Layout(), tuple(channel_names), scoring)


def read_parts(parts: Iterator[File], options: Options) -> tuple[Dataset, Dataset | None]:
    """A training set and, if there is one, the test set that goes with it."""
    first = next(parts)
    test = None
    if first.suffix in _NUMPY and options == Options():
        train, test = read_npz(first.data, first.origin)
    else:
        train = _read(first, options)
    for file in parts:
        test = _read_like(file, train.layout, train.channel_names, scoring=True)
    return train, test


def read_parts_like(
    parts: Iterator[File], layout: Layout, channel_names: tuple[str, ...], scoring: bool
) -> tuple[Dataset, Dataset | None]:
    """As `read_parts`, with both parts read as a model's training data was."""
    first = next(parts)
    train = _read_like(first, layout, channel_names, scoring)
    test = read_npz(first.data, first.origin)[1] if first.suffix in _NUMPY else None
    for file in parts:
        test = _read_like(file, layout, channel_names, scoring)
    return train, test


def _opened(source: Any) -> Any:
    if isinstance(source, str | os.PathLike):
        return next(open_parts(Path(source).expanduser()))
    if hasattr(source, "iloc") and hasattr(source, "columns"):
        return source
    raise TypeError(f"Cannot read a {type(source).__name__}: pass a path or a pandas DataFrame.")


def _read(source: Any, options: Options) -> Dataset:
    dataset = _whole_series(source, need_labels=True)
    if dataset is None:
        from evots.data.arranging import arrange
        from evots.data.inference import infer_roles

        table = _table(source, options.named, ragged=not options.window and options.id is None)
        windows = Layout(window=options.window, step=options.step)
        dataset = arrange(table, infer_roles(table, options), windows, need_labels=True)
    elif given := [name for name, value in vars(options).items() if value]:
        raise ValueError(
            f"{source.origin} holds whole series, not a table: leave out --{given[0]}."
        )
    text_labels = dataset.y is not None and dataset.y.dtype.kind == "U"
    return replace(dataset, layout=msgspec.structs.replace(dataset.layout, text_labels=text_labels))


def _read_like(
    source: Any, layout: Layout, channel_names: tuple[str, ...], scoring: bool
) -> Dataset:
    dataset = _whole_series(source, need_labels=scoring)
    if dataset is None:
        from evots.data.arranging import arrange
        from evots.data.matching import match_roles, named_columns

        table = _table(source, named_columns(layout), ragged=layout.kind in ("series", "wide"))
        dataset = arrange(table, match_roles(table, layout, channel_names), layout, scoring)
    origin = source.origin if isinstance(source, File) else "The DataFrame"
    check_channels(dataset.channel_names, channel_names, origin)
    y = dataset.y
    # A test file may hold only some of the classes, which need not look like the rest.
    if y is not None and layout.text_labels:
        y = y.astype(np.str_)
    elif y is not None and layout.length and y.dtype.kind == "U" and np.char.isdigit(y).all():
        y = typed([label.lstrip("0") or "0" for label in y.tolist()])
    return replace(dataset, y=y, channel_names=channel_names)


def _whole_series(source: Any, need_labels: bool) -> Dataset | None:
    """The series in a format that needs no options, or None for a table."""
    if not isinstance(source, File):
        return None
    if source.suffix in _NUMPY:
        return read_npz(source.data, source.origin)[0]
    suffix = source.suffix
    if tag := re.search(rb"(?im)^@(relation|problemname)\s", source.data[:4096]):
        suffix = ".arff" if tag[1].lower() == b"relation" else ".ts"
    reader = {".ts": read_ts, ".arff": read_arff}.get(suffix)
    return reader(source.data[:], source.origin, need_labels) if reader else None


def _table(source: Any, named: list[str], ragged: bool) -> "Table":
    from evots.data.delimited import read_delimited
    from evots.data.table import from_frame, from_parquet

    if not isinstance(source, File):
        table = from_frame(source)
    elif source.suffix in (".parquet", ".pq"):
        table = from_parquet(source.data, source.origin)
    elif source.suffix in _SPREADSHEETS:
        raise ValueError(f"{source.origin} is a spreadsheet: save it as CSV.")
    else:
        table = read_delimited(source.data, source.origin, named, ragged)
    if not len(table):
        raise ValueError(f"{table.origin} has no rows of data.")
    return table
