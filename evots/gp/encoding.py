"""Trees as the engine takes them: a genome, which has a gene of `GENE` bytes for each node.

A gene's first byte is its node's arity, and the rest are its template's number.
"""

from collections.abc import Mapping, Sequence
from operator import attrgetter
from typing import Any

import numpy as np

from evots.engine.batch import Runner
from evots.engine.lowering import lower
from evots.engine.templates import Templates
from evots.gp.nodes import Individual, Node
from evots.gp.primitive_set import SignalSet
from evots.language.expression import Expr

GENE = 4
_MOST_ARGUMENTS = 255
_key = attrgetter("key")


class Encoder:
    """`stand_ins` replace terminals whose signals were worked out beforehand."""

    def __init__(
        self, pset: SignalSet, start: int = 0, stand_ins: Mapping[Expr, Expr] | None = None,
        is_exact: bool = True,
    ) -> None:  # fmt: skip
        self._pset, self._stand_ins = pset, stand_ins or {}
        self._templates = Templates(is_exact)
        self._root = _as_gene(self._templates.add_root(start), 1)
        self._genes: dict[Expr, bytes] = {}
        # For `spelling`: the gene of each node, by its `id`, and the node of each gene.
        self._letters: dict[int, bytes] = {}
        self._nodes: dict[int, Any] = {}

    def genome(self, tree: Sequence[Any]) -> bytes:
        """Equal trees give equal bytes."""
        try:
            return b"".join(map(self._genes.__getitem__, map(_key, tree)))
        except (KeyError, AttributeError):  # a new node, or one of DEAP's own
            return b"".join(map(self._gene, tree))

    def spelling(self, tree: Sequence[Any]) -> bytes:
        """A genome from which `tree` gives back the very nodes, even of two that are equal."""
        try:
            return b"".join(map(self._letters.__getitem__, map(id, tree)))
        except KeyError:
            return b"".join(map(self._letter, tree))

    def tree(self, spelling: bytes) -> Individual:
        return Individual(map(self._nodes.__getitem__, memoryview(spelling).cast("I").tolist()))

    def _gene(self, node: Any) -> bytes:
        ours = self._pset.own(node)
        if ours.key not in self._genes:
            self._genes[ours.key] = self._new_gene(ours)
        return self._genes[ours.key]

    def _letter(self, node: Any) -> bytes:
        if id(node) not in self._letters:
            gene = self._gene(node)
            if int.from_bytes(gene, "little") in self._nodes:
                gene = self._new_gene(self._pset.own(node))
            self._letters[id(node)], self._nodes[int.from_bytes(gene, "little")] = gene, node
        return self._letters[id(node)]

    def _new_gene(self, node: Node) -> bytes:
        self._pset.check_channels(node)
        if node.arity > _MOST_ARGUMENTS:
            raise ValueError(
                f"{node.name} takes {node.arity} arguments, but a primitive may take at most "
                f"{_MOST_ARGUMENTS}: split it into smaller ones."
            )
        expr = node.expr if node.arity else self._stand_ins.get(node.expr, node.expr)
        return _as_gene(self._templates.add_function(expr, node.arity), node.arity)

    def runner(self, genomes: Sequence[bytes]) -> Runner:
        genes = np.frombuffer(self._root.join([b"", *genomes]), np.uint32).astype(np.int64)
        bounds = np.cumsum([0, *map(len, genomes)]) // GENE + np.arange(len(genomes) + 1)
        return Runner(lower(self._templates, genes >> 8, bounds))


def arities_of(genome: bytes) -> bytes:
    return genome[::GENE]


def _as_gene(template: int, arity: int) -> bytes:
    return (template << 8 | arity).to_bytes(GENE, "little")
