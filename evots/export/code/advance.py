"""One step of a stage's equations as statements."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence

from evots.export.code.distance import Shapelets
from evots.export.code.memory import Array, Past
from evots.export.code.writer import Writer, code
from evots.language.expression import Expr, channel, reference, walk
from evots.language.functions import Equation
from evots.language.schedule import ALWAYS, Span, needed_spans
from evots.language.signal import Signal
from evots.language.system import rewrite_system

# Such a name is no word of C or Python, no input (x) and no temporary (v).
_SAFE_NAME = re.compile(r"y|[a-uwyz][0-9]+")

# The signal's name, the steps in which it is taken, and what writes the taking of a value.
Reader = tuple[str, Span, Callable[[Signal], None]]


class Advance:
    def __init__(
        self, equations: Sequence[Equation], n_channels: int, held: Iterable[int], past: Array,
        shapelets: Shapelets, out: Writer,
    ) -> None:  # fmt: skip
        self._equations, self._shapelets, self._out = equations, shapelets, out
        self.past = Past(equations, held, past, out)
        self._written = rewrite_system(equations, _distance_as_leaf)
        self.roots = [equation.expr for equation in self._written]
        self._nodes = set(walk(self.roots))
        self.names: dict[int | str, str] = {
            index: f"x{index + 1}" if n_channels > 1 else "x" for index in range(n_channels)
        }
        for name in (equation.name for equation in equations):
            self.names[name] = name if _SAFE_NAME.fullmatch(name) else next(out.temporaries)

    def keep_channel(self, index: int) -> None:
        """The variable of its name now holds the channel's present."""
        self._out.remember(channel(index), self.names[index])
        if index in self.past:
            self.past.store(index, self.names[index])
        elif self._out.syntax.is_integer and channel(index) not in self._nodes:
            self._out.statement(f"(void){self.names[index]}")  # its terms cancelled

    def write(self, readers: Sequence[Reader]) -> None:
        """The readers come last, so that those of one span share its test."""
        out = self._out
        spans = needed_spans(self._equations, (reader[:2] for reader in readers))
        at_once, by_span = defaultdict(list), defaultdict(list)
        for name, span, take in readers:
            # A chip without floats has too few registers to hold each result until the end.
            if out.syntax.is_integer and span == ALWAYS and name in spans:
                at_once[name].append(take)
            else:
                by_span[span].append((name, take))
        for equation in self._written:
            self._write_equation(equation, spans[equation.name])
            for take in at_once[equation.name]:
                take(Signal(reference(equation.name)))
        if by_span:
            out.paragraph("Take the results.")
        for span in sorted(by_span):
            with out.during(span):
                for name, take in by_span[span]:
                    take(Signal(reference(name)))

    def _write_equation(self, equation: Equation, span: Span) -> None:
        out, name = self._out, self.names[equation.name]
        out.paragraph(re.sub(r"\W", "_", equation.name, flags=re.ASCII))
        leaves = [expr for expr in walk([equation.expr]) if not expr.args]
        for expr in leaves:
            if expr.op in ("input", "ref") and expr.params[1]:
                self.past.recall(expr, self.names[expr.params[0]])
        if span != ALWAYS:
            out.declare(name, 0)
        with out.during(span):
            for expr in leaves:
                if expr.op == "distance" and not out.knows(expr):
                    source, lag, *details = expr.params
                    out.name(expr, self._shapelets.call(*self.past.ring(source), lag, *details))
            if span == ALWAYS:
                out.declare(name, Signal(equation.expr))
            else:
                out.assign(code(name), Signal(equation.expr))
        out.remember(reference(equation.name), name)
        if equation.name in self.past:
            self.past.store(equation.name, name)


def _distance_as_leaf(expr: Expr) -> Expr:
    """A distance reads the ring itself, so its argument needs no variable."""
    if expr.op != "distance":
        return expr
    return Expr("distance", (), (*expr.args[0].params, *expr.params))
