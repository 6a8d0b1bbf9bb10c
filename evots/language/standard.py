"""The standard primitives. They are written just as a user's are."""

from typing import Any

from evots.language.primitives import primitive
from evots.language.signal import divide, select


@primitive
def add(a: Any, b: Any) -> Any:
    return a + b


@primitive
def sub(a: Any, b: Any) -> Any:
    return a - b


@primitive
def mul(a: Any, b: Any) -> Any:
    return a * b


@primitive
def div(a: Any, b: Any) -> Any:
    return divide(a, b)


@primitive
def if4(a: Any, b: Any, c: Any, d: Any) -> Any:
    return select(a <= b, c, d)


SERIAL = (add, sub, mul, div, if4)
