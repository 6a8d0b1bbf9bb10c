"""The containers of a primitive set, through which DEAP's own functions get evolved parameters.

DEAP calls nothing when it picks a function, and reads only `pset.primitives`, `pset.terminals`
and `pset.mapping`. So these make the node as they are read.
"""

import random
from collections.abc import Callable, Iterator
from typing import Any

from evots.gp.nodes import Node, Operator, Terminal, drawn


class Choices(list[Any]):
    """The nodes on offer. One with evolved parameters has fresh values each time it is read.

    They come from the global `random`, as DEAP's own draws do.
    """

    def __getitem__(self, index: Any) -> Any:
        if isinstance(index, slice):
            return Choices(super().__getitem__(index))
        node = super().__getitem__(index)
        return drawn(node, random) if getattr(node, "family", None) else node

    def __iter__(self) -> Iterator[Any]:
        for node in self.as_offered():
            kind = _UndrawnOperator if isinstance(node, Operator) else _UndrawnTerminal
            yield kind(node) if getattr(node, "family", None) else node

    def as_offered(self) -> list[Any]:
        """With the middle of each range, and no draw."""
        return self.copy()

    def __reduce__(self) -> tuple[Any, ...]:
        return Choices, (), None, iter(self.as_offered())


class _Undrawn:
    """A node that draws its parameters when more than its name or types is asked of it.

    `mutInsert` and `mutNodeReplacement` list every candidate to keep one, and people filter by
    name: neither should pay for a draw, or see one.
    """

    shares: Any = property(lambda self: self._settled().shares)  # as nodes have a default

    def __init__(self, offered: Node) -> None:
        self.name, self.ret, self.family = offered.name, offered.ret, offered.family
        self.args, self.offered = getattr(offered, "args", []), offered

    def _settled(self) -> Any:
        node = drawn(vars(self).pop("offered"), random)
        self.__class__ = type(node)
        for slot in node.__slots__:
            setattr(self, slot, getattr(node, slot))
        vars(self).update(vars(node))
        return self

    def __getattr__(self, name: str) -> Any:
        return getattr(self._settled(), name)

    def __reduce__(self) -> Any:
        return self._settled().__reduce__()

    def __eq__(self, other: object) -> bool:
        return other is self or other is self.offered


class _UndrawnOperator(_Undrawn, Operator):
    pass


class _UndrawnTerminal(_Undrawn, Terminal):
    pass


class ChoicesByType(dict[type, Choices]):
    """A list that a user assigns, such as a filtered one, goes on drawing."""

    def __setitem__(self, kind: type, nodes: list[Any]) -> None:
        offered = (node.offered if isinstance(node, _Undrawn) else node for node in nodes)
        super().__setitem__(kind, Choices(offered))


class NodesByName(dict[str, Any]):
    """`make` gives the node of a name that no tree has had yet, or None."""

    def __init__(self, make: Callable[[str], Node | None]) -> None:
        self._make = make

    def __contains__(self, name: object) -> bool:
        return super().__contains__(name) or self._make(str(name)) is not None

    def __missing__(self, name: str) -> Node:
        if (node := self._make(name)) is None:
            raise KeyError(name)
        return node
