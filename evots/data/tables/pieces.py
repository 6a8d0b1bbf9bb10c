"""The files, and the captures in them, that were joined into one table."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from evots.data.dataset import Indices, spelled_rows


@dataclass(frozen=True, eq=False)
class Pieces:
    """File `i` is the rows `file_bounds[i]:file_bounds[i + 1]`. `bounds` also part its captures."""

    files: NDArray[Any]
    file_bounds: Indices
    bounds: Indices

    @cached_property
    def numbers(self) -> Indices:
        """Each row's piece."""
        return np.repeat(np.arange(len(self.bounds) - 1, dtype=np.int32), np.diff(self.bounds))

    @property
    def longest(self) -> int:
        return int(np.diff(self.bounds).max())

    def file_numbers(self, rows: Any) -> Any:
        return self.file_bounds.searchsorted(rows, "right") - 1


def files_at(pieces: Pieces | None, rows: Any) -> Any:
    return None if pieces is None else pieces.files[pieces.file_numbers(rows)]


def own_rows(pieces: Pieces | None, rows: Any) -> Any:
    """A table's rows, as their files count them."""
    return rows if pieces is None else rows - pieces.file_bounds[pieces.file_numbers(rows)]


def spelled_range(pieces: Pieces | None, first: int, last: int) -> str:
    return spelled_rows(own_rows(pieces, first), own_rows(pieces, last) + 1, files_at(pieces, last))
