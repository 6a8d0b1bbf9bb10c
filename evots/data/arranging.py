"""Give a table's columns their roles, and turn it into series."""

from dataclasses import replace
from typing import Any

import numpy as np

from evots.data import names
from evots.data.dataset import Dataset, Floats, public_form
from evots.data.labels import check_not_continuous, check_one_spelling
from evots.data.layout import Layout
from evots.data.limits import check_values
from evots.data.options import Request
from evots.data.recordings.cutting import cut_recording, measured_rate, whole_recordings, with_rate
from evots.data.tables.column_values import ENOUGH_ROWS
from evots.data.tables.gathering import as_dataset, gather, in_order_of_appearance, rows_at
from evots.data.tables.inference import infer_roles
from evots.data.tables.matching import match_roles
from evots.data.tables.roles import Roles, series_keys
from evots.data.tables.table import Table
from evots.data.tables.threads import in_shares
from evots.data.tables.times import read_times
from evots.data.text import listed, quote
from evots.data.windows import run_bounds

_COLUMNS_AT_ONCE = 32


def find_roles(table: Table, request: Request) -> tuple[Roles, Layout]:
    """The columns' roles, and the layout that is known: a model's, or else only the windows."""
    if (layout := request.layout) is not None:
        like = layout.replace(window=layout.window or 1) if request.keeps_whole else layout
        roles = match_roles(table, like, request.channel_names)
        if request.keeps_whole and request.needs_labels and roles.label is None:
            roles = replace(roles, label=_spare_label(table, roles))
        return roles, layout
    options, rate = request.options, None
    has_label = options.label or any(names.role(name)[0] == "label" for name in table.names)
    if request.keeps_whole and not has_label:
        markers = (name for name in table.names if names.is_marker(name))
        options = replace(options, label=next(markers, None))
        if options.label is not None:
            note = f"Took column {quote(options.label)} as the label; --label changes that."
            table.notes.append(note)
    if options.is_timed and not options.rate:
        trial = replace(table, notes=[])
        rate = measured_rate(trial, infer_roles(trial, replace(options, window=ENOUGH_ROWS)))
    known = options.windows(rate, table.input_name)
    window = known.window or (ENOUGH_ROWS if request.keeps_whole else None)
    return infer_roles(table, replace(options, window=window), for_training=True), known


def _spare_label(table: Table, roles: Roles) -> int | None:
    """New recordings may mark their events in a column that the training's did not have."""
    named = (
        at
        for at in roles.spare(table)
        if names.is_marker(table.names[at]) or names.role(table.names[at])[0] == "label"
    )
    return next(named, None)


def arrange(table: Table, roles: Roles, known: Layout, request: Request) -> Dataset:
    """`known` gives the window and, for a trained model, the sampling interval.

    Unless the request needs labels, the label column neither shapes the series nor causes an
    error, and a series may have no samples.
    """
    need_labels = request.needs_labels
    if roles.label is not None:
        codes, classes = table.categories(roles.label)
        # In a whole recording, an empty column says that nothing happened.
        may_be_empty = request.keeps_whole and not request.cuts_epochs
        if not (len(classes) or may_be_empty) or not (
            need_labels or (roles.kind != "recording" and codes.min() >= 0)
        ):
            roles = replace(roles, label=None)
        elif need_labels:
            check_not_continuous(classes, len(table), table.input_name)
            check_one_spelling(codes, classes, table.where)
    if roles.kind in ("series", "wide"):
        if (
            not need_labels
            and roles.group is not None
            and table.categories(roles.group)[0].min() < 0
        ):
            roles = replace(roles, group=None)
        return _row_per_series(table, roles, need_labels)
    for position in () if known.is_trained else roles.signals:
        if table.content(position) == "nothing":
            raise ValueError(
                f"{table.input_name}: the channel {quote(table.names[position])} has no values: "
                "fill it in."
            )
    if request.keeps_whole:
        return whole_recordings(table, roles, known)
    if roles.kind == "long":
        return _row_per_sample(table, roles, known, need_labels)
    return cut_recording(table, roles, known)


def _row_per_series(table: Table, roles: Roles, need_labels: bool) -> Dataset:
    series_keys(table, roles)  # Refuses a missing id or group.
    count = len(roles.channel_names)
    series = _rows_of(table, roles.signals).reshape(len(table), count, -1)
    length = series.shape[2]
    first, last = (quote(table.names[roles.signals[end]]) for end in (0, -1))
    channels = f"{count} channels of " * (count > 1)
    table.notes.append(
        f"Read a series a row: {channels}{length} samples, in columns {first} to {last}."
    )
    X = public_form(series, table.where if need_labels else None)
    return as_dataset(table, roles, X, np.arange(len(table)), length=length)


def _rows_of(table: Table, positions: list[int]) -> Floats:
    """The columns as `(rows, columns)`, turned a few at a time to save a second full copy."""
    check_values(len(table) * len(positions), table.input_name)
    rows = np.empty((len(table), len(positions)))

    def copy(columns: range) -> None:
        scratch = np.empty((min(_COLUMNS_AT_ONCE, len(columns)), len(table)))
        for begin in columns[::_COLUMNS_AT_ONCE]:
            stop = min(begin + _COLUMNS_AT_ONCE, columns.stop)
            for position, out in zip(positions[begin:stop], scratch, strict=False):
                table.numbers(position, out)
            rows[:, begin:stop] = scratch[: stop - begin].T

    in_shares(copy, len(positions), rows.size)
    return rows


def _row_per_sample(table: Table, roles: Roles, known: Layout, need_labels: bool) -> Dataset:
    keys = series_keys(table, roles)
    times = None if roles.time is None else read_times(table, roles.time)
    order: Any = slice(None)
    within = keys[1:] == keys[:-1]
    bounds = run_bounds(~within)
    scattered = len(np.unique(keys[bounds[:-1]])) < len(bounds) - 1
    if scattered or (times is not None and (within & (times[1:] < times[:-1])).any()):
        keys = in_order_of_appearance(keys)
        order = np.lexsort((keys,) if times is None else (times, keys))
        within = np.diff(keys[order]) == 0
        bounds = run_bounds(~within)
    if roles.label is not None:
        labels = table.categories(roles.label)[0][order]
        if (mixed := within & (labels[1:] != labels[:-1])).any():
            if need_labels:
                raise table.cell_error(
                    roles.label,
                    rows_at(order, mixed.argmax() + 1),
                    "differs from the label of the series' earlier rows",
                    "give each series its own --id and one label, or cut it up with --window",
                )
            roles = replace(roles, label=None)
    lengths, firsts = np.diff(bounds), rows_at(order, bounds[:-1])
    series: Any
    if lengths.min() == lengths.max():
        series = gather(table, roles, order, bounds[:-1], lengths[0])
    else:
        series = np.split(table.matrix(roles.signals)[:, order], bounds[1:-1], axis=1)
    table.notes.append(
        f"Read a sample a row: {len(lengths):,} series of {listed(roles.channel_names)}."
    )
    X = public_form(series, (lambda index: table.where(firsts[index])) if need_labels else None)
    dataset = as_dataset(table, roles, X, firsts, length=int(lengths.max()))
    return with_rate(dataset, table, roles.time, times, within, order, known)
