"""What candidates would cost on a device, and whether they fit in what is left of a budget."""

from collections.abc import Callable, Hashable, Iterator, Sequence
from dataclasses import astuple
from functools import partial

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

from evots.data.dataset import Floats
from evots.engine.batch import ENDLESS
from evots.engine.lowering import Integers
from evots.gp.pooled.budget import Budget
from evots.gp.pooled.candidates import Candidate, Paired, Source
from evots.gp.pooled.domain import SEARCHED_POOLS
from evots.language.costs import Cost, Prices, kind_of, routines_of
from evots.language.definition import Channel
from evots.language.expression import Expr, channel, frames, walk
from evots.language.functions import Equation
from evots.language.pools import Feature
from evots.language.system import without_calls

# An item's name, and how to find its cost.
Item = tuple[Hashable, Callable[[], Cost]]
# The smallest model's cost is known only this well before there is one.
_ROUGHLY = 1.05


class Tariff:
    """Splits candidates into numbered items, each paid once however many features need it.

    All of the room in one resource has the price `worth`, in the units of `Settings`.
    """

    def __init__(
        self, budget: Budget, prices: Prices, channels: Sequence[Channel], n_classes: int,
        worth: float,
    ) -> None:  # fmt: skip
        self._prices, self._channels, self._n_classes = prices, channels, n_classes
        self._numbers: dict[Hashable, int] = {}
        self._costs = np.empty((1024, 3))
        self._known: dict[Hashable, list[int]] = {}
        self._nodes: dict[Hashable, tuple[Cost, set[str], set[int]]] = {}
        fixed, mean = prices.fixed(n_classes), Feature("", "mean")
        each = prices.statistic(prices.statistics(mean)[0]) + prices.pool(mean.pool)
        each += prices.feature(n_classes)
        least = fixed + each + prices.span(0, None) + prices.routines([mean.pool])
        least += max(map(prices.channel, channels), key=lambda cost: cost.flash)
        if not budget.allows(least := least * _ROUGHLY):
            raise budget.refusal(least)
        self._usable, self.room = budget.usable, np.array(astuple(budget.usable - fixed))
        self._rates = worth / self.room
        self._length = prices.pace.samples or ENDLESS
        self._pools = np.array([self._pool(name) for name in SEARCHED_POOLS]).T
        self.most_features = int((self.room / np.array(astuple(each))).min().clip(1, 2**16))

    def bill(self, candidates: Sequence[Candidate | Paired]) -> "Bill":
        lists = [self._known.get(one) or self._numbered(one, self._of(one)) for one in candidates]
        numbers = [number for own in lists for number in own]
        used, columns = np.unique(np.array(numbers, np.intp), return_inverse=True)
        bounds = np.cumsum([0, *map(len, lists)])
        needs = csr_array((np.ones(len(columns)), columns, bounds), (len(lists), len(used)))
        return Bill(needs, self._costs[used], self.room, self._rates)

    def pool_prices(self, spans: Integers, period: int) -> Floats:
        """Roughly, for each of (window, pool). A window pays for the samples in it."""
        shares = np.diff(spans.clip(0, self._length // period)) / self._length
        return np.asarray(1 + self._pools[0] + shares * self._pools[1]).ravel()

    def _pool(self, name: str) -> tuple[float, float]:
        """Its price without the work at each sample, and the price of that work."""
        prices = self._prices
        kept = sum(map(prices.statistic, prices.statistics(Feature("", name))), Cost())
        whole = kept + prices.pool(name) + prices.feature(self._n_classes)
        work = kept.instructions * self._rates[2]
        return astuple(whole) @ self._rates - work, work

    def settle(self, chosen: Sequence[Candidate], spent: Cost) -> None:
        """Leave the room that is truly left. Items overstate, as signals share parts and pause."""
        numbers = list({number for one in chosen for number in self._known[one]})
        self.room = np.array(astuple(self._usable - spent)) + self._costs[numbers].sum(axis=0)

    def _numbered(self, owner: Hashable, items: Iterator[Item]) -> list[int]:
        numbers = set()
        for name, cost in items:
            if name not in self._numbers:
                if len(self._numbers) == len(self._costs):
                    self._costs = np.vstack([self._costs, self._costs])
                found = cost()
                self._costs[len(self._numbers)] = found.flash, found.ram, found.instructions
                self._numbers[name] = len(self._numbers)
            numbers.add(self._numbers[name])
        self._known[owner] = sorted(numbers)
        return self._known[owner]

    def _of(self, one: Candidate | Paired) -> Iterator[Item]:
        prices = self._prices
        yield ("feature", one), partial(prices.feature, self._n_classes)
        if isinstance(one, Paired):
            yield ("pair", one), partial(prices.pair, one.op)
            yield from self._routines({f"pair_{one.op}"})
        for source, pool, start, end, threshold in one.parts:
            period, stop = source.domain.period, None if end == ENDLESS else end
            yield (source, pool, start, stop, threshold), partial(prices.pool, pool)
            yield (start, stop, period), partial(prices.span, start, stop, period)
            for kept in prices.statistics(Feature("", pool, start, stop, threshold)):
                yield (source, kept), partial(prices.statistic, kept, period)
            yield from self._routines({pool})
            yield from self._signal(source)

    def _signal(self, source: Source) -> Iterator[Item]:
        domain = source.domain
        nodes = map(domain.toolbox.pset.own, source.tree)
        parts = [self._node((domain, node.name, node.length), node.expr) for node in nodes]
        whole = sum((cost for cost, _, _ in parts), Cost())
        yield (
            source,
            lambda: Cost(whole.flash, whole.ram, whole.instructions / domain.period),
        )
        read = {
            c for n, part in zip(source.tree, parts, strict=True) if not n.arity for c in part[2]
        }
        if domain.sources:
            stage = self._node("stage", frames(channel(0), domain.period))[0]
            stage -= self._prices.frame(domain.period)
            yield "stage", lambda: stage
            bands = {c: self._node(("band", c), domain.sources[c]) for c in read}
            yield from ((("band", c), partial(band[0].__sub__, stage)) for c, band in bands.items())
            parts += bands.values()
            read = {c for _, _, channels in bands.values() for c in channels}
        yield from (
            (("channel", c), partial(self._prices.channel, self._channels[c])) for c in read
        )
        yield from self._routines({kind for _, kinds, _ in parts for kind in kinds})

    def _node(self, name: Hashable, expr: Expr) -> tuple[Cost, set[str], set[int]]:
        """Its cost, the routines that it needs, and the channels that it reads."""
        if name not in self._nodes:
            exprs = list(walk(e.expr for e in without_calls([Equation("y", expr)])))
            self._nodes[name] = (
                self._prices.signal(expr),
                {kind_of(one) for one in exprs},
                {one.params[0] for one in exprs if one.op == "input"},
            )
        return self._nodes[name]

    def _routines(self, names: set[str]) -> Iterator[Item]:
        return ((name, partial(self._prices.routine, name)) for name in routines_of(names))


class Bill:
    """`needs` says which items each of some candidates needs. `choose` those that are paid for."""

    def __init__(self, needs: csr_array, costs: Floats, room: Floats, rates: Floats) -> None:
        self._needs, self._costs, self._room, self._rates = needs, costs, room, rates

    def choose(self, chosen: Sequence[int]) -> None:
        self._held = self._needs[list(chosen)]
        self._uses = self._held.sum(axis=0)
        self._left = self._room - (self._uses > 0) @ self._costs
        self._added = self._needs @ (self._costs * (self._uses == 0)[:, None])
        self.price = float((self._uses > 0) @ self._costs @ self._rates)
        self.is_overspent = bool(self._left.min() < 0)

    def savings(self) -> Floats:
        """What dropping each of the chosen would free of the overspent resources, as a price."""
        saved: Floats = self._held @ (
            self._costs @ (self._rates * (self._left < 0)) * (self._uses == 1)
        )
        return saved

    def additions(self) -> tuple[Floats, NDArray[np.bool_]]:
        """What adding each candidate would cost as a price, and whether it would fit."""
        return self._added @ self._rates, (self._added <= self._left).all(axis=1)

    def swaps(self) -> tuple[Floats, NDArray[np.bool_]]:
        """The same for each candidate in the place of each of the chosen."""
        sole = np.flatnonzero(self._uses == 1)
        own = self._held[:, sole].toarray().T[:, :, None] * self._costs[sole, None]
        kept = self._needs[:, sole] @ own.reshape(len(sole), -1)
        rises = self._added[:, None] - own.sum(axis=0) + kept.reshape(len(kept), -1, 3)
        return rises @ self._rates, (rises <= self._left).all(axis=2)
