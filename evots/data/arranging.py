"""Turn a table whose columns have roles into series."""

from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from evots.data.dataset import Dataset, Floats, Indices, Spans, public_form
from evots.data.labels import check_not_continuous, check_one_spelling, every_label
from evots.data.layout import Layout
from evots.data.limits import check_values
from evots.data.roles import Roles, changes, series_keys, take_turns, values_at
from evots.data.table import Table
from evots.data.text import listed, quote
from evots.data.threads import in_shares
from evots.data.times import SAMPLED_INTERVALS, are_gaps, check_rate, read_times, usual_interval
from evots.data.windows import cut, have_samples, hold_to_the_end, run_bounds, window_starts

_COLUMNS_AT_ONCE = 32


def arrange(table: Table, roles: Roles, known: Layout, need_labels: bool) -> Dataset:
    """`known` gives the window and, for a trained model, the sampling interval.

    Unless `need_labels`, the label column neither shapes the series nor causes an error.
    """
    if roles.label is not None:
        codes, classes = table.categories(roles.label)
        if not len(classes) or not (
            need_labels or (roles.kind != "recording" and codes.min() >= 0)
        ):
            roles = replace(roles, label=None)
        elif need_labels:
            check_not_continuous(classes, len(table), table.origin)
            check_one_spelling(codes, classes, table.where)
    if roles.kind in ("series", "wide"):
        return _row_per_series(table, roles)
    for position in roles.signals:
        if table.content(position) == "nothing":
            raise ValueError(
                f"{table.origin}: the channel {quote(table.names[position])} has no values: "
                "fill it in."
            )
    if roles.kind == "long":
        return _row_per_sample(table, roles, need_labels)
    return _recording(table, roles, known)


def _dataset(table: Table, roles: Roles, X: Any, rows: Indices, **facts: Any) -> Dataset:
    """The series `X`, each with the label, id and group of its first row."""
    y = None
    if roles.label is not None:
        codes, classes = table.categories(roles.label)
        y = every_label(codes[rows], classes, lambda index: table.where(rows[index]))
    ids, groups = values_at(table, roles.id, rows), values_at(table, roles.group, rows)
    layout = roles.layout(table, **facts)
    return Dataset(X, y, roles.channel_names, tuple(table.notes), ids, groups, layout=layout)


def _row_per_series(table: Table, roles: Roles) -> Dataset:
    series_keys(table, roles)  # Refuses a missing id or group.
    count = len(roles.channel_names)
    series = _rows_of(table, roles.signals).reshape(len(table), count, -1)
    length = series.shape[2]
    first, last = (quote(table.names[roles.signals[end]]) for end in (0, -1))
    channels = f"{count} channels of " * (count > 1)
    table.notes.append(
        f"Read a series a row: {channels}{length} samples, in columns {first} to {last}."
    )
    X = public_form(series, table.where)
    return _dataset(table, roles, X, np.arange(len(table)), length=length)


def _rows_of(table: Table, positions: list[int]) -> Floats:
    """The columns as `(rows, columns)`, turned a few at a time to save a second full copy."""
    check_values(len(table) * len(positions), table.origin)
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


def _in_order_of_appearance(keys: Indices) -> Indices:
    """Keys that sort as the series first appear."""
    bounds = run_bounds(keys[1:] != keys[:-1])
    _, first, inverse = np.unique(keys[bounds[:-1]], return_index=True, return_inverse=True)
    return np.repeat(first[inverse], np.diff(bounds))


def _row_per_sample(table: Table, roles: Roles, need_labels: bool) -> Dataset:
    keys = series_keys(table, roles)
    times = None if roles.time is None else read_times(table, roles.time)
    order: Any = slice(None)
    within = keys[1:] == keys[:-1]
    bounds = run_bounds(~within)
    scattered = len(np.unique(keys[bounds[:-1]])) < len(bounds) - 1
    if scattered or (times is not None and (within & (times[1:] < times[:-1])).any()):
        keys = _in_order_of_appearance(keys)
        order = np.lexsort((keys,) if times is None else (times, keys))
        within = np.diff(keys[order]) == 0
        bounds = run_bounds(~within)
    if roles.label is not None:
        labels = table.categories(roles.label)[0][order]
        if (mixed := within & (labels[1:] != labels[:-1])).any():
            if need_labels:
                raise table.cell_error(
                    roles.label,
                    _rows(order, mixed.argmax() + 1),
                    "differs from the label of the series' earlier rows",
                    "give each series its own --id and one label, or cut it up with --window",
                )
            roles = replace(roles, label=None)
    if times is not None and roles.time is not None:
        _check_spacing(table, roles.time, times, within, order)
    lengths, firsts = np.diff(bounds), _rows(order, bounds[:-1])
    series: Any
    if lengths.min() == lengths.max():
        series = _gather(table, roles, order, bounds[:-1], lengths[0])
    else:
        series = np.split(table.matrix(roles.signals)[:, order], bounds[1:-1], axis=1)
    table.notes.append(
        f"Read a sample a row: {len(lengths):,} series of {listed(roles.channel_names)}."
    )
    X = public_form(series, lambda index: table.where(firsts[index]))
    return _dataset(table, roles, X, firsts, length=int(lengths.max()))


def _rows(order: Any, positions: Any) -> Any:
    """The table's rows at `positions` in `order`, which is a slice if nothing had to move."""
    return positions if isinstance(order, slice) else order[positions]


def _check_spacing(
    table: Table, time: int, times: Floats, within: NDArray[np.bool_], order: Any
) -> None:
    intervals = np.diff(times[order])
    # A coarse clock repeats its times too, but then the rows are already in order.
    if not isinstance(order, slice) and (repeated := within & (intervals == 0)).any():
        fix = "give each series its own --id, or pass --group if ids repeat between subjects"
        raise table.cell_error(time, order[repeated.argmax() + 1], "occurs twice in a series", fix)
    longest = usual_interval(
        np.where(within[:SAMPLED_INTERVALS], intervals[:SAMPLED_INTERVALS], 0)
    )[1]
    if gaps := np.count_nonzero(within & are_gaps(intervals, longest)):
        table.notes.append(
            f"The time jumps at {gaps:,} place(s) inside series; "
            "the samples were taken as evenly spaced."
        )


def _gather(table: Table, roles: Roles, order: Any, starts: Indices, length: int) -> Floats:
    """The stretches of `length` rows from each start, as `(series, channels, time)`."""
    check_values(len(table) * len(roles.signals), table.origin)
    X = np.empty((len(starts), len(roles.signals), length))

    def copy(channels: range) -> None:
        scratch = np.empty(len(table))
        for channel in channels:
            cut(table.numbers(roles.signals[channel], scratch)[order], starts, X[:, channel])

    in_shares(copy, len(roles.signals), X.size)
    return X


def _recording(table: Table, roles: Roles, known: Layout) -> Dataset:
    window = known.window or len(table)
    step = known.step or window
    breaks = changes(table, [roles.id, roles.group])
    order: Any = slice(None)
    if roles.id is not None or roles.group is not None:
        keys = series_keys(table, roles)
        if take_turns(int(np.count_nonzero(breaks)), len(table)):
            order = np.argsort(_in_order_of_appearance(keys), kind="stable")
            breaks = np.diff(keys[order]) != 0
    interval, max_interval = known.interval, known.max_interval
    if roles.time is not None:
        intervals = np.diff(read_times(table, roles.time)[order])
        inside = intervals[~breaks] if breaks.any() else intervals
        check_rate(inside, known, table.origin)
        if max_interval is None:
            interval, max_interval = usual_interval(inside)
        gaps = are_gaps(intervals, max_interval)
        if count := np.count_nonzero(gaps & ~breaks):
            table.notes.append(f"Found {count:,} gap(s) in time; no window crosses one.")
        breaks |= gaps
    if roles.label is not None:
        labels = table.categories(roles.label)[0][order]
        breaks |= labels[1:] != labels[:-1]
    bounds = run_bounds(breaks)
    starts = window_starts(bounds, window, step)
    if roles.label is not None:
        starts = starts[labels[starts] >= 0]
        _note_unused_labels(table, roles.label, labels, starts)
    if not len(starts):
        raise ValueError(
            f"{table.origin} has no window of {window:,} rows: its longest stretch without a gap "
            f"in time or a change of label or id has {np.diff(bounds).max():,}. "
            + ("Give it more rows." if known.length else "Pass a smaller --window, or --time none.")
        )
    check_values(len(starts) * len(roles.signals) * window, table.origin, "pass a larger --step")
    X = _gather(table, roles, order, starts, window)
    hold_to_the_end(X)
    if not (filled := have_samples(X)).all():
        table.notes.append(f"Left out {np.count_nonzero(~filled):,} window(s) without samples.")
        X, starts = X[filled], starts[filled]
    table.notes.append(
        f"Cut {listed(roles.channel_names)} into {len(X):,} windows "
        f"of {window} rows, one every {step}."
    )
    firsts, lasts = _rows(order, starts), _rows(order, starts + window - 1)
    times = [] if roles.time is None else [table.texts(roles.time, at) for at in (firsts, lasts)]
    dataset = _dataset(
        table,
        roles,
        X[:, 0] if len(roles.signals) == 1 else X,
        firsts,
        window=window,
        step=step,
        length=window,
        interval=interval,
        max_interval=max_interval,
    )
    return replace(dataset, spans=Spans(firsts, lasts + 1, starts, *times))


def _note_unused_labels(table: Table, position: int, labels: Indices, starts: Indices) -> None:
    if unlabelled := np.count_nonzero(labels < 0):
        table.notes.append(f"Left out {unlabelled:,} row(s) without a label.")
    lost = np.delete(table.categories(position)[1], labels[starts])
    if len(lost):
        table.notes.append(
            f"No window is labelled {listed(map(str, lost))}: "
            "its stretches are shorter than --window."
        )
