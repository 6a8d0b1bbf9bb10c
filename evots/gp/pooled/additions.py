"""The domains of a search: the default sets and operators, with what a user adds or replaces."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from random import Random
from typing import Any

import numpy as np

from evots.gp.nodes import Individual, tree_length
from evots.gp.pooled.bands import slow_channels
from evots.gp.pooled.breeding import pooled_toolbox
from evots.gp.pooled.domain import Domain
from evots.gp.pooled.examples import Examples
from evots.gp.pooled.settings import Settings
from evots.gp.pooled.vocabulary import FUNCTIONS, add_filters, default_set, offered_family
from evots.gp.primitive_set import SignalSet, as_functions
from evots.gp.seeds import as_tree, parsed_seeds
from evots.gp.terminals import add_feedback, add_shapelets
from evots.gp.training import Training
from evots.language.definition import by_name
from evots.language.own_units import in_own_units
from evots.language.stages import equation_periods

# Beyond this many doublings, a band's power in the user's units would leave float32.
_FARTHEST_SCALE = 40
_SHARES = np.linspace(0, 1, 33).tolist()


@dataclass(frozen=True)
class Additions:
    """See `EquationClassifier`."""

    primitives: Iterable[Callable[..., Any]] | None
    standard_primitives: bool
    shapelets: int | None
    output_delays: int
    seed_equations: str | Sequence[str] | None
    customise: Callable[[Any], object] | None


def make_domains(
    training: Training, examples: Examples, settings: Settings, additions: Additions,
    should_stop: Callable[[], bool], rng: np.random.Generator, breeder: Random,
) -> list[Domain]:  # fmt: skip
    """The channels at their full rate and, where that is worth it, their frames and bands."""
    channels, is_aligned = training.channels, not training.is_recording
    real = np.arange(len(examples.y))
    series, names = examples.series.take(real), [channel.name for channel in channels]
    length, cuts = int(np.median(series.lengths)), additions.shapelets is None
    # A recording's window must be long enough to hold a shape at many places.
    reach = length if is_aligned else max(length // 2, 1)
    left_out = [getattr(one, "__name__", "") for one in as_functions(additions.primitives)]
    left_out += FUNCTIONS * (not additions.standard_primitives)
    pset = default_set(series, names, by_name(names), reach, cuts, left_out)
    add_filters(pset, len(channels), length, training.rate, left_out)
    pset.add_all(additions.primitives, weight=4)
    add_feedback(pset, additions.output_delays)
    seed, count = int(rng.integers(2**63)), additions.shapelets or 0
    add_shapelets(pset, count, series, examples.y, None, seed, settings.threads, should_stop)
    toolbox = _customised(pooled_toolbox(pset, settings, breeder), additions)
    fast = Domain(examples.series, examples.real, channels, toolbox, is_aligned, settings, rng)

    is_standard = additions.standard_primitives and toolbox.pset is pset
    if not is_standard or any(abs(channel.exponent) > _FARTHEST_SCALE for channel in channels):
        return [fast]
    if not (slow := slow_channels(examples.series, channels, length, training.rate, settings)):
        return [fast]
    names, reach = [channel.name for channel in slow.channels], reach // slow.period
    pset = default_set(slow.series.take(real), names, range(len(names)), reach, cuts)
    toolbox = _customised(pooled_toolbox(pset, settings, breeder), additions)
    return [
        fast,
        Domain(
            slow.series, examples.real, slow.channels, toolbox, is_aligned, settings, rng,
            slow.period, slow.sources,
        ),
    ]  # fmt: skip


def _customised(toolbox: Any, additions: Additions) -> Any:
    ours = toolbox.pset
    if additions.customise is not None:
        additions.customise(toolbox)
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
    for equations in parsed_seeds(additions.seed_equations, training, pset):
        if set(equation_periods(equations).values()) != {1}:
            raise ValueError(
                "A seed equation cannot hold a slow signal such as band_level: use bandpass."
            )
        tree = as_tree(in_own_units(inverse, equations)[1], pset)
        if (length := tree_length(tree)) > settings.max_length:
            raise ValueError(f"A seed equation has length {length}: raise max_length to that.")
        trees.append(tree)
    for node in (node for tree in trees for node in tree):
        _adopt(node, pset)
    return trees


def _adopt(node: Any, pset: SignalSet) -> None:
    """Put a standard word in its family, with the nearest shares, so that mutation can tune it."""
    if node.family or node.expr.op != "call":
        return
    function = node.expr.params[0]
    if not (family := offered_family(pset, function.name)):
        return
    shares = list(pset.mapping[function.name].shares)
    for at, wanted in enumerate(function.settings[: len(shares)]):
        tried = ([*shares[:at], share, *shares[at + 1 :]] for share in _SHARES)
        found = {family.member(s).expr.params[0].settings[at].value: s for s in tried}
        shares = found[min(found, key=lambda value: abs(value - wanted.value))]
    if not node.family:
        node.family, node.shares = family, shares
