"""List the files in a folder, a zip or several paths, without reading them."""

import os
import re
import zipfile
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path, PurePosixPath

from evots.data import limits
from evots.data.sources.files import (
    File,
    as_file,
    gunzipped,
    open_file,
    open_listed,
    suffix_of,
    unpack,
)
from evots.data.text import listed

# Where a dataset comes in several formats, the first of these is read.
_SUFFIXES = (".ts", ".tsv", ".arff", ".txt", ".csv", ".parquet", ".npz", ".xlsx", "")
_PART = re.compile(r"(?:(.*)[_-])?(train|test)", re.IGNORECASE)
_HIDDEN = re.compile(r"(^|/)(\.|~\$|__MACOSX/)")


@dataclass(slots=True)
class Entry:
    """A file at `path` under its folder."""

    path: str
    input_name: str
    size: int
    suffix: str
    member: tuple[zipfile.ZipFile, str] | None = None
    file: File | None = None  # if it has been read, and is kept

    def open(self) -> File:
        if self.file is not None:
            return self.file
        if self.member is None:
            return open_listed(self.input_name, self.size, self.suffix)
        # Members are read in memory, so their paths never reach the disk.
        limits.check_bytes(self.size, self.input_name)
        data = unpack(partial(zipfile.ZipFile.read, *self.member), self.input_name)
        if self.path.lower().endswith(".gz"):
            data = gunzipped(data, self.input_name)
        return File(self.input_name, self.suffix, data)


@dataclass(frozen=True)
class Folder:
    """`root` is the whole path that the entries lie under. `hidden` ones are not among them."""

    input_name: str
    root: str
    entries: list[Entry]
    hidden: list[str] = field(default_factory=list)
    is_lone_file: bool = False
    is_chosen: bool = False  # whether the user gave several paths, none of which is to be left out


def list_paths(paths: Sequence[Path]) -> Folder:
    """Several paths count as the folder that they share, without its other files."""
    if len(paths) == 1:
        return _list_path(paths[0])
    folders = [_list_path(path) for path in paths]
    root = _posix(os.path.commonpath([folder.root for folder in folders]))
    entries: dict[str, Entry] = {}
    for folder in folders:
        above = f"{folder.root}/"[len(root) :].lstrip("/")
        entries |= {above + e.path: replace(e, path=above + e.path) for e in folder.entries}
    hidden = [name for folder in folders for name in folder.hidden]
    return Folder(spelled_paths(paths), root, list(entries.values()), hidden, is_chosen=True)


def spelled_paths(paths: Sequence[object]) -> str:
    return f"{paths[0]}" + f" (with {len(paths) - 1:,} more)" * (len(paths) > 1)


def _list_path(path: Path) -> Folder:
    if path.is_dir():
        entries, hidden = [], list[str]()
        for entry in _walk(str(path), "", hidden, set()):
            entries.append(entry)
            limits.check_files(len(entries), str(path))
        return Folder(str(path), _posix(path), sorted(entries, key=lambda e: e.path), hidden)
    # WFDB names a record without a suffix, and its samples need their header.
    if (not path.exists() or path.suffix == ".dat") and (header := record_header(path)).exists():
        path = header
    if not path.exists():
        raise FileNotFoundError(f"{path}: no such file.")
    if path.suffix.lower() == ".zip":
        return list_zip(open_file(path).data, _posix(path.with_suffix("")), str(path))
    entry = Entry(path.name, str(path), path.stat().st_size, suffix_of(path.name))
    return Folder(str(path), _posix(path.parent), [entry], is_lone_file=True)


def record_header(path: Path) -> Path:
    return Path(f"{str(path).removesuffix('.dat')}.hea")


def _walk(folder: str, above: str, hidden: list[str], seen: set[str]) -> Iterator[Entry]:
    if (real := os.path.realpath(folder)) in seen:  # A link may lead back.
        return
    seen.add(real)
    with os.scandir(folder) as found:
        items = list(found)
    for item in items:
        if (name := item.name).startswith((".", "~$", "__MACOSX")):
            hidden.append(above + name)
        elif item.is_dir():
            yield from _walk(item.path, f"{above}{name}/", hidden, seen)
        elif item.is_file() or item.is_symlink():
            size = item.stat().st_size if item.is_file() else 0
            yield Entry(above + name, item.path, size, suffix_of(name))


def list_zip(data: bytes, root: str, input_name: str) -> Folder:
    archive = unpack(lambda: zipfile.ZipFile(as_file(data)), input_name)
    limits.check_files(len(archive.infolist()), input_name)
    entries, hidden = [], []
    for member in archive.infolist():
        path = member.filename.replace("\\", "/").removeprefix("./")
        if _HIDDEN.search(path):
            hidden.append(path)
        elif path and not path.endswith("/"):
            suffix, place = suffix_of(path.rpartition("/")[2]), (archive, member.filename)
            entries.append(Entry(path, f"{input_name}/{path}", member.file_size, suffix, place))
    return Folder(input_name, root, sorted(entries, key=lambda entry: entry.path), hidden)


def _posix(path: str | Path) -> str:
    return Path(os.path.abspath(path)).as_posix()  # noqa: PTH100, since a link's own name counts


def dataset_parts(folder: Folder) -> list[Entry]:
    """The only file; or a dataset's training file and its test file; or else nothing."""
    if folder.is_lone_file:
        return folder.entries
    readable = [entry for entry in folder.entries if entry.suffix in _SUFFIXES]
    if len(readable) == 1 == sum(entry.suffix not in (".md", ".pdf") for entry in folder.entries):
        return readable
    named = [e for e in readable if "train" in (end := e.path[-20:].lower()) or "test" in end]
    named.sort(key=lambda e: (e.path.count("/"), _SUFFIXES.index(e.suffix), e.path))
    parts: dict[tuple[str, str], Entry] = {}
    for entry in named:
        if found := _PART.fullmatch(PurePosixPath(entry.path.removesuffix(".gz")).stem):
            parts.setdefault((found[1] or "", found[2].lower()), entry)
    if folder.is_chosen and len(parts) < len(folder.entries):
        return []
    if not (datasets := sorted((name for name, part in parts if part == "train"), key=len)):
        return []
    name = folder.root.rpartition("/")[2]
    chosen = name if name in datasets else datasets[0]
    # Beside bus.csv and car.csv, train.csv is a class.
    if chosen != name and (chosen, "test") not in parts and len(readable) - len(named) > 1:
        return []
    # The archive adds variants beside a dataset, such as NameDimension1 and Name_eq.
    variant = re.compile(re.escape(chosen) + r"(Dimension\d+|_eq|_nmv)*")
    if chosen != name and not all(map(variant.fullmatch, datasets)):
        raise ValueError(
            f"{folder.input_name} holds several datasets ({listed(datasets)}): name one of them, "
            "or pass --names if each file is a recording."
        )
    if any(_are_twins(entry, parts[chosen, "train"]) for entry in named):
        return []
    return [parts[chosen, part] for part in ("train", "test") if (chosen, part) in parts]


def left_beside(folder: Folder, entry: Entry) -> list[str]:
    """A note on the files of `entry`'s kind that are no part or description of its dataset."""
    path = PurePosixPath(entry.path.removesuffix(".gz"))
    found = _PART.fullmatch(path.stem)
    if not found or found[2].lower() != "train":
        return []
    known = re.compile(
        rf"(?i)(.*[/_-])?(train|test|readme)\b.*|(.*/)?{re.escape(found[1] or '')}\..*"
    )
    others = [
        e.path for e in folder.entries if e.suffix == entry.suffix and not known.fullmatch(e.path)
    ]
    fix = "pass --names if each file is a recording"
    return [f"Read {entry.path}, and passed over {listed(others)}: {fix}."] * bool(others)


def _are_twins(one: Entry, other: Entry) -> bool:
    """Such as ann/train.csv and bo/train.csv, neither of which is the whole training set."""
    first, second = one.path.split("/"), other.path.split("/")
    return first != second and (len(first), first[-1]) == (len(second), second[-1])
