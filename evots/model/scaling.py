"""Choose each channel's scaling, so that the units of the data do not matter."""

import math
from collections.abc import Sequence
from dataclasses import replace
from statistics import median_low

import numpy as np
from numpy.typing import NDArray

from evots.data.series import SeriesSet
from evots.engine.batch import Singles
from evots.engine.lowering import Integers
from evots.engine.packing import OFFSET, STRIDE, Packed, scaling_table
from evots.language.definition import FARTHEST_SINGLE, Channel

# A mean this many deviations from zero is an offset: it would use up float32's few digits.
_OFFSET_DEVIATIONS = 4
# Up to this many, a float32 still tells a thousandth of a deviation.
_SINGLE_DEVIATIONS = 2**13
# Channels this few doublings apart share a scale. They probably share a unit, as EEG leads do,
# and then their sums and differences mean most as recorded.
_ALIKE = 2
# Enough to estimate a mean and a deviation.
_MOST_SAMPLES = 200_000
_LARGEST = float(np.finfo(np.float32).max)


def choose_scaling(series: SeriesSet, names: Sequence[str]) -> tuple[Channel, ...]:
    """Bring each channel's deviation near 1 by a power of two, which is exact."""
    ends = series.lengths.cumsum()
    # At random, as an even stride could keep meeting the same phase of a rhythm.
    picks = (
        np.arange(ends[-1])
        if ends[-1] <= _MOST_SAMPLES
        else np.sort(np.random.default_rng(0).integers(ends[-1], size=_MOST_SAMPLES))
    )
    owners = ends.searchsorted(picks, side="right")
    first = series.starts[owners] + picks - (ends - series.lengths)[owners]
    strides = series.strides[owners]
    own = [_channel(name, series.samples[first + i * strides]) for i, name in enumerate(names)]
    usual = median_low(channel.exponent for channel in own)
    return tuple(
        replace(channel, exponent=usual) if abs(channel.exponent - usual) <= _ALIKE else channel
        for channel in own
    )


def _channel(name: str, values: NDArray[np.float64]) -> Channel:
    values = values[~np.isnan(values)]
    if not values.any():
        return Channel(name)
    # `np.quantile` takes four times as long as sorting.
    low, high = np.sort(values)[[round(share * (len(values) - 1)) for share in (0.01, 0.99)]]
    if low < high:
        values = values.clip(low, high)  # a logger's rare error codes must not set the scale
    peak = float(np.abs(values).max())  # dividing by it keeps the squares in range
    mean, deviation = peak * float((values / peak).mean()), peak * float((values / peak).std())
    if not deviation:
        return _with_offset(name, mean, peak, values)
    offset = round(mean, 1 - math.floor(math.log10(deviation)))
    if abs(mean) > _OFFSET_DEVIATIONS * deviation:
        return _with_offset(name, offset, deviation, values)
    return Channel(name, 0.0, _exponent(deviation))


def _with_offset(name: str, offset: float, size: float, values: NDArray[np.float64]) -> Channel:
    """Whole samples keep a whole offset. Those that a float32 holds well need no float64."""
    exponent = _exponent(size)
    offset = float(round(offset)) if (values == values.round()).all() else offset
    is_single = abs(exponent) + _ALIKE <= FARTHEST_SINGLE and abs(offset) < _LARGEST and (
        abs(offset) <= _SINGLE_DEVIATIONS * size or (values == values.astype(np.float32)).all()
    )  # fmt: skip
    return Channel(name, offset, exponent, is_single=bool(is_single))


def _exponent(size: float) -> int:
    return min(max(round(math.log2(size)), -1000), 1000)


def scaled(series: SeriesSet, channels: Sequence[Channel]) -> SeriesSet:
    """The series as equations see them: scaled, rounded to float32, and with gaps filled."""
    singles, starts, strides = scaled_singles(series, channels)
    samples = singles.astype(np.float64)
    samples.clip(-_LARGEST, _LARGEST, out=samples)
    samples.flags.writeable = False
    return SeriesSet(samples, starts, strides, series.lengths, series.n_channels)


def scaled_singles(
    series: SeriesSet, channels: Sequence[Channel]
) -> tuple[Singles, Integers, Integers]:
    """The same in float32: the samples, and each series' start and stride among them."""
    packed = Packed(series, scaling_table(channels), lanes=1, history=0)
    starts, strides = np.empty((2, len(series)), np.int64)
    starts[packed.order], strides[packed.order] = packed.blocks[:, OFFSET], packed.blocks[:, STRIDE]
    return packed.values, starts, strides
