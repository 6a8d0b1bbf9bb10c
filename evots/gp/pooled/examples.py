"""The series that a search runs on: real ones and, where those are few, made-up ones near them."""

from bisect import bisect
from dataclasses import dataclass

import numpy as np

from evots.data.dataset import Floats
from evots.data.series import SeriesSet, as_series
from evots.engine.lowering import Integers
from evots.gp.pooled.settings import Settings
from evots.gp.pooled.synthetic import as_other_groups, synthesise
from evots.gp.training import Training

# Made-up series have at most this many samples in all.
_MOST_MADE_UP_SAMPLES = 2**21
_FEWEST_SERIES, _FEWEST_MADE_UP = 200, 8


@dataclass(frozen=True)
class Examples:
    """Scaled `series`. `y`, `weights`, `blocks` and `places` are those of the rows `real`.

    The teacher scores the rows `made_up` and `fresh`. The search never sees the fresh ones.
    `is_grouped` says that the blocks are people or machines.
    """

    series: SeriesSet
    y: Integers
    weights: Floats
    blocks: Integers
    places: Floats
    n_classes: int
    is_grouped: bool
    made_up: slice

    @property
    def real(self) -> slice:
        return slice(0, self.made_up.start)

    @property
    def fresh(self) -> slice:
        return slice(self.made_up.stop, len(self.series))

    @property
    def is_taught(self) -> bool:
        return len(self.series) > len(self.y)


def sample_for_search(
    series: SeriesSet, y: Integers, weights: Floats, settings: Settings, rng: np.random.Generator
) -> tuple[Integers, Floats]:
    affordable = int(settings.most_values / series.lengths.mean() / series.n_channels)
    return sample(y, weights, min(max(affordable, _FEWEST_SERIES), settings.most_series), rng)


def sample(
    y: Integers, weights: Floats, most: int, rng: np.random.Generator
) -> tuple[Integers, Floats]:
    """About `most` series, evenly by class, with weights that keep each class's total."""
    if len(y) <= most:
        return np.arange(len(y)), weights
    sizes = np.bincount(y)
    cap = max(bisect(range(1, most + 1), most, key=lambda cap: np.minimum(sizes, cap).sum()), 2)
    members = (np.flatnonzero(y == label) for label in np.flatnonzero(sizes))
    chosen = np.sort(np.concatenate([rng.permutation(indices)[:cap] for indices in members]))
    kept = np.bincount(y[chosen], weights[chosen], len(sizes))
    return chosen, weights[chosen] * np.bincount(y, weights)[y[chosen]] / kept[y[chosen]]


def make_examples(
    real: SeriesSet, training: Training, settings: Settings, rng: np.random.Generator
) -> Examples:
    """`real` are the training series, scaled."""
    y, weights, blocks = training.y, training.weights, training.blocks
    if training.is_grouped:
        real = as_other_groups(real, y, blocks, settings, rng)
    weights, count = weights / weights.mean(), 0
    if len(y) <= settings.most_taught:
        samples = min(_MOST_MADE_UP_SAMPLES, settings.most_values / 2 / real.n_channels)
        wanted = settings.surplus * (settings.made_up + settings.fresh)
        count = max(int(min(wanted, samples / real.lengths.mean())), _FEWEST_MADE_UP)
    series = as_series([*real, *synthesise(real, y, weights, count, rng)]) if count else real
    return Examples(
        series, y, weights, blocks, training.places, len(training.labels), training.is_grouped,
        slice(len(y), len(series)),
    )  # fmt: skip
