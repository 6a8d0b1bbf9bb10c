"""What a device keeps, and what it works out when. The code exports and their cost share this."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from evots.language.expression import Expr, walk
from evots.language.functions import Equation
from evots.language.operations import has_memory
from evots.language.pools import POOLS, SUM_BLOCK, SUMS, Feature
from evots.language.system import history

# Up to this lag, moving each past value along is quicker than indexing a ring.
LONGEST_SHIFT = 3
# The longest series for integer code, and for a model of short windows.
MOST_SAMPLES = 2**16 - 1

# The steps `start <= n < stop`.
Span = tuple[int, float]
ALWAYS: Span = (0, math.inf)


def span_of(start: int, stop: int | None) -> Span:
    return start, math.inf if stop is None else stop


@dataclass(frozen=True)
class Pace:
    """When decisions come: for a `window` once every `step`, or else for each `length` samples."""

    window: int | None = None
    step: int | None = None
    length: int | None = None

    @property
    def samples(self) -> int | None:
        """In one decision."""
        return self.window or self.length

    @property
    def interval(self) -> int | None:
        """From one decision to the next."""
        return (self.step or self.window) if self.window else self.length

    @property
    def overlap(self) -> int:
        """The most windows that are open at once."""
        return -(-self.window // (self.step or self.window)) if self.window else 1

    @property
    def is_brief(self) -> bool:
        """Whether each series ends before a sum needs its second part."""
        return self.window is not None and self.window <= SUM_BLOCK


class Kept(NamedTuple):
    """One running statistic of `language.pools`."""

    name: str
    signal: str
    start: int = 0
    stop: int | None = None
    threshold: float = 0.0

    @property
    def span(self) -> Span:
        return span_of(self.start, self.stop)

    def needs_two_parts(self, pace: Pace) -> bool:
        return self.name in SUMS and self.span[1] > SUM_BLOCK and not pace.is_brief


def kept_for(feature: Feature) -> list[Kept]:
    """The statistics that a pool reads, its `count` aside."""
    span = feature.signal, feature.start, feature.stop
    names = POOLS[feature.pool].statistics
    return [Kept(name, *span, feature.threshold * (name == "above")) for name in names]


def kept_leaf(kept: Kept) -> Expr:
    """What stands for a statistic in an expression."""
    return Expr("kept", (), (kept,))


def kept_in(exprs: Iterable[Expr]) -> list[Kept]:
    return [expr.params[0] for expr in walk(exprs) if expr.op == "kept"]


class Store(NamedTuple):
    """A signal's past: a ring whose size is a power of two, or values that move along."""

    size: int
    is_ring: bool


def stores_of(equations: Sequence[Equation], held: Iterable[int] = ()) -> dict[int | str, Store]:
    """For a system in core form. The `held` channels keep a sample, to repeat in a gap."""
    nodes = walk(equation.expr for equation in equations)
    windowed = {expr.args[0].params[0] for expr in nodes if has_memory(expr)}
    depths = history(equations)
    depths |= {index: max(depths.get(index, 0), 1) for index in held}
    stores = {}
    for source, depth in depths.items():
        if source in windowed or depth > LONGEST_SHIFT:
            stores[source] = Store(1 << (depth - (source not in windowed)).bit_length(), True)
        elif depth:
            stores[source] = Store(depth, False)
    return stores


class Panes(NamedTuple):
    """How overlapping windows share a span of a signal that runs on: their samples `start:stop`.

    Statistics are kept once, and start again every `step` samples from `start`. Where the span
    ends, they take in those of the `earlier` panes, in the order of the ring that holds them. The
    result then waits `late` steps for its window to end. A frame lies in the pane of its last
    sample, so a span has as many frames wherever it begins.
    """

    start: int
    stop: int
    earlier: int
    late: int

    @classmethod
    def of(cls, span: Span, period: int, pace: Pace) -> "Panes":
        assert pace.window and pace.step
        stop = int(min(span[1], pace.window // period)) * period
        start = min(span[0] * period, stop)
        earlier, late = (stop - start - 1) // pace.step, (pace.window - stop) // pace.step
        return cls(start, stop, earlier, late) if start < stop else cls(0, 0, 0, 0)


def fed_back(equations: Sequence[Equation]) -> set[str]:
    """The core equations whose past is read before their present is worked out."""
    waiting, found = {equation.name for equation in equations}, set[str]()
    for equation in equations:
        found |= waiting & history([equation]).keys()
        waiting.remove(equation.name)
    return found


def needed_spans(
    equations: Sequence[Equation], read: Iterable[tuple[str, Span]]
) -> dict[str, Span]:
    """The steps at which each equation must be worked out. At the others, 0 will do."""
    wanted: dict[int | str, list[Span]] = {equation.name: [] for equation in equations}
    for name, span in read:
        wanted.setdefault(name, []).append(span)
    reads = {equation.name: history([equation]) for equation in equations}
    done: set[str] = set()
    for name, sources in reads.items():
        done.add(name)
        # The pass below would come too late to an equation that an earlier one reads.
        for source in (sources.keys() - done) & reads.keys():
            wanted[source].append(ALWAYS)
    spans = {}
    for equation in reversed(equations):
        name = equation.name
        first = 0 if name in reads[name] else min(start for start, _ in wanted[name])
        first = max(first, equation.start)
        stop = max(first + 1, *(stop for _, stop in wanted[name]))
        for source, depth in reads[name].items():
            wanted.setdefault(source, []).append((first - depth, stop))
        # Anything else takes less time than asking whether it is needed.
        is_dear = any(map(has_memory, walk([equation.expr])))
        spans[name] = (first, stop) if is_dear else (equation.start, math.inf)
    return {equation.name: spans[equation.name] for equation in equations}
