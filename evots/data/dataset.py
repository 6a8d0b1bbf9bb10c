"""Series with their labels, and what is known of where they came from."""

from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from evots.data.layout import Layout

Floats = NDArray[np.float64]


@dataclass(frozen=True, eq=False)
class Dataset:
    """`X` is `(series, time)`, `(series, channels, time)` or, for unequal lengths, a list."""

    X: Floats | list[Floats]
    y: NDArray[Any] | None = None
    channel_names: tuple[str, ...] = ("x",)
    notes: tuple[str, ...] = ()
    ids: NDArray[Any] | None = None
    groups: NDArray[Any] | None = None
    spans: None = None
    layout: Layout = field(default_factory=Layout)

    def __len__(self) -> int:
        return len(self.X)

    def take(self, indices: ArrayLike) -> "Dataset":
        """The chosen series."""
        chosen = np.arange(len(self))[np.asarray(indices)]
        X = [self.X[index] for index in chosen] if isinstance(self.X, list) else self.X[chosen]
        return replace(self, X=X, y=None if self.y is None else self.y[chosen])
