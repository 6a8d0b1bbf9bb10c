"""Which series are copies of one another, in whole or in part."""

import hashlib
from collections.abc import Iterable

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from evots.data.dataset import Floats, Indices

# Fewer samples than this, or fewer different ones, may agree by chance.
_LEAST_OVERLAP, _LEAST_VALUES = 8, 6
_PROBED_SERIES, _PROBED_SHIFTS = 8, 64


def fingerprint(values: Floats) -> int:
    return int.from_bytes(hashlib.sha256(np.ascontiguousarray(values).data).digest()[:7])


def first_copies(X: Iterable[Floats]) -> Indices:
    """For each series, the first that has the same samples.

    A series of zeros is silence, which recurs without being copied, so it stands for itself.
    """
    seen: dict[int, int] = {}
    return np.array(
        [
            # Adding 0 turns -0 into 0.
            seen.setdefault(fingerprint(np.add(one, 0.0)), index) if np.any(one) else index
            for index, one in enumerate(X)
        ],
        dtype=np.intp,
    )


def chains(X: Floats, classes: Indices) -> Indices | None:
    """A number that the series of a class share if they were cut from one signal to overlap.

    It is None unless many of the series begin with the end of another.
    """
    X = X.reshape(len(X), -1, X.shape[-1])
    if (shift := _shift(X)) is None:
        return None
    from scipy.sparse import coo_array, csgraph

    def keys(parts: Floats) -> list[tuple[int, int]]:
        return list(zip(map(fingerprint, parts), classes.tolist(), strict=True))

    heads = {key: at for at, key in enumerate(keys(X[..., :-shift])) if _varies(X[at, 0, :-shift])}
    links = [(at, heads[key]) for at, key in enumerate(keys(X[..., shift:])) if key in heads]
    if 4 * len(links) < len(X):
        return None
    graph = coo_array((np.ones(len(links)), np.transpose(links)), (len(X), len(X)))
    numbers: Indices = csgraph.connected_components(graph, directed=False)[1]
    return numbers


def _shift(X: Floats) -> int | None:
    """The least step by which some series goes on from another."""
    shifts, openings = [], X[:, 0, :_LEAST_OVERLAP]
    for at in range(len(X))[:: len(X) // _PROBED_SERIES + 1] if X.shape[2] > _LEAST_OVERLAP else ():
        runs = sliding_window_view(X[at, 0], _LEAST_OVERLAP)
        may_open = np.isin(_mixed(runs), _mixed(openings))
        for shift in (np.flatnonzero(may_open[1:])[:_PROBED_SHIFTS] + 1).tolist():
            others, tail = X[(openings == runs[shift]).all(axis=1)], X[at, :, shift:]
            if (others[..., :-shift] == tail).all(axis=(1, 2)).any() and _varies(tail[0]):
                shifts.append(shift)
                break
    return min(shifts, default=None)


def _mixed(runs: Floats) -> Floats:
    """A number for each run of samples, which other runs seldom share."""
    return np.asarray(sum(runs[:, n] * np.sqrt(n + 2) for n in range(_LEAST_OVERLAP)))


def _varies(samples: Floats) -> bool:
    return len(np.unique(samples)) >= _LEAST_VALUES
