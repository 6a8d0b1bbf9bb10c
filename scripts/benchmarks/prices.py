"""Fit the prices in evots/language/targets.py to measurements, and check them on other models."""

from dataclasses import astuple

import numpy as np
from scipy.optimize import lsq_linear

from benchmarks.common import print_head, print_row
from benchmarks.emulators import run_model
from benchmarks.varied_models import varied_model
from evots.language.costs import Cost, Prices
from evots.language.targets import TARGETS

# The seeds below this are kept for checking.
_FIRST_FITTED = 100
# How hard a price is drawn to its old value, and how much too high the estimates are meant to be.
_INERTIA, _MARGIN = 0.06, 1.04


def measured(target, seeds):
    """Each model that fits the emulated chip, with what it really costs."""
    for seed in seeds:
        model, signal = varied_model(seed)
        estimate = model.cost(target)
        if target != "avr" or (estimate.ram < 1600 and estimate.flash < 18_000):
            yield model, run_model(model, target, signal).cost


def errors(count="30"):
    """Estimated cost over measured cost, on models that no price was fitted to."""
    print_head("Target", "Models", *(f"{name}: least, median, most" for name in Cost.__slots__))
    for target in TARGETS:
        pairs = measured(target, range(int(count)))
        ratios = np.array([np.divide(astuple(m.cost(target)), astuple(real)) for m, real in pairs])
        spans = np.quantile(ratios, [0, 0.5, 1], axis=0).T
        print_row(target, len(ratios), *(", ".join(f"{r:.2f}" for r in span) for span in spans))


def refit(count="170"):
    """A new table of prices for evots/language/targets.py, to paste in after the C has changed."""
    seeds = range(_FIRST_FITTED, _FIRST_FITTED + int(count))
    print(table([fitted(target, list(measured(target, seeds))) for target in TARGETS]))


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
        inertia = _INERTIA * np.eye(len(old))
        system = np.vstack([design, inertia]), np.concatenate([wanted, inertia.sum(axis=1)])
        new[:, at] *= lsq_linear(*system, bounds=(0.1, np.inf)).x
    return new


def _counts(model, target):
    """How often a model pays each price, and what it costs besides: its state."""
    prices = Prices(target, model.pace)
    units = np.eye(len(prices.target.prices) + 1)
    prices.target = prices.target._replace(
        prices={item: (unit,) * 3 for item, unit in zip(prices.target.prices, units, strict=False)}
    )
    total = np.array(astuple(sum(prices.parts(model.definition), Cost())))
    return total[:, :-1] - total[:, -1:], total[:, -1]
