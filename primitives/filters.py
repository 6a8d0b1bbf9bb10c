"""Filters: primitives with memory. Each starts from rest."""

import math

from evots.language import (
    Frequency,
    Lag,
    Real,
    maximum,
    minimum,
    moving_mean,
    primitive,
    recurrence,
    sqrt,
)

FREQUENCY = Frequency(0.01, 0.49)
RADIUS = Real(0.7, 0.99)
LAG = Lag(1, 64)
WIDTH = Lag(2, 64)


@primitive
def resonator(a, frequency=FREQUENCY, radius=RADIUS):
    """A band-pass of peak gain 1 near `frequency`; narrower as `radius` nears 1."""
    turn, gain = 2 * radius * math.cos(2 * math.pi * frequency), (1 - radius**2) / 2
    drive = gain * (a - a.delay(2))
    return recurrence(lambda s: drive + turn * s.delay(1) - radius**2 * s.delay(2))


@primitive
def comb(a, lag=LAG):
    """Doubles a rhythm whose period is `lag`, and cancels one whose period is twice that."""
    return a + a.delay(lag)


@primitive
def moving_rms(a, width=WIDTH):
    """The root mean square of the last `width` values."""
    return sqrt(moving_mean(a * a, width))


@primitive
def median3(a):
    """The median of the last three values, which removes lone spikes."""
    b, c = a.delay(1), a.delay(2)
    return maximum(minimum(a, b), minimum(maximum(a, b), c))


@primitive
def teager(a):
    """Teager-Kaiser energy. For a sine it is (amplitude * sin(radians a sample)) squared."""
    return a.delay(1) ** 2 - a * a.delay(2)
