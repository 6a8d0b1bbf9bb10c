"""Fast Shapelets as the paper defines it, slowly and in float64, and data to try it on."""

import math

import numpy as np

from evots.data.series import as_series
from evots.shapelets.training import as_training_set


def z_normalised(window):
    window = np.asarray(window, np.float64)
    return (window - window.mean()) / window.std() if np.ptp(window) else np.zeros(len(window))


def windows(series, length):
    return [series[first : first + length] for first in range(len(series) - length + 1)]


def distance(shapelet, series):
    shape = z_normalised(shapelet)
    squares = [np.mean((shape - z_normalised(w)) ** 2) for w in windows(series, len(shape))]
    return math.sqrt(min(squares, default=4))


def entropy(labels, weights):
    shares = [weights[labels == label].sum() / weights.sum() for label in set(labels)]
    return -sum(share * math.log2(share) for share in shares)


def best_split(distances, labels, label_weights=None):
    """The gain, the gap and the threshold."""
    distances, labels = np.asarray(distances, np.float64), np.asarray(labels)
    weights = np.ones(len(labels)) if label_weights is None else label_weights[labels]
    levels = np.unique(distances)
    splits = [(0, 0, 0)]
    for threshold in (levels[1:] + levels[:-1]) / 2:
        near = distances <= threshold
        gain = entropy(labels, weights) - sum(
            weights[side].sum() / weights.sum() * entropy(labels[side], weights[side])
            for side in (near, ~near)
        )
        if gain > 1e-9:
            gap = distances[~near].mean() - distances[near].mean()
            splits.append((round(gain, 9), gap, threshold))
    return max(splits, key=lambda split: split[:2])


def exact_search(series, labels, lengths):
    """The paper's Table 1: the best gain and gap."""
    candidates = [w for length in lengths for one in series for w in windows(one, length)]
    return max(best_split([distance(c, one) for one in series], labels)[:2] for c in candidates)


def sax_word(window):
    shape, width = z_normalised(window), math.ceil(len(window) / 16)
    word = 0
    for first in range(0, len(shape), width):
        level = shape[first : first + width].mean()
        word = 4 * word + int(level >= -0.67) + int(level >= 0) + int(level > 0.67)
    return word if shape.any() else 0


def collisions(words_of_series, labels, masks):
    """For each word, the hits in each class."""
    hits = {word: [0] * (max(labels) + 1) for words in words_of_series for word in words}
    for word, counts in hits.items():
        for mask in masks:
            for words, label in zip(words_of_series, labels, strict=True):
                counts[label] += any(other & mask == word & mask for other in words)
    return hits


def training_set(series, labels=None):
    labels = np.zeros(len(series), int) if labels is None else labels
    return as_training_set(as_series(series), labels, np.random.default_rng(0))


def planted(count, length=60, n_classes=2, noise=0.3, seed=0):
    """Noise in which each class has 20 samples of a tone of its own, at any place."""
    rng = np.random.default_rng(seed)
    X, y = rng.normal(0, noise, (count, length)), np.arange(count) % n_classes
    for series, label in zip(X, y, strict=True):
        first = rng.integers(length - 19)
        series[first : first + 20] += 2 * np.sin(np.arange(20) * np.pi / 10 * (label + 1))
    return X, y
