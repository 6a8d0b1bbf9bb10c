"""What a model costs on a microcontroller, worked out without a compiler.

A model's cost is nearly all the sum of its parts' prices, each paid once however often it is used.
So a search can price a candidate before it is a model.
"""

import math
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass

from evots.language.definition import Channel, Definition
from evots.language.expression import Expr, walk
from evots.language.fixed.arithmetic import NARROW
from evots.language.fixed.signals import input_of
from evots.language.functions import Equation
from evots.language.operations import IN_FLOAT64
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
# The statistics that an M0+ reaches in one instruction.
_NEAR_WORDS = 28
_ALIKE = {"sub": "add", "neg": "abs", "min": "max", "smallest": "largest"}
_ALIKE |= dict.fromkeys(IN_FLOAT64, "exp")
# Exact sums need no origin, so a deviation shares them with a mean and an energy.
_IN_INTEGERS = {"drift": "total", "scatter": "squares"}
# The routines that an operation or a pool brings in.
_ROUTINES = {
    "div": ("div", "long"), "sqrt": ("sqrt",), "log": ("log",), "exp": ("exp",),
    "distance": ("distance", "sqrt", "div", "long"),
    "raw_distance": ("raw_distance", "sqrt", "long"),
    "mean": ("mean", "long"), "share_above": ("mean", "long"), "pair_mul": ("long",),
    "deviation": ("deviation", "sqrt", "mean", "long"), "log_energy": ("log_energy", "log", "long"),
    "pair_div": ("div", "long"),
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

    def words(self, target: str) -> str:
        work = "cycles" if target == "avr" else "instructions"
        return (
            f"{self.flash:,.0f} B of flash, {self.ram:,.0f} B of RAM, "
            f"{self.instructions:,.0f} {work} a sample"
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
        total = sum(self.parts(definition), Cost())
        return Cost(*map(math.ceil, (total.flash, total.ram, total.instructions)))

    def fixed(self, n_classes: int) -> Cost:
        """What every model pays."""
        total = self._item("step", self._load) + self._once("decision") + self._words(2)
        if not self.pace.is_brief and not self.target.is_integer:
            total += self._item("carry", self._load) + self._words(1)
        if self.pace.interval != self.pace.samples:
            total += self._item("windows", 1) + self._item("window", self.pace.overlap)
        return total + self._once("class") * n_classes

    def channel(self, channel: Channel) -> Cost:
        """Reading a channel, and its guard. A search gives it `guard.lean_guard` first."""
        total = self._item("channel", self._load) + self._words(0 if self.target.is_integer else 2)
        total += self._item("gate", self._load)
        if channel.guard.most_still is not None:
            total += self._item("stillness", self._load / channel.guard.stride) + self._words(2)
        if channel.needs_double and not self.target.is_integer:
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
        """Paid once for these operations and pools, such as "log", "deviation" or "pair_div"."""
        return sum(map(self.routine, routines_of(names)), Cost())

    def routine(self, name: str) -> Cost:
        if self.target.is_integer and name == "exp":
            raise ValueError(f"{', '.join(IN_FLOAT64)} have no integer form: choose cortex-m4f.")
        return self._item(f"{name}_routine", 0)

    def frame(self, period: int) -> Cost:
        """One more signal's frames in a slow stage."""
        frame = self._item("frame_sum", self._load) + self._item("frame", self._load / period)
        return frame + self._words(2)

    def parts(self, definition: Definition) -> Iterable[Cost]:
        readout, parts = definition.readout, pooled(definition.features)
        fast, *slow = stages = stages_of(definition.equations, signals_read(parts))
        periods = {equation.name: stage.period for stage in stages for equation in stage.equations}
        kept = list(dict.fromkeys(one for part in parts for one in self.statistics(part)))
        pairs = [f.op for f in definition.features if isinstance(f, Pair)]
        read = {e.params[0] for e in walk(q.expr for q in fast.equations) if e.op == "input"}
        channels = [definition.channels[index] for index in sorted(read)]
        nodes = walk(equation.expr for stage in stages for equation in stage.equations)

        yield self.fixed(len(readout.labels))
        yield self.routines(
            {*map(kind_of, nodes), *(f"pair_{op}" for op in pairs), *(p.pool for p in parts)}
        )
        yield from map(self.channel, channels)
        if any(channel.needs_double for channel in channels):
            yield self._item("double_routine", 0)
        shared = shared_signals(fast.equations, kept, self.pace)
        wanted = [(one.signal, one.span) for one in kept if one.signal not in shared]
        wanted += [(name, ALWAYS) for stage in slow for name in stage.sources]
        own = needed_for(fast.equations, (name for name, _ in wanted if periods[name] == 1))
        yield from (self._stage(stage, wanted) for stage in (Stage(1, tuple(own)), *slow))
        if shared:
            yield self._stage(Stage(1, tuple(needed_for(fast.equations, shared))), None, True)
            yield self._item("shared", self._load) * len(shared)
        if self.target.is_integer:
            yield from self._integer_parts(definition, stages, kept, read)
        if self.pace.overlap > 1:
            yield self._item("indirect", self._load) * len(kept)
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

    def _integer_parts(
        self, definition: Definition, stages: Sequence[Stage], kept: Sequence[Kept], read: set[int]
    ) -> Iterable[Cost]:
        """What depends on the data's size and on the whole model, so that no part has its price."""
        bounds: dict[int | str, float] = dict.fromkeys(read, NARROW / 16)
        if definition.ranges:
            for index in read:
                channel = definition.channels[index]
                bounds[index] = input_of(channel, *definition.ranges.channels[index]).limit
        is_full = [bounds[i] == NARROW and not definition.channels[i].offset for i in read]
        yield self._item("gate", self._load) * -sum(is_full)  # no int16 is too far for these
        summed = {one.signal for one in kept if one.name in ("total", "squares")}
        for stage in stages:
            for equation in stage.equations:
                bound = bounds[equation.name] = _rough_bound(equation.expr, bounds, stage.period)
                if bound > NARROW and equation.name in summed:
                    yield self._item("narrow", self._load / stage.period)
        words = len(kept) + sum(one.name == "squares" for one in kept)
        yield self._item("far", self._load) * max(words - _NEAR_WORDS, 0)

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
                kind = kind_of(expr)
                is_tuned = kind == "scale" and equation.name in looped
                counts["coefficient" if is_tuned else kind, own] += 1
                if expr.op == "distance":
                    counts[f"{kind}_tap", own] += len(expr.params[0])
        for store in stores.values():
            counts["ring" if store.is_ring else "shift", rate] += 1 if store.is_ring else store.size
        total = sum((self._item(*item) * count for item, count in counts.items()), Cost())
        words = sum(store.size for store in stores.values())
        if stage.sources:
            total += self._item("stage", self._load) + self.frame(period) * len(stage.sources)
            if self.target.is_integer and (powers := counts["log", rate]):
                total += self._item("quiet", self._load) * powers + self._words(2 * powers)
            words += 3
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


def _rough_bound(root: Expr, bounds: Mapping[int | str, float], period: int) -> float:
    """About how large an integer signal can be. `language.fixed` knows, but takes longer."""
    found: dict[Expr, float] = {}
    for expr in walk([root]):
        args, kind = [found[arg] for arg in expr.args], kind_of(expr)
        if kind == "ref" or (kind == "input" and period == 1):
            found[expr] = bounds.get(expr.params[0], math.inf)
        elif kind in ("add", "abs", "scale", "const"):
            found[expr] = sum(args)
        elif kind in ("max", "if4"):
            found[expr] = max(*args[-2:], 1)
        else:
            found[expr] = {"mul": math.prod(args), "sqrt": 1, "distance": 1}.get(kind, math.inf)
    return found[root]


def routines_of(names: Iterable[str]) -> list[str]:
    return sorted({routine for name in names for routine in _ROUTINES.get(name, ())})


def kind_of(expr: Expr) -> str:
    if expr.op == "distance":
        return "distance" if expr.params[2] else "raw_distance"
    if expr.op == "mul" and any(arg.op == "const" for arg in expr.args):
        return "scale"
    return _ALIKE.get(expr.op, expr.op)


def cost(definition: Definition, target: str = "cortex-m4f", pace: Pace | None = None) -> Cost:
    return Prices(target, pace or Pace()).of(definition)
