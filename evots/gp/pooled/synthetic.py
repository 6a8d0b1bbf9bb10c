"""The series that a search runs on: a sample of the real ones, and made-up ones near them.

Made-up series carry no label, as the teacher supplies one. So a distortion need not keep the
class, and the same distortions serve every problem.
"""

from bisect import bisect

import numpy as np
from numpy.typing import NDArray

from evots.data.series import SeriesSet

Array = NDArray[np.float64]
Indices = NDArray[np.intp]
# The typical largest shift of a warp, as a share of the series' length.
WARP = 0.04
KINDS = ("warp", "warp", "blend", "blend with its class", "mix")


def sample(
    y: Indices, weights: Array, most: int, rng: np.random.Generator
) -> tuple[Indices, Array]:
    """About `most` series, evenly by class, with weights that keep each class's total."""
    if len(y) <= most:
        return np.arange(len(y)), weights
    sizes = np.bincount(y)
    cap = max(bisect(range(1, most + 1), most, key=lambda cap: np.minimum(sizes, cap).sum()), 2)
    members = (np.flatnonzero(y == label) for label in np.flatnonzero(sizes))
    chosen = np.sort(np.concatenate([rng.permutation(indices)[:cap] for indices in members]))
    kept = np.bincount(y[chosen], weights[chosen], len(sizes))
    return chosen, weights[chosen] * np.bincount(y, weights)[y[chosen]] / kept[y[chosen]]


def synthesise(
    series: SeriesSet, y: Indices, weights: Array, count: int, rng: np.random.Generator
) -> list[Array]:
    """`count` distorted copies. A series is copied as often as its weight asks."""
    marks = (np.arange(count) + rng.random()) / max(count, 1) * weights.sum()
    sources = weights.cumsum().searchsorted(marks).clip(max=len(y) - 1)
    partners = rng.permutation(sources)
    made = []
    for source, partner in zip(sources, partners, strict=True):
        values, kind = series[source], KINDS[rng.integers(len(KINDS))]
        length = values.shape[1]
        if kind == "warp":
            made.append(_warp(values, rng))
            continue
        if kind == "blend with its class":
            partner = rng.choice(np.flatnonzero(y == y[source]))
        other = series[partner][:, np.arange(length) * series.lengths[partner] // length]
        share = rng.uniform(-0.3, 0.5) if kind == "mix" else (_wander(length, rng) + 0.2).clip(0, 1)
        made.append(values + share * (other - values))
    return made


def _warp(values: Array, rng: np.random.Generator) -> Array:
    last = values.shape[1] - 1
    steps = np.arange(last + 1)
    times = steps + WARP * last * rng.random() * _wander(last + 1, rng)
    reflected = last - np.abs(last - np.abs(times))
    return np.array([np.interp(reflected, steps, row) for row in values])


def _wander(length: int, rng: np.random.Generator) -> Array:
    """A slow random curve, about 1 in size."""
    return np.asarray(np.interp(np.arange(length) * (4 / length), range(5), rng.normal(size=5)))
