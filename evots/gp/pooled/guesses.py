"""First trees for narrow bands and lags between channels, which give evolution no slope."""

import itertools
from bisect import bisect
from typing import Any

import numpy as np

from evots.data.dataset import Floats
from evots.data.series import SeriesSet
from evots.engine.lowering import Integers
from evots.gp.nodes import Individual
from evots.gp.pooled.vocabulary import INPUT, offered_family
from evots.gp.primitive_set import SignalSet

_MOST_CHANNELS, _MOST_SERIES, _MOST_SAMPLES, _LONGEST_LAG = 16, 256, 2048, 128
_SEEDS = 8
_SHARPNESSES = (0.4, 0.6, 0.75, 0.9)
_SHARES = np.linspace(0, 1, 1000).tolist()


def correlated_trees(series: SeriesSet, y: Integers, pset: SignalSet) -> list[Individual]:
    """The products `a[n] * b[n-k]` whose means differ most between the classes."""
    count, length = series.n_channels, min(int(series.lengths.min()), _MOST_SAMPLES)
    family, product = offered_family(pset, INPUT), pset.mapping.get("mul")
    if not (1 < count <= _MOST_CHANNELS and family and product in pset.primitives[object]):
        return []
    spectra, y = _spectra(series, y, length)
    found = []
    for a, b in itertools.permutations(range(count), 2):
        products = np.fft.irfft(spectra[:, a] * spectra[:, b].conj())
        shares = _between_classes(products[:, : min(length // 3, _LONGEST_LAG) + 1], y)
        found.append((float(shares.max()), a, b, int(shares.argmax())))
    places = {
        family.member([(c + 0.5) / count, 0.0]).expr.params[0]: (c + 0.5) / count
        for c in range(count)
    }

    def leaf(channel: int, lag: int) -> object:
        nodes = (family.member([places[channel], share]) for share in _SHARES)
        return next((node for node in nodes if node.expr.params[1] >= lag), pset.mapping[INPUT])

    best = sorted(found, reverse=True)[:_SEEDS]
    return [Individual([product, leaf(a, 0), leaf(b, lag)]) for _, a, b, lag in best]


def banded_trees(series: SeriesSet, y: Integers, pset: SignalSet) -> list[Individual]:
    """Bands of several widths, at the channel and frequency whose size differs most by class."""
    inputs, bands = offered_family(pset, INPUT), offered_family(pset, "bandpass")
    if not (inputs and bands) or "bandpass" in pset.named:  # that one is a user's own
        return []
    length = min(int(series.lengths.min()), _MOST_SAMPLES)
    spectra, y = _spectra(series, y, length)
    shares = _between_classes(np.abs(spectra).reshape(len(y), -1), y)
    channel, place = divmod(int(shares.argmax()), spectra.shape[2])

    def centre(share: float) -> float:
        return float(bands.member([share, 0.5]).expr.params[0].settings[0].value)

    above = bisect(_SHARES, place / (2 * length), hi=len(_SHARES) - 1, key=centre)
    leaf = inputs.member([(channel + 0.5) / series.n_channels, 0.0])
    return [
        Individual([bands.member([share, sharpness]), leaf])
        for share in (_SHARES[max(above - 1, 0)], _SHARES[above])
        for sharpness in _SHARPNESSES
    ]


def _spectra(series: SeriesSet, y: Integers, length: int) -> tuple[Any, Integers]:
    """`(series, channel, frequency)` of some series, padded to twice `length`, with labels."""
    rows = np.linspace(0, len(y) - 1, min(len(y), _MOST_SERIES)).astype(np.intp)
    values = np.array([series[row][:, :length] for row in rows])
    return np.fft.rfft(values - values.mean(axis=2, keepdims=True), 2 * length), y[rows]


def _between_classes(values: Floats, y: Integers) -> Floats:
    """The share of each column's variance that lies between the classes."""
    members, values = np.eye(y.max() + 1)[y].T[np.unique(y)], values - values.mean(axis=0)
    between = ((members @ values) ** 2 / members.sum(axis=1, keepdims=True)).sum(axis=0)
    return np.asarray(np.nan_to_num(between / (values**2).sum(axis=0).clip(1e-30)))
