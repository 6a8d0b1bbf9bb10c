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
    # Where each series starts, in lengths of a window: those less than 1 apart share samples.
    places: NDArray[np.float64]
    is_grouped: bool
    is_recording: bool
    rate: float | None
    pace: Pace
    seed: int
    threads: int
    # Whether the series stand for overlapping windows, through which signals had best run on.
    may_run_on: bool = False

    def take(self, which: NDArray[np.bool_] | NDArray[np.intp]) -> "Training":
        """By a mask or by rows. If only one group is left, each series is held out alone."""
        rows = np.arange(len(self.y))[which]
        blocks, is_grouped = self.blocks[rows], self.is_grouped
        if is_grouped and not np.ptp(blocks):
            blocks, is_grouped = np.arange(len(rows)), False
        return replace(
            self, series=self.series.take(rows), y=self.y[rows], weights=self.weights[rows],
            blocks=blocks, places=self.places[rows], is_grouped=is_grouped,
        )  # fmt: skip


def count_apart(places: NDArray[np.float64]) -> float:
    """How many series without overlap would hold the same samples."""
    return 1 + float(np.diff(np.sort(places)).clip(max=1).sum())


def overlapping(places: NDArray[np.float64], is_chosen: NDArray[np.bool_]) -> NDArray[np.bool_]:
    """The chosen series, and those that share samples with one."""
    chosen, reach = np.sort(places[is_chosen]), 1 - 1e-7
    return np.asarray(chosen.searchsorted(places - reach) < chosen.searchsorted(places + reach))
