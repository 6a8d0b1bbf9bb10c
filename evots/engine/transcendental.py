"""exp, log, sin, cos and tanh of float32 values, on vectors.

`log` is the language's own formula. The others work in float64.
Each is good to about 1e-15, so that once rounded to float32 it differs from the C library's,
which the exports call, in fewer than one value in ten million. Calling that library for each
lane is ten times slower.
"""

import math
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from llvmlite import ir
from numba.core import cgutils

from evots.engine.vector import DOUBLE, FLOAT, INT32, INT64, Variable, Vector
from evots.language.operations import LEAST_PART, log_of_parts

# Constants in parts of few bits, so that multiplying a part by a whole number is exact.
_LN2 = (6.93147180369123816490e-01, 1.90821492927058770002e-10)
_PI = (3.1415926534682512, 1.2154201012607932e-10, 4.044532497591901e-21)
# Adding this rounds to a whole number, and leaves that number in the lowest bits.
_ROUNDER = 1.5 * 2**52
# Added to the bits of `LEAST_PART` times a power of two, it gives that power.
_TO_NEXT_POWER = int(np.float64(1).view(np.int64) - np.float64(LEAST_PART).view(np.int64))
# Above this an angle needs more digits of pi than `_PI` has.
_LARGEST_ANGLE = 1e6


def _polynomial(x: Vector, coefficients: Sequence[float]) -> Vector:
    """Lowest power first. Halving keeps the chain of dependent operations short."""
    terms: list[Vector] = [x.filled(coefficient) for coefficient in coefficients]
    while len(terms) > 1:
        pairs = [terms[index : index + 2] for index in range(0, len(terms), 2)]
        terms, x = [p[0] + p[1] * x if len(p) == 2 else p[0] for p in pairs], x * x
    return terms[0]


def _on_bits(x: Vector, *steps: tuple[str, int]) -> Vector:
    """Apply integer instructions, each with its constant, to the bits of `x`."""
    bits = x.convert("bitcast", INT64)
    for instruction, constant in steps:
        bits = x.like(getattr(x.builder, instruction)(bits.value, bits.filled(constant).value))
    return bits.convert("bitcast", DOUBLE)


def _exp_parts(x: Vector) -> tuple[Vector, Vector]:
    """A power of two s and a small p such that exp(x) = s * (1 + p). Past 200, float32 is full."""
    x = (x > 200).choose(x.filled(200), (x < -200).choose(x.filled(-200), x))
    rounded = x * (1 / math.log(2)) + _ROUNDER
    k = rounded - _ROUNDER
    r = x - k * _LN2[0] - k * _LN2[1]
    p = r * _polynomial(r, [1 / math.factorial(n) for n in range(1, 14)])
    return _on_bits(rounded, ("add", 1023), ("shl", 52)), p


def _exp(x: Vector) -> Vector:
    power, p = _exp_parts(x)
    return power * p + power


def _tanh(x: Vector) -> Vector:
    power, p = _exp_parts(x + x)
    less_one = power * p + (power - 1)
    return x.equals(0).choose(x, less_one / (less_one + 2))


def _log(x: Vector) -> Vector:
    """`x` is float32. It is split exactly, in float64, where none of its values is subnormal."""
    x = x.call("fabs")
    wide = x.convert("fpext", DOUBLE)
    power = _on_bits(wide, ("add", _TO_NEXT_POWER), ("and_", 0x7FF << 52))
    k = _on_bits(power, ("lshr", 52), ("or_", 0x433 << 52)) - (2.0**52 + 1023)
    m = wide * _on_bits(power, ("xor", -1), ("add", (0x7FE << 52) + 1))
    value = log_of_parts(m.convert("fptrunc", FLOAT), k.convert("fptrunc", FLOAT))
    return x.equals(0).choose(x, (x < math.inf).choose(value, x))


def _in_float64(function: Callable[[Vector], Vector]) -> Callable[[Vector], Vector]:
    return lambda x: function(x.convert("fpext", DOUBLE)).convert("fptrunc", FLOAT)


def _wave(name: str) -> Callable[[Vector], Vector]:
    """sin or cos: the sine of the distance to the nearest zero, with the right sign."""
    half = 0.5 * (name == "cos")

    def wave(x: Vector) -> Vector:
        rounded = (x * (1 / math.pi) + half) + _ROUNDER
        k = (rounded - _ROUNDER) - half
        r = x - k * _PI[0] - k * _PI[1] - k * _PI[2]
        sine = r * _polynomial(r * r, [(-1) ** n / math.factorial(2 * n + 1) for n in range(11)])
        result = Variable(sine * _on_bits(rounded, ("shl", 63), ("or_", 0x3FF << 52)))
        size = x.call("fabs")
        with x.builder.if_then(((size > _LARGEST_ANGLE) & (size < math.inf)).any()):
            is_small = size <= _LARGEST_ANGLE  # keeps a lane's result free of its neighbours
            result.set(is_small.choose(result.get(), _from_library(name, x)))
        return result.get()

    return wave


def _from_library(name: str, x: Vector) -> Vector:
    builder, results = x.builder, Variable(x)
    signature: Any = ir.FunctionType(DOUBLE, [DOUBLE])
    function = cgutils.get_or_insert_function(builder.module, signature, name)
    with cgutils.for_range(builder, INT32(x.value.type.count)) as loop:
        value = builder.call(function, [builder.extract_element(x.value, loop.index)])
        results.set(x.like(builder.insert_element(results.get().value, value, loop.index)))
    return results.get()


_WIDE = {"exp": _exp, "sin": _wave("sin"), "cos": _wave("cos"), "tanh": _tanh}
FUNCTIONS = {"log": _log} | {name: _in_float64(function) for name, function in _WIDE.items()}
