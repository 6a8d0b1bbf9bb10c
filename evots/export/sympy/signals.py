"""A model's signals, and the named operations that they call, as sympy equations."""

from collections.abc import Callable, Sequence
from functools import cache
from typing import Any

import sympy
from sympy import IndexedBase, Sum, Symbol

from evots.export.sympy.operations import (
    OPERATIONS,
    as_sympy,
    either,
    exceeds,
    in_small_parts,
    is_memoryless,
    largest_of,
)
from evots.language.expression import Expr, walk
from evots.language.functions import RESULT, Equation, Function, functions_in
from evots.language.notation.writing import argument_names
from evots.language.operations import has_memory

n, m, k = sympy.symbols("n m k", integer=True)

# From an index to a signal's value there.
At = Callable[[Any], Any]


class Listing:
    """The equations so far, and the names that they have taken."""

    def __init__(self, taken: Sequence[str]) -> None:
        self.equations: list[sympy.Eq] = []
        self._taken = set(taken)

    def fresh(self, name: str) -> str:
        while name in self._taken:
            name += "_"
        self._taken.add(name)
        return name

    def signal(self, name: str) -> Any:
        return IndexedBase(Symbol(self.fresh(name)), real=True)

    def define(self, name: str, value: Any) -> Any:
        return self.state(Symbol(self.fresh(name), real=True), value)

    def state(self, left: Any, right: Any) -> Any:
        self.equations.append(sympy.Eq(left, right, evaluate=False))
        return left


class Signals:
    """States a system's shapelets, its functions and its equations, in that order."""

    def __init__(
        self, listing: Listing, equations: Sequence[Equation], channels: list[Any]
    ) -> None:
        self._listing = listing
        self._function_names: dict[str, str] = {}
        functions = functions_in(equations)
        parts, slow = in_small_parts(equations)
        self.bases: dict[int | str, Any] = dict(enumerate(channels))
        self.bases |= {equation.name: listing.signal(equation.name) for equation in parts}
        self._shapelets: dict[tuple[float, ...], Any] = {}
        inner = (equation for function in functions for equation in function.equations)
        for expr in walk(equation.expr for equation in (*parts, *inner)):
            if expr.op == "distance" and (taps := expr.params[0]) not in self._shapelets:
                self._shapelets[taps] = listing.signal(f"S{len(self._shapelets) + 1}")
                listing.state(self._shapelets[taps], sympy.Array(list(map(as_sympy, taps))))
        for function in functions:
            self._define(function)

        def helper(name: str, index: Any, value: Any) -> Any:
            return listing.state(listing.signal(name)[index], value)

        sources: dict[int | str, At] = {
            name: cache(base.__getitem__) for name, base in self.bases.items()
        }
        for equation in parts:
            index = m if equation.name in slow else n
            value = self._value(equation, index, sources, helper)
            value = either(index >= equation.start, value, 0) if equation.start else value
            listing.state(sources[equation.name](index), value)

    def _applied(self, function: Function, part: str, args: Sequence[Any]) -> Any:
        """`function`, or one of its helpers, of `args` and its settings."""
        name = function.name if part == RESULT else f"{function.name}_{part}"
        if name not in self._function_names:
            self._function_names[name] = self._listing.fresh(name)
        settings = (sympy.sympify(setting.value) for setting in function.settings)
        return sympy.Function(self._function_names[name])(*args, *settings, evaluate=False)

    def _define(self, function: Function) -> None:
        """With memory, it is a function of whole signals and an index, and else of values."""
        parts, slow = in_small_parts(function.equations)
        args = [Symbol(name, real=True) for name in argument_names(function.arity)]
        if takes_signals := not is_memoryless(function):
            args = [IndexedBase(Symbol(arg.name), real=True) for arg in args]

        def part_at(name: str) -> At:
            return lambda index: self._applied(function, name, [*args, *[index] * takes_signals])

        def argument_at(arg: Any) -> At:
            return lambda index: arg[index] if takes_signals else arg

        def helper(name: str, index: Any, value: Any) -> Any:
            while name in sources:
                name += "_"
            sources[name] = part_at(name)
            return self._listing.state(sources[name](index), value)

        sources: dict[int | str, At] = dict(enumerate(map(argument_at, args)))
        sources |= {equation.name: part_at(equation.name) for equation in parts}
        for equation in parts:
            index = m if equation.name in slow else n
            value = self._value(equation, index, sources, helper)
            has_past = takes_signals and equation.name != RESULT
            value = either(index >= 0, value, 0) if has_past else value
            self._listing.state(sources[equation.name](index), value)

    def _value(
        self, equation: Equation, index: Any, sources: dict[int | str, At],
        helper: Callable[[str, Any, Any], Any],
    ) -> Any:  # fmt: skip
        """The right-hand side at `index`. `helper` states a further signal."""

        def at(leaf: Expr, step: Any) -> Any:
            return sources[leaf.params[0]](step - leaf.params[1])

        def mean(value: Any, count: int) -> Any:
            return Sum(value, (k, 0, count - 1)) / count

        def with_memory(expr: Expr) -> Any:
            source = expr.args[0]
            if expr.op == "mean":
                return mean(at(source, index - k), *expr.params)
            if expr.op == "frames":
                return mean(at(source, expr.params[0] * index + k), *expr.params)
            taps, step, is_normalised = expr.params
            size, shapelet = len(taps), self._shapelets[taps][k]
            window = at(source, index - (size - 1 - k) * step)
            if not is_normalised:
                return sympy.sqrt(mean((window - shapelet) ** 2, size), evaluate=False)
            shifted, power = window - at(source, index), int(any(taps))
            spread = mean(shifted**2, size) - mean(shifted, size) ** 2
            variance = helper(f"{equation.name}_variance", index, spread)
            square = 1 + power - 2 * mean(shifted * shapelet, size) / sympy.sqrt(variance)
            return either(
                exceeds(variance, 0), sympy.sqrt(largest_of(square, 0), evaluate=False), power
            )

        values: dict[Expr, Any] = {}
        for expr in walk([equation.expr]):
            args = [values[arg] for arg in expr.args]
            if expr.op == "const":
                values[expr] = as_sympy(expr.params[0])
            elif expr.op == "time":
                values[expr] = index
            elif expr.op in ("input", "ref"):
                values[expr] = at(expr, index)
            elif expr.op == "call":
                if not is_memoryless(expr.params[0]):
                    args = [*(arg.base for arg in args), index]
                values[expr] = self._applied(expr.params[0], RESULT, args)
            else:
                values[expr] = with_memory(expr) if has_memory(expr) else OPERATIONS[expr.op](*args)
        return values[equation.expr]
