"""Nodes, and those with evolved parameters that a set has made, as plain data for a checkpoint.

A node keeps the shares that first made it, and a later mutation starts from those.
"""

from typing import Any

from evots.gp.nodes import Terminal
from evots.gp.primitive_set import SignalSet
from evots.language.expression import constant

# For each family's name, the shares that made each of its nodes.
Members = dict[str, list[list[float]]]
# Its name in the set, a family's name with shares, an ephemeral's name with its value, or a number.
SpeltNode = str | tuple[str, list[float]] | float


def members_of(pset: SignalSet) -> Members:
    nodes = list(pset.mapping.values())
    return {
        name: [list(node.shares) for node in nodes if getattr(node, "family", None) is family]
        for family, name in pset.family_names.items()
    }


def remake(pset: SignalSet, members: Members) -> None:
    for name, own in members.items():
        for shares in own:
            pset.mapping[name].family.member(shares)


def spelt_node(node: Any, pset: SignalSet) -> SpeltNode:
    """Refuses a node that the set could not make again."""
    ours, listed = pset.own(node), pset.mapping.get(node.name)
    if type(node) is listed:
        return node.name, [float(node.value)]
    family = ours.family if ours.family in pset.family_names else None
    if family and (listed is None or family.would_make(ours)):
        return pset.family_names[family], list(ours.shares)
    if listed is node or getattr(listed, "key", None) is ours.key:
        return str(node.name)
    if ours.expr.op == "const":
        return float(ours.expr.params[0])
    raise ValueError(
        f"A tree uses {ours.name} from another primitive set: give each operator the "
        "toolbox.pset of its own toolbox."
    )


def node_from(spelt: SpeltNode, pset: SignalSet) -> Any:
    if isinstance(spelt, str):
        return pset.mapping[spelt]
    if not isinstance(spelt, tuple):
        return Terminal(f"{spelt:g}", constant(spelt))
    listed, numbers = pset.mapping[spelt[0]], spelt[1]
    if not isinstance(listed, type):
        return listed.family.member(numbers)
    ephemeral: Any = object.__new__(listed)  # calling the class would draw
    (ephemeral.value,) = numbers
    return ephemeral
