"""How accuracy grows with a model's size."""

import numpy as np

from evots.data import Dataset
from evots.experiments.scoring import count_nodes, score
from evots.model import Model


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
