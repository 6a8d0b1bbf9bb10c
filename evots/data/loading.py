"""Find a dataset by its name: generated, under `$EVOTS_DATA`, or in the public archive."""

import os
import re
from dataclasses import replace
from pathlib import Path
from typing import Any

from evots.data.atomic import write_atomically
from evots.data.dataset import Dataset
from evots.data.limits import check_bytes
from evots.data.options import Options, checked_options
from evots.data.psd import BANDS, generate_psd
from evots.data.reading import read_parts
from evots.data.sources import open_parts, read_capped, unzip_parts

ARCHIVE_URL = "https://timeseriesclassification.com/aeon-toolkit"
_NAME = re.compile(r"[A-Za-z0-9][A-Za-z0-9_-]*")
_TIMEOUT_SECONDS = 30

Parts = tuple[Dataset, Dataset | None]


def load_dataset(name: str, seed: int | None = 0) -> tuple[Dataset, Dataset]:
    """The training and test sets of a named dataset.

    "psd-1" to "psd-3" are generated from `seed`. Any other is read from `$EVOTS_DATA`, or else
    downloaded once from `$EVOTS_ARCHIVE_URL` into `$EVOTS_CACHE`.
    """
    if not _NAME.fullmatch(name):
        raise ValueError(
            f"{name!r} is not a dataset's name, such as GunPoint: for a file, use read."
        )
    train, test = _named(name, seed, Options())
    if test is None:
        raise ValueError(f"The dataset {name} has no test file: add {name}_TEST, or use read.")
    return train, test


def load_data(
    name_or_path: str | os.PathLike[str], *, seed: int | None = 0, **read_options: Any
) -> Parts:
    """A file, a dataset's folder or zip, or a dataset's name; the test set may be None."""
    options = checked_options(**read_options)
    name, path = os.fspath(name_or_path), Path(name_or_path).expanduser()
    # A folder of results may bear the dataset's name.
    is_name = isinstance(name_or_path, str) and _is_name(name)
    if is_name and (
        not path.exists() or (path.is_dir() and not any(path.rglob("*[Tt][Rr][Aa][Ii][Nn]*")))
    ):
        return _named(name, seed, options)
    if not name:
        raise FileNotFoundError("The file's name is empty: give a file or a dataset's name.")
    return read_parts(open_parts(path), options)


def _is_name(text: str) -> bool:
    """Whether this is a dataset's name rather than a mistyped path, which must not download."""
    if not _NAME.fullmatch(text):
        return False
    # The archive's names start with a capital, and only its files end in _TRAIN or _TEST.
    in_archive = text[0].isupper() and not re.search(r"(?i)_t[a-z]{2,4}$", text)
    return in_archive or text.startswith("psd-") or _stored(text) is not None


def _named(name: str, seed: int | None, options: Options) -> Parts:
    if name not in BANDS and (path := _stored(name)):
        return read_parts(open_parts(path), options)
    if not name.startswith("psd-"):
        return _download(name, options)
    if options != Options():
        raise ValueError(
            f"{name} is generated, not a table: leave out the options for columns and windows."
        )
    return generate_psd(name, seed)


def _cache() -> Path:
    default = Path(os.environ.get("XDG_CACHE_HOME") or "~/.cache", "evots")
    return Path(os.environ.get("EVOTS_CACHE") or default).expanduser()


def _stored(name: str) -> Path | None:
    places = [_cache() / f"{name}.zip"]
    if folder := os.environ.get("EVOTS_DATA"):
        places = [Path(folder, entry).expanduser() for entry in (name, f"{name}.zip")] + places
    return next((path for path in places if path.exists()), None)


def _download(name: str, options: Options) -> Parts:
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
    train, test = read_parts(unzip_parts(data, name, url), options)
    return replace(train, notes=(f"Downloaded {url}; {_keep(data, name)}.", *train.notes)), test


def _keep(data: bytes, name: str) -> str:
    target = _cache() / f"{name}.zip"
    try:
        target.parent.mkdir(parents=True, exist_ok=True)
        write_atomically(target, data)
    except OSError as error:
        return f"could not keep it ({error}), so set $EVOTS_CACHE to a writable folder"
    return f"kept it as {target}"
