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
    count = out.shape[2]
    for index in range(len(spans)):
        at, signal, start, stop, earlier = spans[index, :5]
        values, threshold, base = signals[signal], np.float32(thresholds[index]), window * step
        panes = np.empty((count + earlier + 1, _FIRST + 1), np.float32)
        result = panes[-1]
        for k in range(count + earlier - 1 if earlier else 0):
            begin = base + start + k * step
            first, end = begin // period - origin, (begin + step) // period - origin
            _sum_up(values, first, end, threshold, panes[k])
        for k in range(count if stop else 0):
            begin = base + start + (k + earlier) * step
            first, end = begin // period - origin, (base + k * step + stop) // period - origin
            _sum_up(values, first, end, threshold, result)
            result[_LAST], latest = values[end - 1], k + earlier
            while first == end and latest > k:  # no frame ends here, so an older origin stands
                latest -= 1
                result[_FIRST], end = panes[latest, _FIRST], end + int(panes[latest, _COUNT])
            j = (-start // step - window - k) % max(
                earlier, 1
            )  # the pane that is first in the ring
            for _ in range(earlier):
                _merge(result, panes[k + j])
                j = j + 1 if j + 1 < earlier else 0
            result[_COUNT] = (stop - start) // period
            for statistic in range(_FIRST):
                out[at, statistic, k] = result[statistic]


@subkernel
def _sum_up(values: Singles, begin: int, end: int, threshold: np.float32, pane: Singles) -> None:
    total = squares = drift = scatter = np.float32(0)
    largest, smallest, above = np.float32(-np.inf), np.float32(np.inf), 0
    first = values[begin] if begin < end else total
    for n in range(begin, end):
        v = values[np.uint64(n)]
        d = v - first
        total, squares, drift, scatter = total + v, squares + v * v, drift + d, scatter + d * d
        above += v > threshold
        largest = v if v > largest else largest
        smallest = v if v < smallest else smallest
    pane[_TOTAL], pane[_SQUARES], pane[_DRIFT], pane[_SCATTER] = total, squares, drift, scatter
    pane[_LARGEST], pane[_SMALLEST], pane[_ABOVE] = largest, smallest, above
    pane[_FIRST], pane[_COUNT] = first, end - begin


@subkernel
def _merge(result: Singles, pane: Singles) -> None:
    result[_TOTAL] += pane[_TOTAL]
    result[_SQUARES] += pane[_SQUARES]
    result[_ABOVE] += pane[_ABOVE]
    result[_LARGEST] = pane[_LARGEST] if pane[_LARGEST] > result[_LARGEST] else result[_LARGEST]
    low = pane[_SMALLEST]
    result[_SMALLEST] = low if low < result[_SMALLEST] else result[_SMALLEST]
    gap = pane[_FIRST] - result[_FIRST]
    moved = pane[_DRIFT] + pane[_COUNT] * gap
    result[_DRIFT] += moved
    result[_SCATTER] += pane[_SCATTER] + gap * (pane[_DRIFT] + moved)
