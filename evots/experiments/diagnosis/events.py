"""A detector's results on whole recordings: by class and source, and at other thresholds."""

from collections import Counter
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
from matplotlib.artist import Artist
from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter, StrMethodFormatter

from evots.data.dataset import Dataset, Indices
from evots.data.track import annotations_of
from evots.experiments.diagnosis import drawing
from evots.experiments.diagnosis.examined import Examined
from evots.experiments.diagnosis.findings import standing_out
from evots.experiments.diagnosis.sources import MOST_ROWS, Row, Source, owner_of, timed
from evots.model import Model
from evots.model.decisions import UNKNOWN
from evots.model.event_scores import EventScore, Matched

# So few false alarms join the background's windows that its boxes stay those of the background.
_BACKGROUND, _MOST_FALSE, _MOST_LOOKALIKES = 4000, 100, 3


class Culprit(NamedTuple):
    """A source with far more than its share of the misses, or of the false alarms."""

    noun: str
    name: str
    errors: int
    total: int
    what: str


class Outcome:
    """`misses` are indices of true events, and `false` of the windows that raised false alarms."""

    def __init__(self, model: Model, data: Dataset) -> None:
        self.model, self.data = model, data
        self.matched = matched = Matched.of(model.scan(data), data)
        self.scan, self.track, self.truth = matched.scan, matched.scan.track, matched.truth
        self.score = matched.score()
        self.misses = np.flatnonzero(~matched.is_found)
        self.false = matched.windows[matched.hits < 0]
        self.is_usable = self.scan.found.classes != UNKNOWN

    def by_class(self) -> list[Row]:
        rows = []
        for index, label in enumerate(self.model.classes_[1:], 1):
            own = self.score.of(label)
            note = _false_alarms(own.false.total(), own.hours)
            if beside := self._lookalikes(self.false[self.scan.found.classes[self.false] == index]):
                note += "; the data labels some " + ", ".join(
                    f"{name} ({count:,})" for name, count in beside
                )
            rows.append(Row(str(label), own.true.total(), (own.true - own.found).total(), note))
        return sorted(rows, key=lambda row: (not row.count, row.share_right))

    def by_source(self, source: Source) -> list[Row]:
        """Those with the most misses and false alarms together come first."""
        true, missed, windows, false = self._counts(source)
        hours = (self.score.hours or 0) * windows / max(windows.sum(), 1)
        return [
            Row(str(source.names[at]), true[at], missed[at], _false_alarms(false[at], hours[at]))
            for at in (-missed - false).argsort(kind="stable")[:MOST_ROWS]
        ]

    def culprits(self, sources: Sequence[Source]) -> Iterator[Culprit]:
        """For each kind of error, of the narrowest source that stands out."""
        for what, first in (("misses", 0), ("false alarms", 2)):
            for source in reversed(sources):
                chances, errors = self._counts(source)[first : first + 2]
                if (at := standing_out(chances, errors)) is not None:
                    name = str(source.names[at])
                    yield Culprit(source.noun, name, errors[at], errors.sum(), what)
                    break

    def examined(self) -> tuple[Examined, Indices]:
        """A window for each true event, and some of the background, with their indices.

        A missed event has the window that came nearest to finding it.
        """
        matched, times, (margins, classes, _) = self.matched, self.track.times, self.scan.found
        room = self.scan.rule.tolerance
        firsts = times.searchsorted(self.truth.starts - room)
        stops = times.searchsorted(self.truth.stops + room)
        covered = np.bincount(firsts, minlength=len(times) + 1)
        covered = (covered - np.bincount(stops, minlength=len(times) + 1)).cumsum()[:-1]
        quiet = np.setdiff1d(np.flatnonzero(covered == 0), self.false)
        quiet = np.random.default_rng(0).permutation(quiet)[:_BACKGROUND]
        false = self.false[(-margins[self.false]).argsort(kind="stable")]
        false, hits = false[:: -(-len(false) // _MOST_FALSE) or 1], matched.hits >= 0
        misses = self.misses[stops[self.misses] > firsts[self.misses]]
        nearest = [firsts[at] + margins[firsts[at] : stops[at]].argmax() for at in misses]
        parts: list[tuple[Any, Any, Any]] = [
            (quiet, 0, 0),
            (false, 0, classes[false]),
            (matched.windows[hits], matched.classes[hits], matched.classes[hits]),
            (np.array(nearest, np.intp), self.truth.labels[misses], 0),
        ]
        windows, truth, decided = np.hstack([np.broadcast_arrays(*part) for part in parts])
        series = self.scan.windows(windows)
        return Examined(self.model, series, self.model.classes_[truth], decided), windows

    def place(self, owner: int, start: int, stop: int) -> str:
        """Where a user can find these samples of the track, which lie in one recording."""
        ends = np.array([start, stop]) - self.track.bounds[owner]
        spans = self.data.spans_within(owner, ends[:1], ends[1:])
        span = timed(spans, 0, stop - start, self.scan.rate)
        return ", ".join([*owner_of(self.data, owner), span])

    def place_of_window(self, window: int) -> str:
        start = self.track.starts[window]
        return self.place(self.track.owners[window], start, start + self.track.window)

    def plot_thresholds(self) -> Figure:
        """Each class's events found against its false alarms, as the threshold falls."""
        labels, hours = self.model.classes_[1:], self.score.hours
        scores = [score for _, score in reversed(self.matched.curve())]
        # Below the threshold that finds most, events only merge.
        scores = scores[: 1 + int(np.argmax([score.found.total() for score in scores]))]
        figure = drawing.sized(None, 3.1 + 0.2 * (len(labels) // 3), drawing.PANEL)
        axes, legend = figure.add_subplot(), list[tuple[Artist, str]]()

        def point(score: EventScore) -> tuple[float, float]:
            return score.false.total() / (hours or 1), score.recall or 0.0

        for index, label in enumerate(labels):
            own, points = point(self.score.of(label)), [point(one.of(label)) for one in scores]
            (line,) = axes.plot(*zip(*sorted([*points, own]), strict=True), **drawing.style(index))
            (star,) = axes.plot(*own, "*", color="k", ms=13, clip_on=False)
            legend.append((line, drawing.text(label)))
        axes.set_xscale("symlog", linthresh=10 ** np.ceil(np.log10(1 / (hours or 1))))
        axes.set(xlabel="false alarms" + " an hour" * bool(hours), ylabel="events found")
        axes.set(xlim=(0, max(axes.get_xlim()[1], 2 / (hours or 1))), ylim=(0, 1.03))
        axes.xaxis.set_major_formatter(StrMethodFormatter("{x:,.7g}"))
        axes.yaxis.set_major_formatter(PercentFormatter(1))
        axes.grid(alpha=0.3)
        drawing.legend_below(figure, [*legend, (star, "its threshold")])
        return figure

    def _counts(self, source: Source) -> list[Indices]:
        """By source: the true events, the misses, the usable windows and the false alarms."""
        of_events, of_windows = self.track.recordings_at(self.truth.starts), self.track.owners
        each = of_events, of_events[self.misses], of_windows[self.is_usable], of_windows[self.false]
        return [np.bincount(source.numbers[own], minlength=len(source.names)) for own in each]

    def _lookalikes(self, windows: Indices) -> list[tuple[str, int]]:
        """The data's own labels at these windows, commonest first."""
        found, room = Counter[str](), self.scan.rule.tolerance
        marks = annotations_of(self.data)
        for owner, time in zip(self.track.owners[windows], self.track.times[windows], strict=True):
            own, time = marks[owner], time - self.track.bounds[owner]
            latest = own.starts.searchsorted(time + room, "right") - 1
            if latest >= 0 and time < own.stops[latest] + room:
                found[str(own.labels[latest])] += 1
        return found.most_common(_MOST_LOOKALIKES)


def _false_alarms(count: int, hours: float | None) -> str:
    rate = f", {count / hours:,.1f} an hour" if hours else ""
    return f"{count:,} false{rate}" if count else ""
