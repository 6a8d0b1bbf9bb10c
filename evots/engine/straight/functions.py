"""A model as a numba function of one series, which checks it and runs the model's steps."""

from collections.abc import Callable
from typing import Any

import numba
import numpy as np

from evots.engine.batch import Singles
from evots.engine.jit import kernel, whole
from evots.engine.lowering import Integers
from evots.engine.straight.plan import CLASS, SCORES, VERDICT
from evots.engine.straight.running import JOB_FIELDS, Straight
from evots.engine.straight.steps import call
from evots.engine.vector import procedure
from evots.language.definition import Definition

_call = procedure(call)


def class_function(model: Definition) -> Callable[[Any], int]:
    """From a series to the index of its class, or -1 if it cannot be judged."""
    shortest = model.shortest_series()

    def result(rows: Singles, length: int) -> int:
        return -1 if rows[VERDICT] or length < shortest else int(rows[CLASS])

    return _function(model, CLASS + 1, result)


def output_function(model: Definition) -> Callable[[Any], float]:
    """From a series to the first feature, such as a serial model's last y."""
    row = SCORES + len(model.readout.labels)
    return _function(model, row + 1, lambda rows, length: rows[row])


def _function(model: Definition, n_rows: int, result: Callable[..., Any]) -> Callable[[Any], Any]:
    table, n_channels = Straight(model).table(1), len(model.channels)
    address, step, size, read = (
        table.address,
        table.step,
        table.size,
        numba.njit(inline="always")(result),
    )
    advice = f"Pass one series with {n_channels} channel(s), as (channels, time)."

    def function(series: Any) -> Any:
        if not 0 < series.ndim < 3 or (len(series) if series.ndim == 2 else 1) != n_channels:
            raise ValueError(advice)
        rows, length = _run(
            series, whole(n_channels), whole(address), step, whole(size), whole(n_rows)
        )
        return read(rows, length)

    compiled: Callable[[Any], Any] = numba.njit(function, nogil=True, no_cfunc_wrapper=True)
    return compiled


@kernel
def _run(
    series: Any, n_channels: int, address: int, step: Integers, size: int, n_rows: int
) -> tuple[Singles, int]:
    """The results, and the series' length without its padding."""
    if not series.size:
        raise ValueError("The series is empty: pass at least one sample.")
    # One array, as numba would free the others before the steps had read them.
    memory = np.empty(size + series.size + n_rows, np.int64)
    samples, n_infinite = memory[size:].view(np.float64), 0
    for index, sample in enumerate(series.flat):
        samples[np.uint64(index)] = sample
        n_infinite += abs(sample) == np.inf
    if n_infinite:
        raise ValueError("The series contains infinity: use a number, or NaN for a gap.")
    stride, length = series.size // n_channels, 0
    for channel in range(n_channels):
        end = stride
        while end > length and np.isnan(samples[channel * stride + end - 1]):
            end -= 1
        length = end
    length = length or stride

    # The series' start, stride and length follow the job, which has their addresses.
    rows = memory[size + series.size :].view(np.float32)
    own = whole(memory.ctypes.data) + 8 * JOB_FIELDS
    job = whole(samples.ctypes.data), own, own + 8, own + 16, 1, whole(rows.ctypes.data), 4, n_rows
    for index, field in enumerate((*job, 0, 0, stride, length)):
        memory[index] = field
    _call((address, whole(step.ctypes.data), whole(memory.ctypes.data)))
    return rows, length
