"""A model's equations on the interpreter, which takes them as they are."""

import math
from collections.abc import Sequence

import numpy as np

from evots.data.series import SeriesSet
from evots.engine.batch import ENDLESS, Runner, Singles, Windows
from evots.engine.formulas import Formulas
from evots.engine.jit import in_threads
from evots.engine.lowering import lower_systems
from evots.engine.packing import Packed, scaling_table, unscaled
from evots.language.definition import Definition, Measurements
from evots.language.expression import Expr, channel, rewrite
from evots.language.pools import STATISTICS, Window, feature_values, watched_by
from evots.language.stages import Stage, stages_of
from evots.language.system import needed_for

# Floats that one thread packs at a time: few enough to stay in its cache.
_CHUNK = 2**16


def _runner(stage: Stage, names: Sequence[str]) -> Runner:
    return Runner(lower_systems([(needed_for(stage.equations, [name]), [name]) for name in names]))


class _Part:
    """One stage, with a program for each signal that is pooled, whatever its number of features."""

    def __init__(self, stage: Stage, fast: Stage, watched: Sequence[Window]) -> None:
        own: dict[str, list[Window]] = {equation.name: [] for equation in stage.equations}
        for window in watched:
            own.get(window.signal, []).append(window)
        own = {name: windows for name, windows in own.items() if windows}
        self.period, self.watched = stage.period, [w for windows in own.values() for w in windows]
        self.runner = _runner(stage, list(own))
        self.sources = _runner(fast, stage.sources) if stage.sources else None
        self.frame_scaling = unscaled(len(stage.sources))
        self.windows = Windows(
            np.cumsum([0, *map(len, own.values())]),
            np.array([(w.start, ENDLESS if w.stop is None else w.stop) for w in self.watched]),
            np.array([window.threshold for window in self.watched], np.float64),
        )

    def inputs(self, packed: Packed, threads: int = 1) -> Packed:
        if self.sources is None:
            return packed
        frames = self.sources.frames(packed, self.period, threads)
        return Packed(frames, self.frame_scaling, self.runner.lanes, self.runner.reach)


class Interpreted:
    """Gives features and, for a `Definition`, scores."""

    def __init__(self, model: Measurements) -> None:
        watched = watched_by(model.features)
        fast, *slow = stages = stages_of(model.equations, (window.signal for window in watched))
        is_pooled = not {e.name for e in fast.equations}.isdisjoint(w.signal for w in watched)
        self._parts = [_Part(stage, fast, watched) for stage in (stages if is_pooled else slow)]
        first = [part.sources or part.runner for part in self._parts]
        self._lanes = max([runner.lanes for runner in first], default=1)
        self._reach = max([runner.reach for runner in first], default=0)
        self._channels = sorted({index for runner in first for index in runner.channels_read()})
        self._scaling, self._n_features = scaling_table(model.channels), len(model.features)
        self._n_rows = len(watched) * len(STATISTICS)

        rows = {w: row for row, w in enumerate(w for part in self._parts for w in part.watched)}

        def in_engine_order(expr: Expr) -> Expr:
            if expr.op != "input":
                return expr
            window, statistic = divmod(expr.params[0], len(STATISTICS))
            return channel(rows[watched[window]] * len(STATISTICS) + statistic)

        if isinstance(model, Definition):
            exprs = [expr for exprs in model.readout_expressions() for expr in exprs]
        else:
            exprs = [value.expr for value in feature_values(model.features)]
        self._readout = Formulas(rewrite(exprs, in_engine_order))

    def outputs(self, series: SeriesSet, threads: int = 1) -> tuple[Singles, Singles]:
        """The features and the class scores, each with a row for each series."""
        lanes = self._lanes
        if len(series) <= lanes:
            return self._split(self._evaluate(series, threads))
        order = (-series.lengths).argsort(kind="stable")
        per_series = (series.lengths.mean() + self._reach) * series.n_channels + self._n_rows
        n_chunks = math.ceil(len(series) * per_series / _CHUNK)
        n_chunks += -n_chunks % threads if n_chunks > 1 else 0
        size = math.ceil(len(series) / n_chunks / lanes) * lanes
        chunks = [series.take(order[first : first + size]) for first in range(0, len(order), size)]
        in_order = np.hstack(in_threads(self._evaluate, chunks, min(threads, len(chunks))))
        out = np.empty_like(in_order)
        out[:, order] = in_order
        return self._split(out)

    def _evaluate(self, series: SeriesSet, threads: int = 1) -> Singles:
        packed = Packed(series, self._scaling, self._lanes, self._reach, self._channels)
        found = [
            p.runner.statistics(p.inputs(packed, threads), p.windows, threads) for p in self._parts
        ]
        return self._read(found, len(series))

    def _read(self, parts: list[Singles], count: int) -> Singles:
        if len(parts) != 1:  # a tree that is one leaf has none
            parts = [np.concatenate([np.empty((0, len(STATISTICS), count), np.float32), *parts])]
        table: Singles = self._readout(parts[0].reshape(1, self._n_rows, count))[0]
        return table

    def _split(self, table: Singles) -> tuple[Singles, Singles]:
        return table[: self._n_features].T, table[self._n_features :].T


def signals_of(model: Measurements, name: str, series: SeriesSet) -> list[Singles]:
    """The equation called `name` at every step of each series."""
    stages = stages_of(model.equations, [name])
    part = _Part(stages[-1], stages[0], [Window(name, 0, None, 0)])
    first = part.sources or part.runner
    packed = Packed(series, scaling_table(model.channels), first.lanes, first.reach)
    return part.runner.signals(part.inputs(packed))
