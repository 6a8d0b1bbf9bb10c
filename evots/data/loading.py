"""Find a dataset by its name: generated, under `$EVOTS_DATA`, or in the public archive."""

import os
import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from evots.data.dataset import Dataset, check_channels
from evots.data.formats.opening import RECORDINGS, TABLES
from evots.data.layout import Layout
from evots.data.options import Options, Request, checked_options
from evots.data.psd import BANDS, generate_psd
from evots.data.reading import Paths, as_paths, read_parts
from evots.data.sources.downloads import download, keep, mirrors, stored
from evots.data.sources.folders import Folder, list_paths, list_zip, record_header, spelled_paths

_NAME = re.compile(r"[A-Za-z0-9][A-Za-z0-9_-]*")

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
    train, test = _named(name, seed, Request())
    if test is None:
        raise ValueError(f"The dataset {name} has no test file: add {name}_TEST, or use read.")
    return train, test


def load_data(name_or_path: Paths, *, seed: int | None = 0, **read_options: Any) -> Parts:
    """A file, a folder, a zip, several paths, or a dataset's name; the test set may be None."""
    return _load(name_or_path, seed, Request(checked_options(**read_options)))


def load_recordings(source: Paths, **read_options: Any) -> Parts:
    """As `load_data`, but each unbroken recording is one series, with its `annotations`.

    A window is not cut, but only kept in the layout.
    """
    return _load(source, 0, Request(checked_options(**read_options), keeps_whole=True))


def load_unseen(
    source: Paths, layout: Layout, channel_names: Sequence[str], *, scoring: bool,
    keeps_whole: bool = False,
) -> Parts:  # fmt: skip
    """Data, read as the training data was; or a dataset's test set, with its training set."""
    request = Request(Options(), layout, tuple(channel_names), scoring, keeps_whole)
    first, test = _load(source, 0, request)
    check_channels(first.channel_names, channel_names, spelled(source))
    if test is None:
        return first, None
    return test.noting(f"Using the test set of {spelled(source)}."), first


def spelled(source: Paths) -> str:
    return spelled_paths([source] if isinstance(source, str | os.PathLike) else source)


def _load(source: Paths, seed: int | None, request: Request) -> Parts:
    given = [source] if isinstance(source, str | os.PathLike) else list(source)
    paths, name = as_paths(given), given[0]
    if len(given) == 1 and isinstance(name, str) and _is_name(name) and not _holds_data(paths[0]):
        return _named(name, seed, request)
    return _parts(list_paths(paths), request)


def _holds_data(path: Path) -> bool:
    """A folder of results or of models may bear a dataset's name."""
    if not path.is_dir() or (path / "experiment.json").exists():
        return path.is_file() or record_header(path).is_file()
    folder = list_paths([path])
    found = [
        entry
        for entry in folder.entries
        if entry.suffix in (*TABLES, *RECORDINGS)
        and (entry.suffix != ".json" or b'"checksum"' not in entry.open().data[:100])
    ]
    return len(found) > 1 or any("train" in entry.path.lower() for entry in folder.entries)


def _parts(folder: Folder, request: Request) -> Parts:
    train, *tests = read_parts(folder, request)
    return train, tests[-1] if tests else None


def _is_name(text: str) -> bool:
    """Whether this is a dataset's name rather than a mistyped path, which must not download."""
    if not _NAME.fullmatch(text):
        return False
    # The archive's names start with a capital, and only its files end in _TRAIN or _TEST.
    in_archive = text[0].isupper() and not re.search(r"(?i)_t[a-z]{2,4}$", text)
    return in_archive or text.startswith("psd-") or stored(text) is not None


def _named(name: str, seed: int | None, request: Request) -> Parts:
    if name not in BANDS and (path := stored(name)):
        return _parts(list_paths([path]), request)
    if not name.startswith("psd-"):
        return _downloaded(name, request)
    if name in BANDS and request.options != Options():
        raise ValueError(
            f"{name} is generated, not a table: leave out the options for columns and windows."
        )
    return generate_psd(name, seed)


def _downloaded(name: str, request: Request) -> Parts:
    failures = []
    for urls in mirrors(name):
        try:
            folder = list_zip(data := download(urls), name, urls[0])
        except (FileNotFoundError, ValueError) as error:
            failures.append(str(error).partition(": get a fresh")[0].rstrip("."))
            continue
        # Read first, so that only a zip that works is ever kept.
        train, test = _parts(folder, request)
        return train.noting(f"Downloaded {' and '.join(urls)}; {keep(data, name)}."), test
    raise FileNotFoundError(
        f"{name}: no such file or dataset here, and {'; '.join(failures)}: check the name, or put "
        "the dataset's folder under $EVOTS_DATA."
    )
