"""Run many programs on many series."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from evots.data.series import SeriesSet
from evots.engine import pooling
from evots.engine.interpreter import SLOTS, execute
from evots.engine.jit import in_threads, kernel, subkernel, whole
from evots.engine.linking import aligned_zeros, link, room_to_link
from evots.engine.lowering import (
    BUFFERS,
    FEEDBACK_LAG,
    KEEPS_NAN,
    PERIOD,
    REACH,
    START,
    WARM_UP,
    Integers,
    Programs,
)
from evots.engine.packing import FIRST, LANES, OFFSET, SIZE, STRIDE, Packed
from evots.engine.templates import INPUT
from evots.engine.vector import LINE, WIDTH
from evots.language.pools import STATISTICS

Singles = NDArray[np.float32]
# The `stop` of a window that runs to the end of the series.
ENDLESS = 2**62
# Instructions times samples below which starting threads costs more than it saves.
_WORTH_A_THREAD = 10_000_000


class Windows(NamedTuple):
    """Program p is pooled over each start and stop in `spans[bounds[p] : bounds[p + 1]]`."""

    bounds: Integers
    spans: Integers
    thresholds: NDArray[np.float64]

    @classmethod
    def regular(cls, spans: Integers, thresholds: NDArray[np.float64]) -> "Windows":
        """From `(program, window, 2)` and `(program, window)`."""
        bounds = np.arange(len(spans) + 1) * spans.shape[1]
        return cls(bounds, np.ascontiguousarray(spans.reshape(-1, 2)), thresholds.ravel())


class Runner:
    """Programs with the sizes that running them needs, worked out once."""

    def __init__(self, programs: Programs) -> None:
        self.programs = programs
        self.longest, self.n_fixed = room_to_link(programs.facts)
        most = programs.facts.max(axis=0)
        self.n_buffers, self.reach = int(most[BUFFERS]), int(most[REACH])
        # Feedback takes one sample at a time, so it needs a full width of series.
        self.lanes = WIDTH if most[FEEDBACK_LAG] else LINE

    def part(self, share: slice | Integers) -> "Runner":
        return Runner(self.programs._replace(facts=self.programs.facts[share]))

    def channels_read(self) -> set[int]:
        arguments = self.programs.instructions[:, 2:]
        return set(arguments[arguments[..., 0] == INPUT, 1].tolist())

    def whole_series(self) -> Windows:
        count = len(self.programs.facts)
        return Windows.regular(np.tile([0, ENDLESS], (count, 1, 1)), np.zeros((count, 1)))

    def last_outputs(self, packed: Packed, threads: int = 1) -> Singles:
        """Each program's output at the last sample: `(program, series)`."""
        count = len(self.programs.facts)
        out = np.empty((count, len(packed.order)), np.float32)
        none = Windows.regular(np.empty((count, 0, 2), np.int64), np.empty(0))
        self._run(packed, none, 0, out, threads)
        return out

    def statistics(self, packed: Packed, windows: Windows, threads: int = 1) -> Singles:
        """The outputs' running statistics: `(window, statistic, series)`."""
        out = np.empty((len(windows.spans), len(STATISTICS), len(packed.order)), np.float32)
        self._run(packed, windows, 0, out, threads)
        return out

    def frames(self, packed: Packed, width: int, threads: int = 1) -> SeriesSet:
        """Series with a channel for each program: its output's mean over each whole frame."""
        counts = packed.lengths // width
        out = np.empty((len(self.programs.facts), counts.sum()), np.float32)
        self._run(packed, self.whole_series(), width, out, threads)
        return SeriesSet.windows(out.astype(np.float64), counts.cumsum() - counts, counts)

    def signals(self, packed: Packed) -> list[Singles]:
        """A lone program's whole output, for each series."""
        unused = np.empty(len(STATISTICS) * len(packed.order), np.float32)
        signals, windows = [unused] * len(packed.order), self.whole_series()
        for block in packed.blocks:
            memory = self._run_share(packed, block[None], 0, 1, windows, 0, unused)
            lanes = block[LANES]
            for lane, index in enumerate(packed.order[block[FIRST] :][: block[SIZE]]):
                column = memory[packed.history * lanes + lane :: lanes]
                signals[index] = column[: packed.lengths[index]].copy()
        return signals

    def _run(
        self, packed: Packed, windows: Windows, frame: int, out: Singles, threads: int
    ) -> None:
        if self.reach > packed.history:
            raise RuntimeError("The series were packed with too little history.")
        count, flat = len(self.programs.facts), out.ravel()
        if threads == 1 or len(self.programs.instructions) * len(packed.values) < _WORTH_A_THREAD:
            self._run_share(packed, packed.blocks, 0, count, windows, frame, flat)
            return
        n_shares = 4 * threads  # more than one each, as they differ in cost
        if len(packed.blocks) >= 8 * n_shares:  # too many for the cache, so each is read only once
            shares = [(packed.blocks[i::n_shares].copy(), 0, count) for i in range(n_shares)]
        else:
            size = -(-count // n_shares)
            shares = [(packed.blocks, i, min(i + size, count)) for i in range(0, count, size)]

        def run(share: tuple[Integers, int, int]) -> None:
            self._run_share(packed, *share, windows, frame, flat)

        in_threads(run, shares, min(threads, len(shares)))

    def _run_share(
        self, packed: Packed, blocks: Integers, first: int, last: int, windows: Windows, frame: int,
        out: Singles,
    ) -> Singles:  # fmt: skip
        size = self.n_buffers * packed.stride
        memory = aligned_zeros(size + self.n_fixed + pooling.STATE_SIZE)
        _run_blocks(
            *self.programs, first, last, *windows, frame,
            packed.values, blocks, packed.order, packed.lengths, packed.history,
            memory, self.n_buffers, size, np.empty(self.longest * SLOTS, np.int64), out,
        )  # fmt: skip
        return memory


@kernel
def _run_blocks(
    instructions: NDArray[np.int32], facts: Integers, taps: Singles, first_program: int,
    end_program: int, bounds: Integers, spans: Integers, thresholds: NDArray[np.float64],
    frame: int, values: Singles, blocks: Integers, order: Integers, lengths: Integers,
    history: int, memory: Singles, n_buffers: int, buffers_size: int, linked: Integers,
    out: Singles,
) -> None:  # fmt: skip
    """Blocks are the outer loop, so that every program finds the block's samples in cache."""
    state = memory[buffers_size : buffers_size + pooling.STATE_SIZE]
    fixed = memory[buffers_size + pooling.STATE_SIZE :]
    n_series, n_windows, code = len(order), len(spans), whole(linked.ctypes.data)
    frames_before = np.zeros(n_series + 1 if frame else 0, np.int64)
    for index in range(len(frames_before) - 1):
        frames_before[index + 1] = frames_before[index] + lengths[index] // frame
    for block in range(len(blocks)):
        stride, lanes, first = blocks[block, STRIDE], blocks[block, LANES], blocks[block, FIRST]
        members = order[first : first + blocks[block, SIZE]]
        longest, shortest = lengths[members[0]], lengths[members[-1]]
        row_zero = history * lanes
        inputs = whole(values.ctypes.data) + 4 * (blocks[block, OFFSET] + row_zero)
        output = whole(memory.ctypes.data) + 4 * row_zero
        for buffer in range(n_buffers):
            _clear(memory, buffer * stride, buffer * stride + row_zero)
        for program in range(first_program, end_program):
            fact = facts[program]
            begin, end = (longest, 0) if n_windows else (shortest - 1, longest)
            for window in range(bounds[program], bounds[program + 1]):
                begin = min(begin, spans[window, 0])
                end = max(end, min(longest, spans[window, 1]))
            begin, step, rows = _plan_passes(fact, lanes, begin, begin + 1 == end)
            _clear(memory, row_zero, row_zero + min(fact[START], longest) * lanes)
            link(instructions, fact, taps, linked, fixed, inputs, output, stride, lanes)
            while begin < end:
                # A run that may get stuck at NaN is looked at now and then.
                may_stick = fact[KEEPS_NAN] and not n_windows
                stop = min(end, begin + step * max(8, begin // 4)) if may_stick else end
                floats, size = min(rows, stop - begin) * lanes, 4 * lanes
                execute((floats, code, begin * size, stop * size, step * size, lanes))
                begin = stop
                spacing = step if rows < step else 1  # between the samples that were worked out
                if stop < end and _ends_in_nan(
                    memory, row_zero, lanes, members, lengths, stop, fact[REACH], spacing
                ):
                    break

            if frame:
                frames = out[program * frames_before[n_series] :]
                _write_frames(state, output, lanes, members, frame, frames_before, frames)
                continue
            for window in range(bounds[program], bounds[program + 1]):
                at = window * pooling.WHOLE * n_series
                start, stop = spans[window, 0], spans[window, 1]
                for line in range(0, len(members), LINE):
                    own = members[line : line + LINE]
                    pooling.reset(state, thresholds[window])
                    for lane in range(len(own)):
                        length = lengths[np.uint64(own[lane])]
                        state[pooling.LENGTH * LINE + lane] = length
                        state[pooling.COUNT * LINE + lane] = max(min(stop, length) - start, 0)
                    row = output + 4 * (start * lanes + line)
                    pooling.accumulate(
                        state, row, 4 * lanes, start, start, min(stop, longest), shortest
                    )
                    pooling.report(state, own, out, at, n_series)
            if not n_windows:
                for lane in range(len(members)):
                    index = members[lane]
                    last = row_zero + (lengths[index] - 1) * lanes + lane
                    out[program * n_series + index] = memory[last]


@subkernel
def _plan_passes(fact: Integers, lanes: int, wanted: int, is_alone: bool) -> tuple[int, int, int]:
    """Where passes over the instructions begin, their step, and how many samples each works out.

    `wanted` is the first output that is read. If it `is_alone`, others may be skipped.
    """
    rows, start = min(WIDTH // lanes, fact[FEEDBACK_LAG] or WIDTH), fact[START]
    if not fact[FEEDBACK_LAG]:
        return max(wanted - (fact[WARM_UP] if fact[BUFFERS] > 1 else 0), start), rows, rows
    if is_alone and wanted >= start and fact[PERIOD] >= rows:
        return start + (wanted - start) % fact[PERIOD], fact[PERIOD], 1
    return start, rows, rows


@subkernel
def _ends_in_nan(
    memory: Singles, row_zero: int, lanes: int, members: Integers, lengths: Integers, row: int,
    reach: int, spacing: int,
) -> bool:  # fmt: skip
    """Whether all series that go on to `row` would read only NaN there. If so, they end in it."""
    for lag in range(spacing, reach + 1, spacing):
        for lane in range(len(members)):
            value = memory[row_zero + (row - lag) * lanes + lane]
            if value == value and lengths[members[lane]] > row:
                return False
    for lane in range(len(members)):
        if lengths[members[lane]] > row:
            memory[row_zero + (lengths[members[lane]] - 1) * lanes + lane] = np.nan
    return True


@subkernel
def _write_frames(
    state: Singles,
    output: int,
    lanes: int,
    members: Integers,
    frame: int,
    before: Integers,
    out: Singles,
) -> None:
    share = np.float32(1 / frame)
    for line in range(0, len(members), LINE):
        for step in range(before[members[line] + 1] - before[members[line]]):
            row = output + 4 * (step * frame * lanes + line)
            pooling.sum_rows((whole(state.ctypes.data), row, 4 * lanes, frame))
            for lane in range(min(LINE, len(members) - line)):
                index = members[line + lane]
                if before[index] + step < before[index + 1]:
                    out[before[index] + step] = state[lane] * share


@subkernel
def _clear(memory: Singles, begin: int, end: int) -> None:
    for index in range(begin, end):
        memory[np.uint64(index)] = 0
