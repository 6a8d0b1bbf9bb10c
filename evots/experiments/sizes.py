"""How accuracy grows with a model's size."""

import numpy as np

from evots.data import Dataset
from evots.experiments.scoring import count_nodes, score
from evots.language.pools import signals_read
from evots.model import Model

Point = tuple[float, float]
_MEASURES = {"features": "features", "length": "size in nodes"}


def accuracy_by_size(
    model: Model, data: Dataset, train: Dataset | None = None
) -> list[tuple[int, float]]:
    """(nodes, accuracy) for each model of the fit's front, by the fit's own estimates.

    A model without a front gives its own accuracy on `data`. Size 0 always answers the commonest
    class of `train`, or else of `data`.
    """
    labels, counts = np.unique(np.asarray((train or data).y).astype(str), return_counts=True)
    guessing = float(np.mean(np.asarray(data.y).astype(str) == labels[counts.argmax()]))
    sizes = model.definition.front
    points = [(s.length, s.estimated_accuracy) for s in sizes if s.estimated_accuracy is not None]
    return [(0, guessing), *(sorted(points) or [(count_nodes(model), score(model, data).accuracy)])]


def fronts(model: Model) -> dict[str, tuple[list[Point], Point | None]]:
    """By each measure of cost, the saved front's (cost, estimated accuracy), and this model's."""
    definition = model.definition
    own = len(signals_read(definition.features)), len(definition.features)
    sizes = [size for size in definition.front if size.estimated_accuracy is not None]
    chosen = next((at for at, size in enumerate(sizes) if size[:2] == own), None)
    found = {}
    for name, measure in _MEASURES.items() if len(sizes) > 1 else ():
        points = [(getattr(size, name), size.estimated_accuracy or 0.0) for size in sizes]
        found[measure] = sorted(points), None if chosen is None else points[chosen]
    return found
