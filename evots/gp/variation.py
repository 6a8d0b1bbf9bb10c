"""Variation. As in DEAP, an operator changes its trees in place and returns a tuple of them.

A change that would take a tree past `max_depth` is not made.
"""

import random
from collections.abc import Sequence
from operator import attrgetter
from typing import Any

from evots.engine.jit import kernel
from evots.gp.initialisation import draw, grow

MAX_DEPTH, GROWTH = 17, 5
_FUNCTION_POINTS = 0.9
_NUDGES = (0.1, 0.3, 1.0)
_arity = attrgetter("arity")
# DEAP's own assignment checks each branch node by node, which these operators make needless.
_assign = list.__setitem__


def clone(tree: Any) -> Any:
    """A copy with the same fitness."""
    return tree.__deepcopy__({})


def depth(tree: Sequence[Any]) -> int:
    """The number of nodes on the longest path from the root."""
    return _depth(bytearray(map(_arity, tree)))


@kernel
def _depth(arities: bytearray) -> int:
    # The front of the array, already read, holds how many children each open node still awaits.
    level = deepest = 0
    for index in range(len(arities)):
        arities[level] = arities[index]
        level += 1
        deepest = max(deepest, level)
        while level and not arities[level - 1]:
            level -= 1
            if level:
                arities[level - 1] -= 1
    return deepest


def _arities(tree: Sequence[Any]) -> bytes:
    return bytes(map(_arity, tree))


def _branch(arities: bytes, root: int) -> slice:
    """The span of the subtree at `root`."""
    end, awaited = root, 1
    while awaited:
        awaited += arities[end] - 1
        end += 1
    return slice(root, end)


def pick_branch(arities: bytes, rng: Any = random) -> slice:
    """A random subtree: nine times in ten at a function, else a terminal."""
    size = len(arities)
    at_function = size > 1 and rng.random() < _FUNCTION_POINTS
    while True:
        root = int(rng.random() * size)
        if (arities[root] > 0) == at_function:
            return _branch(arities, root)


def has_room(arities: bytes, place: slice, graft: bytes, max_depth: int) -> bool:
    """Whether a tree may take a branch with the arities `graft` at `place`."""
    if len(graft) == 1:
        return True
    grown = bytearray(arities)
    grown[place] = graft
    # A path is some functions and one leaf.
    return len(grown) - grown.count(0) < max_depth or _depth(grown) <= max_depth


def crossover(
    ind1: Any, ind2: Any, max_depth: int = MAX_DEPTH, rng: Any = random
) -> tuple[Any, Any]:
    """Swap a random subtree of each."""
    arities1, arities2 = _arities(ind1), _arities(ind2)
    place1, place2 = pick_branch(arities1, rng), pick_branch(arities2, rng)
    nodes1, nodes2 = ind1[place1], ind2[place2]
    if has_room(arities1, place1, arities2[place2], max_depth):
        _assign(ind1, place1, nodes2)
    if has_room(arities2, place2, arities1[place1], max_depth):
        _assign(ind2, place2, nodes1)
    return ind1, ind2


def mutate(
    individual: Any, pset: Any, growth: int = GROWTH, max_depth: int = MAX_DEPTH, rng: Any = random
) -> tuple[Any]:
    """`mutate_subtree` or, half of the time in a tree with parameters, `mutate_parameter`."""
    if any(getattr(node, "family", None) for node in individual) and rng.random() < 0.5:
        return mutate_parameter(individual, rng)
    return mutate_subtree(individual, pset, growth, max_depth, rng)


def mutate_subtree(
    individual: Any, pset: Any, growth: int = GROWTH, max_depth: int = MAX_DEPTH, rng: Any = random
) -> tuple[Any]:
    """Replace a random subtree with one grown to a depth of at most `growth`."""
    nodes, arities = random_branch(pset, growth, rng), _arities(individual)
    place = pick_branch(arities, rng)
    if has_room(arities, place, _arities(nodes), max_depth):
        _assign(individual, place, nodes)
    return (individual,)


def random_branch(pset: Any, growth: int, rng: Any) -> list[Any]:
    """As `grow`, but the root too may be a leaf."""
    return grow(pset, 1 if rng.random() < pset.terminalRatio else growth, rng)


def mutate_parameter(individual: Any, rng: Any = random) -> tuple[Any]:
    """Nudge one evolved parameter, such as a lag, if any node has one."""
    places = [i for i, node in enumerate(individual) if getattr(node, "family", None)]
    if places:
        place = places[int(rng.random() * len(places))]
        node = individual[place]
        shares = list(node.shares)
        index = int(rng.random() * len(shares))
        moved = shares[index] + rng.choice(_NUDGES) * (rng.random() - 0.5)
        shares[index] = 1 - abs(1 - abs(moved))  # reflected at both ends
        _assign(individual, place, node.family.member(shares))
    return (individual,)


def prune_and_plant(individual: Any, pset: Any, rng: Any = random) -> tuple[Any, Any]:
    """Cut off a branch, put a terminal in its place, and return the tree and the branch.

    A tree with no function below its root has nothing to cut, and is returned with a copy.
    """
    planted = clone(individual)
    if len(individual) > 1 + individual[0].arity:
        root = 0
        while not root or not individual[root].arity:
            root = int(rng.random() * len(individual))
        place = _branch(_arities(individual), root)
        _assign(planted, slice(None), individual[place])
        _assign(individual, place, [draw(pset.terminals[pset.ret], rng)])
        for tree in (individual, planted):
            if hasattr(tree, "fitness"):
                del tree.fitness.values
    return individual, planted
