"""Choosing parents."""

import random
from bisect import bisect_left, bisect_right
from collections.abc import Sequence
from typing import Any


def tournament(
    individuals: Sequence[Any], k: int, tournsize: int = 7, rng: Any = random
) -> list[Any]:
    """The winners of `k` tournaments, each among `tournsize` drawn with replacement.

    The best of t uniform ranks is distributed as u ** (1 / t), so one draw gives the winner's
    rank, and a second picks among those tied with it.
    """
    ranked = sorted(individuals, key=lambda individual: individual.fitness.wvalues)
    scores = [individual.fitness.wvalues for individual in ranked]
    winners = []
    for _ in range(k):
        score = scores[min(int(len(scores) * rng.random() ** (1 / tournsize)), len(scores) - 1)]
        low, high = bisect_left(scores, score), bisect_right(scores, score)
        winners.append(ranked[low + int(rng.random() * (high - low))])
    return winners


def elite(individuals: Sequence[Any], k: int) -> list[Any]:
    """The `k` fittest, the smaller first among equals."""
    by_size = sorted(individuals, key=len)
    return sorted(by_size, key=lambda individual: individual.fitness.wvalues, reverse=True)[:k]
