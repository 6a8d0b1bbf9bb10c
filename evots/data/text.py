"""What the text formats share: decoding, and the spellings of numbers."""

import codecs
import re
from collections.abc import Iterable

import numpy as np
from numpy.typing import NDArray

MISSING = frozenset({"", "?", "nan", "-nan", "na", "n/a", "#n/a", "<na>", "null", "none"})
NUMBER = re.compile(r"[-+]?([0-9]+([.,][0-9]*)?|[.,][0-9]+)([eE][-+]?[0-9]+)?")
DATE_OR_CLOCK = re.compile(r"\d{1,4}([-/.])\w{1,3}\1\d{1,4}\b|.*\b\d\d?:\d\d|\d\d? \w{3,9} \d{4}")
# What spreadsheets and loggers write. Among more, a table's few letters are too little to go by.
_ENCODINGS = "utf-8 utf-16 utf-16-le utf-16-be utf-32 cp1252 cp932 cp949 gb18030"
_BYTES_AT_ONCE = 2**18


def as_utf8(data: bytes, input_name: str) -> tuple[bytes, list[str]]:
    """Text in any usual encoding as UTF-8, with a note if it was not. UTF-8 is not copied."""
    if (type(data) is bytes and data.isascii() and 0 not in data[:2]) or _is_utf8(data):
        return data, []
    import chardet

    text = bytes(data).partition(bytes(8))[0]  # A logger may leave a tail of NULs.
    found = chardet.detect(text, max_bytes=len(data), include_encodings=_ENCODINGS.split())
    try:
        encoding = found["encoding"] or "utf-8"
        return str(data, encoding).encode(), [f"Read the text as {encoding}."]
    except UnicodeError:
        raise ValueError(f"{input_name} is not text: save it as CSV, in UTF-8.") from None


def _is_utf8(data: bytes) -> bool:
    decoder = codecs.getincrementaldecoder("utf-8")()
    try:
        for start in range(0, len(data), _BYTES_AT_ONCE):
            decoder.decode(
                data[start : start + _BYTES_AT_ONCE], start + _BYTES_AT_ONCE >= len(data)
            )
    except UnicodeDecodeError:
        return False
    return data[:2].count(0) != 1  # Plain letters in UTF-16 pass for UTF-8 with NULs between.


def decode(data: bytes, input_name: str) -> str:
    return str(as_utf8(data, input_name)[0], "utf-8-sig")


def grouped_by(mark: str) -> str:
    """The pattern of numbers in which `mark` may separate thousands."""
    return f"[-+]?[1-9][0-9]{{0,2}}({mark}[0-9]{{3}})+"


def is_missing(cell: str) -> bool:
    return cell.strip().lower() in MISSING


def parse_numbers(cells: list[str], where: str) -> NDArray[np.float64]:
    """The samples in `cells`. A missing one is NaN, so that later ones keep their places."""
    try:
        values = np.array(cells, dtype=np.float64)
    except ValueError:
        values = np.array([_parse_number(cell, where) for cell in cells])
    if np.isinf(values).any():
        raise ValueError(f"{where}: a sample is infinite: write a number, or ? for a gap.")
    return values


def _parse_number(cell: str, where: str) -> float:
    try:
        return np.nan if is_missing(cell) else float(cell)
    except ValueError:
        raise ValueError(
            f"{where}: {quote(cell)} is not a number: correct it, or write ? for a gap."
        ) from None


def quote(text: str) -> str:
    """Users' text, short and on one line, for a message."""
    return repr(text if len(text) <= 40 else text[:37] + "...")


def listed(names: Iterable[str]) -> str:
    quoted = [quote(name) for name in names]
    return ", ".join(quoted if len(quoted) <= 12 else [*quoted[:3], "...", *quoted[-2:]])
