"""Models of many sizes and kinds, on which the estimates of cost are fitted and checked."""

from dataclasses import replace

import numpy as np

from evots import EquationClassifier, FastShapeletClassifier, SerialGPClassifier, load_dataset
from evots.data.layout import Layout
from evots.data.series import as_series
from evots.language import distance, frame_mean, log, maximum, moving_mean, standard
from evots.language.definition import Definition, Measurements
from evots.language.expression import channel
from evots.language.functions import Equation
from evots.language.guard import Guard, lean_guard
from evots.language.pools import PAIRINGS, POOLS, Feature, Pair
from evots.language.readouts import Linear
from evots.language.signal import Signal
from evots.language.system import name_loops
from evots.model import Model
from evots.model.compiled import Compiled
from evots.model.guarding import guarded
from evots.model.integers import ranged
from evots.model.interpreted import signals_of
from evots.model.scaling import choose_scaling


def varied_model(seed, runs_on=False):
    """A model, and a signal like its training data that is two decisions long.

    If it `runs_on` its windows overlap, and half of such models pool short spans, as detectors do.
    """
    rng = np.random.default_rng(seed)
    n_channels, length = int(rng.choice([1, 1, 3, 3, 6, 8])), int(rng.choice([52, 128, 128, 400]))
    n_classes, size = int(rng.choice([2, 3, 6, 10, 14])), float(rng.choice([10, 300, 0.3]))
    X = rng.normal(size=(24, n_channels, 2 * length)) * rng.uniform(0.5, 1, (24, 1, 1))
    X = size * (X + np.sin(np.arange(2 * length) * rng.uniform(0.05, 1, (24, n_channels, 1))))
    X = X + 8 * size * (rng.random() < 0.2)
    X = X.round() if size > 1 else X
    series = as_series(X[:, :, :length])
    scaled = choose_scaling(series, [f"x{c}" for c in range(n_channels)])
    guard = lean_guard(length) if rng.random() < 0.7 else Guard()
    channels = tuple(replace(one, exponent=0, guard=guard) for one in scaled)
    richness, count = rng.choice([6, 6, 12, 12, 16, 18]), int(rng.choice([1, 2, 3, 5, 8, 12]))
    signals = [_signal(rng, n_channels, size, richness) for _ in range(count)]
    equations = tuple(name_loops([Equation(f"y{i}", s.expr) for i, s in enumerate(signals)]))
    base, features = Measurements(channels, equations, ()), []
    pools = [pool for pool in POOLS if rng.random() < 0.8] or ["mean"]
    for index in range(count):
        values = signals_of(base, f"y{index}", series)[0]
        steps = len(values)
        spans = [(0, None)] * 5 + [(steps // 8, None), (0, steps // 2), (steps // 2, None)]
        spans = spans if index % 3 else [(max(a, steps // 8), b) for a, b in spans]
        if runs_on:
            spans = (
                _short_spans(rng, steps) if seed % 2 else [(int(rng.integers(steps // 2)), None)]
            )
        for _ in range(rng.integers(1, 7)):
            span = spans[rng.integers(len(spans))]
            features.append(
                Feature(f"y{index}", str(rng.choice(pools)), *span, float(np.median(values)))
            )
    for _ in range(rng.choice([0, 0, 1, 3])):
        parts = (features[rng.integers(len(features))].parts[0] for _ in range(2))
        features.append(Pair(str(rng.choice(PAIRINGS)), *parts))
    features = tuple(dict.fromkeys(features))
    table = Compiled(replace(base, features=features)).outputs(series)[0].astype(float)
    weights = rng.normal(size=(1 if n_classes == 2 else n_classes, len(features)))
    gains = 1 / (table.std(axis=0) + 0.02 * abs(table).max(axis=0) + 1e-3)
    numbers = table.mean(axis=0), gains, map(tuple, weights), rng.normal(size=len(weights))
    readout = Linear(*map(tuple, numbers), labels=tuple(range(n_classes)))
    definition = guarded(
        Definition(channels, equations, features, readout), series, np.zeros(24, int)
    )
    step = length // int(rng.choice([1, 2, 4, 4, 10] if count < 5 else [1, 2, 4]))
    layout = Layout(window=length, step=step) if rng.random() < 0.4 else Layout(length=length)
    if runs_on:
        overlap = rng.choice([2, 4, 6, 8, 20] if count < 5 else [2, 4, 6])
        layout = Layout(window=length, step=int(length // overlap))
    return Model(ranged(replace(definition, runs_on=runs_on), series), layout), X[0]


def fitted_models(name, budget=None):
    """Some of the front of a short fit on a real dataset, each with the test series."""
    train, test = load_dataset(name)
    some = np.random.default_rng(0).permutation(len(train))[:200]
    classifier = EquationClassifier(budget=budget, generations=3, random_state=0, n_jobs=1)
    classifier.fit(np.asarray(train.X)[some], train.y[some])
    rows = np.unique(np.linspace(0, len(classifier.front_) - 1, 4, dtype=int))
    return [(classifier.pick(int(row)).model_, test.X) for row in rows]


def other_models(name):
    """The serial and shapelet models of a real dataset, each with the test series."""
    train, test = load_dataset(name)
    classifiers = [FastShapeletClassifier(random_state=0, n_jobs=1)]
    classifiers += [
        SerialGPClassifier(population_size=200, generations=15, random_state=seed, n_jobs=1)
        for seed in range(2)
    ]
    return [(classifier.fit(train).model_, test.X) for classifier in classifiers]


def _short_spans(rng, steps):
    starts = rng.integers(steps, size=3).tolist()
    return [(start, start + int(steps ** rng.random())) for start in starts]


def _signal(rng, n_channels, size, richness):
    a, b = (Signal(channel(rng.integers(n_channels))) for _ in range(2))
    lag, frequency = int(rng.choice([1, 1, 2, 3, 5, 9, 20])), float(rng.uniform(0.02, 0.4))
    taps = rng.normal(size=rng.integers(5, 16))
    kinds = [
        lambda: a,
        lambda: standard.change(a, lag),
        lambda: abs(standard.change(a, lag)),
        lambda: a + b.delay(lag),
        lambda: maximum(a, b.delay(1)),
        lambda: moving_mean(a, lag + 1),
        lambda: standard.detrend(a, lag),
        lambda: a * b.delay(lag),
        lambda: standard.highpass(a, frequency / 4),
        lambda: standard.envelope(a, frequency / 4),
        lambda: standard.bandpass(a, frequency, frequency / 4),
        lambda: standard.crossings(standard.change(a, 1)),
        lambda: standard.magnitude(a, b),
        lambda: standard.change(frame_mean(a, 4), 1),
        *[lambda: log(1 + standard.band_power(a, frequency, 0.02, 8) * (100 / size**2))] * 2,
        lambda: distance(a, (taps - taps.mean()) / taps.std(), 2),
        lambda: distance(a, size * taps, 1, normalised=False),
    ]
    return kinds[rng.integers(richness)]()
