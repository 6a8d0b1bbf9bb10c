"""Which of several variants differ: mean ranks, and Wilcoxon tests with Holm's correction."""

import itertools
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from evots.experiments.statistics import SIGNIFICANCE, signed_rank_p


class Pair(NamedTuple):
    """`wins` counts the rows in which `first`, whose mean rank is no worse, beats `second`."""

    first: str
    second: str
    wins: int
    ties: int
    losses: int
    p_value: float
    holm_p_value: float
    significant: bool


class Ranking(NamedTuple):
    """`ranks` are means, the best first. In each of `cliques`, no two differ significantly."""

    ranks: dict[str, float]
    pairs: list[Pair]
    cliques: list[list[str]]


def rank(names: Sequence[str], table: NDArray[Any]) -> Ranking:
    """`table` has a column for each name and a row for each dataset. Higher is better."""
    from scipy.stats import rankdata

    means = rankdata(-table, axis=1).mean(axis=0)
    order = means.argsort(kind="stable")
    changes = {
        (names[a], names[b]): table[:, a] - table[:, b] for a, b in itertools.combinations(order, 2)
    }
    p_values = list(map(signed_rank_p, changes.values()))
    pairs = []
    for (both, change), p, corrected in zip(changes.items(), p_values, holm(p_values), strict=True):
        wins, ties, losses = (int(np.sum(np.sign(change) == sign)) for sign in (1, 0, -1))
        pairs.append(Pair(*both, wins, ties, losses, p, corrected, corrected < SIGNIFICANCE))
    ranks = {names[index]: float(means[index]) for index in order}
    return Ranking(ranks, pairs, _cliques(list(ranks), pairs))


def holm(p_values: Sequence[float]) -> list[float]:
    """Each p-value, raised so that the chance of any false finding is what it says."""
    order = np.argsort(p_values)
    raised = np.maximum.accumulate(np.sort(p_values) * np.arange(len(order), 0, -1))
    corrected: list[float] = raised.clip(max=1)[order.argsort()].tolist()
    return corrected


def _cliques(ranked: list[str], pairs: Sequence[Pair]) -> list[list[str]]:
    """The longest stretches of neighbours in rank."""
    differ = {pair[:2] for pair in pairs if pair.significant}
    cliques, stop = [], 0
    for first in range(len(ranked)):
        covered = stop = max(stop, first + 1)
        while stop < len(ranked) and differ.isdisjoint(
            (a, ranked[stop]) for a in ranked[first:stop]
        ):
            stop += 1
        if stop > covered:
            cliques.append(ranked[first:stop])
    return cliques
