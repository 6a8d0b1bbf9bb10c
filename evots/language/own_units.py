"""Equations of scaled channels, rewritten to read the channels in the user's own units.

A search wants every channel near 1. A reader wants a threshold of 40 counts to say 40. Scales are
powers of two, so most move out through the equations exactly, and vanish. Those that cannot, as in
`x + x^2`, stay as a factor.
"""

import math
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from functools import lru_cache
from typing import NamedTuple

from evots.language.definition import Channel
from evots.language.expression import Expr, constant, distance, walk
from evots.language.functions import RESULT, Equation, Function
from evots.language.operations import OPERATIONS

# Further from 1 than this many doublings, a square would leave too little of float32's range.
_FARTHEST = 40


class _Value(NamedTuple):
    """The scaled signal is `expr * 2**power`. A constant has no power of its own."""

    expr: Expr
    power: int | None


def in_own_units(
    channels: Sequence[Channel], equations: Sequence[Equation]
) -> tuple[tuple[Channel, ...], tuple[Equation, ...], dict[str, int]]:
    """The channels, the equations, and by how many doublings each equation has shrunk."""
    powers = [-channel.exponent * (abs(channel.exponent) <= _FARTHEST) for channel in channels]
    rewriting = _Rewriting(powers)
    rewritten = rewriting.system(equations, feedback=0)
    own = (
        replace(c, exponent=c.exponent + power) for c, power in zip(channels, powers, strict=True)
    )
    return tuple(own), rewritten, rewriting.signals


class _Rewriting:
    def __init__(self, inputs: Sequence[int]) -> None:
        self._inputs = inputs
        self.signals: dict[str, int] = {}

    def system(self, equations: Sequence[Equation], feedback: int) -> tuple[Equation, ...]:
        """An equation that is read before it is worked out must come to the power `feedback`."""
        rewritten = []
        for equation in equations:
            values: dict[Expr, _Value] = {}
            for expr in walk([equation.expr]):
                if expr.op == "ref":
                    values[expr] = _Value(expr, self.signals.setdefault(expr.params[0], feedback))
                    continue
                value = self._value(expr, [values[arg] for arg in expr.args])
                is_near = abs(value.power or 0) <= _FARTHEST
                values[expr] = value if is_near else _Value(_at(value, 0), 0)
            result = values[equation.expr]
            power = self.signals.setdefault(equation.name, result.power or 0)
            rewritten.append(replace(equation, expr=_at(result, power)))
        return tuple(rewritten)

    def _value(self, expr: Expr, args: list[_Value]) -> _Value:
        def built(powers: Sequence[int], result: int) -> _Value:
            return _Value(Expr(expr.op, tuple(map(_at, args, powers)), expr.params), result)

        op, own = expr.op, [arg.power or 0 for arg in args]
        if op == "const":
            return _Value(expr, None)
        if op == "input":
            return _Value(expr, self._inputs[expr.params[0]])
        if op == "if4":
            tested, chosen = _shared(args[:2]), _shared(args[2:])
            return built([tested] * 2 + [chosen] * 2, chosen)
        if op == "distance":
            taps, step, is_normalised = expr.params
            if is_normalised:
                return built(own, 0)
            taps = [math.ldexp(tap, -own[0]) for tap in taps]
            return _Value(distance(args[0].expr, taps, step, False), own[0])
        if op == "call":
            degree: float | tuple[float, ...] | None = degree_of(expr.params[0])
        else:
            record = OPERATIONS.get(op)
            degree = record.sense.degree if record and not record.sense.is_logged else None
        if isinstance(degree, tuple):
            return built(own, int(sum(d * p for d, p in zip(degree, own, strict=True))))
        power = _shared(args)
        if degree is None or power * degree % 1:
            return built([0] * len(args), 0)
        return built([power] * len(args), int(power * degree))


def _shared(args: Sequence[_Value]) -> int:
    return next((arg.power for arg in args if arg.power is not None), 0)


def _at(value: _Value, power: int) -> Expr:
    """The expression that is the scaled signal once multiplied by `2**power`."""
    if value.power is None:
        return constant(math.ldexp(value.expr.params[0], -power))
    factor = constant(math.ldexp(1, value.power - power))
    return value.expr if value.power == power else Expr("mul", (factor, value.expr))


@lru_cache(maxsize=4096)
def degree_of(function: Function) -> float | None:
    """d, if scaling all arguments by k scales the result by k to the power d."""
    for feedback in (2, 4, 0):
        rewriting = _Rewriting([2] * function.arity)
        with suppress(ValueError):  # a scaled constant may leave float32's range
            if rewriting.system(function.equations, feedback) == function.equations:
                return rewriting.signals[RESULT] / 2
    return None
