"""The bank: thousands of features that were worth keeping, and the few that are chosen."""

from collections.abc import Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from evots.engine.batch import Singles
from evots.engine.jit import in_threads
from evots.engine.lowering import Integers
from evots.gp.pooled.candidates import Candidate
from evots.gp.pooled.choosing import Shortlist
from evots.gp.pooled.domain import SEARCHED_POOLS, Batch
from evots.gp.pooled.ridge import Prospects, Ridge
from evots.gp.pooled.settings import Settings
from evots.gp.pooled.spending import Tariff

# The features of a source in use that a trial may add to the bank.
_FURTHER = 3
_RANKED_AT_ONCE = 1024


class Entries(NamedTuple):
    """Features on their way into the bank. `levels` are their means over their deviations.

    Each of `offers` has a gain, places among the chosen, and the rows that would take them over.
    """

    candidates: list[Candidate]
    values: Singles
    levels: Singles
    offers: list[tuple[float, Sequence[int], list[int]]]


def _sources_of(candidates: Sequence[Candidate]) -> NDArray[np.void]:
    """As a table, since each generation prices the whole bank."""
    rows = [(id(one.source), one.source.price) for one in candidates]
    return np.array(rows, [("id", np.uintp), ("price", np.float64)])


class Bank:
    """As many features as it is first given. Later ones take the places of the weakest.

    Values and targets are centred and weighted. `groups` numbers the groups of the first series.
    """

    def __init__(
        self, targets: Singles, entries: Sequence[Entries], groups: Integers | None,
        settings: Settings, tariff: Tariff | None = None,
    ) -> None:  # fmt: skip
        self._settings, self._tariff, self.chosen = settings, tariff, list[int]()
        self._groups = (
            None if groups is None else [np.flatnonzero(groups == g) for g in np.unique(groups)]
        )
        values = [np.empty((0, targets.shape[1]), np.float32), *(part.values for part in entries)]
        levels = [np.empty(0, np.float32), *(part.levels for part in entries)]
        candidates = [candidate for part in entries for candidate in part.candidates]
        self.stock(candidates, np.concatenate(values), np.concatenate(levels))
        self.aim_at(targets)

    def stock(self, candidates: list[Candidate], values: Singles, levels: Singles) -> None:
        """Replace all of the features."""
        self.candidates, self.values, self.levels = candidates, values, levels
        self._sources = _sources_of(candidates)

    def aim_at(self, targets: Singles) -> None:
        """Refit the chosen features."""
        chosen = self.values[self.chosen]
        self.targets, self._basis = targets, np.vstack([targets, chosen])
        self.ridge = Ridge(chosen @ chosen.T, chosen @ targets.T, self._settings.penalty)
        self._in_use = {self.candidates[place].source for place in self.chosen}
        self.__dict__.pop("ranking", None)

    @cached_property
    def ranking(self) -> NDArray[np.intp]:
        """The places of the unchosen, from the one that would add most for its price."""
        parts = np.split(self.values, range(_RANKED_AT_ONCE, len(self.values), _RANKED_AT_ONCE))
        gains = in_threads(lambda part: self._prospects(part).gains, parts, self._settings.threads)
        names, own = self._sources["id"], self._sources["price"]
        prices = 1 + own * np.isin(names, names[self.chosen], invert=True, kind="sort")
        if self._tariff:
            bill = self._tariff.bill(self.candidates)
            bill.choose(self.chosen)
            prices += bill.additions()[0]
        merits = np.concatenate(gains) / prices
        merits[self.chosen] = np.inf
        return np.argsort(-merits, kind="stable")[len(self.chosen) :]

    def fitted(self) -> Singles:
        fitted: Singles = self.ridge.weights.T @ self.values[self.chosen]
        return fitted

    def explained(self) -> float:
        """The share of the targets' variance that the chosen features account for."""
        return self.ridge.explained / max(float((self.targets**2).sum()), 1e-30)

    def best_of(self, batch: Batch, values: Singles, levels: Singles) -> Entries:
        """Of each trial, the features that would add most, or do best in a rival's place."""
        prospects, n_pools = self._prospects(values), len(SEARCHED_POOLS)
        bounds = (batch.windows.bounds * n_pools).tolist()
        firsts = [trial.rivals[0] if trial.rivals else 0 for trial in batch.trials]
        rivals = np.repeat(firsts, np.diff(bounds))
        swaps = prospects.swaps_with(rivals) if self.chosen else prospects.gains
        merits, period = prospects.gains, batch.trials[0].source.domain.period
        if self._tariff:
            merits = merits / self._tariff.pool_prices(batch.windows.spans, period).astype("f4")
        rows: list[int] = []
        candidates, offers = [], []
        for index, trial in enumerate(batch.trials):
            first, end = bounds[index : index + 2]
            gains = merits[first:end]
            if trial.rivals:
                own = [first + int(gains.argmax()), first + int(swaps[first:end].argmax())]
            else:  # the best pool of each of the best windows
                best = gains.reshape(-1, n_pools).argmax(axis=1)
                best += np.arange(0, end - first, n_pools)
                most = _FURTHER if trial.source in self._in_use else 1 if trial.inherited else 2
                own = (first + best[np.argsort(-gains[best], kind="stable")[:most]]).tolist()
            heirs = []
            if len(trial.rivals) > 1:
                pools = (SEARCHED_POOLS.index(one.pool) for one in trial.inherited)
                heirs = [first + n_pools * window + pool for window, pool in enumerate(pools)]
                gram = values[heirs] @ values[heirs].T
                if (gain := prospects.swap_together(heirs, gram, list(trial.rivals))) > 0:
                    places = list(range(len(rows), len(rows) + len(heirs)))
                    offers.append((gain, trial.rivals, places))
                else:
                    heirs = []
            own = list(dict.fromkeys(heirs + own))
            rows += own
            candidates += [batch.candidate(index, row) for row in own]
        return Entries(candidates, values[rows], levels[rows], offers)

    def admit(self, entries: Sequence[Entries], size: int) -> None:
        """Store `entries`, and choose `size` features from them, the chosen and the promising."""
        settings, free = self._settings, self.ranking[::-1].tolist()
        needed = sum(len(part.candidates) for part in entries) + settings.shortlist - len(free)
        if needed > 0:
            free = [*range(len(self.values), len(self.values) + needed), *free]
            candidates = self.candidates + self.candidates[:1] * needed
            values = np.pad(self.values, ((0, needed), (0, 0)))
            self.stock(candidates, values, np.pad(self.levels, (0, needed)))
        stored: list[int] = []
        offers = []
        for part in entries:
            places = free[len(stored) : len(stored) + len(part.candidates)]
            self.values[places], self.levels[places] = part.values, part.levels
            self._sources[places] = _sources_of(part.candidates)
            for place, candidate in zip(places, part.candidates, strict=True):
                self.candidates[place] = candidate
            offers += [(gain, old, [places[row] for row in new]) for gain, old, new in part.offers]
            stored += places
        count = max(settings.shortlist // 2, 2 * (size - len(self.chosen)))
        places = list(dict.fromkeys([*self.chosen, *stored, *self.ranking[:count].tolist()]))
        shortlist = self._shortlist(places)
        where = {place: row for row, place in enumerate(places)}
        offers.sort(key=lambda offer: -offer[0])
        shortlist.take_over([(rivals, [where[p] for p in new]) for _, rivals, new in offers])
        shortlist.grow(size)
        shortlist.make_room(size, settings.swaps)
        shortlist.exchange(settings.swaps)
        self.chosen = [places[row] for row in shortlist.chosen]

    def _shortlist(self, places: Sequence[int]) -> Shortlist:
        """The chosen come first in `places`."""
        candidates, values = [self.candidates[place] for place in places], self.values[places]
        chosen, settings, trust = range(len(self.chosen)), self._settings, self._trust(values)
        return Shortlist(candidates, values, self.targets, chosen, settings, self._tariff, trust)

    def _prospects(self, values: Singles) -> Prospects:
        products, count = values @ self._basis.T, len(self.targets)
        return self.ridge.against(
            products[:, count:], products[:, :count], np.vecdot(values, values)
        )

    def _trust(self, values: Singles) -> Singles | None:
        """The share of each feature's gain that holds from one group to another.

        The gain is the square of a sum over groups. Its terms that pair a group with itself go.
        """
        if self._groups is None:
            return None
        prospects, residuals = self._prospects(values), self.targets - self.fitted()
        novel = values - prospects.u @ self._basis[len(self.targets) :]
        parts = np.stack([novel[:, rows] @ residuals[:, rows].T for rows in self._groups])
        whole, alone = (parts.sum(axis=0) ** 2).sum(axis=1), (parts**2).sum(axis=(0, 2))
        shared = (1 - alone / whole.clip(1e-30)) / (1 - 1 / len(parts))
        trust: Singles = shared.clip(0.02, 1)
        return trust
