"""The equation search's state between two generations, as plain data.

The examples and the teacher are not in it: `PooledSearch.begin` makes the same ones again.
"""

import random
from collections.abc import Iterable, Sequence

import msgspec
import numpy as np

from evots.engine.batch import Singles
from evots.gp.families import Members, SpeltNode, members_of, node_from, remake, spelt_node
from evots.gp.nodes import Individual
from evots.gp.pooled.candidates import Candidate
from evots.gp.pooled.history import Generation
from evots.gp.pooled.pairing import Kept
from evots.gp.pooled.search import PooledSearch
from evots.gp.primitive_set import SignalSet

Spelt = list[SpeltNode]
RandomState = tuple[int, tuple[int, ...], float | None]


class _Features(msgspec.Struct):
    # Each one's source, by its number over all domains; its pool, start, stop and threshold.
    candidates: list[tuple[int, str, int, int, float]]
    values: bytes
    levels: bytes


class _Domain(msgspec.Struct):
    families: Members
    sources: list[tuple[str, Spelt]]


class Snapshot(msgspec.Struct):
    breeder: RandomState
    shared: RandomState | None  # the global generator, which DEAP's own operators use
    windows: str  # NumPy's generator, whose numbers are too long for most readers of JSON
    domains: list[_Domain]
    bank: _Features
    chosen: list[int]
    kept: dict[int, _Features]
    targets: bytes
    means: bytes
    room: list[str]  # in the budget. It may be infinite
    history: list[Generation]


def spelt(trees: Iterable[Individual], pset: SignalSet) -> list[Spelt]:
    return [[spelt_node(node, pset) for node in tree] for tree in trees]


def grown(tree: Spelt, pset: SignalSet) -> Individual:
    return Individual(node_from(node, pset) for node in tree)


def snapshot_of(search: PooledSearch) -> Snapshot:
    sources = (source for domain in search.domains for source in domain.known.values())
    numbers, bank, domains = {source: at for at, source in enumerate(sources)}, search.bank, []

    def features(candidates: Sequence[Candidate], values: Singles, levels: Singles) -> _Features:
        rows = [(numbers[one.source], *one[1:]) for one in candidates]
        return _Features(rows, _bytes(values), _bytes(levels))

    for domain in search.domains:
        known, pset = domain.known.values(), domain.toolbox.pset
        trees = spelt((source.tree for source in known), pset)
        origins = (source.origin for source in known)
        domains.append(_Domain(members_of(pset), list(zip(origins, trees, strict=True))))
    return Snapshot(
        search.rng.getstate(), random.getstate() if search.settings.is_customised else None,
        msgspec.json.encode(search.domains[0].rng.bit_generator.state).decode(), domains,
        features(bank.candidates, bank.values, bank.levels), bank.chosen,
        {size: features(*kept) for size, kept in search.kept.items()}, _bytes(bank.targets),
        _bytes(search.targets.means), list(map(str, search.tariff.room if search.tariff else ())),
        list(search.history),
    )  # fmt: skip


def restore(search: PooledSearch, saved: Snapshot) -> None:
    """Bring a search that has just begun to where the snapshot was taken."""
    sources, bank = [], search.bank
    for domain, own in zip(search.domains, saved.domains, strict=True):
        remake(pset := domain.toolbox.pset, own.families)
        sources += [domain.source(grown(tree, pset), origin) for origin, tree in own.sources]

    def features(own: _Features) -> Kept:
        candidates = [Candidate(sources[number], *rest) for number, *rest in own.candidates]  # type: ignore[arg-type]
        values = _floats(own.values).reshape(len(candidates), bank.values.shape[1])
        return Kept(candidates, values, _floats(own.levels))

    bank.stock(*features(saved.bank))
    bank.chosen = saved.chosen
    bank.aim_at(_floats(saved.targets).reshape(bank.targets.shape))
    search.kept = {size: features(own) for size, own in saved.kept.items()}
    search.targets.means, search.history = _floats(saved.means), list(saved.history)
    if search.tariff:
        search.tariff.room = np.array(list(map(float, saved.room)))
    search.rng.setstate(saved.breeder)
    search.domains[0].rng.bit_generator.state = msgspec.json.decode(saved.windows)
    if saved.shared:
        random.setstate(saved.shared)


def _bytes(values: Singles) -> bytes:
    return values.astype("<f4", copy=False).tobytes()


def _floats(data: bytes) -> Singles:
    return np.frombuffer(data, "<f4").astype(np.float32)
