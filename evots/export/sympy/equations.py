"""A model as sympy equations, in an order in which they can be evaluated.

Signals are `IndexedBase`s of the sample number `n`, and are 0 at a negative index. Features and
scores are symbols that depend on `N`, the number of samples. Only sympy's own functions occur.
"""

from typing import Any

import sympy
from sympy import IndexedBase, Piecewise, Sum, Symbol

from evots.export.sympy.operations import (
    OPERATIONS,
    as_sympy,
    either,
    in_small_parts,
    largest_of,
    smallest_of,
)
from evots.language.definition import Definition
from evots.language.expression import Expr, walk
from evots.language.notation.writing import distinct
from evots.language.pools import ENERGY_FLOOR, Feature, pooled
from evots.language.readouts import CLIP, Leaf, Linear, Sign, Split, Tree, Vote, tree_steps
from evots.language.system import without_calls

n, k = sympy.symbols("n k", integer=True)
N = Symbol("N", integer=True, positive=True)


def to_sympy(definition: Definition) -> list[sympy.Eq]:
    """The scaling, the shapelets, the signals, the features, the scores and `class_index`.

    Channels keep their names. Where one is scaled, `NAME_raw` is the samples as given. Any other
    name that is taken gains an underscore.
    """
    system = _System(definition)
    features = [system.feature(f"f{i}", f) for i, f in enumerate(pooled(definition.features), 1)]
    scores = [
        system.define(f"score_{label}", score)
        for label, score in zip(
            definition.readout.labels, _scores(definition, features, system), strict=True
        )
    ]
    best = system.define("best_score", largest_of(*scores))
    cases = [(index, sympy.Ge(score, best, evaluate=False)) for index, score in enumerate(scores)]
    last_case = (len(scores) - 1, True)
    system.define("class_index", Piecewise(*cases[:-1], last_case, evaluate=len(cases) == 1))
    return system.equations


class _System:
    """The equations so far. It begins with the definition's signals."""

    def __init__(self, definition: Definition) -> None:
        self.equations: list[sympy.Eq] = []
        channel_names = distinct([channel.name for channel in definition.channels])
        self._taken = set(channel_names)
        self._signals: dict[int | str, Any] = {
            index: IndexedBase(Symbol(name), real=True) for index, name in enumerate(channel_names)
        }
        equations = in_small_parts(without_calls(definition.equations))
        self._signals |= {equation.name: self._signal(equation.name) for equation in equations}
        for index, channel in enumerate(definition.channels):
            if channel.offset or channel.exponent:
                centred = self._signal(f"{channel_names[index]}_raw")[n] - (channel.offset or 0)
                scaled = sympy.Mul(sympy.S(2) ** -channel.exponent, centred, evaluate=False)
                self._state(self._signals[index][n], scaled if channel.exponent else centred)
        self._shapelets: dict[tuple[float, ...], Any] = {}
        for expr in walk(equation.expr for equation in equations):
            if expr.op == "distance" and (taps := expr.params[0]) not in self._shapelets:
                self._shapelets[taps] = self._signal(f"S{len(self._shapelets) + 1}")
                self._state(self._shapelets[taps], sympy.Array(list(map(as_sympy, taps))))
        for equation in equations:
            values: dict[Expr, Any] = {}
            for expr in walk([equation.expr]):
                values[expr] = self._value(expr, [values[arg] for arg in expr.args], equation.name)
            value = values[equation.expr]
            value = either(n >= equation.start, value, 0) if equation.start else value
            self._state(self._signals[equation.name][n], value)

    def define(self, name: str, value: Any) -> Any:
        return self._state(Symbol(self._fresh(name), real=True), value)

    def feature(self, name: str, feature: Feature) -> Any:
        stop = N if feature.stop is None else smallest_of(N, feature.stop)
        if feature.stop is not None and feature.stop <= feature.start:
            return self.define(name, as_sympy(feature.fallback))
        value = self._pooled(name, feature, stop)
        if feature.start:
            value = either(feature.start < N, value, as_sympy(feature.fallback))
        return self.define(name, value)

    def _pooled(self, name: str, feature: Feature, stop: Any) -> Any:
        v, start, pool = self._signals[feature.signal], feature.start, feature.pool

        def mean(value: Any) -> Any:
            return Sum(value, (n, start, stop - 1)) / (stop - start)

        if pool == "last":
            return v[stop - 1]
        if pool == "mean":
            return mean(v[n])
        if pool == "deviation":
            return sympy.sqrt(largest_of(mean(v[n] ** 2) - mean(v[n]) ** 2, 0), evaluate=False)
        if pool == "log_energy":
            return sympy.log(mean(v[n] ** 2) + ENERGY_FLOOR, evaluate=False)
        if pool == "share_above":
            return mean(either(v[n] > as_sympy(feature.threshold), 1, 0))
        # sympy has no maximum over a range, so the extreme so far is a signal.
        extreme = largest_of if pool == "max" else smallest_of
        so_far = self._signal(f"{name}_so_far")
        self._state(so_far[n], either(n <= start, v[n], extreme(so_far[n - 1], v[n])))
        return so_far[stop - 1]

    def _value(self, expr: Expr, args: list[Any], equation: str) -> Any:
        if expr.op == "const":
            return as_sympy(expr.params[0])
        if expr.op == "time":
            return n
        if expr.op in ("input", "ref"):
            return self._signals[expr.params[0]][n - expr.params[1]]
        if expr.op == "mean":
            return Sum(_earlier(args[0], k), (k, 0, expr.params[0] - 1)) / expr.params[0]
        if expr.op == "distance":
            return self._distance(args[0], equation, *expr.params)
        return OPERATIONS[expr.op](*args)

    def _distance(
        self, source: Any, equation: str, taps: tuple[float, ...], step: int, normalised: bool
    ) -> Any:
        def mean(value: Any) -> Any:
            return Sum(value, (k, 0, len(taps) - 1)) / len(taps)

        window, shapelet = _earlier(source, (len(taps) - 1 - k) * step), self._shapelets[taps][k]
        if not normalised:
            return sympy.sqrt(mean((window - shapelet) ** 2), evaluate=False)
        shifted, power = window - source, int(any(taps))
        variance = self._signal(f"{equation}_variance")[n]
        self._state(variance, mean(shifted**2) - mean(shifted) ** 2)
        square = 1 + power - 2 * mean(shifted * shapelet) / sympy.sqrt(variance)
        return either(variance > 0, sympy.sqrt(largest_of(square, 0), evaluate=False), power)

    def _signal(self, name: str) -> Any:
        return IndexedBase(Symbol(self._fresh(name)), real=True)

    def _fresh(self, name: str) -> str:
        while name in self._taken:
            name += "_"
        self._taken.add(name)
        return name

    def _state(self, left: Any, right: Any) -> Any:
        self.equations.append(sympy.Eq(left, right, evaluate=False))
        return left


def _scores(definition: Definition, features: list[Any], system: _System) -> list[Any]:
    readout = definition.readout
    if isinstance(readout, Sign):
        return [0, features[0]]
    if isinstance(readout, Vote):
        votes = zip(features, readout.if_positive, readout.otherwise, strict=True)
        return [either(feature > 0, as_sympy(yes), as_sympy(no)) for feature, yes, no in votes]
    if isinstance(readout, Linear):
        clip, z = as_sympy(CLIP), list[Any]()
        for feature, centre, gain in zip(features, readout.centres, readout.gains, strict=True):
            value = sympy.Mul(as_sympy(gain), feature - as_sympy(centre), evaluate=False)
            z.append(system.define(f"z{len(z) + 1}", smallest_of(largest_of(value, -clip), clip)))
        return [0] * (len(readout.biases) == 1) + [
            sympy.Add(as_sympy(bias), *(as_sympy(w) * v for w, v in zip(row, z, strict=True)))
            for row, bias in zip(readout.weights, readout.biases, strict=True)
        ]
    return _tree_scores(readout, features, system)


def _tree_scores(tree: Tree, features: list[Any], system: _System) -> list[Any]:
    """Each split gives the number of the leaf that is reached from it."""
    nodes = [node for _, node in tree_steps(tree) if node is not None]
    leaves = [node for node in nodes if isinstance(node, Leaf)]
    reached: list[Any] = []
    splits, leaves_left = len(nodes) - len(leaves), len(leaves)
    for node in reversed(nodes):
        if isinstance(node, Split):
            is_near = features[node.feature] <= as_sympy(node.threshold)
            reached.append(
                system.define(f"leaf{splits}", either(is_near, reached.pop(), reached.pop()))
            )
            splits -= 1
        else:
            reached.append(sympy.S(leaves_left))
            leaves_left -= 1
    is_at = [sympy.Eq(reached[0], i + 1, evaluate=len(leaves) == 1) for i in range(len(leaves))]
    return [
        sympy.Add(*(either(at, as_sympy(s), 0) for at, s in zip(is_at, shares, strict=True) if s))
        for shares in zip(*(leaf.shares for leaf in leaves), strict=True)
    ]


def _earlier(signal: Any, lag: Any) -> Any:
    return signal.base[signal.indices[0] - lag]
