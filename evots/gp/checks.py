"""Checks on labels and settings, shared by the toolbox and the classifiers."""

import math
import numbers
from random import Random, SystemRandom
from typing import Any

import numpy as np
from numpy.typing import NDArray

from evots.language.readouts import Label

MAX_CLASSES = 1000


def encode_labels(y: Any, n_series: int) -> tuple[NDArray[Any], NDArray[np.intp]]:
    """The sorted classes, and each series' position among them."""
    if y is None:
        raise ValueError("Fitting requires y to be passed, but the target y is None: give labels.")
    labels = np.asarray(y)
    if labels.ndim != 1:
        raise ValueError(
            f"y should be a 1d array with a label for each series, not {labels.shape}."
        )
    if len(labels) != n_series:
        raise ValueError(
            f"There are {n_series} series but {len(labels)} labels: give one for each."
        )
    if labels.dtype.kind == "U" and not all(isinstance(v, str) for v in np.asarray(y, object)):
        labels = np.array(y, dtype=object)  # NumPy would make a class "nan" of a missing label
    try:
        classes, indices = np.unique(labels, return_inverse=True)
    except TypeError:
        raise ValueError("The labels mix text with numbers or gaps: make them one type.") from None
    reals = [label for label in classes.tolist() if isinstance(label, float)]
    if not all(map(math.isfinite, reals)):
        raise ValueError("The labels contain NaN or infinity: drop those series, or label them.")
    if not all(map(float.is_integer, reals)):
        raise ValueError(
            "Unknown label type: the labels are continuous, as for regression, but evots "
            "classifies. Bin them into classes, or pass them as text."
        )
    if len(classes) < 2:
        raise ValueError(f"The data has only one class ({classes[0]}): it needs at least two.")
    if len(classes) > MAX_CLASSES:
        raise ValueError(
            f"There are {len(classes):,} classes and the limit is {MAX_CLASSES:,}: "
            "check that the labels are not ids."
        )
    return classes, indices


def as_labels(classes: NDArray[Any]) -> tuple[Label, ...]:
    """The classes as a model file can hold them."""
    plain = (c.item() if isinstance(c, np.number | np.bool_ | np.str_) else c for c in classes)
    return tuple(c if type(c) in (str, int, float, bool) else str(c) for c in plain)


def check_whole(name: str, value: Any, least: int, most: int) -> None:
    if not isinstance(value, numbers.Integral) or not least <= int(value) <= most:
        raise ValueError(f"{name} must be a whole number from {least} to {most:,}, not {value!r}.")


def check_real(name: str, value: Any, least: float, most: float) -> None:
    if not isinstance(value, numbers.Real) or value is True or not least <= float(value) <= most:
        raise ValueError(f"{name} must be a number from {least} to {most}, not {value!r}.")


def check_flag(name: str, value: Any) -> None:
    if value not in (True, False):
        raise ValueError(f"{name} must be True or False, not {value!r}.")


def as_seed(random_state: Any) -> int:
    if isinstance(random_state, numbers.Integral) and int(random_state) >= 0:
        return int(random_state)
    if isinstance(random_state, np.random.RandomState | np.random.Generator):
        return int.from_bytes(random_state.bytes(8))
    if random_state is None or isinstance(random_state, Random):
        return (random_state or SystemRandom()).getrandbits(64)
    raise ValueError(f"random_state must be None or a whole number from 0, not {random_state!r}.")
