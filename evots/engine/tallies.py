"""The tallies of `language.guard`, and what they say of a series."""

from collections.abc import Collection, Sequence

import numpy as np
from numpy.typing import NDArray

from evots.data.series import SeriesSet
from evots.engine.jit import kernel, subkernel
from evots.engine.lowering import Integers
from evots.engine.packing import scaled_sample, scaling_table
from evots.language.definition import Channel
from evots.language.guard import SLACK, in_scaled_units

Tallies = NDArray[np.float64]
Faults = NDArray[np.int8]
# The columns of a channel's tallies. The fit chooses limits by TRAVEL, the sum of the steps' sizes.
MISSING, LOWEST, HIGHEST, STILL, TRAVEL, LOOKED, LATEST = range(7)
# What is wrong with a channel, the most telling first.
FINE, IS_MISSING, IS_FAR, IS_STILL = range(4)
_CHANNEL, _OFFSET, _FACTOR, _SINGLE, _MOST_MISSING, _FARTHEST, _LEAST_STEP, _STRIDE, _MOST_STILL = (
    range(9)
)
_ORIGIN = np.zeros(1, np.int64)


def limits_of(channel: Channel) -> list[float]:
    """Its guard in scaled units, from _MOST_MISSING on. No tally reaches a limit of NaN."""
    guard, exponent = channel.guard, channel.exponent
    far = None if guard.farthest is None else in_scaled_units(guard.farthest, exponent)
    still = None if guard.most_still is None else guard.most_still / guard.stride
    step = in_scaled_units(guard.least_step, exponent)
    limits = guard.most_missing, far, step, guard.stride, still
    return [np.nan if limit is None else float(limit) for limit in limits]


class Tally:
    """Counts for the channels that are `watched`, in the order of their indices."""

    def __init__(self, channels: Sequence[Channel], watched: Collection[int]) -> None:
        self.watched, scaling = sorted(watched), scaling_table(channels)
        rows = [(index, *scaling[index], *limits_of(channels[index])) for index in self.watched]
        self._limits = np.array(rows, np.float64).reshape(-1, _MOST_STILL + 1)

    def start(self, n_series: int) -> Tallies:
        """`(series, channel, tally)` before the first sample."""
        return np.zeros((n_series, len(self.watched), LATEST + 1))

    def of(self, series: SeriesSet) -> tuple[Tallies, Faults]:
        """The tallies of whole series, and their `(series, channel)` faults."""
        tallies = self.start(len(series))
        places = series.starts, series.strides, series.lengths
        return tallies, _add(series.samples, *places, self._limits, 0, tallies)

    def faults(self, tallies: Tallies, length: int) -> Faults:
        """Those of series of this length, given their tallies."""
        samples, none = np.empty(0), np.zeros(len(tallies), np.int64)
        samples.flags.writeable = False
        return _add(samples, none, none, none, self._limits, length, tallies)

    def add_chunk(self, chunk: NDArray[np.float64], tallies: Tallies, before: int) -> Faults:
        """Count `(channels, time)` samples that follow `before` others."""
        samples, length = chunk.reshape(-1).view(), np.array([chunk.shape[1]])
        samples.flags.writeable = False
        return _add(samples, _ORIGIN, length, length, self._limits, before, tallies)


@kernel
def _add(
    samples: NDArray[np.float64], starts: Integers, strides: Integers, lengths: Integers,
    limits: NDArray[np.float64], before: int, tallies: Tallies,
) -> Faults:  # fmt: skip
    faults = np.empty((len(lengths), len(limits)), np.int8)
    for index in range(len(lengths)):
        n = np.float32(before + lengths[index])
        for row in range(len(limits)):
            limit, tally = limits[row], tallies[index, row]
            first = starts[index] + np.int64(limit[_CHANNEL]) * strides[index]
            _count(samples, first, lengths[index], limit, before, tally)
            fault = FINE
            if tally[MISSING] >= np.float32(limit[_MOST_MISSING]) * n:
                fault = IS_MISSING
            elif max(-tally[LOWEST], tally[HIGHEST]) > limit[_FARTHEST]:
                fault = IS_FAR
            elif tally[STILL] >= np.float32(limit[_MOST_STILL]) * n + np.float32(SLACK):
                fault = IS_STILL
            faults[index, row] = fault
    return faults


@subkernel
def _count(
    samples: NDArray[np.float64], first: int, count: int, limit: NDArray[np.float64],
    before: int, tally: Tallies,
) -> None:  # fmt: skip
    offset, factor, least_step = limit[_OFFSET], limit[_FACTOR], np.float32(limit[_LEAST_STEP])
    is_fresh, is_single, mask = before == 0, limit[_SINGLE] != 0, np.int64(limit[_STRIDE]) - 1
    looked = np.float32(tally[LOOKED])
    lowest = np.float32(np.inf if is_fresh else tally[LOWEST])
    highest = np.float32(-np.inf if is_fresh else tally[HIGHEST])
    latest, travel, missing, still = np.float32(tally[LATEST]), 0.0, 0, 0
    for n in range(count):
        sample = samples[np.uint64(first + n)]
        value = scaled_sample(sample, offset, factor, is_single)
        if sample != sample:
            value, missing = latest, missing + 1
        latest = value
        if (before + n) & mask == 0:
            step, looked = abs(value - looked), value
            still += 1 if step <= least_step else 0
            travel += float(step) if n or not is_fresh else 0
        lowest = value if value < lowest else lowest
        highest = value if value > highest else highest
    tally[MISSING] += missing
    tally[STILL] += still
    tally[TRAVEL] += travel
    tally[LOOKED] = looked
    tally[LOWEST], tally[HIGHEST], tally[LATEST] = lowest, highest, latest
