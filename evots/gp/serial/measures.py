"""What a tree's last outputs are worth."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from evots.engine.batch import Singles
from evots.gp.serial.ranges import Ranges

# From the last outputs of some trees, `(tree, series)`, to a result for each.
Measure = Callable[[Singles], list[Any]]
Classes = NDArray[np.intp]


def share_of_hits(y: Classes, is_balanced: bool, first_weight: float = 1.0) -> Measure:
    """Unless `is_balanced`, a series of the first of two classes counts `first_weight`."""
    sizes = np.bincount(y)
    if len(sizes) > 2:
        return Ranges(y, is_balanced).shares_of_hits
    return partial(_share_by_sign, y == 1, sizes[1] / sizes[0] if is_balanced else first_weight)


def cases(y: Classes) -> Measure:
    """For each tree, a byte for each series: 1 for a hit."""
    hits = Ranges(y).hits if y.max() > 1 else partial(_hits_by_sign, y == 1)
    return partial(_as_bytes, hits)


def _as_bytes(hits: Callable[[Singles], NDArray[np.bool_]], outputs: Singles) -> list[bytes]:
    return [row.tobytes() for row in hits(outputs)]


def _hits_by_sign(is_positive: NDArray[np.bool_], outputs: Singles) -> NDArray[np.bool_]:
    """An output that is not finite is a miss."""
    is_hit: NDArray[np.bool_] = ((outputs > 0) == is_positive) & np.isfinite(outputs)
    return is_hit


def _share_by_sign(is_positive: NDArray[np.bool_], negative_weight: float, outputs: Singles) -> Any:
    is_negative, is_hit = ~is_positive, _hits_by_sign(is_positive, outputs)
    total = np.count_nonzero(is_positive) + negative_weight * np.count_nonzero(is_negative)
    positives = (is_hit & is_positive).sum(axis=1, dtype=np.int32)
    negatives = (is_hit & is_negative).sum(axis=1, dtype=np.int32)
    return ((positives + negative_weight * negatives) / total).tolist()


def count_objectives(fitness: Any, y: Classes) -> int:
    """How many values a user's function returns, by a call on made-up outputs."""
    with np.errstate(all="ignore"):
        return int(np.size(fitness(np.linspace(-1, 1, len(y), dtype=np.float32), y)))


def users_objectives(fitness: Any, y: Classes, weights: Sequence[float], outputs: Singles) -> Any:
    """A list of values for each tree. NaN becomes the worst value under its weight."""
    values = np.full((len(outputs), len(weights)), np.nan)
    with np.errstate(all="ignore"):
        for index, row in enumerate(outputs):
            try:
                result = fitness(row, y)
            except ValueError:
                if np.isfinite(row).all():
                    raise
                continue  # scikit-learn's metrics refuse the outputs of a tree that overflows
            if result is None or np.size(result) != len(weights):
                raise ValueError(
                    f"The fitness function must return {len(weights)} number(s), not {result!r}. "
                    "Several objectives need deap_toolbox, and the same count for every tree."
                )
            values[index] = result
    return np.where(np.isnan(values), np.copysign(np.inf, np.negative(weights)), values).tolist()


def one_score(fitness: Any, y: Classes, first_weight: float = 1.0) -> Measure:
    """The measure for "hits", "balanced_accuracy" or a function of (outputs, labels)."""
    if callable(fitness):
        return partial(_users_score, fitness, y)
    if fitness not in ("hits", "balanced_accuracy"):
        raise ValueError(
            f"fitness is {fitness!r}: use 'hits', 'balanced_accuracy' or a function of (outputs, "
            "labels). For lexicase, deap_toolbox takes 'cases', and SerialGPClassifier takes "
            "selection='lexicase'."
        )
    return share_of_hits(y, fitness == "balanced_accuracy", first_weight)


def _users_score(fitness: Any, y: Classes, outputs: Singles) -> list[float]:
    return [score for (score,) in users_objectives(fitness, y, [1.0], outputs)]
