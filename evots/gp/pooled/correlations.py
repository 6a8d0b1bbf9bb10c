"""First trees for lags between channels, which give evolution no slope to climb."""

import itertools

import numpy as np

from evots.data.series import SeriesSet
from evots.engine.lowering import Integers
from evots.gp.nodes import Individual
from evots.gp.pooled.vocabulary import INPUT, offered_family
from evots.gp.primitive_set import SignalSet

_MOST_CHANNELS, _MOST_SERIES, _MOST_SAMPLES, _LONGEST_LAG = 16, 256, 2048, 128
_SEEDS = 8
_SHARES = np.linspace(0, 1, 1000).tolist()


def correlated_trees(series: SeriesSet, y: Integers, pset: SignalSet) -> list[Individual]:
    """The products `a[n] * b[n-k]` whose means differ most between the classes."""
    count, length = series.n_channels, min(int(series.lengths.min()), _MOST_SAMPLES)
    family, product = offered_family(pset, INPUT), pset.mapping.get("mul")
    if not (1 < count <= _MOST_CHANNELS and family and product in pset.primitives[object]):
        return []
    rows = np.linspace(0, len(y) - 1, min(len(y), _MOST_SERIES)).astype(np.intp)
    values, y = np.array([series[row][:, :length] for row in rows]), y[rows]
    spectra = np.fft.rfft(values - values.mean(axis=2, keepdims=True), 2 * length)
    members = np.eye(y.max() + 1)[y].T[np.unique(y)]
    found = []
    for a, b in itertools.permutations(range(count), 2):
        products = np.fft.irfft(spectra[:, a] * spectra[:, b].conj())[
            :, : min(length // 3, _LONGEST_LAG) + 1
        ]
        products -= products.mean(axis=0)
        between = ((members @ products) ** 2 / members.sum(axis=1, keepdims=True)).sum(axis=0)
        shares = np.nan_to_num(between / (products**2).sum(axis=0).clip(1e-30))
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
