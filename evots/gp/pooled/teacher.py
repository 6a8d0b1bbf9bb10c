"""The teacher: kernel ridge regression on thousands of random features.

A few features picked to fit a few labels mostly fit noise. The teacher averages that noise
away, and can label any number of made-up series for the equations to be judged on.
"""

from typing import NamedTuple

import numpy as np

from evots.data.dataset import Floats
from evots.gp.pooled.examples import Examples
from evots.gp.pooled.settings import Settings
from evots.gp.training import overlapping

_PENALTIES = np.logspace(-4, 0.5, 10)


class Teaching(NamedTuple):
    """`(series, class)` scores: of all examples, and of real ones without their block."""

    scores: Floats
    held_out: Floats
    # For each made-up series, how much stranger or more familiar it is than a new real one.
    oddness: Floats


def teach(products: Floats, squares: Floats, examples: Examples, settings: Settings) -> Teaching:
    """From the products of all examples' features with the real ones', and with themselves.

    The penalty is the one with the least error on held-out blocks.
    """
    real, labels = examples.real, np.eye(examples.n_classes)[examples.y]
    scale = settings.curvature / max(squares[real].mean(), 1e-30)
    similarity, own = (
        np.expm1((scale * p).clip(max=20)) / settings.curvature + 1 for p in (products, squares)
    )
    roots = np.sqrt(examples.weights)[:, None]
    values, vectors = np.linalg.eigh(roots * similarity[real] * roots.T)
    rotated, spread = vectors.T @ (roots * labels), vectors * vectors
    members = (examples.blocks == number for number in np.unique(examples.blocks))
    # A block is left out together with the windows that share its samples.
    around = ((is_own, np.flatnonzero(overlapping(examples.places, is_own))) for is_own in members)
    blocks = [(rows, is_own[rows]) for is_own, rows in around if len(rows) > 1]

    def solve(penalty: float) -> tuple[Floats, Floats]:
        inverse = 1 / (values.clip(0) + penalty)[:, None]
        dual = vectors @ (inverse * rotated)
        errors = dual / (spread @ inverse)
        for rows, is_own in blocks:
            missed = np.linalg.solve(vectors[rows] @ (inverse * vectors[rows].T), dual[rows])
            errors[rows[is_own]] = missed[is_own]
        return errors, dual

    errors, dual = min(map(solve, _PENALTIES), key=lambda solution: (solution[0] ** 2).mean())
    # How much of a series the others cannot explain, as in a Gaussian process.
    inverse = 1 / (values.clip(0) + _PENALTIES[3])
    usual = np.log(1 / (spread @ inverse) / examples.weights)
    known = (similarity[examples.made_up] * roots.T @ vectors) ** 2 @ inverse
    novelty = np.log((own[examples.made_up] - known).clip(0) + _PENALTIES[3])
    low, high = np.quantile(usual, [0.25, 0.75])
    oddness = np.maximum(novelty - high, 0) + 0.5 * np.maximum(low - novelty, 0)
    return Teaching(similarity @ (roots * dual), labels - errors / roots, oddness)
