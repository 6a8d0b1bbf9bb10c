"""What .ts and .arff share: a header of @ lines, and then a series a line."""

from collections.abc import Iterator
from dataclasses import dataclass, field

import numpy as np

from evots.data.dataset import Dataset, Floats, default_channel_names, public_form
from evots.data.labels import (
    check_not_continuous,
    every_label,
    factorise,
)
from evots.data.layout import Layout
from evots.data.limits import check_values
from evots.data.text import decode, quote

Lines = Iterator[tuple[str, str]]


@dataclass
class Cases:
    """The series of one file, gathered line by line."""

    input_name: str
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
        check_values(self.n_values, self.input_name)
        series = np.full((len(channels), length), np.nan)
        for row, samples in zip(series, channels, strict=True):
            row[: len(samples)] = samples
        self.series.append(series)
        self.labels.append(label)
        self.places.append(where)

    def dataset(self, declared: list[str], need_labels: bool) -> Dataset:
        if not self.n_channels or not self.series:
            raise ValueError(f"{self.input_name} has no series after @data.")
        where, count = self.places.__getitem__, len(self.labels)
        spellings = self.labels + declared
        codes, classes = factorise(np.arange(len(spellings)), spellings)
        codes, allowed = codes[:count], codes[count:]
        y = None
        if codes.min() >= 0 or (need_labels and codes.max() >= 0):
            y = every_label(codes, classes, where)
            if not declared:
                check_not_continuous(classes, count, self.input_name)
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


def numbered_lines(data: bytes, input_name: str) -> Lines:
    """Each line that is not blank or a comment, after its place in the file."""
    for number, line in enumerate(decode(data, input_name).splitlines(), 1):
        if (line := line.strip()) and not line.startswith(("#", "%")):
            yield f"{input_name}, line {number}", line


def header_lines(lines: Lines, input_name: str) -> Lines:
    for where, line in lines:
        if line.lower().partition("%")[0].strip() == "@data":
            return
        if not line.startswith("@"):
            raise ValueError(f"{where}: expected a header line that starts with @, or @data.")
        yield where, line
    raise ValueError(f"{input_name} has no @data line, so it holds no series.")
