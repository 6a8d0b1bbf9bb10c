"""One step of a stage's equations as statements.

`past` is one ring for all of the stage's signals: each has a stretch as deep as it is read, and
moving the index `now` on by one ages them all.
"""

import re
from collections.abc import Callable, Mapping, Sequence
from functools import partial

from evots.export.code.distance import DistanceCall
from evots.export.code.guarding import Guarding
from evots.export.code.pooling import Pooling, span_of
from evots.export.code.writer import ALWAYS, Span, Writer, code
from evots.language.definition import Channel
from evots.language.expression import Expr, channel, reference, walk
from evots.language.functions import Equation
from evots.language.operations import has_memory
from evots.language.signal import Signal, if_at_most
from evots.language.stages import Stage
from evots.language.system import history, rewrite_system

# Such a name is no word of C or Python, no input (x) and no temporary (v).
_SAFE_NAME = re.compile(r"y|[a-uwyz][0-9]+")


class Advance:
    def __init__(
        self, stage: Stage, pooling: Pooling, tables: Mapping[tuple[float, ...], str],
        distances: Mapping[bool, DistanceCall], out: Writer,
    ) -> None:  # fmt: skip
        self.stage, self._pooling, self._out = stage, pooling, out
        self._tables, self._distances = tables, distances
        self.name = "advance" if stage.period == 1 else f"advance_{stage.period}"
        self._depths = history(stage.equations)
        self._lay_out_past()
        # For each equation, the spans in which something takes its value, and what does.
        self._readers: dict[str, list[tuple[Span, Callable[[Signal], None]]]] = {
            equation.name: [] for equation in stage.equations
        }
        for index, window in enumerate(pooling.windows):
            reader = span_of(window), partial(pooling.write_update, index)
            self._readers.get(window.signal, []).append(reader)

    def add_up(self, name: str, total: Signal) -> None:
        """Have an equation's values added to `total`."""
        self._readers[name].append((ALWAYS, lambda value: self._out.assign(total, total + value)))

    def _lay_out_past(self) -> None:
        nodes = walk(equation.expr for equation in self.stage.equations)
        windowed = {expr.args[0].params[0] for expr in nodes if has_memory(expr)}
        self._offsets: dict[int | str, int] = {}
        size = 0
        for source, lag in self._depths.items():
            # A channel keeps at least one sample, to repeat in a gap.
            depth = max(lag, 1) if isinstance(source, int) else lag
            if depth or source in windowed:
                self._offsets[source], size = size, size + depth + 1
        self.size = max(size, 1)

    def _position(self, source: int | str, lag: int) -> str:
        back = self._offsets[source] + lag
        return f"now - {back}" if back else "now"

    def _past(self, source: int | str, lag: int) -> Signal:
        return code(self._out.syntax.ring.format(self._position(source, lag), self.size))

    def write(self, channels: Sequence[Channel] = (), guarding: Guarding | None = None) -> None:
        """A slow stage has no `channels`: its samples are the sums of frames."""
        out, period = self._out, self.stage.period
        wanted = {name: [span for span, _ in readers] for name, readers in self._readers.items()}
        spans = _needed_spans(self.stage.equations, wanted)
        equations = rewrite_system(self.stage.equations, _distance_as_leaf)
        count = len(channels or self.stage.sources)
        self._names: dict[int | str, str] = {
            index: f"x{index + 1}" if count > 1 else "x" for index in range(count)
        }
        for name in spans:
            self._names[name] = name if _SAFE_NAME.fullmatch(name) else next(out.temporaries)
        summary = f"Work out {'sample' if period == 1 else 'frame'} n. y_3 stands for y[n-3]."
        roots = [equation.expr for equation in equations]
        with out.function(self.name, "n now sample past pools", summary, roots):
            self._pooling.write_carry(period)
            for index in filter(self._offsets.__contains__, range(count)):
                out.paragraph(f"Channel {index + 1}. A gap (NaN) repeats the value before it.")
                value = (
                    self._scaled(index, channels[index])
                    if channels
                    else code(f"sample[{index}]") * (1 / period)
                )
                new, previous = out.declare(next(out.temporaries), value), self._past(index, 1)
                out.name(
                    channel(index),
                    out.spell(if_at_most(new, new, new, previous)),
                    self._names[index],
                )
                if guarding:
                    guarding.write_update(index, new, code(self._names[index]), previous)
                out.assign(self._past(index, 0), code(self._names[index]))
            for equation in equations:
                self._write_equation(equation, spans[equation.name])

    def _scaled(self, index: int, details: Channel) -> Signal:
        syntax, text = self._out.syntax, f"sample[{index}]"
        if details.offset:
            text = f"({text} - {float(details.offset)!r})"
        if details.exponent:
            text = syntax.scale.format(text, 2.0**-details.exponent)
        return code(syntax.to_float.format(text))

    def _write_equation(self, equation: Equation, span: Span) -> None:
        out, name = self._out, self._names[equation.name]
        out.paragraph(re.sub(r"\W", "_", equation.name, flags=re.ASCII))
        readers = self._readers[equation.name]
        is_local = equation.name not in self._depths and {own for own, _ in readers} == {span}
        outlives_block = span != ALWAYS and not is_local
        if outlives_block:
            out.declare(name, 0)
        with out.during(span):
            self._read_memory(equation.expr)
            if outlives_block:
                out.assign(code(name), Signal(equation.expr))
            else:
                out.declare(name, Signal(equation.expr))
            if is_local:
                for _, take in readers:
                    take(code(name))
                return
        out.remember(reference(equation.name), name)
        if equation.name in self._offsets:
            out.assign(self._past(equation.name, 0), code(name))
        for own, take in readers:
            with out.during(own):
                take(code(name))

    def _read_memory(self, root: Expr) -> None:
        """Name the past values and the distances that `root` uses."""
        out = self._out
        for expr in walk([root]):
            if out.knows(expr):
                continue
            if expr.op in ("input", "ref"):
                source, lag = expr.params
                out.name(expr, out.spell(self._past(source, lag)), f"{self._names[source]}_{lag}")
            elif expr.op == "distance":
                source, lag, taps, dilation, normalised = expr.params
                table = out.syntax.global_name.format(self._tables[taps])
                call = self._distances[normalised]
                out.name(expr, call(self.size, self._position(source, lag), dilation, table, taps))


def _distance_as_leaf(expr: Expr) -> Expr:
    """A distance reads the ring itself, so its argument needs no variable."""
    if expr.op != "distance":
        return expr
    return Expr("distance", (), (*expr.args[0].params, *expr.params))


def _needed_spans(equations: Sequence[Equation], read: Mapping[str, list[Span]]) -> dict[str, Span]:
    """The samples at which each equation must be worked out. At the others, 0 will do."""
    wanted: dict[int | str, list[Span]] = {name: list(spans) for name, spans in read.items()}
    reads = {equation.name: history([equation]) for equation in equations}
    done: set[str] = set()
    for name, sources in reads.items():
        done.add(name)
        # The pass below would come too late to an equation that an earlier one reads.
        for source in (sources.keys() - done) & wanted.keys():
            wanted[source].append(ALWAYS)
    spans = {}
    for equation in reversed(equations):
        name = equation.name
        first = 0 if name in reads[name] else min(start for start, _ in wanted[name])
        first = max(first, equation.start)
        stop = max(first + 1, *(stop for _, stop in wanted[name]))
        spans[name] = first, stop
        for source, depth in reads[name].items():
            wanted.setdefault(source, []).append((first - depth, stop))
    return {equation.name: spans[equation.name] for equation in equations}
