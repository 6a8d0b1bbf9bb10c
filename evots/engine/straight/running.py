"""Run a model's steps on series, from Python or from numba."""

import ctypes
from collections.abc import Callable
from typing import Any

import numba
import numpy as np
from numpy.typing import NDArray

from evots.data.series import MAX_LENGTH, SeriesSet
from evots.engine.batch import Singles
from evots.engine.jit import in_threads, kernel, whole
from evots.engine.lowering import Integers
from evots.engine.straight.inputs import SERIES_BYTES
from evots.engine.straight.plan import CLASS, SCORES, VERDICT, Plan
from evots.engine.straight.steps import Clock, Code, Whole, compile_routines, table_of
from evots.engine.vector import INT64, LINE, procedure, zeros
from evots.language.definition import Definition

# A run's memory begins with its job: these fields, in a header of so many int64.
_SAMPLES, _STARTS, _STRIDES, _LENGTHS, _COUNT, _OUT, _OUT_STRIDE, _N_ROWS = range(8)
_HEADER = 2 * LINE
_CALL = ctypes.CFUNCTYPE(ctypes.c_int64, ctypes.c_int64, ctypes.c_int64)


def _drive(code: Code) -> None:
    """Every block of a job, tile by tile. A block that is not full repeats its last series."""
    builder, lanes, job = code.builder, code.lanes, code.memory
    samples, starts, strides, lengths, count, out, out_stride, n_rows = (
        (job + 8 * field).read() for field in range(_N_ROWS + 1)
    )
    code.memory = memory = (job + 8 * _HEADER) & -4 * LINE
    clock, all_series, results, state, end = memory, *(code.place() for _ in range(4))
    tile = code.whole()
    advancing, finishing = [(code.table(), code.next) for _ in range(2)]

    def run(first: Whole, last: Whole) -> None:
        slot = Whole(builder, builder.ptrtoint(numba.core.cgutils.alloca_once(builder, INT64), INT64))
        slot.write(first)
        test, body, done = (builder.append_basic_block() for _ in range(3))
        builder.branch(test)
        builder.position_at_end(test)
        builder.cbranch((slot.read() < last).value, body, done)
        builder.position_at_end(body)
        slot.write(slot.read().read().call(slot.read(), memory))
        builder.branch(test)
        builder.position_at_end(done)

    with code.loop(0, count, lanes) as block:
        with code.loop(0, lanes) as lane:
            at, series = (block + lane).at_most(count - 1) * 8, all_series + lane * SERIES_BYTES
            length = (lengths + at).read()
            series.write(samples + (starts + at).read() * 8)
            (series + 8).write((strides + at).read())
            (series + 16).write(length)
            (clock + Clock.LENGTHS + lane * 4).store(length.as_floats(1))
            (clock + Clock.SHORTEST).write(length)
        with code.loop(state, end, 4 * LINE) as line:
            line.store(zeros(builder, LINE))
        longest = (all_series + 16).read()
        with code.loop(0, longest, tile) as begin:
            (clock + Clock.BEGIN).write(begin)
            (clock + Clock.END).write((begin + tile).at_most(longest))
            run(*advancing)
        run(*finishing)
        with code.loop(0, n_rows) as row:
            (out + row * out_stride + block * 4).store((results + row * code.row).load(lanes))


class Straight:
    """A model compiled for blocks of `lanes` series."""

    def __init__(self, model: Definition, lanes: int) -> None:
        plan = Plan(model, lanes)
        driver, steps = (_drive, lanes), plan.advancing + plan.finishing
        self._address = compile_routines([driver, *(routine for routine, _ in steps)])[driver]
        fields = plan.series, plan.results, plan.state, plan.size, plan.tile
        table = table_of([(driver, (*fields, table_of(plan.advancing), table_of(plan.finishing)))])
        self._table = np.frombuffer(table, np.int64)
        self._call, self._first_step = _CALL(self._address), self._table.ctypes.data
        self.lanes, self._size = lanes, _HEADER + plan.size // 8
        self._n_channels = len(model.channels)

    def results(self, series: SeriesSet, n_rows: int, threads: int = 1) -> Singles:
        """The first of the rows of `plan`, with a column for each series, longest first."""
        count, lanes = len(series), self.lanes
        out = np.empty((n_rows, -(-count // lanes) * lanes), np.float32)
        samples, starts, strides, lengths, target = (
            array.ctypes.data
            for array in (series.samples, series.starts, series.strides, series.lengths, out)
        )
        share = -(-count // (lanes * threads)) * lanes

        def run(first: int) -> None:
            memory = np.empty(self._size, np.int64)
            memory[: _N_ROWS + 1] = (
                samples, starts + 8 * first, strides + 8 * first, lengths + 8 * first,
                min(share, count - first), target + 4 * first, out.strides[0], n_rows,
            )  # fmt: skip
            self._call(self._first_step, memory.ctypes.data)

        in_threads(run, range(0, count, share), threads)
        return out[:, :count]
