"""Readouts: from a model's features to one score for each class.

The class is the first whose score is greater than all before it, starting from minus
infinity, so a tie goes to the earlier class and NaN never wins.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from evots.language.signal import Signal, Value, maximum, minimum, select

Label = str | int | float | bool
Scores = NDArray[np.floating[Any]]
# Standardised features are held within this many deviations, so no outlier decides alone.
CLIP = 3.0


def best_classes(scores: Scores) -> NDArray[np.intp]:
    """The first class with the greatest score. NaN never wins."""
    classes: NDArray[np.intp] = np.fmax(scores, -np.inf).argmax(axis=1)
    return classes


def standardised(feature: Signal, centre: Value, gain: Value) -> Signal:
    z: Signal = minimum(maximum((feature - centre) * gain, -CLIP), CLIP)
    return z


def _shares(scores: Scores, doubt: float = 0.0) -> NDArray[np.float64]:
    shares: NDArray[np.float64] = scores / scores.sum(axis=1, keepdims=True, dtype=np.float64)
    shares += doubt * (1 / scores.shape[1] - shares)
    return shares


@dataclass(frozen=True, kw_only=True)
class _OfClasses:
    labels: tuple[Label, ...] = (0, 1)


@dataclass(frozen=True)
class Sign(_OfClasses):
    """Two classes, one feature: the second class if it is positive, else the first.

    `doubt` is the share of the probability that is spread evenly over the classes.
    """

    doubt: float = 0.0

    def scores(self, features: Sequence[Signal]) -> list[Value]:
        return [0.0, features[0]]

    def probabilities(self, scores: Scores) -> NDArray[np.float64]:
        is_second = scores[:, 1] > 0
        return _shares(np.column_stack([~is_second, is_second]).astype(np.float64), self.doubt)


@dataclass(frozen=True)
class Vote(_OfClasses):
    """A feature for each class, whose sign picks the class's score from two positive numbers."""

    if_positive: tuple[float, ...]
    otherwise: tuple[float, ...]

    def scores(self, features: Sequence[Signal]) -> list[Value]:
        votes = zip(features, self.if_positive, self.otherwise, strict=True)
        # `maximum` turns NaN into 0, which is not positive.
        return [select(maximum(feature, 0) > 0, yes, no) for feature, yes, no in votes]

    def probabilities(self, scores: Scores) -> NDArray[np.float64]:
        return _shares(scores)


@dataclass(frozen=True)
class Linear(_OfClasses):
    """`bias + sum(weight * z)`, with `z = (feature - centre) * gain` clipped at `CLIP`.

    `weights` has a row for each class. With two classes it has one, for the second class,
    and the first scores 0. The probabilities are the softmax of the scores over `temperature`.
    """

    centres: tuple[float, ...]
    gains: tuple[float, ...]
    weights: tuple[tuple[float, ...], ...]
    biases: tuple[float, ...]
    temperature: float = 1.0

    def scores(self, features: Sequence[Signal]) -> list[Value]:
        zs = list(map(standardised, features, self.centres, self.gains))
        scores: list[Value] = [0.0] if len(self.biases) == 1 else []
        for row, bias in zip(self.weights, self.biases, strict=True):
            scores.append(sum((w * z for w, z in zip(row, zs, strict=True)), bias))
        return scores

    def probabilities(self, scores: Scores) -> NDArray[np.float64]:
        below_best = scores - scores.max(axis=1, keepdims=True).astype(np.float64)
        return _shares(np.exp(below_best / self.temperature))


@dataclass(frozen=True)
class Leaf:
    """Each class's share of the training series that ended here."""

    shares: tuple[float, ...]


@dataclass(frozen=True)
class Split:
    """`near` if the feature with this index is at most `threshold`, else `far`."""

    feature: int
    threshold: float
    near: "Split | Leaf"
    far: "Split | Leaf"


@dataclass(frozen=True)
class Tree(_OfClasses):
    """A decision tree. A class's score is its share of the leaf. `doubt` is as in `Sign`."""

    root: Split | Leaf
    doubt: float = 0.0

    def scores(self, features: Sequence[Signal]) -> list[Value]:
        def shares(node: Split | Leaf) -> list[Value]:
            if isinstance(node, Leaf):
                return list(node.shares)
            is_near = features[node.feature] <= node.threshold
            pairs = zip(shares(node.near), shares(node.far), strict=True)
            return [_either(is_near, near, far) for near, far in pairs]

        return shares(self.root)

    def probabilities(self, scores: Scores) -> NDArray[np.float64]:
        return _shares(scores, self.doubt)


def _either(is_near: Signal, near: Value, far: Value) -> Value:
    """Of many classes, most have no share on either side."""
    is_same = not isinstance(near, Signal) and not isinstance(far, Signal) and near == far
    return near if is_same else select(is_near, near, far)


def tree_steps(tree: Tree) -> Iterator[tuple[int, Split | Leaf | None]]:
    """Each node with its depth, in reading order. None is the `else` between two branches."""
    stack: list[tuple[int, Split | Leaf | None]] = [(0, tree.root)]
    while stack:
        depth, node = stack.pop()
        yield depth, node
        if isinstance(node, Split):
            stack += [(depth + 1, node.far), (depth, None), (depth + 1, node.near)]


Readout = Sign | Vote | Linear | Tree
