"""Random systems, models and awkward series for tests that compare two implementations."""

from dataclasses import replace

import numpy as np

from evots.language import (
    Frequency,
    Lag,
    Real,
    Signal,
    distance,
    frame_mean,
    moving_mean,
    primitive,
    recurrence,
)
from evots.language.definition import Channel, Definition
from evots.language.expression import TIME, Expr, channel, constant, reference
from evots.language.functions import Equation
from evots.language.guard import Guard
from evots.language.operations import ARITY, IN_FLOAT64
from evots.language.pools import PAIRINGS, POOLS, Feature, Pair
from evots.language.readouts import Leaf, Linear, Sign, Split, Tree, Vote
from evots.language.standard import VOCABULARY
from evots.language.system import name_loops


@primitive
def softsign(a):
    return a / (1 + abs(a))


@primitive
def ringing(a, b, pitch=Frequency(0.01, 0.4), lag=Lag(1, 5), gain=Real(-1, 1)):
    echo = recurrence(lambda s: a + pitch * s.delay(lag))
    return recurrence(lambda s: gain * s.delay(1) + echo * distance(b, [-1, 1], lag))


NAMED = [
    softsign,
    ringing,
    *(item for item in VOCABULARY.values() if not item.name.startswith("band_")),
]


def random_call(rng, item, grow):
    arity = int(rng.integers(item.arity, item.most_arguments + 1))
    function = item.settled(
        arity, *(span.at(0.6 * rng.random()) for span in item.parameters.values())
    )
    return function.of([grow() for _ in range(arity)])


def pick(rng, items):
    return items[rng.integers(len(items))]


def random_expr(rng, leaves, depth, exact=True, is_slow=False):
    """With `exact`, only exactly rounded operations occur. A slow one has only slow `leaves`."""

    def grow():
        return random_expr(rng, leaves, depth - 1, exact, is_slow)

    kind = rng.random()
    if depth == 0 or kind < 0.1:
        if is_slow or rng.random() < 0.8:
            return pick(rng, leaves)
        return pick(rng, [TIME, constant(0), constant(1), constant(rng.normal())])
    if kind < 0.16:
        return Signal(grow()).delay(rng.integers(1, 6)).expr
    if kind < 0.22:
        return moving_mean(Signal(grow()), rng.integers(2, 12)).expr
    if kind < 0.26:
        return recurrence(lambda s: 0.5 * s.delay(rng.integers(1, 3)) + Signal(grow())).expr
    if kind < 0.32:
        taps = rng.normal(size=rng.integers(2, 8))
        taps = (taps - taps.mean()) / taps.std() * (rng.random() < 0.9)
        return distance(Signal(grow()), taps, rng.integers(1, 4), rng.random() < 0.7).expr
    if kind < 0.42:
        return random_call(rng, pick(rng, NAMED), grow)
    op = pick(rng, [op for op in ARITY if not (exact and op in ("log", *IN_FLOAT64))])
    return Expr(op, tuple(grow() for _ in range(ARITY[op])))


def random_definition(rng, exact=True):
    n_channels, n_classes = int(rng.integers(1, 4)), int(rng.integers(2, 5))
    kind = pick(rng, [Sign, Vote, Linear, Tree])
    n_classes = 2 if kind is Sign else n_classes
    count = {Sign: 1, Vote: n_classes}.get(kind, int(rng.integers(1, 5)))
    inputs = [channel(c, lag) for c in range(n_channels) for lag in (0, 1, 2, 7)]
    equations, features = [], []
    periods = {}

    def framed(width):
        if rng.random() < 0.3:
            return VOCABULARY["band_power"].settled(1, 0.125, 0.05, width).of([pick(rng, inputs)])
        fast = inputs + [reference(name) for name in periods if periods[name] == 1]
        return frame_mean(Signal(random_expr(rng, fast, 2, exact)), width).expr

    def pooled(name):
        pool = pick(rng, [pool for pool in POOLS if not (exact and pool == "log_energy")])
        start = pick(rng, [0, 0, 4, 20]) // periods[name]
        stop = pick(rng, [None, None, start + int(rng.integers(1, 20))])
        return Feature(name, pool, start, stop, *numbers(rng, 2), pick(rng, [1e-12, 1e-12, 0.5]))

    for name in (f"y{number + 1}" for number in range(count)):
        period = pick(rng, [1, 1, 1, 1, 2, 5])
        leaves = list(inputs) if period == 1 else [framed(period) for _ in range(2)]
        leaves += [reference(other) for other in periods if periods[other] == period]
        first = leaves[0]
        if rng.random() < 0.5:
            leaves += [reference(name, lag) for lag in rng.integers(1, 7, size=3)]
        expr = random_expr(rng, leaves, rng.integers(1, 5), exact, period > 1)
        expr = expr if period == 1 else Expr("add", (expr, first))
        equations.append(Equation(name, expr, pick(rng, [0, 0, 3, 7]) // period))
        periods[name] = period
        features.append(Feature(name) if kind in (Sign, Vote) else pooled(name))
    if kind in (Linear, Tree):
        features += [pooled(pick(rng, list(periods))) for _ in range(rng.integers(4))]
        if rng.random() < 0.4:
            features.append(Pair(pick(rng, PAIRINGS), pick(rng, features), pooled(name)))
    channels = [
        Channel(
            f"x{c + 1}",
            pick(rng, [0.0, 0.0, 0.3]),
            int(rng.integers(-1, 2)),
            is_single=count % 2 > 0,
        )
        for c in range(n_channels)
    ]
    readout = replace(
        random_readout(rng, kind, len(features), n_classes), labels=tuple(range(n_classes))
    )
    if rng.random() < 0.3:
        stride = 1 << count % 3
        guards = (
            Guard(0.06, pick(rng, [None, 2.5]), 0.7, pick(rng, [None, 0.3]), None, stride)
            for _ in channels
        )
        channels = [replace(c, guard=guard) for c, guard in zip(channels, guards, strict=True)]
    system = tuple(name_loops(equations))
    return Definition(
        tuple(channels),
        system,
        tuple(features),
        readout,
        rate=pick(rng, [None, 50, 360, 12_000, 249.96]),
    )


def numbers(rng, count, positive=False):
    values = rng.uniform(0.01, 1, count) if positive else rng.normal(size=count)
    return tuple(values.round(3).tolist())


def random_readout(rng, kind, count, n_classes):
    def node(depth):
        if depth == 0:
            return Leaf(numbers(rng, n_classes, positive=True))
        return Split(int(rng.integers(count)), *numbers(rng, 1), node(depth - 1), node(0))

    if kind is Linear:
        rows = 1 if n_classes == 2 else n_classes
        weights = tuple(numbers(rng, count) for _ in range(rows))
        return Linear(numbers(rng, count), numbers(rng, count, True), weights, numbers(rng, rows))
    if kind is Vote:
        return Vote(numbers(rng, count, True), numbers(rng, count, True))
    return Tree(node(2)) if kind is Tree else Sign()


def awkward_values(rng, shape):
    """Noise with zeros, ties and values that overflow when multiplied."""
    values = rng.normal(size=shape).astype(np.float32).astype(np.float64)
    special = rng.choice([0, 0, 0, 1, 1, -1, 2.0**80, 2.0**-80], size=shape)
    return np.where(rng.random(shape) < 0.15, special, values)


def random_series(rng, n_channels, count, longest=40):
    """Series of unequal lengths, with gaps inside."""
    series = []
    for length in rng.integers(1, longest + 1, size=count):
        values = awkward_values(rng, (n_channels, length))
        values[:, :-1][rng.random((n_channels, length - 1)) < 0.03] = np.nan
        series.append(values)
    return series
