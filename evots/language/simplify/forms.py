"""Shorter forms of a model. The work is bounded by size, so the result always repeats."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import TypeVar

from evots.language.definition import Measurements
from evots.language.expression import MAX_LAG, Expr, delayed, reference, walk
from evots.language.functions import Equation
from evots.language.measures import Lengths, length, written_args
from evots.language.pools import signals_read
from evots.language.simplify.rules import ZERO, algebraic_rule, exact_rule
from evots.language.simplify.terms import LikeTerms
from evots.language.stages import equation_periods, periods_of
from evots.language.system import (
    core_form,
    in_running_order,
    name_supply,
    needed_for,
    rewrite_system,
)

Form = TypeVar("Form", bound=Measurements)
_MOST_PASSES = 4
# A name is one more thing to remember, so it has to save this many nodes.
_LEAST_SAVING = 3


def simplified_forms(definition: Form, cheap: bool = False) -> Iterator[Form]:
    """Forms of `definition`, from the shortest to the mildest. `cheap` leaves out sympy's.

    The last gives the same outputs bit for bit. The others are equal on real numbers but may
    round differently, so replay them on data before trusting them.
    """
    rules = [exact_rule, algebraic_rule] + ([] if cheap else [LikeTerms()])
    read = signals_read(definition.features)
    equations = list(definition.equations)
    forms: list[Form] = []
    for rule in rules:
        before, equations = equations, _rewritten(equations, read, rule)
        if not forms or equations != before:
            form = replace(definition, equations=tuple(_with_named_repeats(equations)))
            if not forms or length(form.equations) < length(forms[-1].equations):
                forms.append(form)
    return reversed(forms)


def _rewritten(
    equations: list[Equation], read: Sequence[str], rule: Callable[[Expr], Expr]
) -> list[Equation]:
    for _ in range(_MOST_PASSES):
        before = equations
        rewritten = rewrite_system(_without_aliases(equations, read), rule)
        equations = needed_for(_at_same_periods(before, rewritten), read)
        if equations == before:
            break
    return equations


def _at_same_periods(before: list[Equation], after: list[Equation]) -> list[Equation]:
    """`after`, but with the slow equations as they were, if one would lose its period.

    A constant has no period, so `0*p[m]` can be all that makes a signal slow.
    """
    periods = equation_periods(before)
    if max(periods.values(), default=1) == 1:
        return after
    with suppress(ValueError):
        if equation_periods(after) == periods and equation_periods(core_form(after)):
            return after
    return [old if periods[old.name] > 1 else new for old, new in zip(before, after, strict=True)]


def _without_aliases(equations: list[Equation], read: Sequence[str]) -> list[Equation]:
    """References to an equation that is 0, or only a copy of a signal, go to the source."""
    aliases = {
        equation.name: equation.expr
        for equation in equations
        if equation.expr is ZERO or (_is_copy(equation) and equation.name not in read)
    }

    def rule(expr: Expr) -> Expr:
        if expr.op != "ref" or (source := aliases.get(expr.params[0])) is None:
            return expr
        if source is ZERO:
            return ZERO
        lag = expr.params[1]
        return delayed(source, lag) if source.params[1] + lag <= MAX_LAG else expr

    return rewrite_system(equations, rule) if aliases else equations


def _is_copy(equation: Equation) -> bool:
    if equation.expr.op not in ("input", "ref"):
        return False
    source, lag = equation.expr.params
    # A start beyond the lag hides values that the source has.
    return bool(source != equation.name and equation.start <= lag)


def _with_named_repeats(equations: list[Equation]) -> list[Equation]:
    """What an equation repeats becomes an equation of its own.

    A part that different equations each use once stays, so that each can be read alone.
    """
    repeats: dict[Expr, int] = {}
    for equation in equations:
        uses = Counter(arg for expr in walk([equation.expr]) for arg in written_args(expr))
        repeats |= {expr: count for expr, count in uses.items() if count > repeats.get(expr, 1)}
    named_periods = equation_periods(equations)
    if max(named_periods.values(), default=1) > 1:
        # With a name, a constant part would be a fast signal, which no slow one may read.
        periods = periods_of([equation.expr for equation in equations], named_periods)
        repeats = {expr: count for expr, count in repeats.items() if periods[expr]}
    fresh_name = name_supply(equations, "s")
    named: list[Equation] = []
    sizes, done = Lengths(), dict[Expr, Expr]()
    for expr in walk(equation.expr for equation in equations):
        new = Expr(expr.op, tuple([done[arg] for arg in expr.args]), expr.params)
        if new.op == "delay" and new.args[0].op == "ref":
            new = exact_rule(new)
        count = repeats.get(expr, 1)
        if count > 1 and (count - 1) * sizes[new] - count >= _LEAST_SAVING:
            named.append(Equation(fresh_name(), new))
            new = reference(named[-1].name)
        done[expr] = new
    return in_running_order([*(replace(e, expr=done[e.expr]) for e in equations), *named])
