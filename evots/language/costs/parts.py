"""The price of each part of a model, which a search can add up."""

import math
from collections import Counter
from collections.abc import Iterable, Sequence

from evots.language.costs.amounts import Cost
from evots.language.costs.items import (
    ALIKE,
    DEEPEST_FIRST,
    ROUTINES,
    Count,
    items_of,
    routines_of,
)
from evots.language.costs.lowered import lowered_alone
from evots.language.definition import Channel
from evots.language.expression import Expr, channel, walk
from evots.language.fixed.lowering import IntegerModel
from evots.language.functions import Equation
from evots.language.operations import IN_FLOAT64
from evots.language.pools import Feature
from evots.language.schedule import (
    ALWAYS,
    Kept,
    Pace,
    Span,
    kept_for,
    needed_spans,
    stores_of,
)
from evots.language.stages import Stage, stages_of
from evots.language.targets import target_named

# Taken for a model that does not know how long its series are.
_USUAL_LENGTH = 128
# Exact sums need no origin, so a deviation shares them with a mean and an energy.
_IN_INTEGERS = {"drift": "total", "scatter": "squares"}
_IN_PAIRS = {"sub": ("add",), "mul": ("product",), "div": ("quotient",)}
# What a part costs that integers cannot express.
_PROHIBITIVE = Cost(1e9, 1e9, 1e9)


class PartPrices:
    """On one target, and at one pace of decisions."""

    def __init__(self, target: str, pace: Pace) -> None:
        self.target, self.pace = target_named(target), pace
        self._length = pace.samples or _USUAL_LENGTH
        self._decisions = 1 / (pace.interval or _USUAL_LENGTH)
        # How many windows a sample lies in, on average.
        self._load = self._length * self._decisions
        self._open = pace.overlap  # the windows that each have signals of their own
        self._pools: dict[str, Cost] = {}

    def fixed(self, n_classes: int) -> Cost:
        """What every model pays."""
        total = self._item("step", self._load) + self._once("decision") + self._words(2)
        total += self._pacing() + self._behind_pointer("step")
        return total + self._once("class") * n_classes + self._once("rows") * (n_classes > 2)

    def channel(self, channel: Channel) -> Cost:
        """Reading a channel, and its guard. A search gives it `guard.lean_guard` first."""
        total = self._reading(channel, self._load) + self._words(0 if self.target.is_integer else 2)
        total += self._behind_pointer("channel")
        if channel.guard.most_still is not None:
            total += self._item("stillness", self._load / channel.guard.stride) + self._words(2)
        return total

    def signal(self, expr: Expr) -> Cost:
        """An expression of the channels, with its memory, but without its `routines`."""
        try:
            integers = lowered_alone(expr) if self.target.is_integer else None
        except ValueError:
            return _PROHIBITIVE
        stages = integers.stages if integers else stages_of([Equation("y", expr)], ["y"])
        total = sum((self._stage(stage, None) for stage in stages), Cost())
        return total + self._long_frames(integers) if integers else total

    def statistic(self, kept: Kept, period: int = 1) -> Cost:
        """One of `statistics`, of a signal that steps once in `period` samples."""
        rate, is_long = self._load / period * self._share(kept.span, period), self._is_long(kept)
        total = self._item(ALIKE.get(kept.name, kept.name), rate)
        total += self._words(1 + is_long + (kept.name == "drift"))
        return total + self._once("second_part") if is_long else total

    def statistics(self, feature: Feature) -> list[Kept]:
        """What a pool keeps. Pools that keep the same statistic pay for it once."""
        names = _IN_INTEGERS if self.target.is_integer else {}
        return [kept._replace(name=names.get(kept.name, kept.name)) for kept in kept_for(feature)]

    def span(self, start: int, stop: int | None, period: int = 1) -> Cost:
        """Paid once for all the pools over these steps."""
        total = self._tests(start, stop, period) + self._once("reciprocal")
        return total + self._once("count") * (start > 0 or stop is not None)

    def pool(self, name: str) -> Cost:
        """Turning statistics into a pooled value, at each decision."""
        if not self.target.is_integer:
            return self._once(f"read_{name if name in ROUTINES else 'last'}")
        if name not in self._pools:
            nodes = walk(lowered_alone(channel(0), name).features)
            self._pools[name] = self._reading_out(e for e in nodes if e.op != "reciprocal")
        return self._pools[name]

    def pair(self, op: str) -> Cost:
        names = _IN_PAIRS[op] if self.target.is_integer else (f"pair_{op}",)
        return sum(map(self._once, names), Cost())

    def feature(self, n_classes: int) -> Cost:
        """A feature's place in a linear readout, with its weights."""
        if n_classes == 2:
            return self._once("feature") + self.weight()
        return self._once("feature") + self._once("held_feature") + self.weight() * n_classes

    def weight(self) -> Cost:
        return self._once("weight")

    def routines(self, names: Iterable[str]) -> Cost:
        """Paid once for these operations and pools, such as "log", "deviation" or "pair_div"."""
        return self._linked(routines_of(names))

    def routine(self, name: str) -> Cost:
        if self.target.is_integer and name == "exp":
            raise ValueError(f"{', '.join(IN_FLOAT64)} have no integer form: choose cortex-m4f.")
        return self._item(f"{name}_routine", 0)

    def frame(self, period: int) -> Cost:
        """One more signal's frames in a slow stage."""
        frame = self._item("frame_sum", self._load) + self._item("frame", self._load / period)
        return frame + self._words(1 if self.target.is_integer else 2)

    def _pacing(self) -> Cost:
        """Keeping count of the samples and the windows."""
        total = Cost()
        if not self.pace.is_brief and not self.target.is_integer:
            total += self._item("carry", self._load) + self._words(1)
        if self.pace.interval != self.pace.samples:
            total += self._item("windows", 1) + self._item("window", self.pace.overlap)
        return total

    def _tests(self, start: int, stop: int | None, period: int) -> Cost:
        """Whether a step is in a span."""
        share, tests = 1 / period, (start > 0) + (stop is not None)
        total = self._item("test", self._load * share) * tests
        return total + self._behind_pointer("span", share) * bool(tests)

    def _behind_pointer(self, item: str, share: float = 1) -> Cost:
        """What an item costs more in a loop over windows, if it runs at this share of the steps."""
        return self._item(f"looped_{item}", self._load * share) * (self._open > 1)

    def _linked(self, routines: Iterable[str]) -> Cost:
        """They take turns on the stack, so only the deepest counts there."""
        found = [self.routine(name) for name in sorted(routines, key=DEEPEST_FIRST.index)]
        return Cost(sum(one.flash for one in found), found[0].ram if found else 0)

    def _reading(self, channel: Channel, rate: float) -> Cost:
        total = self._item("channel", rate) + self._item("gate", rate)
        if channel.needs_double and not self.target.is_integer:
            return total + self._item("double", rate)
        scales = bool(channel.exponent) and not self.target.is_integer
        return total + self._item("offset", rate) * (bool(channel.offset) + scales)

    def _reading_out(self, nodes: Iterable[Expr]) -> Cost:
        return self._counted((c for e in nodes for c in items_of(e, True)), self._decisions)

    def _long_frames(self, model: IntegerModel) -> Cost:
        total = Cost()
        for period, _ in model.frame_shifts:
            total += self._item("long_sum", self._load) + self._words(1)
            total += self._item("long_frame", self._load / period)
        return total

    def _is_long(self, kept: Kept) -> bool:
        return kept.name == "squares" if self.target.is_integer else kept.needs_two_parts(self.pace)

    def _stage(self, stage: Stage, wanted: Sequence[tuple[str, Span]] | None) -> Cost:
        equations, period = stage.equations, stage.period
        rate = self._load / period
        spans = needed_spans(equations, wanted) if wanted else {}
        stores, seen, total = stores_of(equations), set[Expr](), Cost()
        for equation in equations:
            span, counts = spans.get(equation.name, ALWAYS), list[Count]()
            for expr in (e for e in walk([equation.expr]) if e not in seen):
                if span == ALWAYS or not expr.args:  # what a test encloses is of no use after it
                    seen.add(expr)
                counts += items_of(expr, self.target.is_integer)
                if expr.op in ("input", "ref") and expr.params[1]:
                    counts.append(("ring", stores[expr.params[0]].is_ring))
            total += self._counted(counts, rate * self._share(span, period))
            total += self._counted([("test", (span[0] > 0) + (span[1] < math.inf))], rate)
        moves = [("ring", 1) if s.is_ring else ("shift", s.size) for s in stores.values()]
        total += self._counted(moves, rate)
        words = sum(store.size for store in stores.values())
        if stage.sources:
            total += self._framing() + self.frame(period) * len(stage.sources)
        return total + self._words(words)

    def _framing(self) -> Cost:
        """Paid once for a slow stage."""
        words = 2 if self.target.is_integer or self.pace.is_brief else 3
        return self._item("stage", self._load) + self._behind_pointer("stage") + self._words(words)

    def _share(self, span: Span, period: int) -> float:
        """Of a series' steps, those in `span`."""
        steps = max(self._length // period, 1)
        return max(min(span[1], steps) - span[0], 0) / steps

    def _words(self, count: int) -> Cost:
        """State that each open window has, and clears when it starts."""
        return (Cost(ram=4 * self.pace.overlap) + self._once("word")) * count

    def _counted(self, counts: Iterable[Count], rate: float) -> Cost:
        totals = Counter[str]()
        for item, count in counts:
            totals[item] += count  # type: ignore[assignment]
        return sum((self._item(item, rate) * count for item, count in totals.items()), Cost())

    def _once(self, item: str) -> Cost:
        return self._item(item, self._decisions)

    def _item(self, item: str, rate: float) -> Cost:
        flash, stack, instructions = self.target.prices[item]
        return Cost(flash, stack, instructions * rate)
