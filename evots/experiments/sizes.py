"""How accuracy grows with a model's size, found from the model and labelled data alone."""

import warnings
from typing import Any

import numpy as np
from numpy.typing import NDArray

from evots.data import Dataset, folds
from evots.experiments.scoring import class_indices, count_nodes, score
from evots.language.readouts import CLIP, Leaf, Linear, Split, Tree
from evots.model import Model

_FOLDS = 3

Table = NDArray[np.floating[Any]]
Indices = NDArray[np.intp]


def accuracy_by_size(
    model: Model, data: Dataset, train: Dataset | None = None
) -> list[tuple[int, float]]:
    """(nodes, accuracy on `data`) with no equation, the first 1, 2, 4, ... and the whole model.

    A cut model needs a readout of its own. That is fitted on `train`, or else by cross-validation.
    """
    labels, readout = model.definition.readout.labels, model.definition.readout
    truth, features = class_indices(data.y, labels), model.transform(data.X)
    whole = (count_nodes(model), score(model, data).accuracy)
    if train is not None:
        parts = [(model.transform(train.X), class_indices(train.y, labels), np.arange(len(data)))]
    else:
        try:
            parts = [(features[kept], truth[kept], held) for kept, held in folds(data, _FOLDS)]
        except ValueError:
            return [whole]
    total = features.shape[1]
    can_be_cut = isinstance(readout, Linear | Tree)
    counts = [0, *(2**power for power in range(total.bit_length()) if can_be_cut)]
    points = []
    for count in (count for count in counts if count < total):
        hits = sum(
            np.sum(
                _cut_labels(model, count, known[y >= 0], y[y >= 0], features[held]) == truth[held]
            )
            for known, y, held in parts
            if (y >= 0).any()
        )
        points.append((count_nodes(model, count), float(hits / len(data))))
    return [*points, whole]


def _cut_labels(model: Model, count: int, known: Table, y: Indices, unseen: Table) -> Indices:
    readout, both = model.definition.readout, np.vstack([known, unseen]).astype(np.float64)
    if isinstance(readout, Linear) and count and len(y) > len(np.unique(y)) > 1:
        from sklearn.discriminant_analysis import LinearDiscriminantAnalysis

        z = np.nan_to_num((both - readout.centres) * readout.gains).clip(-CLIP, CLIP)[:, :count]
        with warnings.catch_warnings(action="ignore"):  # of classes with one series
            fitted = LinearDiscriminantAnalysis("lsqr", "auto").fit(z[: len(y)], y)
        labels: Indices = fitted.predict(z[len(y) :])
        return labels
    cells = np.zeros(len(both), np.intp)
    if isinstance(readout, Tree):
        _sort_into_cells(readout.root, count, both, np.arange(len(both)), cells)
    votes = np.zeros((cells.max() + 1, y.max() + 1))
    np.add.at(votes, (cells[: len(y)], y), 1)
    commonest: Indices = votes[cells[len(y) :]].argmax(axis=1)
    return commonest


def _sort_into_cells(
    node: Split | Leaf, count: int, features: Table, rows: Indices, cells: Indices
) -> None:
    """Number the leaves of the tree that has only the splits on the first `count` features."""
    if isinstance(node, Split) and node.feature < count:
        is_near = features[rows, node.feature] <= np.float32(node.threshold)
        cells[rows[~is_near]] = cells.max() + 1
        _sort_into_cells(node.near, count, features, rows[is_near], cells)
        _sort_into_cells(node.far, count, features, rows[~is_near], cells)
