"""What each base operation without memory means, on NumPy numbers and arrays.

All are defined for every finite argument. The engine and the exports repeat these meanings
exactly, NaN included: a comparison with NaN is false.
"""

from collections.abc import Callable
from typing import Any

import numpy as np


def _divide(a: Any, b: Any) -> Any:
    return np.where(b == 0, 0, np.divide(a, b))


def _log(a: Any) -> Any:
    return np.where(a == 0, 0, np.log(np.abs(a)))


def _in_double(function: Callable[[Any], Any]) -> Callable[[Any], Any]:
    """Maths libraries differ in float32, but agree once a float64 result is rounded."""
    return lambda a: function(np.asarray(a, np.float64)).astype(np.result_type(a, 1.0))


OPERATIONS: dict[str, Callable[..., Any]] = {
    "add": np.add,
    "sub": np.subtract,
    "mul": np.multiply,
    "div": _divide,
    "min": lambda a, b: np.where(a < b, a, b),
    "max": lambda a, b: np.where(a > b, a, b),
    "if4": lambda a, b, c, d: np.where(a <= b, c, d),
    "neg": np.negative,
    "abs": np.abs,
    "sqrt": lambda a: np.sqrt(np.abs(a)),
    "exp": _in_double(np.exp),
    "log": _in_double(_log),
    "sin": _in_double(np.sin),
    "cos": _in_double(np.cos),
    "tanh": _in_double(np.tanh),
}
ARITY = dict.fromkeys(OPERATIONS, 1) | {"if4": 4}
ARITY |= dict.fromkeys(("add", "sub", "mul", "div", "min", "max"), 2)
TRANSCENDENTAL = ("exp", "log", "sin", "cos", "tanh")


def calculate(op: str, *values: Any) -> Any:
    """Apply a base operation to numbers or arrays. Overflow is part of the language."""
    with np.errstate(all="ignore"):
        return OPERATIONS[op](*values)[()]
