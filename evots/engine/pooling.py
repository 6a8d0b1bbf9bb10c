"""The running statistics of `language.pools`, for one line of series at a time."""

from typing import Any

import numpy as np
from numba.core import cgutils
from numpy.typing import NDArray

from evots.engine.jit import subkernel, whole
from evots.engine.vector import FLOAT, LINE, Variable, broadcast, load, offset, procedure, read
from evots.language.pools import STATISTICS, SUM_BLOCK

# A state is rows of `LINE` floats: the statistics, the wholes of the three sums, and settings.
COUNT, TOTAL = STATISTICS.index("count"), STATISTICS.index("total")
LARGEST, SMALLEST = STATISTICS.index("largest"), STATISTICS.index("smallest")
WHOLE = len(STATISTICS)
LENGTH, THRESHOLD = WHOLE + 3, WHOLE + 4
STATE_SIZE = (WHOLE + 5) * LINE


@procedure
def _accumulate(builder: Any, state: Any, row: Any, row_bytes: Any, first: Any, count: Any) -> None:
    def state_row(index: int) -> Any:
        return offset(builder, state, index * LINE)

    kept = {
        name: Variable(load(builder, state_row(index), LINE))
        for index, name in enumerate(STATISTICS)
    }
    lengths = load(builder, state_row(LENGTH), LINE)
    threshold = broadcast(builder, read(builder, state_row(THRESHOLD), FLOAT), LINE)
    with cgutils.for_range(builder, count) as loop:
        value = load(builder, offset(builder, row, loop.index, row_bytes), LINE)
        n = broadcast(builder, builder.sitofp(builder.add(first, loop.index), FLOAT), LINE)
        alive = n < lengths
        now = {name: variable.get() for name, variable in kept.items()}
        updates = {
            "last": (alive, value),
            "total": (alive, now["total"] + value),
            "squares": (alive, now["squares"] + value * value),
            "above": (alive & (value > threshold), now["above"] + 1),
            "largest": (alive & (value > now["largest"]), value),
            "smallest": (alive & (value < now["smallest"]), value),
        }
        for name, (condition, update) in updates.items():
            kept[name].set(condition.choose(update, now[name]))
    for index, name in enumerate(STATISTICS):
        kept[name].get().store(state_row(index))


@subkernel
def reset(state: NDArray[np.float32], threshold: float) -> None:
    """Begin a window. The caller sets the row of lengths."""
    for row in range(LENGTH):
        value = -np.inf if row == LARGEST else np.inf if row == SMALLEST else 0.0
        for lane in range(LINE):
            state[row * LINE + lane] = value
    state[THRESHOLD * LINE] = threshold


@subkernel
def accumulate(state: NDArray[np.float32], row: int, row_bytes: int, begin: int, end: int) -> None:
    """Take in samples `begin` to `end`, the first of which is at the address `row`."""
    while begin < end:
        if begin % SUM_BLOCK == 0:
            for index in range(3):
                for lane in range(LINE):
                    state[(WHOLE + index) * LINE + lane] += state[(TOTAL + index) * LINE + lane]
                    state[(TOTAL + index) * LINE + lane] = 0
        count = min(end - begin, SUM_BLOCK - begin % SUM_BLOCK)
        _accumulate((whole(state.ctypes.data), row, row_bytes, begin, count))
        row += count * row_bytes
        begin += count


@subkernel
def report(
    state: NDArray[np.float32], lane: int, count: int, out: NDArray[np.float32], at: int, step: int
) -> None:
    """Write one lane's statistics to `out[at::step]`."""
    for index in range(WHOLE):
        out[at + index * step] = state[index * LINE + lane]
    for index in range(3):
        out[at + (TOTAL + index) * step] += state[(WHOLE + index) * LINE + lane]
    out[at + COUNT * step] = max(count, 0)
