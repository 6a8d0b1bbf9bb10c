"""Run a model's steps on series."""

import ctypes
import math
from functools import partial
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
from numba.extending import register_jitable

from evots.data.series import SeriesSet
from evots.engine.batch import Singles
from evots.engine.jit import in_threads
from evots.engine.lowering import Integers
from evots.engine.straight.inputs import SERIES_BYTES
from evots.engine.straight.passes import cycles_of, passes_of
from evots.engine.straight.plan import Plan
from evots.engine.straight.steps import Clock, Code, compile_routines, table_of
from evots.engine.vector import LINE, zeros
from evots.language.definition import Measurements
from evots.language.pools import pooled

# A run's memory begins with so many int64, for its `Job`.
_HEADER = 24
# Two vectors a row keep the adders busy while a sum waits for its last result.
_LANES = 2 * LINE
# A longer history of a whole block would take too much memory.
_DEEPEST_IN_BLOCKS = 2**13
# The cycles below which starting a thread costs more than it saves.
_WORTH_A_THREAD = 1_000_000
# The cycles after which Python gets its turn, to notice Ctrl-C.
_LONGEST_SHARE = 100_000_000
_ROUTINE = ctypes.CFUNCTYPE(ctypes.c_int64, ctypes.c_int64, ctypes.c_int64)


class Job(NamedTuple):
    """The addresses of a `SeriesSet`'s arrays, and of `n_rows` rows of results.

    A lone series may go on from where its memory is, after the samples that were `taken` before.
    """

    samples: int
    starts: int
    strides: int
    lengths: int
    n_series: int
    out: int
    out_stride: int
    n_rows: int
    taken: int


@register_jitable  # type: ignore[untyped-decorator]
def lone_job(
    memory: int, samples: int, stride: int, taken: int, length: int, out: int, n_rows: int
) -> tuple[int, ...]:
    """What `memory` begins with: a `Job`, and then its series' start, stride and length."""
    own = memory + 8 * _JOB_FIELDS
    return samples, own, own + 8, own + 16, 1, out, 4, n_rows, taken, -taken, stride, length


_JOB_FIELDS = len(Job._fields)


def _drive(code: Code) -> None:
    """Every block of a job, tile by tile. A block that is not full repeats its last series."""
    builder, lanes, job = code.builder, code.lanes, code.memory
    samples, starts, strides, lengths, count, out, out_stride, n_rows, taken = (
        (job + 8 * field).read() for field in range(_JOB_FIELDS)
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
    """A plan as one `step`, which needs `size` int64 of memory. A row takes about `cycles`."""

    def __init__(self, plan: Plan, cycles: float) -> None:
        driver, steps = (_drive, plan.lanes), plan.advancing + plan.finishing
        compile_routines([driver, *(routine for routine, _ in steps)])
        places = plan.series, plan.results, plan.state, plan.size, plan.tile
        fields = *places, table_of(plan.advancing), table_of(plan.finishing)
        self.step = np.frombuffer(table_of([(driver, fields)]), np.int64)
        self.size, self.state = _HEADER + plan.size // 8, _HEADER + plan.state // 8
        self._lanes, self._cycles = plan.lanes, cycles
        self.call = partial(_ROUTINE(int(self.step[0])), self.step.ctypes.data)

    def run(self, series: SeriesSet, n_rows: int, threads: int) -> Singles:
        """The series of a block must be in order, longest first."""
        count, lanes = len(series), self._lanes
        out = np.empty((n_rows, -(-count // lanes) * lanes), np.float32)
        places = np.array([series.starts, series.strides, series.lengths], np.int64)
        samples = np.ascontiguousarray(series.samples, np.float64)

        def run(share: tuple[int, int]) -> None:
            # The arrays are named here, so that they outlive a caller who was interrupted.
            (first, end), memory = share, np.empty(self.size, np.int64)
            starts = places.ctypes.data + 8 * first
            job = Job(
                samples.ctypes.data, starts, starts + 8 * count, starts + 16 * count, end - first,
                out.ctypes.data + 4 * first, out.strides[0], n_rows, 0,
            )  # fmt: skip
            memory[: len(job)] = job
            self.call(memory.ctypes.data)

        shares = [(0, count)] if count <= lanes else self._shares(series.lengths, threads)
        in_threads(run, shares, min(threads, len(shares)))
        return out[:, :count]

    def _shares(self, lengths: Integers, threads: int) -> list[tuple[int, int]]:
        work = lengths[:: self._lanes].cumsum() * self._cycles
        count = min(threads, int(work[-1] / _WORTH_A_THREAD))
        if (count := count * math.ceil(work[-1] / threads / _LONGEST_SHARE)) <= 1:
            return [(0, len(lengths))]
        cuts = work.searchsorted(work[-1] / count * np.arange(1, count), "right")
        return list(pairwise(sorted({0, *(cuts * self._lanes).tolist(), len(lengths)})))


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
