"""Run a model's steps on series."""

import ctypes
from itertools import pairwise
from typing import Any

import numpy as np

from evots.data.series import SeriesSet
from evots.engine.batch import Singles
from evots.engine.jit import in_threads
from evots.engine.straight.inputs import SERIES_BYTES
from evots.engine.straight.passes import cycles_of, passes_of
from evots.engine.straight.plan import Plan
from evots.engine.straight.steps import Clock, Code, compile_routines, table_of
from evots.engine.vector import LINE, zeros
from evots.language.definition import Measurements
from evots.language.pools import pooled

# A run's memory begins with a header of so many int64, which holds the fields of its job.
JOB_FIELDS, _HEADER = 9, 24
# Two vectors a row keep the adders busy while a sum waits for its last result.
_LANES = 2 * LINE
# A longer history of a whole block would take too much memory.
_DEEPEST_IN_BLOCKS = 2**13
# The cycles below which starting a thread costs more than it saves.
_WORTH_A_THREAD = 1_000_000
_ROUTINE = ctypes.CFUNCTYPE(ctypes.c_int64, ctypes.c_int64, ctypes.c_int64)


def _drive(code: Code) -> None:
    """Every block of a job, tile by tile. A block that is not full repeats its last series.

    A lone series may go on from where its memory is, after the samples that were `taken` before.
    """
    builder, lanes, job = code.builder, code.lanes, code.memory
    samples, starts, strides, lengths, count, out, out_stride, n_rows, taken = (
        (job + 8 * field).read() for field in range(JOB_FIELDS)
    )
    code.memory = clock = (job + 8 * _HEADER) & -4 * LINE
    all_series, results, state, end = (code.place() for _ in range(4))
    tile = code.whole()
    advancing, finishing = [(code.table(), code.next) for _ in range(2)]

    with code.loop(0, count, lanes) as block:
        with code.loop(0, lanes) as lane:
            at, series = (block + lane).at_most(count - 1) * 8, all_series + lane * SERIES_BYTES
            length = (lengths + at).read()
            series.write(samples + (starts + at).read() * 8)
            (series + 8).write((strides + at).read())
            (series + 16).write(length)
            (clock + Clock.LENGTHS + lane * 4).store(length.as_floats(1))
            (clock + Clock.SHORTEST).write(length)
        with code.when(taken.equals(0)), code.loop(state, end, 4 * LINE) as line:
            line.store(zeros(builder, LINE))
        longest = (all_series + 16).read()
        with code.loop(taken, longest, tile) as begin:
            (clock + Clock.BEGIN).write(begin)
            (clock + Clock.END).write((begin + tile).at_most(longest))
            code.run(*advancing)
        code.run(*finishing)
        with code.loop(0, n_rows) as row:
            (out + row * out_stride + block * 4).store((results + row * code.row).load(lanes))


class Table:
    """A plan as one step of the routine at `address`, which needs `size` int64 of memory.

    A row takes about so many `cycles`.
    """

    def __init__(self, plan: Plan, cycles: float) -> None:
        driver, steps = (_drive, plan.lanes), plan.advancing + plan.finishing
        self.address = compile_routines([driver, *(routine for routine, _ in steps)])[driver]
        places = plan.series, plan.results, plan.state, plan.size, plan.tile
        fields = *places, table_of(plan.advancing), table_of(plan.finishing)
        self.step = np.frombuffer(table_of([(driver, fields)]), np.int64)
        self.size, self.cycles = _HEADER + plan.size // 8, cycles
        self._lanes, self._call, self._step = (
            plan.lanes,
            _ROUTINE(self.address),
            self.step.ctypes.data,
        )

    def call(self, memory: int) -> None:
        self._call(self._step, memory)

    def run(self, series: SeriesSet, n_rows: int, threads: int) -> Singles:
        """The series of a block must be in order, longest first."""
        count, lanes = len(series), self._lanes
        out = np.empty((n_rows, -(-count // lanes) * lanes), np.float32)
        arrays = series.samples, series.starts, series.strides, series.lengths, out
        samples, starts, strides, lengths, target = (array.ctypes.data for array in arrays)

        def run(share: tuple[int, int]) -> None:
            first, memory = share[0], np.empty(self.size, np.int64)
            memory[:JOB_FIELDS] = (
                samples, starts + 8 * first, strides + 8 * first, lengths + 8 * first,
                share[1] - first, target + 4 * first, out.strides[0], n_rows, 0,
            )  # fmt: skip
            self.call(memory.ctypes.data)

        bounds = [0, count]
        if threads > 1 and count > lanes:
            work = series.lengths[::lanes].cumsum() * self.cycles
            n_shares = max(min(threads, len(work), int(work[-1] / _WORTH_A_THREAD)), 1)
            cuts = work.searchsorted(work[-1] / n_shares * np.arange(1, n_shares), "right")
            bounds = sorted({0, *(cuts * lanes).tolist(), count})
        in_threads(run, pairwise(bounds), len(bounds) - 1)
        return out[:, :count]


class Straight:
    """A model's tables for blocks of series and for lone ones, each made when first needed."""

    def __init__(self, model: Measurements) -> None:
        parts = pooled(model.features)
        self._model, self._passes = model, passes_of(model.equations, parts)
        along, across = cycles_of(self._passes, len(parts))
        self._cycles = {1: along / LINE + 1.5 * across, _LANES: (along + across) * _LANES / LINE}
        depths = [depth for one in self._passes for depth in one.depths.values()]
        self._lanes = _LANES if max(depths, default=0) <= _DEEPEST_IN_BLOCKS else 1
        self._tables: dict[int, Table] = {}

    def __reduce__(self) -> tuple[Any, ...]:
        return Straight, (self._model,)  # addresses mean nothing to another process

    def table(self, lanes: int) -> Table:
        if lanes not in self._tables:
            self._tables[lanes] = Table(Plan(self._model, self._passes, lanes), self._cycles[lanes])
        return self._tables[lanes]

    def results(self, series: SeriesSet, n_rows: int, threads: int = 1) -> Singles:
        """So many of a plan's rows of results, with a column for each series."""
        lengths, lanes = series.lengths, self._lanes
        share = self._cycles[1] / self._cycles[lanes]  # of a block's time, that a lone series takes
        if lanes == 1 or len(series) * share <= 1:
            return self.table(1).run(series, n_rows, threads)
        if (lengths == lengths[0]).all():
            return self.table(lanes).run(series, n_rows, threads)
        order = (-lengths).argsort(kind="stable")
        if lengths.sum() * share <= lengths[order[::lanes]].sum():
            return self.table(1).run(series, n_rows, threads)
        found: Singles = self.table(lanes).run(series.take(order), n_rows, threads)
        return found[:, order.argsort()]
