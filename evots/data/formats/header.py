"""The top of a text table: its separator, its column names, and where its data starts."""

import csv
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from itertools import filterfalse, islice, pairwise
from statistics import median_low

from evots.data import names
from evots.data.limits import MAX_LINE_BYTES, check_columns, check_line
from evots.data.text import DATE_OR_CLOCK, NUMBER, decode, grouped_by, is_missing

SPACES = " "
_SEPARATORS = "\t;|,"
TERMINATOR = r";[ \t]*(?![^\r\n])"
_TERMINATOR = re.compile(TERMINATOR)
_HEAD_LINES = 200
_HEAD_BYTES = 2**16
# So many numbers rarely rise all the way by chance.
_LONG_ROW = 8

Row = list[str]


@dataclass(frozen=True)
class Header:
    """`lines` lines, of `size` bytes in all, come before the data."""

    separator: str
    names: list[str]
    is_named: bool
    lines: int
    size: int
    decimal_comma: bool
    zero_padded: set[int]
    notes: list[str]
    # Whether the rows end in a semicolon that separates nothing.
    is_terminated: bool = False


def split_rows(lines: Iterable[str], separator: str, input_name: str) -> Iterator[tuple[int, Row]]:
    """The rows that are not blank, each after the number of its first line."""
    if separator != ";":
        lines = (_TERMINATOR.sub("", line) if ";" in line else line for line in lines)
    if separator == SPACES:
        lines = (" ".join(line.split()) for line in lines)
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True)
    number = 1
    try:
        for row in reader:
            if any(cells := [cell.strip() for cell in row]):
                yield number, cells
            number = reader.line_num + 1
    except csv.Error as error:
        raise ValueError(
            f"{input_name}, line {number}: not a table's row ({error}): check its quotes."
        ) from None


def read_header(data: bytes, input_name: str) -> Header:
    raw = _first_lines(data, input_name)
    if not decode(b"".join(raw), input_name).strip():
        raise ValueError(f"{input_name} is empty.")
    lines = [decode(line, input_name) for line in raw]
    is_terminated = _are_terminated(lines)
    separator = _separator([_TERMINATOR.sub("", one) for one in lines] if is_terminated else lines)
    rows = list(split_rows(lines, separator, input_name))
    check_columns(max((len(row) for _, row in rows), default=0), input_name)
    counts = [0 if row[0].startswith("# ") else _count_values(row) for _, row in rows]
    if not any(counts):
        raise ValueError(f"{input_name} has no rows of numbers: check that it is the right file.")
    usual = median_low([count for count in counts if count][-5:])
    solid = next(index for index, count in enumerate(counts) if count >= usual)
    top = _names_row([row for _, row in rows], counts, solid)
    first = next((i for i in range(0 if top is None else top + 1, len(rows)) if counts[i]), None)
    if first is None:
        raise ValueError(f"{input_name} has a header but no rows of numbers.")
    line, sample = rows[first]
    columns = [str(index + 1) for index in range(len(sample))]
    if top is not None:
        columns = _column_names(rows[top][1], sample)
    skipped = [str(number) for index, (number, _) in enumerate(rows[:first]) if index != top]
    note = f"Skipped line{'s' * (len(skipped) > 1)} {', '.join(skipped)}: not data."
    cells = (cell for _, row in rows[first:] for cell in row)
    return Header(
        separator,
        columns,
        is_named=top is not None,
        lines=line - 1,
        size=sum(map(len, raw[: line - 1])) or 3 * raw[0].startswith(b"\xef\xbb\xbf"),
        decimal_comma=separator != "," and _has_decimal_commas(cells, separator),
        zero_padded={
            at
            for _, row in rows[first:]
            for at, cell in enumerate(row)
            if cell[:1] == "0" and cell[1:].isdigit()
        },
        notes=[note] if skipped else [],
        is_terminated=is_terminated or (separator != ";" and any(map(_TERMINATOR.search, lines))),
    )


def noting_decimal_commas(header: Header, rows: bytes, input_name: str) -> Header:
    """A stream may open with whole numbers, and show its decimal mark only in later `rows`."""
    if header.decimal_comma or header.separator == "," or b"," not in rows:
        return header
    lines = (decode(line, input_name) for line in _first_lines(rows, input_name))
    cells = (cell for _, row in split_rows(lines, header.separator, input_name) for cell in row)
    return replace(header, decimal_comma=_has_decimal_commas(cells, header.separator))


def _first_lines(data: bytes, input_name: str) -> list[bytes]:
    """Enough whole lines to judge by, however long each is."""
    size = _HEAD_BYTES
    while True:
        lines = data[:size].splitlines(keepends=True)
        check_line(max(map(len, lines), default=0), input_name)
        if size >= len(data):
            return lines[:_HEAD_LINES]
        if len(lines) > 8 or (size > MAX_LINE_BYTES and len(lines) > 2):
            return lines[:-1][:_HEAD_LINES]
        size *= 4


def _are_terminated(lines: list[str]) -> bool:
    """Whether semicolons only end the rows. A column such as 1,5; has decimal commas instead."""
    rows = [line.strip() for line in lines if re.search(r"\w", line)]
    ended = [row[:-1] for row in rows[-6:] if row.endswith(";")]
    if 2 * len(ended) < len(rows[-6:]) or any(";" in row for row in ended):
        return False
    is_named_so = any("," in row and not NUMBER.fullmatch(row.rstrip(";")) for row in rows[:1])
    return is_named_so or any(re.search("[,\t| ]", r) and not NUMBER.fullmatch(r) for r in ended)


def _separator(lines: list[str]) -> str:
    sniffer = csv.Sniffer()
    # A comma comes last, since beside another separator it is a decimal mark.
    sniffer.preferred = list(_SEPARATORS)

    def sniff(line: str) -> str:
        try:
            return sniffer.sniff(line[:500].strip(" \r\n"), _SEPARATORS).delimiter
        except csv.Error:
            return SPACES

    # Line by line and from the end, so that titles and rows of unequal length have no say.
    filled = (line for line in reversed(lines) if re.search(r"\w", line))
    return max((votes := Counter(map(sniff, islice(filled, 5)))) or SPACES, key=votes.__getitem__)


def _count_values(row: Row) -> int:
    odd = filterfalse(NUMBER.fullmatch, row)
    plain = (cell.replace("\N{MINUS SIGN}", "-").strip("()-") for cell in odd)
    numbers = len(row) - sum(
        not (cell and (NUMBER.fullmatch(cell) or is_missing(cell))) for cell in plain
    )
    # Many dates or clock times in a row are the names of its columns.
    times = 0 if numbers else sum(bool(DATE_OR_CLOCK.match(cell[:60])) for cell in row)
    return numbers + (times if times < 3 else 0)


def _names_row(rows: list[Row], counts: list[int], solid: int) -> int | None:
    """The row of column names. Titles, units and group names have fewer distinct words."""
    for index in range(solid + 1):
        if _numbers_its_columns(rows[index], rows[index + 1 :]):
            return index
    width = sum(map(bool, rows[solid]))
    wordy = [
        index
        for index, row in enumerate(rows[:solid])
        if 2 * counts[index] < len(row)
        and 2 * sum(map(bool, row)) > width
        and not (row[0].startswith("#") and len(_column_names(row, [])) != len(rows[solid]))
    ]

    def merit(index: int) -> tuple[int, bool]:
        return len(set(rows[index]) - {""}), any(names.role(cell)[0] for cell in rows[index])

    return max(wordy, key=merit, default=None)


def _numbers_its_columns(row: Row, below: list[Row]) -> bool:
    """Whether a row such as `label,0,1,2` names the columns rather than holding a series."""

    def numbers(cells: Row) -> list[float]:
        return [float(cell.replace(",", ".")) for cell in cells if NUMBER.fullmatch(cell)]

    def counts_up(values: list[float]) -> bool:
        return len(values) > 2 and all(b - a == 1 for a, b in pairwise(values))

    def rises(values: list[float]) -> bool:
        return len(values) > 1 and all(a < b for a, b in pairwise(values))

    if not below or not rises(values := numbers(row)):
        return False
    following = numbers(below[0])
    like_an_axis = len(values) >= _LONG_ROW and not rises(following)
    for index, cell in enumerate(row):
        is_name = names.role(cell)[0] or (like_an_axis and cell.isalpha() and not is_missing(cell))
        if is_name and not any(cell in other[index : index + 1] for other in below):
            return True
    spelled_whole = all(cell.isdigit() for cell in row if NUMBER.fullmatch(cell))
    if not (spelled_whole and values[0] in (0, 1) and counts_up(values)) or counts_up(following):
        return False
    # A short row such as 1,2,3 may well be data.
    names_like = values[0] == 0 or len(values) < len(row)
    return len(values) >= _LONG_ROW or (
        names_like and not all(one.is_integer() for one in following)
    )


def _column_names(row: Row, sample: Row) -> list[str]:
    # numpy.savetxt writes its header as a comment.
    columns = (
        row[1:]
        if row[0] == "#" and len(row) != len(sample)
        else [row[0].removeprefix("# "), *row[1:]]
    )
    if not sample or any(columns[len(sample) :]) or any(sample[len(columns) :]):
        return columns
    # Only one of the two ends in a separator.
    return (columns + [""] * len(sample))[: len(sample)]


def _has_decimal_commas(cells: Iterable[str], separator: str) -> bool:
    return any(
        "," in cell
        and NUMBER.fullmatch(cell)
        and (separator == ";" or not re.fullmatch(grouped_by(","), cell))
        for cell in cells
    )
