"""The domains of a search: the default sets and operators, with what a user adds or replaces."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from random import Random
from typing import Any

import numpy as np
from deap import base

from evots.gp.checks import check_flag
from evots.gp.nodes import Individual, tree_length
from evots.gp.pooled.bands import slow_channels
from evots.gp.pooled.breeding import pooled_toolbox
from evots.gp.pooled.domain import Domain
from evots.gp.pooled.examples import Examples
from evots.gp.pooled.settings import Settings
from evots.gp.pooled.vocabulary import FUNCTIONS, INPUT, add_filters, default_set, offered_family
from evots.gp.primitive_set import SignalSet, as_functions
from evots.gp.seeds import Seed, as_tree, parsed_seeds
from evots.gp.terminals import add_feedback, add_shapelets
from evots.gp.training import Training
from evots.language.definition import by_name
from evots.language.own_units import in_own_units
from evots.language.stages import equation_periods

# Beyond this many doublings, a band's power in the user's units would leave float32.
_FARTHEST_SCALE = 40
_STEPS = 32  # in the search for a typed value's share
_FAMILY_OF_OPERATION = {"input": INPUT, "mean": "moving_mean"}
_NEVER_CALLED = {
    "evaluate": "for a fitness of your own, use deap_toolbox or SerialGPClassifier",
    "population": "register individual, which gives one tree",
}


@dataclass(frozen=True)
class Additions:
    """See `EquationClassifier`."""

    primitives: Iterable[Callable[..., Any]] | None
    standard_primitives: bool
    shapelets: int | None
    output_delays: int
    seed_equations: str | Sequence[str] | None
    customise: Callable[[Any], object] | None

    def __post_init__(self) -> None:
        check_flag("standard_primitives", self.standard_primitives)


def make_domains(
    training: Training, examples: Examples, settings: Settings, additions: Additions,
    should_stop: Callable[[], bool], rng: np.random.Generator, breeder: Random,
) -> list[Domain]:  # fmt: skip
    """The channels at their full rate and, where that is worth it, their frames and bands."""
    channels, is_aligned, runs_on = (
        training.channels,
        not training.is_recording,
        training.may_run_on,
    )
    real = np.arange(len(examples.y))
    series, names = examples.series.take(real), [channel.name for channel in channels]
    length, cuts = int(np.median(series.lengths)), additions.shapelets is None
    # A recording's window must be long enough to hold a shape at many places.
    reach = length if is_aligned else max(length // 2, 1)
    functions = as_functions(additions.primitives)
    left_out = [*map(_name_of, functions), *FUNCTIONS * (not additions.standard_primitives)]
    pset = default_set(series, names, by_name(names), reach, cuts, left_out)
    add_filters(pset, len(channels), length, training.rate, left_out, must_settle=runs_on)
    pset.add_all(functions, weight=4)
    add_feedback(pset, additions.output_delays)
    seed, count = int(rng.integers(2**63)), additions.shapelets or 0
    add_shapelets(pset, count, series, examples.y, None, seed, settings.threads, should_stop)
    toolbox = _customised(pooled_toolbox(pset, 1, settings, breeder), additions)
    fast = Domain(
        examples.series, examples.real, channels, toolbox, is_aligned, settings, rng,
        may_run_on=runs_on,
    )  # fmt: skip

    is_standard = additions.standard_primitives and toolbox.pset is pset
    if not is_standard or any(abs(channel.exponent) > _FARTHEST_SCALE for channel in channels):
        return [fast]
    step = training.pace.step if runs_on else None
    if not (
        slow := slow_channels(examples.series, channels, length, training.rate, settings, step)
    ):
        return [fast]
    names, reach = [channel.name for channel in slow.channels], reach // slow.period
    pset = default_set(slow.series.take(real), names, range(len(names)), reach, cuts)
    if additions.customise:  # a user's operator may ask either set for a function by its name
        rate = training.rate and training.rate / slow.period
        add_filters(pset, len(channels), length // slow.period, rate, left_out, weight=0)
        pset.add_all([one for one in functions if _name_of(one) not in pset.mapping], weight=0)
    toolbox = _customised(pooled_toolbox(pset, slow.period, settings, breeder), additions)
    return [
        fast,
        Domain(
            slow.series, examples.real, slow.channels, toolbox, is_aligned, settings, rng,
            slow.period, slow.sources, runs_on,
        ),
    ]  # fmt: skip


def _name_of(function: Callable[..., Any]) -> str:
    return getattr(function, "__name__", "")


def _customised(toolbox: Any, additions: Additions) -> Any:
    ours = toolbox.pset
    returned = additions.customise(toolbox) if additions.customise else None
    if isinstance(returned, base.Toolbox) and returned is not toolbox:
        raise TypeError("customise must change the toolbox that it is given, not return another.")
    for name, fix in _NEVER_CALLED.items():
        if hasattr(toolbox, name):
            raise ValueError(f"The search never calls toolbox.{name}: {fix}.")
    if not isinstance(pset := toolbox.pset, SignalSet):
        raise TypeError("toolbox.pset must be an evots.gp.SignalSet, such as deap_toolbox's.")
    if not (pset.primitives[object] and pset.terminals[object]):
        raise ValueError("The search needs a function and a terminal at least: give primitives.")
    if pset is not ours:
        pset.n_channels = ours.n_channels
    return toolbox


def seed_trees(
    training: Training, pset: SignalSet, settings: Settings, additions: Additions
) -> list[Individual]:
    """A seed is typed in the user's units, and a tree reads scaled channels."""
    inverse, trees = [replace(c, exponent=-c.exponent) for c in training.channels], []
    seeds = parsed_seeds(additions.seed_equations, training, pset)
    if slow := [name for name, own in seeds if max(equation_periods(own).values()) > 1]:
        raise ValueError(
            f"A seed cannot hold a slow signal such as band_level: leave out {', '.join(slow)}."
        )
    for name, equations in seeds:
        tree = as_tree(Seed(name, in_own_units(inverse, equations)[1]), pset)
        if (length := tree_length(tree)) > settings.max_length:
            raise ValueError(f"The seed {name} has length {length}: raise max_length to that.")
        trees.append(Individual(_tunable(node, pset) for node in tree))
    return trees


def _tunable(node: Any, pset: SignalSet) -> Any:
    """A typed node in the default family of its kind, with the nearest shares, for mutation."""
    op = node.expr.op
    name = node.expr.params[0].name if op == "call" else _FAMILY_OF_OPERATION.get(op, "")
    if not (family := offered_family(pset, name)):
        return node
    typical = pset.mapping[name]
    if typical.expr.op != op or (node.family and node is not typical):  # another's, or placed
        return node
    shares = list(typical.shares)
    steps = np.linspace(0, 1, max(_STEPS, 2 * (pset.n_channels or 0)) + 1).tolist()
    for at, wanted in enumerate(_values(node)[: len(shares)]):
        tried = ([*shares[:at], step, *shares[at + 1 :]] for step in steps)
        found = {_values(family.member(one))[at]: one for one in tried}
        shares = found[min(found, key=lambda value: abs(value - wanted))]
    if (member := family.member(shares)).key is node.key:
        return member
    node.family, node.shares = family, shares
    return node


def _values(node: Any) -> Sequence[float]:
    params = node.expr.params
    return [one.value for one in params[0].settings] if node.expr.op == "call" else list(params)
