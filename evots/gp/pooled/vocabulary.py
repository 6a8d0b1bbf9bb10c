"""The default primitive set of pooled equations, sized to the series."""

import itertools
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from evots.data.series import SeriesSet
from evots.gp.nodes import Node, Terminal
from evots.gp.primitive_set import SignalSet
from evots.language import Integer, Lag, Primitive, maximum, minimum, moving_mean, standard
from evots.language.expression import Expr, channel, distance

SHAPELET = "shapelet"
# No node looks further back, so that a model's state stays small on very long series.
LONGEST_REACH = 2048
TAPS = Integer(5, 20)
# The shares of shapelets that keep their level and size, and that are cut from the slope.
PLAIN, OF_SLOPE = 0.2, 0.25


def default_set(
    series: SeriesSet, channels: Sequence[int], length: int, cuts_shapelets: bool
) -> SignalSet:
    """Arithmetic, filters, delayed inputs and shapelets cut from `series`, which are scaled."""
    reach = min(length, LONGEST_REACH)
    lags, half_widths = Lag(1, max(reach // 4, 1)), Lag(1, max(reach // 8, 1))
    widths = Integer(2, max(reach // 4, 2))

    def change(a: Any, lag: Any = lags) -> Any:
        return a - a.delay(lag)

    def smooth(a: Any, width: Any = widths) -> Any:
        return moving_mean(a, width)

    def detrend(a: Any, lag: Any = half_widths) -> Any:
        return a.delay(lag) - moving_mean(a, 2 * lag + 1)

    # The underscores leave the plain names free for users' primitives.
    pset = SignalSet()
    pset.add(Primitive(change), weight=4)
    filters = [Primitive(smooth, "smooth"), Primitive(detrend, "detrend")]
    pset.add_all([standard.add, standard.sub, *filters], weight=2)
    pset.add_all(
        [
            standard.mul,
            Primitive(lambda a: abs(a), "abs"),
            Primitive(lambda a, b: minimum(a, b), "min"),
            Primitive(lambda a, b: maximum(a, b), "max"),
        ]
    )
    pset.add_family("x", _inputs(channels, reach), n_shares=2, weight=3)
    if cuts_shapelets:
        pset.add_family(SHAPELET, _shapelets(series, channels, reach), n_shares=6, weight=1)
    return pset


def _part(count: int, share: float) -> int:
    return min(int(share * count), count - 1)


def _inputs(channels: Sequence[int], reach: int) -> Callable[..., Node]:
    lags = Integer(0, reach // 3)
    made: dict[tuple[int, int], Node] = {}

    def make(channel_share: float, lag_share: float) -> Node:
        key = channels[_part(len(channels), channel_share)], lags.at(lag_share)
        if key not in made:
            made[key] = Terminal(f"x{key[0] + 1}_{key[1]}", channel(*key))
        return made[key]

    return make


def _shapelets(series: SeriesSet, channels: Sequence[int], reach: int) -> Callable[..., Node]:
    numbers, arrays = itertools.count(1), list(series)
    inputs = [channel(index) for index in range(series.n_channels)]
    slopes = [Expr("sub", (now, channel(index, 1))) for index, now in enumerate(inputs)]

    def make(*shares: float) -> Node:
        source, channel_share, size_share, dilation_share, position, kind = shares
        index = channels[_part(len(channels), channel_share)]
        values, signal = arrays[_part(len(arrays), source)][index], inputs[index]
        of_slope = int(kind > 1 - OF_SLOPE and len(values) > 1)
        room = len(values) - of_slope
        size = min(TAPS.at(size_share), room)
        widest = max((min(room, reach) - 1) // max(size - 1, 1), 1)
        dilation = min(int((widest + 1) ** dilation_share), widest)
        first = _part(room - (size - 1) * dilation, position)
        taps = values[first + of_slope :: dilation][:size]
        if of_slope:
            taps, signal = taps - values[first::dilation][:size], slopes[index]
        is_normalised = kind >= PLAIN
        short = _normalised(taps) if is_normalised else taps.round(3).tolist()
        expr = distance(signal, short, dilation, is_normalised)
        return Terminal(f"{SHAPELET}{next(numbers)}", expr)

    return make


def _normalised(taps: NDArray[np.float64]) -> list[float]:
    """Z-normalised, to two decimals, which read well. Carrying each error keeps the sum zero."""
    values = taps.tolist()
    mean = sum(values) / len(values)
    centred = [value - mean for value in values]
    factor = 100 / ((sum([value * value for value in centred]) / len(values)) ** 0.5 or np.inf)
    totals = [0, *(round(total * factor) for total in itertools.accumulate(centred))]
    return [(after - before) / 100 for before, after in itertools.pairwise(totals)]
