"""A recording's windows cut anew, so that a model cannot learn where they happen to start."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from evots.data.dataset import Indices, Spans
from evots.data.series import SeriesSet


def at_any_phase(
    windows: SeriesSet, spans: Spans, labels: NDArray[Any]
) -> tuple[SeriesSet, Indices]:
    """Windows that cover the same stretches, with the index of the given one nearest to each.

    A stretch of k windows gets k + 1, evenly spread and then jittered. They overlap little more
    than before, and start at every phase of whatever repeats in step with the window.
    """
    width, order = int(windows.strides[0]), np.lexsort((spans.positions, spans.recordings))
    positions, owners = spans.positions[order], np.stack([spans.recordings, labels])[:, order]
    ends = (np.diff(positions) > width) | np.diff(owners).any(axis=0)
    rng = np.random.default_rng(0)  # the same in each fit, so that a checkpoint finds its data
    sources, places, starts, size = [], [], [], 0
    for members in np.split(order, np.flatnonzero(ends) + 1):
        at = spans.positions[members] - spans.positions[members[0]]
        count = len(members) + bool(at[-1])
        jitter = rng.uniform(-0.5, 0.5, count) * width / len(members)
        new = (np.linspace(0, at[-1], count) + jitter).round().clip(0, at[-1]).astype(np.int64)
        sources.append(members[np.interp(new, at, range(len(at))).round().astype(np.intp)])
        places.append(size + at)
        starts.append(size + new)
        size += int(at[-1]) + width
    joined = np.empty((windows.n_channels, size))
    for index, place in zip(order.tolist(), np.concatenate(places).tolist(), strict=True):
        joined[:, place : place + width] = windows[index]
    return SeriesSet.windows(joined, np.concatenate(starts), width), np.concatenate(sources)
