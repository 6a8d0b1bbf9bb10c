"""The search's DEAP toolbox: how trees are drawn, selected and varied."""

from collections.abc import Sequence
from random import Random
from typing import Any

from deap import base

from evots.gp.initialisation import draw, random_nodes
from evots.gp.nodes import Individual, tree_length
from evots.gp.pooled.settings import Settings
from evots.gp.pooled.vocabulary import SHAPELET
from evots.gp.primitive_set import SignalSet
from evots.gp.variation import crossover, mutate_parameter, mutate_subtree

LONE_SHAPELETS = 0.3
_DEPTHS = (1, 2, 2, 2, 3, 3, 3, 4, 4, 5)
# The share of children that come from `mate`. The rest come from `mutate`.
MATING = 0.17


def pooled_toolbox(pset: SignalSet, settings: Settings, rng: Random) -> Any:
    toolbox = base.Toolbox()
    toolbox.pset = pset
    toolbox.register("individual", random_tree, pset, settings.longest_tree, rng)
    toolbox.register("select", chosen_or_promising, share=settings.chosen_parents, rng=rng)
    toolbox.register("mate", crossover, rng=rng)
    toolbox.register("mutate", mutate, pset=pset, rng=rng)
    return toolbox


def random_tree(pset: SignalSet, longest: int, rng: Random) -> Individual:
    if SHAPELET in pset.mapping and rng.random() < LONE_SHAPELETS:
        return Individual([draw([pset.mapping[SHAPELET]], rng)])
    while True:
        nodes = random_nodes(pset, rng.choice(_DEPTHS), 0.2, rng)
        if tree_length(nodes) <= longest:
            return Individual(nodes)


def plain_trees(pset: SignalSet, n_channels: int) -> list[Individual]:
    """The cheapest signals: each channel, its change, and the size of that."""
    inputs = pset.mapping["input"].family
    leaves = [inputs.member([(c + 0.5) / n_channels, 0.0]) for c in range(n_channels)]
    stems: list[list[Any]] = [[]]
    if (change := getattr(pset.mapping["change"], "family", None)) and pset.mapping[
        "abs"
    ].arity == 1:
        stems += [[change.member([0.0])], [pset.mapping["abs"], change.member([0.0])]]
    return [Individual([*stem, leaf]) for stem in stems for leaf in leaves]


def chosen_or_promising(individuals: Sequence[Any], k: int, share: float, rng: Random) -> list[Any]:
    """The chosen, whose fitness is 1, all alike; the others, which come fittest first, by rank."""
    chosen = [tree for tree in individuals if tree.fitness.wvalues[0] == 1]
    others = individuals[len(chosen) :]
    return [
        rng.choice(chosen)
        if chosen and (not others or rng.random() < share)
        else others[int(len(others) * rng.random() ** 2)]
        for _ in range(k)
    ]


def mutate(tree: Individual, pset: SignalSet, rng: Random) -> tuple[Individual]:
    """Nudge a parameter, regrow a branch, put the tree under a new root, or take its root away."""
    chance = rng.random()
    if chance < 0.57:
        mutate_parameter(tree, rng)
    elif chance < 0.75:
        mutate_subtree(tree, pset, growth=2, rng=rng)
    elif chance < 0.92 or len(tree) == 1:
        tree.insert(0, draw(pset.primitives[object], rng))
        tree.extend(draw(pset.terminals[object], rng) for _ in range(tree[0].arity - 1))
    else:
        return (Individual(tree[tree.searchSubtree(rng.randrange(1, len(tree)))]),)
    return (tree,)


def without_idle_lag(tree: Individual) -> Individual:
    """A tree that reads one channel in one place may as well read its present."""
    leaves = [at for at, node in enumerate(tree) if not node.arity]
    leaf = tree[leaves[0]]
    if len(leaves) == 1 and getattr(leaf, "family", None) and leaf.expr.op == "input":
        list.__setitem__(tree, leaves[0], leaf.family.member([leaf.shares[0], 0.0]))
    return tree
