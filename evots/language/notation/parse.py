"""Equations from text in the notation that the text form prints. Nothing is ever evaluated."""

import graphlib
import itertools
import math
from collections.abc import Iterable, Sequence
from dataclasses import replace

import numpy as np

from evots.language.expression import Expr, walk
from evots.language.functions import RESULT, Equation, Function
from evots.language.notation.cursor import Cursor
from evots.language.notation.parse_calls import function_head
from evots.language.notation.parse_expression import ExpressionParser
from evots.language.notation.scope import Scope, Taps
from evots.language.notation.tokens import Token, statements
from evots.language.notation.writing import distinct, quoted
from evots.language.primitives import Primitive
from evots.language.stages import equation_periods
from evots.language.standard import VOCABULARY
from evots.language.system import core_form, in_running_order, without_calls

MAX_DEPTH = 5000
# A printed shapelet is z-normalised only to the few digits that it has.
_ROUNDING = 0.1
# As far as a real clock may be from the one that a model was trained with.
_RATE_TOLERANCE = 0.03

Bodies = dict[str, list[Token]]


def parse_equations(
    text: str, channel_names: Sequence[str], *, normalise_shapelets: bool = True,
    primitives: Iterable[Primitive] = (), rate: float | None = None,
) -> list[Equation]:  # fmt: skip
    """The equations in `text`, in the order typed, except that each follows those it needs.

    One of them may be a bare right-hand side. It is called `y`, or `y_` if that name is taken.
    The shapelet of a `distance` is z-normalised, unless it is so already or that is turned off.
    Times and frequencies are counted at `rate`, or else at the one that the text states.
    """
    if not isinstance(text, str):
        raise TypeError(f"Equations must be text, such as 'x[n-1]', not {type(text).__name__}.")
    channels = {name: index for index, name in enumerate(distinct(channel_names))}
    known = VOCABULARY | {item.name: item for item in primitives}
    scope = Scope(channels, set(), _normalised if normalise_shapelets else np.asarray, known, rate)
    lines, definitions = [], []
    for tokens in statements(text):
        if _states_rate(tokens):
            scope.rate = _checked_rate(tokens[2], rate)
        elif equals := _end_of_head(tokens):
            definitions.append((tokens, equals))
        else:
            lines.append(tokens)
    for tokens, equals in definitions:
        _define(tokens, equals, scope)
    equations = _system(lines, scope)
    scope.periods = equation_periods(equations)
    if max(scope.periods.values()) > 1:
        # Only now is it known how long a step of each equation is.
        equations = _system(lines, scope) if scope.rate else equations
        equation_periods(core_form(equations))
    return equations


def stated_rate(text: str) -> float | None:
    """The rate in a line such as `rate = 100 Hz`, in a text that `parse_equations` accepts."""
    stated = filter(_states_rate, statements(text))
    return next((float(tokens[2].text) for tokens in stated), None)


def _states_rate(tokens: list[Token]) -> bool:
    words = [token.text for token in tokens[:5]]
    return words[:2] + words[3:] == ["rate", "=", "Hz", ""] and tokens[2].kind == "number"


def _checked_rate(token: Token, known: float | None) -> float:
    if not 0 < (rate := float(token.text)) < math.inf:
        token.fail("the rate must be above 0.")
    if known and abs(rate / known - 1) > _RATE_TOLERANCE:
        token.fail(f"the data is sampled at {known:g} Hz: remove this line to count at that rate.")
    return rate


def _end_of_head(tokens: list[Token]) -> int:
    """Where the `=` is, if these tokens define a function, and otherwise 0."""
    words = [token.text for token in tokens]
    if tokens[0].kind != "name" or words[1] != "(":
        return 0
    end = words.index(")")
    return end + 1 if words[end + 1] == "=" else 0


def _define(tokens: list[Token], equals: int, scope: Scope) -> None:
    """Add the function in `head = result where helper where helper ...` to the scope."""
    end = tokens[-1]
    name, arguments, settings = function_head(Cursor([*tokens[:equals], end], scope))
    clauses: list[list[Token]] = [[]]
    for token, following in itertools.pairwise(tokens[equals + 1 :]):
        if token.text == "where" and following.kind == "name" and clauses[-1]:
            clauses.append([])
        else:
            clauses[-1].append(token)
    clauses[0][:0] = [end._replace(kind="name", text=word) for word in (RESULT, "[", "n", "]", "=")]
    inner = replace(
        scope, channels={word: index for index, word in enumerate(arguments)}, periods={}
    )
    equations = without_calls(_system([[*clause, end] for clause in clauses], inner))
    scope.nodes, scope.shapelet_values = inner.nodes, inner.shapelet_values
    nodes = walk(equation.expr for equation in equations)
    if any(e.start for e in equations) or any(
        e.op == "ref" and e.params[0] == RESULT for e in nodes
    ):
        tokens[0].fail("a function has no start and no past: write f(a) = s[n] where s[n] = ... .")
    ordered = in_running_order(sorted(equations, key=lambda equation: equation.name))
    function = Function(name, len(arguments), settings, tuple(ordered))
    twins = scope.functions.setdefault(name, {})
    if twins.setdefault((len(arguments), *(s.value for s in settings)), function) != function:
        tokens[0].fail(f"{name} is defined twice with these settings: rename one.")


def _system(lines: list[list[Token]], scope: Scope) -> list[Equation]:
    channels = scope.channels
    bodies, abbreviations = _sorted_statements(lines, channels)
    scope.equations, scope.abbreviations = set(bodies), {}
    for name in _in_order_of_use(abbreviations):
        scope.abbreviations[name] = ExpressionParser(abbreviations[name], scope).abbreviation()
    equations = []
    for name, tokens in bodies.items():
        equation = Equation(name, *ExpressionParser(tokens, scope).equation())
        _check_size(equation, scope)
        equations.append(equation)
    try:
        return in_running_order(equations)
    except ValueError as error:
        name = str(error).partition("[")[0]
        hint = f" For the channel, write {quoted(name)}[n]." if name in channels else ""
        bodies[name][0].fail(
            f"{name}[n] depends on itself at the same sample: use its past, {name}[n-1].{hint}"
        )


def _sorted_statements(lines: list[list[Token]], channels: dict[str, int]) -> tuple[Bodies, Bodies]:
    """The right-hand sides of the equations and of the abbreviations, by name."""
    found: list[tuple[Token | None, list[Token]]] = []
    abbreviations: Bodies = {}
    for tokens in lines:
        head, after = tokens[0], [token.text for token in tokens[1:5]]
        if head.kind == "name" and after[0] == "=":
            if head.text == "n" or head.text in abbreviations:
                head.fail(f"{head.shown()} has a meaning already: choose another name.")
            abbreviations[head.text] = tokens[2:]
        elif after in (["[", "n", "]", "="], ["[", "m", "]", "="]):
            if head.kind != "name" or not head.text.isascii():
                head.fail("an equation's name must be letters A to Z, digits and _, as in y1.")
            found.append((head, tokens[5:]))
        else:
            found.append((None, tokens))
    formulas = [name for name, tokens in abbreviations.items() if tokens[0].kind != "list"]
    if not found and formulas and formulas[-1].isascii():  # y = ... was meant as y[n] = ...
        tokens = abbreviations.pop(formulas[-1])
        found.append((tokens[0]._replace(text=formulas[-1]), tokens))
    if not found:
        raise ValueError("There is no equation: write one, such as y[n] = x[n] - x[n-1].")

    taken = {*channels, *(head.text for head, _ in found if head)}
    unnamed = "y"
    while unnamed in taken:
        unnamed += "_"
    bodies: Bodies = {}
    for name, tokens in found:
        if name is None and unnamed in bodies:
            tokens[0].fail("only one equation may go unnamed: begin this one with s[n] =.")
        if name is not None and name.text in bodies:
            name.fail(f"two equations are called {name.shown()}: rename one.")
        bodies[name.text if name else unnamed] = tokens
    return bodies, abbreviations


def _in_order_of_use(abbreviations: Bodies) -> list[str]:
    uses = {
        name: [
            token.text
            for token, following in itertools.pairwise(tokens)
            if token.text in abbreviations and following.text not in ("[", "(", "=")
        ]
        for name, tokens in abbreviations.items()
    }
    try:
        return list(graphlib.TopologicalSorter(uses).static_order())
    except graphlib.CycleError as error:
        name = error.args[1][0]
        abbreviations[name][0].fail(
            f"{name} is defined by itself. For feedback, write {name}[n] = and use {name}[n-1]."
        )


def _check_size(equation: Equation, scope: Scope) -> None:
    """Abbreviations can make a short text stand for a huge expression."""
    depths: dict[Expr, int] = {}
    for expr in walk([equation.expr]):
        depths[expr] = 1 + max([depths[arg] for arg in expr.args], default=0)
    scope.spend(len(depths))
    if depths[equation.expr] > MAX_DEPTH:
        raise ValueError(
            f"{equation.name}[n] is over {MAX_DEPTH:,} operations deep: split it into equations."
        )


def _normalised(taps: Taps) -> Taps:
    if abs(taps.mean()) <= _ROUNDING and abs(taps.std() - 1) <= _ROUNDING:
        return taps
    return (taps - taps.mean()) / taps.std() if np.ptp(taps) else np.zeros_like(taps)
