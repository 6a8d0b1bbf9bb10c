"""A domain: series at one rate, the trees that read them, and the features that those give."""

import math
from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from evots.data.series import SeriesSet
from evots.engine.batch import ENDLESS, Runner, Singles, Windows
from evots.engine.formulas import Formulas
from evots.engine.lowering import FEEDBACK_LAG, WARM_UP, Integers
from evots.engine.packing import Packed, unscaled
from evots.engine.pooling import COUNT
from evots.gp.encoding import Encoder
from evots.gp.nodes import Individual, tree_length
from evots.gp.pooled.budget import Budget
from evots.gp.pooled.candidates import Candidate, Source, draw_windows
from evots.gp.pooled.history import SEED
from evots.gp.pooled.settings import Settings
from evots.gp.pooled.waiting import Waits
from evots.language.costs import Prices
from evots.language.definition import Channel
from evots.language.expression import Expr
from evots.language.pools import POOLS, Feature
from evots.language.readouts import CLIP
from evots.language.schedule import Pace

SEARCHED_POOLS = tuple(name for name in POOLS if name != "last")
# The series that thresholds are drawn from.
_PROBED = 16
# A feature whose spread is this small beside its mean, or its signal's, holds little but rounding.
LEAST_SPREAD = 1e-4
# Below this share of a signal's usual size lie rounding and decay, which 16 bits cannot hold.
_FAINT = 0.003
_DEVIATION, _LOG_ENERGY = map(SEARCHED_POOLS.index, ("deviation", "log_energy"))
_IN_SIGNAL_UNITS = np.isin(SEARCHED_POOLS, ("log_energy", "share_above"), invert=True)
# The most trees, and trees times samples, in a task, after which the clock is heeded. They are
# fixed, so that results do not depend on the number of threads.
_TASK, _TASK_SAMPLES = 32, 2**26
_BAND = 16  # instructions a sample, for a slow channel
# The share of a window that may pass before a signal has settled.
_LONGEST_WAIT = 2 / 3
WHOLE, PART = (-1, 0), (-1, 1)


class Trial(NamedTuple):
    """A source to run. It keeps the windows of `inherited`, and draws one for each of `near`."""

    source: Source
    near: Sequence[tuple[int, int]]
    inherited: Sequence[Candidate] = ()
    # The places among the chosen of the features that it might take over from.
    rivals: Sequence[int] = ()


@dataclass(frozen=True)
class Batch:
    """Trials that are ready to run. Their features are in the order (window, pool)."""

    trials: Sequence[Trial]
    runner: Runner
    windows: Windows
    packed: Packed

    def candidate(self, trial: int, feature: int) -> Candidate:
        window, pool = divmod(feature, len(SEARCHED_POOLS))
        start, stop = self.windows.spans[window].tolist()
        threshold = float(self.windows.thresholds[window])
        return Candidate(self.trials[trial].source, SEARCHED_POOLS[pool], start, stop, threshold)


class Domain:
    """`series` step every `period` samples, and are scaled as `channels` say.

    A slow domain's channels are `sources`. Features are standardised on the rows `real`.
    """

    def __init__(
        self, series: SeriesSet, real: slice, channels: tuple[Channel, ...], toolbox: Any,
        is_aligned: bool, settings: Settings, rng: np.random.Generator, period: int = 1,
        sources: tuple[Expr, ...] = (), may_run_on: bool = False,
    ) -> None:  # fmt: skip
        self.channels, self.toolbox, self.period, self.sources = channels, toolbox, period, sources
        self._real, self._is_aligned, self._settings, self.rng = real, is_aligned, settings, rng
        self._length = max(int(np.median(series.lengths[real])), 1)
        self._latest = int(self._length * _LONGEST_WAIT)
        self._encoder = Encoder(toolbox.pset, is_exact=False)
        self._waits = Waits(toolbox.pset, sources) if may_run_on else None
        self.known: dict[bytes, Source] = {}
        self._work: dict[Hashable, float] = {}
        self._probed = series.take(rng.permutation(np.arange(len(series))[real])[:_PROBED])
        self._pools = Formulas([POOLS[pool].formula(Feature("")) for pool in SEARCHED_POOLS])
        self.use(series)

    def use(self, series: SeriesSet) -> None:
        self.series, self.samples = series, int(series.lengths.sum())
        self._packs: dict[int, tuple[Packed, Packed]] = {}

    def source(self, tree: Individual, origin: str) -> Source:
        """Equal trees are one source."""
        if (genome := self._encoder.genome(tree)) not in self.known:
            settings, work = self._settings, sum(map(self._instructions, tree))
            price = settings.signal_price + settings.length_price * tree_length(tree)
            price += settings.work_price * (work / self.period + _BAND * (self.period > 1))
            wait = self._waits.of(tree) if self._waits else None
            self.known[genome] = Source(tree, self, price, origin, wait)
        return self.known[genome]

    def _instructions(self, node: Any) -> float:
        """Within a family only a shapelet's length changes them much, and pricing is slow."""
        node = self.toolbox.pset.own(node)
        if (kind := (node.family or node.name, node.length)) not in self._work:
            self._work[kind] = Prices(Budget.target, Pace()).signal(node.expr).instructions
        return self._work[kind]

    def prepare(self, trials: Sequence[Trial]) -> list[Batch]:
        """Lower the trees, draw their windows and thresholds, and share them out as tasks."""
        if not (trials := [trial for trial in trials if self._is_worth_a_trial(trial.source)]):
            return []
        whole = self._encoder.runner([self._encoder.genome(trial.source.tree) for trial in trials])
        size = min(_TASK, -(-len(trials) // 4), -(-_TASK_SAMPLES // max(self.samples, 1)))
        # Trees without feedback run in narrower blocks, which stay in the nearest cache.
        has_feedback, batches = whole.programs.facts[:, FEEDBACK_LAG] > 0, []
        for members in filter(len, (np.flatnonzero(has_feedback), np.flatnonzero(~has_feedback))):
            runner, own = whole.part(members), [trials[at] for at in members.tolist()]
            packed, probe = self._packed(runner)
            bounds, spans, thresholds = self._windows(own, runner, probe)
            for first in range(0, len(own), size):
                ends = bounds[first : first + size + 1]
                rows = slice(ends[0], ends[-1])
                windows = Windows(ends - ends[0], spans[rows], thresholds[rows])
                part = slice(first, first + size)
                batches.append(Batch(own[part], runner.part(part), windows, packed))
        return batches

    def _is_worth_a_trial(self, source: Source) -> bool:
        """One that settles too late would keep a whole model from running on.

        So does a user's seed or primitive that never settles, but they asked for it.
        """
        return not self._latest < (source.wait or 0) < math.inf or source.origin == SEED

    def _packed(self, runner: Runner) -> tuple[Packed, Packed]:
        packs = self._packs.get(runner.lanes)
        if packs is None or runner.reach > packs[0].history:
            scaling, history = unscaled(self.series.n_channels), runner.reach * 5 // 4 + 1
            packs = self._packs[runner.lanes] = (
                Packed(self.series, scaling, runner.lanes, history),
                Packed(self._probed, scaling, runner.lanes, history),
            )
        return packs

    def _windows(self, trials: Sequence[Trial], runner: Runner, probe: Packed) -> Windows:
        rows = [
            row
            for trial in trials
            for row in (*((c.start, c.stop) for c in trial.inherited), *trial.near)
        ]
        counts = np.array([(len(trial.inherited), len(trial.near)) for trial in trials])
        is_new = np.tile([False, True], len(trials)).repeat(counts.ravel())
        bounds, given = np.append(0, counts.sum(axis=1).cumsum()), np.array(rows, np.int64)
        warm_up = runner.programs.facts[:, WARM_UP].repeat(np.diff(bounds))
        least = np.zeros_like(warm_up)
        if self._waits:
            waits = np.array([trial.source.wait for trial in trials]).repeat(np.diff(bounds))
            warm_up = least = np.where(waits <= self._latest, waits, 0).astype(np.int64)
        drawn = draw_windows(warm_up, given, self._length, self._is_aligned, self.rng)
        spans = np.where(is_new[:, None], drawn, given.clip(0, self._length))
        spans = np.maximum(spans, least[:, None] + [0, 1]) if self._waits else spans
        thresholds = self._thresholds(runner, probe, bounds, spans)
        thresholds[~is_new] = [c.threshold for trial in trials for c in trial.inherited]
        spans[spans[:, 1] >= self._length, 1] = ENDLESS
        return Windows(bounds, spans, thresholds)

    @np.errstate(all="ignore")
    def _thresholds(
        self, runner: Runner, probe: Packed, bounds: Integers, spans: Integers
    ) -> NDArray[np.float64]:
        """The output itself at a random step of a random series, which is a random quantile."""
        times = self.rng.integers(spans[:, 0], spans[:, 1])
        moments = Windows(bounds, np.column_stack([times, times + 1]), np.zeros(len(times)))
        outputs = runner.statistics(probe, moments, self._settings.threads)[:, 0]
        lanes = self.rng.integers(len(self._probed), size=len(times))
        drawn = outputs[np.arange(len(times)), lanes].astype(np.float64)
        least = _FAINT * np.abs(outputs).mean(axis=1)
        return rounded_up(np.where((drawn != 0) & (np.abs(drawn) < least), least, drawn))

    @np.errstate(all="ignore")
    def evaluate(self, batch: Batch) -> tuple[Singles, Singles]:
        """`(feature, series)`, standardised and clipped, and each one's mean over its deviation.

        A useless feature is all zeros.
        """
        statistics = batch.runner.statistics(batch.packed, batch.windows)
        values = self._pools(statistics)
        if batch.windows.spans[:, 0].max() >= self.series.lengths.min():
            is_seen = statistics[:, COUNT, None] > 0
            totals = np.where(is_seen, values, 0).sum(axis=2, keepdims=True)
            np.copyto(values, totals / is_seen.sum(axis=2, keepdims=True), where=~is_seen)
        energies = values[:, _LOG_ENERGY]
        is_faint = np.ptp(energies[:, self._real], axis=1) > -3 * np.log(_FAINT)
        energies[is_faint | (self.period > 1)] = 0  # most slow channels are logarithms already
        # The mean of a z-normalised series is about 0, so only its signal shows it to be rounding.
        sizes = values[:, _DEVIATION, self._real].mean(axis=1, keepdims=True) * _IN_SIGNAL_UNITS
        sizes[:, _LOG_ENERGY] = 1  # the same goes for its log energy, whose changes are relative
        values = values.reshape(-1, values.shape[2])
        return values, standardise(values, self._real, sizes.ravel())


@np.errstate(all="ignore")
def standardise(values: Singles, real: slice, sizes: Singles | float = 0.0) -> Singles:
    """In place. Gives each row's mean over its deviation."""
    known = values[:, real]
    centres = known @ np.full(known.shape[1], 1 / known.shape[1], np.float32)
    values -= centres[:, None]
    spreads = np.sqrt(np.vecdot(known, known) / known.shape[1])
    values *= (1 / spreads)[:, None]
    values.clip(-CLIP, CLIP, out=values)
    is_finite = np.isfinite(spreads + values @ np.ones(values.shape[1], np.float32))
    values[~(is_finite & (spreads > LEAST_SPREAD * (np.abs(centres) + sizes) + 1e-15))] = 0
    levels: Singles = centres / spreads
    return levels


@np.errstate(all="ignore")
def rounded_up(values: NDArray[np.float64]) -> NDArray[np.float64]:
    """To three digits, which read well. Up, as a threshold is often a value that samples take."""
    unit = 10.0 ** (np.floor(np.log10(np.abs(values))) - 2)
    return np.where((unit > 1e-35) & (unit < 1e35), np.ceil(values / unit - 1e-4) * unit, 0.0)
