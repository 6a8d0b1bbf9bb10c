"""A model's equations as passes over a tile, in an order in which few buffers are in use."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

from evots.language.expression import Expr, reference, walk
from evots.language.functions import Equation
from evots.language.operations import has_memory
from evots.language.pools import Feature
from evots.language.stages import equation_periods
from evots.language.system import core_form, history, name_supply, needed_for, rewrite_system

# A channel's index, or an equation's name.
Source = int | str


@dataclass
class Pass:
    """One equation, or those that feed back on each other. Rows `first <= n < stop` are read."""

    equations: list[Equation]
    period: int
    depths: dict[Source, int]  # how far back it reads each source
    first: float = math.inf
    stop: float = 0

    @property
    def names(self) -> list[str]:
        return [equation.name for equation in self.equations]

    @property
    def has_feedback(self) -> bool:
        return self.equations[0].name in self.depths

    @property
    def start(self) -> int:
        return min(equation.start for equation in self.equations)


def passes_of(equations: Sequence[Equation], pooled: Sequence[Feature]) -> list[Pass]:
    core = _with_memory_apart(needed_for(core_form(equations), (f.signal for f in pooled)))
    periods = equation_periods(core)
    passes = [Pass(group, periods[group[0].name], history(group)) for group in _groups(core)]
    makers: dict[Source, Pass] = {name: one for one in passes for name in one.names}

    def want(source: Source, first: float, stop: float) -> None:
        if maker := makers.get(source):
            maker.first, maker.stop = min(maker.first, max(first, 0)), max(maker.stop, stop)

    for feature in pooled:
        want(feature.signal, feature.start, math.inf if feature.stop is None else feature.stop)
    for one in reversed(passes):
        is_framing = one.equations[0].expr.op == "frames"
        if one.has_feedback or is_framing:
            one.first = 0
        if is_framing:
            one.depths = dict.fromkeys(one.depths, 0)
        for source, depth in one.depths.items():
            want(source, max(one.first, one.start) - depth, math.inf if is_framing else one.stop)
    return passes


def cycles_of(passes: Sequence[Pass], n_pools: int) -> tuple[float, float]:
    """Roughly, for a vector: of the work that can run along time, and of that which cannot."""
    along, across = 20.0, 2 + 0.4 * n_pools  # reading and checking the input
    for one in passes:
        nodes = [expr for expr in walk(e.expr for e in one.equations) if expr.args]
        work = sum(2 * len(e.params[0]) + 20 if e.op == "distance" else 0.5 for e in nodes)
        along += 0 if one.has_feedback else work / one.period
        across += max(work, 5) / one.period if one.has_feedback else 0
    return along, across


def _with_memory_apart(core: Sequence[Equation]) -> list[Equation]:
    """Frames and distances become equations of their own, as each has a loop that suits it."""
    fresh_name, names, result = name_supply(core, "m"), dict[Expr, str](), list[Equation]()

    def rule(expr: Expr) -> Expr:
        if not has_memory(expr):
            return expr
        if expr not in names:
            names[expr] = fresh_name()
            result.append(Equation(names[expr], expr))
        return reference(names[expr])

    for equation in core:
        is_apart = equation.expr.op == "distance" and equation.expr not in names
        result.extend([equation] if is_apart else rewrite_system([equation], rule))
    return result


def _groups(core: Sequence[Equation]) -> list[list[Equation]]:
    """Equations that rest on each other, each group after those that it rests on."""
    places = {equation.name: index for index, equation in enumerate(core)}
    reads = [[places[e.params[0]] for e in walk([q.expr]) if e.op == "ref"] for q in core]
    beneath, before = [1 << index for index in range(len(core))], None  # sets, as bits
    while beneath != before:
        before = list(beneath)
        for index, sources in enumerate(reads):
            for source in sources:
                beneath[index] |= beneath[source]
    groups: dict[int, list[Equation]] = {bits: [] for bits in sorted(beneath)}
    for equation, bits in zip(core, beneath, strict=True):
        groups[bits].append(equation)
    return list(groups.values())
