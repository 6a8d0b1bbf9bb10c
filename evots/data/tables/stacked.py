"""Give each sensor a column, in a table that has a row for each time and sensor."""

from collections.abc import Iterable, Sequence
from dataclasses import replace

import numpy as np
import pyarrow as pa

from evots.data import names
from evots.data.dataset import Indices
from evots.data.limits import check_columns, check_values
from evots.data.options import Options
from evots.data.tables.arrow import as_arrow, take
from evots.data.tables.column_values import distinct
from evots.data.tables.roles import ROLES, changes, determines, take_turns
from evots.data.tables.table import Table
from evots.data.text import listed, quote

# A table of more columns has its samples side by side.
_MOST_COLUMNS = 16


def unstacked(table: Table, given: Options, channels: Sequence[str]) -> Table:
    """The table as it is, unless it is stacked. `given` names the columns whose roles are known.

    `channels` are those wanted, which may be the values of the column that names the sensor.
    """
    wanted = {names.key(name) for name in channels}
    has_wanted = wanted and wanted <= set(map(names.key, table.names))
    if not table.has_header or len(table.names) > _MOST_COLUMNS or has_wanted:
        return table
    roles = {at: names.role(name)[0] for at, name in enumerate(table.names)}
    roles |= {at: "" for at, name in enumerate(table.names) if names.is_kind(name)}
    roles |= {at: "group" for at, name in enumerate(table.names) if names.is_person(name)}
    roles |= {at: role for role in ROLES if (at := table.find(getattr(given, role))) is not None}
    content = {at: table.content(at) for at in roles if not names.is_unnamed(table.names[at])}
    spare = [at for at in content if not roles[at]]
    keys = {
        at: roles[at] or "time"
        for at in content
        if content[at] == "times" or (roles[at] and content[at] in ("text", "numbers"))
    }
    worded = [at for at in spare if content[at] == "text"]
    for kind in sorted(spare, key=lambda at: not names.is_kind(table.names[at])):
        numeric = [at for at in spare if content[at] == "numbers" and at != kind]
        has_label = "label" in keys.values() or any(at != kind for at in worded)
        if numeric and keys and _names_sensors(table, kind, keys, has_label, wanted):
            return _spread(table, kind, keys, numeric)
    return table


def _names_sensors(
    table: Table, kind: int, keys: dict[int, str], has_label: bool, wanted: set[str]
) -> bool:
    """Machines that log in turn look the same, so a name or an id must tell the two apart."""
    name, content = table.names[kind], table.content(kind)
    has_value, has_time = any(map(names.is_value, table.names)), "time" in keys.values()
    if content != "text" and not (content == "numbers" and has_value and names.is_kind(name)):
        return False
    is_named = names.is_kind(name) or (has_label and has_value and names.may_be_kind(name))
    if wanted and not is_named:
        is_named = wanted <= {names.key(str(one)) for one in table.categories(kind)[1]}
    ids = [at for at in keys if keys[at] == "id"]
    if not (is_named or (has_label and has_time and ids)):
        return False
    turns = changes(table, [kind])
    if is_named and has_time and content == "text" and (has_label or has_value):
        # Each sensor may stamp its own times.
        if take_turns(int(turns.sum()), len(table)):
            return True
    elif not (is_named or has_value or (turns & ~changes(table, ids)).any()):
        return False
    # A coarse clock repeats its times too, but not with every value of a column each time.
    at_once = np.unique(table.codes(kind)[table.rows_like_first(keys)])
    return len(at_once) > 1 and 2 * len(at_once) > distinct(table, kind)


def _spread(table: Table, kind: int, keys: dict[int, str], numeric: list[int]) -> Table:
    codes, kinds = table.categories(kind)
    if codes.min() < 0:
        raise table.cell_error(kind, int(codes.argmin()), "is missing", "name the sensor")
    moments = _numbered(table.codes(at) for at in keys)
    # Where a coarse clock repeats a time, each sensor's rows keep their order.
    moments = _numbered([moments, _occurrences(_numbered([moments, codes]))])
    firsts = np.unique(moments, return_index=True)[1]
    values = (
        [at for at in numeric if names.is_value(table.names[at])]
        or [at for at in numeric if not determines(moments, table.codes(at))]
        or numeric
    )
    check_columns(len(kinds) * len(values), table.input_name)
    check_values(len(firsts) * len(kinds) * len(values), table.input_name)
    sensors = _numbered([codes])
    rows = np.full((len(kinds), len(firsts)), -1)
    rows[sensors, moments] = np.arange(len(table))
    spelled = kinds[codes[np.unique(sensors, return_index=True)[1]]].tolist()
    if kinds.dtype.kind == "i":
        spelled = [f"{table.names[kind]}{number}" for number in spelled]
    # A unit, say, belongs to the sensor and not to the moment.
    kept = [
        at
        for at in range(len(table.names))
        if at not in (kind, *values)
        and (at in keys or table.content(at) != "text" or not _goes_with(table, kind, at))
    ]
    columns = [take(table.columns[at], firsts) for at in kept]
    titles = [table.names[at] for at in kept]
    for at in values:
        samples = np.append(table.numbers(at), np.nan)
        columns += [pa.chunked_array([as_arrow(samples[one])]) for one in rows]
        titles += [f"{one}_{table.names[at]}" if len(values) > 1 else one for one in spelled]
    note = f"Gave each {quote(table.names[kind])} a column: {listed(spelled)}."
    return replace(
        table,
        names=titles,
        columns=columns,
        where=lambda row: table.where(firsts[row]),
        notes=[*table.notes, note],
    )


def _goes_with(table: Table, kind: int, at: int) -> bool:
    return distinct(table, at) > 1 and determines(table.codes(kind), table.codes(at))


def _numbered(columns: Iterable[Indices]) -> Indices:
    """A number for each distinct row of these codes, in order of first appearance."""
    numbers: Indices = np.zeros(1, dtype=np.int64)
    for codes in columns:
        joined = numbers * (int(codes.max()) + 1) + codes
        _, firsts, numbers = np.unique(joined, return_index=True, return_inverse=True)
    return np.argsort(np.argsort(firsts))[numbers]


def _occurrences(numbers: Indices) -> Indices:
    """How often each number has come before."""
    order = np.argsort(numbers, kind="stable")
    counts = np.empty_like(order)
    counts[order] = np.arange(len(order)) - numbers[order].searchsorted(numbers[order])
    return counts
