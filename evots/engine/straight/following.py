"""Run a model's steps on one series as it arrives, in constant memory."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from evots.engine.batch import Singles
from evots.engine.linking import aligned_zeros
from evots.engine.straight.running import Straight, lone_job


class Following:
    """A model part of the way through a series. It gives `n_rows` of a plan's results."""

    def __init__(self, straight: Straight, n_rows: int) -> None:
        self._straight, self._table, self.count = straight, straight.table(1), 0
        self._memory = aligned_zeros(2 * self._table.size).view(np.int64)
        self._rows = np.empty(n_rows, np.float32)
        self._address, self._out = self._memory.ctypes.data, self._rows.ctypes.data

    def take(self, samples: NDArray[np.float64]) -> Singles:
        """Gives the results, until the next call. `samples` are `(channels, time)`, in C order."""
        taken, count = self.count, samples.shape[1]
        self.count += count
        job = lone_job(
            self._address, samples.ctypes.data, count, taken, self.count, self._out, len(self._rows)
        )
        self._memory[: len(job)] = job
        self._table.call(self._address)
        return self._rows

    def __reduce__(self) -> tuple[Any, ...]:
        state = self.count, self._memory[self._table.state :]
        return Following, (self._straight, len(self._rows)), state

    def __setstate__(self, state: tuple[int, NDArray[np.int64]]) -> None:
        self.count, self._memory[self._table.state :] = state
