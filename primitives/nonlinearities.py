"""Nonlinearities: primitives without memory."""

from evots.language import Real, exp, log, maximum, minimum, primitive, select, sin, sqrt, tanh

GAIN = Real(0.2, 5)
LIMIT = Real(0.1, 3)


@primitive
def relu(a):
    """The positive part."""
    return maximum(a, 0)


@primitive
def softsign(a):
    """Squashes into -1 to 1, with no call to the maths library."""
    return a / (1 + abs(a))


@primitive
def squash(a, gain=GAIN):
    """Squashes into -1 to 1, with slope `gain` at 0."""
    return tanh(gain * a)


@primitive
def sigmoid(a):
    """Squashes into 0 to 1."""
    return 1 / (1 + exp(-a))


@primitive
def gaussian(a):
    """1 at 0, and near 0 far from it."""
    return exp(-(a * a))


@primitive
def sine(a):
    return sin(a)


@primitive
def clip(a, limit=LIMIT):
    """`a`, held between `-limit` and `limit`."""
    return minimum(maximum(a, -limit), limit)


@primitive
def dead_zone(a, limit=LIMIT):
    """What `clip` cuts off."""
    return a - clip(a, limit)


@primitive
def signed_sqrt(a):
    """Compresses large values and keeps the sign."""
    return select(a < 0, -sqrt(a), sqrt(a))


@primitive
def signed_log(a):
    """Compresses large values harder, and keeps the sign."""
    size = log(1 + abs(a))
    return select(a < 0, -size, size)
