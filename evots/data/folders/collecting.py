"""Read a folder of recordings as a training set and, if it has one, a test set."""

from dataclasses import replace

import numpy as np

from evots.data.dataset import Dataset
from evots.data.folders.from_recordings import read_recordings
from evots.data.folders.from_tables import read_tables
from evots.data.folders.labelling import Part, coded
from evots.data.folders.members import find_members
from evots.data.formats.opening import RECORDINGS
from evots.data.options import Request
from evots.data.sources.folders import Folder
from evots.data.tables.grouping import Fact, choose_group


def parts_of(folder: Folder, request: Request) -> list[Part]:
    """The training files, and any test files. The first part has the notes on the folder."""
    found = find_members(folder, request)
    if request.needs_labels and any("label" in member.facts for member in found.all):
        found.keep([m for m in found.all if "label" in m.facts or m.spans], "no label")
    sides = [[m for m in found.all if m.is_test == is_test] for is_test in (False, True)]
    sides = [members for members in sides if members]
    parts = [
        Part(folder, members, request, folder.input_name, names=found.names) for members in sides
    ]
    if len(parts) > 1:
        found.notes.append(f"Found {len(sides[0]):,} training and {len(sides[1]):,} test file(s).")
        parts[1].input_name = f"The test set of {folder.input_name}"
    parts[0].notes += found.notes
    return parts


def read_part(part: Part, request: Request) -> list[Dataset]:
    part.request = request
    is_binary = part.members[0].entry.suffix in RECORDINGS
    dataset = _with_facts((read_recordings if is_binary else read_tables)(part), part)
    for member in part.members:
        member.entry.file = None
    known = request.layout
    layout = dataset.layout.replace(by_file=True, names=part.names, path_labels=part.path_labels)
    if known is not None:
        units = tuple(own or usual for own, usual in zip(dataset.units, known.units, strict=False))
        dataset = replace(dataset, rate=dataset.rate or known.rate, units=units or dataset.units)
    return [replace(dataset, layout=layout).noting(*part.notes)]


def _with_facts(dataset: Dataset, part: Part) -> Dataset:
    """With the groups and the ids that the paths give."""
    assert dataset.files is not None
    numbers = {file: at for at, file in enumerate(part.files.tolist())}
    owners = np.array([numbers[file] for file in dataset.files.tolist()])
    options, groups, ids = part.request.options, part.fact("group"), part.fact("id")
    if (
        groups is None
        and dataset.groups is None
        and options.group is None
        and dataset.y is not None
    ):
        # Subfolders that are not the classes are likely the people.
        folders = coded(
            [member.path.rpartition("/")[0].partition("/")[0] for member in part.members]
        )
        classes = np.unique(dataset.y, return_inverse=True)[1]
        fact = Fact(0, "subfolder", True, folders[0][owners], classes)
        if part.request.layout is None and not part.names and choose_group([fact]) is not None:
            groups = folders
            part.notes.append("Took the subfolders as the groups; --group none turns that off.")
    if groups is not None and options.group != "none":
        dataset = replace(dataset, groups=groups[1][groups[0][owners]])
    if ids is not None:
        dataset = replace(dataset, ids=ids[1][ids[0][owners]])
    if part.names and part.request.layout is None:
        facts = part.members[0].facts.items()
        reading = ", ".join(f"{field} {value}" for field, value in facts)
        counts = "" if dataset.groups is None else f" There are {len(set(dataset.groups))} groups."
        part.notes.append(f"Read names such as {part.members[0].path} as {reading}.{counts}")
    return dataset
