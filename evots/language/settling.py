"""When a signal no longer shows where it began. Only then may it run on through a recording.

Lags fill, and stable linear filters forget. Other feedback, `n` and a late start never do.
"""

import math
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import replace
from graphlib import CycleError, TopologicalSorter
from typing import NamedTuple

import numpy as np

from evots.language.definition import Channel, Definition
from evots.language.expression import Expr, walk
from evots.language.functions import Equation
from evots.language.guard import in_scaled_units
from evots.language.operations import reach_of
from evots.language.pools import pooled
from evots.language.system import core_form

# After so many time constants a filter has settled: under 1% of its start is left.
TIME_CONSTANTS = 5
# A filter that overflowed would never recover, so no usable input may take it past this.
_LARGEST = 1e30
# Finding the poles of longer feedback would take too long.
_LONGEST_FEEDBACK = 64


class _Part(NamedTuple):
    """Part of an equation: `weights` times its own past, by lag, plus a rest of at most `size`.

    The rest has settled after so many `steps`.
    """

    steps: float
    size: float
    weights: Mapping[int, float] = {}


_NEVER = _Part(math.inf, math.inf)


def running_on(model: Definition, is_wanted: bool) -> Definition:
    """It runs on only if each pool starts once its signal has settled.

    Then a window's past hardly shows, and a window that comes alone gets nearly the same features.
    """
    if is_wanted := is_wanted and bool(model.features):
        steps = settling_steps(model.equations, model.channels)
        is_wanted = all(one.start >= steps[one.signal] for one in pooled(model.features))
    return replace(model, runs_on=is_wanted)


def settling_steps(
    equations: Sequence[Equation], channels: Sequence[Channel] = ()
) -> dict[str, float]:
    """For each equation, in its own steps. The guards of the `channels` bound the input."""
    core = {equation.name: equation for equation in core_form(equations)}
    reads = {
        name: {expr.params[0] for expr in walk([equation.expr]) if expr.op == "ref"} - {name}
        for name, equation in core.items()
    }
    found: dict[int | str, _Part] = {
        index: _Part(0, in_scaled_units(channel.guard.farthest or 1, channel.exponent))
        for index, channel in enumerate(channels)
    }
    try:
        for name in TopologicalSorter(reads).static_order():
            found[name] = _NEVER if core[name].start else _filtered(_whole(core[name], found))
    except CycleError:
        return dict.fromkeys(core, math.inf)
    return {name: found[name].steps for name in core}


def _whole(equation: Equation, sources: Mapping[int | str, _Part]) -> _Part:
    parts: dict[Expr, _Part] = {}
    for expr in walk([equation.expr]):
        if expr.op not in ("input", "ref"):
            part = _result(expr, [parts[arg] for arg in expr.args])
        elif expr.params[0] == equation.name:
            part = _Part(0, 0, {expr.params[1]: 1})
        else:
            source = sources.get(expr.params[0], _Part(0, 1))
            part = _Part(source.steps + expr.params[1], source.size)
        parts[expr] = part if part.size <= _LARGEST else part._replace(size=math.inf)
    return parts[equation.expr]


def _result(expr: Expr, args: Sequence[_Part]) -> _Part:
    steps = max((arg.steps for arg in args), default=0)
    if factors := _factors(expr):
        weights = Counter[int]()
        for arg, factor in zip(args, factors, strict=True):
            weights.update({lag: weight * factor for lag, weight in arg.weights.items()})
        size = sum(arg.size * abs(factor) for arg, factor in zip(args, factors, strict=True))
        return _Part(steps, size, weights)
    if expr.op == "time" or any(arg.weights for arg in args):
        return _NEVER
    size = sum(arg.size for arg in args)
    match expr.op:
        case "const":
            size = abs(expr.params[0])
        case "div" | "exp":
            size = math.inf
        case "mul":
            size = args[0].size * args[1].size
        case "distance":
            steps, size = steps + reach_of(expr), size * size
        case "frames":
            steps = np.ceil(steps / expr.params[0])
    return _Part(steps, size)


def _factors(expr: Expr) -> Sequence[float]:
    """What an operation multiplies each argument by, if it is linear."""
    constants = [arg.params[0] if arg.op == "const" else None for arg in expr.args]
    match expr.op, *constants:
        case "mul", None, float(factor):
            return factor, 0
        case "mul", float(factor), None:
            return 0, factor
        case "div", None, float(divisor):
            return 1 / (divisor or math.inf), 0
    return {"add": (1, 1), "sub": (1, -1), "neg": (-1,)}.get(expr.op, ())


def _filtered(part: _Part) -> _Part:
    order = max(part.weights, default=0)
    if not order:
        return part
    polynomial = [1, *(-part.weights.get(lag, 0) for lag in range(1, _LONGEST_FEEDBACK + 1))]
    if order > _LONGEST_FEEDBACK or not np.isfinite(polynomial).all():
        return _NEVER
    radius = max(np.abs(np.roots(polynomial[: order + 1])).max(), 1e-9)
    if radius >= 1 or not part.size <= _LARGEST * (1 - radius) ** order:
        return _NEVER
    steps = math.ceil(-TIME_CONSTANTS / math.log(radius))
    return _Part(part.steps + steps, part.size / (1 - radius) ** order)
