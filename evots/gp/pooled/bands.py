"""Slow channels for long series: each channel's frames, and its level in a bank of bands."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from evots.data.dataset import Floats
from evots.data.series import SeriesSet
from evots.engine.batch import Runner
from evots.engine.jit import in_threads
from evots.engine.lowering import Integers, lower_systems
from evots.engine.packing import Packed, unscaled
from evots.gp.pooled.settings import Settings
from evots.gp.pooled.vocabulary import LOWEST_FREQUENCY, SETTLING_WIDTH, round_in_hertz
from evots.language import standard
from evots.language.definition import Channel, by_name
from evots.language.expression import Expr, channel, frames
from evots.language.functions import Equation

_MOST_CHANNELS, _FEWEST_BANDS, _SHORTEST_FRAME = 256, 4, 4
_FEWEST_FRAMES = 8
_HIGHEST = 0.45
# A band's level counts from this share of its power in its quieter frames.
_FLOOR, _QUIETER = 0.1, 0.2
_SERIES_AT_ONCE = 128


@dataclass(frozen=True)
class SlowChannels:
    """`sources` are in the user's units, and `channels` scale `series` from them."""

    period: int
    series: SeriesSet
    channels: tuple[Channel, ...]
    sources: tuple[Expr, ...]


def slow_channels(
    series: SeriesSet, channels: Sequence[Channel], length: int, rate: float | None,
    settings: Settings, step: int | None = None,
) -> SlowChannels | None:  # fmt: skip
    """`channels` say how `series` were scaled. None if the series are too short or too wide.

    With the `step` between windows, the signals are to run on.
    """
    n_bands = min(settings.bands, _MOST_CHANNELS // len(channels) - 1)
    if length >= settings.slow_from and n_bands >= _FEWEST_BANDS:
        period = max(length // settings.frames, _SHORTEST_FRAME)
        bands = _bands(length, rate, n_bands, SETTLING_WIDTH / length if step else 0)
    elif settings.budget.is_limited and length >= _FEWEST_FRAMES * settings.brief_frame:
        period, bands = settings.brief_frame, []
    else:
        return None
    if step:  # where frames fill a step, they lie alike in every window
        near = (size for size in range(-(-period * 3 // 5), period * 5 // 3) if not step % size)
        period = min(near, key=lambda size: abs(size - period), default=period)
    plan = [(c, band) for c in by_name(one.name for one in channels) for band in (None, *bands)]
    values, counts = _frames(series, plan, period, settings.threads)
    slow, sources = [], []
    for (index, band), row in zip(plan, values, strict=True):
        name, exponent = channels[index].name, channels[index].exponent
        if band is None:
            slow.append(Channel(f"frames_of_{name}", 0, exponent))
            sources.append(frames(channel(index), period))
            continue
        heard = row[:: len(row) // 20_000 + 1]
        heard = heard[(heard > 1e-12) & (heard < 1e30)]
        floor = _FLOOR * float(np.quantile(heard, _QUIETER)) if len(heard) else 1.0
        floor = float(f"{floor * 4.0**exponent:.1g}")
        np.log1p(row / (floor / 4.0**exponent), out=row)
        slow.append(Channel(f"level_of_{name}_at_{band[0] * (rate or 1):.3g}"))
        sources.append(standard.band_level.settled(1, *band, period, floor).of([channel(index)]))
    np.nan_to_num(values, copy=False, posinf=0, neginf=0)
    framed = SeriesSet.windows(values, counts.cumsum() - counts, counts)
    return SlowChannels(period, framed, tuple(slow), tuple(sources))


def _bands(
    length: int, rate: float | None, count: int, narrowest: float
) -> list[tuple[float, float]]:
    """The centres and widths of bands that lie side by side."""
    centres = np.geomspace(max(4 / length, LOWEST_FREQUENCY), _HIGHEST, count)
    widths = (centres * (centres[1] / centres[0] - 1)).clip(narrowest)
    return [
        (round_in_hertz(centre, rate), round_in_hertz(min(width, 0.24), rate, 2))
        for centre, width in zip(centres, widths, strict=True)
    ]


def _frames(
    series: SeriesSet, plan: Sequence[tuple[int, tuple[float, float] | None]], period: int,
    threads: int,
) -> tuple[Floats, Integers]:  # fmt: skip
    """A row of all series' frames for each channel, or band's power, and each series' count."""

    def expr(index: int, band: tuple[float, float] | None) -> Expr:
        if band is None:
            return channel(index)
        filtered = standard.bandpass.settled(1, *band).of([channel(index)])
        return Expr("mul", (filtered, filtered))

    runner = Runner(lower_systems([([Equation("y", expr(*item))], ["y"]) for item in plan]))

    def part(first: int) -> Floats:
        some = series.take(np.arange(first, min(first + _SERIES_AT_ONCE, len(series))))
        packed = Packed(some, unscaled(series.n_channels), runner.lanes, runner.reach)
        return runner.frames(packed, period).samples.reshape(len(plan), -1)

    parts = in_threads(part, range(0, len(series), _SERIES_AT_ONCE), threads)
    return np.hstack(parts), series.lengths // period
