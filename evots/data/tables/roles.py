"""What each column of a table is for."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray

from evots.data.dataset import Indices
from evots.data.layout import Kind, Layout
from evots.data.tables.table import OUTSIDE_LABEL, Table

ROLES = ("label", "id", "time", "group")


@dataclass
class Roles:
    """Columns by position. For a row per series, `signals` runs channel after channel."""

    kind: Kind = "series"
    label: int | None = None
    id: int | None = None
    time: int | None = None
    group: int | None = None
    signals: list[int] = field(default_factory=list)
    channel_names: tuple[str, ...] = ()

    def taken(self) -> set[int]:
        return {position for role in ROLES if (position := getattr(self, role)) is not None}

    def spare(self, table: Table) -> list[int]:
        return sorted(set(range(len(table.names))) - self.taken() - set(self.signals))

    def layout(self, table: Table, **fields: Any) -> Layout:
        name = table.unique_name
        named: dict[str, Any] = {
            role: name(at) for role in ROLES if (at := getattr(self, role)) is not None
        }
        columns = () if self.kind == "series" else tuple(map(name, self.signals))
        is_outside = named.get("label") == OUTSIDE_LABEL
        if is_outside:
            del named["label"]
        width = None if table.has_header else len(table.names) - is_outside
        return Layout(self.kind, columns=columns, width=width, **named, **fields)


def changes(
    table: Table, positions: Sequence[int | None], order: Any = slice(None)
) -> NDArray[np.bool_]:
    """For each row but the first, whether any of the columns differs from the row before."""
    count = len(table) if isinstance(order, slice) else len(order)
    changed = np.zeros(max(count - 1, 0), dtype=np.bool_)
    for position in positions:
        if position is not None:
            codes = table.categories(position)[0][order]
            changed |= codes[1:] != codes[:-1]
    return changed


def series_changes(
    table: Table, roles: Roles, order: Any = slice(None), also: int | None = None
) -> NDArray[np.bool_]:
    """`changes` of the id, the group, the file or the capture, and of the column `also`."""
    changed = changes(table, [roles.id, roles.group, also], order)
    if table.pieces is not None:
        numbers = table.pieces.numbers[order]
        changed |= numbers[1:] != numbers[:-1]
    return changed


def determines(keys: Indices, codes: Indices) -> bool:
    """Whether rows with the same key always have the same code."""
    some = np.empty(keys.max() + 2, dtype=codes.dtype)  # The last is for the missing key, -1.
    some[keys] = codes
    return bool((some[keys] == codes).all())


def take_turns(n_changes: int, n_rows: int) -> bool:
    """Whether the id or group changes so often that several machines must be logging in turn."""
    return 2 * n_changes > n_rows


def series_keys(table: Table, roles: Roles) -> Indices:
    """A number a row that tells series apart. Trial 1 of two subjects is two series."""
    keys = None if table.pieces is None else table.pieces.numbers
    for position in (roles.group, roles.id):
        if position is not None:
            codes, values = table.categories(position)
            if codes.min() < 0:
                raise table.cell_error(position, int(codes.argmin()), "is missing", "fill it in")
            keys = codes if keys is None else keys.astype(np.int64) * len(values) + codes
    return np.zeros(len(table), dtype=np.int32) if keys is None else keys


def values_at(table: Table, position: int | None, rows: Any) -> NDArray[Any] | None:
    if position is None:
        return None
    codes, values = table.categories(position)
    found: NDArray[Any] = values[codes[rows]]
    return found
