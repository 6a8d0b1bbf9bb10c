"""The standard primitives. They are written just as a user's are.

The docstring of a word in the vocabulary is its definition in a printed model, with `$` round its
maths. A word that it mentions is defined there too.
"""

import math
from collections.abc import Callable
from typing import Any

from evots.language.functions import Function
from evots.language.primitives import Frequency, Lag, Primitive, Real, primitive
from evots.language.senses import Level, Sense, depends_on_level, ignores_level, keeps_level
from evots.language.signal import divide, frame_mean, log, moving_mean, recurrence, select, sqrt


@primitive
def add(a: Any, b: Any) -> Any:
    return a + b


@primitive
def sub(a: Any, b: Any) -> Any:
    return a - b


@primitive
def mul(a: Any, b: Any) -> Any:
    return a * b


@primitive
def div(a: Any, b: Any) -> Any:
    return divide(a, b)


@primitive
def if4(a: Any, b: Any, c: Any, d: Any) -> Any:
    return select(a <= b, c, d)


SERIAL = (add, sub, mul, div, if4)

VOCABULARY: dict[str, Primitive] = {}
SENSES: dict[str, Sense] = {}


def word(
    phrase: str, level: Level = depends_on_level, **when_pooled: str
) -> Callable[[Any], Primitive]:
    """Add a function to the vocabulary; see `Sense`. Its degree is worked out from its body."""

    def added(function: Callable[..., Any]) -> Primitive:
        item = primitive(function)
        VOCABULARY[item.name] = item
        SENSES[item.name] = Sense(phrase, level=level, when_pooled=when_pooled)
        return item

    return added


_LAG, _FRAME, _FLOOR = Lag(1, 64), Lag(2, 256), Real(0.001, 1)
_CUTOFF, _CENTRE, _WIDTH = Frequency(0.002, 0.25), Frequency(0.005, 0.48), Frequency(0.005, 0.2)


@word("the {lag.long} change in {a}", ignores_level)
def change(a: Any, lag: Any = _LAG) -> Any:
    """$change(a, k)$ is $a[n] - a[n-k]$."""
    return a - a.delay(lag)


@word("{a} with its local mean ({lag} either side) removed", ignores_level)
def detrend(a: Any, lag: Any = _LAG) -> Any:
    """$detrend(a, k)$ is $a[n-k]$ less the mean of the $2*k + 1$ values of $a$ round it."""
    return a.delay(lag) - moving_mean(a, 2 * lag + 1)


@word("{a} low-passed at {cutoff}", keeps_level)
def lowpass(a: Any, cutoff: Any = _CUTOFF) -> Any:
    """$lowpass(a, f)$ is $s[n] = s[n-1] + (1 - exp(-2*pi*f))*(a[n] - s[n-1])$."""
    gain = 1 - math.exp(-2 * math.pi * cutoff)
    return recurrence(lambda s: s.delay(1) + gain * (a - s.delay(1)))


@word("{a} high-passed at {cutoff}", ignores_level)
def highpass(a: Any, cutoff: Any = _CUTOFF) -> Any:
    """$highpass(a, f)$ is $a - lowpass(a, f)$."""
    return a - lowpass(a, cutoff)


@word("{a} in a band at {centre}, {width} wide", ignores_level)
def bandpass(a: Any, centre: Any = _CENTRE, width: Any = _WIDTH) -> Any:
    """$bandpass(a, f, w)$ has gain 1 at $f$, and half-power points $w$ apart. With $t = tan(pi*w)$,
    it is $s[n] = (t*(a[n] - a[n-2]) + 2*cos(2*pi*f)*s[n-1] - (1 - t)*s[n-2])/(1 + t)$.
    """
    t = math.tan(math.pi * width)
    turn, fade = 2 * math.cos(2 * math.pi * centre) / (1 + t), (1 - t) / (1 + t)
    drive = t / (1 + t) * (a - a.delay(2))
    return recurrence(lambda s: drive - fade * s.delay(2) + turn * s.delay(1))


@word(
    "the power of {a} in a band at {centre}, {width} wide, per {frame}",
    ignores_level,
    mean="mean power of {a} in a band at {centre}, {width} wide",
)
def band_power(a: Any, centre: Any = _CENTRE, width: Any = _WIDTH, frame: Any = _FRAME) -> Any:
    """$band_power(a, f, w, k)$ is the mean of $bandpass(a, f, w)^2$ over each $k$ samples."""
    return frame_mean(bandpass(a, centre, width) ** 2, frame)


@word(
    "the log power of {a} in a band at {centre}, {width} wide, per {frame}",
    ignores_level,
    mean="mean log power of {a} in a band at {centre}, {width} wide",
)
def band_level(
    a: Any, centre: Any = _CENTRE, width: Any = _WIDTH, frame: Any = _FRAME, floor: Any = _FLOOR
) -> Any:
    """$band_level(a, f, w, k, p)$ is $ln(1 + band_power(a, f, w, k)/p)$."""
    return log(1 + band_power(a, centre, width, frame) * (1 / floor))


@word("the envelope (smoothed at {cutoff}) of {a}")
def envelope(a: Any, cutoff: Any = _CUTOFF) -> Any:
    """$envelope(a, f)$ is $lowpass(|a|, f)$."""
    return lowpass(abs(a), cutoff)


@word("the magnitude of {all}")
def magnitude(a: Any, b: Any, c: Any = None) -> Any:
    """$magnitude(a, b, c)$ is $sqrt(a^2 + b^2 + c^2)$; $c$ may be left out."""
    return sqrt(a * a + b * b if c is None else a * a + b * b + c * c)


@word("the zero crossings of {a}", mean="zero-crossing rate of {a}")
def crossings(a: Any) -> Any:
    """$crossings(a)$ is 1 where $a$ turns positive or stops being so, and otherwise 0."""
    return abs((a > 0) - (a.delay(1) > 0))


def is_standard(function: Function) -> bool:
    """Whether the vocabulary's word of that name means exactly this, so that readers know it."""
    if (item := VOCABULARY.get(function.name)) is None:
        return False
    try:
        return item.settled(function.arity, *(s.value for s in function.settings)) == function
    except (TypeError, ValueError):
        return False
