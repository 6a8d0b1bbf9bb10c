"""Series with their labels, and what is known of where they came from."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import cache
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from evots.data import names
from evots.data.layout import Layout
from evots.data.series import unpadded_length
from evots.data.text import listed, quote

Floats = NDArray[np.float64]
Indices = NDArray[np.signedinteger[Any]]
Mask = NDArray[np.bool_]
Where = Callable[[int], str]

# Most stretches end in a few rows that fill no window, which is not worth a sentence.
_SHARE_WORTH_SAYING = 0.1


@dataclass(frozen=True, eq=False)
class Spans:
    """Window `i` covers the data rows `starts[i]:stops[i]`, counted from 0.

    The times of its first and last rows are spelled as in the file. `positions` counts samples
    instead of rows: lost ones too, and one id after another where the file interleaves them.
    `recordings` numbers the unbroken recordings: one id and group, and no break in time.
    """

    starts: Indices
    stops: Indices
    positions: Indices
    recordings: Indices
    start_times: NDArray[Any] | None = None
    end_times: NDArray[Any] | None = None

    def __len__(self) -> int:
        return len(self.starts)

    def take(self, chosen: Indices) -> "Spans":
        return Spans(*(_take(values, chosen) for values in vars(self).values()))

    @classmethod
    def joined(cls, parts: Sequence["Spans"]) -> "Spans":
        columns = zip(*(vars(part).values() for part in parts), strict=True)
        joined: list[Any] = [None if own[0] is None else np.concatenate(own) for own in columns]
        return cls(*joined)

    def describe(self, index: int) -> str:
        """One window's span for a person, who counts rows from 1."""
        rows = "rows " + spelled_rows(self.starts[index], self.stops[index])
        if self.start_times is None or self.end_times is None:
            return rows
        return f"{rows}, {self.start_times[index]} to {self.end_times[index]}"


@dataclass(frozen=True, eq=False)
class Annotations:
    """In one series, `labels[i]` holds for the samples `starts[i]:stops[i]`, counted from 0.

    They are in order of their starts, and may overlap. One of a single sample is a marker.
    """

    starts: Indices
    stops: Indices
    labels: NDArray[Any]

    @classmethod
    def within(
        cls, length: int, starts: ArrayLike, stops: ArrayLike, labels: ArrayLike
    ) -> "Annotations":
        """Those that touch a series of `length` samples, at the nearest whole samples."""
        starts, stops = (np.rint(ends).astype(np.intp) for ends in (starts, stops))
        stops = np.maximum(stops, starts + 1)
        kept = np.flatnonzero((starts < length) & (stops > 0))
        kept = kept[starts[kept].argsort(kind="stable")]
        return cls(starts[kept].clip(0), stops[kept].clip(0, length), np.asarray(labels)[kept])

    def __len__(self) -> int:
        return len(self.starts)

    @property
    def is_marker(self) -> Mask:
        markers: Mask = self.stops - self.starts == 1
        return markers

    def take(self, chosen: Indices | Mask) -> "Annotations":
        return Annotations(self.starts[chosen], self.stops[chosen], self.labels[chosen])

    def numbers(self, length: int) -> Indices:
        """For each sample its annotation, the shortest if it has several, or else -1."""
        numbers = np.full(length, -1, dtype=np.int32)
        for at in np.argsort(self.starts - self.stops, kind="stable").tolist():
            numbers[self.starts[at] : self.stops[at]] = at
        return numbers


NO_ANNOTATIONS = Annotations.within(0, [], [], np.empty(0, np.str_))


@dataclass(frozen=True, eq=False)
class Unseen:
    """The part of one label in a recording that lies in no window with that label.

    Of its `n_stretches`, the data rows `starts[i]:stops[i]` have no such window at all. In a
    folder, they are rows of `files[i]`.
    """

    label: Any
    starts: Indices
    stops: Indices
    n_stretches: int
    unseen_rows: int
    n_rows: int
    files: NDArray[Any] | None = None

    @property
    def share(self) -> float:
        return self.unseen_rows / self.n_rows

    def describe(self) -> str:
        rows = f"{self.share:.0%}" if self.share >= 0.01 else "under 1%"
        label = quote(str(self.label))
        if not len(self.starts):
            return f"No window stands for {rows} of the rows labelled {label}."
        first = spelled_rows(self.starts[0], self.stops[0], _take(self.files, 0))
        return (
            f"No window stands for {len(self.starts):,} of the {self.n_stretches:,} stretch(es) "
            f"labelled {label}, such as rows {first}; in all, {rows} of its rows have none."
        )


@dataclass(frozen=True, eq=False)
class Dataset:
    """`X` is `(series, time)`, `(series, channels, time)` or, for unequal lengths, a list.

    `y`, `ids`, `groups`, `spans`, `files` and `annotations` have an entry a series, or are None.
    `notes` says in sentences what the reader inferred. `unseen` has an entry for each label of a
    recording.
    """

    X: Floats | list[Floats] = field(repr=False)
    y: NDArray[Any] | None = field(default=None, repr=False)
    channel_names: tuple[str, ...] = ("x",)
    notes: tuple[str, ...] = ()
    ids: NDArray[Any] | None = None
    groups: NDArray[Any] | None = None
    spans: Spans | None = None
    layout: Layout = field(default_factory=Layout)
    rate: float | None = None  # Hz
    units: tuple[str, ...] = ()  # one for each channel, and "" where it is not known
    unseen: tuple[Unseen, ...] = ()
    files: NDArray[Any] | None = None
    annotations: tuple[Annotations, ...] | None = None
    # For each whole recording of a table, what turns its samples into rows and times.
    locators: tuple[Callable[[Indices, Indices], Spans], ...] | None = field(
        default=None, repr=False
    )

    def __post_init__(self) -> None:
        if not self.units:
            object.__setattr__(self, "units", ("",) * len(self.channel_names))

    def __len__(self) -> int:
        return len(self.X)

    def __repr__(self) -> str:
        classes = "no labels" if self.y is None else f"{len(np.unique(self.y))} classes"
        return f"<Dataset: {len(self)} series of {', '.join(self.channel_names)}; {classes}>"

    def describe_unseen(self) -> list[str]:
        """A sentence for each label of which the windows miss a whole stretch, or many rows."""
        return [
            part.describe()
            for part in self.unseen
            if len(part.starts) or part.share >= _SHARE_WORTH_SAYING
        ]

    def take(self, indices: ArrayLike) -> "Dataset":
        """The series at `indices`, or where a mask is true."""
        chosen = np.arange(len(self))[np.asarray(indices) if np.size(indices) else slice(0)]
        return replace(
            self,
            X=[self.X[index] for index in chosen] if isinstance(self.X, list) else self.X[chosen],
            y=_take(self.y, chosen),
            ids=_take(self.ids, chosen),
            groups=_take(self.groups, chosen),
            spans=None if self.spans is None else self.spans.take(chosen),
            files=_take(self.files, chosen),
            annotations=self.annotations and tuple(self.annotations[index] for index in chosen),
            locators=self.locators and tuple(self.locators[index] for index in chosen),
        )

    def spans_within(self, index: int, starts: Indices, stops: Indices) -> Spans:
        """Where the samples `starts:stops` of one whole recording lie in its file."""
        if self.locators is not None:
            return self.locators[index](starts, stops)
        # Positions only tell which windows overlap, so the recordings may lie far apart.
        return Spans(starts, stops, starts + (index << 32), np.full(len(starts), index))

    def check_whole(self) -> None:
        if self.spans is not None and self.locators is None:
            raise ValueError(
                "The data is cut into windows, but events are found in whole recordings: pass the "
                "path itself, or read it with evots.data.load_recordings."
            )

    def noting(self, *notes: str) -> "Dataset":
        """With these notes before its own."""
        return replace(self, notes=(*notes, *self.notes))


def spelled_rows(start: int, stop: int, file: str | None = None) -> str:
    """The rows `start:stop` for a person, who counts from 1."""
    return f"{start + 1}-{stop}" + (f" of {file}" if file else "")


def _take(values: NDArray[Any] | None, chosen: Any) -> Any:
    return None if values is None else values[chosen]


@cache
def default_channel_names(count: int) -> tuple[str, ...]:
    return ("x",) if count == 1 else tuple(f"x{index + 1}" for index in range(count))


def are_unnamed(channels: Sequence[str]) -> bool:
    return set(channels) == set(default_channel_names(len(channels)))


def channel_order(found: Sequence[str], wanted: Sequence[str], input_name: str) -> list[int] | None:
    """Where each wanted channel is among those found, or None if they go by place.

    Names that are only x1, x2, ... say nothing, and nor does that of a lone channel.
    """
    if len(found) < 2 or tuple(found) == tuple(wanted):
        return None
    if not set(map(names.key, wanted)) <= set(map(names.key, found)):
        found, wanted = names.without_units(found)[0], names.without_units(wanted)[0]
    keys = [names.key(name) for name in found]
    missing = [name for name in wanted if names.key(name) not in keys]
    if (missing and are_unnamed(wanted)) or (are_unnamed(found) and set(found) != set(wanted)):
        return None
    if missing:
        raise ValueError(
            f"{input_name} has no channel {listed(missing)} for the model: its channels are "
            f"{listed(found)}."
        )
    if len(set(found)) < len(found):
        raise ValueError(f"{input_name} repeats a channel's name: give each its own.")
    return [found.index(name) if name in found else keys.index(names.key(name)) for name in wanted]


def public_form(series: Floats | Sequence[Floats], where: Where | None) -> Floats | list[Floats]:
    """`(channels, time)` arrays as `Dataset.X`.

    `where(i)` names series `i` if it has no samples. With None, it stays for a model to judge.
    """
    if not (isinstance(series, np.ndarray) and not np.isnan(series[:, :, -1]).all(axis=1).any()):
        series = [_without_padding(one, index, where) for index, one in enumerate(series)]
        if len({one.shape for one in series}) > 1:
            return [one[0] if len(one) == 1 else one for one in series]
    block = np.ascontiguousarray(series)
    return block[:, 0] if block.shape[1] == 1 else block


def _without_padding(series: Floats, index: int, where: Where | None) -> Floats:
    if series.size and not math.isnan(series[0, -1]):
        return series
    if not (length := unpadded_length(series)) and where:
        raise ValueError(f"{where(index)}: the series has no samples: remove it.")
    return series[:, : length or None]


def check_channels(found: Sequence[str], expected: Sequence[str], input_name: str) -> None:
    if len(found) != len(expected):
        raise ValueError(
            f"{input_name} has {len(found)} channel(s) ({listed(found)}), but the model takes "
            f"{len(expected)}: give it data like its training data."
        )
