"""Candidates: a tree, a pool and a window of time. How they are drawn and bred."""

from collections.abc import Sequence
from random import Random
from typing import NamedTuple

import numpy as np

from evots.engine.lowering import Table
from evots.gp.initialisation import draw, random_nodes
from evots.gp.nodes import Individual, Node
from evots.gp.pooled.vocabulary import SHAPELET
from evots.gp.primitive_set import SignalSet
from evots.gp.variation import crossover, mutate_parameter, mutate_subtree

MAX_NODES = 15
# A shapelet takes several nodes' room on the page and time on the device.
SHAPELET_NODES = 4
LONE_SHAPELETS = 0.3
_DEPTHS = (1, 2, 2, 3, 3, 3, 4, 4, 4, 5)
# The narrowest random window is this part of the series.
NARROWEST = 32


class Candidate(NamedTuple):
    tree: Individual
    pool: str
    start: int
    stop: int
    threshold: float


def cost(tree: Sequence[Node]) -> int:
    return len(tree) + (SHAPELET_NODES - 1) * [node.expr.op for node in tree].count("distance")


def random_tree(pset: SignalSet, rng: Random) -> Individual:
    if SHAPELET in pset.mapping and rng.random() < LONE_SHAPELETS:
        return Individual([draw([pset.mapping[SHAPELET]], rng)])
    while True:
        nodes = random_nodes(pset, rng.choice(_DEPTHS), 0.2, rng)
        if cost(nodes) <= MAX_NODES:
            return Individual(nodes)


def child_tree(parent: Individual, mate: Individual, pset: SignalSet, rng: Random) -> Individual:
    """A variation of `parent`. One in ten is unchanged, and only tries other windows."""
    tree, chance = Individual(parent), rng.random()
    if chance < 0.45:
        mutate_parameter(tree, rng)
    elif chance < 0.6:
        mutate_subtree(tree, pset, growth=2, rng=rng)
    elif chance < 0.75:
        crossover(tree, Individual(mate), rng=rng)
    elif chance < 0.9:
        tree.insert(0, draw(pset.primitives[object], rng))
        for _ in range(tree[0].arity - 1):
            tree.extend(mate if rng.random() < 0.5 else [draw(pset.terminals[object], rng)])
    return tree if cost(tree) <= MAX_NODES else parent


def choose_windows(
    warm_up: Table, length: int, parents: Sequence[Candidate], rng: np.random.Generator,
    is_aligned: bool,
) -> Table:  # fmt: skip
    """Two windows for each tree, `(tree, 2, 2)`.

    They are the whole series and a random part or, given parents, the parent's and a variation.
    Unless the series are aligned, no moment is special, so both run to the end.
    """
    count = len(warm_up)
    if not is_aligned:
        starts = np.column_stack([0 * warm_up, np.minimum(warm_up, length // 2)])
        return np.stack([starts, np.full_like(starts, length)], axis=2)
    # Half of the windows wait until the tree reads only real samples.
    first = np.where(rng.random(count) < 0.5, np.minimum(warm_up, length - 1), 0)
    room = length - first
    width = np.maximum(room / np.minimum(room, NARROWEST) ** rng.random(count), 1).astype(np.int64)
    start = first + rng.integers(room - width + 1)
    whole, part = np.column_stack([first, first + room]), np.column_stack([start, start + width])
    if not parents:
        return np.stack([whole, part], axis=1)
    own = np.array([(parent.start, min(parent.stop, length)) for parent in parents])
    size = (own[:, 1:] - own[:, :1] + 4) * rng.choice([0.05, 0.15, 0.4], (count, 1))
    near = own + (size * rng.normal(size=(count, 2))).round().astype(np.int64)
    near[:, 0] = near[:, 0].clip(0, length - 1)
    near[:, 1] = near[:, 1].clip(near[:, 0] + 1, length)
    kind = rng.random((count, 1))
    return np.stack([own, np.where(kind < 0.7, near, np.where(kind < 0.9, part, whole))], axis=1)
