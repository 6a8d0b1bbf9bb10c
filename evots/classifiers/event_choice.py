"""Choose a detector's size and rule by the events of models that never saw the signal."""

import math
from collections.abc import Sequence
from dataclasses import replace
from functools import reduce
from operator import add
from typing import NamedTuple

import numpy as np
from scipy.special import gammaincinv

from evots.classifiers.event_examples import FOLDS, Scene
from evots.data.dataset import Floats, Mask
from evots.language.events import EventRule
from evots.model.event_scores import EventScore, Matched
from evots.model.events import Scan

_THRESHOLDS = 96
# Merits this close are a tie: a smaller model or a plainer rule wins.
_TIE = 0.005
# Thresholds with F1s this close are as good as each other, in training and when held out.
_FLAT, _NOISE = 0.01, 0.03
# The rate of false alarms is to be kept with this chance, though few were seen.
_CONFIDENCE = 0.8
# So many false alarms show how they thin out as the threshold rises.
_TAIL = 12


class Choice(NamedTuple):
    """`size` is an index into the front. Each size has its rule, and its F1 or recall."""

    reading: int
    size: int
    rules: list[EventRule]
    merits: Floats


class _Counts(NamedTuple):
    """`(threshold, fold)` hits and false alarms, under one rule."""

    scan: Scan
    thresholds: Floats
    hits: Floats
    false: Floats


class Chooser:
    """`scans[size][reading]` has each window's margin by the model that held it out.

    The readings are ways to set the margins' level, the plainest first.
    `false_alarms` an hour may be raised. With None, the aim is the best F1.
    """

    def __init__(
        self, scene: Scene, scans: Sequence[Sequence[Scan]], false_alarms: float | None
    ) -> None:
        self._scene, self._false_alarms = scene, false_alarms
        rules = rules_for(scene)
        self._counts = [
            [[_counted(scene, replace(scan, rule=rule)) for rule in rules] for scan in sizes]
            for sizes in zip(*scans, strict=True)
        ]

    def choose(self, folds: Sequence[int]) -> Choice:
        """A size's luck on a few groups would not hold for the final model, whose features differ.

        So a smaller size, and the one below it, must do as well as the largest in every fold.
        """
        readings = [[self._best(rules, list(folds)) for rules in sizes] for sizes in self._counts]
        larger = [[merits[0] for merits, _ in sizes[len(sizes) // 2 :]] for sizes in readings]
        best = readings[reading := _first_good(np.mean(larger, axis=1))]
        merits = np.array([merits for merits, _ in best])
        least = np.minimum(merits, np.vstack([np.full_like(merits[:1], -1), merits[:-1]]))
        least[-1] = merits[-1]
        size = _first_good(np.where((least >= merits[-1] - _TIE).all(axis=1), least[:, 0], -1))
        return Choice(reading, size, [rule for _, rule in best], merits[:, 0])

    def estimate(self, folds: Sequence[int]) -> EventScore:
        """Each fold is scored by the others' choice, so that choosing cannot flatter."""
        scores, scene = [], self._scene
        for fold in folds:
            reading, size, rules, _ = self.choose([other for other in folds if other != fold])
            scan = replace(self._counts[reading][size][0].scan, rule=rules[size])
            matched = Matched.of(scan, scene.truth)
            scores.append(matched.score(scene.folds == fold, scene.truth_folds == fold))
        return reduce(add, scores)

    def _best(self, rules: Sequence[_Counts], folds: list[int]) -> tuple[Floats, EventRule]:
        rated = [self._rated(counts, folds) for counts in rules]
        return rated[_first_good(np.array([merits[0] for merits, _ in rated]))]

    def _rated(self, counts: _Counts, folds: list[int]) -> tuple[Floats, EventRule]:
        """The rule with its best threshold; and its merit in all of the folds, then in each."""
        scene, scan, thresholds = self._scene, counts.scan, counts.thresholds
        parts = np.eye(FOLDS)[:, folds]
        parts = np.column_stack([parts.sum(axis=1), parts])
        hits, false = counts.hits @ parts, counts.false @ parts
        true = (np.bincount(scene.truth_folds, minlength=FOLDS) @ parts).clip(1)
        if self._false_alarms is None:
            merits = 2 * hits / (true + hits + false)
            # Folds count alike, lest one group's flood of false alarms set the threshold. The final
            # model learns from more than theirs did, so it stays nearer to its own `origin_of`.
            low, high = _plateau(thresholds, merits[:, 1:].mean(axis=1), _NOISE)
            threshold = ((low + high) / 2 + min(max(low, 0), high)) / 2
        else:
            allowed = self._false_alarms * (scan.hours(np.isin(scene.folds, folds)) or 0)
            merits, lowest = hits / true, _lowest_safe(thresholds, false[:, 0], allowed)
            # Where false alarms would buy no further event, they are not spent.
            safe = np.where(thresholds >= lowest, merits[:, 0], -1)
            threshold = max(lowest, sum(_plateau(thresholds, safe, 0)) / 2)
        at = min(int(thresholds.searchsorted(threshold)), len(thresholds) - 1)
        return merits[at], replace(scan.rule, threshold=threshold)


def rules_for(scene: Scene) -> list[EventRule]:
    """The first is quick to report. Events in close succession need less rest; long ones more."""
    track = scene.track
    wait, half = max(round(scene.tolerance / track.step), 1), -(-track.window // track.step // 2)
    half = max(half, wait)
    pairs = [(wait, half), (wait, 1), (wait, 0), (wait, 2 * half), (half, half), (wait, 6 * half)]
    return [EventRule(0.0, *pair, scene.tolerance) for pair in dict.fromkeys(pairs)]


def origin_of(scene: Scene, scan: Scan, is_learned: Mask, false_alarms: float | None) -> float:
    """The threshold that a model's own training data suggests. Held-out data then moves it.

    Counted from this, the margins of different models are alike where it matters.
    """
    # Repeats within events come and go from model to model, so only the background sets a rate.
    is_counted = is_learned if false_alarms is None else is_learned & scene.is_clear
    margins = np.where(is_counted, scan.found.margins, np.float32(-np.inf))
    own = replace(scan, found=scan.found._replace(margins=margins), rule=replace(scan.rule, rest=1))
    counts = _counted(scene, own)
    hits, false = counts.hits.sum(axis=1), counts.false.sum(axis=1)
    if false_alarms is None:
        true = max(np.count_nonzero(is_learned[scene.truth_windows]), 1)
        return sum(_plateau(counts.thresholds, 2 * hits / (true + hits + false), _FLAT)) / 2
    allowed = max(false_alarms * (scan.hours() or 0), _TAIL) * is_learned.mean()
    return _crossing(counts.thresholds, false, allowed)


def fewest_vouched() -> float:
    """A background with no false alarm vouches for no fewer than so many in its length."""
    return -math.log(1 - _CONFIDENCE)


def _counted(scene: Scene, scan: Scan) -> _Counts:
    matched = Matched.of(scan, scene.truth)
    thresholds, hits, false = matched.thresholds(_THRESHOLDS), [], []
    for one in map(matched.at, thresholds.tolist()):
        hits.append(np.bincount(scene.truth_folds[one.hits[one.hits >= 0]], minlength=FOLDS))
        false.append(np.bincount(scene.folds[one.windows[one.hits < 0]], minlength=FOLDS))
    return _Counts(scan, thresholds, np.array(hits), np.array(false))


def _first_good(merits: Floats) -> int:
    return int(np.argmax(merits >= merits.max() - _TIE))


def _plateau(thresholds: Floats, merits: Floats, slack: float) -> tuple[float, float]:
    """The ends of the run of thresholds around the best that are about as good."""
    worse = np.flatnonzero(np.concatenate([[True], merits < merits.max() - slack, [True]])) - 1
    at = worse.searchsorted(merits.argmax())
    return float(thresholds[worse[at - 1] + 1]), float(thresholds[worse[at] - 1])


def _crossing(thresholds: Floats, false: Floats, most: float) -> float:
    """The lowest threshold from which there are never more than `most` false alarms."""
    return float(thresholds[np.flatnonzero(false > most).max(initial=-1) + 1])


def _lowest_safe(thresholds: Floats, false: Floats, allowed: float) -> float:
    """Where new background of the same length is likely to raise at most `allowed`."""
    seen = np.arange(min(allowed, false.max()) + 1)
    if len(safe := seen[gammaincinv(seen + 1, _CONFIDENCE) <= allowed]):
        return _crossing(thresholds, false, safe[-1])
    # Beyond the highest false alarm, their number is taken to go on falling exponentially.
    highest, third, lower = (_crossing(thresholds, false, most) for most in (0, 2, 2 * _TAIL))
    scale = (third - lower) / math.log(2 * _TAIL / 3)
    return highest + scale * math.log(fewest_vouched() / max(allowed, 1e-9))
