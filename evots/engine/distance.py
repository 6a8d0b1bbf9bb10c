"""The distance from trailing windows to a shapelet."""

from typing import Any

from numba.core import cgutils

from evots.engine.templates import FUSED_DISTANCE, PLAIN_DISTANCE
from evots.engine.vector import (
    FLOAT,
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

# Enough independent sums to hide the latency of adding, and few enough to stay in registers.
DISTANCE_WIDTH = WIDTH // 2 if WIDTH > 64 else LINE


def distance(
    builder: Any, newest: Any, taps: Any, count: Any, step: Any, code: int,
    width: int = DISTANCE_WIDTH,
) -> Vector:  # fmt: skip
    """As `language.expression.distance`. At `taps` is their `tap_table`."""

    def tap(index: Any) -> Vector:
        return broadcast(builder, read(builder, offset(builder, taps, index), FLOAT), width)

    def add_product(total: Variable, a: Vector, b: Vector) -> None:
        is_fused = code == FUSED_DISTANCE
        total.set(a.call("fmuladd", b, total.get()) if is_fused else total.get() + a * b)

    normalised = code != PLAIN_DISTANCE
    total, squares, product = (Variable(zeros(builder, width)) for _ in range(3))
    oldest = offset(builder, newest, builder.sub(INT64(1), count), step)
    shift = load(builder, newest, width)
    with cgutils.for_range(builder, count) as loop:
        sample = load(builder, offset(builder, oldest, loop.index, step), width)
        value = tap(builder.add(loop.index, INT64(2)))
        difference = sample - (shift if normalised else value)
        add_product(squares, difference, difference)
        if normalised:
            total.set(total.get() + difference)
            add_product(product, difference, value)
    share, power = tap(0), tap(1)
    if not normalised:
        return (squares.get() * share).call("sqrt")
    return squared_distance(total.get(), squares.get(), product.get(), share, power).call("sqrt")


def squared_distance(
    total: Vector, squares: Vector, product: Vector, share: Vector, power: Vector
) -> Vector:
    """The z-normalised distance, squared, from a window's sums. The shapelet search shares it."""
    mean = total * share
    variance = squares * share - mean * mean
    match = (product * share) / variance.call("sqrt")
    square = (variance > 0).choose((power + 1) - (match + match), power)
    return (square > 0).choose(square, square.filled(0))
