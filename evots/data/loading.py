"""Find a dataset by its name: generated, under `$EVOTS_DATA`, or in the public archive."""

import os
import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from evots.data.atomic import write_atomically
from evots.data.dataset import Dataset, check_channels
from evots.data.layout import Layout
from evots.data.limits import check_bytes
from evots.data.options import Options, checked_options
from evots.data.psd import BANDS, generate_psd
from evots.data.reading import read_parts, read_parts_like
from evots.data.sources import File, open_parts, read_capped, unzip_parts

ARCHIVE_URL = "https://timeseriesclassification.com/aeon-toolkit"
_NAME = re.compile(r"[A-Za-z0-9][A-Za-z0-9_-]*")
_TIMEOUT_SECONDS = 30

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
    return in_archive or text.startswith("psd-") or _stored(text) is not None


def _named(name: str, seed: int | None, reader: Reader) -> Parts:
    if name not in BANDS and (path := _stored(name)):
        return reader(open_parts(path))
    if not name.startswith("psd-"):
        return _download(name, reader)
    return generate_psd(name, seed)


def _cache() -> Path:
    default = Path(os.environ.get("XDG_CACHE_HOME") or "~/.cache", "evots")
    return Path(os.environ.get("EVOTS_CACHE") or default).expanduser()


def _stored(name: str) -> Path | None:
    places = [_cache() / f"{name}.zip"]
    if folder := os.environ.get("EVOTS_DATA"):
        places = [Path(folder, entry).expanduser() for entry in (name, f"{name}.zip")] + places
    return next((path for path in places if path.exists()), None)


def _download(name: str, reader: Reader) -> Parts:
    from http.client import HTTPException
    from urllib.request import urlopen

    url = f"{(os.environ.get('EVOTS_ARCHIVE_URL') or ARCHIVE_URL).rstrip('/')}/{name}.zip"
    try:
        with urlopen(url, timeout=_TIMEOUT_SECONDS) as response:
            check_bytes(getattr(response, "length", None) or 0, url)
            data = read_capped(response)
    except (OSError, HTTPException) as error:
        raise FileNotFoundError(
            f"{name}: no such file or dataset here, and downloading {url} failed ({error}): "
            "check the name, or put the dataset's folder under $EVOTS_DATA."
        ) from None
    check_bytes(len(data), url)
    # Read first, so that only a zip that works is ever kept.
    train, test = reader(unzip_parts(data, name, url))
    return replace(train, notes=(f"Downloaded {url}; {_keep(data, name)}.", *train.notes)), test


def _keep(data: bytes, name: str) -> str:
    target = _cache() / f"{name}.zip"
    try:
        target.parent.mkdir(parents=True, exist_ok=True)
        write_atomically(target, data)
    except OSError as error:
        return f"could not keep it ({error}), so set $EVOTS_CACHE to a writable folder"
    return f"kept it as {target}"
