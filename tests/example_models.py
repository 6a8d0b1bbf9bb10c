"""Small models, and models at the edges of what a fit produces, for the readable forms."""

from dataclasses import replace

import numpy as np

from evots.language import Signal, distance, moving_mean
from evots.language.definition import Channel, Definition
from evots.language.expression import Expr, channel, reference
from evots.language.functions import Equation
from evots.language.notation.parse import parse_equations
from evots.language.operations import ARITY
from evots.language.pools import POOLS, Feature
from evots.language.readouts import Leaf, Linear, Sign, Split, Tree
from tests.random_models import numbers, pick

ODD_NAMES = ["gamma", "lambda", "E", "n", "y", "y1", "Fp1-F7", "temp %", "for", "S1", "", " a  b"]
ODD_NAMES += [
    '*/ "a"',
    "two\nlines",
    "température",
    "Δθ",
    "温度",
    r"#$&_{}\input^~'`<<--",
    "\x1b[0m",
]
ODD_LABELS = ('*/ "a"', "01A", "two\nlines", "żółć", "猫", r"\end{document}%", "[x]", "$1_0")


def typed(text, names=("x",), labels=("a", "b")):
    """The model whose class is the sign of the last equation in `text`."""
    equations = tuple(parse_equations(text, names))
    channels = tuple(map(Channel, names))
    return Definition(channels, equations, (Feature(equations[-1].name),), Sign(labels=labels))


def serial(expr, start=0):
    return replace(typed("x[n]"), equations=(Equation("y", expr, start),))


def serial_tree(rng, nodes, ops=("add", "sub", "mul", "div", "if4"), lags=10):
    """A random tree of the paper's primitives with about this many nodes."""
    op = pick(rng, ops)
    if nodes <= ARITY[op]:
        lag = int(rng.integers(lags))
        return channel(0, lag) if rng.random() < 0.6 else reference("y", lag + 1)
    shares = rng.multinomial(nodes - 1 - ARITY[op], rng.dirichlet([2] * ARITY[op])) + 1
    return Expr(op, tuple(serial_tree(rng, share, ops, lags) for share in shares))


def nested_softsigns(depth):
    """Written out in full, this doubles at each level."""
    signal = Signal(channel(0))
    for _ in range(depth):
        signal = signal / (1 + abs(signal))
    return serial(signal.expr)


def long_chain(length):
    signal = Signal(channel(0))
    for lag in range(length):
        signal = Signal(channel(0, lag % 7)) - signal * 0.5
    return serial(signal.expr)


def shapelet(rng, length):
    taps = rng.normal(size=length)
    return ((taps - taps.mean()) / taps.std()).round(3)


def pooled(rng, count=64, labels=(0, 1, 2, 3), names=("x",)):
    """Like a fit of `EquationClassifier`, with 25 shapelets in every 64 equations."""
    equations, features = [], []
    for index in range(count):
        a = Signal(channel(index % len(names), int(rng.integers(30))))
        b = Signal(channel(int(rng.integers(len(names))), int(rng.integers(30))))
        if index * 25 % 64 < 25:
            a = distance(a, shapelet(rng, 11), int(rng.integers(1, 5)))
        signal = pick(rng, [a - moving_mean(a, 8), abs(a - b) * b, (a * b).delay(3) - a * b, a])
        equations.append(Equation(f"y{index + 1}", signal.expr))
        window = pick(rng, [(0, None), (12, 80)])
        features.append(Feature(f"y{index + 1}", pick(rng, list(POOLS)), *window, *numbers(rng, 2)))
    rows = 1 if len(labels) == 2 else len(labels)
    weights = tuple(tuple(rng.normal(size=count).tolist()) for _ in range(rows))
    readout = Linear(numbers(rng, count), numbers(rng, count, True), weights, numbers(rng, rows))
    return Definition(
        tuple(map(Channel, names)),
        tuple(equations),
        tuple(features),
        replace(readout, labels=tuple(labels)),
    )


def shapelet_tree(rng, depth=2, length=12, labels=("a", "b")):
    """Like a fit of `FastShapeletClassifier`, with every split on the far side of the last."""
    leaves = [Leaf(tuple(row)) for row in np.eye(len(labels)).tolist()]
    equations, node = [], leaves[0]
    for index in range(depth):
        expr = distance(Signal(channel(0)), shapelet(rng, length)).expr
        equations.append(Equation(f"d{index + 1}", expr, length - 1))
        node = Split(depth - 1 - index, 0.75, leaves[(index + 1) % len(labels)], node)
    features = tuple(Feature(e.name, "min", length - 1, fallback=2.0) for e in equations)
    return Definition((Channel("x"),), tuple(equations), features, Tree(node, labels=labels))


def odd(rng):
    return pooled(rng, len(ODD_NAMES), ODD_LABELS, ODD_NAMES)


def relabelled(definition, labels):
    return replace(definition, readout=replace(definition.readout, labels=labels))
