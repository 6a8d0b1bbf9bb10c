"""The price of a whole model: its parts, and what a compiler makes of them together."""

import math
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence

from evots.language.costs.amounts import Cost
from evots.language.costs.items import integer_routines, kind_of, routines_of
from evots.language.costs.lowered import lowered
from evots.language.costs.parts import PartPrices
from evots.language.definition import Channel, Definition
from evots.language.expression import Expr, walk
from evots.language.fixed.arithmetic import NARROW
from evots.language.fixed.lowering import IntegerModel, Weights
from evots.language.functions import Equation
from evots.language.pools import Pair, pooled, signals_read
from evots.language.readouts import Linear, Readout, Split, Tree, tree_steps
from evots.language.schedule import ALWAYS, Kept, Span, kept_for, kept_in
from evots.language.stages import Stage, stages_of
from evots.language.system import needed_for

# Past this many features, or operations or results in a step, registers run out.
_FEW_FEATURES, _FEW_OPERATIONS, _FEW_RESULTS = 24, 12, 3
# Past this many, the compiler no longer copies features for the loop over classes.
_MANY_FEATURES = 64


class Prices(PartPrices):
    def of(self, definition: Definition) -> Cost:
        """The whole model, in whole numbers."""
        total = sum(self.parts(definition), Cost())
        return Cost(*map(math.ceil, (total.flash, total.ram, total.instructions)))

    def parts(self, definition: Definition) -> Iterator[Cost]:
        parts, shortest = pooled(definition.features), definition.shortest_series()
        stages = stages_of(definition.equations, signals_read(parts))
        channels = {i: definition.channels[i] for i in _channels_in(stages[0].equations)}
        periods = _periods(stages)
        # A series that gets a class is past these spans, so the compiler knows their lengths.
        spans = {(p.start, p.stop, periods[p.signal]) for p in parts}
        known = {s for s in spans if s[2] == 1 and s[1] is not None and s[1] <= shortest}

        yield self.fixed(len(definition.readout.labels)) + self._readout(definition.readout)
        if definition.events:
            yield self._once("spotting")
        if len(definition.features) <= 2 and len(definition.readout.labels) <= 3:
            yield self._once("arrays") * -1  # loops so short are unrolled, and need no stack
        yield from map(self.channel, channels.values())
        yield self._once("count") * sum(span[:2] != (0, None) for span in spans - known)
        if self.target.is_integer:
            integers = lowered(definition)
            stages, kept = integers.stages, kept_in(integers.features)
            features = [
                expr for expr in walk(integers.features)
                if not _is_worked_out(expr, _periods(stages), shortest)
            ]  # fmt: skip
            routines = integer_routines([*_nodes(stages), *features])
            yield self._reading_out(features)
            yield from self._integer_parts(integers, channels)
        else:
            kept = list(dict.fromkeys(one for part in parts for one in kept_for(part)))
            pairs = [f.op for f in definition.features if isinstance(f, Pair)]
            names = [*(f"pair_{op}" for op in pairs), *(part.pool for part in parts)]
            routines = set(routines_of([*names, *map(kind_of, _nodes(stages))]))
            routines |= {"double" for channel in channels.values() if channel.needs_double}
            yield from (self.pool(part.pool) for part in parts)
            yield from map(self.pair, pairs)
        yield self._linked(routines)
        kept = [one for one in kept if one.name != "count"]
        yield from self._spans(spans)
        yield from self._stepping(stages, kept, len(channels))

    def _spans(self, spans: Iterable[tuple[int, int | None, int]]) -> Iterator[Cost]:
        return (self._tests(*span) for span in spans)

    def _wanted(self, kept: Kept) -> Span:
        """The steps at which a statistic takes its signal."""
        return kept.span

    def _stepping(
        self, stages: Sequence[Stage], kept: Sequence[Kept], n_channels: int
    ) -> Iterator[Cost]:
        """The signals and their statistics."""
        is_integer, periods = self.target.is_integer, _periods(stages)
        wanted = [(one.signal, self._wanted(one)) for one in kept]
        wanted += [(name, ALWAYS) for stage in stages for name in stage.sources]
        fast = needed_for(stages[0].equations, (name for name, _ in wanted if periods[name] == 1))
        for stage in (Stage(1, tuple(fast)), *stages[1:]):
            yield self._stage(stage, wanted)
            size = sum(bool(expr.args) for expr in _nodes([stage]))
            yield self._item("crowded", self._load / stage.period) * max(size - _FEW_OPERATIONS, 0)
        read = len(_channels_in(fast))
        yield self._item("spilt_channel", self._load) * max(read - _FEW_RESULTS, 0)
        yield self._item("unread_channel", self._load) * (read - n_channels)
        yield from (self.statistic(one, periods[one.signal]) for one in kept)
        yield from self._reaching(kept, periods)
        # Results wait in registers, or on the stack, for the pools that come last.
        late = {one.signal for one in kept if self._wanted(one) != ALWAYS or not is_integer}
        for period, count in Counter(periods[name] for name in late).items():
            yield self._item("waiting", self._load / period) * max(count - _FEW_RESULTS, 0)
        yield from self._lone_distances(stages)

    def _reaching(self, kept: Sequence[Kept], periods: Mapping[str, int]) -> Iterator[Cost]:
        """A statistic costs more far into the state, or behind a pointer."""
        words, squared = 0, set[str]()
        for one in kept:
            rate = self._load / periods[one.signal] * self._share(one.span, periods[one.signal])
            words += 1 + self._is_long(one)
            if one.name == "squares":  # its spans share the product
                yield self._item("shared_square", rate) * -(one.signal in squared)
                squared.add(one.signal)
            yield self._item("far", rate) * (words > self.target.near_words)
            yield self._item("indirect", rate) * (self._open > 1)

    def _lone_distances(self, stages: Sequence[Stage]) -> Iterator[Cost]:
        """A routine with one caller is compiled for that caller's constants."""
        nodes = [(e, s.period) for s in stages for e in _nodes([s])]
        for kind in ("distance", "raw_distance"):
            calls = [(expr, period) for expr, period in nodes if kind_of(expr) == kind]
            for expr, period in calls * (len(calls) == 1):
                yield self._item("lone_tap", 1 / period) * -len(expr.params[0])

    def _integer_parts(
        self, model: IntegerModel, channels: Mapping[int, Channel]
    ) -> Iterator[Cost]:
        # No int16 is too far for a full channel. The others share a test.
        full = sum(model.inputs[index][1:] == (0, NARROW) for index in channels)
        yield self._item("gate", self._load) * -full
        yield self._item("shared_gate", self._load) * -max(len(channels) - full - 1, 0)
        yield self._long_frames(model)
        if isinstance(model.scores, Weights):
            yield self._once("tap_bit") * sum(model.scores.shifts)

    def _readout(self, readout: Readout) -> Cost:
        if isinstance(readout, Linear):
            count, rows = len(readout.gains), len(readout.biases)
            spilt = self._once("spilt_feature") * max(count - _FEW_FEATURES, 0) * (rows > 1)
            spilt -= self._once("uncopied_feature") * max(count - _MANY_FEATURES, 0) * (rows > 1)
            return self.feature(len(readout.labels)) * count + spilt
        steps = tree_steps(readout) if isinstance(readout, Tree) else [(0, None)]
        splits = sum(isinstance(node, Split) for _, node in steps)
        return self._once("choice") * (max(splits, 1) * len(readout.labels))


def _is_worked_out(expr: Expr, periods: Mapping[str, int], shortest: int) -> bool:
    """Whether a use of a count needs no code, as no series with a class is under `shortest`."""
    if expr.op not in ("reciprocal", "if4") or expr.args[0].op != "kept":
        return False
    kept = expr.args[0].params[0]
    edge = kept.span[1] if expr.op == "reciprocal" else kept.start + 1
    return kept.name == "count" and periods[kept.signal] == 1 and edge <= shortest


def _nodes(stages: Sequence[Stage]) -> Iterator[Expr]:
    return walk(equation.expr for stage in stages for equation in stage.equations)


def _periods(stages: Sequence[Stage]) -> dict[str, int]:
    return {equation.name: stage.period for stage in stages for equation in stage.equations}


def _channels_in(equations: Sequence[Equation]) -> list[int]:
    return sorted({e.params[0] for e in walk(q.expr for q in equations) if e.op == "input"})
