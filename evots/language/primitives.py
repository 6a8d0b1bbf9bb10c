"""`@primitive`: a plain function of signals, checked when it is defined."""

import functools
import inspect
import math
import numbers
import pickle
import runpy
from collections.abc import Callable
from dataclasses import dataclass
from itertools import takewhile
from pathlib import Path
from typing import Any, ClassVar

from evots.language.expression import Expr, channel
from evots.language.functions import (
    CYCLES,
    RESULT,
    SAMPLES,
    Equation,
    Function,
    Setting,
    as_frequency,
)
from evots.language.operations import ARITY, OPERATIONS
from evots.language.signal import Signal, as_expr
from evots.language.stages import equation_periods
from evots.language.system import core_form, in_running_order, name_loops

RESERVED = frozenset([*OPERATIONS, *(record.spelling for record in OPERATIONS.values())]) - {
    "mean",
    "frames",
}
_MOST_REMEMBERED = 20_000


@dataclass(frozen=True)
class Integer:
    """An evolved whole number from `low` to `high`, such as a lag. Small ones are likelier."""

    low: int
    high: int
    kind: ClassVar[str] = ""

    def __post_init__(self) -> None:
        if not all(isinstance(end, numbers.Integral) for end in (self.low, self.high)):
            raise ValueError(f"Integer({self.low}, {self.high}) needs whole numbers: or use Real.")
        if not self.low <= self.high:
            raise ValueError(f"Integer({self.low}, {self.high}) is empty: give the lower first.")

    def at(self, share: float) -> int:
        """The value `share` of the way through the range, on a logarithmic scale."""
        first = max(self.low, 1)
        last = first + self.high - self.low
        return min(self.high, self.low - first + int(first * ((last + 1) / first) ** share))


@dataclass(frozen=True)
class Real:
    """An evolved real number from `low` to `high`, such as a decay."""

    low: float
    high: float
    kind: ClassVar[str] = ""

    def __post_init__(self) -> None:
        if not -math.inf < self.low < self.high < math.inf:
            raise ValueError(f"Real({self.low}, {self.high}) needs a finite low < high.")

    def at(self, share: float) -> float:
        """The value `share` of the way through the range, with few digits so that it reads well."""
        span = self.high - self.low
        value = round(self.low + share * span, 2 - math.floor(math.log10(span) + 0.5))
        return float(min(max(value, self.low), self.high))


class Lag(Integer):
    """An evolved number of samples. A model that knows its rate shows it in seconds."""

    kind = SAMPLES


class Frequency(Real):
    """An evolved frequency in cycles a sample. A model that knows its rate shows it in Hz."""

    kind = CYCLES

    def __post_init__(self) -> None:
        if not 0 < self.low < self.high <= 0.5:
            raise ValueError(f"Frequency({self.low}, {self.high}) needs 0 < low < high <= 0.5.")

    def at(self, share: float) -> float:
        """The value `share` of the way through the range, on a logarithmic scale."""
        value = float(f"{self.low * (self.high / self.low) ** share:.3g}")
        return as_frequency(min(max(value, self.low), self.high))


class Primitive:
    """A building block of evolved equations.

    Arguments without a default are signals. One whose default is an `Integer` or a `Real`
    is evolved.
    """

    def __init__(self, function: Callable[..., Any], name: str | None = None) -> None:
        functools.update_wrapper(self, function)
        self.function = function
        self.name: str = name or getattr(function, "__name__", "")
        if not self.name.isidentifier():
            raise ValueError(f"A primitive needs a name, not {self.name!r}: define it with def.")
        self._signature = inspect.signature(function)
        arguments = self._signature.parameters.values()
        if any(a.kind in (a.VAR_POSITIONAL, a.VAR_KEYWORD) for a in arguments):
            raise TypeError(f"Primitive {self.name} takes *args or **kwargs: name each argument.")
        self.arity = sum(argument.default is argument.empty for argument in arguments)
        self.parameters: dict[str, Integer | Real] = {
            a.name: a.default for a in arguments if isinstance(a.default, Integer | Real)
        }
        self._settled: dict[tuple[Any, ...], Function] = {}
        for share in (0.0, 1.0) if self.parameters else (0.0,):
            values = {name: span.at(share) for name, span in self.parameters.items()}
            trace(function, self.name, self.arity, values)

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        if self.parameters:
            given = self._signature.bind_partial(*args, **kwargs).arguments
            kwargs |= {k: span.at(0.5) for k, span in self.parameters.items() if k not in given}
        return self.function(*args, **kwargs)

    @property
    def most_arguments(self) -> int:
        """Arguments that follow the signals and default to None are further signals."""
        defaults = [argument.default for argument in self._signature.parameters.values()]
        return self.arity + len(list(takewhile(lambda d: d is None, defaults[self.arity :])))

    def settled(self, arity: int, *values: float) -> Function:
        """The named operation on `arity` signals, with a value for each parameter."""
        if (key := (arity, *values)) not in self._settled:
            pairs = zip(self.parameters.items(), values, strict=True)
            settings = tuple(_setting(name, span, value) for (name, span), value in pairs)
            expr = trace(self.function, self.name, arity, {s.name: s.value for s in settings})
            if len(self._settled) > _MOST_REMEMBERED:
                self._settled.clear()
            self._settled[key] = function = as_function(self.name, arity, settings, expr)
            return function
        return self._settled[key]

    def __reduce__(self) -> tuple[Any, ...]:
        # By value, so that it reaches processes that never saw `__main__` or the pack's file.
        import cloudpickle

        return _restore, (cloudpickle.dumps(self.function), self.name)

    def __deepcopy__(self, _: Any) -> "Primitive":
        return self

    def __repr__(self) -> str:
        return f"<primitive {self.name}>"


def _setting(name: str, span: Integer | Real, value: float) -> Setting:
    if isinstance(span, Integer) and value != int(value):
        raise ValueError(f"{name} must be a whole number, not {value:g}.")
    if span.kind == CYCLES and not 0 < value <= 0.5:
        raise ValueError(f"{name} must be above 0 and at most half the sampling rate.")
    value = as_frequency(value) if span.kind == CYCLES else value
    return Setting(name, int(value) if isinstance(span, Integer) else float(value), span.kind)


def as_function(name: str, arity: int, settings: tuple[Setting, ...], expr: Expr) -> Function:
    """A traced primitive as a named operation. It cannot take a base operation's name."""
    equations = sorted(name_loops([Equation(RESULT, expr)]), key=lambda equation: equation.name)
    return Function(
        name + "_" * (name in RESERVED), arity, settings, tuple(in_running_order(equations))
    )


def as_node(function: Function) -> Expr:
    """`function` of the first channels: a call, unless it is the base operation of its name."""
    arguments = tuple(map(channel, range(function.arity)))
    expr = function.equations[-1].expr
    is_base = expr.op in ARITY and expr.args == arguments and function.name == f"{expr.op}_"
    return expr if is_base else function.of(arguments)


def _restore(function: bytes, name: str) -> Primitive:
    return Primitive(pickle.loads(function), name)


def primitive(function: Callable[..., Any]) -> Primitive:
    """Make a function of signals available to evolution, and to every export.

    >>> @primitive
    ... def softsign(a):
    ...     return a / (1 + abs(a))
    """
    return function if isinstance(function, Primitive) else Primitive(function)


def trace(function: Callable[..., Any], name: str, arity: int, values: dict[str, Any]) -> Expr:
    """What `function` computes when its arguments are the first `arity` channels."""
    try:
        expr = as_expr(function(*(Signal(channel(index)) for index in range(arity)), **values))
        equation_periods(core_form([Equation(RESULT, expr)]))
    except (TypeError, ValueError, AttributeError, ArithmeticError) as error:
        kind = TypeError if isinstance(error, TypeError | AttributeError) else ValueError
        setting = "".join(f" with {key}={value}" for key, value in values.items())
        raise kind(f"Primitive {name} cannot be used{setting}: {error}") from error
    return expr


def load_pack(path: str | Path) -> list[Primitive]:
    """Run a Python file, and return the primitives that it defines."""
    if not Path(path).is_file():
        raise FileNotFoundError(f"There is no primitive pack at {path}.")
    scope = runpy.run_path(str(path), run_name="evots_pack")
    found = [value for value in scope.values() if isinstance(value, Primitive)]
    own = [item for item in dict.fromkeys(found) if item.function.__module__ == "evots_pack"]
    if not own:
        raise ValueError(f"{path} defines no primitive: put @evots.primitive above each function.")
    return own
