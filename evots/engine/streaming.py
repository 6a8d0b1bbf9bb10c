"""Run programs on one series as it arrives, in constant memory."""

import numpy as np
from numpy.typing import NDArray

from evots.engine import pooling
from evots.engine.batch import Floats, Runner
from evots.engine.interpreter import SLOTS
from evots.engine.jit import kernel, whole
from evots.engine.linking import aligned_zeros, link, rows_at_once, run_rows
from evots.engine.lowering import BUFFERS, FEEDBACK_LAG, START, WARM_UP, Table
from evots.engine.packing import scale
from evots.engine.vector import LINE, WIDTH

_LEAST_ROOM = 2048


class Running:
    """The buffers and statistics of programs part of the way through a series.

    Each buffer holds `history` old samples and room for new ones. When the room is full, its
    end becomes the history.
    """

    def __init__(
        self, runner: Runner, scaling: NDArray[np.float64], windows: Table,
        thresholds: NDArray[np.float64],
    ) -> None:  # fmt: skip
        self._runner, self._scaling = runner, scaling
        self._windows, self._thresholds = windows, thresholds
        self._history = (runner.reach // LINE + 1) * LINE
        self._room = max(_LEAST_ROOM, self._history)
        facts = runner.programs.facts
        n_rows, stride = len(scaling) + int(facts[:, BUFFERS].sum()), self._history + self._room
        self._rows = aligned_zeros(n_rows * (stride + WIDTH)).reshape(n_rows, -1)
        self._states = aligned_zeros(len(facts) * pooling.STATE_SIZE).reshape(len(facts), -1)
        self._fixed = aligned_zeros(runner.n_fixed)
        self._linked = np.empty(runner.longest * SLOTS, np.int64)
        self._origin = self._filled = 0
        self.statistics = np.empty((1, len(facts) * pooling.WHOLE, 1), np.float32)
        self.reset()

    @property
    def count(self) -> int:
        return self._origin + self._filled

    def reset(self) -> None:
        self._rows[:, : self._history] = 0
        self._origin = self._filled = 0
        self._advance(np.empty((len(self._scaling), 0)), 0, 0)

    def push(self, samples: NDArray[np.float64]) -> None:
        """Take `(channels, time)` samples."""
        done = 0
        while done < samples.shape[1]:
            if self._filled == self._room:
                self._rows[:, : self._history] = self._rows[:, self._room :][:, : self._history]
                self._origin, self._filled = self.count, 0
            count = min(samples.shape[1] - done, self._room - self._filled)
            self._advance(samples, done, count)
            done += count

    def _advance(self, samples: NDArray[np.float64], first: int, count: int) -> None:
        flat = samples[:, first : first + count].flatten()
        _advance(
            *self._runner.programs, self._windows, self._thresholds, self._scaling, flat, count,
            self._rows, self._history, self._origin, self._filled, self._states, self._fixed,
            self._linked, self.statistics.ravel(),
        )  # fmt: skip
        self._filled += count


@kernel
def _advance(
    instructions: NDArray[np.int32], facts: Table, taps: Floats, windows: Table,
    thresholds: NDArray[np.float64], scaling: NDArray[np.float64], samples: NDArray[np.float64],
    count: int, rows: Floats, history: int, origin: int, filled: int, states: Floats,
    fixed: Floats, linked: Table, out: Floats,
) -> None:  # fmt: skip
    stride, one, end = rows.shape[1], whole(1), origin + filled + count
    for channel in range(len(scaling)):
        offset, factor, at = scaling[channel, 0], scaling[channel, 1], history + filled
        held = rows[channel, at - 1]
        scale(samples, channel * count, count, offset, factor, held, rows[channel], at, one)
    inputs = whole(rows.ctypes.data) + 4 * history
    output_row = len(scaling)
    for program in range(len(facts)):
        fact, state = facts[program], states[program]
        output = inputs + 4 * output_row * stride
        start, stop = windows[program, 0, 0], min(windows[program, 0, 1], end)
        if end == 0:
            pooling.reset(state, thresholds[program, 0])
        for row in range(filled, min(filled + count, fact[START] - origin)):
            rows[output_row, history + row] = 0
        needed = 0 if fact[FEEDBACK_LAG] else start - fact[WARM_UP]
        begin = max(origin + filled, fact[START], needed)
        if begin < stop:
            link(instructions, fact, taps, linked, fixed, inputs, output, stride, one)
            run_rows(linked, begin - origin, stop - origin, rows_at_once(fact, one), one, origin)
        begin = max(origin + filled, start)
        pooling.accumulate(state, output + 4 * (begin - origin), 4 * one, start, begin, stop, stop)
        pooling.report(state, 0 * one, stop - start, out, program * pooling.WHOLE, one)
        output_row += fact[BUFFERS]
