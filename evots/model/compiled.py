"""A definition made ready for the engine."""

import math
from collections.abc import Sequence

import numpy as np

from evots.data.series import SeriesSet
from evots.engine.batch import ENDLESS, Floats, Runner
from evots.engine.formulas import Formulas
from evots.engine.jit import in_threads
from evots.engine.lowering import lower_systems
from evots.engine.packing import Packed, scaling_table
from evots.engine.streaming import Running
from evots.language.definition import Channel, Definition
from evots.language.expression import constant
from evots.language.pools import STATISTICS, Feature
from evots.language.system import Equation, name_loops, needed_for
from evots.model.guarding import Inspector

# Floats that one thread packs at a time: few enough to stay in its cache.
_CHUNK = 2**16


class Compiled:
    def __init__(self, definition: Definition) -> None:
        equations, features = definition.equations, definition.features
        self._n_features = len(features)
        if not features:  # a tree that is one leaf; the engine needs something to run
            equations, features = (Equation("y", constant(0)),), (Feature("y"),)
        self.inspector = Inspector(definition)
        self._scaling = scaling_table(definition.channels)
        self._readout = Formulas([e for exprs in definition.readout_expressions() for e in exprs])
        systems = [(needed_for(equations, [f.signal]), [f.signal]) for f in features]
        self._runner = Runner(lower_systems(systems))
        windows = [(f.start, ENDLESS if f.stop is None else f.stop) for f in features]
        self._windows = np.array(windows, np.int64).reshape(-1, 1, 2)
        self._thresholds = np.array([f.threshold for f in features], np.float64).reshape(-1, 1)

    def outputs(self, series: SeriesSet, threads: int = 1) -> tuple[Floats, Floats]:
        """The features and the class scores, each with a row for each series."""
        lanes = self._runner.lanes
        if len(series) <= lanes:
            return self._split(self._evaluate(series, threads))
        order = (-series.lengths).argsort(kind="stable")
        per_series = (series.lengths.mean() + self._runner.reach) * series.n_channels
        per_series += self._n_features * len(STATISTICS)
        n_chunks = math.ceil(len(series) * per_series / _CHUNK)
        n_chunks += -n_chunks % threads if n_chunks > 1 else 0
        size = math.ceil(len(series) / n_chunks / lanes) * lanes
        chunks = [series.take(order[first : first + size]) for first in range(0, len(order), size)]
        in_order = np.hstack(in_threads(self._evaluate, chunks, min(threads, len(chunks))))
        out = np.empty_like(in_order)
        out[:, order] = in_order
        return self._split(out)

    def start(self) -> Running:
        return Running(self._runner, self._scaling, self._windows, self._thresholds)

    def outputs_so_far(self, running: Running) -> tuple[Floats, Floats]:
        return self._split(self._readout(running.statistics)[0])

    def _evaluate(self, series: SeriesSet, threads: int = 1) -> Floats:
        packed = Packed(series, self._scaling, self._runner.lanes, self._runner.reach)
        statistics = self._runner.statistics(packed, self._windows, self._thresholds, threads)
        table: Floats = self._readout(statistics.reshape(1, -1, len(series)))[0]
        return table

    def _split(self, table: Floats) -> tuple[Floats, Floats]:
        return table[: self._n_features].T, table[self._n_features :].T


def signals_of(
    equations: Sequence[Equation], name: str, series: SeriesSet, channels: Sequence[Channel]
) -> list[Floats]:
    """The equation called `name` at every sample of each series."""
    runner = Runner(lower_systems([(needed_for(name_loops(equations), [name]), [name])]))
    return runner.signals(Packed(series, scaling_table(channels), runner.lanes, runner.reach))
