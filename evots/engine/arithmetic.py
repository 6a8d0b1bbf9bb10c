"""The base operations that take an instruction or two, on vectors."""

from collections.abc import Callable

from evots.engine.vector import Vector

ARITHMETIC: dict[str, Callable[..., Vector]] = {
    "add": lambda a, b: a + b,
    "sub": lambda a, b: a - b,
    "mul": lambda a, b: a * b,
    "div": lambda a, b: b.equals(0).choose(b.filled(0), a / b),
    "min": lambda a, b: (a < b).choose(a, b),
    "max": lambda a, b: (a > b).choose(a, b),
    "if4": lambda a, b, c, d: (a <= b).choose(c, d),
    "neg": lambda a: -a,
    "abs": lambda a: a.call("fabs"),
    "sqrt": lambda a: a.call("fabs").call("sqrt"),
}
