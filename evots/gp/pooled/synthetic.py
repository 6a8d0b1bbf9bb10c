"""Series made up from real ones.

Made-up series carry no label, as the teacher supplies one. So a distortion need not keep the
class, and the same distortions serve every problem.
"""

import numpy as np

from evots.data.dataset import Floats
from evots.data.series import SeriesSet, as_series
from evots.engine.lowering import Integers
from evots.gp.pooled.settings import Settings

# The typical largest shift of a warp, as a share of the series' length.
_WARP = 0.07
# Whether a series is warped, and how it is joined to another of its class.
_KINDS = [(True, "")] * 2 + [(False, "blend")] + [(True, "blend")] * 2 + [(False, "mix")] * 2


def synthesise(
    series: SeriesSet, y: Integers, weights: Floats, count: int, rng: np.random.Generator
) -> list[Floats]:
    """`count` distorted copies. A series is copied as often as its weight asks."""
    marks = (np.arange(count) + rng.random()) / count * weights.sum()
    members = [np.flatnonzero(y == label) for label in range(y.max() + 1)]
    made = []
    for source in weights.cumsum().searchsorted(marks).clip(max=len(y) - 1).tolist():
        values, (is_warped, joining) = series[source], _KINDS[rng.integers(len(_KINDS))]
        if joining:
            length, peers = values.shape[1], members[y[source]]
            partner = peers[rng.integers(len(peers))]
            other = series[partner][:, np.arange(length) * series.lengths[partner] // length]
            is_mix = joining == "mix"
            share = rng.uniform(-0.6, 0.6) if is_mix else (_wander(length, rng) + 0.2).clip(0, 1)
            values = values + share * (other - values)
        made.append(_warp(values, rng) if is_warped else values)
    return made


def as_other_groups(
    series: SeriesSet, y: Integers, groups: Integers, settings: Settings, rng: np.random.Generator
) -> SeriesSet:
    """Each series at a gain and levels of its own, which vary as those of groups do.

    Otherwise a model would learn how loud its few training speakers are.
    """
    means = np.array([one.mean(axis=1) for one in series])
    sizes = np.log(np.array([one.std(axis=1).mean() for one in series]).clip(1e-6))
    facts, groups = np.column_stack([sizes, means]), np.unique(groups, return_inverse=True)[1]
    between_classes = np.std([sizes[y == label].mean() for label in np.unique(y)])
    for label in np.unique(y):
        facts[y == label] -= facts[y == label].mean(axis=0)
    typical = np.array([facts[groups == group].mean(axis=0) for group in range(groups.max() + 1)])
    spreads = typical.std(axis=0, ddof=1)
    ratio = spreads[0] / max(float(between_classes), 1e-6)
    spreads[0] *= np.clip(settings.gain_spread * ratio, 1, settings.most_gain_spread)
    spreads[1:] *= settings.level_spread
    shifts = spreads * rng.normal(size=facts.shape)
    gains, levels = np.exp(shifts[:, 0].clip(-5, 5)), means + shifts[:, 1:]
    parts = zip(series, means, gains, levels, strict=True)
    return as_series(
        [(one - mean[:, None]) * gain + level[:, None] for one, mean, gain, level in parts]
    )


def _warp(values: Floats, rng: np.random.Generator) -> Floats:
    last = values.shape[1] - 1
    steps = np.arange(last + 1)
    times = steps + _WARP * last * rng.random() * _wander(last + 1, rng)
    reflected = last - np.abs(last - np.abs(times))
    return np.array([np.interp(reflected, steps, row) for row in values])


def _wander(length: int, rng: np.random.Generator) -> Floats:
    """A slow random curve, about 1 in size."""
    return np.asarray(np.interp(np.arange(length) * (4 / length), range(5), rng.normal(size=5)))
