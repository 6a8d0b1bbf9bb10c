"""The interpreter's costlier operations, on one line of floats."""

from typing import Any

from llvmlite import ir
from numba.core import cgutils

from evots.engine.vector import (
    DOUBLE,
    FLOAT,
    INT32,
    INT64,
    LINE,
    WIDTH,
    Variable,
    Vector,
    broadcast,
    load,
    offset,
    read,
    zeros,
)

TRANSCENDENTAL = ("exp", "log", "sin", "cos", "tanh")
# Enough independent sums to hide the latency of adding, and few enough to stay in registers.
DISTANCE_WIDTH = WIDTH // 2 if WIDTH > 64 else LINE


def distance(
    builder: Any, newest: Any, taps: Any, count: Any, step: Any, normalised: bool
) -> Vector:
    """As `language.expression.distance`. At `taps` are 1 / count, their power, then themselves."""

    def tap(index: Any) -> Vector:
        return broadcast(
            builder, read(builder, offset(builder, taps, index), FLOAT), DISTANCE_WIDTH
        )

    total, squares, product = (Variable(zeros(builder, DISTANCE_WIDTH)) for _ in range(3))
    oldest = offset(builder, newest, builder.sub(INT64(1), count), step)
    shift = load(builder, newest, DISTANCE_WIDTH)
    with cgutils.for_range(builder, count) as loop:
        sample = load(builder, offset(builder, oldest, loop.index, step), DISTANCE_WIDTH)
        value = tap(builder.add(loop.index, INT64(2)))
        difference = sample - (shift if normalised else value)
        squares.set(squares.get() + difference * difference)
        if normalised:
            total.set(total.get() + difference)
            product.set(product.get() + difference * value)
    share, power = tap(0), tap(1)
    if not normalised:
        return (squares.get() * share).call("sqrt")
    mean = total.get() * share
    variance = squares.get() * share - mean * mean
    match = (product.get() * share) / variance.call("sqrt")
    square = (variance > 0).choose((power + 1) - (match + match), power)
    return (square > 0).choose(square, square.filled(0)).call("sqrt")


def transcendental(name: str, a: Vector) -> Vector:
    """The C library's float64 function of each float, rounded."""
    builder = a.builder
    wide = (a.call("fabs") if name == "log" else a).convert("fpext", DOUBLE)
    function = cgutils.get_or_insert_function(
        builder.module, ir.FunctionType(DOUBLE, [DOUBLE]), name
    )
    results = Variable(wide)
    with cgutils.for_range(builder, INT32(LINE)) as loop:
        value = builder.call(function, [builder.extract_element(wide.value, loop.index)])
        results.set(a.like(builder.insert_element(results.get().value, value, loop.index)))
    result = results.get().convert("fptrunc", FLOAT)
    return a.equals(0).choose(a.filled(0), result) if name == "log" else result
