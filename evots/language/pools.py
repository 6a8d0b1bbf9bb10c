"""Features: a signal pooled over a window of time into one number.

While samples arrive, only a few running statistics of the signal v are kept. A pool is an
expression of those, worked out when a decision is wanted.

| statistic     | begins at | at each sample n of the window                  |
|---------------|-----------|-------------------------------------------------|
| `last`        | 0         | v                                               |
| `count`       | 0         | one more (exact, and rounded only when read)    |
| `total`       | 0         | + v                                             |
| `squares`     | 0         | + v * v                                         |
| `above`       | 0         | + 1 if v > threshold                            |
| `drift`       | 0         | + d, where d is v less its first value          |
| `scatter`     | 0         | + d * d                                         |
| `largest`     | -inf      | v if v > largest                                |
| `smallest`    | +inf      | v if v < smallest                               |

A plain float32 sum drifts over a million samples. So each of the five sums adds into a part,
and just before a sample whose n is a multiple of `SUM_BLOCK`, the part is added to the whole
and restarts at 0. The statistic is whole + part.
"""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from evots.language.expression import Expr, channel, walk
from evots.language.senses import Sense, at_same_level, ignores_level
from evots.language.signal import Signal, if_at_most, log, maximum, sqrt

SUM_BLOCK = 1024
# Keeps the logarithm of a silent signal below that of a quiet one.
ENERGY_FLOOR = 1e-12


class Statistics(NamedTuple):
    last: Signal
    count: Signal  # type: ignore[assignment]
    total: Signal
    squares: Signal
    above: Signal
    drift: Signal
    scatter: Signal
    largest: Signal
    smallest: Signal


STATISTICS = Statistics._fields
SUMS = ("total", "squares", "above", "drift", "scatter")


def statistics_of(window: int) -> Statistics:
    """The running statistics of one of `watched_by`, as the channels that a readout reads."""
    first = window * len(STATISTICS)
    return Statistics(*(Signal(channel(first + index)) for index in range(len(STATISTICS))))


@dataclass(frozen=True)
class Feature:
    """The `pool` of the equation called `signal`, over its steps `start <= n < stop`.

    It is `fallback` if the window saw no sample, or if a pool other than `last` is NaN.
    `threshold` is for such pools as `share_above`, and `floor` for such as `log_energy`.
    """

    signal: str
    pool: str = "last"
    start: int = 0
    stop: int | None = None
    threshold: float = 0.0
    fallback: float = 0.0
    floor: float = ENERGY_FLOOR

    @property
    def parts(self) -> tuple["Feature", ...]:
        return (self,)


@dataclass(frozen=True)
class Pair:
    """The difference, ratio or product of two pooled values; `op` is one of `PAIRINGS`."""

    op: str
    first: Feature
    second: Feature

    @property
    def parts(self) -> tuple[Feature, ...]:
        return self.first, self.second


PAIRINGS = ("sub", "div", "mul")


@dataclass(frozen=True)
class Pool:
    """`words` name it, and `meaning` is a sentence, with `$` round its maths.

    The phrase of its `sense` may have `{threshold}`, which is shown in the signal's unit.
    """

    words: str
    value: Callable[[Statistics, Feature], Signal]
    sense: Sense
    meaning: str = ""

    @cached_property
    def statistics(self) -> tuple[str, ...]:
        """Those that it reads, `count` aside."""
        leaves = (expr for expr in walk([self.formula(Feature(""))]) if expr.op == "input")
        return tuple(name for _, name in map(statistic_at, leaves) if name != "count")

    @cached_property
    def has_threshold(self) -> bool:
        return "above" in self.statistics

    @cached_property
    def has_floor(self) -> bool:
        return self.formula(Feature("", floor=1)) is not self.formula(Feature("", floor=2))

    def formula(self, feature: Feature) -> Expr:
        """The value in terms of the first window's statistics."""
        return self.value(statistics_of(0), feature).expr


POOLS = {
    "last": Pool("last value", lambda s, _: s.last, at_same_level("last value of {a}")),
    "mean": Pool("mean", lambda s, _: s.total / s.count, at_same_level("mean of {a}")),
    "max": Pool("max", lambda s, _: s.largest, at_same_level("highest value of {a}")),
    "min": Pool("min", lambda s, _: s.smallest, at_same_level("lowest value of {a}")),
    # Counted from the first value, so that a high level cannot drown it.
    "deviation": Pool(
        "deviation", lambda s, _: sqrt(maximum(s.scatter / s.count - (s.drift / s.count) ** 2, 0)),
        Sense("standard deviation of {a}", 1, ignores_level),
        "The deviation of $v$ is $sqrt(mean(v^2) - mean(v)^2)$.",
    ),
    "log_energy": Pool(
        "log energy", lambda s, feature: log(s.squares / s.count + feature.floor),
        Sense("log energy of {a}", 2, is_logged=True),
        "The log energy of $v$ is $ln(mean(v^2) + floor)$.",
    ),
    "share_above": Pool(
        "share above", lambda s, _: s.above / s.count,
        Sense("share of time that {a} is above {threshold}", 0, ignores_level),
    ),
}  # fmt: skip


class Window(NamedTuple):
    """One set of running statistics. Features of a signal over the same steps share it."""

    signal: str
    start: int
    stop: int | None
    threshold: float


def pooled(features: Iterable[Feature | Pair]) -> list[Feature]:
    """Each pooled value that the features use, once."""
    return list(dict.fromkeys(part for feature in features for part in feature.parts))


def signals_read(features: Iterable[Feature | Pair]) -> list[str]:
    return list(dict.fromkeys(part.signal for part in pooled(features)))


def _windows(features: Iterable[Feature | Pair]) -> dict[Feature, Window]:
    parts = pooled(features)
    thresholds = {
        (f.signal, f.start, f.stop): f.threshold for f in parts if POOLS[f.pool].has_threshold
    }
    windows = {}
    for f in parts:
        span = f.signal, f.start, f.stop
        threshold = f.threshold if POOLS[f.pool].has_threshold else thresholds.get(span, 0)
        windows[f] = Window(*span, threshold)
    return windows


def watched_by(features: Iterable[Feature | Pair]) -> list[Window]:
    """The statistics that must be kept, in the order of `statistics_of`."""
    return list(dict.fromkeys(_windows(features).values()))


def pooled_value(feature: Feature, statistics: Statistics) -> Signal:
    found = POOLS[feature.pool].value(statistics, feature)
    if feature.pool != "last":
        found = if_at_most(found, found, found, feature.fallback)
    chosen: Signal = if_at_most(statistics.count, 0, feature.fallback, found)
    return chosen


def feature_values(features: Sequence[Feature | Pair]) -> list[Signal]:
    """Each feature as an expression of the running statistics."""
    windows = _windows(features)
    places = {window: place for place, window in enumerate(dict.fromkeys(windows.values()))}

    def value(feature: Feature | Pair) -> Signal:
        if isinstance(feature, Pair):
            return Signal(Expr(feature.op, tuple(value(part).expr for part in feature.parts)))
        return pooled_value(feature, statistics_of(places[windows[feature]]))

    return list(map(value, features))


def statistic_at(leaf: Expr) -> tuple[int, str]:
    """The window and the statistic that a leaf of `feature_values` reads."""
    window, index = divmod(leaf.params[0], len(STATISTICS))
    return window, STATISTICS[index]
