"""Logic and events. A positive signal is true; the results of tests are 1 or 0."""

from evots.language import Real, primitive, recurrence, select

MARGIN = Real(0.05, 2)


@primitive
def greater(a, b):
    return a > b


@primitive
def sign(a):
    """-1, 0 or 1."""
    return (a > 0) - (a < 0)


@primitive
def both(a, b):
    return (a > 0) & (b > 0)


@primitive
def either(a, b):
    return (a > 0) | (b > 0)


@primitive
def exactly_one(a, b):
    return (a > 0) != (b > 0)


@primitive
def rises(a):
    """1 at each sample where `a` turns positive."""
    return (a > 0) & (a.delay(1) <= 0)


@primitive
def schmitt(a, margin=MARGIN):
    """Switches to 1 above `margin` and to 0 below `-margin`, so that noise does not flip it."""
    return recurrence(lambda s: select(abs(a) > margin, a > 0, s.delay(1)))


@primitive
def hold(a, gate):
    """`a` as it was when `gate` was last positive."""
    return recurrence(lambda s: select(gate > 0, a, s.delay(1)))


@primitive
def run_length(a):
    """For how many samples in a row `a` has been positive."""
    return recurrence(lambda s: select(a > 0, s.delay(1) + 1, 0))
