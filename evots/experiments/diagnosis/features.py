"""Each feature in words, with its value by class and a picture of its filter or shapelet."""

import warnings
from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np

from evots.data.dataset import Floats, Indices
from evots.engine.batch import Singles
from evots.experiments.diagnosis import drawing, sketches
from evots.experiments.diagnosis.examined import Examined
from evots.experiments.diagnosis.filters import filters_of
from evots.experiments.diagnosis.shapes import draw_shapelet, shapelets_of
from evots.experiments.diagnosis.spectra import Spectra
from evots.export.prose.readings import Reading
from evots.export.prose.signals import Signals
from evots.language.definition import Definition
from evots.language.expression import Expr
from evots.language.notation.writing import unbroken
from evots.language.readouts import Label, Linear, Split, Tree, tree_steps
from evots.language.system import needed_for
from evots.model.explaining import Explainer

# Matplotlib takes a fifth of a second a picture, so only the leading features have them.
N_PICTURED, _MOST_PICTURES, _MOST_FILTERS = 12, 2, 3
_MOST_DOTS, _MOST_MEASURED = 25, 2000
_PERCENTILES = (5, 25, 50, 75, 95)
# Boxes that lie closer than this share of their usual width look alike.
_LEAST_SHIFT = 0.2


@dataclass(frozen=True, eq=False)
class Card:
    """`pictures` have a description and an address. `same_as` is an earlier card that has them.

    The reading names the `belied` classes as high or low, but their boxes are not. A plain
    feature's words need no equation beside them.
    """

    reading: Reading
    equations: list[str]
    boxes: sketches.Boxes
    pictures: list[tuple[str, str]]
    same_as: int | None
    share: float | None
    belied: list[Label]
    is_plain: bool


def feature_cards(
    found: Examined, known: Examined, explainer: Explainer, spectra: Callable[[Expr], Spectra]
) -> list[Card]:
    """Shapelets are drawn on the series of `known`, since a tree cut its own from those."""
    definition, signals = found.definition, Signals(found.definition)
    percentiles = np.array([_percentiles(found.values[rows]) for rows in map(_few, found.usable)])
    wrong = [_few(rows[found.is_wrong[rows]], _MOST_DOTS) for rows in found.usable]
    cards: list[Card] = []
    first_with: dict[tuple[str, ...], int] = {}
    sampled, phrases = np.concatenate(list(found.samples.values())), signals.parts
    shares = explainer.shares(found.values[sampled], found.scores[sampled])
    tangled = {one.name for one in definition.equations if not phrases[one.expr].words}
    for index, feature in enumerate(definition.features):
        reading = explainer.readings[index]
        own, is_leading = reading.phrase.own, index < N_PICTURED
        boxes = sketches.boxes(
            own(percentiles[:, :, index]),
            [own(found.values[rows, index]) for rows in wrong if is_leading],
            own(thresholds_of(definition, index)),
            reading.phrase.unit_text,
        )
        names = tuple(part.signal for part in feature.parts)
        first = first_with.setdefault(names, index)
        is_pictured = is_leading and first == index
        pictures = list(_pictures(known, spectra, index, reading)) if is_pictured else []
        same_as = first if first < index and cards[first].pictures else None
        equations = [
            unbroken(signals.notation.equation(one))
            for one in needed_for(definition.equations, names)
        ]
        share = shares[index] if shares else None
        belied = _belied(reading, definition.readout.labels, percentiles[:, 1:4, index])
        is_plain = tangled.isdisjoint(names)
        cards.append(Card(reading, equations, boxes, pictures, same_as, share, belied, is_plain))
    return cards


def _belied(reading: Reading, labels: tuple[Label, ...], quartiles: Floats) -> list[Label]:
    """A class is set against those of the other side, or else against all the rest."""
    boxes = {
        label: own for label, own in zip(labels, quartiles, strict=True) if np.isfinite(own).all()
    }
    belied = []
    for sign, side, opposite in ((1, reading.high, reading.low), (-1, reading.low, reading.high)):
        rest = [boxes[label] for label in opposite or boxes if label in boxes and label not in side]
        for label in filter(boxes.__contains__, side if rest else ()):
            pair = np.array([boxes[label], np.mean(rest, axis=0)])
            if sign * (pair[0] - pair[1]).mean() <= _LEAST_SHIFT * np.ptp(pair, axis=1).mean():
                belied.append(label)
    return belied


def thresholds_of(definition: Definition, feature: int) -> list[float]:
    """The values of a feature at which the readout changes its mind."""
    if isinstance(definition.readout, Tree):
        nodes = (node for _, node in tree_steps(definition.readout))
        return [n.threshold for n in nodes if isinstance(n, Split) and n.feature == feature]
    return [] if isinstance(definition.readout, Linear) else [0.0]


def _few(rows: Indices, most: int = _MOST_MEASURED) -> Indices:
    return rows if len(rows) <= most else np.random.default_rng(0).choice(rows, most, False)


def _percentiles(values: Singles) -> Floats:
    if not len(values):
        return np.full((len(_PERCENTILES), values.shape[1]), np.nan)
    with warnings.catch_warnings(action="ignore", category=RuntimeWarning):  # all may be NaN
        percentile = np.nanpercentile if np.isnan(values).any() else np.percentile
        return np.asarray(percentile(values, _PERCENTILES, axis=0, method="nearest"), np.float64)


def _pictures(
    known: Examined, spectra: Callable[[Expr], Spectra], index: int, reading: Reading
) -> Iterator[tuple[str, str]]:
    feature = known.definition.features[index]
    filters = filters_of(known.definition, feature)
    for source in list(dict.fromkeys(one.source for one in filters))[:_MOST_PICTURES]:
        gains = [one.gains for one in filters if one.source is source][:_MOST_FILTERS]
        figure = spectra(source).figure(reading.high + reading.low, gains)
        yield f"The filter of f{index + 1} over the classes' spectra", drawing.picture(figure)
    for shapelet in shapelets_of(known.definition, feature)[:_MOST_PICTURES]:
        figure = drawing.sized(None, 2.5, drawing.PANEL)
        draw_shapelet(figure.add_subplot(), known, feature, shapelet)
        yield f"A shapelet of f{index + 1} on its series", drawing.picture(figure)
