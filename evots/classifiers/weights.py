"""Class and sample weights, such that a weight of two means exactly two copies."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from evots.data.copies import fingerprint
from evots.data.series import SeriesSet


def weigh(
    series: SeriesSet, channels: list[int], classes: NDArray[Any], y: NDArray[np.intp],
    sample_weight: Any, class_weight: Any,
) -> tuple[NDArray[np.intp], NDArray[np.float64]]:  # fmt: skip
    """The indices of the distinct series that have weight, and their total weights.

    They are ordered by the content of `channels`, so the rows' order has no bearing on a fit.
    """
    weights = _checked(classes, y, sample_weight, class_weight)
    kept = np.flatnonzero(weights)
    keys = np.array([(fingerprint(series[index][channels]), y[index]) for index in kept.tolist()])
    _, first, groups = np.unique(keys, axis=0, return_index=True, return_inverse=True)
    chosen, merged = kept[first], np.bincount(groups.ravel(), weights[kept]).astype(np.float64)
    if class_weight == "balanced":
        merged /= np.bincount(y, weights)[y[chosen]]
    return chosen, merged


def weigh_classes(
    classes: NDArray[Any], y: NDArray[np.intp], class_weight: Any
) -> NDArray[np.float64]:
    """The weight that each series has by its class."""
    weights = _checked(classes, y, None, class_weight)
    return weights / np.bincount(y)[y] if class_weight == "balanced" else weights


def _checked(
    classes: NDArray[Any], y: NDArray[np.intp], sample_weight: Any, class_weight: Any
) -> NDArray[np.float64]:
    """The weights as given, before any balancing."""
    weights = np.ones(len(y)) if sample_weight is None else np.array(sample_weight, np.float64)
    if weights.shape != y.shape:
        raise ValueError(
            f"sample_weight has shape {weights.shape}: give one for each of {len(y)} series."
        )
    if isinstance(class_weight, dict):
        labels = classes.tolist()
        unknown = [label for label in class_weight if label not in labels]
        # A fold may lack a class, so an unknown label is a slip only if a known one is left out.
        if unknown and len(class_weight) - len(unknown) < len(labels):
            raise ValueError(f"class_weight names {unknown[0]!r}: use the labels, {labels}.")
        weights *= np.array([class_weight.get(label, 1) for label in labels], np.float64)[y]
    elif class_weight not in (None, "balanced"):
        raise ValueError(f"class_weight is {class_weight!r}: use None, 'balanced' or a dict.")
    if not (np.isfinite(weights) & (weights >= 0)).all():
        raise ValueError("Weights must be finite and not negative.")
    if np.count_nonzero(np.bincount(y, weights)) < 2:
        raise ValueError("The weights are zero for all but at most one class: two need some.")
    return weights
