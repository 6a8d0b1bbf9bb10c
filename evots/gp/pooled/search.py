"""Evolve equations whose pooled features together imitate the teacher.

Random trees make the teacher and stock the bank. Then each generation chooses a few more
features from the bank, swaps out those that have been outdone, and breeds from the chosen and
from those that would add most to them.
"""

import time
from collections.abc import Callable
from dataclasses import dataclass
from random import Random
from statistics import median
from typing import TypeVar

import numpy as np
from deap import tools
from numpy.typing import NDArray

from evots.data.series import SeriesSet, as_series
from evots.engine.batch import Singles
from evots.engine.jit import in_threads
from evots.gp.encoding import Encoder
from evots.gp.pooled.bank import Bank, Entries
from evots.gp.pooled.candidates import Candidate, child_tree, cost, random_tree
from evots.gp.pooled.features import SEARCHED_POOLS, Batch, Features
from evots.gp.pooled.synthetic import Array, Indices, synthesise
from evots.gp.pooled.teacher import teach
from evots.gp.primitive_set import SignalSet

# Made-up series bring the real ones up to the first number, and are at least the second.
SERIES, LEAST_SYNTHETIC = 704, 640
FIRST_GENERATION = 17  # in populations
# Made-up series have at most this many samples, and this many values over all channels.
_MOST_SAMPLES, _MOST_VALUES = 2**20, 2**24
# Above this many samples in all, a search breeds fewer trees, down to a sixth.
SAMPLES_BUDGET = 390_000
# More real series repay a longer search: this many generations for each so many of them, up to
# four times, and as far as the budget goes.
_GENERATIONS, _SERIES_A_RUN = 36, 110
# The share of the generations over which the equations are chosen. The rest only improve them.
RAMP = 0.85
SWAPS = 2
PARENTS, CHOSEN_PARENTS = 40, 0.4
PARSIMONY = 0.015
# Mean, deviation and energy say much the same, so each counts for less in the teacher.
EMPHASIS = {"mean": 0.25, "deviation": 0.25, "log_energy": 0.25}
# The most trees, and trees times samples, in a task, after which the clock is heeded. They are
# fixed, so that results do not depend on the number of threads.
_TASK, _TASK_SAMPLES = 32, 2**26
# No tree takes more seconds a sample than this. A task that seems to was kept waiting.
_SLOWEST = 2e-8
_PACES = 15  # the latest tasks, whose trees are most like the chosen

Result = TypeVar("Result")


@dataclass(frozen=True)
class Effort:
    n_equations: int
    population_size: int
    generations: int | None
    threads: int


class PooledSearch:
    """One search on scaled `series`. After `begin`, each `step` is a generation."""

    def __init__(
        self, pset: SignalSet, series: SeriesSet, y: Indices, n_classes: int, weights: Array,
        length: int, effort: Effort, rng: np.random.Generator, is_aligned: bool,
    ) -> None:  # fmt: skip
        self._pset, self._y, self._n_classes, self._effort = pset, y, n_classes, effort
        self._rng, self._real_weights = Random(int(rng.integers(2**63))), weights
        mean_length = float(series.lengths.mean())
        room = min(_MOST_SAMPLES, _MOST_VALUES / series.n_channels) / mean_length
        count = min(max(SERIES - len(y), LEAST_SYNTHETIC), int(room))
        count += -(len(y) + count) % 16  # lanes that would be idle
        self.series = as_series([*series, *synthesise(series, y, weights, count, rng)])
        self._weights = np.append(weights / weights.mean(), np.ones(count)).astype(np.float32)
        self._weights /= self._weights.sum()
        affordable = SAMPLES_BUDGET / self.series.lengths.sum()
        self._size = max(round(effort.population_size * np.clip(affordable, 1 / 6, 1)), 1)
        longer = np.clip(min(len(y) / _SERIES_A_RUN, affordable), 1, 4)
        usual = round(_GENERATIONS * longer)
        self.generations: int = usual if effort.generations is None else effort.generations
        self._features = Features(
            Encoder(pset, is_exact=False), self.series, len(y), length, rng, is_aligned
        )
        self.logbook = tools.Logbook()
        self.logbook.header = ("gen", "equations", "explained")
        self._paces: list[float] = []  # each task's seconds for one tree on one sample

    def begin(self, blocks: Indices, should_stop: Callable[[], bool]) -> None:
        """Make the teacher, whose scores for `series` are then in `scores`, and stock the bank."""
        count = max(FIRST_GENERATION * self._size, self._effort.n_equations)
        n_real, threads = len(self._y), self._effort.threads
        emphasis = np.array([EMPHASIS.get(pool, 1) for pool in SEARCHED_POOLS], np.float32)
        products = np.zeros((len(self.series), n_real))
        evaluated: list[tuple[Batch, Singles]] = []

        def evaluate(batch: Batch) -> tuple[Singles, Singles]:
            values = self._evaluate(batch)
            scaled = values * np.resize(emphasis, len(values))[:, None]
            return values, scaled.T @ values[:, :n_real]

        for first in range(0, count, self._size):
            if evaluated and should_stop():
                break
            trees = [
                random_tree(self._pset, self._rng) for _ in range(min(self._size, count - first))
            ]
            batches = self._tasks(self._features.prepare(trees))
            for batch, (values, part) in self._in_time(evaluate, batches, should_stop):
                evaluated.append((batch, values))
                products += part
        self.scores, self.held_out = teach(
            products, self._y, self._n_classes, self._real_weights, blocks
        )
        targets = self._centred(self.scores.T.astype(np.float32, order="C"))
        targets = targets[1:] if self._n_classes == 2 else targets
        self._bank = Bank(targets, 0, [])
        entries = in_threads(lambda pair: self._best_of(*pair, keep=2), evaluated, threads)
        self._bank = Bank(targets, self._effort.n_equations, entries)
        self._record()

    def step(self, should_stop: Callable[[], bool]) -> None:
        bank, rng, effort = self._bank, self._rng, self._effort
        ranking = bank.ranking()
        promising: list[Candidate] = [bank.candidates[place] for place in ranking[:PARENTS]]
        chosen = [bank.candidates[place] for place in bank.chosen]

        def pick() -> Candidate:
            if chosen and (not promising or rng.random() < CHOSEN_PARENTS):
                return rng.choice(chosen)
            return promising[int(len(promising) * rng.random() ** 2)]

        parents = [pick() for _ in range(self._size)]
        trees = [child_tree(parent.tree, pick().tree, self._pset, rng) for parent in parents]
        batches = self._tasks(self._features.prepare(trees, parents))
        done = self._in_time(lambda b: self._best_of(b, self._evaluate(b)), batches, should_stop)
        bank.store([entries for _, entries in done], ranking[::-1])
        self._choose(effort.n_equations * len(self.logbook) / (RAMP * self.generations))
        self._record()

    def finish(self) -> list[Candidate]:
        """The chosen candidates, the most useful first. If cut short, it fills up from the bank."""
        self._choose(self._effort.n_equations)
        return self._bank.in_order_of_use() if self._bank.chosen else []

    def seconds_to_finish(self, series: SeriesSet) -> float:
        """For each equation: to run it on the search's series, and to weigh and score `series`."""
        samples = int(self.series.lengths.sum() + 2 * series.lengths.sum())
        return samples * min(median(self._paces[-_PACES:] or [0.0]), _SLOWEST)

    def _evaluate(self, batch: Batch) -> Singles:
        began = time.monotonic()
        values = self._features.evaluate(batch)
        samples = len(batch.trees) * int(self.series.lengths.sum())
        self._paces.append((time.monotonic() - began) / samples)
        return values

    def _in_time(
        self, work: Callable[[Batch], Result], batches: list[Batch], should_stop: Callable[[], bool]
    ) -> list[tuple[Batch, Result]]:
        """The first batch, and the others that begin before `should_stop`, with their results."""

        def attempt(batch: Batch) -> tuple[Batch, Result] | None:
            return None if batch is not batches[0] and should_stop() else (batch, work(batch))

        return [done for done in in_threads(attempt, batches, self._effort.threads) if done]

    def _choose(self, goal: float) -> None:
        bank = self._bank
        while len(bank.chosen) < min(goal, self._effort.n_equations) and bank.add_best():
            pass
        for _ in range(SWAPS):
            if not bank.swap_best():
                break

    def _record(self) -> None:
        bank = self._bank
        self.logbook.record(
            gen=len(self.logbook), equations=len(bank.chosen), explained=bank.explained()
        )

    def _tasks(self, batch: Batch) -> list[Batch]:
        size = min(_TASK, -(-self._size // 4), -(-_TASK_SAMPLES // int(self.series.lengths.sum())))
        return [
            batch.part(slice(first, first + size)) for first in range(0, len(batch.trees), size)
        ]

    def _centred(self, rows: Singles) -> Singles:
        rows -= (rows @ self._weights)[:, None]
        rows *= np.sqrt(self._weights)
        return rows

    def _best_of(self, batch: Batch, values: Singles, keep: int = 1) -> Entries:
        """The best feature of each tree or, to keep two, of each of its windows."""
        values, per_tree = self._centred(values), len(values) // len(batch.trees)
        worth = np.array([1 - PARSIMONY * cost(tree) for tree in batch.trees], np.float32)
        worth = worth.repeat(per_tree)
        is_swap = len(self._bank.chosen) == self._effort.n_equations
        merits = self._bank.merits(values, worth, is_swap).reshape(-1, per_tree // keep)
        rows: NDArray[np.intp] = merits.argmax(axis=1) + np.arange(len(merits)) * merits.shape[1]
        return Entries(batch.candidates(rows), values[rows], worth[rows])
