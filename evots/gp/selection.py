"""Choosing parents."""

import random
from collections.abc import Iterable, Sequence
from itertools import groupby
from typing import Any

import numpy as np
from numpy.typing import NDArray

from evots.engine.jit import kernel


def tournament(
    individuals: Iterable[Any], k: int, tournsize: int = 7, rng: Any = random
) -> list[Any]:
    """The winners of `k` tournaments, each among `tournsize` drawn with replacement."""
    trees = list(individuals)
    scores = [tree.fitness.wvalues for tree in trees]
    return [trees[index] for index in tournament_winners(scores, k, tournsize, rng)]


def tournament_winners(scores: Sequence[Any], k: int, tournsize: int, rng: Any) -> list[int]:
    """The positions of the winners.

    The best of t uniform ranks is distributed as u ** (1 / t), so one draw gives the winner's
    rank, and a second picks among those tied with it.
    """
    ranked = sorted(range(len(scores)), key=scores.__getitem__)
    ties: list[list[int]] = []
    for _, group in groupby(ranked, scores.__getitem__):
        tied = list(group)
        ties += [tied] * len(tied)
    ties += ties[-1:]  # the power may round to 1
    size, power, winners = len(scores), 1 / tournsize, []
    for _ in range(k):
        tied = ties[int(size * rng.random() ** power)]
        winners.append(tied[int(rng.random() * len(tied))])
    return winners


def lexicase(
    individuals: Sequence[Any], k: int, epsilon: float = 0.0, rng: Any = random
) -> list[Any]:
    """`k` winners, distributed as those of DEAP's `selLexicase` or `selEpsilonLexicase`."""
    if not all(individual.fitness.wvalues for individual in individuals):
        raise ValueError("Some individuals have no fitness: evaluate them before selecting.")
    signs = np.sign(individuals[0].fitness.weights) if individuals else 1
    rows = [individual.fitness.values for individual in individuals]
    return [individuals[index] for index in lexicase_winners(rows, k, rng, epsilon, signs)]


def lexicase_winners(
    rows: Sequence[Any], k: int, rng: Any, epsilon: float = 0.0, signs: Any = 1
) -> list[int]:
    """The positions of `k` winners. Each row is a tuple of values, or a byte for each hit."""
    if not epsilon >= 0:
        raise ValueError(f"epsilon must be 0 or more, not {epsilon}.")
    if not k:
        return []
    # Equal rows survive together, so each takes part once.
    equals: dict[Any, list[int]] = {}
    for index, row in enumerate(rows):
        equals.setdefault(row, []).append(index)
    if len(set(map(len, equals))) != 1:
        raise ValueError("Lexicase needs some individuals, with as many fitness values each.")
    if isinstance(rows[0], bytes):
        values = np.frombuffer(b"".join(equals), np.uint8).reshape(len(equals), -1)
    else:
        values = np.fmax(np.array(list(equals), float) * signs, -np.inf)
    groups = list(equals.values())
    sizes, generator = np.array(list(map(len, groups))), np.random.default_rng(rng.getrandbits(64))
    winners = _lexicase(values.T.copy(), sizes, k, float(epsilon), generator)
    return [rng.choice(groups[winner]) for winner in winners.tolist()]


@kernel
def _lexicase(
    by_case: NDArray[Any], sizes: NDArray[np.intp], k: int, epsilon: float,
    generator: np.random.Generator,
) -> NDArray[np.intp]:  # fmt: skip
    """Column `c` of `by_case` stands for `sizes[c]` individuals."""
    cases, alive, winners = np.arange(len(by_case)), np.arange(len(sizes)), np.empty(k, np.intp)
    for turn in range(k):
        count = len(sizes)
        for place in range(count):
            alive[place] = place
        for step in range(len(cases)):
            if count == 1:
                break
            # The cases are shuffled only as far as they are used.
            other = step + int(generator.random() * (len(cases) - step))
            cases[step], cases[other] = cases[other], cases[step]
            values, best, kept = by_case[cases[step]], -np.inf, 0
            for place in range(count):
                best = max(best, values[alive[place]])
            for place in range(count):
                alive[kept] = alive[place]
                kept += not values[alive[place]] < best - epsilon
            count = kept
        total = 0
        for place in range(count):
            total += sizes[alive[place]]
        ticket, place = int(generator.random() * total), 0
        while ticket >= sizes[alive[place]]:
            ticket -= sizes[alive[place]]
            place += 1
        winners[turn] = alive[place]
    return winners


def elite(individuals: Iterable[Any], k: int) -> list[Any]:
    """The `k` fittest, the smaller first among equals."""
    trees = list(individuals)
    scores = [tree.fitness.wvalues for tree in trees]
    return [trees[index] for index in fittest(trees, scores, k)]


def fittest(trees: Sequence[Any], scores: Sequence[Any], k: int) -> list[int]:
    """The positions of the `elite`."""
    if not (best := sorted(scores, reverse=True)[:k]):
        return []
    good = [index for index, score in enumerate(scores) if not score < best[-1]]
    by_size = sorted(good, key=lambda index: len(trees[index]))
    return sorted(by_size, key=scores.__getitem__, reverse=True)[:k]
