"""How a detector's events compare with the true ones."""

from collections import Counter
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from evots.data.dataset import Annotations, Dataset, Floats, Mask
from evots.engine import events as kernels
from evots.engine.events import Numbers
from evots.model.decisions import UNKNOWN
from evots.model.events import Scan


@dataclass(frozen=True)
class EventScore:
    """By label: the true events, those that were found, and the false alarms.

    `hours` were judged, if the rate is known. A figure with nothing to divide by is None.
    """

    true: Counter[str]
    found: Counter[str]
    false: Counter[str]
    hours: float | None

    def __add__(self, other: "EventScore") -> "EventScore":
        hours = None if self.hours is None or other.hours is None else self.hours + other.hours
        counts = self.true + other.true, self.found + other.found, self.false + other.false
        return EventScore(*counts, hours)

    def of(self, label: Any) -> "EventScore":
        """For one class."""
        counts = (
            Counter({str(label): own[str(label)]}) for own in (self.true, self.found, self.false)
        )
        return EventScore(next(counts), next(counts), next(counts), self.hours)

    @property
    def recall(self) -> float | None:
        return _ratio(self.found.total(), self.true.total())

    @property
    def precision(self) -> float | None:
        return _ratio(self.found.total(), (self.found + self.false).total())

    @property
    def f1(self) -> float | None:
        return _ratio(2 * self.found.total(), (self.true + self.found + self.false).total())

    @property
    def false_alarms_per_hour(self) -> float | None:
        return _ratio(self.false.total(), self.hours)


def _ratio(part: float, whole: float | None) -> float | None:
    return part / whole if whole else None


@dataclass(frozen=True, eq=False)
class Matched:
    """Event `i` of a scan is in the window `windows[i]`, with the class `classes[i]`.

    It is a hit on the true event `hits[i]`, or a false alarm if that is -1. `truth` counts samples
    along the scan's track, and its labels are positions in the model's classes.
    """

    scan: Scan
    truth: Annotations
    windows: Numbers
    classes: Numbers
    hits: Numbers

    @classmethod
    def of(cls, scan: Scan, truth: Annotations | Dataset) -> "Matched":
        """A true event is found once, by an event of its class within the rule's tolerance."""
        if isinstance(truth, Dataset):
            truth = scan.track.events(truth, scan.classes[1:].tolist())
        reports, room = scan.reports(), scan.rule.tolerance
        windows, classes = reports[reports[:, 1] != UNKNOWN].T.copy()
        spans = np.int64(-room) + truth.starts, np.int64(room) + truth.stops, truth.labels
        hits = kernels.match(scan.track.times[windows], classes, *spans)
        return cls(scan, truth, windows, classes, hits)

    @property
    def is_found(self) -> Mask:
        """For each true event."""
        return np.bincount(self.hits + 1, minlength=len(self.truth) + 1)[1:] > 0

    def at(self, threshold: float) -> "Matched":
        """The same with another threshold."""
        rule = replace(self.scan.rule, threshold=threshold)
        return Matched.of(replace(self.scan, rule=rule), self.truth)

    def thresholds(self, count: int) -> Floats:
        """Evenly from the median margin to the highest."""
        margins, classes, _ = self.scan.found
        seen = margins[np.isfinite(margins) & (classes != UNKNOWN)].astype(np.float64)
        return np.linspace(np.median(seen), seen.max(), count) if len(seen) else np.zeros(count)

    def curve(self, count: int = 64) -> list[tuple[float, EventScore]]:
        """The score at rising thresholds. At very low ones events merge, so the counts may dip."""
        return [(level, self.at(level).score()) for level in self.thresholds(count).tolist()]

    def score(self, has_window: Mask | None = None, has_truth: Mask | None = None) -> EventScore:
        """Of everything, or of the windows and the true events that two masks count."""

        def counted(classes: Numbers) -> Counter[str]:
            counts = np.bincount(classes, minlength=len(self.scan.classes)).tolist()
            return +Counter(dict(zip(map(str, self.scan.classes), counts, strict=True)))

        is_true = np.ones(len(self.truth), np.bool_) if has_truth is None else has_truth
        is_false = (self.hits < 0) & (True if has_window is None else has_window[self.windows])
        return EventScore(
            counted(self.truth.labels[is_true]),
            counted(self.truth.labels[is_true & self.is_found]),
            counted(self.classes[is_false]),
            self.scan.hours(True if has_window is None else has_window),
        )
