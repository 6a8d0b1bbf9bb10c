"""The orderline: series sorted by their distance to a shapelet, and the best place to cut it."""

import numpy as np
from numpy.typing import NDArray

from evots.engine.batch import Singles
from evots.engine.jit import kernel, subkernel
from evots.engine.lowering import Integers
from evots.shapelets.training import Doubles, TrainingSet

# Squared distances closer than this differ by rounding alone, so no cut falls between them.
RESOLUTION = 2e-6
# Gains are rounded to this step, so that equal ones tie however they were summed.
_GAIN_STEP = 2.0**-30


def best_splits(distances: Singles, data: TrainingSet) -> Doubles:
    """For each row of distances: the best gain, the gap and the threshold. Zeros if no gain."""
    order = distances.argsort(axis=1)
    return _best_splits(
        distances, order, data.classes, data.class_sizes, data.class_weights, data.x_log_x
    )


def can_reach(gain: float, distances: Singles, data: TrainingSet) -> NDArray[np.bool_]:
    """Whether each row, which covers only the first series, might still give this gain."""
    order = distances.argsort(axis=1)
    return _can_reach(gain, order, data.classes, data.class_sizes, data.class_weights, data.x_log_x)


@kernel
def _best_splits(
    distances: Singles, order: Integers, classes: Integers, sizes: Integers, weights: Doubles,
    x_log_x: Doubles,
) -> Doubles:  # fmt: skip
    n_rows, n_series = order.shape
    splits = np.empty((n_rows, 3), np.float64)
    near, gains = np.empty(len(sizes), np.int64), np.empty(n_series + 1, np.float64)
    for row in range(n_rows):
        for label in range(len(sizes)):
            near[label] = 0
        _gains(order[row], classes, near, sizes, weights, x_log_x, gains)
        total = near_total = best_gain = best_gap = threshold = 0.0
        for series in order[row]:
            total += distances[row, series]
        for cut in range(1, n_series):
            low = np.float64(distances[row, order[row, cut - 1]])
            high = np.float64(distances[row, order[row, cut]])
            near_total += low
            gain = np.rint(gains[cut] / _GAIN_STEP) * _GAIN_STEP
            if gain >= best_gain and gain > 0 and high * high - low * low > RESOLUTION:
                gap = (total - near_total) / (n_series - cut) - near_total / cut
                if gain > best_gain or gap > best_gap:
                    best_gain, best_gap, threshold = gain, gap, (low + high) / 2
        splits[row, 0], splits[row, 1], splits[row, 2] = best_gain, best_gap, np.float32(threshold)
    return splits


@kernel
def _can_reach(
    gain: float, order: Integers, classes: Integers, sizes: Integers, weights: Doubles,
    x_log_x: Doubles,
) -> NDArray[np.bool_]:  # fmt: skip
    """Gain is convex in the counts, so at best each class's unseen series all go to one end."""
    n_rows, n_seen = order.shape
    reaches = np.empty(n_rows, np.bool_)
    near, gains = np.empty(len(sizes), np.int64), np.empty(n_seen + 1, np.float64)
    unseen = np.empty(len(sizes), np.int64)
    for label in range(len(sizes)):
        unseen[label] = sizes[label]
    for series in range(n_seen):
        unseen[classes[series]] -= 1
    for row in range(n_rows):
        highest = 0.0
        for near_classes in range(1 << len(sizes)):
            for label in range(len(sizes)):
                near[label] = unseen[label] * (near_classes >> label & 1)
            highest = _gains(order[row], classes, near, sizes, weights, x_log_x, gains) + _GAIN_STEP
            if highest >= gain:
                break
        reaches[row] = highest >= gain
    return reaches


@subkernel
def _gains(
    order: Integers,
    classes: Integers,
    near: Integers,
    sizes: Integers,
    weights: Doubles,
    x_log_x: Doubles,
    gains: Doubles,
) -> float:
    """Move the series in `order` to the `near` side one by one, noting the gain at each cut.

    A side of n series has the entropy (x_log_x[n] - sum of x_log_x[count]) / n. Returns the
    highest gain.
    """
    if len(weights):
        return _weighed_gains(order, classes, near, sizes, weights, x_log_x, gains)
    n_series, n_near, highest = len(classes), 0, 0.0
    purity = x_log_x[n_series]
    for label in range(len(sizes)):
        count, size = near[label], sizes[label]
        purity += x_log_x[count] + x_log_x[size - count] - x_log_x[size]
        n_near += count
    for cut in range(len(order) + 1):
        gains[cut] = (purity - x_log_x[n_near] - x_log_x[n_series - n_near]) / n_series
        highest = max(highest, gains[cut])
        if cut < len(order):
            label = classes[order[cut]]
            count, rest = near[label], sizes[label] - near[label]
            purity += x_log_x[count + 1] - x_log_x[count] + x_log_x[rest - 1] - x_log_x[rest]
            near[label] += 1
            n_near += 1
    return highest


@subkernel
def _weighed_gains(
    order: Integers, classes: Integers, near: Integers, sizes: Integers, weights: Doubles,
    x_log_x: Doubles, gains: Doubles,
) -> float:  # fmt: skip
    """`_gains` where a series counts for its class's weight.

    The table still serves within a class, as the terms in the log of its weight cancel.
    """
    total = near_total = purity = highest = 0.0
    for label in range(len(sizes)):
        count, size, weight = near[label], sizes[label], weights[label]
        purity += weight * (x_log_x[count] + x_log_x[size - count] - x_log_x[size])
        near_total += weight * count
        total += weight * size
    for cut in range(len(order) + 1):
        gains[cut], share = purity / total, near_total / total
        if 0 < share < 1:
            gains[cut] -= share * np.log2(share) + (1 - share) * np.log2(1 - share)
        highest = max(highest, gains[cut])
        if cut < len(order):
            label = classes[order[cut]]
            count, rest = near[label], sizes[label] - near[label]
            change = x_log_x[count + 1] - x_log_x[count] + x_log_x[rest - 1] - x_log_x[rest]
            purity += weights[label] * change
            near[label] += 1
            near_total += weights[label]
    return highest
