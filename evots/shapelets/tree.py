"""The decision tree, grown afresh from ever more lengths so that it is usable at any time."""

import math
import time
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from evots.engine.jit import in_threads
from evots.shapelets.search import NodeSearch, Trial, distances_to
from evots.shapelets.training import Shapelet, TrainingSet

LEAF_PURITY = 0.9
# Each tree is grown from this many times the trials of the one before it.
_GROWTH = 16


@dataclass(eq=False)
class Node:
    """`counts` training series of each class. A leaf has no `split`."""

    counts: tuple[int, ...]
    split: "tuple[Shapelet, Node, Node] | None" = None


class _OutOfTimeError(Exception):
    pass


class TreeSearch:
    """`run` leaves in `tree` the best so far, however it ends: Ctrl-C loses little.

    A node that keeps its series from one tree to the next carries on with its search. The last
    tree is grown from all trials, so it does not depend on the clock or on the threads.
    `report` is told the share of the work that is done.
    """

    def __init__(
        self,
        data: TrainingSet,
        trials: list[Trial],
        n_candidates: int | None,
        threads: int = 1,
        deadline: float = math.inf,
        report: Callable[[float], None] = lambda share: None,
    ) -> None:
        self._data, self._trials, self._n_candidates = data, trials, n_candidates
        self._threads, self._deadline, self._report = threads, deadline, report
        self._n_classes = int(data.labels.max()) + 1
        self._searches: dict[bytes, NodeSearch] = {}
        self._work_done, self._work = 0, math.inf
        self.tree = self._leaf(data)

    def run(self) -> None:
        n_trials = min(self._threads, len(self._trials))
        while True:
            began = time.monotonic()
            root = self._leaf(self._data)
            if self.tree.split is None:
                self.tree = root  # part of a tree is better than none
            try:
                searches = self._grow(root, n_trials)
            except _OutOfTimeError:
                return
            self.tree = root
            if n_trials == len(self._trials):
                return
            self._searches = {search.data.indices.tobytes(): search for search in searches}
            left = sum(len(search.data) for search in searches) * (len(self._trials) - n_trials)
            self._work = self._work_done + left
            n_trials = self._next_size(n_trials, time.monotonic() - began)

    def _next_size(self, n_trials: int, seconds: float) -> int:
        planned = len(self._trials)
        while planned > 2 * _GROWTH * n_trials:
            planned //= _GROWTH
        affordable = 0.7 * n_trials * (self._deadline - time.monotonic()) / max(seconds, 1e-6)
        return int(min(planned, max(affordable, 1.25 * n_trials + 1)))

    def _grow(self, root: Node, n_trials: int) -> list[NodeSearch]:
        searches = []
        level = [(root, self._data)]
        for _ in range(3 + math.ceil(math.log2(self._n_classes))):
            below = []
            for node, data in level:
                search = self._search(data, n_trials)
                searches.append(search)
                if search.best is None:
                    continue
                is_near = distances_to(search.best, data) <= search.best.threshold
                sides = data.take(is_near), data.take(~is_near)
                near, far = map(self._leaf, sides)
                node.split = search.best, near, far
                for child, side in zip((near, far), sides, strict=True):
                    is_mixed = max(child.counts) < LEAF_PURITY * len(side)
                    if is_mixed and len(side) > len(data) / (10 * self._n_classes):
                        below.append((child, side))
            level = below
        return searches

    def _search(self, data: TrainingSet, n_trials: int) -> NodeSearch:
        search = self._searches.get(data.indices.tobytes())
        search = search or NodeSearch(data, self._n_candidates, self._check_time)

        def run(trial: Trial) -> None:
            search.run(trial)
            self._work_done += len(data)
            self._report(min(self._work_done / self._work, 1.0))

        in_threads(run, self._trials[search.n_trials_done : n_trials], self._threads)
        search.n_trials_done = n_trials
        return search

    def _check_time(self) -> None:
        if time.monotonic() > self._deadline and self.tree.split:
            raise _OutOfTimeError

    def _leaf(self, data: TrainingSet) -> Node:
        return Node(tuple(np.bincount(data.labels, minlength=self._n_classes).tolist()))
