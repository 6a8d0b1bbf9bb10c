"""A shapelet, drawn where it best matches a series."""

import numpy as np
from matplotlib.axes import Axes

from evots.experiments.class_table import short_label
from evots.experiments.diagnosis import drawing
from evots.experiments.diagnosis.examined import Examined
from evots.experiments.diagnosis.filters import values_of
from evots.export.prose.signals import Signals
from evots.language.definition import Definition
from evots.language.expression import Expr, walk
from evots.language.pools import Feature, Pair
from evots.language.system import needed_for

# A picture shows this many of the shapelet's lengths on either side of it.
_CONTEXT = 4


def shapelets_of(definition: Definition, feature: Feature | Pair) -> list[Expr]:
    """The distances to shapelets that a feature rests on."""
    equations = needed_for(definition.equations, [part.signal for part in feature.parts])
    return [node for node in walk(e.expr for e in equations) if node.op == "distance"]


def draw_shapelet(axes: Axes, found: Examined, feature: Feature | Pair, shapelet: Expr) -> None:
    """If the feature pools the distance itself, only matches in its stretch count."""
    definition, described = found.definition, Signals(found.definition)
    taps, dilation, is_normalised = shapelet.params
    reach, period = (len(taps) - 1) * dilation, described.part_periods[shapelet] or 1
    exprs = {equation.name: equation.expr for equation in definition.equations}
    pooled = next((part for part in feature.parts if exprs[part.signal] is shapelet), Feature(""))
    rows = np.concatenate(list(found.samples.values()))
    start = max(reach, pooled.start)
    distances = [
        np.nan_to_num(one[start : pooled.stop], nan=np.inf)
        for one in values_of(definition, shapelet, found.series.take(rows))
    ]
    best = int(np.argmin([one.min(initial=np.inf) for one in distances]))
    name = described.notation.shapelets[taps]
    if not len(distances[best]):
        drawing.title(axes, f"{name} is longer than these series", 50)
        return
    steps = start - reach + int(distances[best].argmin()) + dilation * np.arange(len(taps))
    values = values_of(definition, shapelet.args[0], found.series.take(rows[[best]]))[0]
    phrase, drawn = described.with_lag(described.parts[shapelet.args[0]]), np.array(taps)
    drawn = drawn * values[steps].std() + values[steps].mean() if is_normalised else drawn
    times = drawing.times(definition.rate, np.arange(len(values)), period)
    near = slice(max(steps[0] - _CONTEXT * reach, 0), steps[-1] + _CONTEXT * reach + 2)
    axes.plot(times[near], phrase.own(values[near]), color="0.6", lw=1)
    axes.plot(times[steps], phrase.own(drawn), color="k", lw=2, marker="." * (dilation > 1))
    if start > reach or pooled.stop is not None:
        ends = times[start - reach], times[: pooled.stop][-1]
        axes.set_xlim(axes.get_xlim())
        axes.axvspan(*ends, color="#eaf2fa", zorder=0)
    axes.set(xlabel=drawing.time_label(definition.rate), ylabel=drawing.text(phrase.unit_text))
    on, label = phrase.words or "a derived signal", found.names[found.truth[rows[best]]]
    drawing.title(axes, f"{name} on {on}, class {short_label(label)}", 48)
