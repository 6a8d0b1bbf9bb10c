"""What a model's text says of its channels: unit, range, lags and scaling."""

from collections.abc import Sequence
from itertools import groupby

from evots.export.prose.signals import unit_of
from evots.language.definition import Channel, Definition
from evots.language.expression import walk
from evots.language.guard import span_of_values
from evots.language.notation.writing import Notation, double, seconds
from evots.language.readouts import Linear
from evots.language.stages import lookback
from evots.language.system import without_calls

_MOST_BRIEF_LAGS = 10


def input_lines(definition: Definition, notation: Notation, is_brief: bool = False) -> list[str]:
    """The rate, and a line for each channel. A linear model's readings stand in for its lags."""
    rate, is_linear = definition.rate, isinstance(definition.readout, Linear)
    reaches = {} if is_linear else lookback(definition.equations)
    nodes = walk(equation.expr for equation in without_calls(definition.equations))
    leaves = sorted(expr.params for expr in nodes if expr.op == "input")
    lags = {index: [lag for _, lag in own] for index, own in groupby(leaves, lambda leaf: leaf[0])}
    lines, unused = [f"sampled at {rate:.6g} Hz"] if rate and not is_brief else [], []
    for index, channel in enumerate(definition.channels):
        name = notation.maths(notation.channels[index])
        if index not in lags:
            unused.append(name)
        elif not (is_brief and is_linear) or channel.offset or channel.exponent:
            facts = [_range(channel, is_brief), _scaling(channel)]
            if not is_linear:
                facts = [_lags(lags[index], reaches[index], rate, is_brief), *facts]
                facts[-1] = facts[-1] or "not scaled"
            said = "; ".join(filter(None, facts)) or "not scaled"
            lines.append(f"{name}: {notation.words(said)}")
    return lines + [f"{', '.join(unused)}: not used"] * bool(unused and not is_brief)


def _range(channel: Channel, is_brief: bool) -> str:
    if channel.guard.seen and not is_brief:
        return f"{span_of_values(*channel.guard.seen, unit_of(channel))} in training"
    return channel.unit and f"in {unit_of(channel)}"


def _lags(lags: Sequence[int], reach: int, rate: float | None, is_brief: bool) -> str:
    in_time = f" (back to {seconds(reach, rate)})" if rate and reach else ""
    if is_brief and len(lags) > _MOST_BRIEF_LAGS:
        return f"lags between {lags[0]} and {reach}{in_time}"
    written = []
    for _, pairs in groupby(enumerate(lags), lambda pair: pair[1] - pair[0]):
        run = [str(lag) for _, lag in pairs]
        written += [f"{run[0]}..{run[-1]}"] if len(run) > 2 else run
    further = f" (back to {reach} through delays and windows)" if reach > lags[-1] else ""
    return f"lag{'s' * (len(lags) > 1)} {', '.join(written)}{in_time or further}"


def _scaling(channel: Channel) -> str:
    if not channel.offset and not channel.exponent:
        return ""
    scaled = "sample"
    if channel.offset:
        scaled += f" {'-' if channel.offset > 0 else '+'} {double(abs(channel.offset))}"
    if channel.exponent:
        power = abs(channel.exponent)
        scaled = f"({scaled})" if channel.offset else scaled
        scaled += " / " if channel.exponent > 0 else " * "
        scaled += str(2**power) if power <= 16 else f"2^{power}"
    return f"scaled as {scaled}"
