"""DEAP's nodes and trees, as subclasses that know the expression they stand for."""

from collections.abc import Callable, Iterable, Sequence
from typing import Any

from deap import base, gp

from evots.language.expression import Expr
from evots.language.measures import Lengths, own_length


class Evolvable:
    """A node with evolved parameters is one of a `family`, which makes a node from `shares`.

    Each share, from 0 to 1, is how far a parameter is through its range.
    """

    family: "Family | None" = None
    shares: Sequence[float] = ()
    expr: Expr


class Family:
    def __init__(self, make: Callable[..., "Node"]) -> None:
        self._make = make

    def member(self, shares: Sequence[float]) -> "Node":
        node = self._make(*shares)
        if node.family is None:
            node.family, node.shares = self, shares
        return node

    def would_make(self, node: "Node") -> bool:
        """Whether its shares give it exactly. Those of a typed node may give only a neighbour."""
        return self._make(*node.shares).key is node.key


class Operator(gp.Primitive, Evolvable):  # type: ignore[misc]
    """An inner node. The channels of `expr` are its arguments.

    Nodes have the same `key` just if they compute the same, whatever their names.
    """

    def __init__(self, name: str, arity: int, expr: Expr) -> None:
        super().__init__(name, [object] * arity, object)
        self.expr = expr
        self.key, self.length = Expr("node", (expr,), (arity,)), own_length(expr)

    def __reduce__(self) -> tuple[Any, ...]:
        return Operator, (self.name, self.arity, self.expr)


class Terminal(gp.Terminal, Evolvable):  # type: ignore[misc]
    arity = 0  # DEAP's is a property, which breeding would call for every node

    def __init__(self, name: str, expr: Expr) -> None:
        self.name = self.value = name
        self.ret, self.conv_fct, self.expr = object, str, expr
        self.key, self.length = expr, Lengths()[expr] if expr.args else 1

    def __reduce__(self) -> tuple[Any, ...]:
        return Terminal, (self.name, self.expr)


Node = Operator | Terminal


def make_node(name: str, arity: int, expr: Expr) -> Node:
    return Operator(name, arity, expr) if arity else Terminal(name, expr)


def drawn(node: Any, rng: Any) -> Node:
    """A random member of this node's family."""
    member: Node = node.family.member([rng.random() for _ in node.shares])
    return member


def tree_length(tree: Iterable[Any]) -> int:
    """As `language.measures.length`: the number of nodes, and more for a shapelet's values."""
    return sum([getattr(node, "length", 1) for node in tree])


class Fitness(base.Fitness):  # type: ignore[misc]
    """One score, to maximise."""

    weights: tuple[float, ...] = (1.0,)

    def __init__(self, values: Sequence[float] = ()) -> None:
        """DEAP's also checks the weights, at a cost that shows in breeding."""
        if len(values):
            self.values = values


class FitnessAndSize(Fitness):
    """A score to maximise, and the number of nodes to minimise."""

    weights = (1.0, -1.0)


class Objectives(Fitness):
    """Several values, with `weights` of its own, so that no class need be made for them."""

    def __init__(self, values: Sequence[float] = (), weights: tuple[float, ...] = (1.0,)) -> None:
        self.weights = weights
        super().__init__(values)

    def __deepcopy__(self, memo: Any) -> "Objectives":
        copy = type(self)(weights=self.weights)
        copy.wvalues = self.wvalues
        return copy


class Cases(Objectives):
    """Values that all weigh 1, and so are kept as they are.

    DEAP would weigh them all again at each reading, and its lexicase reads them at every step.
    """

    @property
    def values(self) -> Sequence[float]:
        values: Sequence[float] = self.wvalues
        return values

    @values.setter
    def values(self, values: Sequence[float]) -> None:
        if len(values) != len(self.weights):
            raise ValueError(
                f"Give a value for each of {len(self.weights)} cases, not {len(values)}."
            )
        self.wvalues = tuple(values)

    @values.deleter
    def values(self) -> None:
        self.wvalues = ()


class Individual(gp.PrimitiveTree):  # type: ignore[misc]
    """A tree with a fitness. Unlike a class from `deap.creator`, it unpickles anywhere."""

    def __init__(self, nodes: Iterable[Any] = (), fitness: Callable[[], Fitness] = Fitness) -> None:
        list.__init__(self, nodes)
        self.fitness = fitness()

    def __deepcopy__(self, memo: Any) -> "Individual":
        if len(self.__dict__) > 1:  # someone has attached their own attributes
            copy: Individual = super().__deepcopy__(memo)
            return copy
        copy = type(self)(self)
        copy.fitness = self.fitness.__deepcopy__(memo)
        return copy
