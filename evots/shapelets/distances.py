"""The distance from a shapelet to a series: that to its nearest window, both z-normalised.

The arithmetic is that of `language.expression.distance`, in the same order, so a threshold
found here splits the training series in just the same way in the fitted model.
"""

from functools import partial
from typing import Any

import numpy as np
from numba.core import cgutils

from evots.engine.batch import Singles
from evots.engine.distance import squared_distance
from evots.engine.jit import kernel
from evots.engine.lowering import Integers
from evots.engine.vector import (
    FLOAT,
    WIDTH,
    Variable,
    Vector,
    broadcast,
    load,
    offset,
    procedure,
    read,
    zeros,
)

# Opposite shapes are this far apart. It is also the distance to a series that is too short.
FARTHEST = 2.0
# Shapelets that share a pass over a series, and adjacent windows compared with them at once:
# as many as keep every sum in a register. Results do not depend on either.
_GROUP = 10
_LANES = 32 if WIDTH == 128 else 8


@kernel
def cut_shapelets(samples: Singles, offsets: Integers, length: int) -> Singles:
    """The z-normalised window at each offset. A flat one becomes zeros."""
    shapelets = np.empty((len(offsets), length), np.float32)
    for row, first in enumerate(offsets):
        total = squares = 0.0
        for at in range(first, first + length):
            total += np.float64(samples[at])
        mean = total / length
        for at in range(first, first + length):
            squares += (samples[at] - mean) * (samples[at] - mean)
        scale = np.sqrt(length / squares) if squares > 0 else 0.0
        for tap in range(length):
            shapelets[row, tap] = (samples[first + tap] - mean) * scale if scale else 0
    return shapelets


@kernel
def nearest_distances(
    samples: Singles, starts: Integers, lengths: Integers, shapelets: Singles
) -> Singles:
    """The distance from each shapelet (a row) to each series (a column)."""
    n_shapelets, length = shapelets.shape
    distances = np.empty((n_shapelets, len(starts)), np.float32)
    table = np.empty((2 + length, _GROUP), np.float32)
    least = np.empty((_GROUP, _LANES), np.float32)
    first = 0
    while first < n_shapelets:
        left = n_shapelets - first
        size = _GROUP if left >= 8 else 5 if left >= 3 else 2
        for member in range(size):
            table[0, member], table[1, member] = 1 / length, 0
            for tap in range(length):
                table[2 + tap, member] = shapelets[first + member % left, tap]
                if table[2 + tap, member] != 0:
                    table[1, member] = 1
        taps, out = np.int64(table.ctypes.data), np.int64(least.ctypes.data)
        for series in range(len(starts)):
            n_windows = lengths[series] - length + 1
            for member in range(size):
                for lane in range(_LANES):
                    least[member, lane] = np.inf
            for position in range(0, n_windows, _LANES):
                # The last vector overlaps the one before it rather than the series' end.
                at = starts[series] + max(0, min(position, n_windows - _LANES))
                arguments = np.int64(samples.ctypes.data) + 4 * at, length, taps, out
                if size == _GROUP:
                    _compare_ten(arguments)
                elif size == 5:
                    _compare_five(arguments)
                else:
                    _compare_two(arguments)
            for member in range(min(size, left)):
                square = np.float32(np.inf if n_windows > 0 else FARTHEST**2)
                for lane in range(min(n_windows, _LANES)):
                    square = min(square, least[member, lane])
                distances[first + member, series] = np.sqrt(square)
        first += size
    return distances


def _compare(size: int, builder: Any, windows: Any, length: Any, table: Any, out: Any) -> None:
    """Lower the rows at `out` to the squared distances from `size` shapelets to adjacent windows.

    The table has a column for each shapelet: 1 / length, its mean square, then its taps.
    """

    def entry(row: Any, member: int) -> Vector:
        address = offset(builder, offset(builder, table, row, 4 * _GROUP), member)
        return broadcast(builder, read(builder, address, FLOAT), _LANES)

    total, squares, *products = (Variable(zeros(builder, _LANES)) for _ in range(2 + size))
    newest = load(builder, offset(builder, offset(builder, windows, length), -1), _LANES)
    with cgutils.for_range(builder, length) as loop:
        value = load(builder, offset(builder, windows, loop.index), _LANES) - newest
        total.set(total.get() + value)
        squares.set(squares.get() + value * value)
        for member, product in enumerate(products):
            product.set(product.get() + value * entry(offset(builder, loop.index, 2, 1), member))
    share = entry(0, 0)
    for member, product in enumerate(products):
        power = entry(1, member)
        square = squared_distance(total.get(), squares.get(), product.get(), share, power)
        address = offset(builder, out, member * _LANES)
        before = load(builder, address, _LANES)
        (square < before).choose(square, before).store(address)


_compare_ten, _compare_five, _compare_two = (procedure(partial(_compare, n)) for n in (10, 5, 2))
