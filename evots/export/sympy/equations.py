"""A model as sympy equations, in an order in which they can be evaluated.

Signals are `IndexedBase`s of the sample number `n`, or if slow of the frame `m`, and are 0 at a
negative index. Features and scores are symbols that depend on `N`, the number of samples. Only
sympy's own functions occur, and those that the list defines.
"""

from typing import Any

import sympy
from sympy import IndexedBase, Piecewise, Sum, Symbol

from evots.export.sympy.operations import (
    OPERATIONS,
    TESTED,
    as_sympy,
    either,
    exceeds,
    largest_of,
    smallest_of,
)
from evots.export.sympy.signals import Listing, Signals, m, n
from evots.language.definition import Definition
from evots.language.expression import Expr, walk
from evots.language.notation.writing import distinct
from evots.language.pools import POOLS, Feature, Pair, statistic_at, statistics_of
from evots.language.readouts import CLIP, Leaf, Linear, Sign, Split, Tree, Vote, tree_steps
from evots.language.stages import equation_periods

N = Symbol("N", integer=True, positive=True)


def to_sympy(definition: Definition) -> list[sympy.Eq]:
    """The scaling, shapelets, functions, signals, features, scores and `class_index`.

    Channels keep their names. Where one is scaled, `NAME_raw` is the samples as given. Any other
    name that is taken gains an underscore.
    """
    system = _System(definition)
    features = [system.feature(f"f{i}", f) for i, f in enumerate(definition.features, 1)]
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


class _System(Listing):
    """It begins with the definition's signals."""

    def __init__(self, definition: Definition) -> None:
        names = distinct([channel.name for channel in definition.channels])
        super().__init__(names)
        bases = [IndexedBase(Symbol(name), real=True) for name in names]
        for name, base, channel in zip(names, bases, definition.channels, strict=True):
            if channel.offset or channel.exponent:
                centred = self.signal(f"{name}_raw")[n] - (channel.offset or 0)
                scaled = sympy.Mul(sympy.S(2) ** -channel.exponent, centred, evaluate=False)
                self.state(base[n], scaled if channel.exponent else centred)
        self._bases = Signals(self, definition.equations, bases).bases
        self._periods = equation_periods(definition.equations)

    def feature(self, name: str, feature: Feature | Pair) -> Any:
        if isinstance(feature, Pair):
            parts = map(self.feature, (f"{name}a", f"{name}b"), feature.parts)
            return self.define(name, OPERATIONS[feature.op](*parts))
        if feature.stop is not None and feature.stop <= feature.start:
            return self.define(name, as_sympy(feature.fallback))
        period = self._periods[feature.signal]
        steps = sympy.floor(N / period)
        stop = steps if feature.stop is None else smallest_of(steps, feature.stop)
        value = self._pooled(name, feature, stop)
        if feature.start or period > 1:
            value = either(feature.start < steps, value, as_sympy(feature.fallback))
        return self.define(name, value)

    def _pooled(self, name: str, feature: Feature, stop: Any) -> Any:
        """The pool's own formula, over a window that is not empty."""
        formula, count = POOLS[feature.pool].formula(feature), statistics_of(0).count.expr
        values: dict[Expr, Any] = {}
        for expr in walk([formula]):
            args = [values[arg] for arg in expr.args]
            if expr.op == "const":
                values[expr] = as_sympy(expr.params[0])
            elif expr.op == "input":
                values[expr] = self._statistic(name, statistic_at(expr)[1], feature, stop)
            elif expr.op == "div" and expr.args[1] is count:
                values[expr] = args[0] / args[1]
            else:
                for tested in TESTED.get(expr.op, ()):
                    if args[tested].has(Sum, Piecewise):
                        args[tested] = self.define(f"{name}_part", args[tested])
                values[expr] = OPERATIONS[expr.op](*args)
        return values[formula]

    def _statistic(self, name: str, statistic: str, feature: Feature, stop: Any) -> Any:
        v, start = self._bases[feature.signal], feature.start
        i = m if self._periods[feature.signal] > 1 else n
        if statistic in ("last", "count"):
            return v[stop - 1] if statistic == "last" else stop - start
        if statistic in ("largest", "smallest"):
            # sympy has no maximum over a range, so the extreme so far is a signal.
            extreme = largest_of if statistic == "largest" else smallest_of
            so_far = self.signal(f"{name}_so_far")
            self.state(so_far[i], either(i <= start, v[i], extreme(so_far[i - 1], v[i])))
            return so_far[stop - 1]
        terms = {
            "total": lambda: v[i],
            "squares": lambda: v[i] ** 2,
            "above": lambda: either(exceeds(v[i], as_sympy(feature.threshold)), 1, 0),
            "drift": lambda: v[i] - v[start],
            "scatter": lambda: (v[i] - v[start]) ** 2,
        }
        return Sum(terms[statistic](), (i, start, stop - 1))


def _scores(definition: Definition, features: list[Any], system: _System) -> list[Any]:
    readout = definition.readout
    if isinstance(readout, Sign):
        return [0, features[0]]
    if isinstance(readout, Vote):
        votes = zip(features, readout.if_positive, readout.otherwise, strict=True)
        return [
            either(exceeds(feature, 0), as_sympy(yes), as_sympy(no)) for feature, yes, no in votes
        ]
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
            is_near = sympy.Le(features[node.feature], as_sympy(node.threshold), evaluate=False)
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
