"""Cut a table that is a recording into windows."""

from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from evots.data.dataset import Dataset, Floats, Indices, Spans
from evots.data.gathering import gather, in_order_of_appearance, rows_at, with_facts_of
from evots.data.layout import Layout
from evots.data.limits import check_values
from evots.data.roles import Roles, changes, series_keys, take_turns
from evots.data.table import Table
from evots.data.text import listed
from evots.data.times import SAMPLED_INTERVALS, are_gaps, check_rate, read_times, usual_interval
from evots.data.windows import have_samples, hold_to_the_end, run_bounds, window_starts


def cut_recording(table: Table, roles: Roles, known: Layout) -> Dataset:
    window = known.window or len(table)
    step = known.step or window
    breaks = changes(table, [roles.id, roles.group])
    order: Any = slice(None)
    if roles.id is not None or roles.group is not None:
        keys = series_keys(table, roles)
        if take_turns(int(np.count_nonzero(breaks)), len(table)):
            order = np.argsort(in_order_of_appearance(keys), kind="stable")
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
    recordings = run_bounds(breaks)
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
    X = gather(table, roles, order, starts, window)
    hold_to_the_end(X)
    if not (filled := have_samples(X)).all():
        table.notes.append(f"Left out {np.count_nonzero(~filled):,} window(s) without samples.")
        X, starts = X[filled], starts[filled]
    table.notes.append(
        f"Cut {listed(roles.channel_names)} into {len(X):,} windows "
        f"of {window} rows, one every {step}."
    )
    firsts, lasts = rows_at(order, starts), rows_at(order, starts + window - 1)
    times = [] if roles.time is None else [table.texts(roles.time, at) for at in (firsts, lasts)]
    dataset = with_facts_of(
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
    numbers = recordings.searchsorted(starts, "right") - 1
    return replace(dataset, spans=Spans(firsts, lasts + 1, starts, numbers, *times))


def _note_unused_labels(table: Table, position: int, labels: Indices, starts: Indices) -> None:
    if unlabelled := np.count_nonzero(labels < 0):
        table.notes.append(f"Left out {unlabelled:,} row(s) without a label.")
    lost = np.delete(table.categories(position)[1], labels[starts])
    if len(lost):
        table.notes.append(
            f"No window is labelled {listed(map(str, lost))}: "
            "its stretches are shorter than --window."
        )


def with_rate(
    dataset: Dataset,
    table: Table,
    time: int | None,
    times: Floats | None,
    within: NDArray[np.bool_],
    order: Any,
    known: Layout,
) -> Dataset:
    """Series with a row per sample, once their times are checked.

    `within` marks the rows, in `order`, that are of the same series as the row before.
    """
    if time is None or times is None:
        return dataset
    intervals = np.diff(times[order])
    # A coarse clock repeats its times too, but then the rows are already in order.
    if not isinstance(order, slice) and (repeated := within & (intervals == 0)).any():
        fix = "give each series its own --id, or pass --group if ids repeat between subjects"
        raise table.cell_error(time, order[repeated.argmax() + 1], "occurs twice in a series", fix)
    longest = usual_interval(
        np.where(within[:SAMPLED_INTERVALS], intervals[:SAMPLED_INTERVALS], 0)
    )[1]
    if gaps := np.count_nonzero(within & are_gaps(intervals, longest)):
        note = (
            f"The time jumps at {gaps:,} place(s) inside series; "
            "the samples were taken as evenly spaced."
        )
        return replace(dataset, notes=(*dataset.notes, note))
    return dataset
