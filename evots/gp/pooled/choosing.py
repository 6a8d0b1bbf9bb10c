"""Choosing features from a shortlist, by what each adds against its price."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from evots.engine.batch import ENDLESS, Singles
from evots.gp.pooled.candidates import Candidate, Paired, Source
from evots.gp.pooled.ridge import Prospects, Ridge
from evots.gp.pooled.settings import Settings
from evots.gp.pooled.spending import Bill, Tariff
from evots.language.pools import POOLS

# A swap must gain this share of what a feature adds at the margin, or it is only noise.
_MARGIN = 0.05
# Ridge would share a weight between features as alike as this, which a reader gains nothing by.
_TWINS = 0.995


def _count_windows(parts: Sequence[Candidate]) -> int:
    """A threshold counts as one."""
    return sum([(part.stop != ENDLESS) + POOLS[part.pool].has_threshold for part in parts])


class Shortlist:
    """`values` and `targets` are centred and weighted. `trust` discounts each feature's gain."""

    def __init__(
        self, candidates: Sequence[Candidate | Paired], values: Singles, targets: Singles,
        chosen: Sequence[int], settings: Settings, tariff: Tariff | None,
        trust: Singles | None = None,
    ) -> None:  # fmt: skip
        self._gram, self._crossed, self._settings = values @ values.T, values @ targets.T, settings
        self._least_rate = settings.least_rate * float(np.vdot(targets, targets))
        self._squares = self._gram.diagonal().copy()
        sizes = np.sqrt(self._squares)
        self._twins = np.abs(self._gram) > _TWINS * np.outer(sizes, sizes)
        self._trust = np.ones(len(values), np.float32) if trust is None else trust
        numbers: dict[Source, int] = {}
        parts = [candidate.parts for candidate in candidates]
        ends = [end.source for own in parts for end in (own[0], own[-1])]
        self._sources = np.array([numbers.setdefault(s, len(numbers)) for s in ends]).reshape(-1, 2)
        self._source_prices = np.array([source.price for source in numbers], np.float32)
        if settings.n_equations is None:
            self._source_prices += min(len(chosen) / settings.price_rise, settings.most_rise)
        self._is_paired = np.array(list(map(len, parts))) > 1
        windows = settings.window_price * np.array(list(map(_count_windows, parts)))
        self._prices = (1 + windows + settings.pair_price * self._is_paired).astype(np.float32)
        self._bill = tariff and tariff.bill(candidates)
        self._choose(list(chosen))

    def grow(self, size: int) -> None:
        while len(self.chosen) < size:
            merits = self._merits(self._prospects())
            if not merits[best := int(merits.argmax())] > 0:
                return
            self._choose([*self.chosen, best])

    def exchange(self, most: int) -> None:
        """Swap while that gains more than the rise in price would buy elsewhere."""
        for _ in range(most if self.chosen else 0):
            prospects, own = self._prospects(), self._sources[self.chosen]
            market, first = float(self._merits(prospects).max()), self._sources[:, 0]
            rate = max(market, self._least_rate)
            is_sole = (self._uses[own[:, 0]] == 2) & (own[:, 0] == own[:, 1])
            frees = is_sole & (first[:, None] != own[:, 0]) & (self._sources[:, 1:] != own[:, 0])
            is_new = self._uses[first] == 0
            rise = (self._prices + is_new * self._source_prices[first])[:, None]
            rise = rise - self._prices[self.chosen] - frees * self._source_prices[own[:, 0]]
            net = prospects.swaps() - (1 - self._trust[:, None]) * prospects.gains[:, None]
            net -= rate * rise
            if self._bill:
                dearer, fits = self._bill.swaps()
                net = np.where(fits, net - rate * dearer, -np.inf)
            twins = self._twins[self.chosen].T
            net[self._is_barred()[:, None] | (twins.sum(axis=1, keepdims=True) > twins)] = -np.inf
            if self._is_full():
                net[is_new[:, None] & ~frees] = -np.inf
            new, place = divmod(int(net.argmax()), len(self.chosen))
            if not net[new, place] > _MARGIN * market:
                return
            self._choose([*self.chosen[:place], new, *self.chosen[place + 1 :]])

    def take_over(self, offers: Sequence[tuple[Sequence[int], Sequence[int]]]) -> None:
        """Each offer is all the features of a chosen source, and their like on another source."""
        rate = self._rate(self._prospects()) if offers else 0
        for old, new in offers:
            if not set(old) <= set(self.chosen) or set(new) & set(self.chosen):
                continue
            before, explained = self.chosen, self.ridge.explained
            prices = self._source_prices[self._sources[[old[0], new[0]], 0]]
            heirs = dict(zip(old, new, strict=True))
            rise = prices[1] - prices[0] - self._spent()
            self._choose([heirs.get(one, one) for one in before])
            is_better = self.ridge.explained - explained >= rate * (rise + self._spent() + _MARGIN)
            if not is_better or (self._bill and self._bill.is_overspent):
                self._choose(before)

    def make_room(self, size: int, tries: int) -> None:
        """Let in the best features that the budget has no room for, if they beat what must go."""
        if not self._bill:
            return
        self._shed(self._bill)
        for attempt in range(tries if len(self.chosen) < size else 0):
            merits = self._merits(self._prospects(), are_affordable=False)
            before, explained = self.chosen, self.ridge.explained
            new = int(np.argsort(-merits, kind="stable")[attempt % len(merits)])
            if not merits[new] > 0:
                return
            self._choose([new, *before])
            self._shed(self._bill, spared=1)
            self.grow(size)
            if self._bill.is_overspent or self.ridge.explained <= explained:
                self._choose(before)

    def _shed(self, bill: Bill, spared: int = 0) -> None:
        while bill.is_overspent and len(self.chosen) > 1:
            worths = self.ridge.losses / bill.savings().clip(1e-6)
            place = spared + int(worths[spared:].argmin())
            self._choose(self.chosen[:place] + self.chosen[place + 1 :])

    def in_order_of_use(self) -> list[int]:
        """The chosen, each the one that adds most to those before it."""
        gram = self._gram[np.ix_(self.chosen, self.chosen)].astype(np.float64)
        gram.flat[:: len(gram) + 1] += self._settings.penalty
        crossed = self._crossed[self.chosen].astype(np.float64)
        left, order = np.ones(len(gram), bool), []
        for _ in self.chosen:
            gains = np.vecdot(crossed, crossed) / gram.diagonal().clip(1e-12)
            best = int(np.where(left, gains, -1).argmax())
            shares, left[best] = gram[:, best, None] / gram[best, best], False
            gram, crossed = gram - shares * gram[best], crossed - shares * crossed[best]
            order.append(self.chosen[best])
        return order

    def _choose(self, chosen: list[int]) -> None:
        self.chosen = chosen
        self._uses = np.bincount(self._sources[chosen].ravel(), minlength=len(self._source_prices))
        gram = self._gram[chosen].take(chosen, axis=1)
        self.ridge = Ridge(gram, self._crossed[chosen], self._settings.penalty)
        if self._bill:
            self._bill.choose(chosen)

    def _spent(self) -> float:
        return self._bill.price if self._bill else 0.0

    def _prospects(self) -> Prospects:
        return self.ridge.against(self._gram[self.chosen].T, self._crossed, self._squares)

    def _is_full(self) -> bool:
        return bool(np.count_nonzero(self._uses) >= (self._settings.n_equations or np.inf))

    def _is_barred(self) -> NDArray[np.bool_]:
        """Features that are useless or chosen, and pairs whose signals are not in use."""
        first, second = self._sources.T
        is_loose = self._is_paired & (self._uses[first] * self._uses[second] == 0)
        barred: NDArray[np.bool_] = (self._squares == 0) | is_loose
        barred[self.chosen] = True
        return barred

    def _merits(self, prospects: Prospects, are_affordable: bool = True) -> Singles:
        is_new = self._uses[self._sources[:, 0]] == 0
        prices = self._prices + is_new * self._source_prices[self._sources[:, 0]]
        if self._bill:
            dearer, fits = self._bill.additions()
            prices += np.where(fits == are_affordable, dearer, np.inf)
        merits: Singles = self._trust * prospects.gains / prices
        is_twin = self._twins[self.chosen].any(axis=0)
        merits[self._is_barred() | is_twin | (is_new & self._is_full())] = 0
        return merits

    def _rate(self, prospects: Prospects) -> float:
        """What a unit of price buys at the margin."""
        return max(float(self._merits(prospects).max()), self._least_rate)
