"""Get at the bytes of a file, within the limits."""

import gzip
import io
import mmap
import zipfile
import zlib
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import IO, TypeVar, cast

from evots.data import limits

_MAP_FROM_BYTES = 2**24
_UNPACKED_AT_ONCE = 2**23

T = TypeVar("T")


@dataclass(slots=True)
class File:
    """`input_name` names the file in messages. Once it is converted, it has a `form` and notes."""

    input_name: str
    suffix: str
    data: bytes
    form: str = ""
    notes: Sequence[str] = ()


def open_file(path: Path) -> File:
    if not path.exists():
        raise FileNotFoundError(f"{path}: no such file.")
    size = path.stat().st_size
    limits.check_bytes(size, str(path))
    with path.open("rb") as stream:
        if path.suffix.lower() == ".gz":
            data = unpack(partial(_gunzip, stream, size, str(path)), str(path))
        elif size >= _MAP_FROM_BYTES:
            data = cast(bytes, _Mapped(stream.fileno(), 0, access=mmap.ACCESS_READ))
        else:
            data = read_capped(stream)
    limits.check_bytes(len(data), str(path))
    return File(str(path), suffix_of(path.name), data)


def suffix_of(name: str) -> str:
    """In lower case, and not that of a gzip."""
    _, dot, suffix = name.lower().removesuffix(".gz").rpartition(".")
    return dot + suffix if dot else ""


def open_listed(path: str, size: int, suffix: str) -> File:
    """`open_file` for one of many, whose size and suffix are known. It spares system calls."""
    if not 0 < size < min(_MAP_FROM_BYTES, limits.MAX_BYTES) or path[-3:].lower() == ".gz":
        return open_file(Path(path))
    with io.FileIO(path) as stream:
        return File(path, suffix, stream.readall())


def gunzipped(data: bytes, input_name: str) -> bytes:
    return unpack(partial(_gunzip, io.BytesIO(data), len(data), input_name), input_name)


def read_capped(stream: io.BufferedIOBase) -> bytes:
    """What a stream of unknown size holds, stopping just past the limit."""
    held = io.BytesIO()
    while held.tell() <= limits.MAX_BYTES and (block := stream.read(2**20)):
        held.write(block)
    return held.getvalue()


def _gunzip(stream: io.BufferedIOBase, size: int, input_name: str) -> bytes:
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
    with suppress(zipfile.BadZipFile), zipfile.ZipFile(as_file(data)) as archive:
        limits.check_bytes(sum(member.file_size for member in archive.infolist()), input_name)


class _Mapped(mmap.mmap):
    """A large file's bytes, which zipfile can read in place."""

    def seekable(self) -> bool:
        return True


def as_file(data: bytes) -> IO[bytes]:
    return cast(IO[bytes], data) if isinstance(data, _Mapped) else io.BytesIO(data)


def unpack(read: Callable[[], T], input_name: str) -> T:
    try:
        return read()
    except (zipfile.BadZipFile, gzip.BadGzipFile, zlib.error, EOFError, RuntimeError) as error:
        raise ValueError(
            f"{input_name} cannot be unpacked ({error}): get a fresh copy, or unpack it yourself."
        ) from None
