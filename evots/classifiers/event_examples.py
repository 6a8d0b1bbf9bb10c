"""What a detector learns from: windows around events and of background, and folds of the rest."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from evots.data.dataset import Annotations, Dataset, Floats, Indices, Mask
from evots.data.names import is_person
from evots.data.splitting import deal_origins
from evots.data.track import Track
from evots.data.windows import cut, hold_to_the_end

FOLDS = 3
# A fold of whole groups must leave this share of each class to learn from.
_LEAST_LEFT = 0.25
# Of the examples: events, of one class and at most; and of the background, that beside an event
# and that which a first model took for one. The rest is drawn at random.
_EVENTS, _MOST_EVENTS, _BESIDE, _HARD = 0.4, 0.55, 0.22, 0.35
# This share of the hard ones is the very hardest. The rest come from so many times their number.
_HARDEST, _FAIRLY_HARD = 0.1, 8


@dataclass(frozen=True, eq=False)
class Scene:
    """Recordings and their true events, in classes from 1.

    `origins` numbers each recording's person or file, and `folds` each window's fold.
    """

    track: Track
    truth: Annotations
    tolerance: int
    origins: Indices
    folds: Indices
    words: str  # for what a fold holds out

    @cached_property
    def truth_windows(self) -> Indices:
        """The nearest to each true event."""
        return _nearest(self.track.times, _middles(self.truth))

    @cached_property
    def truth_folds(self) -> Indices:
        return self.folds[self.truth_windows]

    @cached_property
    def is_clear(self) -> Mask:
        """The windows that hold no part of an event."""
        return ~self._is_near(self.track.times, self.track.window // 2)

    def apart_from(self, fold: int) -> Mask:
        """The windows that share no sample with one of this fold, even if moved by half a step."""
        track = self.track
        reach = track.window + track.step
        places = track.starts + track.owners * reach
        held = places[self.folds == fold]
        return np.asarray(
            held.searchsorted(places + reach) == held.searchsorted(places - reach, "right")
        )

    def examples(
        self, is_open: Mask, count: int, rng: np.random.Generator, margins: Any = None
    ) -> tuple[Floats, Indices, Indices]:
        """About `count` windows where `is_open`, with their classes and origins.

        `margins`, one for each open window, show which background is hard.
        """
        track, truth, n_classes = self.track, self.truth, int(self.truth.labels.max())
        each = round(count * min(_EVENTS * n_classes, _MOST_EVENTS) / n_classes)
        is_known = is_open[self.truth_windows]
        classes = (truth.take(is_known & (truth.labels == k)) for k in range(1, n_classes + 1))
        times = [self._at_events(own, each, rng) for own in classes]
        rest, opened = count - each * n_classes, track.times[is_open]
        is_quiet = ~self._is_hit(opened)
        hard = opened[:0]
        if margins is not None:
            hard = self._hardest(opened[is_quiet], margins[is_quiet], round(rest * _HARD), rng)
        beside = self._beside(truth.take(is_known), round(rest * _BESIDE), rng)
        anywhere = opened[self._drawn(opened, rest - len(hard) - len(beside), rng)]
        background = np.concatenate([hard, beside, anywhere + self._jitter(len(anywhere), rng)])
        times.insert(0, background[~self._is_hit(background)])

        y, middles = np.repeat(np.arange(n_classes + 1), list(map(len, times))), np.hstack(times)
        starts = middles - track.window // 2
        owners, last = track.recordings_at(starts), track.recordings_at(starts + track.window - 1)
        kept = (owners == last) & (owners >= 0) & (last < len(self.origins))
        kept &= is_open[_nearest(track.times, middles)]
        X = np.empty((np.count_nonzero(kept), len(track.signal), track.window))
        for channel, samples in enumerate(track.signal):
            cut(samples, starts[kept], X[:, channel])
        is_filled = np.isnan(X).all(axis=1).mean(axis=1) < 0.5
        hold_to_the_end(X := X[is_filled])
        return X, y[kept][is_filled], self.origins[owners[kept]][is_filled]

    def _at_events(self, events: Annotations, count: int, rng: np.random.Generator) -> Indices:
        """A window has a short event in its middle, and may lie anywhere within a long one."""
        chosen = events.take(self._drawn(events.starts, count, rng))
        spare = (chosen.stops - chosen.starts - self.track.window).clip(0) // 2
        return np.asarray(
            _middles(chosen) + rng.integers(-spare, spare + 1) + self._jitter(len(chosen), rng)
        )

    def _beside(self, events: Annotations, count: int, rng: np.random.Generator) -> Indices:
        """Windows that hold an event, but too far from their middle for a hit."""
        chosen = events.take(self._drawn(events.starts, count, rng))
        away = rng.integers(self.tolerance, self.track.window // 2 + 1, len(chosen)) + 1
        return np.where(
            rng.random(len(chosen)) < 0.5, chosen.starts - away, chosen.stops - 1 + away
        )

    def _hardest(
        self, times: Indices, margins: Floats, count: int, rng: np.random.Generator
    ) -> Indices:
        """A few are the hardest of all. Most are drawn from the fairly hard of each origin.

        The very hardest are often mislabelled or from one noisy file, and teach the wrong lesson.
        """
        top, rest = np.split(np.argsort(-margins, kind="stable"), [round(count * _HARDEST)])
        origins = self.origins[self.track.recordings_at(times[rest])]
        grouped, ranks = origins.argsort(kind="stable"), np.empty(len(rest), np.intp)
        ranks[grouped] = np.arange(len(rest)) - origins[grouped].searchsorted(origins[grouped])
        hard = rest[ranks.argsort(kind="stable")[: _FAIRLY_HARD * count]]
        return times[np.append(top, rng.permutation(hard)[: count - len(top)])]

    def _drawn(self, places: Indices, count: int, rng: np.random.Generator) -> Indices:
        """Indices into `places`. An origin with 100 times as many is drawn 10 times as often."""
        if not len(places):
            return places
        origins = self.origins[self.track.recordings_at(places)]
        totals = (np.bincount(origins)[origins] ** -0.5).cumsum()
        marks = (np.arange(count) + rng.random(count)) / count * totals[-1]
        return np.asarray(totals.searchsorted(marks).clip(max=len(places) - 1))

    def _jitter(self, count: int, rng: np.random.Generator) -> Indices:
        """The nearest window of a stream is up to half a step from any moment."""
        return rng.integers(-(self.track.step // 2), self.track.step // 2 + 1, count)

    def _is_hit(self, times: Indices) -> Mask:
        return self._is_near(times, self.tolerance)

    def _is_near(self, times: Indices, reach: int) -> Mask:
        reached = np.append(-np.inf, np.maximum.accumulate(self.truth.stops) + reach)
        return np.asarray(reached[self.truth.starts.searchsorted(times + reach, "right")] > times)


def scene_of(
    data: Dataset, track: Track, truth: Annotations, tolerance: int, rng: np.random.Generator
) -> Scene:
    """It holds out the widest of groups, files and recordings that it can, or else stretches."""
    people = "people" if is_person(data.layout.group or "") else "groups"
    kinds = {people: data.groups, "files": data.files, "recordings": np.arange(len(data))}
    nearest = _nearest(track.times, _middles(truth))
    classes = np.append(truth.labels, 0 * track.starts)
    for words, names in kinds.items():
        if names is None or not (origins := np.unique(names, return_inverse=True)[1]).any():
            continue
        of_windows = origins[track.owners]
        members = np.unique(np.append(of_windows[nearest], of_windows), return_inverse=True)[1]
        folds = deal_origins(members, classes, min(FOLDS, members.max() + 1), rng)
        counts = np.zeros((FOLDS, classes.max() + 1))
        np.add.at(counts, (folds, classes), 1)
        if (counts <= (1 - _LEAST_LEFT) * counts.sum(axis=0)).all():
            return Scene(track, truth, tolerance, origins, folds[len(truth) :], f"held-out {words}")
    words = "held-out stretches of the same recordings"
    return Scene(
        track, truth, tolerance, np.zeros(len(data), np.intp), _in_time(track, truth), words
    )


def _in_time(track: Track, truth: Annotations) -> Indices:
    """Each class's events in equal runs, with the windows around them; the rest in equal runs."""
    of_events = np.zeros(len(truth), np.intp)
    for label in np.unique(truth.labels):
        members = np.flatnonzero(truth.labels == label)
        of_events[members] = np.arange(len(members)) * FOLDS // len(members)
    ends = np.append(truth.starts, truth.stops)
    order = ends.argsort(kind="stable")
    events = order[_nearest(ends[order], track.times)] % len(truth)
    gaps = np.maximum(truth.starts[events] - track.times, track.times - truth.stops[events])
    thirds = np.arange(len(track.times)) * FOLDS // len(track.times)
    return np.where(gaps < 2 * track.window, of_events[events], thirds)


def _middles(events: Annotations) -> Indices:
    return (events.starts + events.stops - 1) // 2


def _nearest(rising: Indices, places: Indices) -> Indices:
    """The index of the nearest of `rising` to each place."""
    return ((rising[1:] + rising[:-1]) / 2).searchsorted(places)
