"""What the text formats share: decoding, and the spellings of numbers."""

import re
from collections.abc import Iterable

import numpy as np
from numpy.typing import NDArray

MISSING = frozenset({"", "?", "nan", "-nan", "na", "n/a", "#n/a", "<na>", "null", "none"})
NUMBER = re.compile(r"[-+]?([0-9]+([.,][0-9]*)?|[.,][0-9]+)([eE][-+]?[0-9]+)?")
DATE_OR_CLOCK = re.compile(r"\d{1,4}([-/.])\w{1,3}\1\d{1,4}\b|.*\b\d\d?:\d\d|\d\d? \w{3,9} \d{4}")


def decode(data: bytes, origin: str) -> str:
    try:
        return data.decode("utf-8-sig")
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1
        raise ValueError(f"{origin}, line {line}: not UTF-8 text: save it as UTF-8.") from None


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
