"""Results by class, and by where the series came from, worst first."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import reduce
from itertools import takewhile
from math import isclose
from pathlib import PurePath
from typing import Any

import numpy as np
from numpy.typing import NDArray

from evots.data.dataset import Dataset, Indices, Spans, spelled_rows
from evots.data.names import is_person
from evots.data.text import NUMBER
from evots.experiments.diagnosis.examined import Examined, parted
from evots.model.decisions import UNKNOWN

# A table leaves out the best rows beyond these.
MOST_ROWS = 200
_MOST_CONFUSIONS = 2
_TIME_UNITS = {"s": 1, "ms": 1e-3, "µs": 1e-6, "ns": 1e-9}


@dataclass(frozen=True)
class Row:
    name: str
    count: int
    wrong: int
    note: str

    @property
    def share_right(self) -> float:
        return 1 - self.wrong / max(self.count, 1)


@dataclass(frozen=True)
class Source:
    """One way to part the series. `numbers` has each one's position in `names`."""

    noun: str
    names: NDArray[Any]
    numbers: Indices


def by_class(found: Examined, without: Sequence[Indices] = ()) -> list[Row]:
    rows = []
    for name, every in zip(found.names, found.members, strict=True):
        members = reduce(np.setdiff1d, without, every)
        mistakes = found.mistakes(members)
        wrong, leading = sum(count for _, count in mistakes), mistakes[:_MOST_CONFUSIONS]
        taken = [f"{found.name(given)} ({count:,})" for (_, given), count in leading]
        if rest := wrong - sum(count for _, count in leading):
            taken.append(f"others ({rest:,})")
        rows.append(Row(name, len(members), wrong, ", ".join(taken)))
    return sorted(rows, key=lambda row: (not row.count, row.share_right, -row.wrong))


def by_source(found: Examined, source: Source) -> list[Row]:
    members = parted(source.numbers, len(source.names))
    counts = np.bincount(source.numbers)
    wrong = np.bincount(source.numbers[found.is_wrong], minlength=len(counts))
    order = np.lexsort(([rows[0] for rows in members], -wrong, -wrong / counts))
    return [
        Row(str(source.names[at]), counts[at], wrong[at], commonest_mistake(found, members[at]))
        for at in order[:MOST_ROWS]
    ]


def commonest_mistake(found: Examined, members: Indices) -> str:
    for (true, given), count in found.mistakes(members):
        total = np.count_nonzero(found.truth[members] == true)
        fate = "got no class" if given == UNKNOWN else f"taken for {found.name(given)}"
        return f"{count:,} of {total:,} {found.name(true)} {fate}"
    return ""


def with_short_files(data: Dataset) -> Dataset:
    """Without the folders that all of its files share."""
    if data.files is None:
        return data
    names, numbers = np.unique(data.files.astype(str), return_inverse=True)
    paths = [PurePath(name).parts for name in names]
    levels = zip(*(parts[:-1] for parts in paths), strict=False)
    shared = len(list(takewhile(lambda folders: len(set(folders)) == 1, levels)))
    return replace(data, files=np.array([str(PurePath(*own[shared:])) for own in paths])[numbers])


def sources_of(data: Dataset) -> list[Source]:
    """From the widest to the narrowest: groups, files, ids, or else labelled stretches."""
    sources: list[Source] = []
    for noun, values in _columns(data):
        source = Source(noun, *np.unique(values.astype(str), return_inverse=True))
        is_single = len(source.names) == len(data) and noun != "file" and not data.layout.is_whole
        is_repeat = any(_are_alike(source, other) for other in sources if noun != "file")
        if len(source.names) > 1 and not is_single and not is_repeat:
            sources.append(source)
    return sources


def group_noun(data: Dataset) -> str:
    return "person" if is_person(data.layout.group or "") else "group"


def owner_of(data: Dataset, index: int) -> list[str]:
    """A series' file, group and id, as far as it has them."""
    parts = [] if data.files is None else [str(data.files[index])]
    if data.groups is not None:
        parts.append(f"{group_noun(data)} {data.groups[index]}")
    if data.ids is not None and data.layout.id:
        parts.append(f"id {data.ids[index]}")
    elif data.layout.is_whole and data.files is None and len(data) > 1:
        parts.append(f"recording {index + 1}")
    return parts


def place_of(data: Dataset, index: int) -> str:
    """Where a user can find one series."""
    parts = owner_of(data, index)
    if data.spans is not None:
        span = timed(data.spans, index, data.X[index].shape[-1], data.rate)
        return ", ".join([*parts, span])
    is_beside = np.full(len(data), True) if data.files is None else data.files == data.files[index]
    number = [f"series {is_beside[: index + 1].sum()}"] * int(is_beside.sum() > 1)
    return ", ".join(parts + number)


def timed(spans: Spans, index: int, samples: int, rate: float | None) -> str:
    """A span of so many samples. Its times are as in the file, so their unit follows from those."""
    words = spans.describe(index)
    ends = [str(own[index]) for own in (spans.start_times, spans.end_times) if own is not None]
    if rate and ends and all(map(NUMBER.fullmatch, ends)):
        first, last = (float(end.replace(",", ".")) for end in ends)
        for name, seconds in _TIME_UNITS.items():
            if isclose((last - first) * seconds * rate, samples - 1, rel_tol=0.1):
                return f"{words} {name}"
    return words


def _columns(data: Dataset) -> Iterator[tuple[str, NDArray[Any]]]:
    if data.groups is not None:
        yield group_noun(data), data.groups
    if data.files is not None:
        yield "file", data.files
    if data.ids is not None and data.layout.id:
        yield "id", data.ids
    elif data.layout.is_whole:
        yield from [("recording", np.arange(1, len(data) + 1))] * (data.files is None)
    elif data.spans is not None and (data.files is None or len(set(data.files)) == 1):
        yield "stretch", _stretches(data)


def _stretches(data: Dataset) -> NDArray[Any]:
    """For each window of one file, the rows of its unbroken run of one label."""
    assert data.spans is not None and data.y is not None
    spans, order = data.spans, data.spans.positions.argsort(kind="stable")
    labels, recordings = data.y[order], spans.recordings[order]
    ends = np.flatnonzero((labels[1:] != labels[:-1]) | (recordings[1:] != recordings[:-1]))
    names = np.empty(len(data), object)
    for run in np.split(order, ends + 1):
        names[run] = "rows " + spelled_rows(spans.starts[run[0]], spans.stops[run[-1]])
    return names


def _are_alike(one: Source, other: Source) -> bool:
    pairs = np.unique(one.numbers * len(other.names) + other.numbers)
    return len(pairs) == len(one.names) == len(other.names)
