"""Streams: a model that takes samples in any chunking, in constant memory."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from evots.data.series import MAX_LENGTH, SeriesSet
from evots.data.windows import WindowBuffer
from evots.engine.batch import Singles
from evots.engine.straight.plan import CLASS, SCORES
from evots.language.definition import Channel
from evots.model.compiled import Compiled
from evots.model.decisions import Decision, decisions
from evots.model.inputs import as_chunk

# Up to so many samples wait until they are asked about, as a few cost as much as these.
_MOST_WAITING = 256


class Stream:
    """All samples since the last reset are one series."""

    def __init__(
        self, compiled: Compiled, classes: NDArray[Any],
        channels: Sequence[Channel],
    ) -> None:  # fmt: skip
        self._classes, self._inspector = classes, compiled.inspector
        self._names, self._units = [c.name for c in channels], [c.unit for c in channels]
        self._following, self._waiting = compiled.follow(), np.empty((len(channels), _MOST_WAITING))
        self._n_waiting: int
        self.reset()

    def push(self, samples: Any) -> list[Decision]:
        """Take `(channels, time)` or 1-D samples. Only a stream with a window returns decisions."""
        chunk = as_chunk(samples, self._names, self._units)
        if (end := self._n_waiting + chunk.shape[1]) <= _MOST_WAITING:
            self._waiting[:, self._n_waiting : end], self._n_waiting = chunk, end
        else:
            if self._n_waiting:
                self._catch_up()
            self._take(chunk)
        return []

    def scores(self) -> Singles:
        """Each class's score so far."""
        self._catch_up()
        return self._results[SCORES:].copy()

    def predict(self) -> Any:
        """The label so far, or None if the samples cannot be judged."""
        return self.decide().label

    def decide(self) -> Decision:
        """The label so far, with the reason if there is none."""
        self._catch_up()
        count = self._following.count
        reason = self._inspector.reason(self._tallies[0], self._faults[0], count)
        return Decision(
            0, count, None if reason else self._classes[int(self._results[CLASS])], reason
        )

    def reset(self) -> None:
        """Begin a new series."""
        self._tallies, self._following.count = self._inspector.tally.start(1), 0
        self._n_waiting = 0

    def _catch_up(self) -> None:
        if (count := self._n_waiting) or not self._following.count:
            self._n_waiting = 0
            self._take(np.ascontiguousarray(self._waiting[:, :count]))

    def _take(self, chunk: NDArray[np.float64]) -> None:
        self._faults = self._inspector.tally.add_chunk(chunk, self._tallies, self._following.count)
        self._results = self._following.take(chunk)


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
