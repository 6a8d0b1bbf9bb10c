"""The .ts format of the UCR and UEA archives, and what it shares with .arff."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field

import numpy as np

from evots.data.dataset import Dataset, Floats, default_channel_names, public_form
from evots.data.labels import (
    check_not_continuous,
    check_one_spelling,
    every_label,
    factorise,
    regression_error,
)
from evots.data.layout import Layout
from evots.data.limits import check_values
from evots.data.text import NUMBER, decode, parse_numbers, quote

Lines = Iterator[tuple[str, str]]

_PAIR = re.compile(r"\(([^(),]*),([^(),]*)\)")


@dataclass
class Cases:
    """The series of one file, gathered line by line."""

    origin: str
    n_channels: int | None = None
    series: list[Floats] = field(default_factory=list)
    labels: list[str] = field(default_factory=list)
    places: list[str] = field(default_factory=list)
    n_values: int = 0

    def add(self, where: str, channels: list[Floats], label: str) -> None:
        self.n_channels = self.n_channels or len(channels)
        if len(channels) != self.n_channels or not channels:
            raise ValueError(
                f"{where}: expected {self.n_channels or 1} channel(s) but found {len(channels)}: "
                "complete the line, with its label, or remove it."
            )
        length = max(map(len, channels))
        self.n_values += length * len(channels)
        check_values(self.n_values, self.origin)
        series = np.full((len(channels), length), np.nan)
        for row, samples in zip(series, channels, strict=True):
            row[: len(samples)] = samples
        self.series.append(series)
        self.labels.append(label)
        self.places.append(where)

    def dataset(self, declared: list[str], need_labels: bool) -> Dataset:
        if not self.n_channels or not self.series:
            raise ValueError(f"{self.origin} has no series after @data.")
        where, count = self.places.__getitem__, len(self.labels)
        spellings = self.labels + declared
        codes, classes = factorise(np.arange(len(spellings)), spellings)
        codes, allowed = codes[:count], codes[count:]
        y = None
        if codes.min() >= 0 or (need_labels and codes.max() >= 0):
            y = every_label(codes, classes, where)
            if not declared:
                check_not_continuous(classes, count, self.origin)
            elif not (fits := np.isin(codes, allowed)).all():
                stray = int(fits.argmin())
                raise ValueError(
                    f"{where(stray)}: the label {quote(self.labels[stray])} is not among those "
                    "that the header declares: correct one of the two."
                )
        names = default_channel_names(self.n_channels)
        layout = Layout(length=max(one.shape[1] for one in self.series))
        X = public_form(self.series, where if need_labels else None)
        return Dataset(X, y, names, layout=layout)


def read_ts(data: bytes, origin: str, need_labels: bool) -> Dataset:
    lines = numbered_lines(data, origin)
    header: dict[str, list[str]] = {}
    for where, line in header_lines(lines, origin):
        tag, *words = line.split()
        header[tag.lower()] = words
        if tag.lower() == "@targetlabel" and _is_true(words):
            raise regression_error(where, "@targetLabel true")
    if "@classlabel" not in header and "@targetlabel" not in header:
        raise ValueError(f"{origin} lacks @classLabel: add it, with true or false, above @data.")
    labelled = _is_true(header.get("@classlabel", []))
    dimensions = "".join(header.get("@dimensions", []))
    cases = Cases(origin, int(dimensions) if dimensions.isdecimal() else None)
    stamped = _is_true(header.get("@timestamps", []))
    length = "".join(header.get("@serieslength", []))
    fixed = _is_true(header.get("@equallength", [])) and length.isdecimal() and not stamped
    for where, line in lines:
        # The colons of a timestamp are inside its brackets.
        fields = re.split(r":(?![^()]{0,100}\))", line) if stamped else line.split(":")
        label = fields.pop() if labelled or not fields[-1].strip() else ""
        if stamped:
            channels = _aligned(fields, where)
        else:
            channels = [parse_numbers(text.split(","), where) for text in fields]
        cases.add(where, channels, label)
        if fixed and (odd := {len(one) for one in channels} - {len(cases.series[0][0])}):
            raise ValueError(
                f"{where}: a channel has {odd.pop()} samples, the first series has "
                f"{len(cases.series[0][0])} and the header says {length}: "
                "correct the line, or write @equalLength false."
            )
    return cases.dataset(_declared(header.get("@classlabel", [])[1:], cases), need_labels)


def _declared(words: list[str], cases: Cases) -> list[str]:
    """The header's classes, and those that aeon declares so: in lower case, and word by word."""
    folded = {word.casefold() for word in words}
    labels = set(cases.labels) - set(words)
    loose = sorted(one for one in labels if one and set(one.casefold().split()) <= folded)
    if loose:
        codes, classes = factorise(np.arange(len(cases.labels)), cases.labels)
        check_one_spelling(codes, classes, cases.places.__getitem__)
    return words + loose


def _is_true(words: list[str]) -> bool:
    return bool(words) and words[0].lower() == "true"


def _aligned(fields: list[str], where: str) -> list[Floats]:
    """Channels of `(time,value)` pairs, lined up on the times that any of them has."""
    channels: list[dict[str, str]] = []
    for text in fields:
        pairs = _PAIR.findall(text)
        channels.append({stamp.strip(): value for stamp, value in pairs})
        if _PAIR.sub("", text).strip(", ") or len(channels[-1]) < len(pairs):
            raise ValueError(f"{where}: expected (time,value) pairs, with each time once.")
    stamps = list(dict.fromkeys(stamp for channel in channels for stamp in channel))
    if all(map(NUMBER.fullmatch, stamps)):
        stamps.sort(key=float)
    elif all(re.match(r"\d{4}-\d\d-\d\d", stamp) for stamp in stamps):
        stamps.sort()
    return [parse_numbers([one.get(stamp, "") for stamp in stamps], where) for one in channels]


def numbered_lines(data: bytes, origin: str) -> Lines:
    """Each line that is not blank or a comment, after its place in the file."""
    for number, line in enumerate(decode(data, origin).splitlines(), 1):
        if (line := line.strip()) and not line.startswith(("#", "%")):
            yield f"{origin}, line {number}", line


def header_lines(lines: Lines, origin: str) -> Lines:
    for where, line in lines:
        if line.lower().partition("%")[0].strip() == "@data":
            return
        if not line.startswith("@"):
            raise ValueError(f"{where}: expected a header line that starts with @, or @data.")
        yield where, line
    raise ValueError(f"{origin} has no @data line, so it holds no series.")
