"""Run a model's steps on one series as it arrives, in constant memory."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from evots.engine.batch import Singles
from evots.engine.linking import aligned_zeros
from evots.engine.straight.running import JOB_FIELDS, Straight


class Following:
    """A model part of the way through a series. It gives `n_rows` of a plan's results."""

    def __init__(self, straight: Straight, n_rows: int) -> None:
        self._straight, self._table, self.count = straight, straight.table(1), 0
        self._memory = aligned_zeros(2 * self._table.size).view(np.int64)
        self._rows = np.empty(n_rows, np.float32)
        self._address, self._out = self._memory.ctypes.data, self._rows.ctypes.data

    def take(self, samples: NDArray[np.float64]) -> Singles:
        """Gives the results, until the next call. `samples` are `(channels, time)`, in C order."""
        taken, own = self.count, self._address + 8 * JOB_FIELDS
        self.count += samples.shape[1]
        # The series' start, stride and length follow the job, which has their addresses.
        self._memory[: JOB_FIELDS + 3] = (
            samples.ctypes.data, own, own + 8, own + 16, 1, self._out, 4, len(self._rows), taken,
            -taken, samples.shape[1], self.count,
        )  # fmt: skip
        self._table.call(self._address)
        return self._rows

    def __reduce__(self) -> tuple[Any, ...]:
        return Following, (self._straight, len(self._rows)), (self.count, self._memory)

    def __setstate__(self, state: tuple[int, NDArray[np.int64]]) -> None:
        self.count, self._memory[:] = state
