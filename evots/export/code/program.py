"""A model as functions of plain statements, in floats or in integers."""

from functools import partial

from evots.export.code.distance import Shapelets
from evots.export.code.panes import PanePooling
from evots.export.code.readout import float_features, write_scores
from evots.export.code.stepping import Stepping
from evots.export.code.writer import Syntax, Writer, code
from evots.language.definition import Definition
from evots.language.expression import Expr, rewrite, walk
from evots.language.fixed.lowering import IntegerModel
from evots.language.operations import log_of_parts
from evots.language.pools import signals_read
from evots.language.schedule import MOST_SAMPLES, Pace, kept_in
from evots.language.signal import Signal
from evots.language.stages import stages_of


class Program:
    """The functions `reset`, `take`, `read_features`, `read_scores` and `unusable`, for a series.

    For `windows` that overlap, a model that runs on also has `reset_pane`, `run_on` and `turn`.
    They keep the arrays of `endless`, and `turn` leaves each window in those of a series.
    """

    def __init__(
        self, definition: Definition, syntax: Syntax, pace: Pace | None = None,
        integers: IntegerModel | None = None, windows: Pace | None = None,
    ) -> None:  # fmt: skip
        out, pace = Writer(syntax), pace or Pace()
        if integers:
            stages, features = integers.stages, integers.features
        else:
            stages = stages_of(definition.equations, signals_read(definition.features))
            features = float_features(definition.features, out)
        kept = [one for one in kept_in(features) if one.name != "count"]
        shapelets = Shapelets(walk(e.expr for s in stages for e in s.equations), out)
        stepping = partial(Stepping, definition, integers, stages, kept, shapelets, out)
        series = self._series = stepping(pace)
        self.ticks, self.pools, self.past = series.ticks, series.pools, series.past
        self.clocks, self.endless = series.clocks, None
        self.longest = MOST_SAMPLES if integers or pace.is_brief else None
        if windows and definition.runs_on and windows.overlap > 1:
            self.endless = stepping(windows, run_on=True)
            assert isinstance(self.endless.pooling, PanePooling)
            tallies = zip(self.endless.guarding.tallies, series.guarding.tallies, strict=True)
            self.endless.pooling.write_turn(series.pooling, list(tallies), series.clocks)

        values = [Signal(expr) for expr in rewrite(features, self._from_state)]
        out.fill("read_features", "ticks pools features", "The features so far.", values)
        write_scores(integers.scores if integers else definition.readout, len(features), out)
        series.guarding.write_verdict(definition.shortest_series(), self.longest, series.steps(1))
        if "log" in out.helpers:
            value = log_of_parts(code("m"), code("k"))
            with out.function("log_of_parts", "m k", "ln(m * 2^k).", [value.expr], returns=True):
                out.give(value)
        self.functions, self.helpers, self.tables = out.functions, out.helpers, out.tables

    def _from_state(self, expr: Expr) -> Expr:
        if expr.op != "kept":
            return expr
        kept, series = expr.params[0], self._series
        if kept.name == "count":
            return series.steps(series.periods[kept.signal], kept.start, kept.stop).expr
        return series.pooling.value(kept).expr
