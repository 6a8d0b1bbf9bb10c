"""What a generation tries: random trees, children, and new windows on the chosen signals."""

from collections.abc import Iterable
from itertools import cycle, islice
from random import Random
from typing import Any

from evots.gp.families import spelt_node
from evots.gp.nodes import Individual, tree_length
from evots.gp.pooled.bank import Bank
from evots.gp.pooled.breeding import MATING, chosen_or_promising, without_idle_lag
from evots.gp.pooled.candidates import Source
from evots.gp.pooled.domain import PART, WHOLE, Domain, Trial
from evots.gp.pooled.history import RANDOM
from evots.gp.pooled.settings import Settings

# A source with more features than this is improved one feature at a time.
_MOST_INHERITED = 6
_ATTEMPTS = 1000


def random_trials(
    domain: Domain, size: int, settings: Settings, seeds: Iterable[Source] = ()
) -> list[Trial]:
    sources = [*seeds, *(_random_source(domain, settings) for _ in range(size))]
    return [Trial(source, (WHOLE, PART)) for source in sources]


def _random_source(domain: Domain, settings: Settings) -> Source:
    for _ in range(_ATTEMPTS):
        if source := _source(domain, Individual(domain.toolbox.individual()), RANDOM, settings):
            return source
    raise ValueError(f"No random tree is as short as max_length={settings.max_length}: raise it.")


def _source(domain: Domain, tree: Individual, origin: str, settings: Settings) -> Source | None:
    """None for a tree that is too long."""
    if tree_length(tree) > settings.max_length:
        return None
    pset = domain.toolbox.pset
    # Another set's leaf may stand for another channel. Say so now, and not when the search is over.
    for node in tree if settings.is_customised else ():
        spelt_node(node, pset)
    return domain.source(without_idle_lag(tree, pset), origin)


def _parents(toolbox: Any, population: list[Individual], count: int) -> list[Any]:
    """Some selections, such as `selBest`, give no more than they were given."""
    parents = toolbox.select(population, count)
    if not parents or not all(hasattr(parent, "row") for parent in parents):
        raise TypeError("toolbox.select(individuals, k) must return a list of those individuals.")
    return list(islice(cycle(parents), count))


def _varied(operator: Any, *parents: Any) -> tuple[Individual, str]:
    """The first child, and the name of what made it."""
    names = (getattr(one, "__name__", "") for one in (getattr(operator, "func", None), operator))
    name = next(filter(str.isidentifier, names), "unnamed")  # a lambda has its toolbox's name
    children = operator(*map(Individual, parents))
    if not (isinstance(children, tuple | list) and children and isinstance(children[0], list)):
        raise TypeError(f"{name} must return a tuple of trees, as in `return (tree,)`.")
    return Individual(children[0]), getattr(children[0], "made_by", name)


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
        return random_trials(domain, size, settings)
    trials = []
    parents, mates = (_parents(toolbox, population, size) for _ in range(2))
    if getattr(toolbox.select, "func", None) is not chosen_or_promising:
        rng.shuffle(mates)  # `selBest` keeps an order, in which each would meet itself
    for parent, mate in zip(parents, mates, strict=True):
        if rng.random() < MATING:
            child, origin = _varied(toolbox.mate, parent, mate)
        else:
            child, origin = _varied(toolbox.mutate, parent)
        feature = bank.candidates[parent.row]
        source = _source(domain, child, origin, settings) or feature.source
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
