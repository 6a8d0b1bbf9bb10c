"""Replaying a model on its training data, before it or a simpler form of it is trusted."""

from dataclasses import replace

import numpy as np

from evots.data.series import SeriesSet
from evots.export.simplify import simplified_forms
from evots.language.definition import Definition
from evots.language.expression import walk
from evots.language.readouts import Leaf, Split, Tree
from evots.language.system import needed_for
from evots.model.model import Model

# The share of labels that may differ between float32 and float64.
ROUNDING_TOLERANCE = 0.01


def simplified(definition: Definition, series: SeriesSet, threads: int, cheap: bool) -> Model:
    """The strongest simplification that gives every series the same label."""
    original = Model(definition)
    labels = original.predict_index(series, threads)
    for form in simplified_forms(definition, cheap):
        if form == definition:
            break
        model = Model(form)
        if np.array_equal(model.predict_index(series, threads), labels):
            return model
    return original


def hangs_on_rounding(definition: Definition, series: SeriesSet, threads: int) -> bool:
    """Whether the labels come from rounding errors, which feedback can amplify."""
    from evots.export.python_float64 import labels_in_float64

    labels = Model(definition).predict_index(series, threads)
    return bool(np.mean(labels != labels_in_float64(definition, series)) > ROUNDING_TOLERANCE)


def steady_features(definition: Definition, series: SeriesSet) -> list[int]:
    """The features, by index, less those whose feedback makes their values hang on rounding."""
    steady = []
    for index, feature in enumerate(definition.features):
        equations = tuple(needed_for(definition.equations, [feature.signal]))
        if any(expr.op == "ref" for expr in walk(equation.expr for equation in equations)):
            alone = replace(definition, equations=equations, features=(feature,))
            middle = np.median(Model(alone).transform(series).clip(-1e30, 1e30))
            halves = Tree(Split(0, float(middle), Leaf((1.0, 0.0)), Leaf((0.0, 1.0))))
            if hangs_on_rounding(replace(alone, readout=halves, labels=(0, 1)), series, 1):
                continue
        steady.append(index)
    return steady
