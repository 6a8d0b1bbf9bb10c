"""A whole model in integers: its signals, pools and readout."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from evots.language.definition import Definition
from evots.language.expression import Expr, channel, reference, rewrite, walk
from evots.language.fixed.arithmetic import LOG_UNIT, NARROW, ROOM, Value, doublings, number
from evots.language.fixed.operations import LOG_BOUND
from evots.language.fixed.signals import Input, Signals
from evots.language.pools import Feature, Pair
from evots.language.readouts import CLIP, Linear
from evots.language.schedule import MOST_SAMPLES, Kept, kept_in, kept_leaf
from evots.language.signal import Signal, as_expr
from evots.language.stages import Stage, stages_of

# A standardised feature is at most this.
_LARGEST_Z = 2**12
# A ratio whose range the readout does not tell may be this many times that of its parts' bounds.
_RATIO_ROOM = 2**10


class Weights(NamedTuple):
    """A linear readout of `feature - centre`, held within `limit`, and halved `shift` times."""

    centres: list[int]
    limits: list[int]
    shifts: list[int]
    weights: list[list[int]]
    biases: list[int]


@dataclass(frozen=True)
class IntegerModel:
    """The channels of a slow stage are the sums of frames, halved as in `frame_shifts`.

    `features` read `kept_leaf`s. There `squares` has 64 bits, and an extreme starts at its
    `threshold`. Scores that are expressions read the features as channels.
    """

    inputs: list[Input]
    stages: list[Stage]
    frame_shifts: dict[tuple[int, str], int]  # by period and source, for sums of 64 bits
    features: list[Expr]
    feature_units: list[float]
    scores: Weights | list[Expr]
    score_unit: float


def in_integers(definition: Definition) -> IntegerModel:
    """It raises a ValueError that names what integers cannot express."""
    try:
        if definition.ranges is None:
            raise ValueError("it has no ranges from its training data")
        return _lowered(definition, Signals(definition, definition.ranges))
    except (ValueError, ArithmeticError) as error:
        cause = error if isinstance(error, ValueError) else "its numbers are too far apart in size"
        raise ValueError(
            f"This model cannot run in integers, as {cause}: export it as c, or fit again."
        ) from None


def _lowered(definition: Definition, signals: Signals) -> IntegerModel:
    readout = definition.readout
    spans = [0.0] * len(definition.features)
    if isinstance(readout, Linear):
        pairs = zip(readout.centres, readout.gains, strict=True)
        spans = [abs(centre) + CLIP / abs(gain or math.inf) for centre, gain in pairs]
    values = [_feature(signals, *each) for each in zip(definition.features, spans, strict=True)]
    units = [
        signals.finest_unit([value], max(signals.reach(value), span))
        for value, span in zip(values, spans, strict=True)
    ]
    features = list(map(signals.in_unit, values, units))
    scores, score_unit = (
        _weights(readout, units) if isinstance(readout, Linear)
        else _choices(signals, definition, units)
    )  # fmt: skip
    stages = stages_of(signals.equations, {kept.signal for kept in kept_in(features)})
    exprs = {equation.name: equation.expr for equation in stages[0].equations}
    shifts = {
        (stage.period, name): doublings(stage.period, 1)
        for stage in stages
        for name in stage.sources
        if exprs[name] in signals.long_frames
    }
    return IntegerModel(signals.inputs, stages, shifts, features, units, scores, score_unit)


def _feature(signals: Signals, feature: Feature | Pair, span: float = 0.0) -> Value:
    if isinstance(feature, Pair):
        a, b = (_feature(signals, part) for part in feature.parts)
        if feature.op == "div":
            peak = span or _RATIO_ROOM * signals.reach(a) / (signals.reach(b) or 1)
            return signals.divided(a, b, peak)
        return a - b if feature.op == "sub" else signals.wide_product(a, b)
    pool = _Pool(signals, feature)
    if feature.pool not in _POOLS:
        raise ValueError(f"the pool {feature.pool} has no integer form")
    found = _POOLS[feature.pool](pool)
    if not feature.start and feature.stop != 0:
        return found
    return signals.one_of("if4", [number(feature.fallback), found], signals.value(pool.count, 1))


class _Pool:
    def __init__(self, signals: Signals, feature: Feature) -> None:
        self._signals, self._feature = signals, feature
        self._value = signals.named[feature.signal]
        ((self._source, self._unit),) = self._value.terms.items()
        self._bound = signals.bounds[self._source]
        self.count = self._kept("count", MOST_SAMPLES)

    def _kept(self, name: str, bound: int, threshold: int = 0) -> Expr:
        span = self._feature.start, self._feature.stop
        leaf = kept_leaf(Kept(name, self._source.params[0], *span, threshold))
        return self._signals.bounded(leaf, bound)

    def _sums(self) -> tuple[Expr, Expr]:
        """From here on the signal has 16 bits. Both sums are exact."""
        expr, self._unit = self._signals.narrowed(self._value)
        self._source, self._bound = self._signals.stored(expr), self._signals.bounds[expr]
        return self._kept("total", 0), self._kept("squares", 0)

    def _per_sample(self, total: Expr, bound: int, unit: float) -> Value:
        k = 2 + doublings(bound, 1)
        share = self._signals.make("reciprocal", self.count, bound=0)
        mean = self._signals.make("product", total, share, k, bound=ROOM)
        return self._signals.value(mean, math.ldexp(unit, k - 31))

    def extreme(self, name: str, sign: int) -> Value:
        return self._signals.value(self._kept(name, self._bound, sign * self._bound), self._unit)

    def mean(self) -> Value:
        total, _ = self._sums()
        return self._per_sample(total, self._bound, self._unit)

    def share_above(self) -> Value:
        level = self._feature.threshold / self._unit
        # A value that equals the threshold is not above it, though either may have been rounded.
        is_exact = all(read.scale == 1 for read in self._signals.inputs)
        level += 1e-6 * abs(level) if is_exact else 0.5
        threshold = math.floor(min(max(level, -self._bound - 1), self._bound))
        return self._per_sample(self._kept("above", 0, threshold), 1, 1)

    def deviation(self) -> Value:
        total, squares = self._sums()
        k = -doublings(self._bound, NARROW)
        spread = self._signals.make("spread", total, squares, self.count, k, bound=0)
        return self._per_sample(spread, NARROW, math.ldexp(self._unit, -k))

    def log_energy(self) -> Value:
        signals, (_, squares) = self._signals, self._sums()
        unit, floor = self._unit**2 / 2**16, self._feature.floor
        k = min(max(doublings(floor / unit, ROOM), 0), 62)
        unit = math.ldexp(unit, k)
        least = round(floor / unit)
        energy = signals.make("energy", squares, self.count, least, k, bound=LOG_BOUND)
        count = signals.make("logarithm", self.count, bound=LOG_BOUND / 4)
        total = signals.value(energy, LOG_UNIT)
        found = total - signals.value(count, LOG_UNIT) + number(math.log(unit))
        if least:
            return found
        return signals.one_of("if4", [number(math.log(floor or 1)), found], total)


_POOLS: dict[str, Callable[[_Pool], Value]] = {
    "last": lambda pool: pool.extreme("last", 0),
    "max": lambda pool: pool.extreme("largest", -1),
    "min": lambda pool: pool.extreme("smallest", 1),
    "mean": _Pool.mean,
    "deviation": _Pool.deviation,
    "log_energy": _Pool.log_energy,
    "share_above": _Pool.share_above,
}


def _weights(readout: Linear, units: Sequence[float]) -> tuple[Weights, float]:
    gains = [gain * unit for gain, unit in zip(readout.gains, units, strict=True)]
    limits = [math.ceil(CLIP / abs(gain)) if gain else 0 for gain in gains]
    shifts = [max(doublings(limit, _LARGEST_Z), 0) for limit in limits]
    rows = [
        [math.ldexp(w * gain, shift) for w, gain, shift in zip(row, gains, shifts, strict=True)]
        for row in readout.weights
    ]
    sizes = [list(map(abs, row)) for row in rows]
    most = max(sum(row) * _LARGEST_Z + abs(b) for row, b in zip(sizes, readout.biases, strict=True))
    heaviest = max(max(row, default=0) for row in sizes)
    unit = max(heaviest / (NARROW - 1), most / (2 * ROOM)) or 1.0
    centres = [round(centre / own) for centre, own in zip(readout.centres, units, strict=True)]
    weights = [[round(weight / unit) for weight in row] for row in rows]
    return Weights(
        centres, limits, shifts, weights, [round(b / unit) for b in readout.biases]
    ), unit


def _choices(
    signals: Signals, definition: Definition, units: Sequence[float]
) -> tuple[list[Expr], float]:
    """Any other readout, operation by operation."""
    # Named, since the channels' bounds are taken.
    leaves = [signals.bounded(reference(f"#{index}"), ROOM + 1) for index in range(len(units))]
    values = dict(zip(leaves, map(signals.value, leaves, units), strict=True))
    roots = [as_expr(score) for score in definition.readout.scores(list(map(Signal, leaves)))]
    for expr in walk(roots):
        if expr.op == "const":
            values[expr] = number(expr.params[0])
        elif expr.args:
            values[expr] = signals.apply(expr.op, [values[arg] for arg in expr.args])
    unit = signals.unit_for([values[root] for root in roots])
    channels = {leaf: channel(index) for index, leaf in enumerate(leaves)}
    scores = [signals.in_unit(values[root], unit) for root in roots]
    return rewrite(scores, lambda expr: channels.get(expr, expr)), unit
