"""Copy a table's rows into series, with their labels, ids and groups."""

from typing import Any

import numpy as np

from evots.data.dataset import Dataset, Floats, Indices
from evots.data.labels import every_label
from evots.data.limits import check_values
from evots.data.tables.pieces import files_at
from evots.data.tables.roles import Roles, values_at
from evots.data.tables.table import Table
from evots.data.tables.threads import in_shares
from evots.data.windows import cut, run_bounds


def as_dataset(table: Table, roles: Roles, X: Any, rows: Indices, **fields: Any) -> Dataset:
    """The series `X`, each with the label, id and group of its first row."""
    if not len(rows):
        raise ValueError(f"{table.input_name} has no series with samples: check --channels.")
    y = None
    if roles.label is not None:
        codes, classes = table.categories(roles.label)
        y = every_label(codes[rows], classes, lambda index: table.where(rows[index]))
    ids, groups = values_at(table, roles.id, rows), values_at(table, roles.group, rows)
    layout = roles.layout(table, **fields)
    units = table.units(roles.signals) if roles.kind in ("long", "recording") else ()
    return Dataset(
        X, y, roles.channel_names, tuple(table.notes), ids, groups, layout=layout, units=units,
        files=files_at(table.pieces, rows),
    )  # fmt: skip


def in_order_of_appearance(keys: Indices) -> Indices:
    """Keys that sort as the series first appear."""
    bounds = run_bounds(keys[1:] != keys[:-1])
    _, first, inverse = np.unique(keys[bounds[:-1]], return_index=True, return_inverse=True)
    return np.repeat(first[inverse], np.diff(bounds))


def rows_at(order: Any, positions: Any) -> Any:
    """The table's rows at `positions` in `order`, which is a slice if nothing had to move."""
    return positions if isinstance(order, slice) else order[positions]


def gather(table: Table, roles: Roles, order: Any, starts: Indices, length: int) -> Floats:
    """The stretches of `length` rows from each start, as `(series, channels, time)`."""
    check_values(len(table) * len(roles.signals), table.input_name)
    X = np.empty((len(starts), len(roles.signals), length))

    def copy(channels: range) -> None:
        scratch = np.empty(len(table))
        for channel in channels:
            cut(table.numbers(roles.signals[channel], scratch)[order], starts, X[:, channel])

    in_shares(copy, len(roles.signals), X.size)
    return X
