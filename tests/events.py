"""Recordings with events, and detectors that need no fit."""

from dataclasses import replace

import numpy as np
import pandas as pd

from evots.data.layout import Layout
from evots.data.series import as_series
from evots.language.events import EventRule
from evots.language.pools import Feature
from evots.language.readouts import Linear
from evots.model import Model
from evots.model.guarding import guarded
from evots.model.integers import ranged
from tests.example_models import typed

QUICK = {"population_size": 6, "generations": 2, "random_state": 0}


def recording(seed=0, length=6000, kinds=("up",), width=1, every=150):
    """Noise with a bump for each event, and labels that mark `width` samples of each."""
    rng = np.random.default_rng(seed)
    signal, labels = rng.normal(0, 0.2, length), np.full(length, "", dtype=object)
    for count, at in enumerate(range(every // 2, length - every // 2, every)):
        at, kind, size = at + rng.integers(20), count % len(kinds), max(width, 7)
        signal[at - size // 2 :][:size] += 3 * (-1) ** kind
        labels[at - width // 2 :][:width] = kinds[kind]
    return signal.round(3), labels


def frame(*arguments, **options):
    signal, labels = recording(*arguments, **options)
    return pd.DataFrame({"time": np.arange(len(signal)) / 50, "level": signal, "event": labels})


def random_detector(rng):
    """A detector of one to three classes, and whole-number samples with a dead stretch."""
    window, rows = int(rng.integers(12, 40)), int(rng.choice([1, 3, 4]))
    step = int(rng.choice([1, 3, window // 4, window // 2, window]))
    features = (
        Feature("y", "max", 4),
        Feature("y", "mean", 3, 9),
        Feature("z", "min", 0, window - 2),
    )
    weights = tuple(map(tuple, rng.normal(size=(rows, 3)).round(2).tolist()))
    labels = ("background", "a", "b", "c")[: max(rows, 2)]
    readout = Linear(
        (150.0, 0.0, -200.0), (0.01, 0.03, 0.01), weights, (0.0,) * rows, labels=labels
    )
    definition = typed("z[n] = 0.5*z[n-1] + x[n]\ny[n] = x[n] - x[n-2]")
    definition = replace(definition, features=features, readout=readout)
    signal = rng.normal(0, 100, 60 * window).round()
    windows = as_series(signal.reshape(-1, window))
    definition = ranged(guarded(definition, windows, np.arange(60) % 2), windows)
    layout = Layout(window=window, step=step, length=window, is_whole=True)
    threshold = round(float(np.quantile(Model(definition).margins(windows).margins, 0.7)), 3)
    rule = EventRule(threshold, int(rng.integers(4)), int(rng.integers(4)), window // 4)
    if rng.random() < 0.6:
        rule = replace(rule, threshold=0.1, level=threshold, drift=0.013)
    signal[20 * window : 23 * window] = 7
    return Model(replace(definition, events=rule), layout), signal
