"""The paper's generational loop.

Its trees are kept as the encoder's spellings. As lists of nodes, they would take longer to copy,
encode and collect than a small problem takes to run.
"""

import itertools
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from random import Random
from typing import Any

from deap import tools

from evots.gp.encoding import GENE, Encoder, arities_of
from evots.gp.initialisation import ramped_half_and_half
from evots.gp.nodes import Individual
from evots.gp.primitive_set import SignalSet
from evots.gp.selection import fittest, lexicase_winners, tournament_winners
from evots.gp.serial.fitness import Evaluator
from evots.gp.variation import (
    GROWTH,
    MAX_DEPTH,
    has_room,
    mutate,
    pick_branch,
    prune_and_plant,
    random_branch,
)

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


@dataclass(frozen=True)
class Population:
    """Scored spellings. Going through it gives them as `Individual`s."""

    encoder: Encoder
    genomes: list[bytes]
    scores: list[float]

    @classmethod
    def of(cls, encoder: Encoder, trees: Sequence[Individual]) -> "Population":
        return cls(encoder, [*map(encoder.spelling, trees)], [t.fitness.wvalues[0] for t in trees])

    def __iter__(self) -> Iterator[Individual]:
        return map(self._individual, range(len(self.genomes)))

    def best(self, count: int) -> list[Individual]:
        return list(map(self._individual, fittest(self.genomes, self.scores, count)))

    def _individual(self, index: int) -> Individual:
        tree = self.encoder.tree(self.genomes[index])
        tree.fitness.wvalues = (self.scores[index],)
        return tree


def _grafted(genome: bytes, arities: bytes, place: slice, graft: bytes, max_depth: int) -> bytes:
    if has_room(arities, place, arities_of(graft), max_depth):
        return genome[: GENE * place.start] + graft + genome[GENE * place.stop :]
    return genome


def crossed(first: bytes, second: bytes, max_depth: int, rng: Random) -> tuple[bytes, bytes]:
    """As `variation.crossover`, on genomes."""
    arities1, arities2 = arities_of(first), arities_of(second)
    place1, place2 = pick_branch(arities1, rng), pick_branch(arities2, rng)
    branch1 = first[GENE * place1.start : GENE * place1.stop]
    branch2 = second[GENE * place2.start : GENE * place2.stop]
    return (
        _grafted(first, arities1, place1, branch2, max_depth),
        _grafted(second, arities2, place2, branch1, max_depth),
    )


def mutated(genome: bytes, encoder: Encoder, pset: SignalSet, max_depth: int, rng: Random) -> bytes:
    """As `variation.mutate`, which needs the nodes only if some may have parameters."""
    if pset.family_names:
        return encoder.spelling(*mutate(encoder.tree(genome), pset, GROWTH, max_depth, rng))
    graft, arities = encoder.spelling(random_branch(pset, GROWTH, rng)), arities_of(genome)
    return _grafted(genome, arities, pick_branch(arities, rng), graft, max_depth)


def breed(
    population: Population, size: int, pset: SignalSet, breeding: Breeding, rng: Random,
    cases: Sequence[bytes] | None = None,
) -> tuple[Population, list[bytes]]:  # fmt: skip
    """The next generation: the elite, and the others, which have no score yet.

    Given each tree's `cases`, parents are chosen by lexicase.
    """
    encoder, genomes, scores = population.encoder, population.genomes, population.scores
    best = fittest(genomes, scores, max(round(breeding.elitism * size), breeding.elitism > 0))
    places = size - len(best)
    if cases is None:
        winners = tournament_winners(scores, places + 2, breeding.tournament_size, rng)
    else:
        winners = lexicase_winners(cases, places + 2, rng)
    parents = map(genomes.__getitem__, winners)

    def pruned(genome: bytes) -> Iterable[bytes]:
        return map(encoder.spelling, prune_and_plant(encoder.tree(genome), pset, rng))

    deepest = breeding.max_depth
    operators: list[tuple[float, Callable[[], Iterable[bytes]]]] = [
        (breeding.crossover, lambda: crossed(next(parents), next(parents), deepest, rng)),
        (breeding.prune_and_plant, lambda: pruned(next(parents))),
        (breeding.mutation, lambda: [mutated(next(parents), encoder, pset, deepest, rng)]),
    ]
    children: list[bytes] = []
    share = 0.0
    for rate, operator in operators:
        share += rate
        goal = min(round(share * places), places)
        while len(children) < goal:
            children += operator()
    children += itertools.islice(parents, max(places - len(children), 0))
    elite = Population(encoder, [genomes[at] for at in best], [scores[at] for at in best])
    return elite, children[:places]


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
        self.encoder = evaluator.outputs.encoder
        self.population = Population(self.encoder, [], [])
        self.champions: list[Individual] = []  # the best of each generation
        self.hall_of_fame = tools.HallOfFame(_FAMOUS, similar=_same_nodes)
        self.logbook = tools.Logbook()
        self.logbook.header = ("gen", "nevals", "best", "mean", "size")

    def step(self, should_stop: Callable[[], bool] = bool) -> None:
        """If `should_stop` cuts it short, the generation is the trees scored by then."""
        if self.population.genomes:
            by_case = self.evaluator.companion
            cases = by_case.scores(self.population.genomes) if by_case else None
            kept, new = breed(self.population, self.size, self.pset, self.breeding, self.rng, cases)
        else:
            deepest = min(6, self.breeding.max_depth)
            size = min(self.size, _HURRIED) if should_stop() else self.size
            count = max(size - len(self._seeds), 0)
            trees = ramped_half_and_half(self.pset, count, min(2, deepest), deepest, self.rng)
            kept, new = self.population, list(map(self.encoder.spelling, [*self._seeds, *trees]))
        found = self.evaluator.scores(new, should_stop)
        is_scored = [score is not None for score in found]
        genomes = [*kept.genomes, *itertools.compress(new, is_scored)]
        scores = [*kept.scores, *itertools.compress(found, is_scored)]
        self.population = Population(self.encoder, genomes, scores)
        best = self.population.best(_FAMOUS)
        self.champions.append(best[0])
        self.hall_of_fame.update(best)
        self.logbook.record(
            gen=len(self.logbook),
            nevals=len(new),
            best=best[0].fitness.wvalues[0],
            mean=sum(scores) / len(scores),
            size=sum(map(len, genomes)) // GENE / len(genomes),
        )


def _same_nodes(first: Any, second: Any) -> bool:
    return len(first) == len(second) and [n.name for n in first] == [n.name for n in second]
