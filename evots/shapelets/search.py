"""The search for one node's shapelet, a length and a channel at a time."""

import math
import threading
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import NamedTuple

import numpy as np

from evots.engine.batch import Singles
from evots.engine.lowering import Integers
from evots.shapelets.distances import cut_shapelets, nearest_distances
from evots.shapelets.masking import top_candidates, word_sample
from evots.shapelets.orderline import best_splits, can_reach
from evots.shapelets.training import Doubles, Shapelet, TrainingSet

# Work is counted in products of a sample and a tap. A kernel call takes a tenth of a second
# at most, so that the clock is heeded, and is not split when Python would cost more.
_MOST_WORK = 3e9
_LEAST_WORK = 3e6
_MOST_CHECKS = 12
# The exact search holds the distances and the taps of about this many numbers at once.
_BATCH_NUMBERS = 2**17


class Trial(NamedTuple):
    """One length on one channel. Each of the `draws` picks a mask.

    The `n_candidates` most distinguishing words are tried, or every window if that is None.
    """

    length: int
    channel: int
    draws: Integers
    n_candidates: int | None


class NodeSearch:
    """The best shapelet so far for some series. Trials may run in any order, and at once.

    `poll` is called often, and may raise to abandon a trial.
    """

    def __init__(self, data: TrainingSet, poll: Callable[[], None] = lambda: None) -> None:
        self.data = data
        self.best: Shapelet | None = None
        self.has_tried_any = False
        self.n_trials_done = 0
        self._poll = poll
        self._sample = word_sample(data)
        self._lock = threading.Lock()

    def run(self, trial: Trial) -> None:
        self._poll()
        for offsets in self._candidates(trial):
            offsets, distances = self._measure_contenders(trial, offsets)
            if len(offsets):
                splits = best_splits(distances, self.data)
                least = self.best.rank[:2] if self.best else (0, math.inf)
                merits = [(gain, gap) for gain, gap, _ in splits.tolist()]
                if (top := max(merits)) >= least:
                    for row in (row for row, merit in enumerate(merits) if merit == top):
                        self._offer(describe(self.data, trial, offsets[row], splits[row]))
            self.has_tried_any = True

    def _candidates(self, trial: Trial) -> Iterator[Integers]:
        length, channel, draws, count = trial
        if count is None:
            starts = self.data.channel_starts(channel)
            stops = starts + self.data.lengths - length + 1
            batches: Iterable[Integers] = map(np.arange, starts, stops)
        else:
            batches = [top_candidates(self._sample, channel, length, draws, count)]
        size = 10 * max(1, _BATCH_NUMBERS // (10 * (len(self.data) + length)))
        for offsets in batches:
            yield from (offsets[first : first + size] for first in range(0, len(offsets), size))

    def _measure_contenders(self, trial: Trial, offsets: Integers) -> tuple[Integers, Singles]:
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
            self._poll()
            if seen and n_checks and self.best:
                alive = can_reach(self.best.gain, distances[:, :seen], data)
                offsets, shapelets, distances = offsets[alive], shapelets[alive], distances[alive]
                if not len(offsets):
                    break
            part = slice(seen, seen + step)
            distances[:, part] = nearest_distances(
                data.samples, starts[part], data.lengths[part], shapelets
            )
        return offsets, distances

    def _offer(self, shapelet: Shapelet) -> None:
        with self._lock:
            if self.best is None or shapelet.rank > self.best.rank:
                self.best = shapelet


def describe(data: TrainingSet, trial: Trial, offset: int, split: Doubles) -> Shapelet:
    """The window at `offset` in the samples, as a shapelet with the given split."""
    starts = data.channel_starts(trial.channel)
    source = np.argmax((starts <= offset) & (offset < starts + data.lengths))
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


def distances_to(shapelet: Shapelet, data: TrainingSet) -> Singles:
    taps = np.array([shapelet.values], np.float32)
    starts = data.channel_starts(shapelet.channel)
    distances: Singles = nearest_distances(data.samples, starts, data.lengths, taps)[0]
    return distances


def plan_trials(
    lengths: Sequence[int],
    n_channels: int,
    n_masks: int,
    n_candidates: int,
    rng: np.random.Generator,
) -> list[Trial]:
    """Every length on every channel, in an order of which any first few cover the range."""
    n_lengths = len(lengths)
    # Counting with the bits reversed halves the gaps again and again; it starts a quarter in.
    order = sorted(range(n_lengths), key=lambda i: f"{(i - n_lengths // 4) % n_lengths:032b}"[::-1])
    draws = rng.integers(2**31, size=(n_lengths, n_masks))
    # Each sweep over the lengths takes the channels in turn, so that they too come early.
    return [
        Trial(lengths[index], (turn + sweep) % n_channels, draws[index], n_candidates)
        for sweep in range(n_channels)
        for turn, index in enumerate(order)
    ]


def made_exact(trials: list[Trial]) -> list[Trial]:
    """The trials with every window as a candidate.

    A few go first as they are: they give an early tree, and a gain that rules out most windows.
    """
    return trials[: 1 + len(trials) // 15] + [t._replace(n_candidates=None) for t in trials]
