"""SAX words: each window as up to 16 symbols of two bits, the first symbol highest."""

import numpy as np
from numpy.typing import NDArray

from evots.engine.jit import kernel, subkernel
from evots.shapelets.lanes import LANES, if_greater, load, splat, store
from evots.shapelets.training import Floats, Integers

Words = NDArray[np.uint32]

MAX_SYMBOLS = 16
# With 0, these cut the normal distribution into four equally likely parts.
BREAKPOINT = 0.67
# Running sums of squares cannot tell a spread below this share of them from none.
_FLAT = 1e-14


def segment_width(length: int) -> int:
    return -(-length // MAX_SYMBOLS)


def count_symbols(length: int) -> int:
    return -(-length // segment_width(length))


@kernel
def sax_words(
    samples: Floats, starts: Integers, lengths: Integers, length: int, width: int
) -> tuple[Words, Integers, Integers]:
    """The word of each window, unless it repeats the one before, in segments of `width`.

    Also each word's offset in `samples`, and where each series' words end.
    """
    most = longest = 0
    for size in lengths:
        most += max(0, size - length + 1)
        longest = max(longest, size)
    words, offsets = np.empty(most, np.uint32), np.empty(most, np.int64)
    ends = np.empty(len(starts), np.int64)
    sums = np.empty((2, longest + 1), np.float64)
    rows = np.empty((6, longest + LANES), np.float32)
    for at in range(longest + LANES):
        for row in range(6):
            rows[row, at] = 0
    segments, tails, means, steps, highs, lows = rows[0], rows[1], rows[2], rows[3], rows[4], rows[5]
    count = 0
    for series in range(len(starts)):
        start, n_windows = starts[series], lengths[series] - length + 1
        if n_windows > 0:
            _window_means(samples[start : start + lengths[series]], length, width, sums, rows)
        for position in range(0, n_windows, LANES):
            mean, step = load(means, position), load(steps, position)
            # A float32 holds only half a word exactly, so the low half spills into the high.
            high = low = splat(0)
            n_symbols = (length + width - 1) // width
            for symbol in range(n_symbols):
                source = segments if symbol < n_symbols - 1 else tails
                level = load(source, position + symbol * width) - mean
                upper = if_greater(level, step, splat(3), splat(2))
                lower = if_greater(splat(0) - step, level, splat(0), splat(1))
                letter = if_greater(splat(0), level, lower, upper)
                if symbol < n_symbols - 8:
                    high = high * splat(4) + letter
                else:
                    low = low * splat(4) + letter
            store(highs, position, if_greater(step, splat(0), high, splat(0)))
            store(lows, position, if_greater(step, splat(0), low, splat(0)))
        before = -1
        for position in range(n_windows):
            word = np.int64(highs[position]) << 16 | np.int64(lows[position])
            words[np.uint64(count)], offsets[np.uint64(count)] = word, start + position
            count += word != before
            before = word
        ends[series] = count
    return words[:count], offsets[:count], ends


@subkernel
def _window_means(
    series: Floats, length: int, width: int, sums: NDArray[np.float64], rows: Floats
) -> None:
    """From each sample on: the means of a segment, a last segment and a window, and its step.

    The step is the distance from the mean to the outer breakpoints, and 0 in a flat window.
    """
    totals, squares = sums[0], sums[1]
    total = square = totals[0] = squares[0] = 0.0
    origin = np.float64(series[0])
    for at in range(len(series)):
        value = series[at] - origin
        total, square = total + value, square + value * value
        totals[at + 1], squares[at + 1] = total, square
    for row, span in enumerate((width, (length - 1) % width + 1, length)):
        ahead, share = totals[span:], 1 / span
        for at in range(len(series) - span + 1):
            rows[row, at] = (ahead[at] - totals[at]) * share
    ahead, squares_ahead, share = totals[length:], squares[length:], 1 / length
    for at in range(len(series) - length + 1):
        mean = (ahead[at] - totals[at]) * share
        variance = (squares_ahead[at] - squares[at]) * share - mean * mean
        is_flat = variance <= _FLAT * squares_ahead[at]
        rows[3, at] = BREAKPOINT * np.sqrt(np.float32(0 if is_flat else variance))
