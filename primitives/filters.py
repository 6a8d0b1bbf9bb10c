"""Filters: primitives with memory. Each starts from rest."""

import math

from evots.language import Integer, Real, maximum, minimum, moving_mean, primitive, recurrence, sqrt

DECAY = Real(0.5, 0.99)
FREQUENCY = Real(0.01, 0.49)
RADIUS = Real(0.7, 0.99)
LAG = Integer(1, 64)
WIDTH = Integer(2, 64)


@primitive
def lowpass(a, decay=DECAY):
    """The exponential moving average."""
    return recurrence(lambda s: decay * s.delay(1) + (1 - decay) * a)


@primitive
def highpass(a, decay=DECAY):
    """What `lowpass` leaves out."""
    return a - lowpass(a, decay)


@primitive
def resonator(a, frequency=FREQUENCY, radius=RADIUS):
    """A band-pass of peak gain 1 near `frequency` cycles a sample; narrower as `radius` nears 1."""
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
def envelope(a, decay=DECAY):
    """Jumps to each peak of `abs(a)`, then fades."""
    return recurrence(lambda s: maximum(abs(a), decay * s.delay(1)))


@primitive
def median3(a):
    """The median of the last three values, which removes lone spikes."""
    b, c = a.delay(1), a.delay(2)
    return maximum(minimum(a, b), minimum(maximum(a, b), c))


@primitive
def teager(a):
    """Teager-Kaiser energy. For a sine it is (amplitude * sin(radians a sample)) squared."""
    return a.delay(1) ** 2 - a * a.delay(2)
