"""Where the command writes: results on stdout, all else on stderr, and files with care."""

import io
import os
import re
import sys
from collections.abc import Iterable
from pathlib import Path

_SEALED_JSON = r'\s*\{(?=.*"format":\s*\d)(?=.*"checksum":\s*"[0-9a-f]{64}")'
# Each kind of file that the command writes: its name in words, and what every release's files of
# that kind begin with. An export's kind is its `--to`.
_KINDS = {
    "model": ("a model", _SEALED_JSON + r'(?=.*"equations":)'),
    "checkpoint": ("a checkpoint", _SEALED_JSON + r'(?=.*"state":\s*\{\s*"(seed|data)":)'),
    "report": ("a report", r"<!DOCTYPE html>(?=.*default-src 'none'; img-src data:).*\n\.figures "),
    "text": ("a text export", r"(Equations|Decision)[^\n]*\n  (?=.*\nInputs\n).*\nDefinitions\n"),
    "latex": ("a LaTeX export", r"\\documentclass.*\\newcommand\{\\modelline\}"),
    "python": ("a Python export", r'"""[^\n]*evolved by evots'),
    **dict.fromkeys(("c", "c-fixed"), ("a C header", r"/\*[^\n]*evolved by evots")),
}
_CHARACTERS_JUDGED = 2**22


def write_utf8() -> None:
    """Whatever the console claims, so that no label stops a command or depends on the machine."""
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding="utf-8", errors="backslashreplace")


def say(*lines: str) -> None:
    for line in lines:
        print(line, file=sys.stderr, flush=True)


def show(lines: Iterable[str]) -> None:
    sys.stdout.write("".join(f"{line}\n" for line in lines))
    sys.stdout.flush()


def one_line(text: object) -> str:
    """A user's text with line ends, tabs and terminal codes escaped."""
    if (text := str(text)).isprintable():
        return text
    return "".join(repr(c)[1:-1] if c < " " or "\x7f" <= c <= "\x9f" else c for c in str(text))


def checked_output(name: str, kind: str) -> Path:
    """A path where a file of this `kind` can be written, and would replace nothing of another."""
    from evots.data.atomic import is_stream  # not above, as its package would slow `--help`

    path = Path(name).expanduser()
    if path.is_dir() or name.endswith(("/", os.sep)):
        raise ValueError(f"{name or '.'} is a folder: give the name of a file in it.")
    if is_stream(path):
        return path
    folder = path.resolve().parent
    if not folder.is_dir():
        raise FileNotFoundError(f"Cannot write {name}: create the folder {folder} first.")
    description, opening = _KINDS[kind]
    if path.exists():
        with path.open(encoding="utf-8-sig", errors="replace") as file:
            content = file.read(_CHARACTERS_JUDGED)
        if content and not re.match(opening, content, re.DOTALL):
            raise ValueError(
                f"{name} is not {description} from evots, and would be lost: "
                "write to another file, or delete it first."
            )
    if not all(os.access(place, os.W_OK) for place in (path, folder) if place.exists()):
        raise PermissionError(f"Cannot write {name}: no permission. Choose another place.")
    return path
