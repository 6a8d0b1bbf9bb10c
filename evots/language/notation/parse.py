"""Equations from text in the notation that the text form prints. Nothing is ever evaluated."""

import graphlib
import itertools
from collections.abc import Sequence

import numpy as np

from evots.language.expression import Expr, walk
from evots.language.notation.parse_expression import ExpressionParser, Scope, Taps
from evots.language.notation.tokens import Token, statements
from evots.language.notation.writing import distinct, quoted
from evots.language.system import Equation, in_running_order

MAX_DEPTH = 5000
# A printed shapelet is z-normalised only to the few digits that it has.
_ROUNDING = 0.1

Bodies = dict[str, list[Token]]


def parse_equations(
    text: str, channel_names: Sequence[str], *, normalise_shapelets: bool = True
) -> list[Equation]:
    """The equations in `text`, in the order typed, except that each follows those it needs.

    One of them may be a bare right-hand side. It is called `y`, or `y_` if that name is taken.
    The shapelet of a `distance` is z-normalised, unless it is so already or that is turned off.
    """
    if not isinstance(text, str):
        raise TypeError(f"Equations must be text, such as 'x[n-1]', not {type(text).__name__}.")
    channels = {name: index for index, name in enumerate(distinct(channel_names))}
    bodies, abbreviations = _sorted_statements(text, channels)
    scope = Scope(channels, set(bodies), _normalised if normalise_shapelets else np.asarray)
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


def _sorted_statements(text: str, channels: dict[str, int]) -> tuple[Bodies, Bodies]:
    """The right-hand sides of the equations and of the abbreviations, by name."""
    found: list[tuple[Token | None, list[Token]]] = []
    abbreviations: Bodies = {}
    for tokens in statements(text.removeprefix("\ufeff")):
        head, after = tokens[0], [token.text for token in tokens[1:5]]
        if head.kind == "name" and after[0] == "=":
            if head.text == "n" or head.text in abbreviations:
                head.fail(f"{head.shown()} has a meaning already: choose another name.")
            abbreviations[head.text] = tokens[2:]
        elif after == ["[", "n", "]", "="]:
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
            if token.text in abbreviations and following.text not in ("[", "(")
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
