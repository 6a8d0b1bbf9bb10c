"""How accuracy grows with a model's size."""

from collections.abc import Sequence

import numpy as np

from evots.data import Dataset
from evots.experiments.scoring import count_nodes, score
from evots.language.costs.amounts import unit_of_work
from evots.language.pools import signals_read
from evots.model import Model

Point = tuple[float, float]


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


def fronts(model: Model) -> dict[str, tuple[Sequence[Point], Point | None]]:
    """By each measure of cost, the saved front's (cost, estimated accuracy), and this model's."""
    definition = model.definition
    own = len(signals_read(definition.features)), len(definition.features)
    sizes = [size for size in definition.front if size.estimated_accuracy is not None]
    chosen = next((at for at, size in enumerate(sizes) if size[:2] == own), None)
    measures = {"features": [size.features for size in sizes]}
    costs = [size.cost for size in sizes if size.cost]
    if len(costs) == len(sizes) > 0:  # Ctrl-C leaves a front without them
        target = costs[0][0]
        work = unit_of_work(target)
        measures = {
            f"{work} a sample on {target}": [instructions for _, _, instructions in costs],
            f"bytes of flash on {target}": [flash for _, flash, _ in costs],
        }
    found: dict[str, tuple[Sequence[Point], Point | None]] = {}
    for measure, amounts in measures.items() if len(sizes) > 1 else ():
        points = list(zip(amounts, (s.estimated_accuracy or 0.0 for s in sizes), strict=True))
        found[measure] = sorted(points), None if chosen is None else points[chosen]
    return found
