"""The base operations without memory, on the values of `fixed.arithmetic`."""

import math
from collections.abc import Sequence

from evots.language.fixed.arithmetic import (
    HEADROOM,
    LOG_UNIT,
    ROOM,
    Arithmetic,
    Value,
    doublings,
    number,
)
from evots.language.operations import calculate

# The logarithm of a 64-bit number, in its unit.
LOG_BOUND = 45 / LOG_UNIT


class Operations(Arithmetic):
    def apply(self, op: str, args: Sequence[Value]) -> Value:
        if not any(arg.terms for arg in args):
            return number(float(calculate(op, *(arg.constant for arg in args))))
        match op, args:
            case "add", [a, b]:
                return a + b
            case "sub", [a, b]:
                return a - b
            case "neg", [a]:
                return a * -1
            case "mul", [a, b]:
                return self.times(a, b)
            case "abs", [a]:
                expr, unit = self.integer(a)
                return self.value(self.make(op, expr, bound=self.bounds[expr]), unit, a.peak)
            case "min" | "max", _:
                return self.one_of(op, args)
            case "if4", [a, b, c, d]:
                return self.one_of(op, [c, d], a - b)
            case "sqrt", [a]:
                return self._root(a)
            case "log", [a]:
                return self.logarithm(a)
        raise ValueError(f"it uses {op}, which has no integer form")

    def one_of(self, op: str, choices: Sequence[Value], test: Value | None = None) -> Value:
        """With a `test`, the first choice where that is at most 0."""
        if test is not None and not test.terms:
            return choices[test.constant > 0]
        unit = self.unit_for(choices)
        exprs = [self.in_unit(choice, unit) for choice in choices]
        tested = [] if test is None else [self.integer(test)[0], self.whole(0)]
        chosen = self.make(op, *tested, *exprs, bound=max(self.bounds[e] for e in exprs))
        return self.value(chosen, unit, max(choice.peak for choice in choices))

    def divided(self, a: Value, b: Value, peak: float) -> Value:
        if not b.terms:
            return a * (1 / b.constant if b.constant else 0)
        top_unit = self.finest_unit([a], self.reach(a))
        bottom, bottom_unit = self.integer(b)
        k = -doublings(HEADROOM * (peak or 1) * bottom_unit / top_unit, ROOM)
        top = self.shifted(self.in_unit(a, top_unit), max(-k, 0))
        quotient = self.make("quotient", top, bottom, min(max(k, 0), 32), bound=ROOM)
        return self.value(quotient, math.ldexp(top_unit / bottom_unit, -min(k, 32)), peak)

    def wide_product(self, a: Value, b: Value) -> Value:
        """Slower than `mul`, but it keeps every digit."""
        (first, first_unit), (second, second_unit) = self.integer(a), self.integer(b)
        bound = self.bounds[first] * self.bounds[second]
        k = max(doublings(bound, ROOM), 0)
        product = self.make("product", first, second, k, bound=bound / 2**k)
        return self.value(product, math.ldexp(first_unit * second_unit, k))

    def times(self, a: Value, b: Value) -> Value:
        if not (a.terms and b.terms):
            return a * b.constant if a.terms else b * a.constant
        (first, first_unit), (second, second_unit) = self.narrowed(a), self.narrowed(b)
        product = self.make("mul", first, second, bound=self.bounds[first] * self.bounds[second])
        return self.value(product, first_unit * second_unit, a.peak * b.peak)

    def _root(self, a: Value) -> Value:
        expr, unit = self.integer(a)
        k = min(doublings(self.bounds[expr], 2 * ROOM), 0)
        size = self.shifted(self.make("abs", expr, bound=self.bounds[expr]), k)
        root = self.make("root", size, bound=math.isqrt(self.bounds[size]))
        return self.value(root, math.sqrt(math.ldexp(unit, k)), math.sqrt(a.peak))

    def logarithm(self, a: Value) -> Value:
        expr, unit = self.integer(a)
        size = self.make("abs", expr, bound=self.bounds[expr])
        found = self.value(self.make("logarithm", size, bound=LOG_BOUND / 2), LOG_UNIT)
        choices = [number(0), found + number(math.log(unit))]
        return self.one_of("if4", choices, self.value(size, unit))
