"""Statistics that overlapping windows share, as `schedule.Panes` says.

`pools` holds each statistic's present pane, and `rings` its earlier panes and its results that
wait. A whole window goes to `window_ticks` and `window`, which are the arrays of a series.
"""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from functools import partial
from typing import NamedTuple

from evots.export.code.advance import Reader
from evots.export.code.memory import Array
from evots.export.code.pooling import Pooling, first_of
from evots.export.code.writer import Writer, code
from evots.language.schedule import ALWAYS, Kept, Pace, Panes
from evots.language.signal import Signal


class _Line(NamedTuple):
    """A statistic's places in `pools`, in `rings`, and in `window` if that needs it."""

    kept: Kept
    pane: int
    ring: int
    result: int | None
    words: int


class PanePooling(Pooling):
    def __init__(
        self, kept: Sequence[Kept], periods: Mapping[str, int], pace: Pace, pools: Array,
        out: Writer, ticks: Array, rings: Array,
    ) -> None:  # fmt: skip
        super().__init__(kept, periods, Pace(window=1), pools, out)  # a pane's sums have one part
        assert pace.window and pace.step
        self._pace, self._window, self._step, self._ticks = pace, pace.window, pace.step, ticks
        self._rings = rings
        # Of the next sample, within a step.
        self.phase = ticks.reserve()
        # By their size, the place that the rings have come to.
        self._turns: dict[int, str] = {}
        # A pane's frames vary in number.
        slow = (first for first in self._firsts if periods[first.signal] > 1)
        self.slots |= {first._replace(name="count"): pools.reserve() for first in slow}

    def readers(self) -> list[Reader]:
        takers = [(one, self._take_first) for one in self._firsts]
        takers += [(one, self._update) for one in self._kept]
        return [(one.signal, ALWAYS, partial(take, one)) for one, take in takers]

    def _take_first(self, kept: Kept, v: Signal) -> None:
        if (slot := self.slots.get(kept._replace(name="count"))) is None:
            with self._out.when(f"ticks[{self.phase}] == {kept.start % self._step}"):
                self._update(kept, v)
        else:
            count = self._pools.at(slot)
            self._out.assign_if(self.value(kept), v, count, "==", 0)
            self._out.assign(count, count + 1)

    def write_turn(
        self, series: Pooling, tallies: Sequence[tuple[int, int]], clocks: Mapping[int, int]
    ) -> None:
        """Each of `tallies` is a sum over the whole window: its place here, and in `series`."""
        out, spans = self._out, self._lines(series, tallies)
        ends, cuts = defaultdict[int, list[Panes]](list), defaultdict[int, list[Panes]](list)
        for panes in spans:
            ends[(panes.stop - 1) % self._step].append(panes)
            cuts[(panes.start - 1) % self._step].append(panes)
        last, summary = (self._window - 1) % self._step, "Close the spans and panes that end here."
        with out.function("turn", "ticks pools rings window_ticks window", summary):
            out.line(out.syntax.counter.format("phase", f"ticks[{self.phase}]"))
            out.statement(f"ticks[{self.phase}] = phase + 1")
            for phase in sorted({*ends, *cuts, last, self._step - 1}):
                with out.when(f"phase == {phase}"):
                    for panes in ends[phase]:
                        self._write_end(panes, spans[panes])
                    self._write_cuts({panes: spans[panes] for panes in cuts[phase]})
                    for period, clock in clocks.items() if phase == last else ():
                        out.statement(f"window_ticks[{clock}] = {self._window // period}")
                    if phase == self._step - 1:
                        out.statement(f"ticks[{self.phase}] = 0")
                        for size, turn in self._turns.items():
                            with out.counting(turn, size):
                                pass

    def _lines(
        self, series: Pooling, tallies: Sequence[tuple[int, int]]
    ) -> dict[Panes, list[_Line]]:
        spans = defaultdict[Panes, list[_Line]](list)

        def add(panes: Panes, kept: Kept, pane: int, result: int | None) -> None:
            words = 1 + self._is_long(kept)
            ring = self._rings.reserve(words * panes.earlier * (kept.name != "last"))
            spans[panes].append(_Line(kept, pane, ring, result, words))

        for kept in self._kept:
            if (panes := Panes.of(kept.span, self._periods[kept.signal], self._pace)).stop:
                origin = first_of(kept), first_of(kept)._replace(name="count")
                for one in (one for one in origin if kept.name == "drift" and one in self.slots):
                    add(panes, one, self.slots[one], None)
                add(panes, kept, self.slots[kept], series.slots[kept])
        for places in tallies:
            add(Panes.of(ALWAYS, 1, self._pace), Kept("total", ""), *places)
        return spans

    def _turn(self, size: int, words: int) -> str:
        """The distance into a ring of so many places."""
        if size > 1 and size not in self._turns:
            self._turns[size] = f"ticks[{self._ticks.reserve()}]"
        return "" if size == 1 else f" + {'2 * ' * (words > 1)}{self._turns[size]}"

    def _write_end(self, panes: Panes, lines: Sequence[_Line]) -> None:
        out, results = self._out, dict[_Line, list[Signal]]()
        for line in (line for line in lines if line.result is not None):
            own = [self._pools.at(line.pane + word) for word in range(line.words)]
            results[line] = [out.declare(next(out.temporaries), value) for value in own]
        if merged := [line for line in results if panes.earlier and line.kept.name != "last"]:
            with out.loop(panes.earlier):
                for line in merged:
                    self._merge(line, results, lines)
        for line, values in results.items():
            ring = self._rings.reserve(line.words * panes.late)
            for word, value in enumerate(values):
                target = code(f"window[{(line.result or 0) + word}]")
                if panes.late:
                    waiting = self._rings.at(f"{ring + word}{self._turn(panes.late, line.words)}")
                    out.assign(target, waiting)
                    target = waiting
                out.assign(target, value)

    def _merge(
        self, line: _Line, results: Mapping[_Line, list[Signal]], lines: Sequence[_Line]
    ) -> None:
        """Take in pane `i` of the ring."""
        out, kept, s = self._out, line.kept, results[line][0]
        v = self._rings.at(f"{line.ring} + {'2 * ' * (line.words > 1)}i")
        if line.words > 1:
            low, high = map(out.spell, results[line])
            out.statement(out.call("merge_long", f"&{low}", f"&{high}", f"&{out.spell(v)}"))
        elif kept.name == "largest":
            out.assign_if(s, v, v, ">", s)
        elif kept.name == "smallest":
            out.assign_if(s, v, v, "<", s)
        elif kept.name == "drift":  # both sums move to the present pane's origin
            origin = first_of(kept)
            parts = origin, origin._replace(name="count"), kept._replace(name="scatter")
            own = {one.kept.name: one for one in lines if one.kept in parts}
            was = {name: self._rings.at(f"{one.ring} + i") for name, one in own.items()}
            gap = out.declare(next(out.temporaries), was["first"] - self.value(origin))
            moved = out.declare(next(out.temporaries), v + was.get("count", self._step) * gap)
            scatter = results[own["scatter"]][0]
            out.assign(s, s + moved)
            out.assign(scatter, scatter + (was["scatter"] + gap * (v + moved)))
        elif kept.name != "scatter":
            out.assign(s, s + v)

    def _write_cuts(self, spans: Mapping[Panes, Sequence[_Line]]) -> None:
        """Spans with one start share an origin, so all are saved before any starts again."""
        out, fresh = self._out, dict[int, Kept]()
        for panes, lines in spans.items():
            for line in (line for line in lines if line.kept.name != "last"):
                for word in range(line.words):
                    fresh[line.pane + word] = line.kept
                    if panes.earlier:
                        place = f"{line.ring + word}{self._turn(panes.earlier, line.words)}"
                        out.assign(self._rings.at(place), self._pools.at(line.pane + word))
        for slot, kept in fresh.items():
            if kept.name != "first":
                out.assign(self._pools.at(slot), self._start(kept))
