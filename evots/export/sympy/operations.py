"""The base operations in sympy, and a form of a system that sympy handles quickly."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import sympy
from sympy import Abs, Piecewise

from evots.language.expression import Expr, delayed, reference, walk
from evots.language.functions import Equation, Function
from evots.language.measures import Lengths
from evots.language.notation.writing import number
from evots.language.operations import has_memory
from evots.language.stages import equation_periods, periods_of
from evots.language.system import in_running_order, name_supply

# sympy recurses, and writes shared parts out in full, so bigger parts get an equation each.
_LARGEST_PART = 40
_LARGEST_REPEATED = 8
# The arguments that each operation tests. sympy multiplies out a Piecewise inside a test.
TESTED = {"div": (1,), "log": (0,), "if4": (0, 1)}


def as_sympy(value: float) -> Any:
    short = float(number(value))
    return (
        sympy.Integer(int(short))
        if short.is_integer() and abs(short) < 2**24
        else sympy.Float(short)
    )


def either(condition: Any, if_true: Any, if_false: Any) -> Any:
    return Piecewise((if_true, condition), (if_false, True), evaluate=condition in (True, False))


def exceeds(value: Any, limit: Any) -> Any:
    """Trying to prove it is where sympy would spend most of its time."""
    return sympy.Gt(value, limit, evaluate=False)


def largest_of(*values: Any) -> Any:
    return sympy.Max(*values, evaluate=False)


def smallest_of(*values: Any) -> Any:
    return sympy.Min(*values, evaluate=False)


def _unless_zero(a: Any, value: Any) -> Any:
    return either(sympy.Eq(a, 0, evaluate=a.is_Number), 0, value)


OPERATIONS: dict[str, Any] = {
    "add": lambda a, b: a + b,
    "sub": lambda a, b: a - b,
    "mul": lambda a, b: a * b,
    "div": lambda a, b: _unless_zero(b, a * b**-1),
    "min": smallest_of,
    "max": largest_of,
    "if4": lambda a, b, c, d: either(sympy.Le(a, b, evaluate=(a.is_Number and b.is_Number)), c, d),
    "neg": lambda a: -a,
    "abs": lambda a: Abs(a, evaluate=a.is_Number),
    "sqrt": lambda a: sympy.sqrt(Abs(a, evaluate=a.is_Number), evaluate=False),
    "log": lambda a: _unless_zero(a, sympy.log(Abs(a, evaluate=a.is_Number), evaluate=False)),
    "exp": lambda a: sympy.exp(a, evaluate=False),
    "sin": lambda a: sympy.sin(a, evaluate=False),
    "cos": lambda a: sympy.cos(a, evaluate=False),
    "tanh": lambda a: sympy.tanh(a, evaluate=False),
}


def is_memoryless(function: Function) -> bool:
    nodes = walk(equation.expr for equation in function.equations)
    return not any(
        has_memory(e) or e.op in ("time", "ref") or (e.op == "input" and e.params[1]) for e in nodes
    )


def _takes_signals(expr: Expr) -> bool:
    return not is_memoryless(expr.params[0]) if expr.op == "call" else has_memory(expr)


def in_small_parts(equations: Sequence[Equation]) -> tuple[list[Equation], set[str]]:
    """The same system with no `delay`, no memory of an expression and no test inside a test.

    The slow equations come last, and their names are given too.
    """
    named = equation_periods(equations)
    periods = periods_of([equation.expr for equation in equations], named)
    slow = {name for name, period in named.items() if period > 1}
    fresh_name, parts = name_supply(equations, "u"), dict[Expr, Equation]()
    nodes = list(walk(equation.expr for equation in equations))
    uses = Counter(arg for expr in nodes for arg in expr.args)
    sizes, done = Lengths(), dict[Expr, Expr]()

    def argument(parent: Expr, index: int) -> Expr:
        arg = done[parent.args[index]]
        largest = _LARGEST_REPEATED if uses[parent.args[index]] > 1 else _LARGEST_PART
        is_tested = index in TESTED.get(parent.op, ())
        is_awkward = (
            _takes_signals(parent)
            or sizes[arg] > largest
            or (is_tested and any(e.op in TESTED or has_memory(e) for e in walk([arg])))
        )
        # A named operation is handed a signal whole, so with no lag.
        is_named = arg.op in ("input", "ref") and not (parent.op == "call" and arg.params[1])
        if not is_awkward or is_named:
            return arg
        if arg not in parts:
            parts[arg] = Equation(fresh_name(), arg)
            if (periods[parent.args[index]] or 1) > 1:
                slow.add(parts[arg].name)
        return reference(parts[arg].name)

    for expr in nodes:
        args = tuple([argument(expr, index) for index in range(len(expr.args))])
        is_delay = expr.op == "delay"
        done[expr] = (
            delayed(args[0], *expr.params) if is_delay else Expr(expr.op, args, expr.params)
        )
    rewritten = [replace(equation, expr=done[equation.expr]) for equation in equations]
    ordered = in_running_order([*parts.values(), *rewritten])
    return sorted(ordered, key=lambda equation: equation.name in slow), slow
