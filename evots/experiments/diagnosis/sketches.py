"""Traces and box plots as SVG paths, whose text is the page's own.

A page has hundreds of these, which matplotlib would take a minute to draw; and they stretch to any
width while their labels keep their size.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from matplotlib.ticker import MaxNLocator

from evots.data.dataset import Floats

# Paths run from 0 to this, both across and down.
SIDE = 1000
_MOST_COLUMNS = 300
# Whiskers are cut this many times the boxes' range beyond them.
_FARTHEST = 2


@dataclass(frozen=True)
class Axis:
    low: float
    high: float
    title: str = ""

    @classmethod
    def around(cls, arrays: Iterable[Any], title: str = "") -> Self:
        values = np.concatenate([np.empty(0), *map(np.ravel, arrays)])
        values = values[np.isfinite(values)]
        low, high = (values.min(), values.max()) if len(values) else (0.0, 0.0)
        margin = 0.04 * (high - low) or 0.04 * abs(low) or 1
        return cls(float(low - margin), float(high + margin), title)

    def places(self, values: Any) -> Any:
        shares = (np.asarray(values, np.float64) - self.low) / (self.high - self.low)
        return np.rint(SIDE * np.nan_to_num(shares).clip(0, 1)).astype(int)

    def ticks(self, most: int = 4) -> list[tuple[float, str]]:
        """Each tick's place in per cent, and its text."""
        locator = MaxNLocator(most, steps=[1, 2, 5, 10], min_n_ticks=2)
        values = [v for v in locator.tick_values(self.low, self.high) if self.low <= v <= self.high]
        tiny = 1e-9 * (self.high - self.low)
        digits = 6 if max(-self.low, self.high) < 1e3 * (self.high - self.low) else 12
        return [
            (self.places(v) * 100 / SIDE, f"{v if abs(v) > tiny else 0:.{digits}g}") for v in values
        ]


@dataclass(frozen=True)
class Trace:
    path: str
    across: Axis
    up: Axis


def trace(xs: Floats, ys: Floats, across: Axis, up: Axis, columns: int = _MOST_COLUMNS) -> Trace:
    """A long signal keeps the extremes of each column, so that no spike is lost. NaN is a gap."""
    if len(ys) > 2 * columns:
        firsts = np.linspace(0, len(ys), columns, endpoint=False).astype(np.intp)
        ends = np.fmin.reduceat(ys, firsts), np.fmax.reduceat(ys, firsts)
        xs, ys = xs[firsts].repeat(2), np.column_stack(ends).ravel()
    is_known = np.isfinite(ys)
    starts = (is_known & ~np.concatenate([[False], is_known[:-1]]))[is_known]
    points = zip(starts, across.places(xs[is_known]), SIDE - up.places(ys[is_known]), strict=True)
    return Trace("".join(f"M{x} {y}l0 0L{x} {y}" if new else f" {x} {y}" for new, x, y in points),
                 across, up)  # fmt: skip


@dataclass(frozen=True)
class Boxes:
    """A row for each class, 10 high. The whiskers hold nine tenths of it, and the box half."""

    across: Axis
    whiskers: str
    boxes: str
    medians: str
    dots: str
    thresholds: str
    is_empty: list[bool]


def boxes(
    classes: Sequence[Floats], dots: Sequence[Floats], thresholds: Sequence[float], unit: str
) -> Boxes:
    """`classes` has five percentiles for each, or NaN."""
    table = np.array(classes)
    middle = Axis.around([table[:, 1:4], thresholds])
    reach = _FARTHEST * (middle.high - middle.low) if np.ptp(np.nan_to_num(table[:, 1:4])) else None
    ends = np.concatenate([table.ravel(), *dots])
    ends = ends if reach is None else ends.clip(middle.low - reach, middle.high + reach)
    across = Axis.around([ends, thresholds], unit)
    rows = [(10 * y + 5, *across.places(row)) for y, row in enumerate(table) if row[2] == row[2]]
    return Boxes(
        across,
        "".join(f"M{low} {y}H{high}" for y, low, _, _, _, high in rows),
        "".join(f"M{low} {y - 3}H{high}v6H{low}z" for y, _, low, _, high, _ in rows),
        "".join(f"M{median} {y - 4}v8" for y, _, _, median, _, _ in rows),
        "".join(f"M{x} {10 * y + 5}h0" for y, own in enumerate(dots) for x in across.places(own)),
        "".join(f"M{x} 0V{10 * len(table)}" for x in across.places(thresholds)),
        np.isnan(table[:, 2]).tolist(),
    )
