"""Cut a table that is a recording into windows, or only at its breaks."""

from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from evots.data.dataset import Annotations, Dataset, Floats, Indices, Spans
from evots.data.layout import Layout
from evots.data.limits import check_values
from evots.data.recordings.notes import note_gaps, note_undecided, note_unlabelled
from evots.data.recordings.stretches import Stretches
from evots.data.recordings.timekeeping import ChangingRateError, Timekeeper
from evots.data.tables.column_values import ENOUGH_ROWS
from evots.data.tables.gathering import as_dataset, gather, in_order_of_appearance, rows_at
from evots.data.tables.pieces import files_at, own_rows
from evots.data.tables.roles import Roles, series_changes, series_keys, take_turns
from evots.data.tables.table import Table
from evots.data.tables.times import read_times, time_column
from evots.data.text import listed
from evots.data.windows import Timeline, have_samples, hold_to_the_end, run_bounds, window_starts


@dataclass(frozen=True, eq=False)
class _Recordings:
    """A table's rows in `order`, as unbroken recordings. `breaks[i]` ends one at row `i`."""

    order: Any
    breaks: NDArray[np.bool_]
    timeline: Timeline
    keeper: Timekeeper | None


def cut_recording(table: Table, roles: Roles, known: Layout) -> Dataset:
    """To train on, each window lies within one label. For a model, labels never move a window."""
    window = known.window or len(table)
    step = known.step or window
    recordings = _find_recordings(table, roles, known, window)
    order, timeline = recordings.order, recordings.timeline
    bounds = unbroken = run_bounds(recordings.breaks)
    stretches = None if roles.label is None else _stretches(table, roles.label, recordings)
    if stretches and not known.is_trained:
        bounds = stretches.bounds
        _check_every_class_fits(table, stretches, timeline, window)
    if not len(positions := window_starts(timeline.positions(bounds), window, step)):
        raise ValueError(
            f"{table.input_name} has no window of {window:,} rows: its longest stretch without a "
            f"break in time or a change of id has {np.diff(timeline.positions(bounds)).max():,}. "
            + (
                "Give it more rows."
                if known.is_trained
                else "Pass a smaller --window, or --time none."
            )
        )
    # The row that gives each window its label.
    typical = timeline.rows(positions)
    if known.is_trained:
        stops = timeline.rows(positions + window)
        note_undecided(table, order, unbroken, stops)
        typical = stretches.typical_rows(typical, stops) if stretches else typical
    if stretches:
        kept = stretches.label_at(typical) >= 0
        note_unlabelled(table, stretches, kept, known)
        positions, typical = positions[kept], typical[kept]
    X = _windows(table, roles, recordings, positions, window)
    if not known.is_trained and not (kept := have_samples(X)).all():
        table.notes.append(f"Left out {np.count_nonzero(~kept):,} window(s) without samples.")
        X, positions, typical = X[kept], positions[kept], typical[kept]
    table.notes.append(
        f"Cut {listed(roles.channel_names)} into {len(X):,} windows "
        f"of {window} rows, one every {step}."
    )
    X = X[:, 0] if len(roles.signals) == 1 else X
    fields = {"window": window, "step": step, "length": window}
    dataset = as_dataset(table, roles, X, rows_at(order, typical), **fields)
    starts, stops = timeline.rows(positions), timeline.rows(positions + window)
    spans = _spans(table, roles, recordings, starts, stops, positions)
    unseen = stretches.unseen(starts, stops, typical, order, table.pieces) if stretches else ()
    if not known.is_trained and (empty := [str(part.label) for part in unseen if part.share == 1]):
        raise ValueError(
            f"{table.input_name}: the windows labelled {listed(empty)} have no samples: fill them "
            "in, or empty those labels."
        )
    dataset = replace(_timed(dataset, recordings.keeper), spans=spans, unseen=unseen)
    return replace(dataset, notes=(*dataset.notes, *dataset.describe_unseen()))


def whole_recordings(
    table: Table, roles: Roles, known: Layout, parts: Indices | None = None, rejoins: bool = False
) -> Dataset:
    """Each unbroken recording as a series, with its labelled stretches as annotations.

    A stretch also ends where `parts`, a number for each row, changes. If it `rejoins`, a part
    that others interrupt is still one annotation.
    """
    recordings = _find_recordings(table, roles, known, known.window or ENOUGH_ROWS)
    order, timeline, bounds = recordings.order, recordings.timeline, run_bounds(recordings.breaks)
    edges = timeline.positions(bounds)
    signal = timeline.filled(table.matrix(roles.signals)[:, order], np.nan)
    X = [one[0] if len(one) == 1 else one for one in np.split(signal, edges[1:-1], axis=1)]
    annotations = None
    if roles.label is not None:
        stretches = _stretches(table, roles.label, recordings, parts)
        kept = np.flatnonzero(stretches.labels >= 0)
        starts = timeline.positions(stretches.bounds[kept])
        stops = timeline.positions(stretches.bounds[kept + 1] - 1) + 1
        if rejoins and parts is not None:
            numbers = parts[rows_at(order, stretches.bounds[kept])]
            keys = [edges.searchsorted(starts, "right"), numbers]
            _, heads, members = np.unique(keys, axis=1, return_index=True, return_inverse=True)
            np.maximum.at(stops, heads[members.ravel()], stops.copy())
            kept, starts, stops = (values[np.sort(heads)] for values in (kept, starts, stops))
        labels, firsts = stretches.classes[stretches.labels[kept]], starts.searchsorted(edges)
        annotations = tuple(
            Annotations(starts[begin:end] - edge, stops[begin:end] - edge, labels[begin:end])
            for begin, end, edge in zip(firsts, firsts[1:], edges, strict=False)
        )
    dataset = as_dataset(table, replace(roles, label=None), X, rows_at(order, bounds[:-1]))
    dataset = replace(
        dataset,
        layout=roles.layout(table, window=known.window, step=known.step, length=known.window),
        spans=_spans(table, roles, recordings, bounds[:-1], bounds[1:], edges[:-1]),
        annotations=annotations,
        locators=tuple(partial(_locate, table, roles, recordings, edge) for edge in edges[:-1]),
    )
    return _timed(dataset, recordings.keeper)


def _locate(
    table: Table, roles: Roles, recordings: _Recordings, edge: int, starts: Indices, stops: Indices
) -> Spans:
    rows = recordings.timeline.rows
    return _spans(table, roles, recordings, rows(edge + starts), rows(edge + stops), edge + starts)


def measured_rate(table: Table, roles: Roles) -> float | None:
    """The rate that a recording's times show."""
    keeper = _find_recordings(replace(table, notes=[]), roles, Layout(), 0).keeper
    return keeper.rate if keeper else None


def _spans(
    table: Table, roles: Roles, recordings: _Recordings, starts: Indices, stops: Indices,
    positions: Indices,
) -> Spans:  # fmt: skip
    firsts, lasts = rows_at(recordings.order, starts), rows_at(recordings.order, stops - 1)
    times = [] if roles.time is None else [table.texts(roles.time, at) for at in (firsts, lasts)]
    numbers = np.flatnonzero(recordings.breaks).searchsorted(starts)
    rows = own_rows(table.pieces, firsts), own_rows(table.pieces, lasts) + 1
    return Spans(*rows, positions, numbers, *times)


def with_rate(
    dataset: Dataset,
    table: Table,
    time: int | None,
    times: Floats | None,
    within: NDArray[np.bool_],
    order: Any,
    known: Layout,
) -> Dataset:
    """Series with a row per sample, with the rate that their times show.

    `within` marks the rows, in `order`, that are of the same series as the row before.
    """
    if time is None or times is None:
        return dataset
    intervals = _intervals(times, order, ~within)
    # A coarse clock repeats its times too, but then the rows are already in order.
    if not isinstance(order, slice) and (repeated := intervals == 0).any():
        fix = "give each series its own --id, or pass --group if ids repeat between subjects"
        raise table.cell_error(time, order[repeated.argmax() + 1], "occurs twice in a series", fix)
    keeper = _keeper(table, time, order, known)
    try:
        keeper.take_all(intervals)
    except ChangingRateError:
        # As when each series is stretched to the same length: they are whole all the same.
        note = "The series differ in their sampling rate, so new data may have any."
        return replace(dataset, notes=(*dataset.notes, note))
    if gaps := np.count_nonzero(keeper.losses(intervals, 0)[1]):
        note = (
            f"The time jumps at {gaps:,} place(s) inside series; "
            "the samples were taken as evenly spaced."
        )
        dataset = replace(dataset, notes=(*dataset.notes, note))
    return _timed(dataset, keeper)


def _find_recordings(table: Table, roles: Roles, known: Layout, window: int) -> _Recordings:
    breaks = series_changes(table, roles)
    order: Any = slice(None)
    if roles.id is not None or roles.group is not None:
        keys = series_keys(table, roles)
        if take_turns(int(np.count_nonzero(breaks)), len(table)):
            order = np.argsort(in_order_of_appearance(keys), kind="stable")
            breaks = np.diff(keys[order]) != 0
    if roles.time is None:
        return _Recordings(order, breaks, Timeline(), None)
    intervals = _intervals(read_times(table, roles.time), order, breaks)
    keeper = _keeper(table, roles.time, order, known)
    keeper.take_all(intervals)
    lost_before, gaps = keeper.losses(intervals, window)
    note_gaps(table, roles.time, order, lost_before, gaps)
    return _Recordings(order, breaks | gaps, Timeline(lost_before), keeper)


def _stretches(
    table: Table, label: int, recordings: _Recordings, parts: Indices | None = None
) -> Stretches:
    codes, classes = table.categories(label)
    labels = codes[recordings.order]
    parts = labels if parts is None else parts[recordings.order]
    bounds = run_bounds(recordings.breaks | (parts[1:] != parts[:-1]))
    return Stretches(bounds, labels[bounds[:-1]], classes)


def _intervals(times: Floats, order: Any, breaks: NDArray[np.bool_]) -> Floats:
    intervals: Floats = np.diff(times[order])
    intervals[breaks] = np.nan
    return intervals


def _keeper(table: Table, time: int, order: Any, known: Layout) -> Timekeeper:
    def row(at: int) -> int:
        return int(own_rows(table.pieces, rows_at(order, at)))

    def file(at: int) -> str:
        return str(files_at(table.pieces, rows_at(order, at)))

    column = time_column(table, time)
    return Timekeeper(known, column, table.input_name, row, file if table.pieces else None)


def _timed(dataset: Dataset, keeper: Timekeeper | None) -> Dataset:
    if keeper is None or (clock := keeper.clock) is None:
        return dataset
    layout = dataset.layout.replace(
        interval=clock.interval,
        max_interval=clock.max_interval,
        rate=keeper.rate,
        counts_steps=clock.counts_steps,
    )
    return replace(dataset, layout=layout, rate=keeper.rate)


def _windows(
    table: Table, roles: Roles, recordings: _Recordings, positions: Indices, window: int
) -> Floats:
    order, timeline = recordings.order, recordings.timeline
    check_values(
        len(positions) * len(roles.signals) * window, table.input_name, "pass a larger --step"
    )
    if not len(timeline.lost):
        X = gather(table, roles, order, positions, window)
    else:
        check_values(len(table) + len(timeline.lost), table.input_name)
        rows = timeline.filled(np.arange(len(table))[order], -1)
        X = gather(table, roles, rows, positions, window)
        np.copyto(X, np.nan, where=sliding_window_view(rows < 0, window)[positions, None])
    hold_to_the_end(X)
    return X


def _check_every_class_fits(
    table: Table, stretches: Stretches, timeline: Timeline, window: int
) -> None:
    classes, labelled = stretches.classes, stretches.labels >= 0
    longest = np.zeros(len(classes), dtype=np.intp)
    lengths = np.diff(timeline.positions(stretches.bounds))
    np.maximum.at(longest, stretches.labels[labelled], lengths[labelled])
    if (most := longest.min()) < window:
        raise ValueError(
            f"{table.input_name}: no window of {window:,} rows would be labelled "
            f"{listed(map(str, classes[longest < window]))}, since the longest unbroken stretch of "
            f"{listed([str(classes[longest.argmin()])])} has {most:,}: pass --window {most} or "
            "less to keep every class, or empty the labels that are no class. For short events, "
            "pass --events or --epochs."
        )
