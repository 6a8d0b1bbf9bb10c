"""Weka's .arff format: a series a line, flat or as a relational bag of channels."""

import csv
import re
from dataclasses import dataclass, replace

import numpy as np

from evots.data import names
from evots.data.dataset import Dataset
from evots.data.formats.cases import Cases, Lines, header_lines, numbered_lines
from evots.data.labels import factorise, regression_error
from evots.data.options import Options
from evots.data.tables.grouping import Fact, choose_group, group_note
from evots.data.text import listed, parse_numbers, quote

_ATTRIBUTE = re.compile(r"""@attribute\s+('[^']*'|"[^"]*"|[^\s{]+)\s*(.+)""", re.IGNORECASE)
_BAG = re.compile(r"""(['"])(.*?)\1[\s,]*(.*)""")
_QUOTED = r"""'(?:\\.|[^'\\])*+'|"(?:\\.|[^"\\])*+\""""
_BEFORE_COMMENT = re.compile(rf"""(?:[^%'"]++|{_QUOTED}|['"])*+""")
_CELL = re.compile(rf"{_QUOTED}|[^\s,]+")
_WEIGHT = re.compile(r"\{\s*[\d.eE+-]+\s*\}")
_CLASS_NAMES = ("class", "target", "label")


@dataclass(frozen=True)
class _Attribute:
    name: str
    kind: str

    @property
    def is_numeric(self) -> bool:
        return self.kind.lower().startswith(("numeric", "real", "integer"))


def read_arff(
    data: bytes, input_name: str, need_labels: bool, options: Options, usual_label: str | None
) -> Dataset:
    """`usual_label` is the class attribute of a model's training data, which this may lack."""
    lines = numbered_lines(data, input_name)
    attributes, bag_width = _attributes(header_lines(lines, input_name))
    label = options.label or next((one.name for one in attributes if one.name == usual_label), None)
    label_at = _find(attributes, label, input_name)
    if label is None:
        label_at = _class_attribute(attributes, bool(bag_width))
    group_at = _find(attributes, options.group, input_name)
    samples = [] if bag_width else _samples(attributes, (label_at, group_at))
    spare = sorted(set(range(len(attributes))) - {label_at, *samples})
    cases, facts = Cases(input_name), []
    for where, line in lines:
        line = _without_remarks(line)
        if bag_width:
            if not (bag := _BAG.fullmatch(line)):
                raise ValueError(f"{where}: expected the channels in quotes, then the label.")
            texts = bag[2].removesuffix("\\n").split("\\n")
            rows = [_counted(text, bag_width, where) for text in texts]
            cells = _counted(bag[3], len(attributes), where)
        elif line.startswith("{"):
            raise ValueError(f"{where}: sparse ARFF is not supported: save it dense.")
        else:
            cells = _counted(line, len(attributes), where)
            rows = [[cells[index] for index in samples]]
        channels = [parse_numbers(row, where) for row in rows]
        cases.add(where, channels, "" if label_at is None else cells[label_at])
        facts.append([cells[index] for index in spare])
    columns = dict(zip(spare, zip(*facts, strict=True), strict=False))
    dataset = _labelled(cases, None if label_at is None else attributes[label_at], need_labels)
    if options.group is None or group_at is not None:
        dataset = _grouped(dataset, attributes, columns, group_at)
    return dataset


def _attributes(header: Lines) -> tuple[list[_Attribute], int]:
    """Those outside the bag, and the number inside it."""
    attributes, bag_width, in_bag = [], 0, False
    for where, line in header:
        if line.lower().startswith("@end"):
            in_bag = False
        elif in_bag:
            bag_width += 1
        elif found := _ATTRIBUTE.match(line):
            attributes.append(_Attribute(found[1].strip("'\""), found[2]))
            in_bag = found[2].lower().startswith("relational")
        elif not line.lower().startswith("@relation"):
            raise ValueError(f"{where}: expected @attribute NAME TYPE.")
    return attributes[1:] if bag_width else attributes, bag_width


def _find(attributes: list[_Attribute], name: str | None, input_name: str) -> int | None:
    if name is None:
        return None
    keys = [names.key(one.name) for one in attributes]
    if names.key(name) in keys:
        return keys.index(names.key(name))
    if name.lower() == "none":
        return None
    known = listed(one.name for one in attributes)
    raise ValueError(f"{input_name} has no attribute {quote(name)}: it has {known}.")


def _class_attribute(attributes: list[_Attribute], relational: bool) -> int | None:
    """The one named as the class; or the last, as in Weka, unless that is one more sample."""
    named = [i for i, one in enumerate(attributes) if one.name.lower() in _CLASS_NAMES]
    worded = [i for i, one in enumerate(attributes) if not one.is_numeric]
    last = len(attributes) - 1
    if not named and attributes:
        is_y = attributes[last].name.lower() == "y"
        if relational or is_y or last not in _samples(attributes, ()):
            return last
    return max(named or worded, default=None)


def _samples(attributes: list[_Attribute], taken: tuple[int | None, ...]) -> list[int]:
    """The numeric attributes or, if most are numbered, just those."""
    numeric = {
        index: one.name
        for index, one in enumerate(attributes)
        if one.is_numeric and index not in taken
    }
    numbered = sorted(at for run in names.numbered_runs(numeric).values() for at in run)
    if 2 * len(numbered) > len(numeric):
        return numbered
    return [
        at for at, name in numeric.items() if not (names.role(name)[0] or names.is_person(name))
    ]


def _labelled(cases: Cases, label: _Attribute | None, need_labels: bool) -> Dataset:
    if label is None:
        return cases.dataset([], need_labels)
    declared = _cells(label.kind[1 : label.kind.find("}")]) if label.kind.startswith("{") else []
    dataset = cases.dataset(declared, need_labels)
    if label.is_numeric and need_labels and dataset.y is not None and dataset.y.dtype.kind != "i":
        raise regression_error(cases.input_name, f"the attribute {quote(label.name)} has fractions")
    return replace(dataset, layout=dataset.layout.replace(label=label.name))


def _grouped(
    dataset: Dataset,
    attributes: list[_Attribute],
    columns: dict[int, tuple[str, ...]],
    group: int | None,
) -> Dataset:
    rows = np.arange(len(dataset))
    coded = {at: factorise(rows, cells) for at, cells in columns.items()}
    notes = []
    if group is None and dataset.y is not None:
        classes = np.unique(dataset.y, return_inverse=True)[1]
        group = choose_group(
            Fact(at, attributes[at].name, not attributes[at].is_numeric, codes, classes)
            for at, (codes, _) in coded.items()
            if codes.min() >= 0
        )
        notes = [] if group is None else [group_note(attributes[group].name)]
    if unused := [attributes[at].name for at in columns if at != group]:
        notes.append(f"Left out {listed(unused)}.")
    groups = None
    if group is not None:
        if group not in coded or coded[group][0].min() < 0:
            name = quote(attributes[group].name)
            raise ValueError(f"The attribute {name} is the label, or has gaps: check --group.")
        groups = coded[group][1][coded[group][0]]
    return replace(dataset, groups=groups, notes=tuple(notes))


def _without_remarks(line: str) -> str:
    """A line of data without the comment and the weight that may end it."""
    if "%" in line and (found := _BEFORE_COMMENT.match(line)):
        line = found[0].rstrip()
    if (start := line.rfind("{")) > 0 and _WEIGHT.fullmatch(line, start):
        line = line[:start].rstrip().removesuffix(",").rstrip()
    return line


def _cells(text: str) -> list[str]:
    mark = '"' if '"' in text else "'"
    return next(csv.reader([text], quotechar=mark, escapechar="\\", skipinitialspace=True))


def _counted(text: str, expected: int, where: str) -> list[str]:
    cells = _cells(text) if "'" in text or '"' in text or not text else text.split(",")
    if len(cells) < expected:  # Weka parts values at spaces and tabs too.
        cells = max(cells, [_cells(cell)[0] for cell in _CELL.findall(text)], key=len)
    if len(cells) != expected:
        raise ValueError(
            f"{where}: found {len(cells)} values where the header declares {expected}: "
            "write ? for each that is missing."
        )
    return cells
