"""Where the windows of a recording or a stream lie."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from evots.data.dataset import Floats, Indices

_CACHED_VALUES = 2**14
_NO_STARTS = np.empty(0, np.int64)


@dataclass(frozen=True, eq=False)
class Timeline:
    """Rows among positions, which also count lost samples. One was lost before each of `before`."""

    before: Indices = field(default_factory=lambda: np.empty(0, np.intp))

    @cached_property
    def lost(self) -> Indices:
        """The positions of the lost samples."""
        return self.before + np.arange(len(self.before))

    def positions(self, rows: Indices) -> Indices:
        return rows + self.before.searchsorted(rows, "right")

    def rows(self, positions: Any) -> Any:
        """The first row at or after each position."""
        return positions - self.lost.searchsorted(positions)

    def filled(self, values: NDArray[Any], filler: Any) -> NDArray[Any]:
        """`values`, whose last axis is rows, with `filler` for each lost sample."""
        return np.insert(values, self.before, filler, axis=-1) if len(self.before) else values


class WindowBuffer:
    """Holds a stream's samples from the start of its next window, and finds each whole window."""

    def __init__(self, n_channels: int, window: int, step: int) -> None:
        self._window, self._step = window, step
        self._held: list[Floats] = [np.empty((n_channels, 0))]
        self._next_start = 0
        self.count = 0  # of all samples so far

    @property
    def first(self) -> int:
        """The number of the first sample that is held. A long step skips some altogether."""
        return min(self._next_start, self.count)

    def held(self) -> Floats:
        return np.hstack(self._held)

    def push(self, samples: Floats) -> tuple[Floats, NDArray[np.int64]]:
        """Take `(channels, time)`, and give a signal with the starts of its whole windows.

        If there are any, the signal begins at what was `first`.
        """
        first, before = self.first, self.count
        self.count += samples.shape[1]
        if self.count < self._next_start + self._window:
            if self.count > self._next_start:
                self._held.append(samples[:, max(self._next_start - before, 0) :].copy())
            return samples[:, :0], _NO_STARTS
        signal = np.hstack([*self._held, samples])
        starts = np.arange(self._next_start - first, signal.shape[1] - self._window + 1, self._step)
        self._next_start += len(starts) * self._step
        self._held = [signal[:, self._next_start - first :].copy()]
        return signal, starts


def run_bounds(breaks: NDArray[np.bool_]) -> Indices:
    """Where each run of rows starts, then the number of rows. `breaks[i]` ends one at row `i`."""
    return np.concatenate([[0], np.flatnonzero(breaks) + 1, [len(breaks) + 1]])


def window_starts(bounds: Indices, window: int, step: int) -> Indices:
    """The first row of each window that lies wholly inside a run."""
    counts = np.maximum((np.diff(bounds) - window) // step + 1, 0)
    within_run = np.arange(counts.sum()) - np.repeat(counts.cumsum() - counts, counts)
    starts: Indices = np.repeat(bounds[:-1], counts) + within_run * step
    return starts


def cut(samples: Floats, starts: Indices, out: Floats) -> None:
    """Copy one channel's windows into `out`, a `(windows, time)` view."""
    windows = sliding_window_view(samples, out.shape[1])
    # A few at a time, so that the copy in between stays in cache.
    batch = max(1, _CACHED_VALUES // out.shape[1])
    for begin in range(0, len(starts), batch):
        out[begin : begin + batch] = windows[starts[begin : begin + batch]]


def hold_to_the_end(windows: Floats) -> None:
    """Give each window a last sample by the rule for gaps, lest a gap pass for padding."""
    open_ended = np.flatnonzero(np.isnan(windows[:, :, -1]).all(axis=1))
    backwards = windows[open_ended, :, ::-1]
    latest = np.isnan(backwards).argmin(axis=2, keepdims=True)
    windows[open_ended, :, -1:] = np.take_along_axis(backwards, latest, axis=2)


def have_samples(windows: Floats) -> NDArray[np.bool_]:
    """Which of the `(windows, channels, time)` hold anything but gaps."""
    filled: NDArray[np.bool_] = ~np.isnan(windows[:, 0, 0])
    filled[~filled] = ~np.isnan(windows[~filled]).all(axis=(1, 2))
    return filled
