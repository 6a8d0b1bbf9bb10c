"""How long a tree's pools must wait, if its signal is to run on through overlapping windows."""

from collections.abc import Sequence

from evots.gp.nodes import Individual, Node
from evots.gp.primitive_set import SignalSet
from evots.language.expression import Expr, walk
from evots.language.functions import Equation
from evots.language.settling import settling_steps


class Waits:
    """In the steps of one domain. A slow domain's channels are `sources`."""

    def __init__(self, pset: SignalSet, sources: Sequence[Expr]) -> None:
        self._pset, self._sources = pset, sources
        self._nodes: dict[tuple[str, int], float] = {}

    def of(self, tree: Individual) -> float:
        """It is never less than `settling_steps` finds for the whole, and far quicker."""
        stack: list[float] = []
        for node in reversed(tree):
            stack.append(self._own(node) + max([stack.pop() for _ in range(node.arity)], default=0))
        return stack[0]

    def _own(self, node: Node) -> float:
        node = self._pset.own(node)
        if (name := (node.name, node.length)) not in self._nodes:
            is_slow_leaf = self._sources and not node.arity
            read = [e.params[0] for e in walk([node.expr]) if is_slow_leaf and e.op == "input"]
            before = max((_steps(self._sources[index]) for index in read), default=0)
            self._nodes[name] = before + _steps(node.expr)
        return self._nodes[name]


def _steps(expr: Expr) -> float:
    return settling_steps([Equation("y", expr)])["y"]
