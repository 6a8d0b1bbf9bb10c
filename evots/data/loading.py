"""Find a dataset by its name: generated, under `$EVOTS_DATA`, or in the public archive."""

import os
import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from evots.data.dataset import Dataset, check_channels
from evots.data.layout import Layout
from evots.data.options import Options, checked_options
from evots.data.psd import BANDS, generate_psd
from evots.data.reading import read_parts, read_parts_like
from evots.data.sources.downloads import download, keep, stored
from evots.data.sources.files import File, open_parts, unzip_parts

_NAME = re.compile(r"[A-Za-z0-9][A-Za-z0-9_-]*")

Parts = tuple[Dataset, Dataset | None]
Reader = Callable[[Iterator[File]], Parts]


def load_dataset(name: str, seed: int | None = 0) -> tuple[Dataset, Dataset]:
    """The training and test sets of a named dataset.

    "psd-1" to "psd-3" are generated from `seed`. Any other is read from `$EVOTS_DATA`, or else
    downloaded once from `$EVOTS_ARCHIVE_URL` into `$EVOTS_CACHE`.
    """
    if not _NAME.fullmatch(name):
        raise ValueError(
            f"{name!r} is not a dataset's name, such as GunPoint: for a file, use read."
        )
    train, test = _named(name, seed, partial(read_parts, options=Options()))
    if test is None:
        raise ValueError(f"The dataset {name} has no test file: add {name}_TEST, or use read.")
    return train, test


def load_data(
    name_or_path: str | os.PathLike[str], *, seed: int | None = 0, **read_options: Any
) -> Parts:
    """A file, a dataset's folder or zip, or a dataset's name; the test set may be None."""
    options = checked_options(**read_options)
    if name_or_path in BANDS and options != Options():
        raise ValueError(
            f"{name_or_path} is generated, not a table: leave out the options for columns and "
            "windows."
        )
    return _load(name_or_path, seed, partial(read_parts, options=options))


def load_unseen(
    source: str | os.PathLike[str], layout: Layout, channel_names: Sequence[str], *, scoring: bool
) -> Parts:
    """A file, read as the training data was; or a dataset's test set, with its training set."""
    names = tuple(channel_names)
    reader = partial(read_parts_like, layout=layout, channel_names=names, scoring=scoring)
    first, test = _load(source, 0, reader)
    check_channels(first.channel_names, names, str(source))
    if test is None:
        return first, None
    return replace(test, notes=(f"Using the test set of {source}.", *test.notes)), first


def _load(name_or_path: str | os.PathLike[str], seed: int | None, reader: Reader) -> Parts:
    name, path = os.fspath(name_or_path), Path(name_or_path).expanduser()
    # A folder of results may bear the dataset's name.
    is_name = isinstance(name_or_path, str) and _is_name(name)
    if is_name and (
        not path.exists() or (path.is_dir() and not any(path.rglob("*[Tt][Rr][Aa][Ii][Nn]*")))
    ):
        return _named(name, seed, reader)
    if not name:
        raise FileNotFoundError("The file's name is empty: give a file or a dataset's name.")
    return reader(open_parts(path))


def _is_name(text: str) -> bool:
    """Whether this is a dataset's name rather than a mistyped path, which must not download."""
    if not _NAME.fullmatch(text):
        return False
    # The archive's names start with a capital, and only its files end in _TRAIN or _TEST.
    in_archive = text[0].isupper() and not re.search(r"(?i)_t[a-z]{2,4}$", text)
    return in_archive or text.startswith("psd-") or stored(text) is not None


def _named(name: str, seed: int | None, reader: Reader) -> Parts:
    if name not in BANDS and (path := stored(name)):
        return reader(open_parts(path))
    if not name.startswith("psd-"):
        return _downloaded(name, reader)
    return generate_psd(name, seed)


def _downloaded(name: str, reader: Reader) -> Parts:
    url, data = download(name)
    # Read first, so that only a zip that works is ever kept.
    train, test = reader(unzip_parts(data, name, url))
    return replace(train, notes=(f"Downloaded {url}; {keep(data, name)}.", *train.notes)), test
