from dataclasses import astuple, replace

import numpy as np
import pytest

from evots.data.series import as_series
from evots.language import Signal, bandpass, change
from evots.language.costs import Cost, Prices, cost
from evots.language.definition import Channel, Definition
from evots.language.expression import channel
from evots.language.functions import Equation
from evots.language.pools import Feature
from evots.language.readouts import Linear
from evots.language.schedule import Pace
from evots.language.targets import TARGETS
from evots.model import Model
from evots.model.integers import ranged
from tests.exported import one_equation
from tests.random_models import random_definition


@pytest.mark.parametrize("target", TARGETS)
def test_a_model_costs_the_sum_of_its_parts(target):
    signals = {"a": change(Signal(channel(0)), 9), "b": bandpass(Signal(channel(1)), 0.1, 0.02)}
    features = (Feature("a", "deviation"), Feature("a", "max"), Feature("b", "log_energy"))
    readout = Linear((0,) * 3, (1,) * 3, ((1,) * 3,) * 3, (0,) * 3, labels=(0, 1, 2))
    channels = (Channel("x1"), Channel("x2"))
    equations = tuple(Equation(name, signal.expr) for name, signal in signals.items())
    prices = Prices(target, Pace(length=100))
    parts = [prices.fixed(3), prices.span(0, None), prices.routines(f.pool for f in features)]
    parts += map(prices.channel, channels)
    parts += [prices.signal(signal.expr) for signal in signals.values()]
    for feature in features:
        parts += [prices.pool(feature.pool), prices.feature(3)]
        parts += map(prices.statistic, prices.statistics(feature))
    is_integer = TARGETS[target].is_integer  # then a little depends on the data's size
    whole = prices.of(Definition(channels, equations, features, readout))
    assert astuple(whole) == pytest.approx(
        astuple(sum(parts, Cost())), rel=0.15 if is_integer else 0, abs=1
    )


@pytest.mark.parametrize("seed", range(20))
def test_overlapping_windows_cost_more(seed):
    definition = random_definition(np.random.default_rng(seed))
    for target in TARGETS:
        apart, dense = (Prices(target, Pace(64, step)).of(definition) for step in (64, 16))
        assert 0 < apart.instructions < dense.instructions and 0 < apart.ram < dense.ram


def test_an_unknown_target_is_refused():
    with pytest.raises(ValueError, match="choose one of cortex-m4f, cortex-m0, avr"):
        Model(random_definition(np.random.default_rng(0))).cost("z80")


def test_integers_are_priced_as_they_are_written():
    """Small whole samples are summed as they are; large ones must first be narrowed."""
    product = Signal(channel(0)) * Signal(channel(0)).delay(1)

    def cycles(size):
        series = as_series([np.array([-size, size], float)])
        return Model(ranged(one_equation(product, "mean"), series)).cost("avr").instructions

    assert cycles(20) < cycles(3000)


@pytest.mark.parametrize("target", TARGETS)
def test_work_hardly_grows_with_overlap_if_the_signals_run_on(target):
    definition = one_equation(bandpass(Signal(channel(0)), 0.1, 0.05), "log_energy")

    def growth(runs_on):
        model = replace(definition, runs_on=runs_on)
        apart, dense = (cost(model, target, Pace(2000, step)) for step in (2000, 200))
        return dense.instructions / apart.instructions

    assert growth(True) < 1.5 and growth(False) > 9
