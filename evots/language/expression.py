"""Expressions: immutable graphs of base operations, shared wherever they are equal.

| op         | args | params                        | value at sample n                        |
|------------|------|-------------------------------|------------------------------------------|
| `const`    |      | value                         | a finite float32                         |
| `time`     |      |                               | n, counted from 0                        |
| `input`    |      | channel, lag                  | x_channel[n - lag]                       |
| `ref`      |      | name, lag                     | the named equation at n - lag            |
| `delay`    | a    | lag                           | a[n - lag]                               |
| `mean`     | a    | width                         | the mean of a[n - width + 1] .. a[n]     |
| `distance` | a    | taps, dilation, normalised    | see `distance`                           |
| `frames`   | a    | width                         | a slow signal; see `stages`              |
| `call`     | any  | a `functions.Function`        | that function of the arguments           |
| `loop`     | a    | name                          | a, in which `ref` to name is its own past|

The other ops have no memory; see `operations`. Every signal is 0 before sample 0.
"""

import math
import operator
import threading
import weakref
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any

import numpy as np

# The longest reach of one lag or window. State grows with it, so a typo must not pass.
MAX_LAG = 2**20
_LARGEST = float(np.finfo(np.float32).max)

_interned: "weakref.WeakValueDictionary[Any, Expr]" = weakref.WeakValueDictionary()
_interning = threading.Lock()


class Expr:
    """One operation. Equal expressions are the same object, so comparing them costs nothing."""

    __slots__ = ("__weakref__", "args", "op", "params")
    op: str
    args: tuple["Expr", ...]
    params: tuple[Any, ...]

    def __new__(
        cls, op: str, args: tuple["Expr", ...] = (), params: tuple[Any, ...] = ()
    ) -> "Expr":
        key = (op, args, params)
        if (expr := _interned.get(key)) is not None:
            return expr
        expr = super().__new__(cls)
        expr.op, expr.args, expr.params = key
        with _interning:  # another thread may have made it meanwhile
            return _interned.setdefault(key, expr)

    def __reduce__(self) -> tuple[Any, ...]:
        return Expr, (self.op, self.args, self.params)

    def __repr__(self) -> str:
        return f"{self.op}({', '.join(map(repr, (*self.args, *self.params)))})"


TIME = Expr("time")


def constant(value: float) -> Expr:
    if not abs(value) <= _LARGEST:
        raise ValueError(f"The constant {value} does not fit a float32: use a smaller one.")
    return Expr("const", (), (float(np.float32(value)) + 0.0,))  # + 0.0 turns -0.0 into 0.0


def channel(index: int, lag: int = 0) -> Expr:
    return Expr("input", (), (int(index), _whole(lag, "lag", 0)))


def reference(name: str, lag: int = 0) -> Expr:
    return Expr("ref", (), (name, _whole(lag, "lag", 0)))


def delayed(expr: Expr, lag: int) -> Expr:
    lag = _whole(lag, "lag", 0)
    if expr.op in ("input", "ref", "delay"):
        *source, before = expr.params
        return Expr(expr.op, expr.args, (*source, _whole(before + lag, "lag", 0)))
    return Expr("delay", (expr,), (lag,)) if lag else expr


def mean(expr: Expr, width: int) -> Expr:
    return Expr("mean", (expr,), (int(width),)) if _whole(width, "width", 1) > 1 else expr


def frames(expr: Expr, width: int) -> Expr:
    """Step m is the sum of samples `m * width` onwards, in order, times float32(1 / width)."""
    return Expr("frames", (expr,), (int(width),)) if _whole(width, "frame", 1) > 1 else expr


def distance(expr: Expr, taps: Iterable[float], dilation: int = 1, normalised: bool = True) -> Expr:
    """The root mean square difference between `taps` and the trailing window of `expr`.

    The window is every `dilation`-th sample and ends at n. If `normalised`, the window is
    z-normalised first (a flat one becomes zeros), and `taps` must be z-normalised already.
    In float32, with v_0 .. v_(L-1) the window, oldest first, and sums in that order from 0:

        plain:       sqrt(sum((v_i - tap_i)^2) * k)            with k = float32(1 / L)
        normalised:  d_i = v_i - v_(L-1)
                     m = sum(d_i) * k
                     variance = sum(d_i * d_i) * k - m * m
                     match = (sum(d_i * tap_i) * k) / sqrt(variance)
                     square = (1 + p) - (match + match) if variance > 0 else p
                     sqrt(square if square > 0 else 0)

    where p, the taps' mean square, is 1, or 0 if they are all zero.
    """
    rounded = np.asarray(taps, dtype=np.float32) + np.float32(0)
    values = tuple(rounded.tolist())
    if not values or not math.isfinite(sum(values)):
        raise ValueError("A shapelet needs at least one value, and only finite ones.")
    _whole((len(values) - 1) * _whole(dilation, "dilation", 1), "shapelet's reach", 0)
    return Expr("distance", (expr,), (values, int(dilation), bool(normalised)))


def _whole(value: int, what: str, least: int) -> int:
    if not hasattr(value, "__index__") or not least <= operator.index(value) <= MAX_LAG:
        raise ValueError(
            f"A {what} must be a whole number from {least} to {MAX_LAG:,}, not {value!r}."
        )
    return int(value)


def walk(roots: Iterable[Expr]) -> Iterator[Expr]:
    """Each distinct subexpression once, after its arguments, without recursion."""
    is_given: dict[Expr, bool] = {}  # False while its arguments are on the stack
    stack = list(roots)[::-1]
    while stack:
        expr = stack.pop()
        if expr.args and expr not in is_given:
            is_given[expr] = False
            stack.append(expr)
            stack += expr.args[::-1]
        elif not is_given.get(expr):
            is_given[expr] = True
            yield expr


def rewrite(roots: Sequence[Expr], rule: Callable[[Expr], Expr]) -> list[Expr]:
    """Apply `rule` from the leaves up. It sees each node with its arguments already rewritten."""
    done: dict[Expr, Expr] = {}
    for expr in walk(roots):
        args = expr.args and tuple([done[arg] for arg in expr.args])
        done[expr] = rule(expr if args == expr.args else Expr(expr.op, args, expr.params))
    return [done[root] for root in roots]
