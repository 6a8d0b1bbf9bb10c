"""Run many programs on many series."""

import numpy as np
from numpy.typing import NDArray

from evots.engine import pooling
from evots.engine.interpreter import SLOTS
from evots.engine.jit import in_threads, kernel, subkernel, whole
from evots.engine.linking import aligned_zeros, link, room_to_link, rows_at_once, run_rows
from evots.engine.lowering import (
    BUFFERS,
    FEEDBACK_LAG,
    PERIOD,
    REACH,
    START,
    WARM_UP,
    Programs,
    Table,
)
from evots.engine.packing import FIRST, LANES, OFFSET, SIZE, STRIDE, Packed
from evots.engine.vector import LINE, WIDTH
from evots.language.pools import STATISTICS

Floats = NDArray[np.float32]
# The `stop` of a window that runs to the end of the series.
ENDLESS = 2**62
# Instructions times samples below which starting threads costs more than it saves.
_WORTH_A_THREAD = 10_000_000


class Runner:
    """Programs with the sizes that running them needs, worked out once."""

    def __init__(self, programs: Programs) -> None:
        self.programs = programs
        self.longest, self.n_fixed = room_to_link(programs.facts)
        most = programs.facts.max(axis=0)
        self.n_buffers, self.reach = int(most[BUFFERS]), int(most[REACH])
        # Feedback takes one sample at a time, so it needs a full width of series.
        self.lanes = WIDTH if most[FEEDBACK_LAG] else LINE

    def part(self, share: slice) -> "Runner":
        return Runner(self.programs._replace(facts=self.programs.facts[share]))

    def last_outputs(self, packed: Packed, threads: int = 1) -> Floats:
        """Each program's output at the last sample: `(program, series)`."""
        count = len(self.programs.facts)
        out = np.empty((count, len(packed.order)), np.float32)
        self._run(packed, np.empty((count, 0, 2), np.int64), np.empty((count, 0)), out, threads)
        return out

    def statistics(
        self, packed: Packed, windows: Table, thresholds: NDArray[np.float64], threads: int = 1
    ) -> Floats:
        """The output's running statistics: `(program, window, statistic, series)`.

        `windows` is `(program, window, 2)`, each a start and a stop.
        """
        out = np.empty((*thresholds.shape, len(STATISTICS), len(packed.order)), np.float32)
        self._run(packed, windows, thresholds, out, threads)
        return out

    def signals(self, packed: Packed) -> list[Floats]:
        """A lone program's whole output, for each series."""
        windows, thresholds = np.array([[[0, ENDLESS]]]), np.zeros((1, 1))
        unused = np.empty(len(STATISTICS) * len(packed.order), np.float32)
        signals = [unused] * len(packed.order)
        for block in packed.blocks:
            memory = self._run_share(packed, block[None], slice(None), windows, thresholds, unused)
            lanes = block[LANES]
            for lane, index in enumerate(packed.order[block[FIRST] :][: block[SIZE]]):
                column = memory[packed.history * lanes + lane :: lanes]
                signals[index] = column[: packed.lengths[index]].copy()
        return signals

    def _run(
        self, packed: Packed, windows: Table, thresholds: NDArray[np.float64], out: Floats,
        threads: int,
    ) -> None:  # fmt: skip
        if self.reach > packed.history:
            raise RuntimeError("The series were packed with too little history.")
        if len(self.programs.instructions) * len(packed.values) < _WORTH_A_THREAD:
            threads = 1
        # More shares than threads, as programs differ in cost.
        size = len(out) if threads == 1 else -(-len(out) // (4 * threads))
        shares = [slice(first, first + size) for first in range(0, len(out), size)]

        def run(share: slice) -> None:
            self._run_share(packed, packed.blocks, share, windows, thresholds, out[share].ravel())

        in_threads(run, shares, min(threads, len(shares)))

    def _run_share(
        self, packed: Packed, blocks: Table, share: slice, windows: Table,
        thresholds: NDArray[np.float64], out: Floats,
    ) -> Floats:  # fmt: skip
        instructions, facts, taps = self.programs
        size = self.n_buffers * packed.stride
        memory = aligned_zeros(size + self.n_fixed + pooling.STATE_SIZE)
        _run_blocks(
            instructions, facts[share], taps, windows[share], thresholds[share],
            packed.values, blocks, packed.order, packed.lengths, packed.history,
            memory, self.n_buffers, size, np.empty(self.longest * SLOTS, np.int64), out,
        )  # fmt: skip
        return memory


@kernel
def _run_blocks(
    instructions: NDArray[np.int32], facts: Table, taps: Floats, windows: Table,
    thresholds: NDArray[np.float64], values: Floats, blocks: Table, order: Table, lengths: Table,
    history: int, memory: Floats, n_buffers: int, buffers_size: int, linked: Table, out: Floats,
) -> None:  # fmt: skip
    """Blocks are the outer loop, so that every program finds the block's samples in cache."""
    state = memory[buffers_size : buffers_size + pooling.STATE_SIZE]
    fixed = memory[buffers_size + pooling.STATE_SIZE :]
    n_series, n_windows = len(order), windows.shape[1]
    for block in range(len(blocks)):
        stride, lanes, first = blocks[block, STRIDE], blocks[block, LANES], blocks[block, FIRST]
        members = order[first : first + blocks[block, SIZE]]
        longest, shortest = lengths[members[0]], lengths[members[-1]]
        row_zero = history * lanes
        inputs = whole(values.ctypes.data) + 4 * (blocks[block, OFFSET] + row_zero)
        output = whole(memory.ctypes.data) + 4 * row_zero
        for buffer in range(n_buffers):
            _clear(memory, buffer * stride, buffer * stride + row_zero)
        for program in range(len(facts)):
            fact = facts[program]
            begin, end = (longest, 0) if n_windows else (shortest - 1, longest)
            for window in range(n_windows):
                begin = min(begin, windows[program, window, 0])
                end = max(end, min(longest, windows[program, window, 1]))
            step = rows_at_once(fact, lanes)
            if not fact[FEEDBACK_LAG]:
                begin = max(begin - (fact[WARM_UP] if fact[BUFFERS] > 1 else 0), fact[START])
            elif not n_windows and shortest == longest and fact[PERIOD] > step:
                step = fact[PERIOD]
                begin = fact[START] + (longest - 1 - fact[START]) % step
            else:
                begin = fact[START]
            _clear(memory, row_zero, row_zero + min(fact[START], longest) * lanes)
            link(instructions, fact, taps, linked, fixed, inputs, output, stride, lanes)
            run_rows(linked, begin, end, step, lanes, whole(0))

            for window in range(n_windows):
                at = (program * n_windows + window) * pooling.WHOLE * n_series
                start, stop = windows[program, window, 0], windows[program, window, 1]
                for line in range(0, len(members), LINE):
                    size = min(LINE, len(members) - line)
                    pooling.reset(state, thresholds[program, window])
                    for lane in range(size):
                        state[pooling.LENGTH * LINE + lane] = lengths[members[line + lane]]
                    row = output + 4 * (start * lanes + line)
                    pooling.accumulate(
                        state, row, 4 * lanes, start, start, min(stop, longest), shortest
                    )
                    for lane in range(size):
                        index = members[line + lane]
                        count = min(stop, lengths[index]) - start
                        pooling.report(state, lane, count, out, at + index, n_series)
            if not n_windows:
                for lane in range(len(members)):
                    index = members[lane]
                    last = row_zero + (lengths[index] - 1) * lanes + lane
                    out[program * n_series + index] = memory[last]


@subkernel
def _clear(memory: Floats, begin: int, end: int) -> None:
    for index in range(begin, end):
        memory[np.uint64(index)] = 0
