"""The steps that run a model on a block of series, and the memory that they use.

Time goes in tiles that stay in the nearest cache. Each signal is pooled as soon as it is worked
out, and its buffer then goes to another. All that lasts from tile to tile is in the state.
"""

import math
from collections.abc import Callable, Iterable, Sequence
from typing import Any

import numpy as np

from evots.engine.batch import ENDLESS
from evots.engine.straight import features, inputs, signals
from evots.engine.straight.passes import Pass, Source
from evots.engine.straight.steps import Clock, Field, Step
from evots.engine.tallies import limits_of
from evots.engine.templates import tap_table
from evots.engine.vector import LINE, WIDTH
from evots.language.definition import Definition, Measurements
from evots.language.expression import TIME, Expr, channel, constant, walk
from evots.language.pools import Feature, Pair, pooled
from evots.language.readouts import Linear, Readout, Split, Tree, tree_steps
from evots.language.signal import Signal, as_expr

# The rows of results: 1 if a series is unusable, its class, and its scores and features.
VERDICT, CLASS, SCORES = range(3)
_TILE_FLOATS = 4096
_LINE_BYTES = 4 * LINE


class Plan:
    """`advancing` runs for each tile, and `finishing` after the last.

    Memory has the fast clock, the series, the buffers, and then the state, which begins at 0.
    """

    def __init__(self, model: Measurements, passes: Sequence[Pass], lanes: int) -> None:
        self._model, self.lanes, self._row = model, lanes, 4 * lanes
        self.advancing: list[Step] = []
        self.finishing: list[Step] = []
        self.size = 0
        self._clocks = {1: self._reserve(Clock.LENGTHS + self._row)}
        self.series = self._reserve(lanes * inputs.SERIES_BYTES)

        watched = sorted(model.channels_read())
        self._depths: dict[Source, int] = {c: model.channels[c].guard.stride for c in watched}
        for source, depth in (item for one in passes for item in one.depths.items()):
            self._depths[source] = max(self._depths.get(source, 0), depth)
        # A tile that was shorter than the history would spend its time on moving that.
        self._deepest = max(self._depths.values(), default=0)
        self.tile = max(_TILE_FLOATS // lanes, -(-self._deepest // LINE) * LINE)
        self._buffers = self._share_buffers(watched, passes)
        self._lane_bytes = 4 * self.tile + _LINE_BYTES
        self._by_lane = self._reserve(lanes * self._lane_bytes)
        n_scores, n_features = count_scores(model), len(model.features)
        self._spare = self._reserve((n_features + 1) * self._row)

        self.state = self.size
        self.results = self._reserve((SCORES + n_scores + n_features) * self._row)
        self._scores = self.results + SCORES * self._row
        self._features = self._scores + n_scores * self._row
        places = [self._features + index * self._row for index in range(n_features)]
        self._values: dict[Feature | Pair, int] = dict(zip(model.features, places, strict=True))
        self._histories = {
            source: self._reserve(depth * self._row) for source, depth in self._depths.items()
        }
        self._write(watched, passes, pooled(model.features))
        self._write_features(places)
        if isinstance(model, Definition):
            self._write_readout(model.readout, places)

    def _reserve(self, size: int) -> int:
        place, self.size = self.size, self.size + _in_lines(size)
        return place

    def _share_buffers(self, watched: Sequence[int], passes: Sequence[Pass]) -> dict[Source, int]:
        """Where row 0 of each source is. A vector may run past either end of a tile."""
        before = _in_lines(self._deepest * self._row)
        size = before + self.tile * self._row + 4 * WIDTH + _LINE_BYTES
        last_uses = {s: i for i, one in enumerate(passes) for s in (*one.names, *one.depths)}
        buffers: dict[Source, int] = {}
        free = [self._reserve(size) + before]
        # A channel that no pass reads is only checked, before the passes begin.
        buffers |= {index: free[0] for index in watched if index not in last_uses}
        for index, one in enumerate(passes):
            sources = dict.fromkeys([*one.depths, *one.names])
            for source in (source for source in sources if source not in buffers):
                buffers[source] = free.pop() if free else self._reserve(size) + before
            free += [buffers[source] for source in sources if last_uses[source] == index]
        return buffers

    def _advance(self, emit: Callable[..., None], *fields: Field, of: Iterable[Any] = ()) -> None:
        self.advancing.append(((emit, self.lanes, *of), fields))

    def _finish(self, emit: Callable[..., None], *fields: Field, of: Iterable[Any] = ()) -> None:
        self.finishing.append(((emit, self.lanes, *of), fields))

    def _write(self, watched: list[int], passes: Sequence[Pass], parts: Sequence[Feature]) -> None:
        for period in sorted({one.period for one in passes} - {1}):
            self._clocks[period] = self._reserve(Clock.LENGTHS + self._row)
            self._advance(inputs.tick, self._clocks[1], self._clocks[period], period)
        pools: dict[str, list[Feature]] = {}
        for part in sorted(parts, key=lambda part: part.pool):
            pools.setdefault(part.signal, []).append(part)
        read = {source for one in passes for source in one.depths}
        for index in (index for index in watched if index not in read):
            self._write_channel(index)
        waiting = read.intersection(watched)
        for one in passes:
            for source in one.depths:
                if isinstance(source, int) and source in waiting:
                    waiting.remove(source)
                    self._write_channel(source)
            clock = self._clocks[one.period]
            self._move_histories(one.names, clock, False)
            self._write_pass(one, clock)
            self._move_histories(one.names, clock, True)
            for part in (part for name in one.names for part in pools.get(name, ())):
                self._write_pool(part, clock)

    def _move_histories(self, sources: Iterable[Source], clock: int, is_kept: bool) -> None:
        for source in sources:
            if size := _in_lines(self._depths.get(source, 0) * self._row):
                fields = clock, self._buffers[source] - size, self._histories[source], size
                self._advance(signals.move_history, *fields, of=[is_kept])

    def _write_channel(self, index: int) -> None:
        own, clock, rows = self._model.channels[index], self._clocks[1], self._buffers[index]
        tallies = self._reserve(3 * self._row)
        most_missing, farthest, least_step, stride, most_still = limits_of(own)
        self._move_histories([index], clock, False)
        self._advance(
            inputs.scale, clock, self.series, index, self._by_lane if self.lanes > 1 else rows,
            self._lane_bytes, own.offset, math.ldexp(1, -own.exponent), of=[own.is_single],
        )  # fmt: skip
        if self.lanes > 1:
            self._advance(inputs.transpose, clock, self._by_lane, self._lane_bytes, rows)
        self._advance(inputs.fill_gaps, clock, rows, tallies)
        if not math.isnan(most_still):
            still = tallies + 2 * self._row
            self._advance(inputs.count_still, clock, rows, still, int(stride), least_step)
        self._move_histories([index], clock, True)
        verdict = self.results + VERDICT * self._row
        self._finish(inputs.judge, clock, tallies, verdict, most_missing, farthest, most_still)

    def _write_pass(self, one: Pass, clock: int) -> None:
        targets, expr = [self._buffers[name] for name in one.names], one.equations[0].expr
        if expr.op == "frames":
            source, state = self._buffers[expr.args[0].params[0]], self._reserve(2 * self._row)
            fields = self._clocks[1], source, targets[0], state, one.period, 1 / one.period
            self._advance(signals.frames, *fields)
            return
        for target in targets if one.first < one.start else ():
            self._advance(signals.clear, clock, target, one.start)

        def operand(leaf: Expr) -> Expr | list[Field]:
            source, lag = (leaf.args[0] if leaf.args else leaf).params
            place = self._buffers[source] - lag * self._row
            if leaf.op == "distance":
                taps, dilation, _ = leaf.params
                return [place, _floats(tap_table(taps)), len(taps), dilation * self._row]
            if source in one.names and lag <= signals.LONGEST_CARRIED:
                return Expr("own", (), (one.names.index(source), lag))
            return [place]

        shapes, operands = _shapes_of([
            Expr("if4", (TIME, constant(e.start - 1), constant(0), e.expr))
            if e.start > one.start else e.expr for e in one.equations
        ], operand)  # fmt: skip
        span = int(max(one.first, one.start)), int(min(one.stop, ENDLESS))
        self._advance(
            signals.equations, clock, *span, *targets, *operands, of=[shapes, one.has_feedback]
        )

    def _write_pool(self, part: Feature, clock: int) -> None:
        state = self._reserve(len(features.state_rows(part.pool)) * self._row)
        span = part.start, ENDLESS if part.stop is None else part.stop
        rows, threshold = self._buffers[part.signal], part.threshold
        self._advance(features.accumulate, clock, rows, state, *span, threshold, of=[part.pool])
        if part not in self._values:
            self._values[part] = self._reserve(self._row)
        numbers = *span, part.fallback + 0.0, part.floor
        self._finish(features.report, clock, state, self._values[part], *numbers, of=[part.pool])

    def _write_features(self, places: Sequence[int]) -> None:
        for feature, place in zip(self._model.features, places, strict=True):
            if isinstance(feature, Pair):
                parts = tuple(channel(self._values[part]) for part in feature.parts)
                self._write_formula(place, Expr(feature.op, parts))
            elif self._values[feature] != place:
                self._write_formula(place, channel(self._values[feature]))

    def _write_readout(self, readout: Readout, places: Sequence[int]) -> None:
        row = self._row
        # As formulas, thousands of weights or shares would be slow to compile.
        if isinstance(readout, Linear):
            count = len(readout.biases)
            self._finish(
                features.weigh, self._features, len(places), self._spare,
                self._features - count * row, count,
                _floats(np.column_stack([readout.centres, readout.gains])),
                _floats(np.column_stack([readout.biases, readout.weights])),
            )  # fmt: skip
        elif isinstance(readout, Tree):
            splits, shares = _tree_tables(readout)
            self._finish(
                features.descend, self._features, self._spare, self._scores, len(splits),
                len(readout.labels), _floats(splits), _floats(shares),
            )  # fmt: skip
        else:
            for index, score in enumerate(readout.scores([Signal(channel(p)) for p in places])):
                self._write_formula(self._scores + index * row, as_expr(score))
        best = self.results + CLASS * row
        self._finish(features.choose_class, self._scores, len(readout.labels), best)

    def _write_formula(self, target: int, expr: Expr) -> None:
        """Its channels are places."""
        shapes, operands = _shapes_of([expr], lambda leaf: [leaf.params[0]])
        self._finish(signals.formula, target, *operands, of=shapes)


def count_scores(model: Measurements) -> int:
    return len(model.readout.labels) if isinstance(model, Definition) else 0


def _tree_tables(tree: Tree) -> tuple[list[list[float]], list[Sequence[float]]]:
    splits: list[list[float]] = []
    shares: list[Sequence[float]] = []
    open_splits: list[list[float]] = []
    for _, node in tree_steps(tree):
        if node is None:
            open_splits.pop().append(len(shares))
        elif isinstance(node, Split):
            splits.append([len(shares), node.feature, node.threshold])
            open_splits.append(splits[-1])
            shares.append([0.0] * len(tree.labels))
        else:
            shares.append(node.shares)
    return splits, shares


def _shapes_of(
    exprs: Sequence[Expr], operand: Callable[[Expr], Expr | list[Field]]
) -> tuple[tuple[Expr, ...], list[Field]]:
    """`exprs` with numbered leaves, and those leaves' fields. Like shapes share a routine."""
    fields: list[Field] = []
    shapes: dict[Expr, Expr] = {TIME: TIME}

    def leaf(kind: str, own: Sequence[Field], *details: Any) -> Expr:
        fields.extend(own)
        return Expr(kind, (), (len(fields), *details))

    def shape(expr: Expr) -> Expr:
        if expr.op == "const":
            return leaf("number", expr.params)
        if expr not in shapes:
            own = operand(expr)
            kind = "shapelet" if expr.op == "distance" else "place"
            shapes[expr] = own if isinstance(own, Expr) else leaf(kind, own, *expr.params[2:])
        return shapes[expr]

    for expr in walk(exprs):
        if expr.args and expr.op != "distance":
            shapes[expr] = Expr(expr.op, tuple(map(shape, expr.args)))
    return tuple(map(shape, exprs)), fields


def _in_lines(size: int) -> int:
    return -(-size // _LINE_BYTES) * _LINE_BYTES


def _floats(values: Any) -> bytes:
    return (np.asarray(values, np.float32) + np.float32(0)).tobytes()  # as `constant`, without -0
