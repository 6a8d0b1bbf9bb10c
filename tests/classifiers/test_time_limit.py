"""Time limits, on a clock that only work moves on."""

import math
import time
from dataclasses import replace

import numpy as np
import pytest

from evots import EquationClassifier, FastShapeletClassifier, SerialGPClassifier
from evots.classifiers.control import SearchControl
from evots.data.series import as_series
from evots.engine.batch import Runner
from evots.export.code import python_float64
from evots.gp.pooled import domain, search
from evots.language import Signal, sin
from evots.language.expression import channel, reference
from evots.language.pools import Feature
from evots.model import verify
from evots.shapelets import terminals, tree
from tests.commands import waves
from tests.exported import one_equation

X, Y_1 = Signal(channel(0)), Signal(reference("y", 1))
NOISE = as_series(np.random.default_rng(0).normal(size=(20, 3000)))


class Clock:
    def __init__(self, monkeypatch):
        self.now, self._patch = 0.0, monkeypatch.setattr
        self._patch(time, "monotonic", lambda: self.now)

    def charge(self, owner, name, seconds):
        """Each call takes `seconds(*arguments)`."""
        function = getattr(owner, name)

        def charged(*arguments):
            self.now += seconds(*arguments)
            return function(*arguments)

        self._patch(owner, name, charged)


@pytest.fixture
def clock(monkeypatch):
    return Clock(monkeypatch)


@pytest.mark.parametrize("limit", [2, 10, 40])
def test_the_limit_covers_finishing_the_equations(clock, monkeypatch, limit):
    def seconds(runner, packed, *_):
        return 3e-6 * len(runner.programs.facts) * packed.lengths.sum()

    monkeypatch.setattr(search, "_SLOWEST", math.inf)
    monkeypatch.setattr(domain, "_TASK", 4)
    monkeypatch.setattr(verify, "_QUICK_REPLAY", 0)
    clock.charge(Runner, "statistics", seconds)
    classifier = EquationClassifier(time_limit=limit, random_state=0).fit(*waves([1, 2]))
    assert classifier.stopped_early_
    assert limit / 2 < clock.now < limit + 1
    assert classifier.score(*waves([1, 2], seed=1)) > 0.9


def test_the_limit_covers_the_check_of_rounding(clock):
    clock.charge(python_float64, "labels_in_float64", lambda _, s: s.lengths.max() / 1000)
    data = waves([1, 2], count=4, length=50_000)
    SerialGPClassifier(population_size=20, generations=1, time_limit=5, random_state=0).fit(*data)
    assert 2 < clock.now < 5.5


@pytest.mark.parametrize("deadline", [0, 1])
@pytest.mark.parametrize(("signal", "hangs"), [(0.5 * Y_1 + X, False), (sin(6 * Y_1 + X), True)])
def test_a_brief_check_of_rounding_tells_chaos_as_a_thorough_one(clock, deadline, signal, hangs):
    definition = one_equation(signal)
    assert verify.hangs_on_rounding(definition, NOISE, 1, deadline) == hangs
    late = replace(definition, features=(Feature("y", "last", start=2900),))
    assert verify.steady_features(late, NOISE, deadline) == ([] if hangs else [0])


def test_a_long_replay_is_spared_by_the_exact_form(clock, monkeypatch):
    monkeypatch.setattr(verify, "_QUICK_REPLAY", 0)
    clock.charge(Runner, "statistics", lambda *_: 1)
    definition = one_equation((X + 1e8) - 1e8 + 0.5 * Y_1)
    model = verify.simplified(definition, NOISE, 1, cheap=True)
    assert clock.now == 0
    assert np.array_equal(model.scores(NOISE), verify.Model(definition).scores(NOISE))


def test_classes_that_begin_late_get_a_small_first_generation():
    classifier = SerialGPClassifier(time_limit=0, random_state=0).fit(*waves([1, 2, 3]))
    assert all(logbook[0]["nevals"] < 100 for logbook in classifier.logbooks_)


@pytest.mark.parametrize("kind", [EquationClassifier, SerialGPClassifier])
def test_the_limit_covers_finding_shapelet_terminals(clock, kind):
    clock.charge(terminals, "nearest_distances", lambda *_: 1)
    kind(shapelets=2, time_limit=3, population_size=20, random_state=0).fit(*waves([1, 2]))
    assert clock.now == 3


def test_on_large_data_the_shortest_shapelets_come_first_and_the_tree_is_the_same(monkeypatch):
    data = waves([1, 2, 3])
    usual = FastShapeletClassifier(random_state=0).fit(*data)
    monkeypatch.setattr(tree, "_QUICK_TRIAL", 0)
    assert FastShapeletClassifier(random_state=0).fit(*data).shapelets_ == usual.shapelets_
    assert FastShapeletClassifier(time_limit=0).fit(*data).shapelets_[0].length == 10


def test_the_search_keeps_half_of_the_limit(clock):
    control = SearchControl(10, verbose=False)
    control.set_aside(100)
    clock.now = 4.9
    assert not control.should_stop()
    assert (control.affordable(5, 1), control.was_cut_short) == (5, False)
    assert (control.affordable(64, 1), control.was_cut_short) == (5, True)
