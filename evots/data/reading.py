"""Read any supported source as a `Dataset`."""

import os
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from evots.data.dataset import Dataset, are_unnamed, channel_order, check_channels, public_form
from evots.data.epochs import cut_epochs
from evots.data.formats.npz import load_arrays, series_in
from evots.data.formats.opening import RECORDINGS, converted, open_table
from evots.data.frames import is_frame
from evots.data.labels import typed
from evots.data.layout import Layout
from evots.data.options import Channels, Column, Length, Request, as_stated, checked_options
from evots.data.series import as_series, check_axes
from evots.data.sources.files import File
from evots.data.sources.folders import Entry, Folder, dataset_parts, left_beside, list_paths

Paths = str | os.PathLike[str] | Sequence[str | os.PathLike[str]]
# A part's name in messages, and what reads it. An .npz may give a test set as well.
Reader = tuple[str, Callable[[Request], Sequence[Dataset | None]]]

# The formats that hold whole series, and the options that each takes besides a rate and units.
_OPTIONS: dict[str, tuple[str, ...]] = {"npz": (), "mat": (), "ts": (), "arff": ("label", "group")}


def read(
    source: Any,
    *,
    label: Column = None,
    id: Column = None,
    time: Column = None,
    channels: Channels = None,
    group: Column = None,
    window: Length = None,
    step: Length = None,
    names: str | None = None,
    rate: float | None = None,
    units: str | Sequence[str] | None = None,
    epochs: Any = None,
    offset: Length = None,
) -> Dataset:
    """Read a file, a DataFrame, or the training set in a folder, a zip or a list of paths.

    `label`, `id`, `time` and `group` each name a table's column, or are "none" to say that there
    is none. `channels` names the signals or, for a row per series, counts the channels that lie
    end to end. `window` cuts recordings into series of that many rows, or of a time such as
    "2s", one every `step`. `names` is a pattern such as "{label}/{}-{group}.txt" for the files'
    paths. `rate` is in Hz. `epochs` names labels, and cuts a window only at each marker that has
    one, starting `offset` later. What is left out is inferred, and listed in `.notes`.
    """
    options = checked_options(
        label=label, id=id, time=time, channels=channels, group=group, window=window, step=step,
        names=names, rate=rate, units=units, epochs=epochs, offset=offset,
    )  # fmt: skip
    return next(read_parts(_listed(source), Request(options)))


def read_whole(source: Any, **options: Any) -> Dataset:
    """As `read`, but each unbroken recording is one series, with its `annotations`."""
    return next(read_parts(_listed(source), Request(checked_options(**options), keeps_whole=True)))


def is_readable(source: Any) -> bool:
    """Whether this is a DataFrame, a path or a list of paths."""
    first = source[0] if isinstance(source, list | tuple) and source else source
    return is_frame(source) or isinstance(first, str | os.PathLike)


def read_like(
    source: Any, layout: Layout | None, channel_names: Sequence[str], *, scoring: bool = False
) -> Dataset:
    """Read new data as the training data was read, matching columns by name.

    Labels are optional. A recording's label column is ignored, so that it cannot move the
    windows, unless `scoring`: then each window lies within one label, and `.y` holds it.
    """
    request = Request(layout=layout or Layout(), channel_names=tuple(channel_names))
    return next(read_parts(_listed(source), replace(request, needs_labels=scoring)))


def read_parts(source: Any, request: Request) -> Iterator[Dataset]:
    """A `Folder`'s training set and then, if it has one, its test set; or a DataFrame's series."""

    def with_markers(request: Request) -> Request:
        return replace(request, needs_labels=request.needs_labels or request.cuts_epochs)

    for input_name, reader in _readers(source, with_markers(request)):
        for dataset in reader(with_markers(request)):
            if dataset is None:
                continue
            if request.layout is None:
                dataset = as_stated(dataset, request.options, input_name)
            if request.cuts_epochs:
                dataset = cut_epochs(dataset, request, input_name)
            if request.layout is None:
                text_labels = dataset.y is not None and dataset.y.dtype.kind == "U"
                dataset = replace(dataset, layout=dataset.layout.replace(text_labels=text_labels))
            else:
                dataset = _conformed(dataset, input_name, request.layout, request.channel_names)
            request = request.like(dataset)
            yield dataset


def as_paths(source: Paths) -> list[Path]:
    given = [source] if isinstance(source, str | os.PathLike) else list(source)
    if not given or "" in given:
        raise FileNotFoundError("The file's name is empty: give a file or a dataset's name.")
    return [Path(path).expanduser() for path in given]


def _listed(source: Any) -> Any:
    if is_frame(source):
        return source
    paths = list(source) if isinstance(source, list | tuple | Iterator) else [source]
    if all(isinstance(path, str | os.PathLike) for path in paths):
        return list_paths(as_paths(paths))
    raise TypeError(
        f"Cannot read a {type(source).__name__}: pass a path, a list of paths or a pandas "
        "DataFrame."
    )


def _readers(source: Any, request: Request) -> list[Reader]:
    if not isinstance(source, Folder):
        if request.options.names is not None:
            raise ValueError("A DataFrame has no path: leave out names.")
        return [("The DataFrame", partial(_read_one, source))]
    entries = [] if request.options.names is not None else dataset_parts(source)
    if entries and not (len(entries) == 1 and _is_recording(entries[0], request)):
        return [(entry.input_name, partial(_read_entry, source, entry)) for entry in entries]
    return _folder_readers(source, request)


def _folder_readers(folder: Folder, request: Request) -> list[Reader]:
    from evots.data.folders.collecting import parts_of, read_part

    return [(part.input_name, partial(read_part, part)) for part in parts_of(folder, request)]


def _read_entry(folder: Folder, entry: Entry, request: Request) -> Sequence[Dataset | None]:
    if not _is_recording(entry, request):
        file, entry.file = entry.open(), None
        first, test = _read_one(file, request)
        return first.noting(*left_beside(folder, entry)), test
    lone = Folder(entry.input_name, folder.root, [entry], is_lone_file=True)
    return _folder_readers(lone, request)[0][1](request)


def _is_recording(entry: Entry, request: Request) -> bool:
    """Whether a file is read as those in a folder of recordings are. Its bytes are kept."""
    if entry.suffix in RECORDINGS and entry.suffix not in (".npy", ".npz", ".mat"):
        return True
    entry.file, layout = entry.open(), request.layout
    if entry.suffix in RECORDINGS:
        from evots.data.formats.arrays import holds_one_recording, holds_series

        if entry.suffix == ".mat":
            return bool(request.options.window) or not holds_series(entry.file)
        if layout is None:
            return bool(request.options.window or request.keeps_whole)
        may_be = layout.by_file or bool(layout.window and entry.suffix == ".npy")
        return may_be and holds_one_recording(entry.file, len(request.channel_names))
    entry.file = file = converted(entry.file)
    if (form := file.form) in _OPTIONS or (layout is not None and layout.by_file):
        return form not in _OPTIONS
    if form != "text":
        return False
    from evots.data.folders.joining import has_captures

    return has_captures(file, request)


def _read_one(source: Any, request: Request) -> tuple[Dataset, Dataset | None]:
    """The series in one source, and the test set that an .npz may hold beside them."""
    source = converted(source) if isinstance(source, File) else source
    form, notes = (source.form, source.notes) if isinstance(source, File) else ("frame", ())
    options, test = request.options, None
    if form in _OPTIONS:
        taken = ("rate", "units", *_OPTIONS[form], *["group"] * (options.group == "none"))
        if odd := [name for name, value in vars(options).items() if value and name not in taken]:
            raise ValueError(
                f"{source.input_name} holds whole series, not a table: leave out --{odd[0]}."
            )
        dataset, test = _whole_series(source, form, request)
        if request.layout is None and form in ("npz", "mat") and are_unnamed(dataset.channel_names):
            check_axes(as_series(dataset.X))
        if options.group == "none":
            dataset = replace(dataset, groups=None)
    else:
        from evots.data.arranging import arrange, find_roles

        table = open_table(source, request)
        dataset = arrange(table, *find_roles(table, request), request)
        if request.layout is not None:
            check_channels(dataset.channel_names, request.channel_names, table.input_name)
            dataset = replace(dataset, channel_names=request.channel_names)
    return dataset.noting(*notes), test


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


def _whole_series(file: File, form: str, request: Request) -> tuple[Dataset, Dataset | None]:
    name, need_labels = file.input_name, request.needs_labels
    if form == "mat":
        from evots.data.formats.arrays import series_arrays

        return series_in(series_arrays(file), name, need_labels)
    if form == "npz":
        return series_in(load_arrays(file.data, name), name, need_labels)
    if form == "ts":
        from evots.data.formats.ts import read_ts

        return read_ts(file.data[:], name, need_labels), None
    from evots.data.formats.arff import read_arff

    usual_label = request.layout.label if request.layout else None
    return read_arff(file.data[:], name, need_labels, request.options, usual_label), None
