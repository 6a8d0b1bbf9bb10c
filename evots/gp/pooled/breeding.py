"""The search's DEAP toolbox: how trees are drawn, selected and varied."""

from collections.abc import Sequence
from random import Random
from typing import Any

from deap import base

from evots.gp.initialisation import draw, random_nodes
from evots.gp.nodes import Individual
from evots.gp.pooled.settings import Settings
from evots.gp.pooled.vocabulary import INPUT, SHAPELET, offered_family
from evots.gp.primitive_set import SignalSet
from evots.gp.variation import crossover, mutate_parameter, mutate_subtree

LONE_SHAPELETS = 0.3
_DEPTHS = (1, 2, 2, 2, 3, 3, 3, 4, 4, 5)
# The share of children that come from `mate`. The rest come from `mutate`.
MATING = 0.17


def pooled_toolbox(pset: SignalSet, period: int, settings: Settings, rng: Random) -> Any:
    """Its operators read `toolbox.pset` as they run, so that a user may replace that too."""
    toolbox = base.Toolbox()
    toolbox.pset, toolbox.period = pset, period
    toolbox.register("individual", random_tree, toolbox, rng)
    toolbox.register("select", chosen_or_promising, share=settings.chosen_parents, rng=rng)
    toolbox.register("mate", crossover, rng=rng)
    toolbox.register("mutate", mutate, toolbox=toolbox, rng=rng)
    return toolbox


def random_tree(toolbox: Any, rng: Random) -> Individual:
    shapelet = toolbox.pset.mapping.get(SHAPELET)
    if shapelet in toolbox.pset.terminals[object].as_offered() and rng.random() < LONE_SHAPELETS:
        return Individual([draw([shapelet], rng)])
    return Individual(random_nodes(toolbox.pset, rng.choice(_DEPTHS), 0.2, rng))


def plain_trees(pset: SignalSet, n_channels: int) -> list[Individual]:
    """The cheapest signals: each channel, its change, and the size of that."""
    inputs, change = offered_family(pset, INPUT), offered_family(pset, "change")
    if not inputs:
        return []
    leaves = [inputs.member([(c + 0.5) / n_channels, 0.0]) for c in range(n_channels)]
    stems: list[list[Any]] = [[]]
    if change and len(pset.mapping["change"].shares) == 1:
        stems.append([change.member([0.0])])
        size = pset.mapping.get("abs")
        if size and size.arity == 1 and size in pset.primitives[object]:
            stems.append([size, *stems[1]])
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


def mutate(tree: Individual, toolbox: Any, rng: Random) -> tuple[Individual]:
    """Nudge a parameter, regrow a branch, put the tree under a new root, or take its root away."""
    chance, pset = rng.random(), toolbox.pset
    if chance < 0.57:
        mutate_parameter(tree, rng)
        tree.made_by = "mutate_parameter"
    elif chance < 0.75:
        mutate_subtree(tree, pset, growth=2, rng=rng)
        tree.made_by = "mutate_subtree"
    elif chance < 0.92 or len(tree) == 1:
        tree.insert(0, draw(pset.primitives[object], rng))
        tree.extend(draw(pset.terminals[object], rng) for _ in range(tree[0].arity - 1))
        tree.made_by = "new_root"
    else:
        tree = Individual(tree[tree.searchSubtree(rng.randrange(1, len(tree)))])
        tree.made_by = "hoist"
    return (tree,)


def without_idle_lag(tree: Individual, pset: SignalSet) -> Individual:
    """A tree that reads one channel in one place may as well read its present."""
    leaves = [at for at, node in enumerate(tree) if not node.arity]
    leaf, inputs = tree[leaves[0]], getattr(pset.mapping.get(INPUT), "family", None)
    if len(leaves) == 1 and inputs and getattr(leaf, "family", None) is inputs:
        list.__setitem__(tree, leaves[0], leaf.family.member([leaf.shares[0], 0.0]))
    return tree
