"""Slow signals. All that reads a `frame_mean` takes one step a frame, and counts lags in frames."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass

from evots.language.expression import Expr, channel, walk
from evots.language.functions import Equation
from evots.language.operations import ARITY, reach_of
from evots.language.system import core_form, needed_for, rewrite_system, without_calls


def periods_of(roots: Iterable[Expr], signals: Mapping[str, int | None]) -> dict[Expr, int | None]:
    """The samples in a step of each part, given those of named `signals`. A constant has None."""
    found: dict[Expr, int | None] = {}
    for expr in walk(roots):
        periods = {period for arg in expr.args if (period := found[arg])}
        frame = expr.params[0].frame if expr.op == "call" else None
        frame = expr.params[0] if expr.op == "frames" else frame
        if len(periods) > 1:
            raise ValueError(
                f"A signal that steps every {min(periods)} sample(s) meets one that steps every "
                f"{max(periods)}: put both in frames of one length, with frame_mean."
            )
        if frame and periods - {1}:
            raise ValueError("A slow signal cannot be put in frames again: use moving_mean.")
        if expr.op == "ref":
            found[expr] = signals.get(expr.params[0])
        elif frame or periods:
            found[expr] = frame or periods.pop()
        else:
            is_open = expr.op in ("const", *ARITY) or any(e.op == "ref" for e in walk([expr]))
            found[expr] = None if is_open else 1
    return found


def equation_periods(equations: Sequence[Equation]) -> dict[str, int]:
    """The samples in a step of each equation. It refuses signals that meet at different rates."""
    roots = [equation.expr for equation in equations]
    if not any(e.op == "frames" or (e.op == "call" and e.params[0].frame) for e in walk(roots)):
        return {equation.name: 1 for equation in equations}
    known: dict[str, int | None] = {}
    while True:
        found = periods_of(roots, known)
        before, known = known, {equation.name: found[equation.expr] for equation in equations}
        if known == before:
            periods = {name: period or 1 for name, period in known.items()}
            periods_of(roots, periods)
            return periods


def lookback(equations: Sequence[Equation]) -> dict[int, int]:
    """How many samples back the equations read each channel, by index, feedback aside."""
    equations = without_calls(equations)
    named = equation_periods(equations)
    periods = periods_of([equation.expr for equation in equations], named)
    sources: dict[int | str, int] = {}
    for equation in reversed(equations):
        behind = {equation.expr: sources.get(equation.name, 0)}
        for expr in reversed(list(walk([equation.expr]))):
            if expr.op in ("input", "ref"):
                source, lag = expr.params
                reach = behind[expr] + lag * named.get(source, 1)
                sources[source] = max(sources.get(source, 0), reach)
            for arg in expr.args:
                reach = behind[expr] + reach_of(expr) * (periods[arg] or 1)
                behind[arg] = max(behind.get(arg, 0), reach)
    return {source: reach for source, reach in sources.items() if isinstance(source, int)}


@dataclass(frozen=True)
class Stage:
    """Equations in core form that step once every `period` samples.

    The channels of a slow stage are the frames of the fast equations called `sources`. A frame that
    is NaN is a gap, and repeats the one before.
    """

    period: int
    equations: tuple[Equation, ...]
    sources: tuple[str, ...] = ()


def stages_of(equations: Sequence[Equation], outputs: Iterable[str]) -> list[Stage]:
    """All that `outputs` need: the fast stage, and then a slow one for each length of frame."""
    core = needed_for(core_form(equations), outputs)
    periods = equation_periods(core)
    stages = []
    for period in sorted({1, *periods.values()}):
        own = [equation for equation in core if periods[equation.name] == period]
        frames = [expr for expr in walk(e.expr for e in own) if expr.op == "frames"]
        channels = {expr: channel(index) for index, expr in enumerate(frames)}
        own = rewrite_system(own, lambda expr: channels.get(expr, expr)) if frames else own  # noqa: B023
        stages.append(Stage(period, tuple(own), tuple(e.args[0].params[0] for e in frames)))
    return stages
