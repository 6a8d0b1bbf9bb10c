"""Replaying a model on its training data, before it or a simpler form of it is trusted."""

import numpy as np

from evots.data.series import SeriesSet
from evots.export.simplify import simplified_forms
from evots.language.definition import Definition
from evots.model.model import Model

# The share of labels that may differ between float32 and float64.
ROUNDING_TOLERANCE = 0.01


def simplified(definition: Definition, series: SeriesSet, threads: int, cheap: bool) -> Model:
    """The strongest simplification that gives every series the same label."""
    original = Model(definition)
    labels = None
    for form in simplified_forms(definition, cheap):
        if form == definition:
            break
        labels = original.predict_index(series, threads) if labels is None else labels
        model = Model(form)
        if np.array_equal(model.predict_index(series, threads), labels):
            return model
    return original


def hangs_on_rounding(definition: Definition, series: SeriesSet, threads: int) -> bool:
    """Whether the labels come from rounding errors, which feedback can amplify."""
    from evots.export.python_float64 import labels_in_float64

    labels = Model(definition).predict_index(series, threads)
    return bool(np.mean(labels != labels_in_float64(definition, series)) > ROUNDING_TOLERANCE)
