"""Fit the prices in evots/language/targets.py to measurements, and check them on other models."""

from dataclasses import astuple

import numpy as np
from scipy.optimize import lsq_linear

from benchmarks.c_export import can_measure, measure
from benchmarks.common import print_head, print_row
from benchmarks.emulators import run_model
from benchmarks.varied_models import fitted_models, other_models, varied_model
from evots.language.costs import Cost, prices_for
from evots.language.targets import TARGETS

# Seeds of random models, and fits with their budgets: those that set the prices, and the check's.
_SETTING, _CHECKING = range(100, 230), range(60, 90)
_SETTING_FITS = (
    ("BasicMotions",), ("GunPoint",), ("Epilepsy", "avr", 8000, 1000, 2500),
    ("RacketSports", "cortex-m0", 6000, 1000, 300), ("CWRU", "cortex-m4f", 6000, 1500, 200),
    ("MITBIH", "cortex-m0", 8000, 1500, 400), ("NATOPS", "cortex-m4f", 6000, 1000, 250),
    ("FordA", "cortex-m4f", 8000, 2000, 300), ("Handwriting", "cortex-m0", 6000, 1000, 160),
    ("ArticularyWordRecognition", "cortex-m0", 7000, 1500, 400),
    ("BasicMotions", "avr", 8000, 1000, 1500), ("Epilepsy", "cortex-m4f", 5000, 900, 100),
)  # fmt: skip
_SETTING_OTHERS = "ECG200", "CBF", "ItalyPowerDemand", "TwoLeadECG", "MoteStrain"
_CHECKING_OTHERS = "ECGFiveDays", "Coffee", "SonyAIBORobotSurface1"
_CHECKING_FITS = (
    ("WHARF",), ("WHARF", "avr", 8000, 1000, 1500), ("UCIHAR", "cortex-m4f", 8000, 1000, 300),
    ("MyoEMG", "cortex-m0", 7000, 1000, 490), ("FSDD", "cortex-m4f", 12_000, 4000, 400),
)  # fmt: skip
# How hard a price is drawn to its old value, and how much too high the estimates are meant to be.
_INERTIA, _MARGIN = 0.12, 1.02
# The worst error matters most, so in each round a model that is further off weighs more.
_ROUNDS, _TOLERATED = 6, 0.04


def real_models(fits, others):
    keys = "target", *Cost.__slots__
    budgets = ((name, dict(zip(keys, limits, strict=False)) or None) for name, *limits in fits)
    found = [one for name, budget in budgets for one in fitted_models(name, budget)]
    return found + [one for name in others for one in other_models(name)]


def measured(target, seeds=(), real=(), runs_on=False):
    """Each model that fits the emulated chip, with what it really costs."""
    for model, signal in (varied_model(seed, runs_on) for seed in seeds):
        if can_measure(model, target):
            yield model, run_model(model, target, signal).cost
    yield from ((m, measure(m, target, X)) for m, X in real if can_measure(m, target))


def errors():
    """Estimated cost over measured cost, on models that no price was fitted to."""
    titles = (f"{name}: least, median, most" for name in Cost.__slots__)
    print_head("Target", "Models", "Within 15%", *titles)
    real = real_models(_CHECKING_FITS, _CHECKING_OTHERS)
    for target in TARGETS:
        _print_errors(target, "random", measured(target, _CHECKING))
        _print_errors(target, "that run on", measured(target, _CHECKING, runs_on=True))
        _print_errors(target, "fitted", measured(target, real=real))


def _print_errors(target, kind, pairs):
    ratios = np.array([np.divide(astuple(m.cost(target)), astuple(real)) for m, real in pairs])
    spans = (", ".join(f"{r:.2f}" for r in one) for one in np.quantile(ratios, [0, 0.5, 1], 0).T)
    print_row(target, f"{len(ratios)} {kind}", (abs(ratios - 1) <= 0.15).all(axis=1).sum(), *spans)


def refit():
    """A new table of prices for evots/language/targets.py, to paste in after the C has changed."""
    real = real_models(_SETTING_FITS, _SETTING_OTHERS)

    def column(target):
        running = measured(target, _SETTING, runs_on=True)
        return fitted(target, [*measured(target, _SETTING, real), *running])

    print(table(list(map(column, TARGETS))))


def table(columns):
    def price(numbers):
        rounded = (float(f"{number:.3g}") for number in numbers.round(1))
        return f"({', '.join(f'{number:g}' for number in rounded)})"

    items = next(iter(TARGETS.values())).prices
    rows = zip(items, *columns, strict=True)
    return "\n".join(f'    "{item}": ({", ".join(map(price, own))}),' for item, *own in rows)


def fitted(target, pairs):
    """`(item, measure)` prices, by least squares on relative errors. A price of 0 stays so."""
    old = np.array(list(TARGETS[target].prices.values()), float)
    counts, bases = zip(*(_counts(model, target) for model, _ in pairs), strict=True)
    real = np.array([astuple(cost) for _, cost in pairs]) * _MARGIN
    new = old.copy()
    for at in range(3):
        design = np.array(counts)[:, at] * old[:, at] / real[:, at, None]
        wanted = 1 - np.array(bases)[:, at] / real[:, at]
        inertia, weights = _INERTIA * np.eye(len(old)), np.ones(len(wanted))
        for _ in range(_ROUNDS):
            rows = np.vstack([design * weights[:, None], inertia])
            sides = np.concatenate([wanted * weights, inertia.sum(axis=1)])
            factors = lsq_linear(rows, sides, bounds=(0.1, np.inf)).x
            weights = (weights + (abs(design @ factors - wanted) / _TOLERATED).clip(1, 2.5)) / 2
        new[:, at] *= factors
    return new


def _counts(model, target):
    """How often a model pays each price, and what it costs besides: its state."""
    prices = prices_for(target, model.pace, model.definition.runs_on)
    units = np.eye(len(prices.target.prices) + 1)
    prices.target = prices.target._replace(
        prices={item: (unit,) * 3 for item, unit in zip(prices.target.prices, units, strict=False)}
    )
    total = np.array(astuple(sum(prices.parts(model.definition), Cost())))
    return total[:, :-1] - total[:, -1:], total[:, -1]
