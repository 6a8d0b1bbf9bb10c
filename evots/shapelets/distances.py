"""The distance from a shapelet to a series: that to its nearest window, both z-normalised.

The arithmetic is that of `language.expression.distance`, in the same order, so a threshold
found here splits the training series in just the same way in the fitted model.
"""

from typing import Any

import numpy as np

from evots.engine.jit import kernel, subkernel
from evots.shapelets.lanes import LANES, if_greater, load, splat, sqrt, store
from evots.shapelets.training import Floats, Integers

# Opposite shapes are this far apart. It is also the distance to a series that is too short.
FARTHEST = 2.0
# Shapelets that share one pass over a series, with their sums in registers.
_GROUP = 5


@kernel
def cut_shapelets(samples: Floats, offsets: Integers, length: int) -> Floats:
    """The z-normalised window at each offset. A flat one becomes zeros."""
    shapelets = np.empty((len(offsets), length), np.float32)
    for row, offset in enumerate(offsets):
        total = squares = 0.0
        for at in range(offset, offset + length):
            total += np.float64(samples[at])
        mean = total / length
        for at in range(offset, offset + length):
            squares += (samples[at] - mean) * (samples[at] - mean)
        scale = np.sqrt(length / squares) if squares > 0 else 0.0
        for tap in range(length):
            shapelets[row, tap] = (samples[offset + tap] - mean) * scale
    return shapelets


@kernel
def nearest_distances(
    samples: Floats, starts: Integers, lengths: Integers, shapelets: Floats
) -> Floats:
    """The distance from each shapelet (a row) to each series (a column)."""
    n_shapelets, length = shapelets.shape
    distances = np.empty((n_shapelets, len(starts)), np.float32)
    taps = np.empty((length, _GROUP), np.float32)
    powers = np.empty(_GROUP, np.float32)
    least = np.empty(_GROUP * LANES, np.float32)
    for first in range(0, n_shapelets, _GROUP):
        size = min(_GROUP, n_shapelets - first)
        for member in range(_GROUP):
            powers[member] = 0
            for tap in range(length):
                taps[tap, member] = shapelets[first + member % size, tap]
                if taps[tap, member] != 0:
                    powers[member] = 1
        for series in range(len(starts)):
            n_windows = lengths[series] - length + 1
            for member in range(_GROUP):
                store(least, member * LANES, splat(np.inf))
            for position in range(0, n_windows, LANES):
                # The last vector overlaps the one before it rather than the series' end.
                offset = starts[series] + max(0, min(position, n_windows - LANES))
                _compare(samples, offset, taps, powers, least)
            for member in range(size):
                square = np.float32(np.inf if n_windows > 0 else FARTHEST**2)
                for lane in range(min(n_windows, LANES)):
                    square = min(square, least[np.uint64(member * LANES + lane)])
                distances[first + member, series] = np.sqrt(square) if square > 0 else 0
    return distances


@subkernel
def _compare(samples: Floats, offset: int, taps: Floats, powers: Floats, least: Floats) -> None:
    """Lower `least` to the squared distances from a group to a vector of adjacent windows."""
    length = len(taps)
    newest = load(samples, offset + length - 1)
    zero = total = squares = a = b = c = d = e = splat(0)
    for tap in range(length):
        value = load(samples, offset + tap) - newest
        total = total + value
        squares = squares + value * value
        a = a + value * splat(taps[tap, 0])
        b = b + value * splat(taps[tap, 1])
        c = c + value * splat(taps[tap, 2])
        d = d + value * splat(taps[tap, 3])
        e = e + value * splat(taps[tap, 4])
    share = splat(1 / length)
    mean = total * share
    variance = squares * share - mean * mean
    deviation = sqrt(variance)
    products: Any = (a, b, c, d, e)
    for member in range(_GROUP):
        match = products[member] * share / deviation
        power = splat(powers[member])
        square = if_greater(variance, zero, (splat(1) + power) - (match + match), power)
        before = load(least, member * LANES)
        store(least, member * LANES, if_greater(before, square, square, before))
