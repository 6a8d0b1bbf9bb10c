"""A few good and different shapelets, as terminals for evolution."""

from collections.abc import Callable, Sequence

import numpy as np
from numpy.typing import ArrayLike, NDArray

from evots.data.series import SeriesSet
from evots.engine.batch import Singles
from evots.engine.jit import in_threads
from evots.language.definition import Channel
from evots.language.signal import Signal, minimum, recurrence, select, time
from evots.shapelets.distances import FARTHEST, cut_shapelets, nearest_distances
from evots.shapelets.equations import trailing_distance
from evots.shapelets.masking import top_candidates, word_sample
from evots.shapelets.orderline import best_splits
from evots.shapelets.search import Trial, describe, plan_trials
from evots.shapelets.training import Shapelet, as_training_set

# A terminal costs its length at every sample, in training and on the device.
LONGEST = 128
_SHORTEST = 8
_N_LENGTHS = 16
_N_MASKS = _N_CANDIDATES = 10
# The search reads at most this many series and about this many samples, and keeps at least
# the fewest series whatever their size.
_MOST_SERIES, _MOST_SAMPLES, _FEWEST_SERIES = 1000, 2**18, 40
# With many channels, each is tried at only some of the lengths.
_MOST_TRIALS = 256


def find_shapelets(
    series: SeriesSet,
    y: ArrayLike,
    count: int,
    seed: int | None = None,
    threads: int = 1,
    channels: Sequence[Channel] | None = None,
    should_stop: Callable[[], bool] = bool,
) -> list[Shapelet]:
    """`count` shapelets, the best first; fewer only if the data has no more that tell anything.

    `y` counts the classes from 0, and `channels` scale the series if they are raw. On large
    data, gains and thresholds are those of a sample.
    """
    rng = np.random.default_rng(seed)
    affordable = int(_MOST_SAMPLES / (series.lengths.mean() * series.n_channels))
    most = min(max(affordable, _FEWEST_SERIES), _MOST_SERIES)
    data = as_training_set(series, y, rng, channels, most)
    longest = min(LONGEST, int(np.median(data.lengths)))
    spread = np.geomspace(min(_SHORTEST, -(-longest // 2)), longest, _N_LENGTHS)
    lengths = sorted({round(length) for length in spread})
    trials = plan_trials(lengths, data.n_channels, _N_MASKS, _N_CANDIDATES, rng)
    sample = word_sample(data)

    def run(trial: Trial) -> list[tuple[Shapelet, Singles]]:
        if trial is not trials[0] and should_stop():
            return []
        length, channel, draws, _ = trial
        offsets = top_candidates(sample, channel, length, draws, max(count, _N_CANDIDATES))
        shapelets = cut_shapelets(data.samples, offsets, length)
        starts = data.channel_starts(channel)
        distances = nearest_distances(data.samples, starts, data.lengths, shapelets)
        rows = zip(offsets, best_splits(distances, data), distances, strict=True)
        return [(describe(data, trial, at, split), row) for at, split, row in rows if split[0] > 0]

    found = in_threads(run, trials[: max(_MOST_TRIALS, data.n_channels)], threads)
    # One shape may be cut from several places.
    distinct = {(pair[0].channel, pair[0].values): pair for pairs in found for pair in pairs}
    ranked = sorted(distinct.values(), key=lambda pair: pair[0].rank, reverse=True)
    gains = np.array([shapelet.gain for shapelet, _ in ranked])
    distances = np.array([row for _, row in ranked], np.float64)
    return [ranked[index][0] for index in _good_and_different(gains, distances, count)]


def _good_and_different(
    gains: NDArray[np.float64], distances: NDArray[np.float64], count: int
) -> list[int]:
    """Pick by gain, times the share of a row's variance that the most like pick leaves over."""
    if not len(gains):
        return []
    centred = distances - distances.mean(axis=1, keepdims=True)
    units = centred / np.linalg.norm(centred, axis=1, keepdims=True)
    novelty = np.ones(len(gains))
    picks = []
    for _ in range(min(count, len(gains))):
        pick = int((gains * novelty).argmax())
        picks.append(pick)
        novelty = np.minimum(novelty, 1 - (units * units[pick]).sum(axis=1) ** 2)
        novelty[pick] = -np.inf
    return picks


def shapelet_terminals(shapelets: Sequence[Shapelet]) -> dict[str, Signal]:
    """`d1`, the distance of the trailing window to the first shapelet; `m1`, its least so far; ...

    Both are `FARTHEST` until the window is full.
    """
    terminals = {}
    for number, shapelet in enumerate(shapelets, 1):
        terminals[f"d{number}"], terminals[f"m{number}"] = _distance_and_least(shapelet)
    return terminals


def _distance_and_least(shapelet: Shapelet) -> tuple[Signal, Signal]:
    now, is_full = trailing_distance(shapelet), time >= shapelet.length - 1
    least = recurrence(lambda before: select(is_full, minimum(now, before.delay(1)), FARTHEST))
    return select(is_full, now, FARTHEST), least
