"""The search for one node's shapelet, a length and a channel at a time."""

import threading
from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np

from evots.shapelets.distances import cut_shapelets, nearest_distances
from evots.shapelets.masking import top_candidates, word_sample
from evots.shapelets.orderline import Doubles, best_splits, can_reach
from evots.shapelets.training import Floats, Integers, Shapelet, TrainingSet

# Work is counted in products of a sample and a tap. A kernel call takes a tenth of a second
# at most, so that the clock is heeded, and is not split when Python would cost more.
_MOST_WORK = 3e9
_LEAST_WORK = 3e6
_MOST_CHECKS = 12
# The exact search holds the distances and the taps of about this many numbers at once.
_BATCH_NUMBERS = 2**17


@dataclass(frozen=True, eq=False)
class Trial:
    """One length on one channel, with a random number to pick each mask."""

    length: int
    channel: int
    draws: Integers


class NodeSearch:
    """The best shapelet so far for some series. Trials may run in any order, and at once.

    It tries `n_candidates` from each trial, or every window if that is None.
    `check_time` may raise to abandon a trial.
    """

    def __init__(
        self, data: TrainingSet, n_candidates: int | None, check_time: Callable[[], None]
    ) -> None:
        self.data = data
        self.best: Shapelet | None = None
        self.n_trials_done = 0
        self._n_candidates = n_candidates
        self._check_time = check_time
        self._sample = word_sample(data)
        self._lock = threading.Lock()

    def run(self, trial: Trial) -> None:
        for offsets in self._candidates(trial):
            offsets, distances = self._measure_contenders(trial, offsets)
            if len(offsets):
                splits = best_splits(distances, self.data)
                gains, gaps = splits[:, 0], splits[:, 1]
                top = gains == gains.max()
                for row in np.flatnonzero(top & (gaps == gaps[top].max())):
                    self._offer(trial, offsets[row], splits[row])

    def _candidates(self, trial: Trial) -> Iterator[Integers]:
        self._check_time()
        length, data = trial.length, self.data
        if self._n_candidates is None:
            starts = data.channel_starts(trial.channel)
            groups = map(np.arange, starts, starts + data.lengths - length + 1)
        else:
            top = top_candidates(self._sample, trial.channel, length, trial.draws, self._n_candidates)
            groups = iter([top])
        size = max(10, _BATCH_NUMBERS // (len(data) + length))
        for offsets in groups:
            yield from (offsets[first : first + size] for first in range(0, len(offsets), size))

    def _measure_contenders(self, trial: Trial, offsets: Integers) -> tuple[Integers, Floats]:
        """Distances to all series, for the candidates not proved worse than the best on the way."""
        data = self.data
        starts = data.channel_starts(trial.channel)
        shapelets = cut_shapelets(data.samples, offsets, trial.length)
        work_each = trial.length * int(np.maximum(data.lengths - trial.length + 1, 0).sum())
        work = work_each * len(offsets)
        # A bound tries every way to put the classes at two ends, and must cost less than it saves.
        n_checks = work_each // (100 * len(data) * (4 + 2 ** len(data.class_sizes)))
        n_checks = min(n_checks, int(work / _LEAST_WORK), _MOST_CHECKS)
        step = -(-len(data) // (1 + max(n_checks, int(work / _MOST_WORK))))
        distances = np.empty((len(offsets), len(data)), np.float32)
        for seen in range(0, len(data), step):
            self._check_time()
            if seen and n_checks and self.best:
                alive = can_reach(self.best.gain, distances[:, :seen], data)
                if not alive.all():
                    offsets, shapelets, distances = offsets[alive], shapelets[alive], distances[alive]
                if not len(offsets):
                    break
            part = slice(seen, seen + step)
            distances[:, part] = nearest_distances(
                data.samples, starts[part], data.lengths[part], shapelets
            )
        return offsets, distances

    def _offer(self, trial: Trial, offset: int, split: Doubles) -> None:
        if split[0] > 0 and (self.best is None or split[0] >= self.best.gain):
            shapelet = describe(self.data, trial, offset, split)
            with self._lock:
                if self.best is None or shapelet.rank > self.best.rank:
                    self.best = shapelet


def describe(data: TrainingSet, trial: Trial, offset: int, split: Doubles) -> Shapelet:
    """The window at `offset` in the samples, as a shapelet with the given split."""
    starts = data.channel_starts(trial.channel)
    source = np.searchsorted(starts, offset, side="right") - 1
    values = cut_shapelets(data.samples, np.array([offset], np.int64), trial.length)[0]
    gain, gap, threshold = split.tolist()
    return Shapelet(
        series=int(data.indices[source]),
        channel=trial.channel,
        position=int(offset - starts[source]),
        length=trial.length,
        threshold=threshold,
        gain=gain,
        gap=gap,
        values=tuple(values.tolist()),
    )


def distances_to(shapelet: Shapelet, data: TrainingSet) -> Floats:
    taps = np.array([shapelet.values], np.float32)
    starts = data.channel_starts(shapelet.channel)
    distances: Floats = nearest_distances(data.samples, starts, data.lengths, taps)[0]
    return distances


def plan_trials(
    lengths: range | list[int], n_channels: int, n_masks: int, rng: np.random.Generator
) -> list[Trial]:
    """Every length on every channel, in an order of which any first few cover the range."""
    n_lengths = len(lengths)
    # Counting with the bits reversed halves the gaps again and again; it starts a quarter in.
    order = sorted(range(n_lengths), key=lambda i: f"{(i - n_lengths // 4) % n_lengths:032b}"[::-1])
    draws = rng.integers(2**31, size=(n_lengths, n_masks))
    # Each sweep over the lengths takes the channels in turn, so that they too come early.
    return [
        Trial(lengths[index], (turn + sweep) % n_channels, draws[index])
        for sweep in range(n_channels)
        for turn, index in enumerate(order)
    ]
