"""Get at the bytes of a file, or of the training and test files in a folder or a zip."""

import gzip
import io
import mmap
import re
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path, PurePosixPath
from typing import IO, TypeVar, cast

from evots.data import limits
from evots.data.text import listed

# Where a dataset comes in several formats, the first of these is read.
SUFFIXES = (".ts", ".tsv", ".arff", ".txt", ".csv", ".parquet", ".npz", ".xlsx", "")
_PART = re.compile(r"(?:(.*)[_-])?(train|test)", re.IGNORECASE)
_MAP_FROM_BYTES = 2**24
_UNPACKED_AT_ONCE = 2**23

T = TypeVar("T")


@dataclass(frozen=True)
class File:
    """`input_name` names the file in messages."""

    input_name: str
    suffix: str
    data: bytes


def open_file(path: Path) -> File:
    if not path.exists():
        raise FileNotFoundError(f"{path}: no such file.")
    size = path.stat().st_size
    limits.check_bytes(size, str(path))
    with path.open("rb") as stream:
        if path.suffix.lower() == ".gz":
            data = _unpack(partial(_gunzip, stream, size, str(path)), str(path))
            path = path.with_suffix("")
        elif size >= _MAP_FROM_BYTES:
            data = cast(bytes, _Mapped(stream.fileno(), 0, access=mmap.ACCESS_READ))
        else:
            data = read_capped(stream)
    limits.check_bytes(len(data), str(path))
    return File(str(path), path.suffix.lower(), data)


def read_capped(stream: io.BufferedIOBase) -> bytes:
    """What a stream of unknown size holds, stopping just past the limit."""
    held = io.BytesIO()
    while held.tell() <= limits.MAX_BYTES and (block := stream.read(2**20)):
        held.write(block)
    return held.getvalue()


def _gunzip(stream: io.BufferedReader, size: int, input_name: str) -> bytes:
    """A gzip states its size only modulo 4 GiB, so the size is foreseen from the part unpacked.

    While it heads past the limit nothing is kept, and a file that then fits is unpacked again.
    """
    stream.seek(max(size - 4, 0))
    stated = int.from_bytes(stream.read(), "little")
    stream.seek(0)
    unpacked, count, position = gzip.GzipFile(fileobj=stream), 0, 0
    held: io.BytesIO | None = io.BytesIO()
    while block := unpacked.read(_UNPACKED_AT_ONCE):
        count, used, position = count + len(block), stream.tell() - position, stream.tell()
        is_plain = count > limits.MAX_BYTES / 8 and not count <= stated <= limits.MAX_BYTES
        limits.check_bytes(count * size // position if is_plain else count, input_name)
        if count + len(block) * (size - position) / max(used, 1) > limits.MAX_BYTES:
            held = None
        elif held is not None:
            held.write(block)
    if held is not None:
        return held.getvalue()
    unpacked.seek(0)
    return read_capped(unpacked)


def check_zipped_size(data: bytes, input_name: str) -> None:
    """For formats that are zips inside, and are unpacked whole."""
    with suppress(zipfile.BadZipFile), zipfile.ZipFile(_as_file(data)) as archive:
        limits.check_bytes(sum(member.file_size for member in archive.infolist()), input_name)


class _Mapped(mmap.mmap):
    """A large file's bytes, which zipfile can read in place."""

    def seekable(self) -> bool:
        return True


def _as_file(data: bytes) -> IO[bytes]:
    return cast(IO[bytes], data) if isinstance(data, _Mapped) else io.BytesIO(data)


def _unpack(read: Callable[[], T], input_name: str) -> T:
    try:
        return read()
    except (zipfile.BadZipFile, gzip.BadGzipFile, zlib.error, EOFError, RuntimeError) as error:
        raise ValueError(
            f"{input_name} cannot be unpacked ({error}): get a fresh copy, or unpack it yourself."
        ) from None


def open_parts(path: Path) -> Iterator[File]:
    """A file; or a dataset's training file and then, if it has one, its test file."""
    if path.is_dir():
        found = [*path.glob("*"), *path.glob("*/*")]
        members = [one.relative_to(path).as_posix() for one in found if one.is_file()]
        return (open_file(path / name) for name in _parts(members, path.name, str(path)))
    file = open_file(path)
    return unzip_parts(file.data, path.stem, str(path)) if file.suffix == ".zip" else iter([file])


def unzip_parts(data: bytes, name: str, input_name: str) -> Iterator[File]:
    """Members are read in memory, so their paths never reach the disk."""
    with _unpack(lambda: zipfile.ZipFile(_as_file(data)), input_name) as archive:
        members = [member.filename for member in archive.infolist() if not member.is_dir()]
        parts = {member: f"{input_name}/{member}" for member in _parts(members, name, input_name)}
        for member, inner in parts.items():
            limits.check_bytes(archive.getinfo(member).file_size, inner)
        for member, inner in parts.items():
            content = _unpack(partial(archive.read, member), inner)
            yield File(inner, PurePosixPath(member).suffix.lower(), content)


def _parts(members: list[str], name: str, input_name: str) -> list[str]:
    paths = [PurePosixPath(member) for member in members]
    paths = [p for p in paths if p.suffix.lower() in SUFFIXES and not p.name.startswith(".")]
    paths.sort(key=lambda path: (len(path.parts), SUFFIXES.index(path.suffix.lower()), path))
    parts: dict[tuple[str, str], str] = {}
    for path in paths:
        if found := _PART.fullmatch(path.stem):
            parts.setdefault((found[1] or "", found[2].lower()), str(path))
    datasets = sorted((dataset for dataset, part in parts if part == "train"), key=len)
    if not datasets:
        if len(paths) == 1:
            return [str(paths[0])]
        raise ValueError(
            f"{input_name} has no training file such as {name}_TRAIN.tsv: name the file to read."
        )
    chosen = name if name in datasets else datasets[0]
    # The archive adds variants beside a dataset, such as NameDimension1 and Name_eq.
    variant = re.compile(re.escape(chosen) + r"(Dimension\d+|_eq|_nmv)*")
    if chosen != name and not all(map(variant.fullmatch, datasets)):
        raise ValueError(
            f"{input_name} holds several datasets ({listed(datasets)}): name one of them."
        )
    return [parts[chosen, part] for part in ("train", "test") if (chosen, part) in parts]
