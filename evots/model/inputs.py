"""New data as a model's series: matched by name, and at its rate and in its units."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from evots.data import frames
from evots.data.dataset import Dataset, channel_order
from evots.data.layout import Layout
from evots.data.names import without_units
from evots.data.rates import check_same_rate, check_same_units
from evots.data.series import SeriesSet, as_numbers, as_series
from evots.data.track import as_signals
from evots.language.definition import Channel, Definition
from evots.model.sliding import Slider


def series_for(
    definition: Definition, layout: Layout, X: Any, slider: Slider | None = None
) -> SeriesSet:
    """A model that runs on goes through a Dataset's windows: from rest, or as its `slider` is."""
    channels, expected = definition.channels, len(definition.channels)
    if isinstance(X, Dataset):
        check_same_rate(X.rate, definition.rate, "The data")
        series = as_series(X.X, is_padded=X.spans is None, may_be_empty=True)
        series = _by_name(series, X.channel_names, channels, X.units)
    elif frames.is_frame(X) and layout.kind == "wide":
        rows = frames.as_rows(X, layout.columns)
        series = as_series(rows.reshape(len(rows), expected, -1), may_be_empty=True)
    elif (columns := frames.channel_columns(X)) is not None:
        names = frames.names_of(columns) or ()
        series = _by_name(as_series(X, may_be_empty=True), names, channels, without_units(names)[1])
    elif frames.is_frame(X) and _has_any(X, layout.columns):
        from evots.data.reading import read_like

        return series_for(definition, layout, read_like(X, layout, [c.name for c in channels]))
    else:
        series = as_series(X, may_be_empty=True)
    if series.n_channels != expected:
        advice = (
            "The axes look swapped: each series must be (channels, time), so transpose it."
            if (series.strides == expected).all()
            else "Pass (series, channels, time); for a single series, pass [series]."
        )
        raise ValueError(
            f"The model takes {expected} channel(s), but X has {series.n_channels}. {advice}"
        )
    if definition.runs_on and isinstance(X, Dataset) and X.spans and X.layout.window:
        slider = slider or Slider(definition, X.layout.window, X.layout.step or X.layout.window)
        return slider.through(series, X.spans)
    return series


def recordings_for(definition: Definition, layout: Layout, X: Any, scoring: bool) -> Dataset:
    """Files, a DataFrame, a Dataset or signals as whole recordings, each `(channels, time)`."""
    from evots.data.loading import load_unseen
    from evots.data.reading import is_readable, read_like

    names, whole = tuple(c.name for c in definition.channels), layout.replace(is_whole=True)
    if frames.is_frame(X):
        X = read_like(X, whole, names, scoring=scoring)
    elif is_readable(X):
        X = load_unseen(X, whole, names, scoring=scoring)[0]
    elif not isinstance(X, Dataset):
        return Dataset([as_chunk(one, names) for one in as_signals(X)], None, names)
    X.check_whole()
    check_same_rate(X.rate, definition.rate, "The data")
    order = _order(X.channel_names, definition.channels, X.units) or slice(None)
    data: Dataset = replace(X, X=[as_chunk(np.atleast_2d(one)[order], names) for one in X.X])
    return data


def _by_name(
    series: SeriesSet, names: Sequence[str], channels: Sequence[Channel], units: Sequence[str] = ()
) -> SeriesSet:
    order = _order(names, channels, units)
    return series if order is None else as_series([one[order] for one in series], is_padded=False)


def _order(
    names: Sequence[str], channels: Sequence[Channel], units: Sequence[str]
) -> list[int] | None:
    """As `channel_order`. It refuses other units than the model's."""
    if (order := channel_order(names, [one.name for one in channels], "The data")) is not None:
        units = [units[at] for at in order] if units else ()
    for channel, unit in zip(channels, units, strict=False):
        if unit and channel.unit and unit != channel.unit:
            raise ValueError(
                f"The channel {channel.name!r} is in {unit!r}, but the model was trained on "
                f"{channel.unit!r}: convert it."
            )
    return order


def _has_any(frame: Any, names: Sequence[str]) -> bool:
    """Whether a frame, or its row, has any of these columns, with or without a unit."""
    columns = list(map(str, frame.keys()))
    return bool(set(names) & set(columns)) or bool(
        set(without_units(names)[0]) & set(without_units(columns)[0])
    )


def _columns(frame: Any, names: Sequence[str], units: Sequence[str]) -> Any:
    """The frame's columns for these channels, which may differ from them in naming a unit."""
    columns = list(map(str, frame.columns))
    if not set(names) <= set(columns):
        (names, named_units), (bare, own) = without_units(names), without_units(columns)
        found = [dict(zip(bare, own, strict=True)).get(name, "") for name in names]
        check_same_units(names, found, units if any(units) else named_units, "The DataFrame")
        frame = frame.set_axis(bare, axis=1)
    return frames.in_order_of(frame, names)


def as_chunk(samples: Any, names: Sequence[str], units: Sequence[str] = ()) -> NDArray[np.float64]:
    """A stream's samples as `(channels, time)`. A frame or its row is matched by name and unit."""
    if hasattr(samples, "iloc") and _has_any(samples, names):
        frame = samples if frames.is_frame(samples) else samples.to_frame().T
        samples = frames.values_of(_columns(frame, names, units)).T
    chunk, n_channels = as_numbers(samples), len(names)
    if chunk.ndim < 2 and (n_channels == 1 or chunk.size in (0, n_channels)):
        return chunk.reshape(n_channels, -1)
    if chunk.ndim != 2 or len(chunk) != n_channels:
        advice = " The axes look swapped: transpose it." if chunk.shape[1:] == (n_channels,) else ""
        raise ValueError(
            f"The model takes {n_channels} channel(s), so a chunk must be ({n_channels}, time), "
            f"not {chunk.shape}.{advice}"
        )
    return chunk
