"""What a model costs on a microcontroller, worked out without a compiler.

A model's cost is the sum of its parts' prices, each paid once however often it is used. So a search
can price a candidate before it is a model.
"""

import math
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from evots.language.definition import Channel, Definition
from evots.language.expression import Expr, walk
from evots.language.functions import Equation
from evots.language.guard import stride_for
from evots.language.operations import TRANSCENDENTAL
from evots.language.pools import Feature, Pair, pooled, signals_read
from evots.language.readouts import Linear, Split, Tree, tree_steps
from evots.language.schedule import (
    ALWAYS,
    Kept,
    Pace,
    Span,
    fed_back,
    kept_for,
    needed_spans,
    shared_signals,
    stores_of,
)
from evots.language.stages import Stage, stages_of
from evots.language.system import needed_for
from evots.language.targets import target_named

# Taken for a model that does not know how long its series are.
_USUAL_LENGTH = 128
_ALIKE = {"sub": "add", "neg": "abs", "min": "max", "smallest": "largest"}
_ALIKE |= {name: "exp" for name in TRANSCENDENTAL if name != "log"}
# Exact sums need no origin, so a deviation shares them with a mean and an energy.
_IN_INTEGERS = {"drift": "total", "scatter": "squares"}
# The routines that an operation or a pool brings in.
_ROUTINES = {
    "div": ("div",), "sqrt": ("sqrt",), "log": ("log",), "exp": ("exp",),
    "distance": ("distance", "sqrt", "div"), "raw_distance": ("raw_distance", "sqrt"),
    "mean": ("mean",), "share_above": ("mean",), "deviation": ("deviation", "sqrt", "mean"),
    "log_energy": ("log_energy", "log"),
}  # fmt: skip


@dataclass(frozen=True, slots=True)
class Cost:
    """Bytes of linked flash, bytes of RAM with the stack, and instructions a sample.

    The instructions include each sample's share of the decisions. On an AVR they are cycles.
    """

    flash: float = 0
    ram: float = 0
    instructions: float = 0

    def __add__(self, other: "Cost") -> "Cost":
        return Cost(
            self.flash + other.flash, self.ram + other.ram, self.instructions + other.instructions
        )

    def __sub__(self, other: "Cost") -> "Cost":
        return self + other * -1

    def __mul__(self, times: float) -> "Cost":
        return Cost(self.flash * times, self.ram * times, self.instructions * times)

    def __str__(self) -> str:
        return (
            f"{self.flash:,.0f} B of flash, {self.ram:,.0f} B of RAM, "
            f"{self.instructions:,.0f} instructions a sample"
        )


class Prices:
    """The price of each part of a model, on one target and at one pace of decisions."""

    def __init__(self, target: str, pace: Pace) -> None:
        self.target, self.pace = target_named(target), pace
        self._length = pace.samples or _USUAL_LENGTH
        self._decisions = 1 / (pace.interval or _USUAL_LENGTH)
        # How many windows a sample lies in, on average.
        self._load = self._length * self._decisions

    def of(self, definition: Definition) -> Cost:
        """The whole model, in whole numbers."""
        total = sum(self._parts(definition), Cost())
        return Cost(*map(math.ceil, (total.flash, total.ram, total.instructions)))

    def fixed(self, n_classes: int) -> Cost:
        """What every model pays."""
        total = self._item("step", self._load) + self._once("decision") + self._words(4)
        if self.pace.interval != self.pace.samples:
            total += self._item("windows", 1) + self._item("window", self.pace.overlap)
        return total + self._once("class") * n_classes

    def channel(self, channel: Channel, is_guarded: bool = False) -> Cost:
        """Reading and guarding a channel. Until it `is_guarded`, the dearest guard is assumed."""
        total = self._item("channel", self._load) + self._words(3)
        if not is_guarded or channel.guard.most_still is not None:
            stride = channel.guard.stride if is_guarded else stride_for(self._length)
            total += self._item("stillness", self._load / stride) + self._words(2)
        if channel.offset and not channel.is_single and not self.target.is_integer:
            return total + self._item("double", self._load)
        return total + self._item("offset", self._load) * bool(channel.offset or channel.exponent)

    def signal(self, expr: Expr, is_shared: bool = False) -> Cost:
        """An expression of the channels, with its memory, but without its `routines`.

        It `is_shared` by overlapping windows if no pool starts before its `schedule.warm_ups`.
        """
        stages = stages_of([Equation("y", expr)], ["y"])
        return sum((self._stage(stage, None, is_shared) for stage in stages), Cost())

    def statistic(self, kept: Kept, period: int = 1) -> Cost:
        """One of `statistics`, of a signal that steps once in `period` samples."""
        rate = self._load / period * self._share(kept.span, period)
        is_long = (
            kept.name == "squares" if self.target.is_integer else kept.needs_two_parts(self.pace)
        )
        total = self._item(_ALIKE.get(kept.name, kept.name), rate)
        total += self._words(1 + is_long + (kept.name == "drift"))
        return total + self._once("second_part") if is_long else total

    def statistics(self, feature: Feature) -> list[Kept]:
        """What a pool keeps. Pools that keep the same statistic pay for it once."""
        names = _IN_INTEGERS if self.target.is_integer else {}
        return [kept._replace(name=names.get(kept.name, kept.name)) for kept in kept_for(feature)]

    def span(self, start: int, stop: int | None, period: int = 1) -> Cost:
        """Paid once for all the pools over these steps."""
        tests = (start > 0) + (stop is not None)
        return self._item("test", self._load / period) * tests + self._once("count")

    def pool(self, name: str) -> Cost:
        """Turning statistics into a pooled value, at each decision."""
        return self._once(f"read_{name if name in _ROUTINES else 'last'}")

    def pair(self, op: str) -> Cost:
        return self._once(f"pair_{op}")

    def feature(self, n_classes: int) -> Cost:
        """A feature's place in a linear readout, with its weights."""
        return self._once("feature") + self.weight() * (1 if n_classes == 2 else n_classes)

    def weight(self) -> Cost:
        return self._once("weight")

    def routines(self, names: Iterable[str]) -> Cost:
        """The flash and stack, paid once, for these operations and pools, such as "log"."""
        needed = {routine for name in names for routine in _ROUTINES.get(name, ())}
        return sum((self._item(f"{routine}_routine", 0) for routine in sorted(needed)), Cost())

    def _parts(self, definition: Definition) -> Iterable[Cost]:
        readout, parts = definition.readout, pooled(definition.features)
        fast, *slow = stages = stages_of(definition.equations, signals_read(parts))
        periods = {equation.name: stage.period for stage in stages for equation in stage.equations}
        kept = list(dict.fromkeys(one for part in parts for one in self.statistics(part)))
        pairs = [feature.op for feature in definition.features if isinstance(feature, Pair)]
        read = {e.params[0] for e in walk(q.expr for q in fast.equations) if e.op == "input"}
        channels = [definition.channels[index] for index in sorted(read)]
        nodes = walk(equation.expr for stage in stages for equation in stage.equations)

        yield self.fixed(len(readout.labels))
        yield self.routines({*map(_kind, nodes), *pairs, *(part.pool for part in parts)})
        yield from (self.channel(channel, is_guarded=True) for channel in channels)
        if any(channel.offset and not channel.is_single for channel in channels):
            yield self._item("double_routine", 0)
        shared = shared_signals(fast.equations, kept, self.pace)
        wanted = [(one.signal, one.span) for one in kept if one.signal not in shared]
        wanted += [(name, ALWAYS) for stage in slow for name in stage.sources]
        own = needed_for(fast.equations, (name for name, _ in wanted if periods[name] == 1))
        yield from (self._stage(stage, wanted) for stage in (Stage(1, tuple(own)), *slow))
        if shared:
            yield self._stage(Stage(1, tuple(needed_for(fast.equations, shared))), None, True)
            yield self._item("shared", self._load) * len(shared)
        yield from (self.statistic(one, periods[one.signal]) for one in kept)
        yield from (self.span(*s) for s in {(k.start, k.stop, periods[k.signal]) for k in kept})
        yield from (self.pool(part.pool) for part in parts)
        yield from map(self.pair, pairs)
        if isinstance(readout, Linear):
            yield (self._once("feature") + self.weight() * len(readout.biases)) * len(readout.gains)
        else:
            steps = tree_steps(readout) if isinstance(readout, Tree) else [(0, None)]
            splits = sum(isinstance(node, Split) for _, node in steps)
            yield self._once("choice") * (max(splits, 1) * len(readout.labels))

    def _stage(
        self, stage: Stage, wanted: Sequence[tuple[str, Span]] | None, is_shared: bool = False
    ) -> Cost:
        equations, period = stage.equations, stage.period
        rate = (1 if is_shared else self._load) / period
        spans = needed_spans(equations, wanted) if wanted else {}
        stores, looped = stores_of(equations), fed_back(equations)
        seen: set[Expr] = set()
        counts = Counter({("feedback", rate): len(looped)})
        for equation in equations:
            span = spans.get(equation.name, ALWAYS)
            own = rate * self._share(span, period)
            counts["test", rate] += (span[0] > 0) + (span[1] < math.inf)
            for expr in walk([equation.expr]):
                if expr in seen:
                    continue
                seen.add(expr)
                if expr.op in ("input", "ref"):
                    if expr.params[1] and stores[expr.params[0]].is_ring:
                        counts["ring", own] += 1
                    continue
                kind = _kind(expr)
                is_tuned = kind == "scale" and equation.name in looped
                counts["coefficient" if is_tuned else kind, own] += 1
                if expr.op == "distance":
                    counts[f"{kind}_tap", own] += len(expr.params[0])
        for store in stores.values():
            counts["ring" if store.is_ring else "shift", rate] += 1 if store.is_ring else store.size
        total = sum((self._item(*item) * count for item, count in counts.items()), Cost())
        words = sum(store.size for store in stores.values())
        if stage.sources:
            frame = self._item("frame_sum", self._load) + self._item("frame", rate)
            total += self._item("stage", self._load) + frame * len(stage.sources)
            words += 3 + 2 * len(stage.sources)
        return total + (Cost(ram=4 * words) if is_shared else self._words(words))

    def _share(self, span: Span, period: int) -> float:
        """Of a series' steps, those in `span`."""
        steps = max(self._length // period, 1)
        return max(min(span[1], steps) - span[0], 0) / steps

    def _words(self, count: int) -> Cost:
        """State that each open window has, and clears when it starts."""
        return (Cost(ram=4 * self.pace.overlap) + self._once("word")) * count

    def _once(self, item: str) -> Cost:
        return self._item(item, self._decisions)

    def _item(self, item: str, rate: float) -> Cost:
        flash, stack, instructions = self.target.prices[item]
        return Cost(flash, stack, instructions * rate)


def _kind(expr: Expr) -> str:
    if expr.op == "distance":
        return "distance" if expr.params[2] else "raw_distance"
    if expr.op == "mul" and any(arg.op == "const" for arg in expr.args):
        return "scale"
    return _ALIKE.get(expr.op, expr.op)


def cost(definition: Definition, target: str = "cortex-m4f", pace: Pace | None = None) -> Cost:
    return Prices(target, pace or Pace()).of(definition)
