import math

import numpy as np
import pytest

from evots.shapelets.search import made_exact, plan_trials
from evots.shapelets.tree import TreeSearch
from tests import naive_shapelets as twin


class Countdown:
    """A clock that stops the search when it has been read so many times."""

    deadline = math.inf

    def __init__(self, readings=math.inf):
        self.left, self.shares = readings, []

    def should_stop(self):
        self.left -= 1
        return self.left < 0

    def report(self, done, text):
        self.shares.append(done)


def grow(X, y, clock, threads=1, plan=list):
    trials = plan_trials(range(10, X.shape[1] + 1), 1, 10, 10, np.random.default_rng(0))
    return TreeSearch(twin.training_set(X, y), plan(trials), threads, clock).run()


def depth(node):
    return 1 + max(map(depth, node.split[1:])) if node.split else 0


def test_a_tree_on_noise_ends_by_depth_purity_and_size():
    tree = grow(np.random.default_rng(0).normal(size=(400, 20)), np.arange(400) % 2, Countdown())
    assert depth(tree) == 4
    for parent in (node for node in tree.walk() if node.split):
        for child in (node for node in parent.split[1:] if node.split):
            assert max(child.counts) < 0.9 * sum(child.counts)
            assert sum(child.counts) > sum(parent.counts) / 20


def test_the_root_is_split_even_if_one_class_is_rare():
    X, y = twin.planted(80, noise=0.1)
    keep = (y == 0) | (np.arange(80) < 6)
    assert grow(X[keep], y[keep], Countdown()).hits() == 43


@pytest.mark.parametrize("threads", [1, 2])
@pytest.mark.parametrize("plan", [list, made_exact])
def test_a_stopped_search_gives_a_split_at_once_and_soon_a_whole_tree(threads, plan):
    X, y = twin.planted(120, n_classes=4)
    assert grow(X, y, Countdown(0), threads, plan).split
    clock = Countdown(70)
    assert grow(X, y, clock, threads, plan).hits() >= 100
    assert -3 <= clock.left < 0


def test_the_clock_is_heeded_even_if_nothing_splits():
    clock = Countdown(0)
    assert grow(np.ones((4, 200)), [0, 1, 0, 1], clock).split is None
    assert clock.left == -1


def test_progress_rises_to_nearly_all():
    clock = Countdown()
    grow(*twin.planted(20, 100, noise=0.1), clock)
    assert clock.shares[0] == 0
    assert 0.9 < clock.shares[-1] < 1
