"""The decision tree, grown afresh from ever more lengths so that it is usable at any time."""

import contextlib
import math
import time
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Protocol

import numpy as np

from evots.engine.jit import in_threads
from evots.shapelets.search import NodeSearch, Trial, distances_to
from evots.shapelets.training import Shapelet, TrainingSet

LEAF_PURITY = 0.9
# Each tree is grown from this many times the trials of the one before it.
_GROWTH = 16
# In a node of fewer samples, threads of the fast search mostly wait for Python's lock.
_WORTH_THREADS = 6000
# The clock cannot stop the first trial. Past this many taps times samples, the shortest goes first.
_QUICK_TRIAL = 10**9


@dataclass(eq=False)
class Node:
    """`counts` training series of each class, each for its weight. A leaf has no `split`."""

    counts: tuple[float, ...]
    split: "tuple[Shapelet, Node, Node] | None" = None  # the shapelet, near and far

    def walk(self) -> Iterator["Node"]:
        yield self
        if self.split:
            yield from self.split[1].walk()
            yield from self.split[2].walk()

    def hits(self) -> float:
        """The training series that get their own class."""
        return sum(max(node.counts) for node in self.walk() if not node.split)


class Clock(Protocol):
    """`deadline` is on `time.monotonic`'s scale, and `done` is a share of the work."""

    deadline: float

    def should_stop(self) -> bool: ...

    def report(self, done: float, text: str) -> None: ...


class _StoppedError(Exception):
    pass


class TreeSearch:
    """A node that keeps its series from one tree to the next carries on with its search.

    The last tree is grown from all trials, so it does not depend on the clock or on the threads.
    """

    def __init__(self, data: TrainingSet, trials: list[Trial], threads: int, clock: Clock) -> None:
        if trials[0].length * data.lengths.sum() > _QUICK_TRIAL:
            at = min(range(len(trials)), key=lambda index: trials[index].length)
            trials = [trials[at], *trials[:at], *trials[at + 1 :]]
        self._data, self._trials, self._threads, self._clock = data, trials, threads, clock
        self._n_classes = len(data.label_weights)
        self._root = NodeSearch(data, self._poll)
        self._searches = {data.indices.tobytes(): self._root}
        self._is_stopped = False
        self._work_done, self._work = 0, math.inf
        self._status = "growing a first tree"

    def run(self) -> Node:
        """The finished tree or, if the clock stops the search, the best so far."""
        n_trials = min(self._threads, len(self._trials))
        best = self._leaf(self._data)
        while True:
            began = time.monotonic()
            tree = self._grow(n_trials)
            if self._is_stopped:
                return max(tree, best, key=Node.hits)
            if n_trials == len(self._trials):
                return tree
            best = tree
            sizes = sum(len(search.data) for search in self._searches.values())
            self._work = self._work_done + sizes * (len(self._trials) - n_trials)
            self._status = f"{describe_tree(tree)} so far"
            n_trials = self._next_size(n_trials, time.monotonic() - began)

    def _next_size(self, n_trials: int, seconds: float) -> int:
        planned = len(self._trials)
        while planned > 2 * _GROWTH * n_trials:
            planned //= _GROWTH
        seconds_left = self._clock.deadline - time.monotonic()
        affordable = 0.7 * n_trials * seconds_left / max(seconds, 1e-6)
        return int(min(planned, max(affordable, 1.25 * n_trials + 1)))

    def _grow(self, n_trials: int) -> Node:
        earlier, self._searches = self._searches, {}
        root = self._leaf(self._data)
        level = [(root, self._data)]
        for _ in range(3 + math.ceil(math.log2(self._n_classes))):
            below = []
            for node, data in level:
                key = data.indices.tobytes()
                search = self._searches[key] = earlier.get(key) or NodeSearch(data, self._poll)
                self._carry_on(search, n_trials)
                if search.best is None:
                    continue
                is_near = distances_to(search.best, data) <= search.best.threshold
                sides = data.take(is_near), data.take(~is_near)
                near, far = map(self._leaf, sides)
                node.split = search.best, near, far
                for child, side in zip((near, far), sides, strict=True):
                    is_mixed = max(child.counts) / sum(child.counts) < LEAF_PURITY
                    if is_mixed and sum(child.counts) > sum(node.counts) / (10 * self._n_classes):
                        below.append((child, side))
            level = below
        return root

    def _carry_on(self, search: NodeSearch, n_trials: int) -> None:
        def run(trial: Trial) -> None:
            search.run(trial)
            self._work_done += len(search.data)

        trials = self._trials[search.n_trials_done : n_trials]
        if trials and not self._is_stopped:
            is_light = trials[-1].n_candidates and search.data.lengths.sum() < _WORTH_THREADS
            with contextlib.suppress(_StoppedError):
                in_threads(run, trials, 1 if is_light else self._threads)
                search.n_trials_done = n_trials

    def _poll(self) -> None:
        # However short the time, the root tries some candidates.
        if self._is_stopped or (self._root.has_tried_any and self._clock.should_stop()):
            self._is_stopped = True
            raise _StoppedError
        self._clock.report(min(self._work_done / self._work, 0.99), self._status)

    def _leaf(self, data: TrainingSet) -> Node:
        counts = np.bincount(data.labels, minlength=self._n_classes) * data.label_weights
        return Node(tuple(counts.tolist()))


def describe_tree(tree: Node) -> str:
    count = sum(1 for node in tree.walk() if node.split)
    accuracy = tree.hits() / sum(tree.counts)
    return f"{count} shapelet{'s' * (count != 1)}, training accuracy {accuracy:.1%}"
