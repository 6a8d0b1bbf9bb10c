"""The integer program that is priced, even for a model or a signal that has seen no data."""

import math
from contextlib import suppress
from dataclasses import replace

from evots.language.definition import Channel, Definition, Ranges
from evots.language.expression import Expr, walk
from evots.language.fixed.lowering import IntegerModel, in_integers
from evots.language.fixed.signals import core_of, unbounded
from evots.language.functions import Equation
from evots.language.pools import Feature
from evots.language.readouts import Sign
from evots.language.system import without_calls

# About the peak of a scaled channel.
_USUAL_PEAK = 4.0


def lowered(definition: Definition) -> IntegerModel:
    """As `c-fixed` has it. Without ranges that will do, they are guessed."""
    with suppress(ValueError):
        return in_integers(definition)
    peaks = list(map(_peak, definition.channels))
    plain = tuple(Channel(channel.name) for channel in definition.channels)
    sizes = (max(peaks),) * len(unbounded(core_of(definition)))
    ranges = Ranges(tuple((-peak, peak, peak.is_integer()) for peak in peaks), 0, sizes)
    return in_integers(replace(definition, channels=plain, ranges=ranges))


def lowered_alone(expr: Expr, pool: str = "last") -> IntegerModel:
    equations = (Equation("y", expr),)
    nodes = walk(equation.expr for equation in without_calls(equations))
    count = 1 + max((node.params[0] for node in nodes if node.op == "input"), default=0)
    return lowered(Definition((Channel("x"),) * count, equations, (Feature("y", pool),), Sign()))


def _peak(channel: Channel) -> float:
    """Whole only if the samples seem to be."""
    sizes = [abs(end - channel.offset) for end in channel.guard.seen or ()]
    return math.ldexp(max(sizes, default=0), -channel.exponent) or math.nextafter(_USUAL_PEAK, 0)
