"""A record for each base operation: all that the notation, the measures and the prose know of it.

All are defined for every finite argument. The engine and the exports repeat these meanings
exactly, NaN included: a comparison with NaN is false.
"""

import math
import operator
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from typing import Any

import numpy as np

from evots.language import expression
from evots.language.expression import Expr
from evots.language.senses import Sense, at_same_level, ignores_level

# The kinds of parameter that follow the arguments of an operation with memory.
SPAN, TAPS, STEP = "span", "taps", "step"
LEAST_PART = float(np.float32(math.sqrt(0.5)))


@dataclass(frozen=True)
class Operation:
    """`meaning` is a sentence, with `$` round its maths.

    One without memory has `calculate`, on NumPy numbers and arrays. One with memory has `build`,
    which takes its argument and its `parameters`; its `reach` depends on `Expr.params`.
    """

    spelling: str
    arity: int
    calculate: Callable[..., Any] | None = None
    meaning: str = ""
    build: Callable[..., Expr] | None = None
    parameters: tuple[str, ...] = ()
    reach: Callable[..., int] = lambda *_: 0
    sense: Sense = field(default_factory=Sense)


def _divide(a: Any, b: Any) -> Any:
    return np.where(b == 0, 0, np.divide(a, b))


def log_of_parts(m: Any, k: Any) -> Any:
    """ln(m * 2^k) for m from `LEAST_PART` to twice that, in float32 and within 3 of its steps."""
    s = (m - 1) / (m + 1)
    z = s * s
    return k * math.log(2) + s * ((((z * (2 / 9) + 2 / 7) * z + 2 / 5) * z + 2 / 3) * z + 2)


def _log(a: Any) -> Any:
    """In float32 it is a fixed formula, so that a microcontroller needs no float64."""
    size = np.abs(a)
    if size.dtype != np.float32:
        return np.where(a == 0, 0, np.log(size))
    m, k = np.frexp(size)
    is_low = m < LEAST_PART
    found = log_of_parts(np.where(is_low, m + m, m), (k - is_low).astype(np.float32))
    return np.where((size > 0) & (size < np.inf), found, size)


def _transcendental(name: str, function: Callable[[Any], Any], sense: Sense) -> Operation:
    """Maths libraries differ in float32, but agree once a float64 result is rounded."""

    def calculate(a: Any) -> Any:
        return function(np.asarray(a, np.float64)).astype(np.result_type(a, 1.0))

    return Operation(name, 1, calculate, sense=sense)


def _distance(spelling: str, is_normalised: bool, meaning: str) -> Operation:
    what = "distance" if is_normalised else "raw distance"
    phrase = f"the {what} from {{a}} to shape {{taps}}"
    closest = {"min": f"{what} at the closest match of {{a}} to shape {{taps}}"}
    return Operation(
        spelling, 1, meaning=meaning, parameters=(TAPS, STEP),
        build=partial(expression.distance, normalised=is_normalised),
        reach=lambda taps, step, _: (len(taps) - 1) * step,
        sense=Sense(phrase, 0, ignores_level, when_pooled=closest) if is_normalised
        else Sense(phrase, 1, when_pooled=closest),
    )  # fmt: skip


OPERATIONS = {
    "add": Operation("add", 2, np.add, sense=Sense("{a} plus {b}", 1, operator.add)),
    "sub": Operation("sub", 2, np.subtract, sense=Sense("{a} less {b}", 1, operator.sub)),
    "mul": Operation("mul", 2, np.multiply, sense=Sense("{a} times {b}", (1, 1))),
    "div": Operation(
        "div", 2, _divide, "$a/b$ is 0 where $b$ is 0.",
        sense=Sense("{a} divided by {b}", (1, -1)),
    ),
    "min": Operation(
        "min", 2, lambda a, b: np.where(a < b, a, b), sense=at_same_level("the lower of {all}")
    ),
    "max": Operation(
        "max", 2, lambda a, b: np.where(a > b, a, b), sense=at_same_level("the higher of {all}")
    ),
    "if4": Operation(
        "if", 4, lambda a, b, c, d: np.where(a <= b, c, d),
        meaning="$if(a <= b, c, d)$ is $c$ where $a <= b$, and otherwise $d$.",
    ),
    "neg": Operation("neg", 1, np.negative, sense=Sense("the negative of {a}", 1, operator.neg)),
    "abs": Operation("abs", 1, np.abs, sense=Sense("the absolute value of {a}", 1)),
    "sqrt": Operation(
        "sqrt", 1, lambda a: np.sqrt(np.abs(a)),
        "$sqrt(a)$ is the square root of $|a|$.", sense=Sense("the square root of {a}", 0.5),
    ),
    "exp": _transcendental("exp", np.exp, Sense("the exponential of {a}")),
    "log": Operation(
        "log", 1, _log,
        "$log(a)$ is the natural logarithm of $|a|$, and 0 where $a$ is 0.",
        sense=Sense("the log of {a}", 1, is_logged=True),
    ),
    "sin": _transcendental("sin", np.sin, Sense("the sine of {a}")),
    "cos": _transcendental("cos", np.cos, Sense("the cosine of {a}")),
    "tanh": _transcendental("tanh", np.tanh, Sense("the tanh of {a}")),
    "delay": Operation(
        "delay", 1, build=expression.delayed, parameters=(SPAN,), reach=lambda lag: lag,
        meaning="$delay(a, k)$ is $a$ as it was $k$ steps ago.",
        sense=at_same_level("{a} {span} earlier"),
    ),
    "mean": Operation(
        "moving_mean", 1, build=expression.mean, parameters=(SPAN,), reach=lambda width: width - 1,
        meaning="$moving_mean(a, w)$ is the sum of the last $w$ values of $a$, divided by $w$.",
        sense=at_same_level("the {span.long} mean of {a}"),
    ),
    "frames": Operation(
        "frame_mean", 1, build=expression.frames, parameters=(SPAN,), reach=lambda width: width - 1,
        meaning="$frame_mean(a, k)$ is, at step $m$, the mean of $a$ over the samples $m*k$ to "
        "$m*k + k - 1$.",
        sense=at_same_level("the {span.long} frame means of {a}"),
    ),
    "distance": _distance(
        "distance", True,
        "$distance(a, S, d)$ is the root mean square difference between the shapelet $S$ and the "
        "latest values of $a$, $d$ apart (1 if left out) and z-normalised. A flat window is all 0.",
    ),
    "raw_distance": _distance(
        "raw_distance", False,
        "$raw_distance(a, S, d)$ is the root mean square difference between the shapelet $S$ and "
        "the latest values of $a$, $d$ apart (1 if left out).",
    ),
}  # fmt: skip
# The operations without memory.
ARITY = {op: record.arity for op, record in OPERATIONS.items() if record.calculate}
IN_FLOAT64 = ("exp", "sin", "cos", "tanh")


def record_of(expr: Expr) -> Operation | None:
    """None for a leaf, a loop or a call."""
    is_raw = expr.op == "distance" and not expr.params[2]
    return OPERATIONS.get("raw_distance" if is_raw else expr.op)


def has_memory(expr: Expr) -> bool:
    return expr.op in OPERATIONS and expr.op not in ARITY


def reach_of(expr: Expr) -> int:
    """How many steps back the operation at the top of `expr` reads its argument."""
    return record.reach(*expr.params) if (record := record_of(expr)) else 0


def calculate(op: str, *values: Any) -> Any:
    """Apply an operation without memory to numbers or arrays. Overflow is part of the language."""
    function = OPERATIONS[op].calculate
    assert function is not None
    with np.errstate(all="ignore"):
        return function(*values)[()]
