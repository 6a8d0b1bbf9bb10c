"""Streams: a model that takes samples in any chunking, in constant memory."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from evots.data.series import MAX_LENGTH, SeriesSet, as_numbers
from evots.engine.batch import Floats
from evots.language.readouts import best_classes
from evots.model.compiled import Compiled


class Decision(NamedTuple):
    """The label of samples `start <= n < stop`, counted from the last reset."""

    start: int
    stop: int
    label: Any


class Stream:
    """All samples since the last reset are one series."""

    def __init__(self, compiled: Compiled, classes: NDArray[Any], n_channels: int) -> None:
        self._compiled, self._classes, self._n_channels = compiled, classes, n_channels
        self._running = compiled.start()

    def push(self, samples: Any) -> list[Decision]:
        """Take `(channels, time)` or 1-D samples. Only a stream with a window returns decisions."""
        self._running.push(_as_chunk(samples, self._n_channels))
        return []

    def scores(self) -> Floats:
        """Each class's score so far."""
        scores: Floats = self._compiled.outputs_so_far(self._running)[1][0]
        return scores

    def predict(self) -> Any:
        """The label so far."""
        return self._classes[best_classes(self.scores()[None])[0]]

    def reset(self) -> None:
        """Begin a new series."""
        self._running.reset()


class WindowedStream:
    """Each `window` samples, once every `step`, are a series."""

    def __init__(
        self, compiled: Compiled, classes: NDArray[Any], n_channels: int, window: int, step: int
    ) -> None:
        for name, value in (("window", window), ("step", step)):
            if not isinstance(value, int | np.integer) or not 1 <= value <= MAX_LENGTH:
                raise ValueError(f"{name} must be a whole number from 1 to {MAX_LENGTH:,}.")
        self._compiled, self._classes, self._n_channels = compiled, classes, n_channels
        self.window, self.step = window, step
        self._pending: list[NDArray[np.float64]]
        self._count: int
        self._next_start: int
        self._latest: Floats | None
        self.reset()

    def push(self, samples: Any) -> list[Decision]:
        """Take `(channels, time)` or 1-D samples, and decide each window that they complete."""
        chunk = _as_chunk(samples, self._n_channels)
        skipped = max(self._next_start - self._count, 0)  # a step may be longer than the window
        self._count += chunk.shape[1]
        if skipped < chunk.shape[1]:
            self._pending.append(chunk[:, skipped:].copy())
        if self._count < self._next_start + self.window:
            return []
        held = np.hstack(self._pending)
        starts = np.arange(0, held.shape[1] - self.window + 1, self.step)
        scores = self._score(held, starts, self.window)
        labels, first = self._classes[best_classes(scores)], self._next_start
        self._latest = scores[-1].copy()
        self._pending = [held[:, len(starts) * self.step :].copy()]
        self._next_start += len(starts) * self.step
        return [
            Decision(start, start + self.window, label)
            for start, label in zip((first + starts).tolist(), labels, strict=True)
        ]

    def scores(self) -> Floats:
        """Each class's score in the latest whole window or, before that, in the samples so far."""
        if self._latest is not None:
            return self._latest
        held = np.hstack(self._pending)
        scores: Floats = self._score(held, np.zeros(1, np.int64), held.shape[1])[0]
        return scores

    def predict(self) -> Any:
        """The label of the latest whole window or, before that, of the samples so far."""
        return self._classes[best_classes(self.scores()[None])[0]]

    def reset(self) -> None:
        """Forget all samples, as after a break in the signal."""
        self._pending = [np.empty((self._n_channels, 0))]
        self._count = self._next_start = 0
        self._latest = None

    def _score(self, held: NDArray[np.float64], starts: NDArray[np.int64], length: int) -> Floats:
        samples = held.ravel()
        samples.flags.writeable = False
        strides, lengths = np.full_like(starts, held.shape[1]), np.full_like(starts, length)
        windows = SeriesSet(samples, starts, strides, lengths, self._n_channels)
        return self._compiled.outputs(windows)[1]


def _as_chunk(samples: Any, n_channels: int) -> NDArray[np.float64]:
    chunk = as_numbers(samples)
    if chunk.ndim < 2 and (n_channels == 1 or chunk.size in (0, n_channels)):
        return chunk.reshape(n_channels, -1)
    if chunk.ndim != 2 or len(chunk) != n_channels:
        advice = " The axes look swapped: transpose it." if chunk.shape[1:] == (n_channels,) else ""
        raise ValueError(
            f"The model takes {n_channels} channel(s), so a chunk must be ({n_channels}, time), "
            f"not {chunk.shape}.{advice}"
        )
    return chunk
