"""What a generation tries: random trees, children, and new windows on the chosen signals."""

from collections.abc import Sequence
from random import Random

from evots.gp.nodes import Individual, tree_length
from evots.gp.pooled.bank import Bank
from evots.gp.pooled.breeding import MATING, without_idle_lag
from evots.gp.pooled.candidates import Source
from evots.gp.pooled.domain import PART, WHOLE, Domain, Trial
from evots.gp.pooled.settings import Settings

# A source with more features than this is improved one feature at a time.
_MOST_INHERITED = 6


def random_trials(domain: Domain, size: int, seeds: Sequence[Individual] = ()) -> list[Trial]:
    trees = [*seeds, *(without_idle_lag(domain.toolbox.individual()) for _ in range(size))]
    return [Trial(domain.source(tree), (WHOLE, PART)) for tree in trees]


def _places_by_source(bank: Bank, domain: Domain) -> dict[Source, list[int]]:
    """Where among the chosen each source's features are."""
    places: dict[Source, list[int]] = {}
    for place, row in enumerate(bank.chosen):
        if (source := bank.candidates[row].source).domain is domain:
            places.setdefault(source, []).append(place)
    return places


def children(bank: Bank, domain: Domain, size: int, settings: Settings, rng: Random) -> list[Trial]:
    toolbox = domain.toolbox
    in_use, population = _places_by_source(bank, domain), []
    others = (p for p in bank.ranking.tolist() if bank.candidates[p].source.domain is domain)
    promising = [row for row, _ in zip(others, range(settings.promising), strict=False)]
    chosen = {bank.chosen[place]: place for places in in_use.values() for place in places}
    for rank, row in enumerate([*chosen, *promising]):
        tree = Individual(bank.candidates[row].source.tree)
        tree.fitness.wvalues, tree.row = (1 if row in chosen else 1 / (rank + 2),), row
        population.append(tree)
    if not population:
        return random_trials(domain, size)
    trials = []
    for parent, mate in zip(*(toolbox.select(population, size) for _ in range(2)), strict=True):
        if rng.random() < MATING:
            child = toolbox.mate(Individual(parent), Individual(mate))[0]
        else:
            child = toolbox.mutate(Individual(parent))[0]
        feature = bank.candidates[parent.row]
        is_short = tree_length(child) <= settings.longest_tree
        source = domain.source(without_idle_lag(child)) if is_short else feature.source
        rivals = [chosen[parent.row]] if parent.row in chosen else []
        siblings = in_use.get(feature.source, [])
        if rivals and source not in in_use and len(siblings) <= _MOST_INHERITED:
            rivals += [place for place in siblings if place != rivals[0]]
        inherited = [bank.candidates[bank.chosen[place]] for place in rivals] or [feature]
        trials.append(Trial(source, [(feature.start, feature.stop)], inherited, rivals))
    return trials


def further_pools(
    bank: Bank, domain: Domain, size: int, settings: Settings, rng: Random
) -> list[Trial]:
    sources, windows = (list(_places_by_source(bank, domain)), settings.further_windows * size)
    sources = rng.sample(sources, min(len(sources), int(windows / 4) + 1))
    near = [WHOLE] + [PART] * min(int(windows / max(len(sources), 1)), 16)
    return [Trial(source, near) for source in sources]
