"""Pictures of a model at work. Each function returns a matplotlib `Figure`.

Pass `figure=plt.figure()` to draw on one that pyplot will show.
"""

import textwrap
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator, PercentFormatter
from numpy.typing import NDArray

from evots.data.series import SeriesSet, as_series
from evots.experiments.class_table import short_label
from evots.experiments.scoring import class_indices, confusion
from evots.experiments.statistics import percentile_curves
from evots.export.prose.phrases import Phrase
from evots.export.prose.signals import Signals
from evots.export.prose.wording import notation_of
from evots.language.expression import Expr, walk
from evots.language.functions import Equation
from evots.language.notation.writing import Notation
from evots.language.pools import POOLS, pooled, signals_read
from evots.language.readouts import Linear, Split, Tree, tree_steps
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
    """The first `count` pooled equations over time: each class's median and middle half."""
    definition, described = model.definition, Signals(model.definition)
    names, notation = signals_read(definition.features)[:count], notation_of(definition, Notation)
    series, classes = _sample(model, X, y)
    figure = _sized(figure, 0.7 + 1.9 * max(len(names), 1))
    for row, name in enumerate(names, 1):
        axes = figure.add_subplot(len(names), 1, row)
        phrase, period = described.with_lag(described.named[name]), described.periods[name]
        signals, lines = model.signals(series, name), {}
        for index in np.unique(classes):
            steps, values = _quartiles([signals[at] for at in np.flatnonzero(classes == index)])
            times, (low, median, high) = _times(model, steps, period), _own(phrase, values)
            axes.fill_between(times, low, high, color=_colour(classes, index), alpha=0.18, lw=0)
            (lines[index],) = axes.plot(times, median, color=_colour(classes, index), lw=1.3)
        first, *_ = parts = [part for part in pooled(definition.features) if part.signal == name]
        if first.start or first.stop is not None:
            stop = series.lengths.max() // period if first.stop is None else first.stop
            ends = _times(model, np.array([first.start - 0.5, stop - 0.5]), period)
            axes.axvspan(*ends, color="0.93", zorder=0)
        is_signed = not isinstance(definition.readout, Linear | Tree)
        for threshold in {p.threshold for p in parts if is_signed or POOLS[p.pool].has_threshold}:
            axes.axhline(_own(phrase, threshold), color="0.3", lw=0.8, ls="--")
        readers = [
            f"f{i}" for i, f in enumerate(definition.features, 1) if name in signals_read([f])
        ]
        used = f", in {textwrap.shorten(', '.join(readers), 30, placeholder=' ...')}"
        _title(axes, f"{notation.signal(name)}{used * (not is_signed)}: {phrase.words}", 105)
        axes.set_ylabel(_text(phrase.unit_text))
        axes.set_xlim(0, _times(model, max(series.lengths.max() - 1, 1), 1))
    if names:
        axes.set_xlabel(_time_label(model))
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
    names, described = notation_of(model.definition, Notation).shapelets, Signals(model.definition)
    figure = _sized(figure, 0.3 + max(2.1, 0.25 * len(shown) + 0.8) * max(len(shapelets), 1))
    for row, shapelet in enumerate(shapelets):
        taps, dilation, is_normalised = shapelet.params
        reach = (len(taps) - 1) * dilation
        distances = _signals(model, shapelet, series)
        nearest = np.array([np.fmin.reduce(one[reach:], initial=np.inf) for one in distances])
        left, right = (figure.add_subplot(len(shapelets), 2, 2 * row + k) for k in (1, 2))
        if np.isfinite(nearest[best := int(nearest.argmin())]):
            first = int(np.nanargmin(distances[best][reach:]))
            source, period = shapelet.args[0], described.part_periods[shapelet] or 1
            values = _signals(model, source, series.take(np.array([best])))[0]
            phrase = described.with_lag(described.parts[source])
            steps = first + dilation * np.arange(len(taps))
            under, drawn = values[steps], np.array(taps)
            drawn = drawn * np.nanstd(under) + np.nanmean(under) if is_normalised else drawn
            all_times = _times(model, np.arange(len(values)), period)
            left.plot(all_times, _own(phrase, values), color="0.65", lw=1)
            marker = "." if dilation > 1 else ""
            left.plot(all_times[steps], _own(phrase, drawn), color="k", lw=2, marker=marker)
            left.set(xlabel=_time_label(model), ylabel=_text(phrase.unit_text))
            on, label = phrase.words or "a derived signal", short_label(labels[classes[best]])
            _title(left, f"{names[taps]} on {on}, class {label}", 50)
        scale = described.parts[shapelet].scale
        for height, index in enumerate(shown):
            places = nearest[classes == index] * scale
            right.plot(
                places, np.full(len(places), height), "|", color=_colour(classes, index), ms=9
            )
        for threshold in _thresholds(model, shapelet):
            right.axvline(threshold * scale, color="0.2", lw=1, ls="--")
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
    axes.plot(*zip(*curve, strict=True), "o-", color="C0", label="this fit")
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


def _title(axes: Axes, text: str, width: int) -> None:
    wrapped = textwrap.fill(text, width, max_lines=3, placeholder=" ...")
    axes.set_title(wrapped.replace("$", r"\$"), loc="left", fontsize="medium")


def _times(model: Model, steps: Any, period: int) -> Any:
    """In seconds, or else in samples. A slow signal's step is drawn at the middle of its frame."""
    samples = steps * period + (period - 1) / 2 if period > 1 else steps
    return samples / model.rate if model.rate else samples


def _time_label(model: Model) -> str:
    return "time, s" if model.rate else "sample n"


def _own(phrase: Phrase, values: Any) -> Any:
    """In the user's units."""
    return np.float64(values) * phrase.scale + phrase.offset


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
    longest = max(1, *map(len, signals))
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


def _thresholds(model: Model, shapelet: Expr) -> Iterator[float]:
    definition = model.definition
    exprs = {equation.name: equation.expr for equation in definition.equations}
    if isinstance(definition.readout, Tree):
        for _, node in tree_steps(definition.readout):
            if isinstance(node, Split):
                parts = definition.features[node.feature].parts
                if [exprs[part.signal] for part in parts] == [shapelet]:
                    yield node.threshold
