"""Labelled data, and how well and how briefly a model does on it."""

import os
from collections.abc import Sequence
from decimal import Decimal
from typing import Any

import numpy as np
from numpy.typing import NDArray

from evots.data import Dataset, load_data, read_like
from evots.data.series import as_series
from evots.data.text import NUMBER, listed
from evots.language.expression import walk
from evots.model import Model

# The share of the series that stands in for a missing test set.
HELD_OUT = 0.25

Source = str | os.PathLike[str]


def load_labelled(
    data: Source, test: Source | None = None, **options: Any
) -> tuple[Dataset, Dataset | None]:
    """A training set, and the file `test` or else the test set that comes with it."""
    train, held = load_data(data, **options)
    if train.y is None:
        raise ValueError(
            f"{data} has no labels: use labelled data, or name the column with --label."
        )
    if test is not None:
        held = read_like(test, train.layout, train.channel_names, scoring=True)
        if held.y is None:
            raise ValueError(f"{test} has no labels to score on: use 'evots predict' for it.")
    return train, None if held is None or held.y is None else held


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


def count_nodes(model: Model) -> int:
    """A model's size: its distinct operations and terminals, and its shapelets' values."""
    nodes = walk(equation.expr for equation in model.definition.equations)
    return sum(1 + (len(node.params[0]) if node.op == "distance" else 0) for node in nodes)
