"""The standard primitives. They are written just as a user's are.

The first line of each docstring in the vocabulary is its definition in a printed model.
"""

import math
from typing import Any

from evots.language.functions import Function
from evots.language.primitives import Frequency, Lag, Primitive, primitive
from evots.language.signal import divide, frame_mean, moving_mean, recurrence, select, sqrt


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

_LAG, _FRAME = Lag(1, 64), Lag(2, 256)
_CUTOFF, _CENTRE, _WIDTH = Frequency(0.002, 0.25), Frequency(0.005, 0.48), Frequency(0.005, 0.2)


@primitive
def change(a: Any, lag: Any = _LAG) -> Any:
    """$change(a, k)$ is $a[n] - a[n-k]$."""
    return a - a.delay(lag)


@primitive
def detrend(a: Any, lag: Any = _LAG) -> Any:
    """$detrend(a, k)$ is $a[n-k]$ less the mean of the $2*k + 1$ values of $a$ round it."""
    return a.delay(lag) - moving_mean(a, 2 * lag + 1)


@primitive
def lowpass(a: Any, cutoff: Any = _CUTOFF) -> Any:
    """$lowpass(a, f)$ is a one-pole low-pass filter with the cutoff $f$."""
    gain = 1 - math.exp(-2 * math.pi * cutoff)
    return recurrence(lambda s: s.delay(1) + gain * (a - s.delay(1)))


@primitive
def highpass(a: Any, cutoff: Any = _CUTOFF) -> Any:
    """$highpass(a, f)$ is $a$ less a one-pole low-pass of $a$ with the cutoff $f$."""
    return a - lowpass(a, cutoff)


@primitive
def bandpass(a: Any, centre: Any = _CENTRE, width: Any = _WIDTH) -> Any:
    """$bandpass(a, f, w)$ is a biquad of gain 1 at $f$, whose half-power points are $w$ apart."""
    t = math.tan(math.pi * width)
    turn, fade = 2 * math.cos(2 * math.pi * centre) / (1 + t), (1 - t) / (1 + t)
    drive = t / (1 + t) * (a - a.delay(2))
    return recurrence(lambda s: drive - fade * s.delay(2) + turn * s.delay(1))


@primitive
def band_power(a: Any, centre: Any = _CENTRE, width: Any = _WIDTH, frame: Any = _FRAME) -> Any:
    """$band_power(a, f, w, k)$ is the mean of $bandpass(a, f, w)^2$ in each frame of $k$."""
    return frame_mean(bandpass(a, centre, width) ** 2, frame)


@primitive
def envelope(a: Any, cutoff: Any = _CUTOFF) -> Any:
    """$envelope(a, f)$ is a one-pole low-pass of $|a|$ with the cutoff $f$."""
    return lowpass(abs(a), cutoff)


@primitive
def magnitude(a: Any, b: Any, c: Any = None) -> Any:
    """$magnitude(a, b, c)$ is the length of the vector of two or three axes."""
    return sqrt(a * a + b * b if c is None else a * a + b * b + c * c)


@primitive
def crossings(a: Any) -> Any:
    """$crossings(a)$ is 1 where $a$ turns positive or stops being so, and otherwise 0."""
    return abs((a > 0) - (a.delay(1) > 0))


VOCABULARY: dict[str, Primitive] = {
    item.name: item
    for item in (
        change, detrend, lowpass, highpass, bandpass, band_power, envelope, magnitude, crossings,
    )
}  # fmt: skip


def is_standard(function: Function) -> bool:
    """Whether the vocabulary's word of that name means exactly this, so that readers know it."""
    if (item := VOCABULARY.get(function.name)) is None:
        return False
    try:
        return item.settled(function.arity, *(s.value for s in function.settings)) == function
    except (TypeError, ValueError):
        return False
