"""Run programs on one series as it arrives, in constant memory."""

import numpy as np
from numpy.typing import NDArray

from evots.engine import pooling
from evots.engine.batch import Runner, Singles, Windows
from evots.engine.interpreter import SLOTS
from evots.engine.jit import kernel, subkernel, whole
from evots.engine.linking import aligned_zeros, link, rows_at_once, run_rows
from evots.engine.lowering import BUFFERS, FEEDBACK_LAG, START, WARM_UP, Integers
from evots.engine.packing import scale
from evots.engine.vector import LINE, WIDTH

_LEAST_ROOM = 2048
_NO_FRAMES = np.empty((0, 0))


class Running:
    """The buffers and statistics of programs part of the way through a series.

    Each buffer holds `history` old samples and room for new ones. When the room is full, its
    end becomes the history. With a `frame`, the programs' outputs are put in frames, not pooled.
    """

    def __init__(
        self, runner: Runner, scaling: NDArray[np.float64], windows: Windows, frame: int = 0
    ) -> None:
        self._runner, self._scaling, self._windows, self._frame = runner, scaling, windows, frame
        self._history = (runner.reach // LINE + 1) * LINE
        self._room = max(_LEAST_ROOM, self._history)
        facts = runner.programs.facts
        n_rows, stride = len(scaling) + int(facts[:, BUFFERS].sum()), self._history + self._room
        self._rows = aligned_zeros(n_rows * (stride + WIDTH)).reshape(n_rows, -1)
        count = len(windows.spans)
        self._states = aligned_zeros(count * pooling.STATE_SIZE).reshape(count, -1)
        self._fixed = aligned_zeros(runner.n_fixed)
        self._linked = np.empty(runner.longest * SLOTS, np.int64)
        self._origin = self._filled = 0
        self.statistics = np.empty((count, pooling.WHOLE, 1), np.float32)
        self.reset()

    @property
    def count(self) -> int:
        return self._origin + self._filled

    def reset(self) -> None:
        self._rows[:, : self._history] = 0
        self._origin = self._filled = 0
        self._advance(np.empty((len(self._scaling), 0)), 0, 0, self.statistics.ravel())

    def push(self, samples: NDArray[np.float64]) -> NDArray[np.float64]:
        """Take `(channels, time)` samples. Gives the frames that they complete, as channels."""
        done, frames, frame = 0, [], self._frame
        while done < samples.shape[1]:
            if self._filled == self._room:
                self._rows[:, : self._history] = self._rows[:, self._room :][:, : self._history]
                self._origin, self._filled = self.count, 0
            count, out = min(samples.shape[1] - done, self._room - self._filled), self.statistics
            if frame:
                completed = (self.count + count) // frame - self.count // frame
                frames.append(out := np.empty((len(self._states), completed), np.float32))
            self._advance(samples, done, count, out.ravel())
            done += count
        return np.hstack(frames, dtype=np.float64) if frames else _NO_FRAMES

    def _advance(self, samples: NDArray[np.float64], first: int, count: int, out: Singles) -> None:
        flat = samples[:, first : first + count].flatten()
        _advance(
            *self._runner.programs, *self._windows, self._frame, self._scaling, flat, count,
            self._rows, self._history, self._origin, self._filled, self._states, self._fixed,
            self._linked, out,
        )  # fmt: skip
        self._filled += count


@kernel
def _advance(
    instructions: NDArray[np.int32], facts: Integers, taps: Singles, bounds: Integers,
    spans: Integers, thresholds: NDArray[np.float64], frame: int,
    scaling: NDArray[np.float64], samples: NDArray[np.float64],
    count: int, rows: Singles, history: int, origin: int, filled: int, states: Singles,
    fixed: Singles, linked: Integers, out: Singles,
) -> None:  # fmt: skip
    stride, one, end = rows.shape[1], whole(1), origin + filled + count
    for channel in range(len(scaling)):
        at = history + filled
        held = rows[channel, at - 1]
        scale(samples, channel * count, count, scaling, channel, held, rows[channel], at, one)
    inputs = whole(rows.ctypes.data) + 4 * history
    output_row = len(scaling)
    for program in range(len(facts)):
        fact, output = facts[program], inputs + 4 * output_row * stride
        start, stop = end, 0
        for window in range(bounds[program], bounds[program + 1]):
            start, stop = min(start, spans[window, 0]), max(stop, min(spans[window, 1], end))
        for row in range(filled, min(filled + count, fact[START] - origin)):
            rows[output_row, history + row] = 0
        needed = 0 if fact[FEEDBACK_LAG] else start - fact[WARM_UP]
        begin = max(origin + filled, fact[START], needed)
        if begin < stop:
            link(instructions, fact, taps, linked, fixed, inputs, output, stride, one)
            step = rows_at_once(fact, one)
            run_rows(linked, begin - origin, stop - origin, step, one, origin, step)
        for window in range(bounds[program], bounds[program + 1]):
            state, start, stop = states[window], spans[window, 0], min(spans[window, 1], end)
            if end == 0:
                pooling.reset(state, thresholds[window])
            if frame:
                at = program * (len(out) // len(facts))
                _add_to_frames(
                    rows[output_row, history + filled :], end - count, end, frame, state, out[at:]
                )
                continue
            begin = max(origin + filled, start)
            row = output + 4 * (begin - origin)
            pooling.accumulate(state, row, 4 * one, start, begin, stop, stop)
            pooling.report(state, 0 * one, stop - start, out, window * pooling.WHOLE, one)
        output_row += fact[BUFFERS]


@subkernel
def _add_to_frames(
    values: Singles, begin: int, end: int, frame: int, state: Singles, out: Singles
) -> None:
    done = 0
    for n in range(begin, end):
        state[0] += values[n - begin]
        if n % frame == frame - 1:
            out[done], state[0] = state[0] * np.float32(1 / frame), 0
            done += 1
