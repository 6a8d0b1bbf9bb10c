"""Statistics that overlapping windows share, as `schedule.Panes` says.

`pools` holds each statistic's present pane, and `rings` its earlier panes and its results that
wait. A whole window goes to `window_ticks` and `window`, which are the arrays of a series.
"""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from functools import partial
from itertools import accumulate
from typing import NamedTuple

from evots.export.code.advance import Reader
from evots.export.code.memory import Array
from evots.export.code.pooling import Pooling, first_of
from evots.export.code.writer import Writer, code
from evots.language.schedule import ALWAYS, Kept, Pace, Panes
from evots.language.signal import Signal


class _Line(NamedTuple):
    """A statistic's places in `pools` and, if that needs it, in `window`. A long one has two."""

    kept: Kept
    pane: int
    result: int | None
    words: int


class _Ring:
    """`size` blocks, each with a place for the words of all `lines`, so that they lie close."""

    def __init__(self, lines: Sequence[_Line], size: int, rings: Array) -> None:
        self.lines, self.size, self._rings = lines, size, rings
        self._width = sum(line.words for line in lines)
        first = rings.reserve(self._width * size)
        self._firsts = dict(
            zip(lines, accumulate((one.words for one in lines), initial=first), strict=False)
        )

    def at(self, line: _Line, block: str, word: int = 0) -> Signal:
        place = self._firsts[line] + word
        return self._rings.at(f"{place} + {self._width} * {block}" if self.size > 1 else place)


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
        out, step, spans = self._out, self._step, self._lines(series, tallies)
        ends, cuts = defaultdict[int, list[Panes]](list), defaultdict[int, list[_Ring]](list)
        earlier = {}
        for panes, lines in spans.items():
            merged = [line for line in lines if line.kept.name != "last"]
            earlier[panes] = _Ring(merged, panes.earlier, self._rings)
            ends[(panes.stop - 1) % step].append(panes)
            if merged:
                cuts[(panes.start - 1) % step].append(earlier[panes])
        last, summary = (self._window - 1) % step, "Close the spans and panes that end here."
        with out.function("turn", "ticks pools rings window_ticks window", summary):
            out.line(out.syntax.counter.format("phase", f"ticks[{self.phase}]"))
            out.statement(f"ticks[{self.phase}] = phase + 1")
            for phase in sorted({*ends, *cuts, last, step - 1}):
                with out.when(f"phase == {phase}"):
                    for panes in ends[phase]:
                        self._write_end(spans[panes], earlier[panes], panes.late)
                    self._write_cuts(cuts[phase])
                    for period, clock in clocks.items() if phase == last else ():
                        out.statement(f"window_ticks[{clock}] = {self._window // period}")
                    if phase == step - 1:
                        out.statement(f"ticks[{self.phase}] = 0")
                        for size, turn in self._turns.items():
                            with out.counting(turn, size):
                                pass

    def _lines(
        self, series: Pooling, tallies: Sequence[tuple[int, int]]
    ) -> dict[Panes, list[_Line]]:
        spans = defaultdict[Panes, dict[_Line, None]](dict)
        for kept in self._kept:
            if (panes := Panes.of(kept.span, self._periods[kept.signal], self._pace)).stop:
                for one in self._origin(kept) if kept.name == "drift" else ():
                    spans[panes][_Line(one, self.slots[one], None, 1)] = None
                words = 1 + self._is_long(kept)
                spans[panes][_Line(kept, self.slots[kept], series.slots[kept], words)] = None
        for places in tallies:
            spans[Panes.of(ALWAYS, 1, self._pace)][_Line(Kept("total", ""), *places, 1)] = None
        return {panes: list(lines) for panes, lines in spans.items()}

    def _origin(self, kept: Kept) -> list[Kept]:
        both = first_of(kept), first_of(kept)._replace(name="count")
        return [one for one in both if one in self.slots]

    def _turn(self, ring: _Ring) -> str:
        """The block that a ring has come to."""
        if ring.size > 1 and ring.size not in self._turns:
            self._turns[ring.size] = f"ticks[{self._ticks.reserve()}]"
        return self._turns.get(ring.size, "")

    def _write_end(self, lines: Sequence[_Line], earlier: _Ring, late: int) -> None:
        out, results = self._out, dict[_Line, list[Signal]]()
        for line in (line for line in lines if line.result is not None):
            own = [self._pools.at(line.pane + word) for word in range(line.words)]
            results[line] = [out.declare(next(out.temporaries), value) for value in own]
        if earlier.size and earlier.lines:
            with out.loop(earlier.size):
                for line in filter(results.get, earlier.lines):
                    self._merge(line, results, earlier)
        waiting = _Ring(list(results), late, self._rings)
        for line, values in results.items():
            for word, value in enumerate(values):
                target = code(f"window[{(line.result or 0) + word}]")
                if late:
                    out.assign(target, held := waiting.at(line, self._turn(waiting), word))
                    target = held
                out.assign(target, value)

    def _merge(self, line: _Line, results: Mapping[_Line, list[Signal]], ring: _Ring) -> None:
        """Take in pane `i` of the ring."""
        out, kept, s, v = self._out, line.kept, results[line][0], ring.at(line, "i")
        if line.words > 1:
            places = (f"&{out.spell(one)}" for one in (*results[line], v))
            out.statement(out.call("merge_long", *places))
        elif kept.name == "largest":
            out.assign_if(s, v, v, ">", s)
        elif kept.name == "smallest":
            out.assign_if(s, v, v, "<", s)
        elif kept.name == "drift":  # both sums move to the present pane's origin
            parts = *self._origin(kept), kept._replace(name="scatter")
            own = {one.kept.name: one for one in ring.lines if one.kept in parts}
            was = {name: ring.at(one, "i") for name, one in own.items()}
            gap = out.declare(next(out.temporaries), was["first"] - self.value(first_of(kept)))
            moved = out.declare(next(out.temporaries), v + was.get("count", self._step) * gap)
            scatter = results[own["scatter"]][0]
            out.assign(s, s + moved)
            out.assign(scatter, scatter + (was["scatter"] + gap * (v + moved)))
        elif kept.name != "scatter":
            out.assign(s, s + v)

    def _write_cuts(self, rings: Sequence[_Ring]) -> None:
        """Spans with one start share an origin, so all are saved before any starts again."""
        out, fresh = self._out, dict[int, Kept]()
        for ring, line in ((one, line) for one in rings for line in one.lines):
            for word in range(line.words):
                fresh[line.pane + word] = line.kept
                if ring.size:
                    out.assign(
                        ring.at(line, self._turn(ring), word), self._pools.at(line.pane + word)
                    )
        for slot, kept in fresh.items():
            if kept.name != "first":
                out.assign(self._pools.at(slot), self._start(kept))
