"""Replaying a model on its training data, before it or a simpler form of it is trusted."""

import math
import time
from collections.abc import Callable
from dataclasses import replace
from functools import partial

import numpy as np

from evots.data.dataset import Dataset
from evots.data.series import SeriesSet
from evots.language.costs import cost
from evots.language.definition import Definition, Measurements
from evots.language.expression import Expr, walk
from evots.language.pools import Feature, signals_read
from evots.language.readouts import Leaf, Sign, Split, Tree, best_classes
from evots.language.settling import running_on
from evots.language.simplify.forms import simplified_forms
from evots.language.standard import is_standard
from evots.language.system import needed_for
from evots.model.model import Model

# The share of labels that may differ between float32 and float64.
ROUNDING_TOLERANCE = 0.01
# Instructions times samples that can be replayed in a moment.
_QUICK_REPLAY = 10**9
# The least that a check of rounding looks at: this many samples of each series, and in all.
# Feedback that amplifies errors shows them long before that.
_LEAST_LENGTH, _LEAST_SAMPLES = 512, 2**18
_GROWTH = 4


def simplified(
    definition: Definition, series: SeriesSet | Dataset, threads: int, cheap: bool
) -> Model:
    """The strongest simplification that gives every series the same label, and still runs on.

    If it must be `cheap` and the replay is long, it is the form that is exact, and needs none.
    """
    forms = [
        form if running_on(form, form.runs_on).runs_on == form.runs_on else definition
        for form in simplified_forms(definition, cheap)
    ]
    samples = series.lengths.sum() if cheap and isinstance(series, SeriesSet) else 0
    is_long = samples and cost(definition).instructions * samples > _QUICK_REPLAY
    if forms == [definition] or is_long:
        return Model(forms[-1])
    original = Model(definition)
    labels = best_classes(original.scores(series, threads))
    for form in forms:
        if form == definition:
            break
        model = Model(form)
        if np.array_equal(best_classes(model.scores(series, threads)), labels):
            return model
    return original


def hangs_on_rounding(
    definition: Definition, series: SeriesSet, threads: int, deadline: float = math.inf
) -> bool:
    """Whether the labels come from rounding errors, which feedback can amplify."""
    return _by(deadline, partial(_labels_differ, threads=threads), definition, series)


def _labels_differ(definition: Definition, series: SeriesSet, threads: int) -> bool:
    from evots.export.code.python_float64 import labels_in_float64

    labels = best_classes(Model(definition).scores(series, threads))
    return bool(np.mean(labels != labels_in_float64(definition, series)) > ROUNDING_TOLERANCE)


def steady_features(
    definition: Measurements, series: SeriesSet, deadline: float = math.inf
) -> list[int]:
    """The features, by index, less those whose feedback makes their values hang on rounding."""
    steady = []
    for index, feature in enumerate(definition.features):
        equations = tuple(needed_for(definition.equations, signals_read([feature])))
        if any(map(_may_amplify, walk(equation.expr for equation in equations))):
            alone = Definition(definition.channels, equations, (feature,), Sign())
            now = time.monotonic()
            share = (deadline - now) / (len(definition.features) - index)
            if _by(now + share, _halves_differ, alone, series):
                continue
        steady.append(index)
    return steady


def _may_amplify(expr: Expr) -> bool:
    """The standard filters are stable."""
    if expr.op == "call":
        return len(expr.params[0].equations) > 1 and not is_standard(expr.params[0])
    return expr.op == "ref"


def _halves_differ(alone: Definition, series: SeriesSet) -> bool:
    middle = np.median(Model(alone).transform(series).clip(-1e30, 1e30))
    halves = Tree(Split(0, float(middle), Leaf((1.0, 0.0)), Leaf((0.0, 1.0))))
    return _labels_differ(replace(alone, readout=halves), series, 1)


def _by(
    deadline: float, check: Callable[[Definition, SeriesSet], bool], definition: Definition,
    series: SeriesSet,
) -> bool:  # fmt: skip
    """`check`'s verdict on the largest part of the data that there is time for.

    The float64 replay is hundreds of times slower than the engine. `deadline` is on
    `time.monotonic`'s scale.
    """
    if deadline == math.inf:
        return check(definition, series)
    scale = 1
    while True:
        began = time.monotonic()
        part = _part(definition, series, scale)
        verdict, now = check(*part), time.monotonic()
        if (
            part[1].lengths.sum() == series.lengths.sum()
            or now + _GROWTH * (now - began) > deadline
        ):
            return verdict
        scale *= _GROWTH


def _part(definition: Definition, series: SeriesSet, scale: int) -> tuple[Definition, SeriesSet]:
    """The ends of some evenly spaced series, and the model that reads them."""
    start = max((equation.start for equation in definition.equations), default=0)
    lengths = series.lengths.clip(max=start + scale * _LEAST_LENGTH)
    if (lengths < series.lengths).any():  # a feature's own window may lie beyond what is left
        features = tuple(
            replace(f, start=0, stop=None) if isinstance(f, Feature) else f
            for f in definition.features
        )
        definition = replace(definition, features=features)
    ends = replace(series, starts=series.starts + series.lengths - lengths, lengths=lengths)
    step = math.ceil(lengths.sum() / (scale * _LEAST_SAMPLES))
    return definition, ends.take(np.arange(0, len(series), step))
