"""Windows that bring a model's findings with them."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from evots.data.series import SeriesSet
from evots.engine.batch import Singles
from evots.language.definition import Definition


@dataclass(frozen=True, eq=False)
class Judged(SeriesSet):
    """What a model found as it ran on through these windows, which they alone cannot tell."""

    definition: Definition
    values: Singles
    scores: Singles
    reasons: dict[int, str]

    def take(self, indices: NDArray[np.integer[Any]]) -> "Judged":
        chosen = enumerate(np.arange(len(self))[indices].tolist())
        reasons = {new: self.reasons[old] for new, old in chosen if old in self.reasons}
        found = {"values": self.values[indices], "scores": self.scores[indices], "reasons": reasons}
        return replace(super().take(indices), **found)  # type: ignore[return-value]
