"""The arrays that a program keeps from sample to sample, and each signal's past in them."""

from collections.abc import Iterable, Sequence

from evots.export.code.writer import Writer, code
from evots.language.expression import Expr, walk
from evots.language.functions import Equation
from evots.language.schedule import stores_of
from evots.language.signal import Signal


class Array:
    """Hands out places, which start at 0."""

    def __init__(self, name: str) -> None:
        self.name, self.size = name, 0

    def reserve(self, count: int = 1) -> int:
        self.size += count
        return self.size - count

    def at(self, index: int | str) -> Signal:
        return code(f"{self.name}[{index}]")

    def new(self) -> Signal:
        return self.at(self.reserve())


class Past:
    """A ring is indexed by the low bits of `n`, so it needs no position of its own."""

    def __init__(
        self, equations: Sequence[Equation], held: Iterable[int], array: Array, out: Writer
    ) -> None:
        self._array, self._out = array, out
        self._stores = stores_of(equations, held)
        by_size = sorted(self._stores.items(), key=lambda item: item[1].size)
        self._firsts = {source: array.reserve(store.size) for source, store in by_size}
        self._read = set(walk(equation.expr for equation in equations))

    def __contains__(self, source: int | str) -> bool:
        return source in self._stores

    def at(self, source: int | str, lag: int) -> Signal:
        first, (size, is_ring) = self._firsts[source], self._stores[source]
        if not is_ring:
            return self._array.at(first + max(lag - 1, 0))
        index = f"{f'(n - {lag % size})' if lag % size else 'n'} & {size - 1}"
        return self._array.at(f"{first} + ({index})" if first else index)

    def ring(self, source: int | str) -> tuple[str, int]:
        """Its stretch of the array, and the mask for an index."""
        first, size = self._firsts[source], self._stores[source].size
        return self._out.syntax.stretch.format(self._array.name, first, first + size), size - 1

    def recall(self, leaf: Expr, name: str) -> None:
        """Put a past value of the signal called `name` in a variable."""
        out, (source, lag) = self._out, leaf.params
        if not out.knows(leaf):
            out.name(leaf, out.syntax.copy.format(out.spell(self.at(source, lag))), f"{name}_{lag}")

    def store(self, source: int | str, name: str) -> None:
        """Keep the present, once all that this overwrites is in variables."""
        size, is_ring = self._stores[source]
        op = "input" if isinstance(source, int) else "ref"
        moved = [] if is_ring else [Expr(op, (), (source, lag)) for lag in range(1, size)]
        for leaf in [*moved, *{Expr(op, (), (source, size))} & self._read]:
            self.recall(leaf, name)
        for leaf in moved:
            self._out.assign(self.at(source, leaf.params[1] + 1), Signal(leaf))
        self._out.assign(self.at(source, 0), code(name))
