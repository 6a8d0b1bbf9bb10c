"""What `fit` was given, checked once and in one form."""

import math
import numbers
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.utils.validation import column_or_1d

from evots.data import frames
from evots.data.dataset import Dataset, Spans, default_channel_names
from evots.data.layout import Layout
from evots.data.series import SeriesSet, as_series, check_axes
from evots.gp.checks import encode_labels

# Each class of a recording is held out in this many stretches.
_STRETCHES = 8


@dataclass(frozen=True)
class Given:
    series: SeriesSet
    classes: NDArray[Any]
    y: NDArray[np.intp]  # positions in `classes`
    names: tuple[str, ...]
    units: tuple[str, ...]
    groups: NDArray[np.intp] | None
    spans: Spans | None
    layout: Layout


def checked(
    X: Any, y: Any, channel_names: Sequence[str] | None = None, groups: Any = None,
    rate: float | None = None, units: Sequence[str] | None = None,
) -> Given:  # fmt: skip
    """What the arguments leave out, a Dataset or a DataFrame brings."""
    spans, layout = None, Layout()
    if isinstance(X, Dataset):
        y, groups = X.y if y is None else y, X.groups if groups is None else groups
        rate, units = X.rate if rate is None else rate, X.units if units is None else units
        channel_names = X.channel_names if channel_names is None else channel_names
        X, spans, layout = X.X, X.spans, X.layout
    elif frames.is_frame(X) and (
        frames.channel_columns(X) is None
        or (X.index.nlevels > 1 and np.shape(y)[:1] == (len(X),))  # a label for each row
    ):
        if columns := frames.sample_names(X):
            layout = Layout("wide", columns=columns, length=len(columns))
        X = frames.as_rows(X)
    elif channel_names is None and (found := frames.channel_columns(X)) is not None:
        channel_names = frames.names_of(found)
    series = as_series(X, is_padded=spans is None)
    usual = default_channel_names(series.n_channels)
    if channel_names is None or len(channel_names) != len(usual):
        check_axes(series)
    if layout.epochs:  # They are aligned on their markers, so they may not be cut anew.
        spans = None
    if y is not None and np.asarray(y).shape[1:] == (1,):
        y = column_or_1d(y, warn=True)
    names = usual if channel_names is None else tuple(map(str, channel_names))
    if len(names) != len(usual) or len(set(names)) != len(usual):
        raise ValueError(
            f"channel_names must be {len(usual)} different name(s), not {channel_names!r}."
        )
    if rate is not None and not (isinstance(rate, numbers.Real) and 0 < float(rate) < math.inf):
        raise ValueError(f"rate must be the samples a second, such as 50, not {rate!r}.")
    units = _units(units, len(names))
    layout = layout.replace(units=units if any(units) else ())
    return Given(
        series, *encode_labels(y, len(series)), names, units, _groups(groups, len(series)), spans,
        layout.replace(rate=None if rate is None else float(rate)),
    )  # fmt: skip


def _units(units: Sequence[str] | None, count: int) -> tuple[str, ...]:
    if units is None or isinstance(units, str):
        return (units or "",) * count
    if len(units) != count:
        raise ValueError(f"units must be one text, or one for each of {count} channel(s).")
    return tuple("" if unit is None else str(unit) for unit in units)


def _groups(groups: Any, count: int) -> NDArray[np.intp] | None:
    if groups is None:
        return None
    if np.shape(groups) != (count,):
        raise ValueError(
            f"groups has shape {np.shape(groups)}: give one for each of {count} series."
        )
    return np.unique(np.asarray(groups).astype(str), return_inverse=True)[1]


def is_grouped(given: Given) -> bool:
    """Whether at least half of the classes have one group to learn from and one to hold out."""
    if given.groups is None:
        return False
    return bool(np.mean(np.bincount(np.unique([given.y, given.groups], axis=1)[0]) > 1) >= 0.5)


def blocks_of(given: Given) -> NDArray[np.intp]:
    """What to hold out together, so that held-out scores are those of new data.

    Neighbouring windows share samples and drift.
    """
    y, groups, spans = given.y, given.groups, given.spans
    if groups is not None and is_grouped(given):
        return groups
    blocks = np.arange(len(y))
    if spans is not None:
        order = np.lexsort((spans.positions, spans.recordings, y))
        sizes = np.bincount(y)
        within = np.arange(len(y)) - (sizes.cumsum() - sizes)[y[order]]
        blocks[order] = y[order] * _STRETCHES + within * _STRETCHES // sizes[y[order]]
    return blocks
