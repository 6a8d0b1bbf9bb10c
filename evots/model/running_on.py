"""A model whose signals run on through a recording, while its windows only pool them."""

from collections.abc import Sequence
from functools import lru_cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from evots.data.series import SeriesSet
from evots.engine.batch import Singles
from evots.engine.flow import Flow, frames_of
from evots.engine.formulas import Formulas
from evots.engine.holding import Holder, count_marks
from evots.engine.panes import pool
from evots.language.definition import Definition
from evots.language.pools import STATISTICS, Window, signals_read, watched_by
from evots.language.schedule import Pace, Panes, span_of
from evots.language.stages import Stage, stages_of
from evots.model.guarding import Inspector

# The samples that are worked on at once: few enough to stay in the cache.
_BATCH = 2**13


class _Recent:
    """Rows of values, from their step `origin` on."""

    def __init__(self, n_rows: int, kind: type) -> None:
        self.values: NDArray[Any] = np.empty((n_rows, 0), kind)
        self.origin = 0

    def extend(self, values: NDArray[Any], origin: int) -> None:
        self.values = np.concatenate([self.values[:, origin - self.origin :], values], axis=1)
        self.origin = origin


@lru_cache(maxsize=4)
def _lowered(definition: Definition) -> tuple[list[tuple[Stage, Flow]], Formulas, Inspector]:
    """What is slow to make, and is the same for every signal."""
    stages = stages_of(definition.equations, signals_read(definition.features))
    flows = [(s, Flow(s.equations, len(s.sources or definition.channels))) for s in stages]
    exprs = [expr for exprs in definition.readout_expressions() for expr in exprs]
    return flows, Formulas(exprs), Inspector(definition)


class _Part:
    """One stage, with the latest values of the signals in it that are pooled."""

    def __init__(self, stage: Stage, flow: Flow, watched: Sequence[Window], pace: Pace) -> None:
        self._stage, self.flow, self._step = stage, flow, pace.step or 0
        sets = {at: one for at, one in enumerate(watched) if one.signal in self.flow.rows}
        names = list(dict.fromkeys(one.signal for one in sets.values()))
        self._rows = [self.flow.rows[name] for name in names]
        spans = [
            (at, names.index(signal), *Panes.of(span_of(start, stop), stage.period, pace))
            for at, (signal, start, stop, _) in sets.items()
        ]
        self._spans = np.array(spans, np.int64).reshape(-1, 2 + len(Panes._fields))
        self._thresholds = np.array([one.threshold for one in sets.values()], np.float64)
        self.reset()

    def reset(self) -> None:
        self._past = self.flow.at_rest()
        self._recent = _Recent(len(self._rows), np.float32)
        self._frames = np.zeros((len(self._stage.sources), 2), np.float32)

    def take(self, values: Singles, needed: int) -> Singles:
        """Gives the flow's rows. What is pooled is kept from the sample `needed` on."""
        rows = self.flow.push(self._past, values)
        self._recent.extend(rows[self._rows], needed // self._stage.period)
        return rows

    def frames(self, fast: Flow, rows: Singles, before: int) -> Singles:
        sources = rows[[fast.rows[name] for name in self._stage.sources]]
        return frames_of(sources, before, self._stage.period, self._frames)

    def pool(self, window: int, statistics: Singles) -> None:
        pool(
            self._recent.values, self._recent.origin, self._stage.period, self._spans,
            self._thresholds, self._step, window, statistics,
        )  # fmt: skip


class RunningOn:
    """Follows one unbroken signal from rest, in constant memory."""

    def __init__(self, definition: Definition, window: int, step: int) -> None:
        flows, self._readout, self._inspector = _lowered(definition)
        watched, self._window, self._step = watched_by(definition.features), window, step
        self._parts = [_Part(stage, flow, watched, Pace(window, step)) for stage, flow in flows]
        self._shape = len(watched), len(STATISTICS)
        self._holder = Holder(definition.channels, self._inspector.tally.watched)
        self.reset()

    def reset(self) -> None:
        self._count = self._done = 0  # of samples, and of windows
        self._marks = _Recent(len(self._inspector.tally.watched), np.uint8)
        for part in self._parts:
            part.reset()

    def judge(self, signal: NDArray[np.float64]) -> tuple[Singles, dict[int, str]]:
        """The features and scores of each window as a column, and why any cannot be judged.

        `signal` begins where the next window does, and holds a whole one at least.
        """
        first, tables, reasons = self._done, [], dict[int, str]()
        begin = self._count - first * self._step
        while begin < signal.shape[1]:
            end = begin + max(_BATCH, self._window)
            self._take(signal[:, begin:end])
            count = (self._count - self._window) // self._step + 1 - self._done
            if count > 0:
                starts = (self._done - first + np.arange(count)) * self._step
                found = self._reasons(SeriesSet.windows(signal, starts, self._window))
                reasons |= {self._done - first + at: reason for at, reason in found.items()}
                tables.append(self._table(count))
                self._done += count
            begin = end
        return np.hstack(tables), reasons

    def _take(self, samples: NDArray[np.float64]) -> None:
        values, marks = self._holder.push(samples, self._count)
        needed, (fast, *slow) = self._done * self._step, self._parts
        self._marks.extend(marks, needed)
        rows = fast.take(values, needed)
        for part in slow:
            part.take(part.frames(fast.flow, rows, self._count), needed)
        self._count += samples.shape[1]

    def _table(self, count: int) -> Singles:
        statistics = np.zeros((*self._shape, count), np.float32)
        for part in self._parts:
            part.pool(self._done, statistics)
        table: Singles = self._readout(statistics.reshape(1, -1, count))[0]
        return table

    def _reasons(self, windows: SeriesSet) -> dict[int, str]:
        tallies = self._inspector.tally.start(len(windows))
        count_marks(self._marks.values, self._window, self._step, tallies)
        return self._inspector.reasons_given(windows, tallies)
