"""The nodes with evolved parameters that a set has made, as plain data for a checkpoint.

A node keeps the shares that first made it, and a later mutation starts from those.
"""

from typing import Any

from evots.gp.nodes import Family
from evots.gp.primitive_set import SignalSet

# For each family's name, the shares that made each of its nodes.
Members = dict[str, list[list[float]]]


def family_names(pset: SignalSet) -> dict[Family, str]:
    offered: list[Any] = [*pset.primitives[object], *pset.terminals[object]]
    return {node.family: node.name for node in offered if getattr(node, "family", None)}


def members_of(pset: SignalSet) -> Members:
    nodes = list(pset.mapping.values())
    return {
        name: [list(node.shares) for node in nodes if getattr(node, "family", None) is family]
        for family, name in family_names(pset).items()
    }


def remake(pset: SignalSet, members: Members) -> None:
    for name, own in members.items():
        for shares in own:
            pset.mapping[name].family.member(shares)
