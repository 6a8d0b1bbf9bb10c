"""Series, scaled and laid side by side in blocks, so that one instruction serves many."""

import math
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from evots.data.series import SeriesSet
from evots.engine.jit import kernel, subkernel
from evots.engine.linking import aligned_zeros
from evots.engine.lowering import Integers
from evots.engine.vector import LINE, WIDTH
from evots.language.definition import Channel

# The columns of `Packed.blocks`. A block is `(channel, time, lane)`, and holds the series
# `order[FIRST : FIRST + SIZE]`, longest first. OFFSET and STRIDE count floats.
OFFSET, STRIDE, LANES, FIRST, SIZE = range(5)
# A line of series is packed this many samples at a time, so that its rows stay in the cache.
_TILE = 64


def scaling_table(channels: Sequence[Channel]) -> NDArray[np.float64]:
    """Each channel's offset, its factor, and whether it is read in float32."""
    return np.array([(c.offset, math.ldexp(1, -c.exponent), c.is_single) for c in channels])


def unscaled(n_channels: int) -> NDArray[np.float64]:
    return np.tile([0.0, 1.0, 0.0], (n_channels, 1))


class Packed:
    """Blocks of at most `lanes` series, with `history` zeros before the first sample.

    If only some `channels` are named, the others are left at zero.
    """

    def __init__(
        self, series: SeriesSet, scaling: NDArray[np.float64], lanes: int, history: int,
        channels: Sequence[int] | None = None,
    ) -> None:  # fmt: skip
        self.history = -(-history // LINE) * LINE
        self.lengths = series.lengths
        self.order = (-series.lengths).argsort(kind="stable")
        blocks = np.empty((len(series), SIZE + 1), np.int64)
        count, size, self.stride = _plan(
            self.lengths, self.order, series.n_channels, lanes, self.history, blocks
        )
        self.blocks = blocks[:count]
        self.values = aligned_zeros(size)
        wanted = np.array(range(len(scaling)) if channels is None else channels, np.int64)
        _pack(
            series.samples, series.starts, series.strides, self.lengths, self.order, scaling,
            wanted, self.blocks, self.history, self.values,
        )  # fmt: skip


@kernel
def _plan(
    lengths: Integers,
    order: Integers,
    n_channels: int,
    most_lanes: int,
    history: int,
    blocks: Integers,
) -> tuple[int, int, int]:
    count = first = total = widest = 0
    while first < len(order):
        longest, size, lanes = lengths[order[first]], 1, 1
        # Much shorter series get a block of their own, so padding never outgrows the data.
        while size < min(most_lanes, len(order) - first):
            if 4 * (lengths[order[first + size]] + history) < longest + history:
                break
            size += 1
        while lanes < size:
            lanes *= 2
        # The last pass of a program may run a whole WIDTH past the end.
        stride = ((history + longest) * lanes + WIDTH + LINE - 1) // LINE * LINE
        blocks[count, OFFSET], blocks[count, STRIDE], blocks[count, LANES] = total, stride, lanes
        blocks[count, FIRST], blocks[count, SIZE] = first, size
        count, first = count + 1, first + size
        total, widest = total + n_channels * stride, max(widest, stride)
    return count, total, widest


@kernel
def _pack(
    samples: NDArray[np.float64], starts: Integers, strides: Integers, lengths: Integers,
    order: Integers, scaling: NDArray[np.float64], channels: Integers, blocks: Integers,
    history: int, values: NDArray[np.float32],
) -> None:  # fmt: skip
    """Scale the samples into their blocks. A gap repeats the value before it."""
    for block in range(len(blocks)):
        lanes, size = blocks[block, LANES], blocks[block, SIZE]
        members = order[blocks[block, FIRST] :]
        for channel in channels:
            offset, factor = scaling[channel, 0], scaling[channel, 1]
            is_single = scaling[channel, 2] != 0
            row = blocks[block, OFFSET] + channel * blocks[block, STRIDE] + history * lanes
            for first in range(0, size, LINE):
                for begin in range(0, lengths[members[first]], _TILE):
                    for lane in range(first, min(first + LINE, size)):
                        index, target = members[lane], row + begin * lanes + lane
                        source = starts[index] + channel * strides[index] + begin
                        held = values[target - lanes] if begin else np.float32(0)
                        for n in range(min(lengths[index] - begin, _TILE)):
                            # Unsigned indices spare numba's test for negative ones.
                            sample = samples[np.uint64(source + n)]
                            if sample == sample:
                                held = scaled_sample(sample, offset, factor, is_single)
                            values[np.uint64(target + n * lanes)] = held


@subkernel
def scaled_sample(sample: float, offset: float, factor: float, is_single: bool) -> np.float32:
    """As `Channel` says."""
    if is_single:
        return np.float32(np.float64(np.float32(sample) - np.float32(offset)) * factor)
    return np.float32((sample - offset) * factor)
