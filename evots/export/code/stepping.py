"""The functions that take a sample: its signals, their frames and their statistics.

They keep three arrays, which start at 0. `ticks` counts each stage's steps, and how far each slow
stage's frame has come. `pools` holds the running statistics. `past` holds past values.
"""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import partial

from evots.export.code.advance import Advance, Reader
from evots.export.code.distance import Shapelets
from evots.export.code.guarding import Guarding
from evots.export.code.memory import Array
from evots.export.code.panes import PanePooling
from evots.export.code.pooling import Pooling
from evots.export.code.writer import Writer, code
from evots.language.definition import Definition
from evots.language.expression import TIME, Expr, walk
from evots.language.fixed.lowering import IntegerModel
from evots.language.schedule import ALWAYS, Kept, Pace
from evots.language.signal import Signal
from evots.language.stages import Stage
from evots.language.system import needed_for

# A 32-bit count of steps that wraps goes back this far, which is past every window's ends.
_LAP = 2**31


class Stepping:
    """Writes `take` for one series or, if the signals `run_on`, a function of that name."""

    def __init__(
        self, definition: Definition, integers: IntegerModel | None, stages: Sequence[Stage],
        kept: Sequence[Kept], shapelets: Shapelets, out: Writer, pace: Pace, run_on: bool = False,
    ) -> None:  # fmt: skip
        self._integers, self._shapelets, self._out = integers, shapelets, out
        self._name = "run_on" if run_on else "take"
        self.ticks, self.pools, self.past = Array("ticks"), Array("pools"), Array("past")
        self.rings = Array("rings")
        self.periods = {eq.name: stage.period for stage in stages for eq in stage.equations}
        # Each stage's place in `ticks`, and the steps that it has taken beyond those.
        self.clocks = {stage.period: self.ticks.reserve() for stage in stages}
        given = kept, self.periods, pace, self.pools, out
        self.pooling = PanePooling(*given, self.ticks, self.rings) if run_on else Pooling(*given)
        counts_laps = not (integers or pace.is_brief or run_on)
        self._laps = {period: self.pools.new() for period in self.clocks if counts_laps}
        self.guarding = Guarding(
            definition.channels, definition.channels_read(), integers.inputs if integers else None,
            self.pools, out, holds_far=run_on,
        )  # fmt: skip
        self.pooling.write_reset("reset_pane" if run_on else "reset")
        sums = [reader for stage in stages[1:] for reader in self._write_slow(stage)]
        self._write_fast(stages, len(definition.channels), sums)

    def steps(self, period: int, start: int = 0, stop: int | None = None) -> Signal:
        """How many of those from `start` to `stop` a stage has taken."""
        clock = f"ticks[{self.clocks[period]}]"
        if start or stop is not None:
            steps = Signal(
                Expr("helper", (), ("steps_within", clock, start, clock if stop is None else stop))
            )
        else:
            steps = code(self._out.syntax.cast.format(clock))
        return steps + self._laps[period] if stop is None and self._laps else steps

    def _readers(self, period: int) -> list[Reader]:
        return [one for one in self.pooling.readers() if self.periods[one[0]] == period]

    @contextmanager
    def _step(self, name: str, parameters: str, advance: Advance, period: int) -> Iterator[None]:
        out, clock = self._out, f"ticks[{self.clocks[period]}]"
        summary = f"Take the next {'sample' if period == 1 else 'frame'}. y_3 stands for y[n-3]."
        with out.function(name, parameters, summary, advance.roots):
            out.line(out.syntax.counter.format("n", clock))
            if TIME in walk(advance.roots):
                out.name(TIME, out.spell(self.steps(period)))
            self.pooling.write_carry(period)
            yield
            out.line("")
            out.statement(f"{clock} = n + 1")
            if (laps := self._laps.get(period)) is not None:
                with out.when(f"{clock} == 0"):
                    out.statement(f"{clock} = {hex(_LAP)}")
                    out.assign(laps, laps + _LAP)

    def _write_slow(self, stage: Stage) -> list[Reader]:
        """Gives what adds the fast signals to its frames."""
        out, period, count = self._out, stage.period, len(stage.sources)
        held = () if self._integers else range(count)
        advance = Advance(stage.equations, count, held, self.past, self._shapelets, out)
        readers: list[Reader] = []
        with self._step(f"{self._name}_{period}", "ticks past pools", advance, period):
            out.paragraph("The frames.")
            for index, source in enumerate(stage.sources):
                shift = (
                    self._integers.frame_shifts.get((period, source)) if self._integers else None
                )
                first = self.pools.reserve(1 if shift is None else 2)
                total, name = self.pools.at(first), advance.names[index]
                if shift is not None:
                    out.declare(name, code(out.call("take_long", f"pools + {first}", shift)))
                else:
                    x = out.declare(name, total if self._integers else total * (1 / period))
                    out.assign(total, 0)
                    if held:
                        out.assign_if(x, advance.past.at(index, 1), x, "!=", x)
                advance.keep_channel(index)
                readers.append((source, ALWAYS, partial(self._add, first, shift is not None)))
            advance.write(self._readers(period))
        return readers

    def _add(self, slot: int, is_long: bool, value: Signal) -> None:
        if is_long:
            call = self._out.call("add_long", f"pools + {slot}", self._out.spell(value))
            self._out.statement(call)
        else:
            self._out.assign(self.pools.at(slot), self.pools.at(slot) + value)

    def _write_fast(self, stages: Sequence[Stage], n_channels: int, sums: list[Reader]) -> None:
        out, held = self._out, self.guarding.held
        readers = self._readers(1) + sums
        equations = needed_for(stages[0].equations, (name for name, _, _ in readers))
        advance = Advance(equations, n_channels, held, self.past, self._shapelets, out)
        with self._step(self._name, "ticks sample past pools", advance, 1):
            self.guarding.write(advance)
            advance.write(readers)
            for period in (stage.period for stage in stages[1:]):
                with out.counting(f"ticks[{self.ticks.reserve()}]", period):
                    name = out.syntax.global_name.format(f"{self._name}_{period}")
                    out.statement(f"{name}(ticks, past, pools)")
