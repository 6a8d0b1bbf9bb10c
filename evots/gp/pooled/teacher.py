"""The teacher: kernel ridge regression on thousands of random features.

A few features picked to fit a few labels mostly fit noise. The teacher averages that noise
away, and can label any number of made-up series for the equations to be judged on.
"""

import numpy as np
from numpy.typing import NDArray

Array = NDArray[np.float64]
_PENALTIES = np.logspace(-4, 0.5, 10)
# How far the kernel departs from a linear one.
CURVATURE = 0.25


def teach(
    products: Array, y: NDArray[np.intp], n_classes: int, weights: Array, blocks: NDArray[np.intp]
) -> tuple[Array, Array]:
    """`(series, class)` scores near 0 and 1, from features' products with the labelled series'.

    The labelled series come first. Their scores follow again, each as if its block had been left
    out. The penalty is the one with the least leave-one-out error.
    """
    similarity = products / max(np.trace(products) / len(y), 1e-30)
    similarity = np.expm1(CURVATURE * similarity) / CURVATURE + 1
    roots = np.sqrt(weights / weights.mean())[:, None]
    values, vectors = np.linalg.eigh(roots * similarity[: len(y)] * roots.T)
    rotated, squares = vectors.T @ (roots * np.eye(n_classes)[y]), vectors * vectors

    def solve(penalty: float) -> tuple[float, Array, Array]:
        inverse = 1 / (values.clip(0) + penalty)[:, None]
        dual = vectors @ (inverse * rotated)
        return float(((dual / (squares @ inverse)) ** 2).mean()), dual, inverse

    _, dual, inverse = min(map(solve, _PENALTIES), key=lambda solution: solution[0])
    held_out = np.eye(n_classes)[y]
    for block in np.unique(blocks):
        rows = np.flatnonzero(blocks == block)
        own = vectors[rows] @ (inverse * vectors[rows].T)
        held_out[rows] -= np.linalg.solve(own, dual[rows]) / roots[rows]
    return similarity @ (roots * dual), held_out
