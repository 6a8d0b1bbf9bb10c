"""Learning what training data looks like, and saying why other data cannot be judged."""

import math
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from evots.data.series import SeriesSet
from evots.engine import tallies as counts
from evots.engine.tallies import HIGHEST, LOWEST, MISSING, STILL, TRAVEL, Tallies, Tally
from evots.language.definition import Channel, Definition
from evots.language.guard import FACTOR, Guard, span_of_values, stride_for

# Training data has its dead and garbled series too. They are at most this share of any class, and
# this far from the rest.
_RARE, _ABSURD = 0.02, 20


def guarded(definition: Definition, series: SeriesSet, y: NDArray[np.intp]) -> Definition:
    """`definition`, knowing what the series that it was trained on look like.

    It keeps the stride of a `lean_guard`.
    """
    stride, everything = stride_for(int(series.lengths.min())), range(series.n_channels)
    stride = max(stride, *(channel.guard.stride for channel in definition.channels))
    channels = tuple(replace(c, guard=Guard(stride=stride)) for c in definition.channels)

    first = Tally(channels, everything).of(series)[0]
    members = [np.flatnonzero(y == label) for label in np.unique(y)]
    sound = [_sound(first[:, c], series.lengths, stride, members) for c in everything]
    channels = tuple(
        replace(channel, guard=_guard(channel, first[rows, c], series.lengths[rows]))
        for c, (channel, rows) in enumerate(zip(channels, sound, strict=True))
    )
    looks = -(-series.lengths // stride)
    still = Tally(channels, everything).of(series)[0][:, :, STILL] / looks[:, None]
    channels = tuple(
        replace(channel, guard=replace(channel.guard, most_still=_most_still(still[rows, c].max())))
        for c, (channel, rows) in enumerate(zip(channels, sound, strict=True))
    )
    return replace(definition, channels=channels, least_samples=least_samples(series))


def least_samples(series: SeriesSet) -> int:
    """The shortest series that a model of these will judge."""
    return int(series.lengths.min() + 1) // 2


def _measures(tallies: Tallies, lengths: NDArray[np.int64], stride: int) -> tuple[Any, Any, Any]:
    """Each series' share of gaps, largest size and mean step from look to look."""
    peaks = np.maximum(-tallies[:, LOWEST], tallies[:, HIGHEST])
    steps = np.nan_to_num(tallies[:, TRAVEL], nan=np.inf) / np.maximum((lengths - 1) // stride, 1)
    return tallies[:, MISSING] / lengths, peaks, steps


def _sound(
    tallies: Tallies, lengths: NDArray[np.int64], stride: int, members: list[NDArray[np.intp]]
) -> NDArray[np.bool_]:
    """The series that set a channel's limits. A rare class may be as wild as it likes."""

    def usual_most(values: NDArray[np.float64]) -> Any:
        return max(np.sort(values[rows])[-1 - int(_RARE * (len(rows) - 1))] for rows in members)

    missing, peaks, steps = _measures(tallies, lengths, stride)
    is_sound: NDArray[np.bool_] = (
        (missing <= (1 + usual_most(missing)) / 2)
        & (peaks <= _ABSURD * usual_most(peaks))
        & (steps >= -usual_most(-steps) / _ABSURD)
    )
    return is_sound


def _guard(channel: Channel, tallies: Tallies, lengths: NDArray[np.int64]) -> Guard:
    missing, peaks, steps = _measures(tallies, lengths, channel.guard.stride)
    unit = math.ldexp(1, min(channel.exponent, 1023))
    quietest, usual = float(steps.min()), float(np.median(steps))
    # Where loudness varies in training, the next series may be quieter by as much again.
    least_step = quietest * (quietest / usual) / FACTOR * unit if quietest else 0.0
    # A channel that never moved says nothing of its range, so its scale stands in.
    farthest = FACTOR * max(float(peaks.max()), 1.0 if not steps.any() else 0.0) * unit
    ends = (float(tallies[:, LOWEST].min()), float(tallies[:, HIGHEST].max()))
    low, high = (float(f"{channel.offset + end * unit:.7g}") for end in ends)
    return Guard(
        most_missing=None if missing.max() == 1 else _share((1 + missing.max()) / 2),
        farthest=_rounded(farthest) if farthest < 1e308 else None,
        least_step=_rounded(least_step) if least_step < 1e308 else 0.0,
        seen=(low, high) if math.isfinite(high - low) else None,
        stride=channel.guard.stride,
    )


def _most_still(stillest: float) -> float | None:
    """Half the samples must move. Where training rested at times, new data may rest far more."""
    moving = 1 - stillest
    return None if moving < 0.01 else _share(1 - min(max(0.8 * moving**4, moving / 10), 0.5))


def _share(value: float) -> float:
    return math.ceil(value * 1000) / 1000


def _rounded(value: float) -> float:
    return float(f"{value:.3g}")


class Inspector:
    """Finds the series that a model cannot judge. Only the channels that it reads count."""

    def __init__(self, definition: Definition) -> None:
        self._channels, self._least = definition.channels, definition.shortest_series()
        self.tally = Tally(definition.channels, definition.channels_read())

    def reasons_among(self, series: SeriesSet, is_faulty: NDArray[Any]) -> dict[int, str]:
        """As `reasons`, where it is known which series have a faulty channel."""
        unusable = np.logical_or(is_faulty, series.lengths < self._least).nonzero()[0]
        found = self.reasons(series.take(unusable)) if len(unusable) else {}
        return {int(unusable[index]): reason for index, reason in found.items()}

    def reasons(self, series: SeriesSet) -> dict[int, str]:
        """Why each unusable series is so, by its index."""
        tallies, faults = self.tally.of(series)
        if not faults.any() and series.lengths.min() >= self._least:
            return {}
        unusable = np.flatnonzero(faults.any(axis=1) | (series.lengths < self._least)).tolist()
        return {i: self.reason(tallies[i], faults[i], series.lengths[i]) or "" for i in unusable}

    def reasons_given(self, windows: SeriesSet, tallies: Tallies) -> dict[int, str]:
        """The same by tallies that were kept as a signal ran on. They lack its range."""
        length = int(windows.lengths[0])
        faults = self.tally.faults(tallies, length)
        if not len(unusable := np.flatnonzero(faults.any(axis=1) | (length < self._least))):
            return {}
        own = zip(unusable.tolist(), self.tally.of(windows.take(unusable))[0], strict=True)
        return {i: self.reason(tally, faults[i], length) or "" for i, tally in own}

    def reason(self, tallies: Tallies, faults: NDArray[np.int8], length: int) -> str | None:
        """What is wrong with one series, if anything."""
        if length < self._least:
            return f"only {length:,} sample(s), and the model needs {self._least:,}"
        found = zip(self.tally.watched, tallies, faults.tolist(), strict=True)
        reasons = [_said(self._channels[c], fault, t, length) for c, t, fault in found if fault]
        more = f"; and {len(reasons) - 2} more channel(s)" * (len(reasons) > 2)
        return "; ".join(reasons[:2]) + more or None


def _said(channel: Channel, fault: int, tally: Tallies, length: int) -> str:
    if fault == counts.IS_MISSING:
        return f"{channel.name!r} lacks {tally[MISSING]:,.0f} of {length:,} samples"
    unit = math.ldexp(1, min(channel.exponent, 1023))
    low, high = (channel.offset + float(tally[end]) * unit for end in (LOWEST, HIGHEST))
    seen = channel.guard.seen
    training = f", and ran {span_of_values(*seen, channel.unit)} in training" if seen else ""
    if fault == counts.IS_FAR:
        found = f"runs {span_of_values(low, high)}{training}"
        return f"{channel.name!r} {found}: another unit, or an error code?"
    found = f"stays at {low:.6g}" if low == high else f"hardly moves ({span_of_values(low, high)})"
    return f"{channel.name!r} {found}{training}: a dead sensor, or another unit?"
