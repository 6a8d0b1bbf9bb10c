"""Labelled series as the search reads them, and the shapelets that it cuts from them."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike, NDArray

from evots.data.series import SeriesSet
from evots.engine.batch import Singles
from evots.engine.lowering import Integers
from evots.language.definition import Channel
from evots.model.scaling import scaled_singles

Doubles = NDArray[np.float64]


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
    """Sample `t` of channel `c` of the `i`th series is `samples[starts[i] + c * strides[i] + t]`.

    The series are shuffled so that any first few hold the classes in proportion. `indices`
    are their places in the user's data. Kernels may read a vector past the end of a series.
    A series counts for `label_weights[label]`.
    """

    samples: Singles
    starts: Integers
    strides: Integers
    lengths: Integers
    labels: Integers
    indices: Integers
    n_channels: int
    label_weights: Doubles

    def __len__(self) -> int:
        return len(self.labels)

    def take(self, chosen: NDArray[np.bool_]) -> "TrainingSet":
        names = ("starts", "strides", "lengths", "labels", "indices")
        return replace(self, **{name: getattr(self, name)[chosen] for name in names})

    def first(self, n_samples: int) -> "TrainingSet":
        """The first series, with about `n_samples` samples a channel, and of every class."""
        keep = self.lengths.cumsum() <= n_samples
        return self if keep.all() else self.take(_with_every_class(keep, self.labels))

    def channel_starts(self, channel: int) -> Integers:
        return self.starts + channel * self.strides

    @cached_property
    def classes(self) -> Integers:
        """The labels, renumbered to leave out the classes that are absent."""
        return np.unique(self.labels, return_inverse=True)[1].astype(np.int64)

    @cached_property
    def class_sizes(self) -> Integers:
        return np.bincount(self.classes).astype(np.int64)

    @cached_property
    def class_weights(self) -> Doubles:
        """The weight of a series in each of `classes`; empty if all weigh the same."""
        weights = self.label_weights[np.unique(self.labels)]
        return weights if np.ptp(weights) else weights[:0]

    @cached_property
    def x_log_x(self) -> Doubles:
        """`x * log2(x)` for every count of series, from which entropies are summed."""
        counts = np.arange(len(self) + 1.0)
        table: Doubles = counts * np.log2(np.maximum(counts, 1))
        return table


def as_training_set(
    series: SeriesSet,
    labels: ArrayLike,
    rng: np.random.Generator,
    channels: Sequence[Channel] | None = None,
    most: int | None = None,
    label_weights: Doubles | None = None,
) -> TrainingSet:
    """The series as equations see them through `channels`, with `labels` that count from 0.

    With `most`, only about that many are kept, of every class.
    """
    labels = np.asarray(labels, dtype=np.int64)
    order = _in_proportion(labels, rng)
    if most is not None:
        order = order[_with_every_class(np.arange(len(order)) < most, labels[order])]
    series, channels = series.take(order), channels or [Channel("")] * series.n_channels
    return TrainingSet(
        *scaled_singles(series, channels), series.lengths, labels[order], order, series.n_channels,
        np.ones(labels.max() + 1) if label_weights is None else label_weights,
    )  # fmt: skip


def _with_every_class(keep: NDArray[np.bool_], labels: Integers) -> NDArray[np.bool_]:
    keep[np.unique(labels, return_index=True)[1]] = True
    return keep


def _in_proportion(labels: Integers, rng: np.random.Generator) -> Integers:
    places = np.empty(len(labels))
    for label in np.unique(labels):
        members = np.flatnonzero(labels == label)
        places[members] = (rng.permutation(len(members)) + rng.random()) / len(members)
    return places.argsort(kind="stable").astype(np.int64)
