"""A model's last polish: it may take features from larger models, and pairs of pooled values."""

from collections.abc import Sequence
from random import Random
from typing import NamedTuple

import numpy as np

from evots.engine.batch import Singles
from evots.gp.pooled.candidates import Candidate, Paired
from evots.gp.pooled.choosing import Shortlist
from evots.gp.pooled.domain import standardise
from evots.gp.pooled.settings import Settings
from evots.gp.pooled.spending import Tariff
from evots.gp.pooled.targets import Targets

_BORROWED, _FILLINGS = 200, 2


class Kept(NamedTuple):
    """Features as the bank held them."""

    candidates: list[Candidate]
    values: Singles
    levels: Singles


def polished(
    own: Kept, larger: Sequence[Kept], targets: Targets, settings: Settings,
    tariff: Tariff | None, rng: Random, fills_budget: bool,
) -> list[Candidate | Paired]:  # fmt: skip
    """The features, the most useful first."""
    size = len(set(own.candidates))
    if not size:
        return []
    pool = {c: (v, level) for one in (own, *larger) for c, v, level in zip(*one, strict=True)}
    singles = list(pool)[: size + _BORROWED]
    values = np.array([pool[c][0] for c in singles])
    # In deviations from 0, as far as clipping lets that be known.
    raw = targets.unweighted(values) + np.array([pool[c][1] for c in singles])[:, None]
    sources = {candidate.source for candidate in own.candidates}
    usable = [at for at, candidate in enumerate(singles) if candidate.source in sources]
    pairs: dict[Paired, Singles] = {}
    for _ in range(settings.pairs):
        a, b = sorted((rng.randrange(size), rng.choice(usable)))
        if a != b and "log_energy" not in (singles[a].pool, singles[b].pool):
            is_ratio = raw[b].min() > 0.2 and rng.random() < 0.5
            op, value = ("div", raw[a] / raw[b]) if is_ratio else ("mul", raw[a] * raw[b])
            pairs[Paired(op, singles[a], singles[b])] = value
    if pairs:
        joined = np.array(list(pairs.values()))
        standardise(joined, targets.real)
        values = np.vstack([values, targets.centred(joined)])
    candidates: list[Candidate | Paired] = [*singles, *pairs]
    shortlist = Shortlist(candidates, values, targets.plain, range(size), settings, tariff)
    shortlist.exchange(min(size, 16))
    # Pairs take no work at each sample, so they fit where signals do not, and free room for others.
    for _ in range(_FILLINGS * fills_budget):
        shortlist.grow(settings.front_sizes()[-1])
        shortlist.exchange(8)
    if fills_budget:
        shortlist.grow(settings.front_sizes()[-1])
    return [candidates[at] for at in shortlist.in_order_of_use()]
