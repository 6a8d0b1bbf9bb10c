"""A model as functions of plain statements, in floats or in integers.

A series keeps three arrays, which start at 0. `ticks` counts each stage's steps, and how far each
slow stage's frame has come. `pools` holds the running statistics. `past` holds past values.
"""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import partial

from evots.export.code.advance import Advance, Reader
from evots.export.code.distance import Shapelets
from evots.export.code.guarding import Guarding
from evots.export.code.memory import Array
from evots.export.code.pooling import Pooling
from evots.export.code.readout import float_features, write_scores
from evots.export.code.writer import Syntax, Writer, code
from evots.language.definition import Definition
from evots.language.expression import TIME, Expr, reference, rewrite, walk
from evots.language.fixed.lowering import IntegerModel
from evots.language.functions import Equation
from evots.language.operations import log_of_parts
from evots.language.pools import signals_read
from evots.language.schedule import ALWAYS, MOST_SAMPLES, Pace, kept_in, panes_of, shared_signals
from evots.language.signal import Signal
from evots.language.stages import Stage, stages_of
from evots.language.system import needed_for

# A 32-bit count of steps that wraps goes back this far, which is past every window's ends.
_LAP = 2**31


class Program:
    """The functions `reset`, `take`, `read_features`, `read_scores` and `unusable`.

    If windows overlap, `share` may work out signals for them all. It hands `n_shared` of them to
    `take`, and pools those in `panes` itself, for `merge`.
    """

    def __init__(
        self, definition: Definition, syntax: Syntax, pace: Pace | None = None,
        integers: IntegerModel | None = None,
    ) -> None:  # fmt: skip
        out = self._out = Writer(syntax)
        self._definition, self._integers, pace = definition, integers, pace or Pace()
        self.ticks, self.pools, self.past = Array("ticks"), Array("pools"), Array("past")
        self.shared_past, self.pane = Array("past"), Array("pane")
        if integers:
            stages, features = integers.stages, integers.features
        else:
            stages = stages_of(definition.equations, signals_read(definition.features))
            features = float_features(definition.features, out)
        kept = [one for one in kept_in(features) if one.name != "count"]
        self._periods = {eq.name: stage.period for stage in stages for eq in stage.equations}
        self._pooling = Pooling(kept, self._periods, pace, self.pools, out)
        self._shapelets = Shapelets(walk(e.expr for s in stages for e in s.equations), out)
        self.longest = MOST_SAMPLES if integers or pace.is_brief else None
        # Each stage's place in `ticks`, and the steps that it has taken beyond those.
        self.clocks = {stage.period: self.ticks.reserve() for stage in stages}
        self._laps = {} if self.longest else {period: self.pools.new() for period in self.clocks}
        guarding = self._guarding(definition.channels_read(), self.pools)

        self._pooling.write_reset("reset")
        fast, *slow = stages
        shared = shared_signals(fast.equations, kept, pace)
        self.panes = panes_of(kept, shared, pace, bool(integers))
        unmerged = {one.signal for one in kept if one not in self.panes.kept}
        handed = [name for name in shared if name in unmerged]
        self.is_shared, self.n_shared = bool(shared), len(handed)
        if shared:
            self._write_share(needed_for(fast.equations, shared), handed)
        sums = [reader for stage in slow for reader in self._write_slow(stage)]
        self._write_take(stages, handed, sums, guarding)
        values = [Signal(expr) for expr in rewrite(features, self._from_state)]
        out.fill("read_features", "ticks pools features", "The features so far.", values)
        write_scores(integers.scores if integers else definition.readout, len(features), out)
        guarding.write_verdict(definition.shortest_series(), self.longest, self._steps(1))
        if "log" in out.helpers:
            value = log_of_parts(code("m"), code("k"))
            with out.function("log_of_parts", "m k", "ln(m * 2^k).", [value.expr], returns=True):
                out.give(value)
        self.functions, self.helpers, self.tables = out.functions, out.helpers, out.tables

    def _guarding(self, read: set[int], pools: Array | None) -> Guarding:
        inputs = self._integers.inputs if self._integers else None
        return Guarding(self._definition.channels, read, inputs, pools, self._out)

    def _advance(self, equations: Sequence[Equation], guarding: Guarding, past: Array) -> Advance:
        count = len(self._definition.channels)
        return Advance(equations, count, guarding.held, past, self._shapelets, self._out)

    def _readers(self, period: int) -> list[Reader]:
        readers = self._pooling.readers(self.panes.kept)
        return [one for one in readers if self._periods[one[0]] == period]

    @contextmanager
    def _step(self, name: str, parameters: str, advance: Advance, period: int) -> Iterator[None]:
        out, clock = self._out, f"ticks[{self.clocks[period]}]"
        summary = f"Take the next {'sample' if period == 1 else 'frame'}. y_3 stands for y[n-3]."
        laps = None if name == "share" else self._laps.get(period)
        with out.function(name, parameters, summary, advance.roots):
            out.line(out.syntax.counter.format("n", clock))
            if TIME in walk(advance.roots):
                out.name(TIME, out.spell(self._steps(period)))
            yield
            out.line("")
            out.statement(f"{clock} = n + 1")
            if name == "share" or laps is not None:
                with out.when(f"{clock} == 0"):
                    out.statement(f"{clock} = {hex(_LAP)}")
                    if laps is not None:
                        out.assign(laps, laps + _LAP)

    def _write_share(self, equations: Sequence[Equation], shared: Sequence[str]) -> None:
        read = {e.params[0] for e in walk(q.expr for q in equations) if e.op == "input"}
        guarding, results = self._guarding(read, None), Array("results")
        advance = self._advance(equations, guarding, self.shared_past)
        readers: list[Reader] = [
            (name, ALWAYS, partial(self._out.assign, results.new())) for name in shared
        ]
        if merged := self.panes.kept:
            kept = list(dict.fromkeys(merged.values()))
            pane = Pooling(kept, self._periods, Pace(window=1), self.pane, self._out)
            pane.write_reset("reset_pane")
            self._pooling.write_merge(merged, pane)
            readers += pane.readers()
        parameters = "ticks sample past" + " results" * bool(shared) + " pane" * bool(merged)
        with self._step("share", parameters, advance, 1):
            guarding.write(advance)
            advance.write(readers)

    def _write_slow(self, stage: Stage) -> list[Reader]:
        """Gives what adds the fast signals to its frames."""
        out, period, count = self._out, stage.period, len(stage.sources)
        held = () if self._integers else range(count)
        advance = Advance(stage.equations, count, held, self.past, self._shapelets, out)
        readers: list[Reader] = []
        with self._step(f"advance_{period}", "ticks past pools", advance, period):
            self._pooling.write_carry(period)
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

    def _write_take(
        self, stages: Sequence[Stage], shared: Sequence[str], sums: list[Reader], guarding: Guarding
    ) -> None:
        out, readers = self._out, self._readers(1)
        own = [name for name, _, _ in readers if name not in shared] + [one[0] for one in sums]
        equations = needed_for(stages[0].equations, own)
        advance = self._advance(equations, guarding, self.past)
        parameters = "ticks sample past pools" + " shared" * bool(shared)
        with self._step("take", parameters, advance, 1):
            self._pooling.write_carry(1)
            guarding.write(advance)
            for index, name in enumerate(shared):
                if name not in advance.names:
                    out.name(reference(name), f"shared[{index}]")
            advance.write(readers + sums)
            for period in (stage.period for stage in stages[1:]):
                with out.counting(f"ticks[{self.ticks.reserve()}]", period):
                    name = out.syntax.global_name.format(f"advance_{period}")
                    out.statement(f"{name}(ticks, past, pools)")

    def _steps(self, period: int, start: int = 0, stop: int | None = None) -> Signal:
        """How many of those from `start` to `stop` a stage has taken."""
        clock = f"ticks[{self.clocks[period]}]"
        if start or stop is not None:
            steps = Signal(
                Expr("helper", (), ("steps_within", clock, start, clock if stop is None else stop))
            )
        else:
            steps = code(self._out.syntax.cast.format(clock))
        return steps + self._laps[period] if stop is None and self._laps else steps

    def _from_state(self, expr: Expr) -> Expr:
        if expr.op != "kept":
            return expr
        kept = expr.params[0]
        if kept.name == "count":
            return self._steps(self._periods[kept.signal], kept.start, kept.stop).expr
        return self._pooling.value(kept).expr
