"""Trees as the engine takes them: a template's number for each node."""

from collections.abc import Mapping, Sequence
from operator import attrgetter
from typing import Any

import numpy as np

from evots.engine.batch import Runner
from evots.engine.lowering import lower
from evots.engine.templates import N_ARGUMENTS, Templates
from evots.gp.primitive_set import SignalSet
from evots.language.expression import Expr

_key = attrgetter("key")


class Encoder:
    """`stand_ins` replace terminals whose signals were worked out beforehand."""

    def __init__(
        self, pset: SignalSet, start: int = 0, stand_ins: Mapping[Expr, Expr] | None = None,
        is_exact: bool = True,
    ) -> None:  # fmt: skip
        self._pset, self._stand_ins = pset, stand_ins or {}
        self._templates = Templates(is_exact)
        self._root = _as_gene(self._templates.add_root(start))
        self._genes: dict[Expr, bytes] = {}

    def genome(self, tree: Sequence[Any]) -> bytes:
        """Equal trees give equal bytes."""
        try:
            return self._root + b"".join(map(self._genes.__getitem__, map(_key, tree)))
        except (KeyError, AttributeError):  # a new node, or one of DEAP's own
            return self._root + b"".join(map(self._gene, tree))

    def _gene(self, node: Any) -> bytes:
        ours = self._pset.own(node)
        if ours.key not in self._genes:
            self._pset.check_channels(ours)
            expr = ours.expr if ours.arity else self._stand_ins.get(ours.expr, ours.expr)
            self._genes[ours.key] = _as_gene(self._templates.add_function(expr, ours.arity))
        return self._genes[ours.key]

    def runner(self, genomes: Sequence[bytes]) -> Runner:
        genes = np.frombuffer(b"".join(genomes), np.int32).astype(np.int64)
        bounds = np.cumsum([0, *map(len, genomes)]) // 4
        # The engine checks nothing, so each tree must end exactly where its last gap is filled.
        closed = np.cumsum(1 - self._templates.table.array()[genes, N_ARGUMENTS])
        ends = np.maximum.accumulate(closed).searchsorted(np.arange(1, len(genomes) + 1)) + 1
        if not np.array_equal(ends, bounds[1:]):
            raise ValueError("A tree is malformed: give each function all of its arguments.")
        return Runner(lower(self._templates, genes, bounds))


def _as_gene(template: int) -> bytes:
    return np.int32(template).tobytes()
