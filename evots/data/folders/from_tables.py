"""A part of a folder whose files are tables."""

from dataclasses import replace
from itertools import pairwise

import numpy as np

from evots.data import names
from evots.data.arranging import arrange, find_roles
from evots.data.dataset import Dataset
from evots.data.folders.joining import joined_table
from evots.data.folders.labelling import Coded, Part, painted, series_of_spans
from evots.data.formats.span_table import Timing
from evots.data.options import Request
from evots.data.recordings.captures import shared_length
from evots.data.recordings.cutting import whole_recordings
from evots.data.tables.column_values import holds_classes
from evots.data.tables.table import OUTSIDE_LABEL, Table
from evots.data.tables.times import read_times, time_column
from evots.data.text import quote


def read_tables(part: Part) -> Dataset:
    files = [member.entry.open() for member in part.members]
    table = joined_table(files, part.request, part.input_name)
    assert table.pieces is not None
    request, bounds = part.request, table.pieces.file_bounds
    if part.has_spans and not (
        request.layout and request.given.window and not request.needs_labels
    ):
        dataset = _by_spans(part, table)
    elif (labels := part.checked(_labels_of_files(part, table))) is None:
        dataset = arrange(table, *find_roles(table, request), request)
    else:
        labelled = table.with_labels(np.repeat(labels[0], np.diff(bounds)), labels[1])
        if request.layout is None:
            roles, known = find_roles(labelled, _with_label(request, OUTSIDE_LABEL))
        else:
            roles, known = find_roles(table, request)
        dataset = arrange(labelled, replace(roles, label=len(table.names)), known, request)
        if dataset.annotations:  # Of whole recordings, which each have one label throughout.
            y = np.array([one.labels[0] for one in dataset.annotations])
            dataset = replace(dataset, y=y, annotations=None)
    has_captures = len(table.pieces.bounds) > len(bounds)
    rows = shared_length(np.diff(table.pieces.bounds)) if has_captures else None
    return replace(dataset, layout=dataset.layout.replace(captures=has_captures, capture_rows=rows))


def _with_label(request: Request, label: str) -> Request:
    return replace(request, options=replace(request.options, label=label))


def _labels_of_files(part: Part, table: Table) -> Coded | None:
    """None if a column has the labels, or nothing does."""
    column = part.request.given.label
    if table.find(column) is not None or (column not in (None, "none") and not part.request.layout):
        return None
    if stated := part.fact("label"):
        return stated
    if column is None and not (part.request.layout and part.guess.labels):
        if any(names.role(name)[0] == "label" for name in table.names):
            return None
        if part.request.keeps_whole and any(map(names.is_marker, table.names)):
            return None
        if worded := _worded(table):
            if not part.guess.is_telling:
                return None
            raise ValueError(
                f"{part.input_name}: the label could be the column {quote(worded[0])} or "
                f"{part.guess.source}: pass --label {quote(worded[0])}, or --label none."
            )
    return part.guessed_labels()


def _worded(table: Table) -> list[str]:
    """The columns of repeating words that name no person."""
    return [
        name
        for at, name in enumerate(table.names)
        if not (names.role(name)[0] or names.is_person(name) or names.may_be_person(name))
        and table.content(at) == "text"
        and holds_classes(table, at)
    ]


def _by_spans(part: Part, table: Table) -> Dataset:
    assert table.pieces is not None
    request, bounds = part.request, table.pieces.file_bounds
    is_whole = request.keeps_whole or not request.given.window
    roles, known = find_roles(table, replace(_with_label(request, "none"), keeps_whole=is_whole))
    times = None if roles.time is None else read_times(table, roles.time)
    annotations = []
    for member, (start, stop) in zip(part.members, pairwise(bounds.tolist()), strict=True):
        timing = Timing(stop - start, request.options.rate or known.rate)
        if times is not None and roles.time is not None:
            first = str(table.texts(roles.time, np.array([start]))[0])
            column = time_column(table, roles.time)
            timing = replace(timing, times=times[start:stop], column=column, first=first)
        found = part.spans_of(member, timing)
        annotations.append(found if request.keeps_whole else found.take(~found.is_marker))
    numbers, labels = painted(annotations, np.diff(bounds).tolist())
    if not len(labels[1]):
        raise ValueError(f"{part.input_name}: no span is longer than one row: check their unit.")
    roles, table = replace(roles, label=len(table.names)), table.with_labels(*labels)
    if not is_whole:
        return arrange(table, roles, known, request)
    whole = whole_recordings(table, roles, known, numbers, rejoins=request.keeps_whole)
    return whole if request.keeps_whole else series_of_spans(whole)
