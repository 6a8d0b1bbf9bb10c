"""The default primitive set of pooled equations, sized to the series."""

import itertools
import math
from collections.abc import Callable, Container, Sequence
from functools import cache

import numpy as np
from numpy.typing import NDArray

from evots.data.series import SeriesSet
from evots.gp.nodes import Family, Node, Operator, Terminal
from evots.gp.primitive_set import SignalSet
from evots.language import Frequency, Integer, Lag, standard
from evots.language.expression import Expr, channel, distance, mean
from evots.language.functions import as_frequency
from evots.language.operations import ARITY
from evots.language.primitives import Primitive
from evots.language.settling import TIME_CONSTANTS

INPUT, SHAPELET = "input", "distance"
FUNCTIONS = (
    "moving_mean", "change", "detrend", "add", "sub", "mul", "abs", "min", "max", "bandpass",
    "lowpass", "highpass", "envelope", "crossings", "magnitude",
)  # fmt: skip
# No node looks further back, so that a model's state stays small on very long series.
LONGEST_REACH = 2048
# Below this many cycles a sample, float32 cannot place a band.
LOWEST_FREQUENCY = 0.004
# A band of this width, in cycles a window, settles in two fifths of the window.
SETTLING_WIDTH = TIME_CONSTANTS / math.pi / 0.4
TAPS = Integer(5, 20)
# The shares of shapelets that keep their level and size, and that are cut from the slope.
PLAIN, OF_SLOPE = 0.2, 0.25
# A band's centre over its width.
_SHARPNESS = (1, 2, 4, 8, 16, 32)
# Each new filter must be traced, so their frequencies come from a grid of so many steps.
_CENTRES, _CUTOFFS = 128, 24


def default_set(
    series: SeriesSet, names: Sequence[str], order: Sequence[int], length: int,
    cuts_shapelets: bool, left_out: Container[str] = (),
) -> SignalSet:  # fmt: skip
    """Arithmetic, differences, means, delayed inputs and shapelets cut from `series`.

    The channels are called `names`, and are drawn in `order`.
    """
    reach, pset = min(length, LONGEST_REACH), SignalSet(len(names))
    widths = Lag(2, max(reach // 4, 2))

    @cache
    def moving_mean(width: int) -> Node:
        return _listed(Operator(f"moving_mean[width={width}]", 1, mean(channel(0), width)), pset)

    if "moving_mean" not in left_out:
        pset.add_family("moving_mean", lambda share: moving_mean(widths.at(share)), 1, weight=4)
    for item, most, weight in ((standard.change, reach // 4, 8), (standard.detrend, reach // 8, 4)):
        if item.name not in left_out:
            _add_word(pset, item, weight, Lag(1, max(most, 1)).at)
    for op, weight in {"add": 4, "sub": 4, "mul": 2, "abs": 2, "min": 2, "max": 2}.items():
        if op not in left_out:
            arguments = tuple(map(channel, range(ARITY[op])))
            pset.offer(Operator(op, ARITY[op], Expr(op, arguments)), weight)
    pset.add_family(INPUT, _inputs(names, order, reach, pset), n_shares=2, weight=3)
    if cuts_shapelets:
        pset.add_family(SHAPELET, _shapelets(series, names, order, reach), n_shares=6, weight=1)
    return pset


def add_filters(
    pset: SignalSet, n_channels: int, length: int, rate: float | None, left_out: Container[str],
    weight: int = 1, must_settle: bool = False,
) -> None:  # fmt: skip
    """The words for vibration and motion. Their frequencies have three digits in Hz."""
    span = Frequency(min(max(2 / length, LOWEST_FREQUENCY), 0.1), 0.48)
    narrowest = (SETTLING_WIDTH if must_settle else 1) / length

    def cutoff(share: float) -> float:
        return round_in_hertz(span.at(0.8 * round(share * _CUTOFFS) / _CUTOFFS), rate)

    def band(share: float, sharpness: float) -> Node:
        centre = round_in_hertz(span.at(round(share**0.7 * _CENTRES) / _CENTRES), rate)
        width = min(max(centre / _SHARPNESS[_part(len(_SHARPNESS), sharpness)], narrowest), 0.24)
        return pset.node_for(standard.bandpass.settled(1, centre, round_in_hertz(width, rate, 2)))

    if "bandpass" not in left_out:
        pset.add_family("bandpass", band, 2, 3 * weight)
    for item in (standard.lowpass, standard.highpass, standard.envelope):
        if item.name not in left_out:
            _add_word(pset, item, weight, cutoff)
    if "crossings" not in left_out:
        pset.add(standard.crossings, weight)
    for arity in range(2, min(n_channels, 3) + 1) if "magnitude" not in left_out else ():
        pset.offer(pset.node_for(standard.magnitude.settled(arity)), weight)


def round_in_hertz(cycles: float, rate: float | None, digits: int = 3) -> float:
    return as_frequency(float(f"{cycles * (rate or 1):.{digits}g}") / (rate or 1))


def _add_word(
    pset: SignalSet, item: Primitive, weight: int, value: Callable[[float], float]
) -> None:
    node = cache(lambda setting: pset.node_for(item.settled(1, setting)))
    pset.add_family(item.name, lambda share: node(value(share)), 1, weight)


def _listed(node: Node, pset: SignalSet) -> Node:
    """A node that trees share must be in the set, for a checkpoint to remake it."""
    pset.mapping[node.name] = node
    return node


def offered_family(pset: SignalSet, name: str) -> Family | None:
    """One of the default set's families, unless the user has taken it out."""
    offered = pset.primitives[object].as_offered() + pset.terminals[object].as_offered()
    return next((getattr(node, "family", None) for node in offered if node.name == name), None)


def _part(count: int, share: float) -> int:
    return min(int(share * count), count - 1)


def _inputs(
    names: Sequence[str], order: Sequence[int], reach: int, pset: SignalSet
) -> Callable[..., Node]:
    lags = Integer(0, reach // 3)

    @cache
    def node(index: int, lag: int) -> Node:
        name = f"{names[index]}[n{f'-{lag}' * bool(lag)}]"
        return _listed(Terminal(name, channel(index, lag)), pset)

    return lambda which, lag: node(order[_part(len(order), which)], lags.at(lag))


def _shapelets(
    series: SeriesSet, names: Sequence[str], order: Sequence[int], reach: int
) -> Callable[..., Node]:
    inputs = [channel(index) for index in range(series.n_channels)]
    slope = standard.change.settled(1, 1)

    def make(*shares: float) -> Node:
        source, channel_share, size_share, dilation_share, position, kind = shares
        index = order[_part(len(order), channel_share)]
        values, signal = series[_part(len(series), source)][index], inputs[index]
        if not len(values):
            return Terminal(f"{names[index]}[n]", signal)
        of_slope = int(kind > 1 - OF_SLOPE and len(values) > 1)
        room = len(values) - of_slope
        size = min(TAPS.at(size_share), room)
        widest = max((min(room, reach) - 1) // max(size - 1, 1), 1)
        dilation = min(int((widest + 1) ** dilation_share), widest)
        first = _part(room - (size - 1) * dilation, position)
        taps, name = values[first + of_slope :: dilation][:size], names[index]
        if of_slope:
            taps, signal = taps - values[first::dilation][:size], slope.of([signal])
            name = f"change_of_{name}"
        is_normalised = kind >= PLAIN
        short = _normalised(taps) if is_normalised else taps.round(2).tolist()
        name = f"{'raw_' * (not is_normalised)}distance[{name};values={size};step={dilation}]"
        return Terminal(name, distance(signal, short, dilation, is_normalised))

    return make


def _normalised(taps: NDArray[np.float64]) -> list[float]:
    """Z-normalised, to two decimals, which read well. Carrying each error keeps the sum zero."""
    values = taps.tolist()
    mean = sum(values) / len(values)
    centred = [value - mean for value in values]
    factor = 100 / ((sum([value * value for value in centred]) / len(values)) ** 0.5 or np.inf)
    totals = [0, *(round(total * factor) for total in itertools.accumulate(centred))]
    return [(after - before) / 100 for before, after in itertools.pairwise(totals)]
