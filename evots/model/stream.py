"""Streams: a model that takes samples in any chunking, in constant memory."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from evots.data.series import SeriesSet
from evots.engine.batch import Singles
from evots.engine.straight.plan import CLASS, SCORES
from evots.language.definition import Channel
from evots.model.compiled import Compiled
from evots.model.decisions import Decision, decisions
from evots.model.inputs import as_chunk
from evots.model.sliding import INTERRUPTED, Slider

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
        self._n_waiting, self._is_midway = 0, False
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
        self._n_waiting, self._is_midway = 0, False

    def _catch_up(self) -> None:
        if self._n_waiting or self._is_midway or not self._following.count:
            self._take(np.ascontiguousarray(self._waiting[:, : self._n_waiting]))

    def _take(self, chunk: NDArray[np.float64]) -> None:
        if self._is_midway:
            raise RuntimeError(INTERRUPTED)
        self._is_midway = True
        self._faults = self._inspector.tally.add_chunk(chunk, self._tallies, self._following.count)
        self._results = self._following.take(chunk)
        self._n_waiting, self._is_midway = 0, False


class WindowedStream:
    """Each `window` samples, once every `step`, get a decision."""

    def __init__(
        self, compiled: Compiled, classes: NDArray[Any], channels: Sequence[Channel],
        slider: Slider,
    ) -> None:  # fmt: skip
        self._compiled, self._classes = compiled, classes
        self._names, self._units = [c.name for c in channels], [c.unit for c in channels]
        self._slider, self.window, self.step = slider, slider.window, slider.step
        self._latest: tuple[Singles, Decision] | None = None

    def push(self, samples: Any) -> list[Decision]:
        """Take `(channels, time)` or 1-D samples, and decide each window that they complete."""
        if not (completed := self._slider.push(as_chunk(samples, self._names, self._units))):
            return []
        scores, decided = self._judge(*completed)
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
        self._slider.reset()
        self._latest = None

    def _so_far(self) -> tuple[Singles, Decision]:
        if self._latest is not None:
            return self._latest
        scores, decided = self._judge(self._slider.held(), np.zeros(1, np.int64))
        return scores[0], decided[0]

    def _judge(self, windows: SeriesSet, starts: NDArray[Any]) -> tuple[Singles, list[Decision]]:
        classes, scores, _, reasons = self._compiled.judge(windows)
        return scores, decisions(starts, starts + windows.lengths, self._classes[classes], reasons)
