"""Running trees, and pooling their outputs into standardised features."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from evots.data.series import SeriesSet
from evots.engine.batch import ENDLESS, Runner, Singles, Windows
from evots.engine.formulas import Formulas
from evots.engine.lowering import WARM_UP, Table
from evots.engine.packing import Packed
from evots.engine.pooling import COUNT
from evots.gp.encoding import Encoder
from evots.gp.nodes import Individual
from evots.gp.pooled.candidates import Candidate, choose_windows
from evots.language.pools import POOLS, Feature, statistics_of
from evots.language.readouts import CLIP

SEARCHED_POOLS = tuple(name for name in POOLS if name != "last")
# The series that thresholds are drawn from.
_PROBED = 16
# A feature whose spread is this small beside its mean holds little but rounding.
LEAST_SPREAD = 1e-4


class Batch(NamedTuple):
    """Trees that are ready to run. Their features are in the order (tree, window, pool)."""

    trees: Sequence[Individual]
    runner: Runner
    windows: Table
    thresholds: NDArray[np.float64]

    def part(self, share: slice) -> "Batch":
        runner = self.runner.part(share)
        return Batch(self.trees[share], runner, self.windows[share], self.thresholds[share])

    def candidates(self, features: NDArray[np.intp]) -> list[Candidate]:
        places, pools = np.divmod(features, len(SEARCHED_POOLS))
        trees, windows = np.divmod(places, self.windows.shape[1])
        fields = (trees, pools, self.windows[trees, windows], self.thresholds[trees, windows])
        return [
            Candidate(self.trees[tree], SEARCHED_POOLS[pool], start, stop, threshold)
            for tree, pool, (start, stop), threshold in zip(
                *(f.tolist() for f in fields), strict=True
            )
        ]


class Features:
    """Evaluates trees on scaled `series` of about this `length`. The first `n_real` are real."""

    def __init__(
        self, encoder: Encoder, series: SeriesSet, n_real: int, length: int,
        rng: np.random.Generator, is_aligned: bool,
    ) -> None:  # fmt: skip
        self._encoder, self._series, self._n_real = encoder, series, n_real
        self._length, self._rng, self._is_aligned = length, rng, is_aligned
        self._probed = series.take(rng.permutation(n_real)[:_PROBED])
        self._pools = Formulas(
            [POOLS[name].value(statistics_of(0), Feature("")).expr for name in SEARCHED_POOLS]
        )
        self._lanes = self._history = 0
        self._is_ragged = series.lengths.min() < series.lengths.max()

    def prepare(self, trees: Sequence[Individual], parents: Sequence[Candidate] = ()) -> Batch:
        """Lower the trees, and choose their windows and thresholds."""
        runner = self._encoder.runner([self._encoder.genome(tree) for tree in trees])
        if runner.reach >= self._history or runner.lanes > self._lanes:
            self._lanes = max(runner.lanes, self._lanes)
            self._history = max(runner.reach * 9 // 8 + 1, self._history)
            unscaled = np.array([[0.0, 1.0]] * self._series.n_channels)
            self._packed = Packed(self._series, unscaled, self._lanes, self._history)
            self._probe = Packed(self._probed, unscaled, self._lanes, self._history)
        warm_up = runner.programs.facts[:, WARM_UP]
        windows = choose_windows(warm_up, self._length, parents, self._rng, self._is_aligned)
        thresholds = self._choose_thresholds(runner, windows)
        windows[..., 1][windows[..., 1] >= self._length] = ENDLESS
        return Batch(trees, runner, windows, thresholds)

    @np.errstate(all="ignore")
    def _choose_thresholds(self, runner: Runner, windows: Table) -> NDArray[np.float64]:
        """The output itself at a random sample of a random series, which is a random quantile."""
        times = self._rng.integers(windows[..., 0], windows[..., 1])
        moments = np.stack([times, times + 1], axis=-1)
        outputs = runner.statistics(self._probe, Windows.regular(moments, np.zeros(times.shape)))[
            :, 0
        ].reshape(*times.shape, -1)
        lanes = self._rng.integers(len(self._probed), size=(*times.shape, 1))
        values = np.take_along_axis(outputs, lanes, axis=-1)[..., 0].astype(np.float64)
        unit = 10.0 ** (np.floor(np.log10(np.abs(values))) - 2)  # three digits read well
        return np.where((unit > 1e-30) & (unit < 1e30), (values / unit).round() * unit, 0.0)

    @np.errstate(all="ignore")
    def evaluate(self, batch: Batch) -> Singles:
        """`(feature, series)`, standardised and clipped. A useless feature is all zeros."""
        statistics = batch.runner.statistics(
            self._packed, Windows.regular(batch.windows, batch.thresholds)
        )
        values = self._pools(statistics)
        if self._is_ragged:
            is_seen = statistics[:, COUNT, None] > 0
            totals = np.where(is_seen, values, 0).sum(axis=2, keepdims=True)
            np.copyto(values, totals / is_seen.sum(axis=2, keepdims=True), where=~is_seen)
        values = values.reshape(-1, values.shape[2])
        real = values[:, : self._n_real]
        centres = real @ np.full(self._n_real, 1 / self._n_real, np.float32)
        values -= centres[:, None]
        spreads = np.sqrt(np.vecdot(real, real) / self._n_real)
        values *= (1 / spreads)[:, None]
        values.clip(-CLIP, CLIP, out=values)
        is_finite = np.isfinite(spreads + values @ np.ones(values.shape[1], np.float32))
        values[~(is_finite & (spreads > LEAST_SPREAD * np.abs(centres) + 1e-15))] = 0
        return values
