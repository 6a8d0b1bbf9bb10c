"""SAX words: each window as up to 16 symbols of two bits, the first symbol highest."""

from typing import Any

import numpy as np
from numba.core import cgutils
from numpy.typing import NDArray

from evots.engine.batch import Singles
from evots.engine.jit import kernel, subkernel
from evots.engine.lowering import Integers
from evots.engine.vector import INT32, LINE, Variable, Vector, load, offset, procedure, zeros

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
    samples: Singles, starts: Integers, lengths: Integers, length: int, width: int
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
    rows = np.zeros((4, longest + LINE), np.float32)
    spelt = np.empty(longest + LINE, np.uint32)
    count = 0
    for series in range(len(starts)):
        start, n_windows = starts[series], lengths[series] - length + 1
        if n_windows > 0:
            _window_means(samples[start : start + lengths[series]], length, width, sums, rows)
        for position in range(0, n_windows, LINE):
            source, out = np.int64(rows.ctypes.data), np.int64(spelt.ctypes.data)
            n_whole = (length - 1) // width
            _spell((source + 4 * position, rows.shape[1], n_whole, width, out + 4 * position))
        before = np.int64(-1)
        for position in range(n_windows):
            word = np.int64(spelt[position])
            words[np.uint64(count)], offsets[np.uint64(count)] = word, start + position
            count += word != before
            before = word
        ends[series] = count
    return words[:count], offsets[:count], ends


@procedure
def _spell(builder: Any, rows: Any, stride: Any, n_whole: Any, width: Any, out: Any) -> None:
    """The words of adjacent windows, from the rows of `_window_means`. A flat one gives 0."""

    def row(index: int, shift: Any = 0) -> Vector:
        address = offset(builder, offset(builder, rows, stride, 4 * index), shift)
        return load(builder, address, LINE)

    mean, step = row(2), row(3)
    blank = zeros(builder, LINE).convert("bitcast", INT32)
    word = Variable(blank)

    def append(segment: Vector) -> None:
        level = segment - mean
        letters = builder.shl(word.get().value, blank.filled(2).value)
        for is_above in (-step <= level, level.filled(0) <= level, step < level):
            letters = builder.add(letters, is_above.convert("zext", INT32).value)
        word.set(blank.like(letters))

    with cgutils.for_range(builder, n_whole) as loop:
        append(row(0, builder.mul(loop.index, width)))
    append(row(1, builder.mul(n_whole, width)))
    (step > 0).choose(word.get(), blank).store(out)


@subkernel
def _window_means(
    series: Singles, length: int, width: int, sums: NDArray[np.float64], rows: Singles
) -> None:
    """Rows, from each sample on: the mean of a segment, a last segment and a window; the step.

    The step goes from a window's mean to its outer breakpoints, and is 0 if the window is flat.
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
