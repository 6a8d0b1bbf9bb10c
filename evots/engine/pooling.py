"""The running statistics of `language.pools`, for one line of series at a time."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numba.core import cgutils
from numpy.typing import NDArray

from evots.engine.jit import subkernel, whole
from evots.engine.vector import (
    FLOAT,
    INT64,
    LINE,
    Variable,
    Vector,
    broadcast,
    load,
    offset,
    procedure,
    read,
    zeros,
)
from evots.language.pools import STATISTICS, SUM_BLOCK, SUMS

# A state is rows of `LINE` floats: the statistics, the wholes of the sums, and settings.
COUNT, TOTAL = STATISTICS.index("count"), STATISTICS.index("total")
LARGEST, SMALLEST = STATISTICS.index("largest"), STATISTICS.index("smallest")
WHOLE = len(STATISTICS)
_N_SUMS = len(SUMS)
FIRST, LENGTH, THRESHOLD = range(WHOLE + _N_SUMS, WHOLE + _N_SUMS + 3)
STATE_SIZE = (THRESHOLD + 1) * LINE


def updated(name: str, now: Vector, value: Vector, origin: Vector, threshold: Vector) -> Vector:
    """A statistic after one more value. `origin` is the window's first."""
    updates: dict[str, Callable[[], Vector]] = {
        "last": lambda: value,
        "total": lambda: now + value,
        "squares": lambda: now + value * value,
        "above": lambda: (value > threshold).choose(now + 1, now),
        "drift": lambda: now + (value - origin),
        "scatter": lambda: now + (value - origin) * (value - origin),
        "largest": lambda: (value > now).choose(value, now),
        "smallest": lambda: (value < now).choose(value, now),
    }
    return updates[name]()


@procedure
def _keep_first(builder: Any, state: Any, row: Any) -> None:
    load(builder, row, LINE).store(offset(builder, state, FIRST * LINE))


@procedure
def _accumulate(
    builder: Any, state: Any, row: Any, row_bytes: Any, begin: Any, all_alive: Any, end: Any
) -> None:
    def state_row(index: int) -> Any:
        return offset(builder, state, index * LINE)

    kept = {
        name: Variable(load(builder, state_row(index), LINE))
        for index, name in enumerate(STATISTICS)
        if name != "count"
    }
    origin, lengths = (load(builder, state_row(index), LINE) for index in (FIRST, LENGTH))
    threshold = broadcast(builder, read(builder, state_row(THRESHOLD), FLOAT), LINE)
    # Until the shortest series ends, no lane needs masking, and the loop is twice as fast.
    for first, last, is_masked in ((begin, all_alive, False), (all_alive, end, True)):
        with cgutils.for_range_slice(builder, first, last, INT64(1)) as (n, _):
            value = load(builder, offset(builder, row, builder.sub(n, begin), row_bytes), LINE)
            alive = broadcast(builder, builder.sitofp(n, FLOAT), LINE) < lengths
            for name, variable in kept.items():
                update = updated(name, variable.get(), value, origin, threshold)
                variable.set(alive.choose(update, variable.get()) if is_masked else update)
    for name, variable in kept.items():
        variable.get().store(state_row(STATISTICS.index(name)))


@procedure
def sum_rows(builder: Any, state: Any, row: Any, row_bytes: Any, count: Any) -> None:
    """Put the sum of `count` rows in the first line of `state`."""
    total = Variable(zeros(builder, LINE))
    with cgutils.for_range(builder, count) as loop:
        total.set(total.get() + load(builder, offset(builder, row, loop.index, row_bytes), LINE))
    total.get().store(state)


@subkernel
def reset(state: NDArray[np.float32], threshold: float) -> None:
    """Begin a window. If series end within it, the caller sets the row of lengths."""
    for row in range(LENGTH):
        value = -np.inf if row == LARGEST else np.inf if row == SMALLEST else 0.0
        for lane in range(LINE):
            state[row * LINE + lane] = value
    state[THRESHOLD * LINE] = threshold


@subkernel
def accumulate(
    state: NDArray[np.float32], row: int, row_bytes: int, start: int, begin: int, end: int,
    shortest: int,
) -> None:  # fmt: skip
    """Take in samples `begin` to `end` of a window from `start`. `row` is the first's address."""
    if start == begin < end:
        _keep_first((whole(state.ctypes.data), row))
    while begin < end:
        if begin % SUM_BLOCK == 0:
            for index in range(_N_SUMS):
                for lane in range(LINE):
                    state[(WHOLE + index) * LINE + lane] += state[(TOTAL + index) * LINE + lane]
                    state[(TOTAL + index) * LINE + lane] = 0
        stop = min(end, (begin // SUM_BLOCK + 1) * SUM_BLOCK)
        all_alive = min(max(shortest, begin), stop)
        _accumulate((whole(state.ctypes.data), row, row_bytes, begin, all_alive, stop))
        row += (stop - begin) * row_bytes
        begin = stop


@procedure
def _copy_statistics(builder: Any, state: Any, out: Any, step_bytes: Any) -> None:
    for index in range(WHOLE):
        row = load(builder, offset(builder, state, index * LINE), LINE)
        row.store(offset(builder, out, index, step_bytes))


@subkernel
def report(
    state: NDArray[np.float32], series: NDArray[np.int64], out: NDArray[np.float32], at: int,
    step: int,
) -> None:  # fmt: skip
    """End a window, whose counts the caller sets. A lane goes to `out[at + series::step]`."""
    for index in range(_N_SUMS * LINE):
        state[TOTAL * LINE + index] += state[WHOLE * LINE + index]
    in_order = 0
    for lane in range(len(series)):
        in_order += series[lane] == series[0] + lane
    if in_order == LINE:
        target = whole(out.ctypes.data) + 4 * (at + series[0])
        _copy_statistics((whole(state.ctypes.data), target, 4 * step))
        return
    for index in range(WHOLE):
        for lane in range(len(series)):
            out[np.uint64(at + index * step + series[lane])] = state[index * LINE + lane]
