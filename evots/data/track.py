"""Whole recordings end to end, with the windows that a detector slides over them."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from evots.data.dataset import Annotations, Dataset, Floats, Indices, Mask
from evots.data.labels import class_indices
from evots.data.series import SeriesSet, as_numbers
from evots.data.text import listed
from evots.data.windows import run_bounds, window_starts


@dataclass(frozen=True, eq=False)
class Track:
    """Recording `i` is `signal[:, bounds[i]:bounds[i + 1]]`. Windows share these samples."""

    signal: Floats
    bounds: Indices
    window: int
    step: int

    @classmethod
    def of(cls, recordings: Sequence[Floats], window: int, step: int) -> "Track":
        """Each recording is `(channels, time)`."""
        bounds = np.cumsum([0, *(one.shape[1] for one in recordings)])
        return cls(np.ascontiguousarray(np.hstack(recordings), np.float64), bounds, window, step)

    @cached_property
    def starts(self) -> NDArray[np.int64]:
        if not len(starts := window_starts(self.bounds, self.window, self.step)):
            raise ValueError(
                f"The longest unbroken recording has {np.diff(self.bounds).max():,} samples, and "
                f"a window has {self.window:,}: give longer recordings, or fit a shorter window."
            )
        return starts.astype(np.int64)

    @cached_property
    def times(self) -> NDArray[np.int64]:
        """Each window's middle."""
        return self.starts + self.window // 2

    @cached_property
    def owners(self) -> Indices:
        """Each window's recording."""
        return self.recordings_at(self.starts)

    @cached_property
    def is_first(self) -> Mask:
        return np.asarray(np.diff(self.owners, prepend=-1) > 0)

    def recordings_at(self, positions: Indices) -> Indices:
        return self.bounds.searchsorted(positions, "right") - 1

    def windows(self, starts: NDArray[np.int64]) -> SeriesSet:
        return SeriesSet.windows(self.signal, starts, self.window)

    def events(self, data: Dataset, labels: Sequence[Any]) -> Annotations:
        """Where `data`, the source of the recordings, has these labels, numbered from 1."""
        marks = annotations_of(data)
        shifts = np.repeat(self.bounds[:-1], list(map(len, marks)))
        starts, stops = (
            np.concatenate([getattr(one, end) for one in marks]).astype(np.int64) + shifts
            for end in ("starts", "stops")
        )
        kinds = np.concatenate([class_indices(one.labels, labels) for one in marks]) + 1
        return Annotations(starts, stops, kinds.astype(np.int64)).take(kinds > 0)


def annotations_of(data: Dataset, input_name: str = "The data") -> Sequence[Annotations]:
    """A recording with one label has it throughout."""
    if data.annotations is not None:
        return data.annotations
    if data.y is None:
        raise ValueError(
            f"{input_name} has no labels that mark moments or spans: name the column with "
            "--label, or add a table of start,end,label."
        )
    lengths = (np.shape(one)[-1] for one in data.X)
    return [Annotations.within(n, [0], [n], [y]) for n, y in zip(lengths, data.y, strict=True)]


def labels_in(data: Dataset, asked: Sequence[Any], option: str) -> list[Any]:
    """The labels that were asked for, as the data has them."""
    own = (one.labels for one in annotations_of(data) if len(one))
    found = np.unique(np.concatenate(list(own) or [np.empty(0, np.str_)])).tolist()
    places = class_indices(list(map(str, asked)), found).tolist()
    if -1 in places:
        raise ValueError(
            f"Nothing is labelled {listed([str(asked[places.index(-1)])])}: give {option} some of "
            f"the data's labels, which are {listed(map(str, found)) or 'none'}."
        )
    return [found[place] for place in dict.fromkeys(places)]


def as_signals(X: Any) -> list[Floats]:
    """One recording, 1-D or `(channels, time)`, or a list of them, as a list of the second form."""
    is_many = np.ndim(X[0]) > 0 if isinstance(X, list | tuple) and X else np.ndim(X) == 3
    signals = [np.atleast_2d(as_numbers(one)) for one in (X if is_many else [X])]
    if any(one.ndim != 2 or len(one) != len(signals[0]) for one in signals) or not signals:
        raise ValueError("Each recording must be 1-D or (channels, time), with the same channels.")
    if all(len(one) > one.shape[1] > 0 for one in signals):
        raise ValueError(
            f"A recording has shape {signals[0].shape}, but must be (channels, time): transpose it."
        )
    return signals


def with_sample_labels(data: Dataset, y: Any) -> tuple[Annotations, ...]:
    """`y` has a label for each sample of each recording. A run of one label is one annotation."""
    rows = [y] if len(data) == 1 and len(y) and not np.ndim(next(iter(y))) else y
    if [np.shape(row) for row in rows] != [np.shape(one)[-1:] for one in data.X]:
        raise ValueError("y must have a label for each sample: give an array for each recording.")
    found = []
    for labels in map(np.asarray, rows):
        labels = labels.astype(np.str_) if labels.dtype == object else labels
        bounds = run_bounds((labels[1:] != labels[:-1]) & (labels == labels)[1:])
        bounds = np.union1d(bounds, np.flatnonzero(np.diff(labels == labels)) + 1)
        found.append(Annotations(bounds[:-1], bounds[1:], labels[bounds[:-1]]))
    return tuple(found)
