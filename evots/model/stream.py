"""Streams: a model that takes samples in any chunking, in constant memory."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from evots.data.series import MAX_LENGTH, SeriesSet
from evots.data.windows import WindowBuffer
from evots.engine.batch import Singles
from evots.language.definition import Channel
from evots.language.readouts import best_classes
from evots.model.compiled import Compiled
from evots.model.decisions import Decision, decisions
from evots.model.inputs import as_chunk


class Stream:
    """All samples since the last reset are one series."""

    def __init__(
        self, compiled: Compiled, classes: NDArray[Any],
        channels: Sequence[Channel],
    ) -> None:  # fmt: skip
        self._compiled, self._classes = compiled, classes
        self._names, self._units = [c.name for c in channels], [c.unit for c in channels]
        self._inspector = compiled.inspector
        self._running, self._tally = compiled.interpreted.start(), compiled.inspector.tally
        self._tallies = self._tally.start(1)
        self._faults = np.zeros((1, len(self._tally.watched)), np.int8)

    def push(self, samples: Any) -> list[Decision]:
        """Take `(channels, time)` or 1-D samples. Only a stream with a window returns decisions."""
        chunk = as_chunk(samples, self._names, self._units)
        self._faults = self._tally.add_chunk(chunk, self._tallies, self._running.count)
        self._running.push(chunk)
        return []

    def scores(self) -> Singles:
        """Each class's score so far."""
        scores: Singles = self._compiled.interpreted.outputs_so_far(self._running)[1][0]
        return scores

    def predict(self) -> Any:
        """The label so far, or None if the samples cannot be judged."""
        return self.decide().label

    def decide(self) -> Decision:
        """The label so far, with the reason if there is none."""
        count = self._running.count
        reason = self._inspector.reason(self._tallies[0], self._faults[0], count)
        label = None if reason else self._classes[best_classes(self.scores()[None])[0]]
        return Decision(0, count, label, reason)

    def reset(self) -> None:
        """Begin a new series."""
        self._running.reset()
        self._tallies[:] = 0


class WindowedStream:
    """Each `window` samples, once every `step`, are a series."""

    def __init__(
        self, compiled: Compiled, classes: NDArray[Any],
        channels: Sequence[Channel], window: int, step: int,
    ) -> None:  # fmt: skip
        for name, value in (("window", window), ("step", step)):
            if not isinstance(value, int | np.integer) or not 1 <= value <= MAX_LENGTH:
                raise ValueError(f"{name} must be a whole number from 1 to {MAX_LENGTH:,}.")
        self._compiled, self._classes = compiled, classes
        self._names, self._units = [c.name for c in channels], [c.unit for c in channels]
        self.window, self.step = window, step
        self._buffer: WindowBuffer
        self._latest: tuple[Singles, Decision] | None
        self.reset()

    def push(self, samples: Any) -> list[Decision]:
        """Take `(channels, time)` or 1-D samples, and decide each window that they complete."""
        chunk = as_chunk(samples, self._names, self._units)
        first = self._buffer.first
        signal, starts = self._buffer.push(chunk)
        if not len(starts):
            return []
        scores, decided = self._judge(signal, first, starts, self.window)
        self._latest = scores[-1].copy(), decided[-1]
        return decided

    def scores(self) -> Singles:
        """Each class's score in the latest whole window or, before that, in the samples so far."""
        return self._so_far()[0]

    def predict(self) -> Any:
        """The label that goes with `scores`, or None if the samples cannot be judged."""
        return self.decide().label

    def decide(self) -> Decision:
        """The same, with the reason if there is no label."""
        return self._so_far()[1]

    def reset(self) -> None:
        """Forget all samples, as after a break in the signal."""
        self._buffer = WindowBuffer(len(self._names), self.window, self.step)
        self._latest = None

    def _so_far(self) -> tuple[Singles, Decision]:
        if self._latest is not None:
            return self._latest
        held = self._buffer.held()
        scores, decided = self._judge(held, 0, np.zeros(1, np.int64), held.shape[1])
        return scores[0], decided[0]

    def _judge(
        self, held: NDArray[np.float64], first: int, starts: NDArray[np.int64], length: int
    ) -> tuple[Singles, list[Decision]]:
        windows, starts = SeriesSet.windows(held, starts, length), first + starts
        classes, scores, _, reasons = self._compiled.judge(windows)
        return scores, decisions(starts, starts + length, self._classes[classes], reasons)
