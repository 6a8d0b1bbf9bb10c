"""`predict` and `stream` for a model that finds events."""

from collections import deque
from collections.abc import Iterator
from itertools import pairwise, repeat

import numpy as np

from evots.cli.inputs import streamed
from evots.cli.output import one_line, say, show
from evots.data import Dataset
from evots.data.dataset import Spans, spelled_rows
from evots.data.windows import run_bounds
from evots.model import Model
from evots.model.decisions import UNKNOWN
from evots.model.events import Follower, Margins, Spotter
from evots.model.inputs import recordings_for


def predict_events(model: Model, data: Dataset, jobs: int, explain: bool = False) -> None:
    data, count = recordings_for(model.definition, model.layout, data, scoring=False), 0
    scan = model.scan(data, jobs)
    track = scan.track
    why = (one.clauses() for one in model.explain(scan, n_jobs=jobs)) if explain else None
    bounds = run_bounds(track.is_first[1:]).tolist()
    reasons = np.full(len(track.starts), None)
    reasons[list(scan.found.reasons)] = list(scan.found.reasons.values())
    for first, stop in pairwise(bounds):
        index, own = int(track.owners[first]), slice(first, stop)
        starts = track.starts[own] - track.bounds[index]
        said = {at: reason for at, reason in enumerate(reasons[own]) if reason}
        reporter = _Reporter(model, data, index, why)
        reporter.take(
            Margins(scan.found.margins[own], scan.found.classes[own], said),
            data.spans_within(index, starts, starts + track.window),
        )
        count += reporter.finish()
    if short := len(data) - len(bounds) + 1:
        say(f"{short:,} recording(s) are shorter than a window, and were not judged.")
    _sum_up(model, count)


def stream_events(model: Model) -> None:
    reporter, recording, count = None, None, 0
    for windows, series in streamed(model, model.layout):
        say(*(one_line(note) for note in windows.notes if not note.startswith("No decision")))
        if not series or windows.spans is None:
            continue
        if reporter is None or windows.spans.recordings[0] != recording:
            count += reporter.finish() if reporter else 0
            reporter, recording = _Reporter(model, windows, 0), windows.spans.recordings[0]
        reporter.take(reporter.follower.push(model.margins(series)), windows.spans)
    if reporter is None:
        raise ValueError(
            f"The input ended before a whole window of {model.layout.window} samples: send more."
        )
    _sum_up(model, count + reporter.finish())


def _sum_up(model: Model, count: int) -> None:
    say(
        f"Found {count:,} event(s). One in a recording's last {model.delay:,} rows is not reported."
    )


class _Reporter:
    """Prints the events of one unbroken recording, which is that of `data`'s series `index`.

    `why` has further columns for each line.
    """

    def __init__(
        self, model: Model, data: Dataset, index: int, why: Iterator[list[str]] | None = None
    ) -> None:
        assert model.definition.events
        self._why = why or repeat([])
        self._classes, self._spotter = model.classes_, Spotter(model.definition.events)
        self.follower = Follower(model.definition.events)
        file = [] if data.files is None else [str(data.files[index])]
        self._owner = file + (
            [] if data.ids is None or not data.layout.id else [f"{data.ids[index]}"]
        )
        # An event is reported some windows after its own.
        self._earlier: deque[str] = deque(maxlen=model.definition.events.wait)
        self._unusable: tuple[int, int] | None = None
        self._count = 0

    def take(self, found: Margins, spans: Spans) -> None:
        show(list(self._lines(found, spans)))
        latest = range(len(spans))[::-1][: self._earlier.maxlen]
        self._earlier.extend(map(spans.describe, reversed(latest)))
        is_unusable = found.classes == UNKNOWN
        bounds = run_bounds(np.diff(is_unusable)).tolist()
        for first, stop in pairwise(bounds):
            if is_unusable[first]:
                start = self._unusable[0] if self._unusable else int(spans.starts[first])
                self._unusable = start, int(spans.stops[stop - 1])
            else:
                self._end_unusable()

    def finish(self) -> int:
        """Gives the number of events."""
        self._end_unusable()
        return self._count

    def _lines(self, found: Margins, spans: Spans) -> Iterator[str]:
        for at, index in self._spotter.push(found).tolist():
            place = ": ".join([*self._owner, spans.describe(at) if at >= 0 else self._earlier[at]])
            cells = (
                ("?", place, found.reasons[at])
                if index == UNKNOWN
                else (self._classes[index], place)
            )
            self._count += index != UNKNOWN
            yield "\t".join(map(one_line, (*cells, *next(self._why))))

    def _end_unusable(self) -> None:
        if self._unusable:
            rows = spelled_rows(*self._unusable, ": ".join(self._owner))
            say(one_line(f"Could not judge rows {rows}, so no event was reported there."))
        self._unusable = None
