"""Where series come from: a person, a trial or a recording, whose quirks they all share."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from evots.data.copies import chains
from evots.data.dataset import Dataset, Indices, Spans
from evots.data.names import is_person
from evots.data.text import quote


@dataclass(frozen=True, eq=False)
class Origins:
    """`numbers` has each series' origin, from 0. `noun` is what one is, and `column` names it."""

    numbers: Indices
    noun: str
    column: str | None = None
    is_group: bool = False

    def __len__(self) -> int:
        return int(self.numbers.max()) + 1

    def named(self, count: int) -> str:
        """Such as: person, people, or recordings ('session')."""
        if self.noun == "person":
            return "person" if count == 1 else "people"
        column = "" if self.column is None else f" ({quote(self.column)})"
        column += " of overlapping series" * (self.noun == "chain")
        return f"{self.noun}{'s' * (count != 1)}{column}"

    def unseen(self, count: int) -> str:
        """Such as: 4 people who were not in the fit."""
        which, were = "who" if self.noun == "person" else "that", "was" if count == 1 else "were"
        return f"{count} {self.named(count)} {which} {were} not in the fit"


def find_origins(dataset: Dataset) -> Origins | None:
    """The widest of groups, ids, files, recordings and chains of which the data has several."""
    layout, spans = dataset.layout, dataset.spans
    if dataset.groups is not None and (groups := _numbered(dataset.groups)).any():
        noun = "person" if is_person(layout.group or "") else "group"
        return Origins(groups, noun, layout.group, is_group=True)
    if (files := _files(dataset)) is not None:
        return Origins(files, "file")
    if dataset.ids is not None and (ids := _numbered(dataset.ids)).any():
        if spans is not None:
            return Origins(ids, "recording", layout.id)
        if ids.max() + 1 < len(ids):
            return Origins(ids, "id", layout.id)
    if spans is not None and (sittings := _sittings(spans, dataset.files)).any():
        return Origins(sittings, "recording")
    if spans is None and dataset.y is not None and isinstance(dataset.X, np.ndarray):
        numbers = chains(dataset.X, _numbered(dataset.y))
        return None if numbers is None else Origins(numbers, "chain")
    return None


def _numbered(values: NDArray[Any]) -> Indices:
    return np.unique(values, return_inverse=True)[1]


def _files(dataset: Dataset) -> Indices | None:
    """The files, if they hold several series each, and most classes are in more than one."""
    if dataset.files is None or (files := _numbered(dataset.files)).max() + 1 == len(files):
        return None
    if dataset.ids is not None and 0 < _numbered(dataset.ids).max() < files.max():
        return None
    classes = 0 * files if dataset.y is None else _numbered(dataset.y)
    homes = np.bincount(np.unique([classes, files], axis=1)[0])
    return files if 2 * np.count_nonzero(homes > 1) > len(homes) else None


def _sittings(spans: Spans, files: NDArray[Any] | None) -> Indices:
    """The recordings, joined where the clock runs on after a pause that is shorter than they are.

    A logger that drops out for a moment is still at the same sitting, with the same drift.
    """
    recordings = _numbered(spans.recordings)
    if spans.start_times is None or spans.end_times is None or not recordings.any():
        return recordings
    from evots.data.tables.times import parse_times  # pyarrow is slow to import

    order = np.lexsort((spans.positions, recordings))
    firsts = np.unique(recordings[order], return_index=True)[1]
    ends = spans.start_times[order[firsts]], spans.end_times[order[np.roll(firsts, -1) - 1]]
    steps = np.diff(parse_times(np.column_stack(ends).ravel()))
    lengths, pauses = steps[::2], steps[1::2]
    is_apart = (pauses < 0) | (pauses >= np.maximum(lengths[:-1], lengths[1:]))
    if files is not None:
        is_apart |= np.diff(_numbered(files[order[firsts]])) != 0
    sittings: Indices = np.concatenate([[0], is_apart.cumsum()])[recordings]
    return sittings
