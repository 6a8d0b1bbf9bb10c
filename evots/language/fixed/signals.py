"""A model's equations in integers."""

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

from evots.language.definition import Channel, Measurements, Ranges
from evots.language.expression import TIME, Expr, delayed, reference, walk
from evots.language.fixed.arithmetic import HEADROOM, NARROW, ROOM, Value, doublings, number
from evots.language.fixed.operations import Operations
from evots.language.functions import Equation
from evots.language.measures import is_square
from evots.language.notation.writing import quoted
from evots.language.pools import signals_read
from evots.language.schedule import MOST_SAMPLES, fed_back
from evots.language.system import core_form, name_supply, needed_for

# Feedback is held within this many bits, so that a filter's terms can be added.
_STATE_BITS = 27
# A signal that is magnified this much seldom saturates while its mean square is below the next.
_MAGNIFIED, _QUIET = 2**8, 2**9
# A channel must span this many steps of an int16.
_LEAST_LEVELS = 16


class Input(NamedTuple):
    """Equations read `round(value * scale) - offset`, held within `limit`."""

    scale: float
    offset: int
    limit: int


class Matching(NamedTuple):
    """How an integer `distance` reads: each value is `value * gain >> shift`.

    A normalised one has taps of `20 - lift` binary places, and a result of 14. A plain one gives
    the root of the sum of the squares, halved `lift` times.
    """

    is_normalised: bool
    gain: int
    shift: int
    lift: int


def core_of(model: Measurements) -> list[Equation]:
    return needed_for(core_form(model.equations), signals_read(model.features))


def unbounded(core: Sequence[Equation]) -> list[Expr]:
    """The signals whose size only training can tell: those fed back, and quotients."""
    looped, nodes = fed_back(core), walk(equation.expr for equation in core)
    quotients = [expr for expr in nodes if expr.op == "div" and expr.args[1].op != "const"]
    return [reference(equation.name) for equation in core if equation.name in looped] + quotients


def input_of(channel: Channel, low: float, high: float, is_whole: bool) -> Input:
    size = max(abs(low), abs(high), abs(channel.offset))
    peak = max(high - channel.offset, channel.offset - low)
    if is_whole and low >= -NARROW and high < NARROW:
        scale = 1.0
    else:
        scale = math.ldexp(1, -doublings(min(max(size + peak, 1e-300), 1e308), NARROW - 1))
    farthest = channel.guard.farthest or HEADROOM * peak
    limit = max(math.floor(min(farthest * scale, NARROW)), 1)
    return Input(scale, round(channel.offset * scale), limit)


class Signals(Operations):
    """`equations` are the integer system. `named` has the value of each signal of the model."""

    def __init__(self, model: Measurements, ranges: Ranges) -> None:
        super().__init__()
        core = core_of(model)
        measured = unbounded(core)
        if (len(measured), len(model.channels)) != (len(ranges.peaks), len(ranges.channels)):
            raise ValueError("its ranges were measured for other equations")
        self._channels, self._ranges = model.channels, ranges.channels
        self._peaks = dict(zip(measured, ranges.peaks, strict=True))
        self.inputs = [input_of(c, *r) for c, r in zip(model.channels, self._ranges, strict=True)]
        self.equations: list[Equation] = []
        self.long_frames: set[Expr] = set()
        self.named: dict[str, Value] = {}
        self._fresh_name, self._names = name_supply(core, "u"), dict[Expr, Expr]()
        self._exprs: dict[Expr, Expr] = {}
        self._values: dict[Expr, Value] = {}
        # For each integer square, the value that was squared and its unit once narrowed.
        self._squared: dict[Expr, tuple[Value, float]] = {}
        self.is_fine = {"frames", "log"} <= {expr.op for expr in walk(e.expr for e in core)}
        for state in (expr for expr in measured if expr.op == "ref"):
            peak = self._peaks[state] or 1.0
            unit = math.ldexp(1, doublings(HEADROOM * peak, 1 << _STATE_BITS))
            self.named[state.params[0]] = self.value(
                self.bounded(state, 1 << _STATE_BITS), unit, peak
            )
        for equation in core:
            self._add(equation)

    def stored(self, expr: Expr) -> Expr:
        """The present of an equation that is `expr`."""
        if expr.op == "ref" and not expr.params[1]:
            return expr
        if expr not in self._names:
            self._names[expr] = self._define(Equation(self._fresh_name(), expr))
        return self._names[expr]

    def times(self, a: Value, b: Value) -> Value:
        product = super().times(a, b)
        if a is b and a.terms:
            self._squared |= {term: (a, self.narrowed(a)[1]) for term in product.terms}
        return product

    def logarithm(self, a: Value) -> Value:
        """A power's log must tell quiet frames apart, so it is summed again, magnified."""
        loud, term = super().logarithm(a), next(iter(a.terms))
        frames = self._exprs.get(term, term)
        source = self._exprs.get(frames.args[0]) if frames.op == "frames" else None
        if len(a.terms) > 1 or source not in self._squared:
            return loud
        signal, unit = self._squared[source]
        faint = replace(signal, peak=unit * NARROW / HEADROOM / _MAGNIFIED)
        if self.narrowed(faint)[1] >= unit:
            return loud
        width = frames.params[0]
        power = self._frames(self.times(faint, faint), width)
        factor = a.terms[term] / (math.ldexp(unit**2, doublings(width, 1)) / width)
        quiet = super().logarithm(power * factor + number(a.constant))
        return self.one_of("if4", [quiet, loud], self.value(term, 1) - number(_QUIET))

    def _define(self, equation: Equation) -> Expr:
        self.equations.append(equation)
        if not equation.start:
            self._exprs[reference(equation.name)] = equation.expr
        return self.bounded(reference(equation.name), self.bounds[equation.expr])

    def _add(self, equation: Equation) -> None:
        for expr in walk([equation.expr]):
            if expr not in self._values:
                self._values[expr] = self._value_of(expr)
        name, value = equation.name, self._values[equation.expr]
        if name in self.named:
            (unit,) = self.named[name].terms.values()
            k = max(doublings(self.reach(value) / unit, ROOM), 0)
            if k >= _STATE_BITS:
                raise OverflowError(name)
            expr = self.saturated(self.in_unit(value, math.ldexp(unit, k)), _STATE_BITS - k)
            self.equations.append(Equation(name, self.shifted(expr, -k), equation.start))
        else:
            expr, unit = self.integer(value)
            present = self._define(Equation(name, expr, equation.start))
            self.named[name] = self.value(present, unit, value.peak)

    def _value_of(self, expr: Expr) -> Value:
        args = [self._values[arg] for arg in expr.args]
        match expr.op:
            case "const":
                return number(expr.params[0])
            case "time":
                return self.value(self.bounded(TIME, MOST_SAMPLES), 1)
            case "input":
                return self._input(expr)
            case "ref":
                signal = self.named[expr.params[0]]
                ((present, unit),) = signal.terms.items()
                past = self.bounded(delayed(present, expr.params[1]), self.bounds[present])
                return self.value(past, unit, signal.peak)
            case "div":
                return self.divided(args[0], args[1], self._peaks.get(expr, 0))
            case "frames":
                return self._frames(args[0], expr.params[0])
            case "distance":
                return self._distance(args[0], *expr.params)
        return self.apply(expr.op, args)

    def _input(self, expr: Expr) -> Value:
        index = expr.params[0]
        channel, (low, high, _), read = (
            self._channels[index],
            self._ranges[index],
            self.inputs[index],
        )
        if read.scale != 1 and 0 < (high - low) * read.scale < _LEAST_LEVELS:
            raise ValueError(
                f"{quoted(channel.name)} varies too little for its level to fit 16 bits "
                "(subtract the level from the data)"
            )
        factor = math.ldexp(1, -channel.exponent)
        peak = max(high - channel.offset, channel.offset - low) * factor
        return self.value(self.bounded(expr, read.limit), factor / read.scale, peak)

    def _frames(self, value: Value, width: int) -> Value:
        """A frame is a sum. One of squares has 64 bits, and is halved until it fits again."""
        bits = doublings(width, 1)
        source, unit = self.integer(value)
        is_long = is_square(self._exprs.get(source, source))
        if not is_long:
            source, unit = self.narrowed(value, 30 - bits)
        source = self.stored(source)
        bound = self.bounds[source] * (1 if is_long else width)
        if is_long:
            self.long_frames.add(source)
        frames = self.bounded(Expr("frames", (source,), (width,)), bound)
        return self.value(frames, math.ldexp(unit, bits * is_long) / width, value.peak)

    def _distance(
        self, value: Value, taps: tuple[float, ...], dilation: int, is_normalised: bool
    ) -> Value:
        ((source, unit),) = value.terms.items()
        size, count = max(map(abs, taps)), len(taps)
        if count >= NARROW:
            raise ValueError(f"it has a shapelet of {count:,} values")
        reach = max(self.bounds[source], 0 if is_normalised else size / unit)
        k = doublings(reach, NARROW - 1)
        if k > 30:
            raise OverflowError("distance")
        if is_normalised:
            places = min(-doublings(size or 1, NARROW - 1), 14)
            tap_unit, unit, lift, bound = 2.0**-places, 2.0**-14, 20 - places, NARROW
        else:
            tap_unit, lift = math.ldexp(unit, k), (count.bit_length() + 1) // 2
            unit, bound = math.ldexp(tap_unit, lift) / math.sqrt(count), 2 * NARROW
        matching = Matching(is_normalised, 1 << max(-k, 0), max(k, 0), lift)
        params = tuple(round(tap / tap_unit) for tap in taps), dilation, matching
        found = self.bounded(Expr("distance", (source,), params), bound)
        return self.value(found, unit, 2 if is_normalised else value.peak + size)
