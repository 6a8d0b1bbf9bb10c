"""Where the command writes: results on stdout, all else on stderr, and files with care."""

import os
import sys
from collections.abc import Iterable
from pathlib import Path

INTERRUPTED = 130
# Files that no model or page is saved as, and that a dataset's name or folder may stand for.
_DATA_SUFFIXES = (".ts", ".tsv", ".arff", ".csv", ".parquet", ".npz", ".npy", ".zip", ".gz")


def say(*lines: str) -> None:
    for line in lines:
        print(line, file=sys.stderr, flush=True)


def show(lines: Iterable[str]) -> None:
    sys.stdout.write("".join(f"{line}\n" for line in lines))
    sys.stdout.flush()


def one_line(text: object) -> str:
    """A user's text with line ends, tabs and terminal codes escaped."""
    return "".join(repr(c)[1:-1] if c < " " or "\x7f" <= c <= "\x9f" else c for c in str(text))


def checked_output(name: str, inputs: Iterable[str | None]) -> Path:
    """A path that can be written and is no input, found out before any long work."""
    path = Path(name).expanduser()
    if path.is_dir() or name.endswith(("/", os.sep)):
        raise ValueError(f"{name or '.'} is a folder: give the name of a file in it.")
    folder = path.resolve().parent
    if not folder.is_dir():
        raise FileNotFoundError(f"Cannot write {name}: create the folder {folder} first.")
    if path.is_file():
        sources = [Path(source).expanduser() for source in inputs if source]
        if any(source.exists() and source.samefile(path) for source in sources):
            raise ValueError(f"{name} is an input, and would be lost: write to another file.")
        is_part = path.stem.upper().endswith(("TRAIN", "TEST")) and path.suffix in ("", ".txt")
        if is_part or path.suffix.lower() in _DATA_SUFFIXES:
            raise ValueError(f"{name} looks like data, and would be lost: write to another file.")
    is_device = path.exists() and not path.is_file()
    needed = [path] * path.exists() + [folder] * (not is_device)
    if not all(os.access(place, os.W_OK) for place in needed):
        raise PermissionError(f"Cannot write {name}: no permission. Choose another place.")
    return path
