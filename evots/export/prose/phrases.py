"""A value in words, and how to get from the model's number to the user's own units."""

import math
from collections import defaultdict
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from evots.language.notation.writing import argument_names, double
from evots.language.senses import Sense

# How a phrase is built: "x", "the mean of x", "x low-passed", "x less y".
ATOM, PREFIX, POSTFIX, INFIX = range(4)
# Each unit's name and power. A unit that is not known has no name.
Unit = tuple[tuple[str, float], ...]
UNKNOWN: Unit = (("", 1),)
# Past these, words are harder to take in than the equation.
_MOST_STEPS, _MOST_CHARACTERS = 4, 110


class Phrase(NamedTuple):
    """What `words` name is `value * 2**power + offset` in `unit`. Empty words mean too tangled.

    They name the value as it was `lag` samples ago, which rests on `reach` samples before that.
    """

    words: str
    shape: int = ATOM
    power: float = 0
    offset: float = 0.0
    unit: Unit = ()
    lag: int = 0
    reach: int = 0
    steps: int = 0
    constant: float | None = None

    @property
    def scale(self) -> float:
        return _doubled(self.power)

    @property
    def unit_text(self) -> str:
        powers = dict(self.unit)
        if list(powers.values()) == [1]:
            return self.unit[0][0]
        names = (name if name.isalpha() else f"({name})" for name in powers)
        pairs = zip(names, powers.values(), strict=True)
        return "*".join(name + f"^{power:g}" * (power != 1) for name, power in pairs)

    def own(self, values: Any) -> Any:
        """The model's values in the user's units."""
        return np.asarray(values, np.float64) * self.scale + self.offset

    def amount(self, value: float) -> str:
        """One of the model's values in the user's units, to four digits beside the offset."""
        own = float(f"{value * self.scale:.4g}") + self.offset
        return f"{double(float(f'{own:.12g}'))} {self.unit_text}".rstrip()

    def enclosed(self, loosest: int) -> str:
        return f"({self.words})" if self.shape > loosest else self.words

    def followed_by(self, words: str, shape: int) -> "Phrase":
        return self._replace(words=self.words and f"{self.enclosed(ATOM)} {words}", shape=shape)

    def without_offset(self) -> "Phrase":
        if not self.offset:
            return self
        size = f"{abs(self.offset):.10g} {self.unit_text}".rstrip()
        spelt = self.followed_by(f"{'less' if self.offset > 0 else 'plus'} {size}", INFIX)
        return spelt._replace(offset=0.0)

    def at_power(self, power: float) -> "Phrase":
        if power == self.power:
            return self
        if self.constant is not None:
            return self._replace(power=power)
        factor = f"{_doubled(abs(power - self.power)):.4g}"
        words = f"{'times' if power > self.power else 'divided by'} {factor}"
        return self.without_offset().followed_by(words, INFIX)._replace(power=power)


def applied(sense: Sense, args: Sequence[Phrase], **fields: object) -> Phrase:
    """The result of an operation on `args`, which have no lag. `fields` are its parameters."""
    args, power, unit = _in_one_scale(sense, args)
    args, offset = _at_one_level(sense, args)
    if sense.is_logged:
        power, unit, offset = 0, UNKNOWN, round(power * math.log(2), 4)
    steps = 1 + sum([arg.steps for arg in args])
    if not sense.phrase or not all(arg.words for arg in args):
        return Phrase("", ATOM, power, offset, unit, steps=steps)

    if not sense.phrase.startswith("{"):
        shape, loosest = PREFIX, [POSTFIX if len(args) == 1 else ATOM] * len(args)
    else:
        shape, loosest = INFIX if args[1:] else POSTFIX, [ATOM, *[PREFIX] * (len(args) - 1)]
    written = list(map(Phrase.enclosed, args, loosest))
    named = dict(zip(argument_names(len(args)), written, strict=True))
    words = sense.phrase.format_map({"all": listed(written), **named, **fields})
    return Phrase(words, shape, power, offset, unit, steps=steps)


def if_readable(phrase: Phrase) -> Phrase:
    is_long = phrase.steps > 1 and len(phrase.words) > _MOST_CHARACTERS
    return phrase._replace(words="") if is_long or phrase.steps > _MOST_STEPS else phrase


def listed(items: Sequence[str]) -> str:
    return " and ".join(filter(None, [", ".join(items[:-1]), *items[-1:]]))


def _in_one_scale(sense: Sense, args: Sequence[Phrase]) -> tuple[list[Phrase], float, Unit]:
    """The arguments, with any uncancelled factor spelt out, and the result's power and unit."""
    if sense.degree is None:
        return [arg.at_power(0) for arg in args], 0, UNKNOWN
    if isinstance(sense.degree, tuple):
        factors = list(zip(args, sense.degree, strict=True))
    else:
        signals = [arg for arg in args if arg.constant is None] or [Phrase("")]
        units = {signal.unit for signal in signals if signal.unit} or {()}
        shared = signals[0]._replace(unit=units.pop() if len(units) == 1 else UNKNOWN)
        args = [arg if arg.constant is None else arg._replace(unit=shared.unit) for arg in args]
        args, factors = [arg.at_power(shared.power) for arg in args], [(shared, sense.degree)]
    powers: dict[str, float] = defaultdict(float)
    for factor, degree in factors:
        for name, power in factor.unit:
            # Two unknown units need not cancel.
            powers[name] += power * degree if name else abs(degree)
    unit = UNKNOWN if powers[""] else tuple(sorted((k, v) for k, v in powers.items() if v))
    power = sum(factor.power * degree for factor, degree in factors)
    return list(args), power, unit


def _at_one_level(sense: Sense, args: Sequence[Phrase]) -> tuple[list[Phrase], float]:
    """The arguments, with any offset that matters spelt out, and the result's offset."""
    first = next((arg.offset for arg in args if arg.constant is None), 0.0)
    # A constant may count from a signal's offset, as in max(a, 5).
    for own in (0.0, first):
        placed = [arg if arg.constant is None else arg._replace(offset=own) for arg in args]
        if (offset := sense.level(*(arg.offset for arg in placed))) is not None:
            break
    else:
        placed, offset = [arg.without_offset() for arg in args], 0.0
    return [
        arg if arg.constant is None else arg._replace(words=arg.amount(arg.constant))
        for arg in placed
    ], offset


def _doubled(times: float) -> float:
    return math.pow(2, min(times, 1023))
