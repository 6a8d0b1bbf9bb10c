"""A model's signals in words, from the senses in the language's records."""

from collections.abc import Container
from dataclasses import replace

from evots.export.prose.phrases import (
    ATOM,
    INFIX,
    POSTFIX,
    UNKNOWN,
    Phrase,
    applied,
    if_readable,
    listed,
)
from evots.export.prose.wording import notation_of
from evots.language.definition import Channel, Definition
from evots.language.expression import Expr, walk
from evots.language.functions import CYCLES, SAMPLES, Function
from evots.language.measures import is_square
from evots.language.notation.writing import Notation, double, hertz, quoted, seconds
from evots.language.operations import SPAN, TAPS, reach_of, record_of
from evots.language.own_units import degree_of
from evots.language.senses import Sense
from evots.language.stages import lookback
from evots.language.standard import SENSES
from evots.language.system import needed_for

_SQUARE = Sense("the square of {a}", 2)
_MOST_CHANNELS = 4


class Span:
    """So many samples, as "3 samples" or "30 ms". `long` goes before a noun."""

    def __init__(self, samples: int, rate: float | None) -> None:
        self._noun = seconds(samples, rate) if rate else f"{samples} sample{'s' * (samples != 1)}"
        self.long = self._noun if rate else f"{samples}-sample"

    def __str__(self) -> str:
        return self._noun


def unit_of(channel: Channel) -> str:
    return channel.unit if channel.unit.isprintable() else quoted(channel.unit)


def _lag_between(a: Phrase, b: Phrase) -> int:
    """How much earlier `b` is, if it is otherwise the same as `a`."""
    return b.lag - a.lag if a.words and b._replace(lag=a.lag) == a else 0


class Signals:
    """The phrase of each equation, and of each part of one."""

    def __init__(self, definition: Definition) -> None:
        equations, self.rate = definition.equations, definition.rate
        self._definition = definition
        self.notation = notation_of(definition, Notation)
        self.periods = self.notation.periods
        self.part_periods = self.notation.part_periods
        self.parts: dict[Expr, Phrase] = {}
        self._pools_with_words: dict[Expr, Container[str]] = {}
        self.named: dict[str, Phrase] = {}
        for equation in equations:
            for expr in walk([equation.expr]):
                self.parts[expr] = if_readable(self._phrase(expr))
            found = self.parts[equation.expr]
            self.named[equation.name] = (
                found if found.words else self._by_name(equation.name, found)
            )
        self._exprs = {equation.name: equation.expr for equation in equations}

    def with_lag(self, phrase: Phrase, shared: int = 0) -> Phrase:
        """`phrase`, with all but `shared` samples of its lag spelt out."""
        if not phrase.lag:
            return phrase
        if (lag := phrase.lag - shared) > 0:
            phrase = phrase.followed_by(f"{Span(lag, self.rate)} earlier", POSTFIX)
        return phrase._replace(lag=0, reach=phrase.reach + max(lag, 0))

    def when_pooled(self, name: str, pool: str) -> str:
        """Words for this pool of an equation, if its last operation has some of its own."""
        expr = self._exprs[name]
        while expr.op == "delay":
            expr = expr.args[0]
        has_words = pool in self._pools_with_words.get(expr, ()) and self.parts[expr].words
        return self._applied(expr, pool).words if has_words else ""

    def _applied(self, expr: Expr, pool: str = "") -> Phrase:
        args = [self.parts[arg] for arg in expr.args]
        period = max([self.part_periods[arg] or 1 for arg in expr.args], default=1)
        if expr.op == "call":
            sense, fields, reach = self._of_call(expr.params[0], period)
        else:
            sense, fields, reach = self._of_operation(expr, period)
        if is_square(expr):
            sense, args = _SQUARE, args[:1]
        elif expr.op == "sub" and (apart := _lag_between(*args)) > 0:
            sense, args, reach = replace(SENSES["change"], degree=1), args[:1], apart
            fields = {"lag": Span(apart, self.rate)}
        self._pools_with_words[expr] = sense.when_pooled
        if pool:
            sense = replace(sense, phrase=sense.when_pooled[pool])
        lag = min([arg.lag for arg in args if arg.constant is None], default=0)
        args = [self.with_lag(arg, lag) for arg in args]
        result = applied(sense, args, **fields)
        return result._replace(lag=lag, reach=reach + max([arg.reach for arg in args], default=0))

    def _phrase(self, expr: Expr) -> Phrase:
        if expr.op == "const":
            return Phrase(self.notation.number(expr.params[0]), constant=expr.params[0])
        if expr.op == "time":
            return Phrase("the sample number")
        if expr.op == "input":
            index, lag = expr.params
            channel = self._definition.channels[index]
            name, unit = self.notation.channels[index], ((unit_of(channel), 1),)
            return Phrase(name, ATOM, channel.exponent, channel.offset, unit, lag)
        if expr.op == "ref":  # one that is not yet known is feedback
            source = self.named.get(expr.params[0], Phrase("", unit=UNKNOWN))
        elif expr.op == "delay":
            source = self.parts[expr.args[0]]
        else:
            return self._applied(expr)
        lag = source.lag + expr.params[-1] * (self.part_periods[expr] or 1)
        return source._replace(lag=lag, constant=None)

    def _of_operation(self, expr: Expr, period: int) -> tuple[Sense, dict[str, object], int]:
        record, reach = record_of(expr), reach_of(expr) * period
        assert record is not None
        fields: dict[str, object] = {}
        for kind, value in zip(record.parameters, expr.params, strict=False):
            if kind == TAPS:
                length = Span(reach + period, self.rate)
                fields[kind] = f"{self.notation.shapelets[value]} ({length} long)"
            elif kind == SPAN:
                fields[kind] = Span(value * period, self.rate)
        return record.sense, fields, reach

    def _of_call(self, function: Function, period: int) -> tuple[Sense, dict[str, object], int]:
        fields = {name: self._setting(v, kind, period) for name, v, kind in function.settings}
        if self.notation.functions[function]:
            sense = SENSES[function.name]
        else:
            settings = ", ".join(f"{name} {value}" for name, value in fields.items())
            name = function.name + f" ({settings})" * bool(settings)
            sense, fields = Sense(name + " of {all}" * bool(function.arity)), {}
        # A filter with feedback has no one span.
        has_feedback = len(function.equations) > 1
        reaches = (
            [(function.frame or 1) - 1] if has_feedback else lookback(function.equations).values()
        )
        return replace(sense, degree=degree_of(function)), fields, max(reaches, default=0) * period

    def _setting(self, value: float, kind: str, period: int) -> object:
        if kind == SAMPLES:
            return Span(int(value) * period, self.rate)
        if kind != CYCLES:
            return double(value)
        return (
            hertz(value, self.rate / period) if self.rate else f"{value / period:.4g} cycles/sample"
        )

    def _by_name(self, name: str, phrase: Phrase) -> Phrase:
        """An equation that is too tangled for words, brought to the user's units."""
        nodes = walk(equation.expr for equation in needed_for(self._definition.equations, [name]))
        read = sorted({expr.params[0] for expr in nodes if expr.op == "input"})
        names = [self.notation.channels[index] for index in read]
        if len(names) > _MOST_CHANNELS:
            names[_MOST_CHANNELS - 1 :] = [f"{len(names) - _MOST_CHANNELS + 1} more channels"]
        words = f"{phrase.scale:.4g}*" * bool(phrase.power) + name
        if phrase.offset:
            words += f" {'+' if phrase.offset > 0 else '-'} {abs(phrase.offset):.10g}"
        shape = INFIX if phrase.offset else ATOM
        words += f" (from {listed(names)})" * bool(names)
        return Phrase(words, shape, phrase.power, phrase.offset, phrase.unit)
