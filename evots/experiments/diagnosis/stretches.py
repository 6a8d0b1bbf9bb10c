"""Stretches of a recording, with the detector's margin and its hits, misses and false alarms."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from evots.data.dataset import Indices
from evots.experiments.diagnosis import drawing
from evots.experiments.diagnosis.events import Outcome
from evots.experiments.diagnosis.mistakes import channel_title, leading_channels
from evots.experiments.diagnosis.sketches import SIDE, Axis, Trace, trace

HIT, MISS, FALSE = "hit", "missed", "false"
# A stretch is as long as so many usual gaps between events, within so many windows' lengths.
_GAPS, _LENGTHS = 6, (10, 40)
_COLUMNS = 900


@dataclass(frozen=True)
class Stretch:
    """A mark is a kind, a place in per cent and a label. The last trace is the margin."""

    place: str
    traces: list[Trace]
    threshold: int
    marks: list[tuple[str, float, str]]


def stretches(outcome: Outcome) -> Iterator[Stretch]:
    """As few as show a miss, a false alarm and a hit, where there are any."""
    matched, track, truth = outcome.matched, outcome.track, outcome.truth
    is_hit, missed = matched.hits >= 0, truth.take(outcome.misses)
    marks = {
        MISS: ((missed.starts + missed.stops - 1) // 2, missed.labels),
        FALSE: (track.times[outcome.false], matched.classes[~is_hit]),
        HIT: (track.times[matched.windows[is_hit]], matched.classes[is_hit]),
    }
    gap = np.median(np.diff(truth.starts)) if len(truth) > 1 else 0
    half = int(np.clip(_GAPS * gap / track.window, *_LENGTHS) * track.window / 2)
    rising, shown = [np.sort(times) for times, _ in marks.values()], set[str]()
    for kind, (times, _) in marks.items():
        times = times[np.isin(track.recordings_at(times), track.owners[track.is_first])]
        if kind in shown or not len(times):
            continue
        owners = track.recordings_at(times)
        starts = np.maximum(times - half, track.bounds[owners])
        stops = np.minimum(times + half, track.bounds[owners + 1])
        counts = np.array([own.searchsorted(stops) - own.searchsorted(starts) for own in rising])
        best = np.lexsort((np.minimum(counts, 2).sum(axis=0), (counts > 0).sum(axis=0)))[-1]
        found = _stretch(outcome, int(starts[best]), int(stops[best]), marks)
        shown |= {own for own, _, _ in found.marks}
        yield found


def _stretch(
    outcome: Outcome, start: int, stop: int, marks: dict[str, tuple[Indices, Indices]]
) -> Stretch:
    track, definition, rate = outcome.track, outcome.model.definition, outcome.scan.rate
    owner = int(track.recordings_at(np.array(start)))
    origin = track.bounds[owner]
    times = drawing.times(rate, np.arange(start, stop) - float(origin))
    across = Axis(times[0], times[-1], f"{drawing.time_label(rate)}, from the recording's start")
    traces = []
    for index in leading_channels(definition):
        samples = track.signal[index, start:stop]
        up = Axis.around([samples], channel_title(definition, index))
        traces.append(trace(times, samples, across, up, _COLUMNS))
    windows = np.arange(*track.times.searchsorted([start, stop]))
    margins = np.where(outcome.is_usable[windows], outcome.scan.found.margins[windows], np.nan)
    threshold = outcome.scan.rule.threshold
    up = Axis.around([margins, threshold], "margin")
    traces.append(trace(times[track.times[windows] - start], margins, across, up, _COLUMNS))
    return Stretch(
        outcome.place(owner, start, stop),
        traces,
        SIDE - up.places(threshold),
        [
            (kind, across.places(times[time - start]) * 100 / SIDE, outcome.scan.classes[label])
            for kind, (places, labels) in marks.items()
            for time, label in zip(places.tolist(), labels, strict=True)
            if start <= time < stop
        ],
    )
