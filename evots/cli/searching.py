"""Running a search for the command: within its time limit, and keeping what Ctrl-C leaves."""

import time
from typing import Any

from evots.data import Dataset


def deadline_of(estimator: Any, command_began: float) -> float | None:
    """The limit covers starting up and reading, unless they would leave the search nothing."""
    if not isinstance(limit := estimator.time_limit, int | float):
        return None
    return max(command_began + limit, time.monotonic() + limit / 2)


def fit_until(estimator: Any, data: Dataset, deadline: float | None, share: float = 1) -> bool:
    """Fit within `share` of the time left. True if an interrupt ended it, but left a model."""
    if deadline is not None:
        estimator.time_limit = max(deadline - time.monotonic(), 0) * share
    try:
        estimator.fit(data)
    except KeyboardInterrupt:
        if not hasattr(estimator, "stopped_early_"):
            raise
        return True
    return False


def notes_on_stopping(estimator: Any, is_interrupted: bool) -> list[str]:
    cause = "An interrupt" if is_interrupted else "The time limit"
    return [f"{cause} ended the search: this is the best model so far."] * estimator.stopped_early_
