"""A model as functions of plain statements.

They keep three arrays. `pools` holds the running statistics. `past` holds a ring of past values
for each stage. `ticks` holds each ring's position, and how far each slow stage's frame has come.
"""

from collections.abc import Mapping, Sequence
from itertools import pairwise

from evots.export.code.advance import Advance
from evots.export.code.distance import write_distance
from evots.export.code.guarding import Guarding
from evots.export.code.pooling import Pooling
from evots.export.code.writer import Syntax, Writer, code, float32_text
from evots.language.definition import Definition
from evots.language.expression import walk
from evots.language.pools import signals_read
from evots.language.stages import stages_of


class Program:
    """The functions `reset`, `take`, `read_features`, `read_scores` and `unusable`."""

    def __init__(self, definition: Definition, syntax: Syntax) -> None:
        out = self._out = Writer(syntax)
        _, *slow = stages = stages_of(definition.equations, signals_read(definition.features))
        periods = {equation.name: stage.period for stage in stages for equation in stage.equations}
        pooling = Pooling(definition.features, periods, out)
        guarding = Guarding(definition, pooling.reserve, out)
        frames = {stage.period: pooling.reserve(len(stage.sources)) for stage in slow}

        nodes = walk(equation.expr for stage in stages for equation in stage.equations)
        distances = [expr for expr in nodes if expr.op == "distance"]
        shapelets = dict.fromkeys(expr.params[0] for expr in distances)
        tables = {taps: f"shapelet{i + 1}" for i, taps in enumerate(shapelets)}
        calls = {
            kind: write_distance(out, kind) for kind in sorted({e.params[2] for e in distances})
        }

        pooling.write_reset()
        advances = [Advance(stage, pooling, tables, calls, out) for stage in stages]
        for stage in slow:
            for slot, name in enumerate(stage.sources, frames[stage.period]):
                advances[0].add_up(name, code(f"pools[{slot}]"))
        advances[0].write(definition.channels, guarding)
        for advance in advances[1:]:
            advance.write()
        self._write_take(advances, frames)
        pooling.write_features()
        features = [code(f"features[{index}]") for index in range(len(definition.features))]
        scores = definition.readout.scores(features)
        out.fill("read_scores", "features scores", "A score for each class.", scores)
        guarding.write_verdict()

        self.functions, self.helpers = out.functions, out.helpers
        self.tables = {name: list(map(float32_text, taps)) for taps, name in tables.items()}
        self.past_size = sum(advance.size for advance in advances)
        self.pools_size, self.ticks_size = max(pooling.size, 1), 2 * len(stages) - 1

    def _write_take(self, advances: Sequence[Advance], frames: Mapping[int, int]) -> None:
        out, syntax, first = self._out, self._out.syntax, 0

        def call(advance: Advance, n: str, tick: int, sample: str) -> None:
            past = syntax.stretch.format("past", first, first + advance.size)
            arguments = f"{n}, ticks[{tick}], {sample}, {past}, pools"
            out.line(
                syntax.statement.format(f"{syntax.global_name.format(advance.name)}({arguments})")
            )
            with out.counting(f"ticks[{tick}]", advance.size):
                pass

        with out.function("take", "n ticks sample past pools", "Take sample n."):
            call(advances[0], "n", 0, "sample")
            for index, (before, advance) in enumerate(pairwise(advances), 1):
                first += before.size
                period, count = advance.stage.period, len(advance.stage.sources)
                with out.counting(f"ticks[{2 * index - 1}]", period):
                    sums = syntax.stretch.format("pools", frames[period], frames[period] + count)
                    call(advance, syntax.quotient.format("n", period), 2 * index, sums)
                    with out.block(syntax.loop.format(count)):
                        out.assign(code(f"pools[{frames[period]} + i]"), 0)
