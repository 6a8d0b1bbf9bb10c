"""A model as a numba function of one series, which checks it and runs the model's steps."""

from collections.abc import Callable
from typing import Any, cast

import numba
import numpy as np
from numba.extending import intrinsic

from evots.engine.batch import Singles
from evots.engine.jit import kernel, whole
from evots.engine.lowering import Integers
from evots.engine.straight.plan import CLASS, SCORES, VERDICT
from evots.engine.straight.running import Straight, lone_job
from evots.engine.straight.steps import call
from evots.engine.vector import INT64, procedure
from evots.language.definition import Definition

_call = procedure(call)
# Code that numba compiled may outlive the function that it called.
_steps_in_use: list[Integers] = []


def class_function(model: Definition) -> Callable[[Any], int]:
    """From a series to the index of its class, or -1 if it cannot be judged."""
    shortest = model.shortest_series()

    def result(rows: Singles, length: int) -> int:
        return -1 if rows[VERDICT] or length < shortest else int(rows[CLASS])

    return _function(class_function, model, CLASS + 1, result)


def output_function(model: Definition) -> Callable[[Any], float]:
    """From a series to the first feature, such as a serial model's last y."""
    row = SCORES + len(model.readout.labels)
    return _function(output_function, model, row + 1, lambda rows, length: rows[row])


def _function(
    maker: Callable[..., Any], model: Definition, n_rows: int, result: Callable[..., Any]
) -> Callable[[Any], Any]:
    table, n_channels = Straight(model).table(1), len(model.channels)
    step, size, read = _address_of(table.step), table.size, numba.njit(inline="always")(result)
    advice = f"Pass one series with {n_channels} channel(s), as (channels, time)."

    def function(series: Any) -> Any:
        if not 0 < series.ndim < 3 or (len(series) if series.ndim == 2 else 1) != n_channels:
            raise ValueError(advice)
        rows, length = _run(series, whole(n_channels), step(), whole(size), whole(n_rows))
        return read(rows, length)

    compiled: Any = numba.njit(function, nogil=True, no_cfunc_wrapper=True)
    compiled.__reduce__ = lambda: (maker, (model,))  # another process compiles its own
    return cast(Callable[[Any], Any], compiled)


def _address_of(step: Integers) -> Any:
    """A function for numba. It knows not to put such an address in a caller's cache on disk."""
    _steps_in_use.append(step)

    def generate(context: Any, builder: Any, *_: Any) -> Any:
        return builder.ptrtoint(context.add_dynamic_addr(builder, step.ctypes.data, "step"), INT64)

    return intrinsic(lambda _: (numba.int64(), generate))


@kernel
def _run(series: Any, n_channels: int, step: int, size: int, n_rows: int) -> tuple[Singles, int]:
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

    rows, address = memory[size + series.size :].view(np.float32), whole(memory.ctypes.data)
    first, out = whole(samples.ctypes.data), whole(rows.ctypes.data)
    for index, field in enumerate(lone_job(address, first, stride, whole(0), length, out, n_rows)):
        memory[index] = field
    _call((step, address))
    return rows, length
