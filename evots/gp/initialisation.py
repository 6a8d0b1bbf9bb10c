"""Random trees. A lone leaf has depth 1, which is DEAP's height 0.

`rng` is a `random.Random`, or by default the `random` module, as with DEAP's own operators.
"""

import random
from collections.abc import Callable
from typing import Any

from evots.gp.nodes import Fitness, Individual, drawn

# Koza's retries for a tree that the population does not have yet.
_ATTEMPTS = 20
# Plain indexing of a set's own list would draw from the global generator.
_offered = list.__getitem__


def draw(choices: list[Any], rng: Any = random) -> Any:
    """One of these nodes, with fresh values if it is an ephemeral constant or has parameters."""
    node = _offered(choices, int(rng.random() * len(choices)))
    if isinstance(node, type):
        return node()
    return drawn(node, rng) if getattr(node, "family", None) else node


def random_nodes(pset: Any, depth: int, leaf_chance: float, rng: Any = random) -> list[Any]:
    """A tree in prefix order, in which each node below the root is a leaf with this chance."""
    functions, terminals = pset.primitives[pset.ret], pset.terminals[pset.ret]
    nodes: list[Any] = []
    depths_left = [depth]
    while depths_left:
        left = depths_left.pop()
        if left == 1 or (leaf_chance and nodes and rng.random() < leaf_chance):
            nodes.append(draw(terminals, rng))
        else:
            nodes.append(function := draw(functions, rng))
            depths_left += [left - 1] * function.arity
    return nodes


def full(pset: Any, depth: int, rng: Any = random) -> list[Any]:
    """A tree with every leaf at `depth`."""
    return random_nodes(pset, depth, 0.0, rng)


def grow(pset: Any, depth: int, rng: Any = random) -> list[Any]:
    """A tree of at most `depth`, with nodes drawn from functions and terminals alike."""
    return random_nodes(pset, depth, pset.terminalRatio, rng)


def ramped_half_and_half(
    pset: Any,
    n: int,
    min_depth: int = 2,
    max_depth: int = 6,
    rng: Any = random,
    fitness: Callable[[], Fitness] = Fitness,
) -> list[Individual]:
    """Equal shares for each depth, half full and half grown, without repeats where possible."""
    recipes = [(way, depth) for depth in range(min_depth, max_depth + 1) for way in (full, grow)]
    first = rng.randrange(len(recipes))  # so that small populations are unbiased too
    seen: set[tuple[str, ...]] = set()
    population = []
    for index in range(first, first + n):
        way, depth = recipes[index % len(recipes)]
        for _ in range(_ATTEMPTS):
            nodes = way(pset, depth, rng)
            names = tuple([node.name for node in nodes])
            if names not in seen:
                break
        seen.add(names)
        population.append(Individual(nodes, fitness))
    return population
