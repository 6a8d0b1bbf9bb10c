"""Evolved constants: leaves that are drawn at random, and nudged as a parameter is."""

import random
from functools import cache
from typing import Any

from deap import gp

from evots.gp.checks import check_flag
from evots.gp.nodes import Family, Terminal
from evots.gp.primitive_set import SignalSet
from evots.language.expression import constant
from evots.language.notation.writing import number

# Hundredths read well, and a scaled channel seldom lies beyond 2.
_VALUES = [hundredths / 100 for hundredths in range(-200, 201)]
_SIGNALS_FOR_EACH_CONSTANT = 4


class _Ephemeral(gp.MetaEphemeral):  # type: ignore[misc]
    """`mutEphemeral` knows a constant by this metaclass, and calls the class for another."""

    __new__: Any = type.__new__
    __init__ = type.__init__


@cache
def _at(step: int) -> "Constant":
    return Constant(step)


def _member(share: float) -> "Constant":
    return _at(round(share * (len(_VALUES) - 1)))


class Constant(Terminal, metaclass=_Ephemeral):
    family = Family(_member)

    def __init__(self, step: int | None = None) -> None:
        self._step = step = random.randrange(len(_VALUES)) if step is None else step
        super().__init__(number(_VALUES[step]), constant(_VALUES[step]))
        self.shares = [step / (len(_VALUES) - 1)]

    def __reduce__(self) -> tuple[Any, ...]:
        return _at, (self._step,)


def add_constants(pset: SignalSet, is_wanted: Any) -> None:
    check_flag("constants", is_wanted)
    if is_wanted:
        weight = max(round(pset.terms_count / _SIGNALS_FOR_EACH_CONSTANT), 1)
        pset.add_family("constant", _member, 1, weight)
        # By these names, `from_string`, seed equations and checkpoints get nodes that evolve.
        pset.mapping.update({node.name: node for node in map(_at, range(len(_VALUES)))})
