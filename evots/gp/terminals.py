"""Terminals that either search may be given: feedback and shapelets."""

from collections.abc import Callable, Sequence

import numpy as np
from numpy.typing import NDArray

from evots.data.series import SeriesSet
from evots.engine.templates import OUTPUT
from evots.gp.checks import check_whole
from evots.gp.primitive_set import SignalSet
from evots.language.definition import Channel
from evots.language.expression import reference
from evots.language.signal import Signal
from evots.shapelets.terminals import find_shapelets, shapelet_terminals

MAX_DELAYS = 10_000
MAX_SHAPELETS = 1000


def add_feedback(pset: SignalSet, output_delays: int) -> None:
    check_whole("output_delays", output_delays, 0, MAX_DELAYS)
    for lag in range(1, output_delays + 1):
        pset.add_signal(f"y{lag}", reference(OUTPUT, lag))


def add_shapelets(
    pset: SignalSet, count: int, series: SeriesSet, y: NDArray[np.intp],
    channels: Sequence[Channel] | None, seed: int, threads: int, should_stop: Callable[[], bool],
) -> list[Signal]:  # fmt: skip
    """Find `count` shapelets, and offer the distance to each and its least so far."""
    check_whole("shapelets", count, 0, MAX_SHAPELETS)
    if not count:
        return []
    found = find_shapelets(series, y, count, seed, threads, channels, should_stop)
    signals = shapelet_terminals(found)
    for name, signal in signals.items():
        pset.add_signal(name, signal.expr)
    return list(signals.values())
