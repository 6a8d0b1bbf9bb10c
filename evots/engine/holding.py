"""Reading an endless signal: gaps and far values are held over, and each window's are counted."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from evots.engine.batch import Singles
from evots.engine.jit import kernel
from evots.engine.packing import scaled_sample, scaling_table
from evots.engine.tallies import HIGHEST, MISSING, STILL, Tallies, limits_of
from evots.language.definition import Channel

Marks = NDArray[np.uint8]
_GAP, _FAR, _STILL = 1, 2, 4


class Holder:
    """For the channels that are `watched`. A far value would ring in a filter, or overflow it."""

    def __init__(self, channels: Sequence[Channel], watched: Sequence[int]) -> None:
        rows = []
        for index, scaling in zip(watched, scaling_table(channels)[watched], strict=True):
            _, farthest, least_step, stride, _ = limits_of(channels[index])
            rows.append((index, *scaling, farthest, least_step, stride))
        self._limits = np.array(rows, np.float64).reshape(-1, 7)
        self._latest = np.zeros((len(watched), 2), np.float32)

    def push(self, samples: NDArray[np.float64], before: int) -> tuple[Singles, Marks]:
        """Samples that follow `before` others as the equations see them, and their marks."""
        if not before:
            self._latest[:] = 0
        values = np.zeros(samples.shape, np.float32)
        marks = np.empty((len(self._limits), samples.shape[1]), np.uint8)
        _hold(np.array(samples, order="C"), self._limits, before, self._latest, values, marks)
        return values, marks


@kernel
def _hold(
    samples: NDArray[np.float64], limits: NDArray[np.float64], before: int, latest: Singles,
    values: Singles, marks: Marks,
) -> None:  # fmt: skip
    for row in range(len(limits)):
        channel, offset, factor, single, farthest, least_step, stride = limits[row]
        raw, out, mask = samples[int(channel)], values[int(channel)], int(stride) - 1
        held, looked = latest[row, 0], latest[row, 1]
        for n in range(len(raw)):
            value = scaled_sample(raw[n], offset, factor, single != 0)
            mark = _GAP * (value != value) + _FAR * (abs(value) > farthest)
            out[n] = held = held if mark else value
            if (before + n) & mask == 0:
                mark, looked = mark + _STILL * (abs(held - looked) <= least_step), held
            marks[row, n] = mark
        latest[row, 0], latest[row, 1] = held, looked


@kernel
def count_marks(marks: Marks, window: int, step: int, tallies: Tallies) -> None:
    """For each window, from the first mark on. A far value makes the highest infinite."""
    for row in range(len(marks)):
        own, gaps, far, still = marks[row], 0, 0, 0
        for k in range(len(tallies)):
            for n in range(window + (k - 1) * step if k else 0, window + k * step):
                new, old = own[np.uint64(n)], own[np.uint64(n - window)] if k else np.uint8(0)
                gaps += int(new & _GAP) - int(old & _GAP)
                far += int(new & _FAR) - int(old & _FAR)
                still += int(new & _STILL) - int(old & _STILL)
            tallies[k, row, MISSING], tallies[k, row, STILL] = gaps, still // _STILL
            tallies[k, row, HIGHEST] = np.inf if far else 0
