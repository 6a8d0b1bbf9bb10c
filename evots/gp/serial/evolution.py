"""The paper's generational loop."""

import itertools
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from random import Random
from typing import Any

from deap import tools

from evots.gp.initialisation import ramped_half_and_half
from evots.gp.nodes import Individual
from evots.gp.primitive_set import SignalSet
from evots.gp.selection import elite, lexicase_winners, tournament
from evots.gp.serial.fitness import Evaluator
from evots.gp.variation import MAX_DEPTH, crossover, mutate, prune_and_plant

_FAMOUS = 10
# The first generation of a run that begins when the time is already up.
_HURRIED = 30


@dataclass(frozen=True)
class Breeding:
    """The shares of a generation that each operator makes. The rest are clones."""

    crossover: float = 0.4
    prune_and_plant: float = 0.4
    mutation: float = 0.1
    elitism: float = 0.01
    tournament_size: int = 7
    max_depth: int = MAX_DEPTH


def breed(
    population: Sequence[Individual], size: int, pset: SignalSet, breeding: Breeding, rng: Random,
    cases: Sequence[bytes] | None = None,
) -> list[Individual]:  # fmt: skip
    """The next generation. The elite keep their fitness; the others have none yet.

    Given each tree's `cases`, parents are chosen by lexicase.
    """
    best = elite(population, max(round(breeding.elitism * size), breeding.elitism > 0))
    places = size - len(best)
    if cases is None:
        parents = tournament(population, places + 2, breeding.tournament_size, rng)
    else:
        parents = [population[index] for index in lexicase_winners(cases, places + 2, rng)]
    copies = map(Individual, parents)
    operators: list[tuple[float, Callable[[], Sequence[Individual]]]] = [
        (
            breeding.crossover,
            lambda: crossover(next(copies), next(copies), breeding.max_depth, rng),
        ),
        (breeding.prune_and_plant, lambda: prune_and_plant(next(copies), pset, rng)),
        (breeding.mutation, lambda: mutate(next(copies), pset, 5, breeding.max_depth, rng)),
    ]
    children: list[Individual] = []
    share = 0.0
    for rate, operator in operators:
        share += rate
        goal = min(round(share * places), places)
        while len(children) < goal:
            children += operator()
    children += itertools.islice(copies, max(places - len(children), 0))
    return best + children[:places]


class Evolution:
    """One run. Each `step` adds a generation; the first is random but for `seeds`.

    If the evaluator has a companion, that gives the cases for lexicase selection.
    """

    def __init__(
        self, pset: SignalSet, evaluator: Evaluator, size: int, breeding: Breeding, rng: Random,
        seeds: Sequence[Individual] = (),
    ) -> None:  # fmt: skip
        self.pset, self.evaluator, self.size = pset, evaluator, size
        self.breeding, self.rng, self._seeds = breeding, rng, seeds
        self.population: list[Individual] = []
        self.champions: list[Individual] = []  # the best of each generation
        self.hall_of_fame = tools.HallOfFame(_FAMOUS, similar=_same_nodes)
        self.logbook = tools.Logbook()
        self.logbook.header = ("gen", "nevals", "best", "mean", "size")

    def step(self, should_stop: Callable[[], bool] = bool) -> None:
        """If `should_stop` cuts it short, the generation is the trees scored by then."""
        if self.population:
            by_case = self.evaluator.companion
            cases = by_case.scores(self.population) if by_case else None
            trees = breed(self.population, self.size, self.pset, self.breeding, self.rng, cases)
        else:
            deepest = min(6, self.breeding.max_depth)
            size = min(self.size, _HURRIED) if should_stop() else self.size
            count = max(size - len(self._seeds), 0)
            trees = [Individual(seed) for seed in self._seeds]
            trees += ramped_half_and_half(self.pset, count, min(2, deepest), deepest, self.rng)
        unscored = [tree for tree in trees if not tree.fitness.wvalues]
        for tree, score in zip(unscored, self.evaluator.scores(unscored, should_stop), strict=True):
            if score is not None:
                tree.fitness.wvalues = (score,)
        trees = [tree for tree in trees if tree.fitness.wvalues]
        best = elite(trees, _FAMOUS)
        self.population = trees
        self.champions.append(best[0])
        self.hall_of_fame.update(best)
        self.logbook.record(
            gen=len(self.logbook),
            nevals=len(unscored),
            best=best[0].fitness.wvalues[0],
            mean=sum([tree.fitness.wvalues[0] for tree in trees]) / len(trees),
            size=sum(map(len, trees)) / len(trees),
        )


def _same_nodes(first: Any, second: Any) -> bool:
    return len(first) == len(second) and [n.name for n in first] == [n.name for n in second]
