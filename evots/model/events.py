"""Events in an endless signal: from windows' scores, in a stream, and in whole recordings."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from evots.data.series import SeriesSet
from evots.data.track import Track
from evots.engine import events as kernels
from evots.engine.batch import Singles
from evots.engine.events import Numbers
from evots.language.definition import Channel
from evots.language.events import EventRule
from evots.language.readouts import best_classes
from evots.model.decisions import UNKNOWN, Decision
from evots.model.inputs import as_chunk
from evots.model.sliding import Slider


class Event(Decision):
    """An event's window in its `recording`. With a `reason`, an unusable stretch begins here."""

    recording: int = 0

    @property
    def time(self) -> int:
        """The sample at which it happened."""
        return (self.start + self.stop) // 2


class Margins(NamedTuple):
    """For each window, its best class of event and how far that beats the background.

    An unusable window has the class -1, and an entry in `reasons`.
    """

    margins: Singles
    classes: Numbers
    reasons: dict[int, str]

    @classmethod
    def of(cls, scores: Singles, reasons: dict[int, str]) -> "Margins":
        classes = best_classes(scores[:, 1:]).astype(np.int64) + 1
        with np.errstate(all="ignore"):
            margins = np.fmax(scores[np.arange(len(scores)), classes] - scores[:, 0], -np.inf)
        classes[list(reasons)] = UNKNOWN
        return cls(margins, classes, reasons)


class Follower:
    """Takes the rule's level off the margins of a signal's windows, in any batches."""

    def __init__(self, rule: EventRule) -> None:
        numbers = rule.in_scores()
        self._moves = np.array([numbers[name] for name in ("level", "rise", "drift")], np.float32)
        self._level = self._moves[:1].copy()

    def push(self, found: Margins, is_first: NDArray[np.bool_] | None = None) -> Margins:
        is_first = np.zeros(len(found.classes), np.bool_) if is_first is None else is_first
        return found._replace(
            margins=kernels.follow(*found[:2], is_first, self._moves, self._level)
        )


class Spotter:
    """Finds the events in a `Follower`'s margins, in any batches."""

    def __init__(self, rule: EventRule) -> None:
        self._rule, self._state = rule, np.zeros(len(kernels.STATE))

    def push(self, found: Margins, is_first: NDArray[np.bool_] | None = None) -> Numbers:
        """A row for each report: its window, counted from the first of these, and its class."""
        rule = self._rule
        is_first = np.zeros(len(found.classes), np.bool_) if is_first is None else is_first
        threshold = float(np.float32(rule.threshold))
        return kernels.spot(*found[:2], is_first, threshold, rule.wait, rule.rest, self._state)


def _event(start: int, window: int, index: int, classes: NDArray[Any], reason: str | None) -> Event:
    if index == UNKNOWN:
        return Event(start, start + window, None, reason)
    return Event(start, start + window, classes[index])


class EventStream:
    """Reports each event `delay` samples after its time."""

    def __init__(
        self, margins_of: Callable[[SeriesSet], Margins], rule: EventRule, classes: NDArray[Any],
        channels: Sequence[Channel], slider: Slider,
    ) -> None:  # fmt: skip
        self._margins_of, self._rule, self._classes = margins_of, rule, classes
        self._names, self._units = [c.name for c in channels], [c.unit for c in channels]
        self._slider, self.window, self.step = slider, slider.window, slider.step
        self.delay = rule.delay(self.window, self.step)
        self.reset()

    def push(self, samples: Any) -> list[Event]:
        """Take `(channels, time)` or 1-D samples, and give the events that they complete."""
        if not (completed := self._slider.push(as_chunk(samples, self._names, self._units))):
            return []
        found, first = self._follower.push(self._margins_of(completed[0])), int(completed[1][0])
        return [
            _event(first + at * self.step, self.window, index, self._classes, found.reasons.get(at))
            for at, index in self._spotter.push(found).tolist()
        ]

    def reset(self) -> None:
        """Forget all samples, as after a break in the signal."""
        self._slider.reset()
        self._follower, self._spotter = Follower(self._rule), Spotter(self._rule)


@dataclass(frozen=True, eq=False)
class Scan:
    """A `Follower`'s margins for every window of whole recordings. `classes` are the labels."""

    track: Track
    found: Margins
    rule: EventRule
    classes: NDArray[Any]
    rate: float | None
    judged: SeriesSet | None = None  # all of the windows, as the model went through them

    def windows(self, chosen: Numbers) -> SeriesSet:
        return (self.judged or self.track.windows(self.track.starts)).take(chosen)

    def reports(self) -> Numbers:
        """A row for each: its window's index in `track.starts`, and its class or -1."""
        return Spotter(self.rule).push(self.found, self.track.is_first)

    def events(self) -> list[Event]:
        track, events = self.track, []
        for at, index in self.reports().tolist():
            owner = int(track.owners[at])
            start, reason = int(track.starts[at] - track.bounds[owner]), self.found.reasons.get(at)
            events.append(_event(start, track.window, index, self.classes, reason))
            events[-1].recording = owner
        return events

    def hours(self, is_counted: Any = True) -> float | None:
        """The time that the usable windows cover, or those of them that a mask counts."""
        count = int(np.count_nonzero((self.found.classes != UNKNOWN) & is_counted))
        return self.rate and count * self.track.step / self.rate / 3600
