"""What a search gets."""

from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from evots.data.series import SeriesSet
from evots.language.definition import Channel
from evots.language.readouts import Label
from evots.language.schedule import Pace


@dataclass(frozen=True)
class Training:
    """`series` are raw; `model.scaling.scaled` applies `channels`."""

    series: SeriesSet
    channels: tuple[Channel, ...]
    y: NDArray[np.intp]  # positions in `labels`
    labels: tuple[Label, ...]
    weights: NDArray[np.float64]
    # Series with one number are held out together: a group, or neighbours in a recording.
    blocks: NDArray[np.intp]
    is_grouped: bool
    is_recording: bool
    rate: float | None
    pace: Pace
    seed: int
    threads: int

    def take(self, is_kept: NDArray[np.bool_]) -> "Training":
        rows = np.flatnonzero(is_kept)
        return replace(
            self, series=self.series.take(rows), y=self.y[rows], weights=self.weights[rows],
            blocks=self.blocks[rows],
            is_grouped=self.is_grouped and bool(np.ptp(self.blocks[rows])),
        )  # fmt: skip
