"""Pictures of a model at work. Each function returns a matplotlib `Figure`.

Pass `figure=plt.figure()` to draw on one that pyplot will show.
"""

import textwrap
from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator, PercentFormatter
from numpy.typing import NDArray

from evots.experiments.diagnosis import drawing
from evots.experiments.diagnosis.drawing import PANEL, WIDE, sized
from evots.experiments.diagnosis.examined import Examined
from evots.experiments.diagnosis.features import thresholds_of
from evots.experiments.diagnosis.shapes import draw_shapelet, shapelets_of
from evots.experiments.scoring import confusion
from evots.experiments.statistics import percentile_curves
from evots.export.prose.readings import readings
from evots.export.prose.signals import Signals
from evots.language.expression import Expr
from evots.language.pools import POOLS, pooled, signals_read
from evots.language.readouts import Linear, Tree
from evots.model import Model

_MOST_POINTS = 1000
# Sizes that span more than this ratio are spaced by ratio.
_WIDE_RANGE = 20


def plot_signals(
    model: Model, X: Any, y: Any, count: int = 4, figure: Figure | None = None, width: float = WIDE
) -> Figure:
    """The first `count` pooled equations over time: each class's median and middle half."""
    definition, described, rate = model.definition, Signals(model.definition), model.rate
    names, notation = signals_read(definition.features)[:count], described.notation
    found = Examined(model, X, y)
    longest = found.series.lengths.max()
    columns = max(int(width / 2), 1)
    height = 0.7 + 0.25 * (len(found.samples) // columns) + 1.9 * max(len(names), 1)
    figure = sized(figure, height, width)
    for row, name in enumerate(names, 1):
        axes = figure.add_subplot(len(names), 1, row)
        phrase, period = described.with_lag(described.named[name]), described.periods[name]
        lines = {}
        for index, rows in found.samples.items():
            steps, values = _quartiles(model.signals(found.series.take(rows), name))
            times, (low, median, high) = drawing.times(rate, steps, period), phrase.own(values)
            style = drawing.style(index)
            axes.fill_between(times, low, high, color=style["color"], alpha=0.18, lw=0)
            (lines[index],) = axes.plot(times, median, lw=1.3, **style)
        first, *_ = parts = [part for part in pooled(definition.features) if part.signal == name]
        if first.start or first.stop is not None:
            stop = longest // period if first.stop is None else first.stop
            ends = drawing.times(rate, np.array([first.start - 0.5, stop - 0.5]), period)
            axes.axvspan(*ends, color="0.93", zorder=0)
        is_signed = not isinstance(definition.readout, Linear | Tree)
        for threshold in {p.threshold for p in parts if is_signed or POOLS[p.pool].has_threshold}:
            axes.axhline(float(phrase.own(threshold)), color="0.3", lw=0.8, ls="--")
        readers = [
            f"f{i}" for i, f in enumerate(definition.features, 1) if name in signals_read([f])
        ]
        used = f", in {textwrap.shorten(', '.join(readers), 30, placeholder=' ...')}"
        words = f"{notation.signal(name)}{used * (not is_signed)}: {phrase.words}"
        drawing.title(axes, words, int(11.5 * width))
        axes.set_ylabel(drawing.text(phrase.unit_text))
        axes.set_xlim(0, drawing.times(rate, max(longest - 1, 1)))
    if names:
        axes.set_xlabel(drawing.time_label(rate))
        labels = [f"class {drawing.text(found.names[index])}" for index in lines]
        figure.legend(
            lines.values(), labels, loc="outside upper right", ncols=columns, frameon=False
        )
    return figure


def plot_shapelets(
    model: Model, X: Any, y: Any, count: int = 4, figure: Figure | None = None
) -> Figure:
    """Each shapelet on the series that it fits best, beside its orderline.

    The orderline puts each series at its value of the first feature that uses the shapelet.
    """
    definition, found = model.definition, Examined(model, X, y)
    users: dict[Expr, int] = {}
    for index, feature in enumerate(definition.features):
        users |= {one: index for one in shapelets_of(definition, feature) if one not in users}
    shown, classes, read = list(users.items())[:count], found.samples, readings(definition)
    figure = sized(figure, 0.3 + max(2.3, 0.25 * len(classes) + 1) * max(len(shown), 1))
    for row, (shapelet, index) in enumerate(shown):
        left, right = (figure.add_subplot(len(shown), 2, 2 * row + k) for k in (1, 2))
        draw_shapelet(left, found, definition.features[index], shapelet)
        phrase = read[index].phrase
        for height, (label, rows) in enumerate(classes.items()):
            places, colour = phrase.own(found.values[rows, index]), drawing.style(label)["color"]
            right.plot(places, np.full(len(places), height), "|", color=colour, ms=9)
        for threshold in phrase.own(thresholds_of(definition, index)):
            right.axvline(threshold, color="0.2", lw=1, ls="--")
        right.set_yticks(range(len(classes)), [drawing.text(found.names[i]) for i in classes])
        right.set(ylim=(len(classes) - 0.4, -0.6), xlabel=drawing.text(phrase.unit_text))
        drawing.title(right, f"f{index + 1}: {phrase.words}", 48)
    return figure


def plot_accuracy_by_size(
    curve: Sequence[tuple[float, float]], runs: Sequence[tuple[int, float]] = (),
    figure: Figure | None = None, *, chosen: tuple[float, float] | None = None,
    measure: str = "size in nodes", merit: str = "accuracy",
) -> Figure:  # fmt: skip
    """`curve` is from `sizes.accuracy_by_size`; `runs` are other models' (nodes, accuracy)."""
    figure = sized(figure, 2.9, PANEL)
    axes = figure.add_subplot()
    if runs:
        axes.plot(*zip(*runs, strict=True), "o", color="0.65", label="each run")
    if curve:
        axes.plot(*zip(*curve, strict=True), "o-", color="C0", ms=4, label="this fit")
    if chosen:
        axes.plot(*chosen, "*", color="C3", ms=15, label="this model")
    axes.set(xlabel=measure, ylabel=merit)
    axes.xaxis.set_major_locator(MaxNLocator(5, integer=True))
    sizes = [size for size, _ in (*curve, *runs)]
    if sizes and 0 < _WIDE_RANGE * min(sizes) < max(sizes):
        drawing.by_ratio(axes)
    axes.yaxis.set_major_formatter(PercentFormatter(1))
    axes.grid(alpha=0.3)
    if runs or chosen:
        # Among the axes, a legend's markers would pass for points.
        drawing.legend_below(figure, list(zip(*axes.get_legend_handles_labels(), strict=True)))
    return figure


def plot_convergence(curves: Sequence[Sequence[float]], figure: Figure | None = None) -> Figure:
    """One run's best fitness by generation, or the 10th, 50th and 90th percentiles of several."""
    low, median, high = percentile_curves(curves)
    steps = np.arange(1, len(median) + 1)
    figure = sized(figure, 2.9, PANEL)
    axes = figure.add_subplot()
    axes.plot(steps, median, ".-", label=f"median of {len(curves)} runs")
    if len(curves) > 1:
        axes.fill_between(steps, low, high, alpha=0.2, lw=0, label="percentiles 10 to 90")
        axes.legend(frameon=False, loc="lower right")
    axes.set(xlabel="generation", ylabel="best fitness")
    axes.xaxis.set_major_locator(MaxNLocator(integer=True))
    axes.grid(alpha=0.3)
    return figure


def plot_confusion(model: Model, X: Any, y: Any, figure: Figure | None = None) -> Figure:
    """How many series of each true class got each label. Shades are shares of the row."""
    return plot_counts(confusion(model, X, y), model.definition.readout.labels, figure)


def plot_counts(
    counts: NDArray[np.intp], labels: Sequence[Any], figure: Figure | None = None
) -> Figure:
    """`plot_confusion`, of counts that are already known."""
    shares, size = counts / np.maximum(counts.sum(axis=1, keepdims=True), 1), len(counts)
    names = list(map(drawing.text, labels))
    side = min(1.6 + 0.06 * max(map(len, names)) + max(0.3 * size, 1), WIDE)
    figure = sized(figure, side, side)
    axes = figure.add_subplot()
    axes.imshow(shares, cmap="Blues", vmin=0, vmax=1, interpolation="none")
    if size <= 60:
        font = 9 if size <= 30 else 6
        is_long = max(map(len, names)) > 3
        axes.set_xticks(range(size), names, size=font, rotation=40 * is_long,
                        ha="right" if is_long else "center", rotation_mode="anchor")  # fmt: skip
        axes.set_yticks(range(size), names, size=font)
        for row, column in np.argwhere((counts > 0) | (size <= drawing.N_COLOURS)):
            colour = "white" if shares[row, column] > 0.55 else "black"
            text = str(counts[row, column])
            axes.text(column, row, text, ha="center", va="center", color=colour, size=font)
    axes.set(xlabel="predicted class", ylabel="true class")
    return figure


def _quartiles(signals: list[NDArray[np.float32]]) -> tuple[NDArray[np.intp], NDArray[np.float64]]:
    longest = max(1, *map(len, signals))
    times = np.unique(np.linspace(0, longest - 1, _MOST_POINTS).astype(np.intp))
    table = np.full((len(signals), len(times)), np.nan)
    for row, signal in zip(table, signals, strict=True):
        known = signal[times[times < len(signal)]]
        row[: len(known)] = np.where(np.isfinite(known), known, np.nan)
    filled = ~np.isnan(table).all(axis=0)
    return times[filled], np.nanpercentile(table[:, filled], (25, 50, 75), axis=0).reshape(3, -1)
