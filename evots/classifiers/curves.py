"""How a search's fitness rose, by generation."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray


def padded(curves: Sequence[Sequence[float]]) -> NDArray[np.float64]:
    """`(curve, step)`. One that ended early stays at its last value."""
    longest = max(map(len, curves))
    return np.array([np.pad(curve, (0, longest - len(curve)), "edge") for curve in curves])


def fitness_curve(classifier: Any, key: str = "best") -> tuple[float, ...]:
    """A column of a fitted classifier's logbook, averaged if each class has a logbook."""
    logbooks = getattr(classifier, "logbooks_", None) or [getattr(classifier, "logbook_", [])]
    # Pooled equations are judged together, by the share of their target that they explain.
    keys = (key, "explained") if key == "best" else (key,)
    curves = [[row[k] for row in logbook for k in keys if k in row] for logbook in logbooks]
    if not all(curves):
        return ()
    finite = padded(curves).clip(-1e30, 1e30)  # a user's fitness may be infinite
    return tuple(finite.mean(axis=0).round(6).tolist())
