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

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from evots.language.expression import channel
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


def statistics_of(feature: int) -> Statistics:
    """The running statistics of the given feature, as the channels that a readout reads."""
    first = feature * len(STATISTICS)
    return Statistics(*(Signal(channel(first + index)) for index in range(len(STATISTICS))))


def _deviation(s: Statistics) -> Any:
    """Counted from the first value, so that a high level cannot drown it."""
    return sqrt(maximum(s.scatter / s.count - (s.drift / s.count) ** 2, 0))


POOLS: dict[str, Callable[[Statistics], Signal]] = {
    "last": lambda s: s.last,
    "mean": lambda s: s.total / s.count,
    "max": lambda s: s.largest,
    "min": lambda s: s.smallest,
    "deviation": _deviation,
    "log_energy": lambda s: log(s.squares / s.count + ENERGY_FLOOR),
    "share_above": lambda s: s.above / s.count,
}


@dataclass(frozen=True)
class Feature:
    """The `pool` of the equation called `signal`, over samples `start <= n < stop`.

    It is `fallback` if the window saw no sample, or if a pool other than `last` is NaN.
    """

    signal: str
    pool: str = "last"
    start: int = 0
    stop: int | None = None
    threshold: float = 0.0
    fallback: float = 0.0


def feature_values(features: Sequence[Feature]) -> list[Signal]:
    """Each feature as an expression of the running statistics."""
    values = []
    for index, feature in enumerate(features):
        statistics = statistics_of(index)
        value = POOLS[feature.pool](statistics)
        if feature.pool != "last":
            value = if_at_most(value, value, value, feature.fallback)
        values.append(if_at_most(statistics.count, 0, feature.fallback, value))
    return values
