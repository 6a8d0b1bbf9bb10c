"""The running statistics of `language.pools` as statements, keeping only those that are read."""

import math
from collections.abc import Mapping, Sequence

from evots.export.code.writer import Span, Writer, code
from evots.language.expression import Expr, rewrite
from evots.language.pools import (
    STATISTICS,
    SUM_BLOCK,
    SUMS,
    Feature,
    Pair,
    Window,
    feature_values,
    statistic_at,
    statistics_read,
    watched_by,
)
from evots.language.signal import Signal, maximum, minimum


def span_of(window: Window) -> Span:
    return window.start, math.inf if window.stop is None else window.stop


class Pooling:
    """Lays out the array `pools`, and writes all that touches it. `periods` are by equation."""

    def __init__(
        self, features: Sequence[Feature | Pair], periods: Mapping[str, int], out: Writer
    ) -> None:
        self._features, self._out = features, out
        self.windows = watched_by(features)
        self._periods = [periods[window.signal] for window in self.windows]
        kept = {(window, name) for window, name in statistics_read(features) if name != "count"}
        kept |= {(window, "first") for window, name in kept if name == "drift"}
        # The sums' parts come first and their wholes last, so that one loop carries a stage's.
        ordered = sorted(kept, key=lambda key: (key[1] not in SUMS, self._periods[key[0]], key))
        self._slots = {key: slot for slot, key in enumerate(ordered)}
        self._sum_periods = [self._periods[window] for window, name in ordered if name in SUMS]
        self.size = len(self._slots) + len(self._sum_periods)

    def reserve(self, count: int = 1) -> int:
        """The first of `count` further places in `pools`, which start at 0."""
        self.size += count
        return self.size - count

    def write_reset(self) -> None:
        out, infinity = self._out, code(self._out.syntax.infinity)
        starts = {"largest": -infinity, "smallest": infinity}
        with out.function("reset", "pools", "Start the running statistics."):
            with out.block(out.syntax.loop.format(max(self.size, 1))):
                out.assign(code("pools[i]"), 0)
            for (_, name), slot in self._slots.items():
                if name in starts:
                    out.assign(code(f"pools[{slot}]"), starts[name])

    def write_carry(self, period: int) -> None:
        if not (count := self._sum_periods.count(period)):
            return
        out, first = self._out, self._sum_periods.index(period)
        part, whole = (code(f"pools[{at} + i]") for at in (first, len(self._slots) + first))
        out.paragraph("Each sum is kept in two parts, so that it does not drift.")
        with (
            out.block(out.syntax.condition.format(f"n % {SUM_BLOCK} == 0")),
            out.block(out.syntax.loop.format(count)),
        ):
            out.assign(whole, whole + part)
            out.assign(part, 0)

    def write_update(self, window: int, v: Signal) -> None:
        out, (_, start, _, threshold) = self._out, self.windows[window]
        s = {
            name: code(f"pools[{self._slots.get((window, name))}]")
            for name in (*STATISTICS, "first")
        }
        d = v
        if (window, "first") in self._slots:
            with out.block(out.syntax.condition.format(f"n == {start}")):
                out.assign(s["first"], v)
            d = out.declare(next(out.temporaries), v - s["first"])
        # Comparisons are made through min and max, so that NaN changes nothing.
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
            if (window, name) in self._slots:
                out.assign(s[name], update)

    def write_features(self) -> None:
        exprs = rewrite([value.expr for value in feature_values(self._features)], self._from_pools)
        summary = "The features after n samples."
        self._out.fill("read_features", "n pools features", summary, list(map(Signal, exprs)))

    def _from_pools(self, expr: Expr) -> Expr:
        if expr.op != "input":
            return expr
        window, name = statistic_at(expr)
        if name == "count":
            (start, stop), period = span_of(self.windows[window]), self._periods[window]
            steps = "n" if period == 1 else self._out.syntax.quotient.format("n", period)
            return Expr("helper", (), ("count", steps, start, steps if stop == math.inf else stop))
        slot = self._slots[window, name]
        value = code(f"pools[{slot}]")
        return (code(f"pools[{len(self._slots) + slot}]") + value if name in SUMS else value).expr
