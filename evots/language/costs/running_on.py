"""The prices of a model whose signals run on: each is worked out once, and pooled in panes."""

from collections.abc import Iterable, Iterator

from evots.language.costs.amounts import Cost
from evots.language.costs.items import ALIKE
from evots.language.costs.prices import Prices
from evots.language.definition import Channel
from evots.language.schedule import ALWAYS, Kept, Pace, Panes, Span, span_of

_MERGES = {"largest": "merge_extreme", "drift": "merge_deviation", "scatter": ""}


class RunOnPrices(Prices):
    def __init__(self, target: str, pace: Pace) -> None:
        super().__init__(target, pace)
        self._load, self._open = 1, 1

    def _pacing(self) -> Cost:
        total = self._item("running_on", 1) + self._tally()
        total += self._words(3 + (self.pace.overlap > 2))
        return total + self._item("pane_loop", (self.pace.overlap - 1) * self._decisions)

    def channel(self, channel: Channel) -> Cost:
        is_still = channel.guard.most_still is not None
        total = super().channel(channel) + self._item("pane_channel", 1) + self._words(is_still)
        return total + self._tally() * (is_still + (not self.target.is_integer))

    def statistic(self, kept: Kept, period: int = 1) -> Cost:
        name, panes = ALIKE.get(kept.name, kept.name), Panes.of(kept.span, period, self.pace)
        total = self._item(name, 1 / period) + self._item("pane_update", 1 / period)
        if name == "last":
            return total + self._words(2 + panes.late) + self._once("closed")
        if self._is_long(kept):
            return total + self._line(panes, "merge_long", 2) + self._words(2)
        total += self._line(panes, _MERGES.get(name, "merge_sum"), 1) + self._words(1)
        if name == "drift":  # its origin, and a count of frames
            words = 1 + (period > 1)
            total += self._line(panes._replace(late=0), "", words) + self._words(1)
            total += self._item("origin", 1 / period) * words
        return total

    def span(self, start: int, stop: int | None, period: int = 1) -> Cost:
        return super().span(start, stop, period) + self._panes([(start, stop, period)])

    def frame(self, period: int) -> Cost:
        return super().frame(period) + self._words(1)

    def _framing(self) -> Cost:
        return self._item("stage", 1) + self._words(4)

    def _tests(self, start: int, stop: int | None, period: int) -> Cost:
        return Cost()

    def _spans(self, spans: Iterable[tuple[int, int | None, int]]) -> Iterator[Cost]:
        yield self._panes(spans)

    def _panes(self, spans: Iterable[tuple[int, int | None, int]]) -> Cost:
        """Closing these, beyond the whole window's span, which every model has."""
        whole = Panes.of(ALWAYS, 1, self.pace)
        found = {Panes.of(span_of(a, b), period, self.pace) for a, b, period in spans} - {whole}
        step, shared = self.pace.step or 1, {0, 1, whole.earlier}
        phases = {edge % step for panes in found for edge in panes[:2]} - {0, whole.stop % step}
        sizes = {size for panes in found for size in panes[2:]} - shared
        total = self._item("phase", 1) * len(phases)
        total += (self._once("ring_turn") + self._words(1)) * len(sizes)
        loops = (panes.earlier * self._decisions for panes in found if panes.earlier > 1)
        return sum((self._item("pane_loop", rate) for rate in loops), total)

    def _tally(self) -> Cost:
        return self._line(Panes.of(ALWAYS, 1, self.pace), "merge_sum", 1)

    def _line(self, panes: Panes, merge: str, words: int) -> Cost:
        """A statistic's panes, and all that is done with them once a step."""
        total = self._once("closed") + self._words(1 + panes.earlier + panes.late)
        total += self._once("saved") * bool(panes.earlier) + self._once("late") * bool(panes.late)
        total += self._once("turned") * ((panes.earlier > 1) + (panes.late > 1))
        if not (merge and panes.earlier):
            return total * words
        return total * words + self._item(merge, panes.earlier * self._decisions)

    def _is_long(self, kept: Kept) -> bool:
        return self.target.is_integer and kept.name == "squares"

    def _share(self, span: Span, period: int) -> float:
        return 1

    def _wanted(self, kept: Kept) -> Span:
        return ALWAYS

    def _words(self, count: int) -> Cost:
        """State that is never cleared."""
        return Cost(ram=4 * count)

    def _item(self, item: str, rate: float) -> Cost:
        own = f"run_on_{item}"
        return super()._item(own if own in self.target.prices else item, rate)
