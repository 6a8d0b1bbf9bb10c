"""The columns of a table that hold one value for each series, such as a person's name."""

from collections.abc import Iterator

import numpy as np

from evots.data import names
from evots.data.dataset import Indices
from evots.data.tables.column_values import ENOUGH_ROWS, change_rate, first_cells
from evots.data.tables.grouping import Fact
from evots.data.tables.roles import Roles, changes, determines, take_turns
from evots.data.tables.signals import marks_trials
from evots.data.tables.table import Table


def left_out_facts(table: Table, roles: Roles, window: int | None) -> Iterator[Fact]:
    spare = roles.spare(table)
    runs = names.numbered_runs({at: table.names[at] for at in spare})
    samples = {at for run in runs.values() for at in run}
    for at in spare:
        name, content = table.names[at], table.content(at)
        is_other = names.role(name)[0] in ("time", "label") or names.is_part_of_time(name)
        if is_other or names.is_measured(name) or names.is_unnamed(name) or at in samples:
            continue
        if content in ("text", "numbers") and len(rows := _series_rows(table, roles, at, window)):
            codes = table.categories(at)[0][rows]
            classes = 0 * codes if roles.label is None else table.categories(roles.label)[0][rows]
            yield Fact(at, name, content == "text", codes, classes)


def _series_rows(table: Table, roles: Roles, at: int, window: int | None) -> Indices:
    """A row of each series, or none if the column does not hold still within them."""
    rows = np.arange(0, len(table), window or 1)
    if names.is_person(table.names[at]):  # The name is trusted, so a row of each person will do.
        return np.append(0, np.flatnonzero(changes(table, [at])) + 1)
    if roles.kind == "wide":
        return rows
    if roles.id is None:
        return rows if _lasts(table, roles, at, window or 1) else rows[:0]
    ids, breaks = table.categories(roles.id)[0], changes(table, [roles.id])
    cells = first_cells(table, at)
    head = np.unique(cells, return_inverse=True)[1]
    if take_turns(int(np.count_nonzero(breaks)), len(table)):
        is_fact = determines(ids[: len(head)], head) and determines(ids, table.categories(at)[0])
        return np.sort(np.unique(ids, return_index=True)[1]) if is_fact else rows[:0]
    if np.diff(head)[~breaks[: len(head) - 1]].any() or changes(table, [at])[~breaks].any():
        return rows[:0]
    firsts = np.append(0, np.flatnonzero(breaks) + 1)
    # Trials may be numbered anew for each person. So they are for each sensor, in a stacked table.
    may_be_sensor = len(roles.signals) == 1 and not names.may_be_person(table.names[at])
    if may_be_sensor and roles.label is not None:
        codes, classes = (table.categories(one)[0][firsts] for one in (at, roles.label))
        if determines(ids[firsts], classes) and not determines(ids[firsts], codes):
            return rows[:0]
    return rows if window else firsts


def _lasts(table: Table, roles: Roles, at: int, window: int) -> bool:
    """Whether a column of a recording holds for as long as a person would."""
    if change_rate(table, at) > 1 / ENOUGH_ROWS:
        return False
    if names.may_be_person(table.names[at]):
        return True
    is_text, breaks = table.content(at) == "text", changes(table, [roles.label])
    # Numbers that change far more often than the label are a coarse clock.
    if not is_text and np.count_nonzero(changes(table, [at])) > 2 * np.count_nonzero(breaks):
        return False
    return marks_trials(table.categories(at)[0], breaks, window, is_name=is_text)
