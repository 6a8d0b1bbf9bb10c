"""A model as five functions of plain statements.

They keep two arrays. `pools` holds the running statistics that the features read. `past` is
one ring for all signals: each has a stretch as deep as it is read, and moving the index `now`
on by one ages them all.
"""

import re
from collections.abc import Sequence

from evots.export.code.distance import write_distance
from evots.export.code.guarding import Guarding
from evots.export.code.pooling import Pooling, window_of
from evots.export.code.writer import ALWAYS, Span, Syntax, Writer, code, float32_text
from evots.language.definition import Channel, Definition
from evots.language.expression import Expr, channel, reference, walk
from evots.language.pools import Feature
from evots.language.signal import Signal, if_at_most
from evots.language.system import Equation, core_form, history, needed_for, rewrite_system

# Such a name is no word of C or Python, no input (x) and no temporary (v).
_SAFE_NAME = re.compile(r"y|[a-uwyz][0-9]+")


class Program:
    """The functions `reset`, `advance`, `read_features`, `read_scores` and `unusable`."""

    def __init__(self, definition: Definition, syntax: Syntax) -> None:
        out = self._out = Writer(syntax)
        self._features = definition.features
        equations = needed_for(core_form(definition.equations), (f.signal for f in self._features))
        distances = [e for e in walk(equation.expr for equation in equations) if e.op == "distance"]
        self._depths = history(equations)
        self._lay_out_past(distances)
        self._pooling = Pooling(self._features, out)
        self._guarding = Guarding(definition, self._pooling.reserve, out)
        shapelets = dict.fromkeys(expr.params[0] for expr in distances)
        self._shapelets = {taps: f"shapelet{i + 1}" for i, taps in enumerate(shapelets)}
        kinds = sorted({expr.params[2] for expr in distances})
        self._distances = {normalised: write_distance(out, normalised) for normalised in kinds}

        self._pooling.write_reset()
        self._write_advance(definition.channels, equations)
        self.operations = out.operations
        self._pooling.write_features()
        self._write_scores(definition)
        self._guarding.write_verdict()

        self.functions, self.helpers = out.functions, out.helpers
        self.tables = {name: list(map(float32_text, t)) for t, name in self._shapelets.items()}
        self.pools_size = self._pooling.size

    def _lay_out_past(self, distances: list[Expr]) -> None:
        windowed = {expr.args[0].params[0] for expr in distances}
        self._offsets: dict[int | str, int] = {}
        size = 0
        for source, lag in self._depths.items():
            # A channel keeps at least one sample, to repeat in a gap.
            depth = max(lag, 1) if isinstance(source, int) else lag
            if depth or source in windowed:
                self._offsets[source], size = size, size + depth + 1
        self.past_size = max(size, 1)

    def _position(self, source: int | str, lag: int) -> str:
        back = self._offsets[source] + lag
        return f"now - {back}" if back else "now"

    def _past(self, source: int | str, lag: int) -> Signal:
        return code(self._out.syntax.ring.format(self._position(source, lag)))

    def _write_advance(self, channels: Sequence[Channel], equations: list[Equation]) -> None:
        out, spans = self._out, _needed_spans(equations, self._features)
        equations = rewrite_system(equations, _distance_as_leaf)
        self._names: dict[int | str, str] = {
            index: f"x{index + 1}" if len(channels) > 1 else "x" for index in range(len(channels))
        }
        for name in spans:
            self._names[name] = name if _SAFE_NAME.fullmatch(name) else next(out.temporaries)
        summary = "Take sample n. A name such as y_3 stands for y[n-3]."
        roots = [equation.expr for equation in equations]
        with out.function("advance", "n now sample past pools", summary, roots):
            self._pooling.write_carry()
            out.operations = 0
            for index, details in enumerate(channels):
                if index in self._offsets:
                    self._write_input(index, details)
            for equation in equations:
                self._write_equation(equation, spans[equation.name])

    def _write_input(self, index: int, details: Channel) -> None:
        out, text = self._out, f"sample[{index}]"
        out.paragraph(f"Channel {index + 1}. A gap (NaN) repeats the value before it.")
        if details.offset:
            text = f"({text} - {float(details.offset)!r})"
        if details.exponent:
            text = out.syntax.scale.format(text, 2.0**-details.exponent)
        out.operations += bool(details.offset) + bool(details.exponent)
        new = out.declare(next(out.temporaries), code(out.syntax.to_float.format(text)))
        filled = if_at_most(new, new, new, self._past(index, 1))
        out.name(channel(index), out.spell(filled), self._names[index])
        x = code(self._names[index])
        self._guarding.write_update(index, new, x, self._past(index, 1))
        out.assign(self._past(index, 0), x)

    def _write_equation(self, equation: Equation, span: Span) -> None:
        out, name = self._out, self._names[equation.name]
        out.paragraph(re.sub(r"\W", "_", equation.name, flags=re.ASCII))
        windows = {
            i: window_of(f) for i, f in enumerate(self._features) if f.signal == equation.name
        }
        is_local = equation.name not in self._depths and set(windows.values()) == {span}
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
                for feature in windows:
                    self._pooling.write_update(feature, code(name))
                return
        out.remember(reference(equation.name), name)
        if equation.name in self._offsets:
            out.assign(self._past(equation.name, 0), code(name))
        for feature, window in windows.items():
            with out.during(window):
                self._pooling.write_update(feature, code(name))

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
                table = out.syntax.global_name.format(self._shapelets[taps])
                call = self._distances[normalised]
                out.name(expr, call(self._position(source, lag), dilation, table, taps))

    def _write_scores(self, definition: Definition) -> None:
        features = [code(f"features[{index}]") for index in range(len(self._features))]
        scores = definition.readout.scores(features)
        self._out.fill("read_scores", "features scores", "A score for each class.", scores)


def _distance_as_leaf(expr: Expr) -> Expr:
    """A distance reads the ring itself, so its argument needs no variable."""
    if expr.op != "distance":
        return expr
    return Expr("distance", (), (*expr.args[0].params, *expr.params))


def _needed_spans(equations: list[Equation], features: Sequence[Feature]) -> dict[str, Span]:
    """The samples at which each equation must be worked out. At the others, 0 will do."""
    wanted: dict[int | str, list[Span]] = {equation.name: [] for equation in equations}
    for feature in features:
        wanted[feature.signal].append(window_of(feature))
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
