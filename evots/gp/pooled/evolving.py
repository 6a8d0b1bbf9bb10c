"""One search from its first trees to its models, against a clock and with a checkpoint."""

from collections.abc import Sequence
from dataclasses import dataclass
from random import Random
from typing import Protocol

import numpy as np

from evots.gp.nodes import tree_length
from evots.gp.pooled.additions import Additions, make_domains, seed_trees
from evots.gp.pooled.breeding import plain_trees
from evots.gp.pooled.candidates import Source
from evots.gp.pooled.examples import Examples
from evots.gp.pooled.front import Chosen, Union
from evots.gp.pooled.guesses import banded_trees, correlated_trees
from evots.gp.pooled.history import GUESS, SEED
from evots.gp.pooled.search import PooledSearch
from evots.gp.pooled.settings import Settings
from evots.gp.pooled.snapshot import Spelt, grown
from evots.gp.pooled.spending import Tariff
from evots.gp.training import Training
from evots.language.costs import prices_for
from evots.language.own_units import in_own_units

# A feature of the front costs about this many passes over the data before the fit is done.
_FINISHING_PASSES = 2
MAIN = "main"  # the search that makes the front. Later ones are brief
_SETTLING = 3  # generations between two exact costings


class Clock(Protocol):
    @property
    def was_cut_short(self) -> bool: ...
    def should_stop(self) -> bool: ...
    def set_aside(self, seconds: float) -> None: ...
    def affordable(self, count: int, seconds_each: float) -> int: ...
    def checks_end(self) -> float: ...
    def report(self, done: float, text: str) -> None: ...


class Checkpoint(Protocol):
    @property
    def is_due(self) -> bool: ...
    def has(self, name: str) -> bool: ...
    def restore(self, name: str, search: PooledSearch) -> None: ...
    def save(self, name: str, search: PooledSearch) -> None: ...


@dataclass(frozen=True)
class Job:
    """What all the searches of one fit share."""

    additions: Additions
    clock: Clock
    checkpoint: Checkpoint | None


def evolve(
    name: str, training: Training, examples: Examples, settings: Settings, job: Job,
    hints: Sequence[Spelt], rng: np.random.Generator,
) -> tuple[PooledSearch, list[list[Chosen]]]:  # fmt: skip
    """The finished search, and the features of each of its models."""
    clock, checkpoint, tariff = job.clock, job.checkpoint, _tariff(training, settings)
    saved = checkpoint if checkpoint and checkpoint.has(name) else None
    breeder, hurry = Random(int(rng.integers(2**63))), _never if saved else clock.should_stop
    domains = make_domains(training, examples, settings, job.additions, hurry, rng, breeder)
    search = PooledSearch(domains, examples, settings, tariff, breeder)
    most = search.sizes[-1]
    samples = int(examples.series.lengths.sum() + _FINISHING_PASSES * training.series.lengths.sum())

    def should_stop() -> bool:
        clock.set_aside(most * samples * search.seconds_a_sample())
        return clock.should_stop()

    search.begin(_seeds(search, training, job.additions, hints), _never if saved else should_stop)
    if saved:
        saved.restore(name, search)
    elif clock.was_cut_short:  # a first generation that was cut short cannot be made again
        checkpoint = None
    n_saved = len(search.history) if saved else 0
    while (generation := len(search.history)) <= settings.generations and not should_stop():
        search.step(_never if checkpoint else should_stop)
        chosen = search.chosen()
        if tariff and chosen and not generation % _SETTLING:
            whole = Union(chosen, training.channels, is_brief=True)
            tariff.settle(chosen, whole.cost(settings.budget.target, training))
        if checkpoint and checkpoint.is_due:
            checkpoint.save(name, search)
            n_saved = len(search.history)
        if name == MAIN:
            done, count = f"{generation}/{settings.generations}", len(chosen)
            text = f"generation {done}: {count} feature{'s' * (count != 1)}"
            clock.report(generation / settings.generations, text)
    if checkpoint and n_saved < len(search.history):
        checkpoint.save(name, search)
    return search, search.finish(clock.affordable(most, samples * search.seconds_a_sample()))


def _never() -> bool:
    return False


def _seeds(
    search: PooledSearch, training: Training, additions: Additions, hints: Sequence[Spelt]
) -> list[Source]:
    examples, settings, fast = search.examples, search.settings, search.domains[0]
    pset, real = fast.toolbox.pset, examples.series.take(np.arange(len(examples.y)))
    seeds = [fast.source(tree, SEED) for tree in seed_trees(training, pset, settings, additions)]
    guesses = [(fast, grown(tree, pset)) for tree in hints]
    guesses += [(fast, tree) for tree in correlated_trees(real, examples.y, pset)]
    if settings.guesses_bands and training.rate:  # only then does a frequency name a cause
        guesses += [(fast, tree) for tree in banded_trees(real, examples.y, pset)]
    for domain in search.domains if search.tariff else ():
        plain = plain_trees(domain.toolbox.pset, len(domain.channels))
        guesses += [(domain, tree) for tree in plain]
    short = ((domain, tree) for domain, tree in guesses if tree_length(tree) <= settings.max_length)
    return seeds + [domain.source(tree, GUESS) for domain, tree in short]


def _tariff(training: Training, settings: Settings) -> Tariff | None:
    if not (budget := settings.budget).is_limited:
        return None
    prices = prices_for(budget.target, training.pace, training.may_run_on)
    channels = in_own_units(training.channels, [])[0]
    return Tariff(budget, prices, channels, len(training.labels), settings.budget_price)
