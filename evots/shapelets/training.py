"""Labelled series as the search reads them, and the shapelets that it cuts from them."""

from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike, NDArray

from evots.shapelets.lanes import LANES

Floats = NDArray[np.float32]
Integers = NDArray[np.int64]


@dataclass(frozen=True)
class Shapelet:
    """`length` samples of training series `series`, from `position` on, and their best split.

    `values` are z-normalised. `gain` is in bits. `gap` is the mean distance of the series
    beyond `threshold`, less that of those within it.
    """

    series: int
    channel: int
    position: int
    length: int
    threshold: float
    gain: float
    gap: float
    values: tuple[float, ...] = field(repr=False)

    @property
    def rank(self) -> tuple[float, ...]:
        """Higher is better. No two tie, so the order in which they are found cannot matter."""
        return self.gain, self.gap, -self.length, -self.channel, -self.series, -self.position


@dataclass(frozen=True, eq=False)
class TrainingSet:
    """Sample `t` of channel `c` of the `i`th series is `samples[starts[i] + c * lengths[i] + t]`.

    The series are shuffled so that any first few hold the classes in proportion. `indices`
    are their places in the user's data.
    """

    samples: Floats
    starts: Integers
    lengths: Integers
    labels: Integers
    indices: Integers
    n_channels: int

    def __len__(self) -> int:
        return len(self.labels)

    def take(self, chosen: NDArray[np.bool_] | slice) -> "TrainingSet":
        names = ("starts", "lengths", "labels", "indices")
        return replace(self, **{name: getattr(self, name)[chosen] for name in names})

    def first(self, n_samples: int) -> "TrainingSet":
        """The first series, with about `n_samples` samples a channel, and of every class."""
        keep = self.lengths.cumsum() <= n_samples
        keep[np.unique(self.labels, return_index=True)[1]] = True
        return self if keep.all() else self.take(keep)

    def channel_starts(self, channel: int) -> Integers:
        return self.starts + channel * self.lengths

    @cached_property
    def classes(self) -> Integers:
        """The labels, renumbered to leave out the classes that are absent."""
        return np.unique(self.labels, return_inverse=True)[1].astype(np.int64)

    @cached_property
    def class_sizes(self) -> Integers:
        return np.bincount(self.classes).astype(np.int64)

    @cached_property
    def x_log_x(self) -> NDArray[np.float64]:
        """`x * log2(x)` for every count of series, from which entropies are summed."""
        counts = np.arange(len(self) + 1.0)
        return counts * np.log2(np.maximum(counts, 1))


def as_training_set(
    series: Iterable[ArrayLike], labels: ArrayLike, rng: np.random.Generator
) -> TrainingSet:
    """`series` are scaled, gap-free and `(channels, time)` or 1-D; `labels` count from 0."""
    arrays = [np.atleast_2d(one) for one in series]
    labels = np.asarray(labels, dtype=np.int64)
    order = _in_proportion(labels, rng)
    # The distance kernel reads whole vectors, which may reach past the last sample.
    parts = [*(arrays[index].ravel() for index in order), np.zeros(LANES)]
    lengths = np.array([arrays[index].shape[1] for index in order], dtype=np.int64)
    n_channels = len(arrays[0])
    starts = (lengths.cumsum() - lengths) * n_channels
    samples = np.concatenate(parts, dtype=np.float32)
    return TrainingSet(samples, starts, lengths, labels[order], order, n_channels)


def _in_proportion(labels: Integers, rng: np.random.Generator) -> Integers:
    places = np.empty(len(labels))
    for label in np.unique(labels):
        members = np.flatnonzero(labels == label)
        places[members] = (rng.permutation(len(members)) + rng.random()) / len(members)
    return places.argsort(kind="stable").astype(np.int64)
