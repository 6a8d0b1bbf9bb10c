"""What the C exports cost on emulated microcontrollers, beside the estimate."""

from dataclasses import astuple

import numpy as np
from sklearn.metrics import recall_score

from benchmarks.common import SEEDS, print_head, print_means, print_row
from benchmarks.emulators import run_model
from benchmarks.equations import SENSORS, classifier_for
from evots import FastShapeletClassifier, SerialGPClassifier, load_dataset, load_model
from evots.cli.inputs import data_for
from evots.data.series import as_series
from evots.language.targets import TARGETS
from evots.model.integers import fixed_labels

MEASURES = "Flash, B", "RAM, B", "Instructions a sample"
# An ATmega328P, less the room that the measuring takes.
_AVR_FLASH, _AVR_RAM = 18_000, 1600
_ENOUGH_SAMPLES = 1000


def costs(model_path, data):
    """Any model's measured cost beside its estimate: cost MODEL DATA."""
    model = load_model(model_path)
    print_head("Target", *(f"{name}: measured (estimated)" for name in MEASURES))
    for target, cells in _beside(model, data_for(model, data, scoring=False)[0].X):
        print_row(target, *cells)


def footprints():
    """The measured and estimated cost of a serial model and a shapelet tree."""
    print_head("Model", "Target", *MEASURES)
    for title, name, classifier in (
        ("serial", "psd-3", SerialGPClassifier(random_state=0)),
        ("shapelets", "GunPoint", FastShapeletClassifier(random_state=0)),
    ):
        train, _ = load_dataset(name)
        for target, cells in _beside(classifier.fit(train).model_, train.X):
            print_row(f"{name}, {title}", target, *cells)


def measure(model, target, X):
    """The `Cost` of a model on a few of the series in `X`, joined into one signal."""
    pace = model.pace
    count = 1 if target == "avr" else min(-(-_ENOUGH_SAMPLES // pace.interval), 8)
    picked = [np.atleast_2d(X[index]) for index in np.linspace(0, len(X) - 1, count, dtype=int)]
    joined = np.nan_to_num(np.hstack(picked))
    steps = np.arange(pace.samples + (count - 1) * pace.interval) % joined.shape[1]
    return run_model(model, target, joined[:, steps]).cost


def can_measure(model, target):
    estimate = model.cost(target)
    return target != "avr" or (estimate.flash <= _AVR_FLASH and estimate.ram <= _AVR_RAM)


def _beside(model, X):
    for target in TARGETS:
        try:
            estimate = model.cost(target)
            if not can_measure(model, target):
                raise ValueError("too large for an ATmega328P")
            pairs = zip(astuple(measure(model, target, X)), astuple(estimate), strict=True)
            yield target, [f"{real:,.0f} ({guess:,})" for real, guess in pairs]
        except ValueError as error:
            yield target, [error, "", ""]


def integers(*names):
    """How far `c-fixed` keeps the default models' test labels: means over three seeds."""

    def row(name):
        train, test = load_dataset(name)
        models = (classifier_for(name, seed).fit(train).model_ for seed in SEEDS)
        return name, np.mean([agreement(model, test) for model in models], axis=0)

    print_means(["Same label, %", "Floats, %", "Integers, %"], map(row, names or SENSORS))


def agreement(model, data):
    """In percent: the labels that `c-fixed` keeps, then balanced accuracy in floats and in it.

    Both classify every series, with no check for unusable input.
    """
    labels = np.array(model.definition.readout.labels)
    floats = labels[model.scores(data.X).argmax(axis=1)]
    fixed = labels[fixed_labels(model.definition, as_series(data.X))]
    shares = np.mean(floats == fixed), *(balanced_accuracy(data.y, one) for one in (floats, fixed))
    return [100 * share for share in shares]


def balanced_accuracy(y, predicted):
    return recall_score(y, predicted, labels=np.unique(y), average="macro")
