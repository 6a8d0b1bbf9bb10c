"""Pictures of a model at work. Each function returns a matplotlib `Figure`.

Pass `figure=plt.figure()` to draw on one that pyplot will show.
"""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator, PercentFormatter
from numpy.typing import NDArray

from evots.data.series import SeriesSet, as_series
from evots.experiments.class_table import short_label
from evots.experiments.scoring import class_indices, confusion
from evots.experiments.statistics import percentile_curves
from evots.export.prose.wording import pool_name, window
from evots.language.expression import Expr, walk
from evots.language.functions import Equation
from evots.language.notation.writing import Notation
from evots.language.pools import pooled
from evots.language.readouts import Split, Tree, tree_steps
from evots.language.system import name_supply
from evots.model import Model
from evots.model.compiled import signals_of

WIDTH = 9.0
# There are this many distinct colours.
MOST_CLASSES = 10
_MOST_SAMPLES = 2_000_000
_MOST_PER_CLASS = 200
_MOST_POINTS = 1000


def plot_signals(
    model: Model, X: Any, y: Any, count: int = 4, figure: Figure | None = None
) -> Figure:
    """The first `count` equations over time: each class's median and middle half."""
    features = pooled(model.definition.features)[:count]
    series, classes = _sample(model, X, y)
    figure = _sized(figure, 0.7 + 1.9 * max(len(features), 1))
    for row, feature in enumerate(features, 1):
        axes = figure.add_subplot(len(features), 1, row)
        signals, lines = model.signals(series, feature.signal), {}
        for index in np.unique(classes):
            members = [signals[at] for at in np.flatnonzero(classes == index)]
            times, (low, median, high) = _quartiles(members)
            axes.fill_between(times, low, high, color=_colour(classes, index), alpha=0.18, lw=0)
            (lines[index],) = axes.plot(times, median, color=_colour(classes, index), lw=1.3)
        is_windowed = feature.start or feature.stop is not None
        if is_windowed:
            stop = series.lengths.max() if feature.stop is None else feature.stop
            axes.axvspan(feature.start, stop - 1, color="0.93", zorder=0)
        if feature.pool in ("last", "share_above"):
            axes.axhline(feature.threshold, color="0.3", lw=0.8, ls="--")
        over = f" over {window(feature)}" if is_windowed else ""
        title = f"{feature.signal}[n], read by its {pool_name(feature)}{over}"
        axes.set_title(title, loc="left", fontsize="medium")
        axes.margins(x=0)
    if features:
        axes.set_xlabel("sample n")
        _legend(figure, model, lines)
    return figure


def shapelets_of(model: Model) -> list[Expr]:
    """The model's distances to shapelets, in the order of its equations."""
    nodes = walk(equation.expr for equation in model.definition.equations)
    return [node for node in nodes if node.op == "distance"]


def plot_shapelets(
    model: Model, X: Any, y: Any, count: int = 4, figure: Figure | None = None
) -> Figure:
    """Each shapelet on the series that it fits best, beside its orderline.

    The orderline puts each series at its smallest distance to the shapelet, a row for each class.
    """
    shapelets, labels = shapelets_of(model)[:count], model.definition.readout.labels
    series, classes = _sample(model, X, y)
    shown = np.unique(classes)
    names = Notation(model.definition.equations, model.channel_names).shapelets
    figure = _sized(figure, 0.3 + max(2.1, 0.25 * len(shown) + 0.8) * max(len(shapelets), 1))
    for row, shapelet in enumerate(shapelets):
        taps, dilation, is_normalised = shapelet.params
        reach = (len(taps) - 1) * dilation
        distances = _signals(model, shapelet, series)
        nearest = np.array([np.fmin.reduce(one[reach:], initial=np.inf) for one in distances])
        left, right = (figure.add_subplot(len(shapelets), 2, 2 * row + k) for k in (1, 2))
        if np.isfinite(nearest[best := int(nearest.argmin())]):
            first = int(np.nanargmin(distances[best][reach:]))
            source, values = _source(model, shapelet.args[0], series.take(np.array([best])))
            times = first + dilation * np.arange(len(taps))
            under = values[times]
            drawn = np.array(taps) * np.nanstd(under) + np.nanmean(under) if is_normalised else taps
            left.plot(values, color="0.65", lw=1)
            left.plot(times, drawn, color="k", lw=2, marker="." if dilation > 1 else "")
            title = f"{names[taps]} on {_text(source)}, class {_text(labels[classes[best]])}"
            left.set_title(title, loc="left", fontsize="medium")
        for height, index in enumerate(shown):
            places = nearest[classes == index]
            right.plot(
                places, np.full(len(places), height), "|", color=_colour(classes, index), ms=9
            )
        for threshold in _thresholds(model, shapelet):
            right.axvline(threshold, color="0.2", lw=1, ls="--")
        right.set_yticks(range(len(shown)), [_text(labels[index]) for index in shown])
        right.set_ylim(len(shown) - 0.4, -0.6)
        right.set_title(f"Smallest distance to {names[taps]}", loc="left", fontsize="medium")
    return figure


def plot_accuracy_by_size(
    curve: Sequence[tuple[int, float]], runs: Sequence[tuple[int, float]] = (),
    figure: Figure | None = None,
) -> Figure:  # fmt: skip
    """`curve` is from `sizes.accuracy_by_size`; `runs` are other models' (nodes, accuracy)."""
    figure = _sized(figure, 3.2)
    axes = figure.add_subplot()
    if runs:
        axes.plot(*zip(*runs, strict=True), "o", color="0.65", label="each run")
    axes.plot(*zip(*curve, strict=True), "o-", color="C0", label="this model")
    axes.set(xlabel="size in nodes", ylabel="accuracy")
    axes.xaxis.set_major_locator(MaxNLocator(integer=True))
    axes.yaxis.set_major_formatter(PercentFormatter(1))
    axes.grid(alpha=0.3)
    if runs:
        axes.legend(frameon=False, loc="lower right")
    return figure


def plot_convergence(curves: Sequence[Sequence[float]], figure: Figure | None = None) -> Figure:
    """One run's best fitness by generation, or the 10th, 50th and 90th percentiles of several."""
    low, median, high = percentile_curves(curves)
    steps = np.arange(1, len(median) + 1)
    figure = _sized(figure, 3.2)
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
    counts = confusion(model, X, y)
    shares, size = counts / np.maximum(counts.sum(axis=1, keepdims=True), 1), len(counts)
    figure = _sized(figure, min(2.4 + 0.35 * size, WIDTH))
    axes = figure.add_subplot()
    axes.imshow(shares, cmap="Blues", vmin=0, vmax=1, interpolation="none")
    if size <= 60:
        names, font = list(map(_text, model.definition.readout.labels)), 10 if size <= 20 else 7
        is_long = max(map(len, names)) > 3
        axes.set_xticks(range(size), names, size=font, rotation=40 * is_long,
                        ha="right" if is_long else "center", rotation_mode="anchor")  # fmt: skip
        axes.set_yticks(range(size), names, size=font)
        for row, column in np.argwhere((counts > 0) | (size <= MOST_CLASSES)):
            colour = "white" if shares[row, column] > 0.55 else "black"
            text = str(counts[row, column])
            axes.text(column, row, text, ha="center", va="center", color=colour, size=font)
    axes.set(xlabel="predicted class", ylabel="true class")
    return figure


def _sized(figure: Figure | None, height: float) -> Figure:
    figure = Figure() if figure is None else figure
    figure.set_size_inches(WIDTH, height)
    figure.set_layout_engine("constrained")
    return figure


def _text(label: Any) -> str:
    """A user's text, in a form that matplotlib draws as it is."""
    return short_label(label).replace("$", r"\$")


def _colour(classes: NDArray[np.intp], index: int) -> str:
    return f"C{np.unique(classes).searchsorted(index)}"


def _legend(figure: Figure, model: Model, lines: dict[int, Any]) -> None:
    names = [f"class {_text(model.definition.readout.labels[index])}" for index in lines]
    figure.legend(list(lines.values()), names, loc="outside upper right", ncols=4, frameon=False)


def _sample(model: Model, X: Any, y: Any) -> tuple[SeriesSet, NDArray[np.intp]]:
    """As many series of the first `MOST_CLASSES` classes as a picture needs, and their classes."""
    series, classes = (
        as_series(X, may_be_empty=True),
        class_indices(y, model.definition.readout.labels),
    )
    shown = np.unique(classes[classes >= 0])[:MOST_CLASSES]
    if len(classes) != len(series) or not len(shown):
        raise ValueError("y must hold one of the model's labels for each series.")
    most = int(np.clip(_MOST_SAMPLES / series.lengths.max() / len(shown), 1, _MOST_PER_CLASS))
    random = np.random.default_rng(0)
    members = [random.permutation(np.flatnonzero(classes == index))[:most] for index in shown]
    chosen = np.concatenate(members)
    return series.take(chosen), classes[chosen]


def _quartiles(signals: list[NDArray[np.float32]]) -> tuple[NDArray[np.intp], NDArray[np.float64]]:
    longest = max(map(len, signals))
    times = np.unique(np.linspace(0, longest - 1, _MOST_POINTS).astype(np.intp))
    table = np.full((len(signals), len(times)), np.nan)
    for row, signal in zip(table, signals, strict=True):
        known = signal[times[times < len(signal)]]
        row[: len(known)] = np.where(np.isfinite(known), known, np.nan)
    filled = ~np.isnan(table).all(axis=0)
    return times[filled], np.nanpercentile(table[:, filled], (25, 50, 75), axis=0).reshape(3, -1)


def _signals(model: Model, expr: Expr, series: SeriesSet) -> list[NDArray[np.float32]]:
    equations = model.definition.equations
    name = name_supply(equations, "shown")()
    return signals_of(
        replace(model.definition, equations=(*equations, Equation(name, expr))), name, series
    )


def _source(model: Model, expr: Expr, one: SeriesSet) -> tuple[str, NDArray[Any]]:
    """The signal that a shapelet slides along, as the equations see it, and its name."""
    is_channel = expr.op == "input"
    name = model.channel_names[expr.params[0]] if is_channel else "a derived signal"
    return name, _signals(model, expr, one)[0]


def _thresholds(model: Model, shapelet: Expr) -> Iterator[float]:
    definition = model.definition
    exprs = {equation.name: equation.expr for equation in definition.equations}
    if isinstance(definition.readout, Tree):
        for _, node in tree_steps(definition.readout):
            if (
                isinstance(node, Split)
                and exprs[definition.features[node.feature].parts[0].signal] is shapelet
            ):
                yield node.threshold
