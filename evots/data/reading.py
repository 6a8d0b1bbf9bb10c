"""Read any supported source as a `Dataset`."""

import os
import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from evots.data.dataset import Dataset, are_unnamed, channel_order, check_channels, public_form
from evots.data.frames import is_frame
from evots.data.labels import typed
from evots.data.layout import Layout
from evots.data.options import Channels, Column, Options, checked_options
from evots.data.series import as_series, check_axes
from evots.data.sources.files import File, open_parts
from evots.data.text import as_utf8

if TYPE_CHECKING:
    from evots.data.tables.table import Table

_BINARY = {".npz": "npz", ".npy": "npz", ".parquet": "parquet", ".pq": "parquet"}
_SPREADSHEETS = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")
# The formats that hold whole series, and the options that each takes.
_OPTIONS: dict[str, tuple[str, ...]] = {"npz": (), "ts": (), "arff": ("label", "group")}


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
    return _read(_opened(source), options)[0]


def read_like(
    source: Any, layout: Layout | None, channel_names: Sequence[str], *, scoring: bool = False
) -> Dataset:
    """Read new data as the training data was read, matching columns by name.

    Labels are optional. A recording's label column is ignored, so that it cannot move the
    windows, unless `scoring`: then each window lies within one label, and `.y` holds it.
    """
    return _read_like(_opened(source), layout or Layout(), tuple(channel_names), scoring)[0]


def read_parts(parts: Iterator[File], options: Options) -> tuple[Dataset, Dataset | None]:
    """A training set and, if there is one, the test set that goes with it."""
    first = next(parts)
    train, test = _read(first, options)
    if test is not None:
        test = _conformed(test, first.input_name, train.layout, train.channel_names)
    for file in parts:
        test = _read_like(file, train.layout, train.channel_names, scoring=True)[0]
    return train, test


def read_parts_like(
    parts: Iterator[File], layout: Layout, channel_names: tuple[str, ...], scoring: bool
) -> tuple[Dataset, Dataset | None]:
    """As `read_parts`, with both parts read as a model's training data was."""
    train, test = _read_like(next(parts), layout, channel_names, scoring)
    for file in parts:
        test = _read_like(file, layout, channel_names, scoring)[0]
    return train, test


def _opened(source: Any) -> Any:
    if isinstance(source, str | os.PathLike):
        return next(open_parts(Path(source).expanduser()))
    if is_frame(source):
        return source
    raise TypeError(f"Cannot read a {type(source).__name__}: pass a path or a pandas DataFrame.")


def _read(source: Any, options: Options) -> tuple[Dataset, Dataset | None]:
    """The series in one source, and the test set that an .npz may hold beside them."""
    source, form, notes = _identified(source)
    test = None
    if form in _OPTIONS:
        taken = _OPTIONS[form] + ("group",) * (options.group == "none")
        if odd := [name for name, value in vars(options).items() if value and name not in taken]:
            raise ValueError(
                f"{source.input_name} holds whole series, not a table: leave out --{odd[0]}."
            )
        dataset, test = _whole_series(source, form, True, options)
        if form == "npz" and are_unnamed(dataset.channel_names):
            check_axes(as_series(dataset.X))
        if options.group == "none":
            dataset = replace(dataset, groups=None)
    else:
        from evots.data.arranging import arrange
        from evots.data.tables.inference import infer_roles

        ragged = not options.window and options.id is None
        table = _table(source, form, options, options.channel_names, ragged)
        roles = infer_roles(table, options, for_training=True)
        windows = Layout(window=options.window, step=options.step)
        dataset = arrange(table, roles, windows, need_labels=True)
    text_labels = dataset.y is not None and dataset.y.dtype.kind == "U"
    layout = dataset.layout.replace(text_labels=text_labels)
    return replace(dataset, layout=layout, notes=(*notes, *dataset.notes)), test


def _read_like(
    source: Any, layout: Layout, channel_names: tuple[str, ...], scoring: bool
) -> tuple[Dataset, Dataset | None]:
    source, form, notes = _identified(source)
    input_name = source.input_name if isinstance(source, File) else "The DataFrame"
    test = None
    if form in _OPTIONS:
        dataset, test = _whole_series(source, form, scoring, Options(), layout.label)
    else:
        from evots.data.arranging import arrange
        from evots.data.tables.matching import match_roles

        given = Options(layout.label, layout.id, layout.time, layout.group)
        table = _table(source, form, given, layout.columns, layout.kind in ("series", "wide"))
        dataset = arrange(table, match_roles(table, layout, channel_names), layout, scoring)
        check_channels(dataset.channel_names, channel_names, input_name)
        dataset = replace(dataset, channel_names=channel_names)
    dataset = replace(dataset, notes=(*notes, *dataset.notes))
    conformed = partial(
        _conformed, input_name=input_name, layout=layout, channel_names=channel_names
    )
    return conformed(dataset), None if test is None else conformed(test)


def _conformed(
    dataset: Dataset, input_name: str, layout: Layout, channel_names: tuple[str, ...]
) -> Dataset:
    """New series with the model's channels, and labels of the type of its own."""
    y = dataset.y
    # A test file may hold only some of the classes, which need not look like the rest.
    if y is not None and layout.text_labels:
        y = y.astype(np.str_)
    elif y is not None and layout.length and y.dtype.kind == "U" and np.char.isdigit(y).all():
        y = typed([label.lstrip("0") or "0" for label in y.tolist()])
    return replace(
        _with_channels(dataset, channel_names, input_name), y=y, channel_names=channel_names
    )


def _with_channels(dataset: Dataset, wanted: tuple[str, ...], input_name: str) -> Dataset:
    if (order := channel_order(dataset.channel_names, wanted, input_name)) is None:
        check_channels(dataset.channel_names, wanted, input_name)
        return dataset
    X = public_form([np.atleast_2d(one)[order] for one in dataset.X], None)
    return replace(dataset, X=X, units=tuple(dataset.units[index] for index in order))


def _identified(source: Any) -> tuple[Any, str, list[str]]:
    """The source, with any text or workbook as UTF-8; its format; and notes on the conversion."""
    if not isinstance(source, File):
        return source, "frame", []
    if source.suffix in _BINARY:
        return source, _BINARY[source.suffix], []
    if source.suffix in _SPREADSHEETS:
        from evots.data.formats.workbook import sheet_as_text

        data, notes = sheet_as_text(source.data, source.input_name)
    else:
        data, notes = as_utf8(source.data, source.input_name)
    form = {".ts": "ts", ".arff": "arff"}.get(source.suffix, "text")
    if tag := re.search(rb"(?im)^@(relation|problemname)\s", data[:4096]):
        form = "arff" if tag[1].lower() == b"relation" else "ts"
    return replace(source, data=data), form, notes


def _whole_series(
    file: File, form: str, need_labels: bool, options: Options, usual_label: str | None = None
) -> tuple[Dataset, Dataset | None]:
    if form == "npz":
        from evots.data.formats.npz import read_npz

        return read_npz(file.data, file.input_name, need_labels)
    if form == "ts":
        from evots.data.formats.ts import read_ts

        return read_ts(file.data[:], file.input_name, need_labels), None
    from evots.data.formats.arff import read_arff

    return read_arff(file.data[:], file.input_name, need_labels, options, usual_label), None


def _table(
    source: Any, form: str, given: Options, channels: Sequence[str], ragged: bool
) -> "Table":
    from evots.data.formats.columnar import from_frame, from_parquet
    from evots.data.formats.delimited import read_delimited
    from evots.data.tables.stacked import unstacked

    if form == "frame":
        table = from_frame(source)
    elif form == "parquet":
        table = from_parquet(source.data, source.input_name)
    else:
        table = read_delimited(source.data, source.input_name, given.named, ragged)
    if not len(table):
        raise ValueError(f"{table.input_name} has no rows of data.")
    return table if given.channel_count else unstacked(table, given, channels)
