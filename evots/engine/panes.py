"""The statistics of overlapping windows on a signal that runs on, as `schedule.Panes` says."""

import numpy as np
from numpy.typing import NDArray

from evots.engine.batch import Singles
from evots.engine.jit import kernel, subkernel
from evots.engine.lowering import Integers
from evots.language.pools import STATISTICS

_LAST, _COUNT, _TOTAL, _SQUARES, _ABOVE, _DRIFT, _SCATTER, _LARGEST, _SMALLEST = map(
    STATISTICS.index,
    ("last", "count", "total", "squares", "above", "drift", "scatter", "largest", "smallest"),
)
_FIRST = len(STATISTICS)


@kernel
def pool(
    signals: Singles, origin: int, period: int, spans: Integers, thresholds: NDArray[np.float64],
    step: int, window: int, out: Singles,
) -> None:  # fmt: skip
    """Fill `(set, statistic, window)`, from the window with that number on.

    `signals` begin at their step `origin`. Each of `spans` is a set, its signal and its `Panes`.
    """
    for index in range(len(spans)):
        at, signal, start, stop, earlier = spans[index, :5]
        count, length = out.shape[2] + earlier, stop - start - earlier * step
        begins = window * step + start + step * np.arange(count + 1)
        ends = begins + length
        if period > 1:
            begins, ends = begins // period, ends // period
        parts = np.empty((_FIRST + 1, count), np.float32)
        wholes = np.empty_like(parts)
        if stop:
            threshold = np.float32(thresholds[index])
            _sum_up(
                signals[signal], begins - origin, ends - origin, threshold, earlier, parts, wholes
            )
            _merge(parts[:, earlier:], wholes, (-start // step - window) % max(earlier, 1), out[at])
            out[at, _COUNT] = (stop - start) // period


@subkernel
def _sum_up(
    values: Singles, begins: Integers, ends: Integers, threshold: np.float32, earlier: int,
    parts: Singles, wholes: Singles,
) -> None:  # fmt: skip
    """Each pane as far as a span's end, and as a whole if a later window needs that."""
    first, count = np.float32(0), parts.shape[1]
    for k in range(count):
        total = squares = drift = scatter = np.float32(0)
        largest, smallest, above = np.float32(-np.inf), np.float32(np.inf), 0
        n, end, is_whole = begins[k], ends[k], earlier > 0 and k < count - 1
        parts[_LAST, k] = values[max(end - 1, 0)]
        for piece in range(1 + is_whole):
            end = begins[k + 1] if piece else end
            # A pane in which no frame has ended keeps the origin of the one before.
            first = values[n] if begins[k] == n < end else first
            while n < end:
                v, n = values[np.uint64(n)], n + 1
                total, squares, above = total + v, squares + v * v, above + (v > threshold)
                drift, scatter = drift + (v - first), scatter + (v - first) * (v - first)
                largest, smallest = v if v > largest else largest, v if v < smallest else smallest
            out = wholes if piece else parts
            out[_TOTAL, k], out[_SQUARES, k], out[_ABOVE, k] = total, squares, above
            out[_DRIFT, k], out[_SCATTER, k], out[_FIRST, k] = drift, scatter, first
            out[_LARGEST, k], out[_SMALLEST, k], out[_COUNT, k] = largest, smallest, n - begins[k]


@subkernel
def _merge(parts: Singles, wholes: Singles, turn: int, out: Singles) -> None:
    """The first window's ring begins with its pane `turn`, and the next one's a pane sooner."""
    earlier = wholes.shape[1] - parts.shape[1]
    for k in range(parts.shape[1]):
        total, squares, above = parts[_TOTAL, k], parts[_SQUARES, k], parts[_ABOVE, k]
        drift, scatter = parts[_DRIFT, k], parts[_SCATTER, k]
        largest, smallest = parts[_LARGEST, k], parts[_SMALLEST, k]
        for slot in range(turn, turn + earlier):
            j = np.uint64(k + slot - earlier * (slot >= earlier))
            total, squares = total + wholes[_TOTAL, j], squares + wholes[_SQUARES, j]
            above += wholes[_ABOVE, j]
            largest = wholes[_LARGEST, j] if wholes[_LARGEST, j] > largest else largest
            smallest = wholes[_SMALLEST, j] if wholes[_SMALLEST, j] < smallest else smallest
            gap = wholes[_FIRST, j] - parts[_FIRST, k]
            moved = wholes[_DRIFT, j] + wholes[_COUNT, j] * gap
            drift += moved
            scatter += wholes[_SCATTER, j] + gap * (wholes[_DRIFT, j] + moved)
        out[_TOTAL, k], out[_SQUARES, k], out[_ABOVE, k] = total, squares, above
        out[_DRIFT, k], out[_SCATTER, k], out[_LAST, k] = drift, scatter, parts[_LAST, k]
        out[_LARGEST, k], out[_SMALLEST, k] = largest, smallest
        turn = (turn if turn else earlier) - 1
