"""Say on stderr how far the reading of many files has come, if the caller wants that."""

import sys
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from typing import TypeVar

_IS_SHOWN = ContextVar("is_shown", default=False)
_MANY_FILES = 200
_TERMINAL_SECONDS, _LOG_SECONDS = 0.2, 5

T = TypeVar("T")


@contextmanager
def showing_progress() -> Iterator[None]:
    token = _IS_SHOWN.set(True)
    try:
        yield
    finally:
        _IS_SHOWN.reset(token)


def counted(files: Sequence[T]) -> Iterator[T]:
    return _counting(files) if _IS_SHOWN.get() else iter(files)


def _counting(files: Sequence[T]) -> Iterator[T]:
    """A terminal's line ends in a carriage return, so that whatever comes next replaces it."""
    end, pause = ("\r", _TERMINAL_SECONDS) if sys.stderr.isatty() else ("\n", _LOG_SECONDS)
    due, line = time.monotonic() + pause * (len(files) < _MANY_FILES), ""
    for number, file in enumerate(files):
        if (now := time.monotonic()) >= due:
            so_far = f": {number:,} done" if number else ""
            due, line = now + pause, f"Reading {len(files):,} files{so_far}."
            print(line, end=end, file=sys.stderr, flush=True)
        yield file
    if line and end == "\r":
        print(" " * len(line), end=end, file=sys.stderr, flush=True)
