"""What a run leaves behind, and what several runs say together."""

from collections.abc import Sequence
from typing import NamedTuple

import msgspec
import numpy as np
from numpy.typing import NDArray

from evots.classifiers.curves import padded

PERCENTILES = (10, 50, 90)
# The paper compares the last generation with the one this many before it, at the 5% level.
WILCOXON_LAG = 6
SIGNIFICANCE = 0.05
# With fewer pairs, no outcome is significant.
_FEWEST_PAIRS = 6


class Run(msgspec.Struct, frozen=True):
    """`best` and `mean` are the fitness in each generation, where the method has them.

    `balanced_accuracy` is on the test set. `weighed_accuracy` is the balanced accuracy in
    training, for a run that weighed the classes equally.
    """

    run: int
    seed: int
    train_accuracy: float
    test_accuracy: float
    fit_seconds: float
    nodes: int
    stopped_early: bool = False
    best: tuple[float, ...] = ()
    mean: tuple[float, ...] = ()
    balanced_accuracy: float | None = None
    weighed_accuracy: float | None = None


class Spread(NamedTuple):
    mean: float
    sd: float | None
    best: float


class Wilcoxon(NamedTuple):
    """The signed-rank test of `pairs` runs' mean fitness at `generation` against earlier."""

    generation: int
    pairs: int
    p_value: float


def spread(values: Sequence[float]) -> Spread:
    sd = float(np.std(values, ddof=1)) if len(values) > 1 else None
    return Spread(float(np.mean(values)), sd, max(values))


def recommended(runs: Sequence[Run]) -> Run:
    """The best in training, and the smallest of those. The test labels have no say."""
    return min(
        runs, key=lambda run: (-(run.weighed_accuracy or run.train_accuracy), run.nodes, run.run)
    )


def percentile_curves(curves: Sequence[Sequence[float]]) -> NDArray[np.float64]:
    """A row for each of `PERCENTILES`."""
    return np.percentile(padded(curves), PERCENTILES, axis=0)


def wilcoxon(runs: Sequence[Run]) -> Wilcoxon | None:
    """The paper's test of convergence, on the runs that reached the last generation, if enough."""
    last = max(len(run.mean) for run in runs)
    whole = [run.mean for run in runs if len(run.mean) == last > WILCOXON_LAG]
    if len(whole) < _FEWEST_PAIRS:
        return None
    changes = [curve[-1] - curve[-1 - WILCOXON_LAG] for curve in whole]
    return Wilcoxon(last, len(whole), signed_rank_p(changes))


def signed_rank_p(changes: Sequence[float]) -> float:
    """SciPy's two-sided p-value, or 1 where nothing changed."""
    from scipy import stats

    return float(stats.wilcoxon(changes).pvalue) if any(changes) else 1.0
