"""A model as text that reads like a paper, and whose equations paste back into the parser."""

import re
from collections.abc import Iterable, Sequence

from evots.export.prose import wording
from evots.export.prose.glossary import glossary
from evots.export.prose.inputs import input_lines
from evots.export.prose.readings import Reading, readings
from evots.export.prose.signals import Signals
from evots.language.definition import Definition
from evots.language.notation.writing import BREAK, Notation, wrapped
from evots.language.pools import signals_read
from evots.language.readouts import Linear
from evots.language.system import needed_for

WIDTH = 96
# Lines above the table of weights. The features that do not fit there are read out in the table.
_PAGE, _FEWEST_FEATURES = 60, 6
# An evolved shapelet keeps to one line.
_SHAPELET_WIDTH = 160
# The notes beside readings line up, unless that would push them all far to the right.
_NOTE_COLUMN = 80

Sections = dict[str, list[str]]


def to_text(definition: Definition) -> str:
    """All that is needed to work out the model's label by hand, with what matters most first."""
    signals = Signals(definition)
    notation, found = signals.notation, readings(definition, signals)
    sections = {
        **_leading_sections(definition, notation, found),
        "Inputs": _cut(
            line.replace(", ", f", {BREAK}") for line in input_lines(definition, notation)
        ),
        "Definitions": _prose(glossary(definition)),
        "Shapelets": _cut(notation.shapelet_definitions(), _SHAPELET_WIDTH),
    }
    sections, shown = {title: lines for title, lines in sections.items() if lines}, len(found)
    excess = sum(len(lines) + 2 for lines in sections.values()) - _PAGE
    if wording.FEATURES in sections and excess > 0 and shown > _FEWEST_FEATURES + 1:
        shown = max(shown - excess - 1, _FEWEST_FEATURES)
        rest = f"... and {len(found) - shown} more, in the table of weights"
        sections[wording.FEATURES] = [*_features(found[:shown]), rest]
    if table := wording.number_table(definition, notation):
        rows = _table(table.rows)
        for index, reading in enumerate(found[shown:], 1 + shown):
            rows[index] += f"  # {reading.words}; {reading.speaks_for}".removesuffix("; ")
        sections[table.title] = [*map(str.rstrip, rows), *_prose([table.note])]
    return "\n\n".join("\n".join(_section(*item)) for item in sections.items()) + "\n"


def summary_lines(definition: Definition, limit: int) -> list[str]:
    """The leading part of `to_text`, in at most `limit` lines. It says what it leaves out."""
    signals = Signals(definition)
    notation, found = signals.notation, readings(definition, signals)
    inputs = input_lines(definition, notation, is_brief=True)
    if not isinstance(definition.readout, Linear):
        sections = _leading_sections(definition, notation, found)
        return _fitted(sections | {"Inputs": inputs or ["none"]}, limit)
    scaling = _section("Inputs", _shortened(inputs, max(2, limit // 8))) if inputs else []
    for count in range(min(len(found), limit), 0, -1):
        sections = _first_features(definition, notation, found, count)
        lines = [line for item in sections.items() for line in _section(*item)] + scaling
        if len(lines) <= limit:
            return lines
    return _fitted(_first_features(definition, notation, found, 1), limit)


def _first_features(
    definition: Definition, notation: Notation, found: Sequence[Reading], count: int
) -> Sections:
    equations = needed_for(definition.equations, signals_read(definition.features[:count]))
    features = _features(found[:count])
    if left := len(found) - count:
        others = len(definition.equations) - len(equations)
        features.append(
            f"... and {left} more feature{'s' * (left > 1)}"
            + f", with {others} more equation{'s' * (others > 1)}" * bool(others)
        )
    written = _cut(wording.written_equations(equations, notation))
    return {"Equations": written, wording.FEATURES: features}


def _fitted(sections: Sections, limit: int) -> list[str]:
    """The first section gets most of the room."""
    (title, main), *others = sections.items()
    room = limit - len(sections)
    if room < 2 * len(sections):
        return _shortened(main, limit)
    rest: list[str] = []
    for index, (heading, lines) in enumerate(others):
        spare = room - len(main) - sum(len(later) for _, later in others[index + 1 :])
        kept = _shortened(lines, max(2, limit // 8, spare))
        room -= len(kept)
        rest += _section(heading, kept)
    return _section(title, _shortened(main, room)) + rest


def _section(title: str, lines: Iterable[str]) -> list[str]:
    return [title, *(f"  {line}" for line in lines)]


def _shortened(lines: list[str], limit: int) -> list[str]:
    if len(lines) <= limit or limit < 1:
        return lines[: max(limit, 0)]
    return [*lines[: limit - 1], f"... and {len(lines) - limit + 1} more lines"]


def _cut(written: Iterable[str], width: int = WIDTH) -> list[str]:
    lines = (enumerate(wrapped(text, width - 4)) for text in written)
    return ["    " * (index > 0) + line for pieces in lines for index, line in pieces]


def _prose(paragraphs: Iterable[str]) -> list[str]:
    """A line is cut between sentences or, in a long one, between words, but never in maths."""

    def with_breaks(sentence: str) -> str:
        pieces = sentence.split("$")
        if len("".join(pieces)) > WIDTH - 4:
            pieces[::2] = [words.replace(" ", f" {BREAK}") for words in pieces[::2]]
        return "".join(pieces)

    split = (re.split(r"(?<=\.) ", paragraph) for paragraph in paragraphs)
    return _cut(f" {BREAK}".join(map(with_breaks, sentences)) for sentences in split)


def _leading_sections(
    definition: Definition, notation: Notation, found: Sequence[Reading]
) -> Sections:
    equations = _cut(wording.written_equations(definition.equations, notation))
    features = _features(found)
    if not isinstance(definition.readout, Linear):
        features = [
            f"f{index + 1} is the {wording.exactly(feature, notation)}  # {found[index].words}"
            for index, feature in enumerate(definition.features)
        ]
    decision = ["  " * depth + rule for depth, rule in wording.decision(definition, notation)]
    return wording.leading_sections(definition, equations, features, decision)


def _features(found: Sequence[Reading]) -> list[str]:
    column = max((len(r.words) for r in found if len(r.words) <= _NOTE_COLUMN), default=0)
    digits = len(str(len(found)))
    return [
        f"f{index:<{digits}}  {reading.words:<{column}}   {reading.speaks_for}".rstrip()
        for index, reading in enumerate(found, 1)
    ]


def _table(rows: Sequence[Sequence[str]]) -> list[str]:
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return ["  ".join(map(str.ljust, row, widths)) for row in rows]
