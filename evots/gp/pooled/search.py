"""Evolve signals, and choose pools of them that together fit the targets.

Random trees make the teacher and stock the bank. Then each generation breeds from the chosen
features and from those that would add most to them, chooses a few more, and swaps out those that
have been outdone. The chosen set is kept at each size of the front.
"""

import time
from collections.abc import Callable, Sequence
from dataclasses import replace
from itertools import islice
from random import Random
from statistics import median
from typing import TypeVar

import numpy as np

from evots.data.dataset import Floats
from evots.engine.batch import Singles
from evots.engine.jit import in_threads
from evots.engine.lowering import Integers
from evots.gp.pooled.bank import Bank, Entries
from evots.gp.pooled.candidates import Candidate, Paired, Source
from evots.gp.pooled.domain import SEARCHED_POOLS, Batch, Domain
from evots.gp.pooled.examples import Examples
from evots.gp.pooled.groups import GroupSpread
from evots.gp.pooled.history import Generation
from evots.gp.pooled.pairing import Kept, polished
from evots.gp.pooled.settings import Settings
from evots.gp.pooled.spending import Tariff
from evots.gp.pooled.targets import Targets
from evots.gp.pooled.teacher import Teaching, teach
from evots.gp.pooled.trials import children, further_pools, random_trials

# Mean, deviation and energy say much the same, so each counts for less in the teacher.
_EMPHASIS = {"mean": 0.25, "deviation": 0.25, "log_energy": 0.25}
# Each domain gets at least this share of the trees that it can afford.
_LEAST_SHARE = 0.2
# No tree takes more seconds a sample than this. A task that seems to was kept waiting.
_SLOWEST = 2e-8
_PACES = 15  # the latest tasks, whose trees are most like the chosen

Result = TypeVar("Result")
ShouldStop = Callable[[], bool]


class PooledSearch:
    """After `begin`, each `step` is a generation. The first of `domains` is at the full rate."""

    def __init__(
        self, domains: Sequence[Domain], examples: Examples, settings: Settings,
        tariff: Tariff | None, rng: Random,
    ) -> None:  # fmt: skip
        self.domains, self.examples, self.settings, self.rng = domains, examples, settings, rng
        self.sizes = settings.front_sizes(tariff.most_features if tariff else None)
        self.tariff, self.kept = tariff, dict[int, Kept]()
        self._paces: list[float] = []  # each task's seconds for one tree on one sample
        self._spread = GroupSpread(examples.y, examples.blocks) if examples.is_grouped else None
        self.teaching: Teaching | None = None
        self.history: list[Generation] = []

    def begin(self, seeds: Sequence[Source], should_stop: ShouldStop) -> None:
        """Make the teacher, if there is to be one, and stock the bank."""
        examples, settings = self.examples, self.settings
        pools = [_EMPHASIS.get(pool, 1) for pool in SEARCHED_POOLS]
        emphasis = np.outer([1, settings.part_emphasis], pools).astype(np.float32).ravel()
        products = np.zeros((len(examples.series), len(examples.y)) if examples.is_taught else 0)
        squares = np.zeros(len(examples.series))
        evaluated: list[tuple[Batch, Singles, Singles]] = []
        entries: list[Entries] = []

        def for_teacher(batch: Batch) -> tuple[Singles, ...]:
            values, levels = self._evaluate(batch)
            stressed = values * np.resize(emphasis, len(values))[:, None]
            with_real = stressed.T @ values[:, examples.real]
            return values, levels, with_real, np.einsum("fs,fs->s", stressed, values)

        if not examples.is_taught:
            self._aim(None)
        turns = settings.first_generation if examples.is_taught else settings.first_untaught
        for turn in range(turns):
            if turn and should_stop():
                break
            batches = []
            for domain, size in self._shares():
                given = [seed for seed in seeds if seed.domain is domain and not turn]
                batches += domain.prepare(random_trials(domain, size, settings, given))
            if not examples.is_taught:
                entries += [found for _, found in self._in_time(self._screen, batches, should_stop)]
                continue
            done = self._in_time(for_teacher, batches, should_stop)
            for batch, (values, levels, part, own) in done:
                evaluated.append((batch, values, levels))
                products += part
                squares += own
        if examples.is_taught:
            rows = self._keep_likeliest(teach(products, squares, examples, settings))
            entries = in_threads(
                lambda e: self._best_of(e[0], e[1].take(rows, 1), e[2]), evaluated, settings.threads
            )
            for domain in self.domains:
                domain.use(domain.series.take(rows))
        groups = examples.blocks if examples.is_grouped and not examples.is_taught else None
        self.bank = Bank(self.targets.plain, entries, groups, settings, self.tariff)
        self._choose([], 1)
        self._record([0] * len(self.domains), [])

    def step(self, should_stop: ShouldStop) -> None:
        bank, settings, rng, batches = self.bank, self.settings, self.rng, []
        n_known, before = [len(domain.known) for domain in self.domains], self.chosen()
        for domain, count in self._shares():
            trials = children(bank, domain, count, settings, rng)
            batches += domain.prepare(trials + further_pools(bank, domain, count, settings, rng))
        entries = [found for _, found in self._in_time(self._screen, batches, should_stop)]
        # The sizes take equal shares of the generations, and each is reached with one to spare.
        progress = len(self.history) / self.settings.generations * len(self.sizes)
        rung = min(int(progress - 1e-9), len(self.sizes) - 1)
        last = self.sizes[rung - 1] if rung else 1
        size = last + (self.sizes[rung] - last) * min((progress - rung) * 1.5, 1)
        self._choose(entries, round(size))
        self._record(n_known, before)

    def finish(self, most_features: int) -> list[list[Candidate | Paired]]:
        """The features of each model of the front, the most useful first.

        Sizes that the search did not reach are filled from the bank.
        """
        sizes = [size for size in self.sizes if size <= most_features]
        if sizes and len(self.bank.chosen) < sizes[-1]:
            self._choose([], sizes[-1])
        kept = [self.kept[size] for size in sorted(self.kept) if size <= most_features]
        rngs = [Random(self.rng.getrandbits(64)) for _ in kept]

        # With a budget, the largest model fills what room is left from the bank.
        spare = [self._kept_of(self.bank.ranking[: self.settings.shortlist])] if self.tariff else []

        def polish(index: int) -> list[Candidate | Paired]:
            larger = kept[index + 1 :]
            return polished(
                kept[index], larger or spare, self.targets, self.settings, self.tariff, rngs[index],
                fills_budget=bool(spare and not larger),
            )  # fmt: skip

        # A tariff numbers its items as it meets them, so one thread must do the meeting.
        return in_threads(polish, range(len(kept)), 1 if self.tariff else self.settings.threads)

    def chosen(self) -> list[Candidate]:
        return [self.bank.candidates[place] for place in self.bank.chosen]

    def seconds_a_sample(self) -> float:
        """For one signal."""
        return min(median(self._paces[-_PACES:] or [0.0]), _SLOWEST)

    def _keep_likeliest(self, teaching: Teaching) -> Integers:
        """Keep the made-up series most like real ones. Gives the rows to search."""
        examples, settings, n_real = self.examples, self.settings, len(self.examples.y)
        count = round(len(teaching.oddness) / settings.surplus)
        kept = np.argsort(teaching.oddness, kind="stable")[:count].tolist()
        self.rng.shuffle(kept)
        rows = np.append(np.arange(n_real), n_real + np.array(kept))
        n_searched = count * settings.made_up // (settings.made_up + settings.fresh)
        made_up = slice(n_real, n_real + n_searched)
        self.examples = replace(examples, series=examples.series.take(rows), made_up=made_up)
        self.teaching = teaching._replace(scores=teaching.scores[rows])
        self._aim(self.teaching.scores)
        return rows[: made_up.stop]

    def _aim(self, scores: Floats | None) -> None:
        self.targets = Targets(self.examples, scores)
        self.bank = Bank(self.targets.plain, [], None, self.settings, self.tariff)

    def _choose(self, entries: Sequence[Entries], size: int) -> None:
        bank = self.bank
        for goal in [*(s for s in self.sizes if len(bank.chosen) < s < size), size]:
            bank.admit(entries, goal)
            bank.aim_at(bank.targets)
            entries, chosen = [], bank.chosen
            if goal in self.sizes or len(chosen) < goal:
                self.kept = {n: kept for n, kept in self.kept.items() if n < len(chosen)}
                self.kept[len(chosen)] = self._kept_of(chosen)
            if len(chosen) < goal:
                break
        if not (self.examples.is_taught or self.settings.least_rate):
            bank.aim_at(self.targets.beyond(bank.fitted()))

    def _kept_of(self, places: Sequence[int] | Integers) -> Kept:
        bank, rows = self.bank, list(places)
        return Kept([bank.candidates[row] for row in rows], bank.values[rows], bank.levels[rows])

    def _record(self, n_known: Sequence[int], before: Sequence[Candidate]) -> None:
        """`n_known` sources in each domain, and the features `before`, were there already."""
        pairs = zip(self.domains, n_known, strict=True)
        tried = (
            source
            for domain, count in pairs
            for source in islice(reversed(domain.known.values()), len(domain.known) - count)
        )
        old, new = ([one.source for one in chosen] for chosen in (before, self.chosen()))
        self.history.append(Generation.of(tried, old, new, self.bank.explained()))

    def _shares(self) -> list[tuple[Domain, int]]:
        """The trees that each domain breeds: more where the chosen are, if affordable."""
        fast, *slow = self.domains
        settings, size = self.settings, self.settings.population_size
        share = min(settings.affordable_samples / fast.samples, 1)
        if not slow:  # then nothing else can take their place
            return [(fast, max(round(size * min(max(share, 1 / 3), 4 * share)), 1))]
        chosen = [one.source.domain for one in self.chosen()] if self.history else []
        liked = (chosen.count(fast) + 3) / (len(chosen) + 3)
        count = max(round(size * min(share, max(min(liked, 1 - _LEAST_SHARE), _LEAST_SHARE))), 1)
        return [(fast, count), (slow[0], max(size - count, 1))]

    def _evaluate(self, batch: Batch) -> tuple[Singles, Singles]:
        began, domain = time.monotonic(), batch.trials[0].source.domain
        found = domain.evaluate(batch)
        if domain.period == 1:
            self._paces.append((time.monotonic() - began) / len(batch.trials) / domain.samples)
        return found

    def _screen(self, batch: Batch) -> Entries:
        return self._best_of(batch, *self._evaluate(batch))

    def _best_of(self, batch: Batch, values: Singles, levels: Singles) -> Entries:
        if self._spread:
            shrink = self._spread.shrinks(values, self.settings)
            values, levels = values * shrink[:, None], levels * shrink
        return self.bank.best_of(batch, self.targets.centred(values), levels)

    def _in_time(
        self, work: Callable[[Batch], Result], batches: list[Batch], should_stop: ShouldStop
    ) -> list[tuple[Batch, Result]]:
        """The first batch, and the others that begin before `should_stop`, with their results."""

        def attempt(batch: Batch) -> tuple[Batch, Result] | None:
            return None if batch is not batches[0] and should_stop() else (batch, work(batch))

        return [done for done in in_threads(attempt, batches, self.settings.threads) if done]
