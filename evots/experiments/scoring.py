"""How well and how briefly a model classifies."""

from collections.abc import Sequence
from decimal import Decimal
from typing import Any

import numpy as np
from numpy.typing import NDArray

from evots.data import Dataset
from evots.data.series import as_series
from evots.data.text import NUMBER, listed
from evots.language.expression import walk
from evots.language.system import needed_for
from evots.model import Model


def class_indices(labels: Any, classes: Sequence[Any] | NDArray[Any]) -> NDArray[np.intp]:
    """Each label's position in `classes`, or -1.

    A file's labels are numbers only if all of them look so, and two files may differ in that.
    So a label matches the class spelt as it is, or else the only one that means the same.
    """
    spellings = [str(label) for label in classes]
    meanings = [_meaning(text) for text in spellings]

    def position(text: str) -> int:
        if text in spellings:
            return spellings.index(text)
        return meanings.index(_meaning(text)) if meanings.count(_meaning(text)) == 1 else -1

    distinct, inverse = np.unique(np.asarray(labels), return_inverse=True)
    return np.array([position(str(label)) for label in distinct], dtype=np.intp)[inverse]


def _meaning(text: str) -> Decimal | str:
    if NUMBER.fullmatch(text) and len(text) < 20:
        return Decimal(text.replace(",", "."))
    return text.casefold() if len(text) > 2 else text  # short codes do differ by case


def check_test_labels(known: Any, test: Dataset) -> list[str]:
    """Refuse a test set that shares no class with the labels `known`, and warn of strangers."""
    classes, labels = np.unique(known), np.asarray(test.y)
    is_unknown = class_indices(labels, classes) < 0
    if not is_unknown.any():
        return []
    strangers = listed([str(label) for label in np.unique(labels[is_unknown])])
    if is_unknown.all():
        raise ValueError(
            f"The labels to score on ({strangers}) are none of the classes in training "
            f"({listed([str(label) for label in classes])}): label both files alike."
        )
    return [f"{is_unknown.sum()} series count as misses: training had no class {strangers}."]


def accuracy(model: Model, X: Any, y: Any, n_jobs: int = 1) -> float:
    """The share of series that get the label in `y`, however that is spelt."""
    predicted = model.predict_index(as_series(X), n_jobs)
    return float(np.mean(predicted == class_indices(y, model.definition.labels)))


def count_nodes(model: Model, n_features: int | None = None) -> int:
    """The distinct operations, terminals and shapelet values behind the first features, or all."""
    used = (feature.signal for feature in model.definition.features[:n_features])
    nodes = walk(equation.expr for equation in needed_for(model.definition.equations, used))
    return sum(1 + (len(node.params[0]) if node.op == "distance" else 0) for node in nodes)


def confusion(model: Model, X: Any, y: Any) -> NDArray[np.intp]:
    """Counts of `(true class, predicted class)`. Labels that the model lacks are left out."""
    truth, size = class_indices(y, model.definition.labels), len(model.definition.labels)
    cells = (truth * size + model.predict_index(X))[truth >= 0]
    return np.bincount(cells, minlength=size * size).reshape(size, size)
