"""The running statistics of `language.pools` as statements, keeping only those that are read."""

import math
from collections.abc import Sequence

from evots.export.code.writer import Span, Writer, code
from evots.language.expression import Expr, rewrite, walk
from evots.language.pools import STATISTICS, SUM_BLOCK, SUMS, Feature, feature_values
from evots.language.signal import Signal, maximum, minimum


def window_of(feature: Feature) -> Span:
    return feature.start, math.inf if feature.stop is None else feature.stop


def _statistic(leaf: Expr) -> tuple[int, str]:
    feature, index = divmod(leaf.params[0], len(STATISTICS))
    return feature, STATISTICS[index]


class Pooling:
    """Lays out the array `pools`, and writes all that touches it."""

    def __init__(self, features: Sequence[Feature], out: Writer) -> None:
        self._features, self._out = features, out
        self._values = [value.expr for value in feature_values(features)]
        read = [_statistic(expr) for expr in walk(self._values) if expr.op == "input"]
        kept = {(feature, name) for feature, name in read if name != "count"}
        kept |= {(feature, "first") for feature, name in kept if name == "drift"}
        # The sums' parts come first and their wholes last, so that one loop carries them all.
        ordered = sorted(kept, key=lambda key: (key[1] not in SUMS, key))
        self._slots = {key: slot for slot, key in enumerate(ordered)}
        self._n_sums = sum(name in SUMS for _, name in kept)
        self._n_reserved = 0

    def reserve(self) -> Signal:
        """A further place in `pools`, which starts at 0."""
        self._n_reserved += 1
        return code(f"pools[{len(self._slots) + self._n_sums + self._n_reserved - 1}]")

    @property
    def size(self) -> int:
        return max(len(self._slots) + self._n_sums + self._n_reserved, 1)

    def write_reset(self) -> None:
        out, infinity = self._out, code(self._out.syntax.infinity)
        starts = {"largest": -infinity, "smallest": infinity}
        with out.function("reset", "pools", "Start the running statistics."):
            with out.block(out.syntax.loop.format(self.size)):
                out.assign(code("pools[i]"), 0)
            for (_, name), slot in self._slots.items():
                if name in starts:
                    out.assign(code(f"pools[{slot}]"), starts[name])

    def write_carry(self) -> None:
        if not self._n_sums:
            return
        out, part, whole = self._out, code("pools[i]"), code(f"pools[{len(self._slots)} + i]")
        out.paragraph("Each sum is kept in two parts, so that it does not drift.")
        with (
            out.block(out.syntax.condition.format(f"n % {SUM_BLOCK} == 0")),
            out.block(out.syntax.loop.format(self._n_sums)),
        ):
            out.assign(whole, whole + part)
            out.assign(part, 0)

    def write_update(self, feature: int, v: Signal) -> None:
        out, names = self._out, (*STATISTICS, "first")
        s = {name: code(f"pools[{self._slots.get((feature, name))}]") for name in names}
        d = v
        if (feature, "first") in self._slots:
            with out.block(out.syntax.condition.format(f"n == {self._features[feature].start}")):
                out.assign(s["first"], v)
            d = out.declare(next(out.temporaries), v - s["first"])
        # Comparisons are made through min and max, so that NaN changes nothing.
        threshold = self._features[feature].threshold
        updates = {
            "last": v,
            "total": s["total"] + v,
            "squares": s["squares"] + v * v,
            "above": s["above"] + (maximum(v, threshold) > threshold),
            "drift": s["drift"] + d,
            "scatter": s["scatter"] + d * d,
            "largest": maximum(v, s["largest"]),
            "smallest": minimum(v, s["smallest"]),
        }
        for name, update in updates.items():
            if (feature, name) in self._slots:
                self._out.assign(s[name], update)

    def write_features(self) -> None:
        values = [Signal(expr) for expr in rewrite(self._values, self._from_pools)]
        self._out.fill("read_features", "n pools features", "The features after n samples.", values)

    def _from_pools(self, expr: Expr) -> Expr:
        if expr.op != "input":
            return expr
        index, name = _statistic(expr)
        if name == "count":
            start, stop = window_of(self._features[index])
            return Expr("call", (), ("count", "n", start, "n" if stop == math.inf else stop))
        slot = self._slots[index, name]
        value = code(f"pools[{slot}]")
        return (code(f"pools[{len(self._slots) + slot}]") + value if name in SUMS else value).expr
