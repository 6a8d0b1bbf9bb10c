"""The .ts format of the UCR and UEA archives."""

import re

import numpy as np

from evots.data.dataset import Dataset, Floats
from evots.data.formats.cases import Cases, header_lines, numbered_lines
from evots.data.labels import (
    check_one_spelling,
    factorise,
    regression_error,
)
from evots.data.text import NUMBER, parse_numbers

_PAIR = re.compile(r"\(([^(),]*),([^(),]*)\)")


def read_ts(data: bytes, input_name: str, need_labels: bool) -> Dataset:
    lines = numbered_lines(data, input_name)
    header: dict[str, list[str]] = {}
    for where, line in header_lines(lines, input_name):
        tag, *words = line.split()
        header[tag.lower()] = words
        if tag.lower() == "@targetlabel" and _is_true(words):
            raise regression_error(where, "@targetLabel true")
    if "@classlabel" not in header and "@targetlabel" not in header:
        raise ValueError(
            f"{input_name} lacks @classLabel: add it, with true or false, above @data."
        )
    labelled = _is_true(header.get("@classlabel", []))
    dimensions = "".join(header.get("@dimensions", []))
    cases = Cases(input_name, int(dimensions) if dimensions.isdecimal() else None)
    stamped = _is_true(header.get("@timestamps", []))
    length = "".join(header.get("@serieslength", []))
    fixed = _is_true(header.get("@equallength", [])) and length.isdecimal() and not stamped
    for where, line in lines:
        # The colons of a timestamp are inside its brackets.
        fields = re.split(r":(?![^()]{0,100}\))", line) if stamped else line.split(":")
        label = fields.pop() if labelled or not fields[-1].strip() else ""
        if stamped:
            channels = _aligned(fields, where)
        else:
            channels = [parse_numbers(text.split(","), where) for text in fields]
        cases.add(where, channels, label)
        if fixed and (odd := {len(one) for one in channels} - {len(cases.series[0][0])}):
            raise ValueError(
                f"{where}: a channel has {odd.pop()} samples, the first series has "
                f"{len(cases.series[0][0])} and the header says {length}: "
                "correct the line, or write @equalLength false."
            )
    return cases.dataset(_declared(header.get("@classlabel", [])[1:], cases), need_labels)


def _declared(words: list[str], cases: Cases) -> list[str]:
    """The header's classes, and those that aeon declares so: in lower case, and word by word."""
    folded = {word.casefold() for word in words}
    labels = set(cases.labels) - set(words)
    loose = sorted(one for one in labels if one and set(one.casefold().split()) <= folded)
    if loose:
        codes, classes = factorise(np.arange(len(cases.labels)), cases.labels)
        check_one_spelling(codes, classes, cases.places.__getitem__)
    return words + loose


def _is_true(words: list[str]) -> bool:
    return bool(words) and words[0].lower() == "true"


def _aligned(fields: list[str], where: str) -> list[Floats]:
    """Channels of `(time,value)` pairs, lined up on the times that any of them has."""
    channels: list[dict[str, str]] = []
    for text in fields:
        pairs = _PAIR.findall(text)
        channels.append({stamp.strip(): value for stamp, value in pairs})
        if _PAIR.sub("", text).strip(", ") or len(channels[-1]) < len(pairs):
            raise ValueError(f"{where}: expected (time,value) pairs, with each time once.")
    stamps = list(dict.fromkeys(stamp for channel in channels for stamp in channel))
    if all(map(NUMBER.fullmatch, stamps)):
        stamps.sort(key=float)
    elif all(re.match(r"\d{4}-\d\d-\d\d", stamp) for stamp in stamps):
        stamps.sort()
    return [parse_numbers([one.get(stamp, "") for stamp in stamps], where) for one in channels]
