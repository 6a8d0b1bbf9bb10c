"""The labels that files get from outside: from a pattern, a listing, spans or their paths."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from evots.data.dataset import NO_ANNOTATIONS, Annotations, Dataset, Indices
from evots.data.folders.members import Member
from evots.data.folders.naming import Guess, guess_labels, recognise_labels
from evots.data.formats.span_table import Timing
from evots.data.labels import check_one_spelling, factorise
from evots.data.options import Request
from evots.data.sources.folders import Folder
from evots.data.text import listed

# For each of some things an index into the classes, or -1; and the classes.
Coded = tuple[Indices, NDArray[Any]]


def coded(texts: Sequence[str]) -> Coded:
    numbers: dict[str, int] = {}
    codes = np.array([numbers.setdefault(text, len(numbers)) for text in texts], dtype=np.intp)
    return factorise(codes, list(numbers))


@dataclass
class Part:
    """The training or the test files of a folder, while they are read."""

    folder: Folder
    members: list[Member]
    request: Request
    input_name: str
    notes: list[str] = field(default_factory=list)
    names: str | None = None
    path_labels: tuple[str, ...] = ()

    @cached_property
    def files(self) -> NDArray[Any]:
        return np.array([member.entry.input_name for member in self.members], dtype=object)

    @property
    def has_spans(self) -> bool:
        return any(member.spans for member in self.members)

    def fact(self, name: str) -> Coded | None:
        """Each file's label, group or id, if a pattern or a listing gave it."""
        texts = [member.facts.get(name, "") for member in self.members]
        return coded(texts) if any(texts) else None

    @cached_property
    def guess(self) -> Guess:
        layout, paths = self.request.layout, [member.path for member in self.members]
        if layout is not None and layout.path_labels:
            whole = [f"{self.folder.root}/{member.entry.path}" for member in self.members]
            return Guess(recognise_labels(whole, layout.path_labels))
        if len(paths) == 1 or not self.request.needs_labels:
            return Guess()
        guess = guess_labels(paths)
        return guess if layout is None or guess.is_telling else Guess()

    def guessed_labels(self) -> Coded | None:
        if (guess := self.guess).doubt:
            raise ValueError(f"{self.input_name}: {guess.doubt}.")
        if not any(guess.labels):
            return None
        codes, classes = coded(guess.labels)
        if guess.source:
            self.path_labels = tuple(sorted(set(guess.labels)))
            self.notes.append(
                f"Took the label from {guess.source}: {listed(map(str, classes))}. --names "
                "changes that, and can give the person as {group}."
            )
        return codes, classes

    def checked(self, labels: Coded | None) -> Coded | None:
        """The files' labels, unless one is missing or misspelt. Only a model can do without."""
        if labels is None or (labels[0].min() < 0 and not self.request.needs_labels):
            return None
        if labels[0].min() < 0:
            raise ValueError(f"{self.files[labels[0].argmin()]} has no label: rename the file.")
        if self.request.needs_labels:
            check_one_spelling(*labels, self.files.__getitem__)
        return labels

    def spans_of(self, member: Member, timing: Timing) -> Annotations:
        """Among files with spans, one with a single label has it throughout."""
        if member.spans is not None:
            return member.spans.in_rows(timing, member.entry.input_name)
        if label := member.facts.get("label"):
            return Annotations.within(timing.length, [0], [timing.length], [label])
        return NO_ANNOTATIONS


def typed_alike(annotations: Sequence[Annotations]) -> tuple[Annotations, ...]:
    """With labels that are integers if all of them are. Those without a label are left out."""
    codes, classes = coded([label for one in annotations for label in one.labels.tolist()])
    parts = np.split(codes, np.cumsum([len(one) for one in annotations])[:-1])
    return tuple(
        replace(one.take(part >= 0), labels=classes[part[part >= 0]])
        for one, part in zip(annotations, parts, strict=True)
    )


def painted(annotations: Sequence[Annotations], lengths: Sequence[int]) -> tuple[Indices, Coded]:
    """For files end to end, each row's annotation and its label."""
    codes, classes = coded([str(label) for one in annotations for label in one.labels.tolist()])
    firsts = np.cumsum([0, *map(len, annotations)]).tolist()
    parts = (one.numbers(length) for one, length in zip(annotations, lengths, strict=True))
    numbers = np.concatenate(
        [np.where(part < 0, -1, part + first) for part, first in zip(parts, firsts, strict=False)]
    )
    return numbers, (np.append(codes, np.int32(-1))[numbers], classes)


def series_of_spans(whole: Dataset) -> Dataset:
    """Each labelled span of whole recordings as a series."""
    spans = [one.take(~one.is_marker) for one in whole.annotations or ()]
    if not (owners := np.repeat(np.arange(len(spans)), [len(one) for one in spans])).size:
        raise ValueError("No span is longer than one row: check the unit of the spans' times.")
    X = [
        series[..., start:stop]
        for series, one in zip(whole.X, spans, strict=True)
        for start, stop in zip(one.starts.tolist(), one.stops.tolist(), strict=True)
    ]
    lengths = {series.shape[-1] for series in X}
    note = f"Took each of {len(X):,} labelled spans as a series; --window cuts them into windows."
    return replace(
        replace(whole, X=list(whole.X), annotations=None, spans=None, locators=None).take(owners),
        X=np.array(X) if len(lengths) == 1 else X,
        y=np.concatenate([one.labels for one in spans if len(one)]),
        layout=whole.layout.replace(kind="long", length=max(lengths)),
        notes=(*whole.notes, note),
    )
