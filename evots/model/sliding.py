"""The overlapping windows of recordings and streams, judged in their order."""

from collections.abc import Iterator, Sequence
from itertools import pairwise

import numpy as np

from evots.data.dataset import Floats, Indices, Mask, Spans
from evots.data.series import MAX_LENGTH, SeriesSet
from evots.data.track import Track
from evots.data.windows import WindowBuffer, run_bounds
from evots.engine.batch import Singles
from evots.engine.jit import in_threads
from evots.language.definition import Definition
from evots.model.judged import Judged
from evots.model.running_on import RunningOn

# Of a Dataset's windows, so many samples are joined at once.
_JOINED = 2**18
INTERRUPTED = "This stream was interrupted while it took samples: call reset()."
# The features and scores of windows as columns, and why any of them cannot be judged.
_Found = tuple[Singles, dict[int, str]]


class Slider:
    """Gives a model's windows as series. If the model runs on and they overlap, they are `Judged`.

    Use one for a stream, for a `Track`, or for the Datasets of one input.
    """

    def __init__(self, definition: Definition, window: int, step: int) -> None:
        for name, value in (("window", window), ("step", step)):
            if not isinstance(value, int | np.integer) or not 1 <= value <= MAX_LENGTH:
                raise ValueError(f"{name} must be a whole number from 1 to {MAX_LENGTH:,}.")
        self._definition, self.window, self.step = definition, int(window), int(step)
        self._n_channels, self._running = len(definition.channels), None
        if definition.runs_on and step < window:
            self._running = RunningOn(definition, self.window, self.step)
        # The recording and position of the Dataset's window that would come next.
        self._next: tuple[int, int] | None = None
        self.reset()

    def reset(self) -> None:
        """Begin another unbroken signal."""
        self._buffer = WindowBuffer(self._n_channels, self.window, self.step)
        self._is_midway = False
        if self._running:
            self._running.reset()

    def push(self, samples: Floats) -> tuple[SeriesSet, Indices] | None:
        """The windows that these samples complete, if any, and where in the stream each starts."""
        if self._is_midway:  # its signals would stay out of step with the buffer
            raise RuntimeError(INTERRUPTED)
        first, self._is_midway = self._buffer.first, self._running is not None
        signal, starts = self._buffer.push(samples)
        found = [self._running.judge(signal)] if self._running and len(starts) else []
        self._is_midway = False
        if not len(starts):
            return None
        return self._judged(SeriesSet.windows(signal, starts, self.window), found), first + starts

    def held(self) -> SeriesSet:
        """The samples of a stream that has no whole window yet."""
        samples = self._buffer.held()
        return SeriesSet.windows(samples, np.zeros(1, np.int64), samples.shape[1])

    def along(self, track: Track, threads: int) -> SeriesSet:
        def judge(ends: tuple[int, int]) -> _Found:
            signal = np.ascontiguousarray(track.signal[:, slice(*ends)])
            return RunningOn(self._definition, self.window, self.step).judge(signal)

        windows = track.windows(track.starts)
        if not self._running:
            return windows
        long = [(a, b) for a, b in pairwise(track.bounds.tolist()) if b - a >= self.window]
        return self._judged(windows, in_threads(judge, long, threads))

    def through(self, windows: SeriesSet, spans: Spans) -> SeriesSet:
        """A Dataset's windows, in any order. A run of them, each a step on, is one signal."""
        if (
            not self._running
            or len(windows) != len(spans)
            or (windows.lengths != self.window).any()
        ):
            return windows
        order = np.lexsort((spans.positions, spans.recordings))
        recordings, positions = spans.recordings[order], spans.positions[order]
        breaks = (np.diff(recordings) != 0) | (np.diff(positions) != self.step)
        block = windows.samples.reshape(len(windows), self._n_channels, self.window)
        breaks |= self._differ(block, order)
        found: list[_Found] = []
        for begin, end in pairwise(run_bounds(breaks).tolist()):
            if begin or self._next != (recordings[0], positions[0]):
                self.reset()
            found += map(self._running.judge, self._joined(block, order[begin:end]))
        self._next = recordings[-1], positions[-1] + self.step
        return self._judged(windows.take(order), found).take(order.argsort())

    def _differ(self, block: Floats, order: Indices) -> Mask:
        """Whether each window and the next disagree where they overlap, as after an edit."""
        found, size = np.zeros(len(order) - 1, np.bool_), -(-_JOINED // block[0].size)
        for first in range(0, len(found), size):
            some = block[order[first : first + size + 1]]
            old, new = some[:-1, :, self.step :], some[1:, :, : -self.step]
            is_other = old.view(np.int64) != new.view(np.int64)
            is_other[:, :, -1] &= ~np.isnan(new[:, :, -1])  # see `hold_to_the_end`
            found[first : first + size] = is_other.any(axis=(1, 2))
        return found

    def _joined(self, block: Floats, run: Indices) -> Iterator[Floats]:
        """A run's signal, in pieces that begin and end with a window."""
        step, size = self.step, -(-_JOINED // (self.step * self._n_channels))
        for stop in range(size, len(run) + size, size):
            heads = block[run[stop - size : stop], :, :step].swapaxes(0, 1)
            # A gap in a window's last sample has been filled, but the next window shows it.
            rest = block[run[stop], :, :-step] if stop < len(run) else block[run[-1], :, step:]
            yield np.ascontiguousarray(np.hstack([heads.reshape(len(heads), -1), rest]))

    def _judged(self, windows: SeriesSet, found: Sequence[_Found]) -> SeriesSet:
        if not found:
            return windows
        count, reasons = 0, dict[int, str]()
        for table, own in found:
            reasons |= {count + at: reason for at, reason in own.items()}
            count += table.shape[1]
        rows = (np.hstack([table for table, _ in found]) if found[1:] else found[0][0]).T
        values, scores = np.split(rows, [len(self._definition.features)], axis=1)
        given = {"definition": self._definition, **vars(windows)}
        return Judged(**given, values=values, scores=scores, reasons=reasons)
