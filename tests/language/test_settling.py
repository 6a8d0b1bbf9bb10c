import math
from dataclasses import replace

import numpy as np
import pytest

from evots.language import Signal, band_power, bandpass, change, envelope, lowpass, moving_mean
from evots.language.definition import Channel
from evots.language.expression import channel
from evots.language.guard import Guard
from evots.language.notation.parse import parse_equations
from evots.language.pools import Feature
from evots.language.settling import running_on, settling_steps
from evots.model import Model, load_model
from tests.exported import one_equation

X = Signal(channel(0))


@pytest.mark.parametrize(
    ("signal", "period"),
    [
        (moving_mean(change(X, 4), 7), 1),
        (lowpass(X, 0.02), 1),
        (envelope(bandpass(X, 0.1, 0.03), 0.05), 1),
        (bandpass(X, 0.02, 0.1), 1),
        (lowpass(band_power(X, 0.1, 0.05, 4), 0.1), 4),
    ],
)
def test_a_settled_signal_hardly_shows_where_it_began(signal, period):
    definition = one_equation(signal)
    steps = int(settling_steps(definition.equations)["y"])
    samples = 3 * np.sin(0.2 * np.pi * np.arange(800)) + np.random.default_rng(0).normal(2, 1, 800)
    whole, late = Model(definition).signals([samples, samples[400:]], "y")
    errors = abs(whole[400 // period :] - late) / abs(whole).max()
    assert errors[steps:].max() < 0.01 < errors.max() and steps * period < 250


@pytest.mark.parametrize(
    "text",
    [
        "y[n] = y[n-1] + x[n]",
        "y[n] = 0.5*y[n-1]*x[n] + 1",
        "y[n] = 0.5*y[n-1] + 1/x[n]",
        "y[n] = n*x[n]",
        "y[n] = x[n] for n >= 3",
        "y[n] = 0.5*z[n-1]\nz[n] = y[n-1] + x[n]",
    ],
)
def test_some_signals_never_settle(text):
    assert settling_steps(parse_equations(text, ["x"]))["y"] == math.inf


def test_a_model_runs_on_only_if_its_pools_wait_and_no_filter_can_overflow(tmp_path):
    early = one_equation(lowpass(X * X * X, 0.1), "mean")
    late = replace(early, features=(Feature("y", "mean", 8),))
    wild = replace(late, channels=(Channel("x", guard=Guard(farthest=1e13)),))
    assert [running_on(one, True).runs_on for one in (early, late, wild)] == [False, True, False]
    assert not running_on(late, False).runs_on

    Model(running_on(late, True)).save(tmp_path / "m.json")
    assert load_model(tmp_path / "m.json").definition.runs_on
    with pytest.raises(ValueError, match="only signals that settle"):
        Model(replace(wild, runs_on=True)).save(tmp_path / "m.json")
