"""Signals: what a primitive is called with, so that plain Python spells out an expression."""

import itertools
import numbers
from collections.abc import Callable, Iterable
from typing import Any, NoReturn

import numpy as np

from evots.language import expression
from evots.language.expression import Expr, constant
from evots.language.operations import ARITY, calculate

_ZERO, _ONE = constant(0), constant(1)
_loop_numbers = itertools.count()


class Signal:
    """A value at every sample. Arithmetic on it records the operation instead of doing it.

    A comparison gives a signal of ones and zeros, for `select` or for arithmetic.
    """

    __slots__ = ("expr",)

    def __init__(self, expr: Expr) -> None:
        self.expr = expr

    def delay(self, lag: int = 1) -> "Signal":
        """This signal `lag` samples ago; 0 until there are that many."""
        return delay(self, lag)

    def __add__(self, other: "Value") -> "Signal":
        return _record("add", self, other)

    def __radd__(self, other: float) -> "Signal":
        return _record("add", other, self)

    def __sub__(self, other: "Value") -> "Signal":
        return _record("sub", self, other)

    def __rsub__(self, other: float) -> "Signal":
        return _record("sub", other, self)

    def __mul__(self, other: "Value") -> "Signal":
        return _record("mul", self, other)

    def __rmul__(self, other: float) -> "Signal":
        return _record("mul", other, self)

    def __truediv__(self, other: "Value") -> "Signal":
        return _record("div", self, other)

    def __rtruediv__(self, other: float) -> "Signal":
        return _record("div", other, self)

    def __neg__(self) -> "Signal":
        return _record("neg", self)

    def __pos__(self) -> "Signal":
        return self

    def __abs__(self) -> "Signal":
        return _record("abs", self)

    def __pow__(self, power: float) -> "Signal":
        if isinstance(power, Signal) or (power != 0.5 and power not in range(-16, 17)):
            raise TypeError(_POWER_ADVICE)
        if power == 0.5:
            return _record("sqrt", self)
        product = self if power else Signal(_ONE)
        for _ in range(abs(int(power)) - 1):
            product = product * self
        return 1 / product if power < 0 else product

    def __rpow__(self, base: float) -> NoReturn:
        raise TypeError(_POWER_ADVICE)

    def __le__(self, other: "Value") -> "Signal":
        return _record("if4", self, other, 1, 0)

    def __ge__(self, other: "Value") -> "Signal":
        return _record("if4", other, self, 1, 0)

    def __gt__(self, other: "Value") -> "Signal":
        return _record("if4", self, other, 0, 1)

    def __lt__(self, other: "Value") -> "Signal":
        return _record("if4", other, self, 0, 1)

    def __eq__(self, other: "Value") -> "Signal":  # type: ignore[override]
        return abs(self - other) <= 0

    def __ne__(self, other: "Value") -> "Signal":  # type: ignore[override]
        return abs(self - other) > 0

    def __and__(self, other: "Value") -> "Signal":
        return _record("min", self, other)

    def __or__(self, other: "Value") -> "Signal":
        return _record("max", self, other)

    def __invert__(self) -> "Signal":
        return self <= 0

    def __bool__(self) -> NoReturn:
        raise TypeError(
            "A signal has a different value at each sample, so Python cannot branch on it. "
            "For `x if a > b else y` write select(a > b, x, y); for min and max write minimum "
            "and maximum; for `and` and `or` write & and |. Import them from evots.language."
        )

    def __getitem__(self, _: Any) -> NoReturn:
        raise TypeError("A signal cannot be indexed. For its previous value, write a.delay(1).")

    def __float__(self) -> NoReturn:
        raise TypeError(
            "A signal is not one number, so float() and the math module cannot take it. "
            "Use sqrt, exp, log, sin, cos and tanh from evots.language."
        )

    def __index__(self) -> NoReturn:
        raise TypeError(
            "A signal cannot be a lag, a width or a count. To evolve one, give its argument a "
            "range, as in lag=Integer(1, 9)."
        )

    def __array__(self, *_: Any, **__: Any) -> NoReturn:
        raise TypeError(_NUMPY_ADVICE)

    def __array_ufunc__(self, ufunc: np.ufunc, method: str, *inputs: Any, **_: Any) -> "Signal":
        if method != "__call__" or ufunc.__name__ not in _UFUNCS:
            raise TypeError(f"numpy.{ufunc.__name__} cannot take a signal. {_NUMPY_ADVICE}")
        signal: Signal = _UFUNCS[ufunc.__name__](*(Signal(as_expr(value)) for value in inputs))
        return signal

    def __array_function__(self, function: Any, _: Any, args: Any, kwargs: Any) -> Any:
        if function is np.where and not kwargs:
            return select(*args)
        raise TypeError(f"numpy.{function.__name__} cannot take a signal. {_NUMPY_ADVICE}")

    def __repr__(self) -> str:
        return f"Signal({self.expr})"


Value = Signal | float
time = Signal(expression.TIME)


def as_expr(value: Value) -> Expr:
    if isinstance(value, Signal):
        return value.expr
    if isinstance(value, numbers.Real):
        return constant(float(value))
    raise TypeError(f"Expected a signal or a number, not {type(value).__name__}.")


def _record(op: str, *values: Value) -> Signal:
    return Signal(Expr(op, tuple([as_expr(value) for value in values])))


def _operation(op: str, meaning: str) -> Callable[..., Any]:
    """A base operation that records itself on signals and just calculates on numbers."""

    def operation(*values: Any) -> Any:
        if len(values) != ARITY[op]:
            raise TypeError(f"{op} takes {ARITY[op]} argument(s), not {len(values)}.")
        is_traced = any(isinstance(value, Signal) for value in values)
        return _record(op, *values) if is_traced else calculate(op, *values)

    operation.__doc__ = meaning
    return operation


divide = _operation("div", "`a / b`, or 0 where `b` is 0. On signals, `/` is the same.")
minimum = _operation("min", "The smaller of two values.")
maximum = _operation("max", "The larger of two values.")
if_at_most = _operation("if4", "`c` where `a <= b`, else `d`.")
sqrt = _operation("sqrt", "The square root of `abs(a)`.")
exp = _operation("exp", "e to the power `a`.")
log = _operation("log", "The natural logarithm of `abs(a)`, or 0 where `a` is 0.")
sin = _operation("sin", "The sine of `a` radians.")
cos = _operation("cos", "The cosine of `a` radians.")
tanh = _operation("tanh", "The hyperbolic tangent of `a`.")


def select(condition: Any, if_true: Any, if_false: Any) -> Any:
    """`if_true` where `condition` holds (is positive), else `if_false`."""
    if isinstance(condition, Signal) and condition.expr.op == "if4":
        a, b, *branches = condition.expr.args
        if branches == [_ONE, _ZERO]:
            return if_at_most(Signal(a), Signal(b), if_true, if_false)
        if branches == [_ZERO, _ONE]:
            return if_at_most(Signal(a), Signal(b), if_false, if_true)
    is_flag = isinstance(condition, np.bool_)
    return if_at_most(int(condition) if is_flag else condition, 0, if_false, if_true)


def delay(a: Value, lag: int = 1) -> Signal:
    """`a` as it was `lag` samples ago; 0 until there are that many."""
    return Signal(expression.delayed(as_expr(a), lag))


def moving_mean(a: Value, width: int) -> Signal:
    """The mean of the last `width` values of `a`. It keeps no running sum, so it never drifts."""
    return Signal(expression.mean(as_expr(a), width))


def frame_mean(a: Value, width: int) -> Signal:
    """A slow signal: the mean of `a` over each frame of `width` samples."""
    return Signal(expression.frames(as_expr(a), width))


def distance(a: Value, taps: Iterable[float], dilation: int = 1, normalised: bool = True) -> Signal:
    """The distance from the trailing window of `a` to a shapelet; see `expression.distance`."""
    return Signal(expression.distance(as_expr(a), taps, dilation, normalised))


def recurrence(rule: Callable[[Signal], Value]) -> Signal:
    """A signal that uses its own past: `recurrence(lambda s: 0.9 * s.delay(1) + a)`."""
    name = f"#{next(_loop_numbers)}"
    body = as_expr(rule(Signal(expression.reference(name))))
    return Signal(Expr("loop", (body,), (name,)))


_POWER_ADVICE = (
    "A power must be 0.5 or a whole number up to 16. For any other, write exp(power * log(a))."
)
_NUMPY_ADVICE = "Write it with + - * / abs and the functions in evots.language, such as select."
_UFUNCS: dict[str, Callable[..., Any]] = {
    "add": Signal.__add__,
    "subtract": Signal.__sub__,
    "multiply": Signal.__mul__,
    "divide": divide,
    "negative": Signal.__neg__,
    "absolute": abs,
    "square": lambda a: a * a,
    "less": Signal.__lt__,
    "less_equal": Signal.__le__,
    "greater": Signal.__gt__,
    "greater_equal": Signal.__ge__,
    "minimum": minimum,
    "maximum": maximum,
    "sqrt": sqrt,
    "exp": exp,
    "log": log,
    "sin": sin,
    "cos": cos,
    "tanh": tanh,
}
