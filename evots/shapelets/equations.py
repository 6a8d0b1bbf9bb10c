"""Shapelets and their tree in the language of equations."""

from evots.language.definition import Channel, Definition
from evots.language.expression import channel
from evots.language.functions import Equation
from evots.language.pools import Feature
from evots.language.readouts import Label, Leaf, Split, Tree
from evots.language.signal import Signal, distance
from evots.shapelets.distances import FARTHEST
from evots.shapelets.training import Shapelet
from evots.shapelets.tree import Node


def trailing_distance(shapelet: Shapelet) -> Signal:
    return distance(Signal(channel(shapelet.channel)), shapelet.values)


def as_definition(
    tree: Node, channels: tuple[Channel, ...], labels: tuple[Label, ...]
) -> Definition:
    """Feature `i` is the smallest distance, over full windows, to split `i` of `tree.walk()`."""
    equations: list[Equation] = []
    features: list[Feature] = []

    def readout(node: Node) -> Split | Leaf:
        if node.split is None:
            return Leaf(tuple(count / sum(node.counts) for count in node.counts))
        shapelet, near, far = node.split
        index = len(features)
        name = f"d{index + 1}"
        equations.append(Equation(name, trailing_distance(shapelet).expr))
        features.append(Feature(name, "min", start=shapelet.length - 1, fallback=FARTHEST))
        return Split(index, shapelet.threshold, readout(near), readout(far))

    root = readout(tree)
    return Definition(channels, tuple(equations), tuple(features), Tree(root, labels=labels))
