"""A model as text that reads like a paper, and whose equations paste back into the parser."""

import textwrap
from collections.abc import Iterable, Sequence

from evots.export.prose import wording
from evots.export.prose.glossary import terms
from evots.language.definition import Definition
from evots.language.notation.writing import BREAK, Notation, unbroken, wrapped

WIDTH = 96
# The notes beside equations line up, unless that would push them all far to the right.
_NOTE_COLUMN = 56


def to_text(definition: Definition) -> str:
    """All that is needed to work out the model's label by hand, with what matters most first."""
    notation = _notation(definition)
    sections = {
        **_leading_sections(definition, notation),
        "Inputs": _inputs(definition, notation, is_brief=False),
        "Definitions": _prose(
            [*wording.rules(definition), *(term.text for term in terms(definition))]
        ),
        "Shapelets": _cut(notation.shapelet_definitions()),
        **{
            title: [*sentences, *_table(rows)]
            for title, sentences, rows in wording.tables(definition)
        },
    }
    return "\n\n".join("\n".join(_section(*item)) for item in sections.items() if item[1]) + "\n"


def summary_lines(definition: Definition, limit: int) -> list[str]:
    """The leading part of `to_text`, in at most `limit` lines. It says what it leaves out."""
    notation = _notation(definition)
    sections = _leading_sections(definition, notation)
    sections["Inputs"] = _inputs(definition, notation, is_brief=True)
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


def _notation(definition: Definition) -> Notation:
    return Notation(definition.equations, [channel.name for channel in definition.channels])


def _section(title: str, lines: Iterable[str]) -> list[str]:
    return [title, *(f"  {line}" for line in lines)]


def _shortened(lines: list[str], limit: int) -> list[str]:
    if len(lines) <= limit or limit < 1:
        return lines[: max(limit, 0)]
    return [*lines[: limit - 1], f"... and {len(lines) - limit + 1} more lines"]


def _cut(written: Iterable[str]) -> list[str]:
    lines = (enumerate(wrapped(text, WIDTH - 4)) for text in written)
    return ["    " * (index > 0) + line for pieces in lines for index, line in pieces]


def _prose(sentences: Iterable[str]) -> list[str]:
    wrapper = textwrap.TextWrapper(WIDTH, subsequent_indent="    ", break_on_hyphens=False)
    return [line for sentence in sentences for line in wrapper.wrap(sentence)]


def _leading_sections(definition: Definition, notation: Notation) -> dict[str, list[str]]:
    rows = wording.noted_equations(definition, notation)
    widths = [len(unbroken(written)) for written, note in rows if note]
    column = max((width for width in widths if width <= _NOTE_COLUMN), default=0)
    equations = []
    for written, note in rows:
        equations += [f"{unbroken(written):<{column}}  # {note}"] if note else _cut([written])
    decision = ["  " * depth + rule for depth, rule in wording.decision(definition, notation)]
    return wording.leading_sections(definition, notation, equations, decision)


def _inputs(definition: Definition, notation: Notation, is_brief: bool) -> list[str]:
    uses = zip(notation.channels, wording.channel_uses(definition, is_brief), strict=True)
    if is_brief:
        return [f"{name}: {use}" for name, use in uses if use] or ["none"]
    return _cut(f"{name}: " + (use or "not used").replace(" ", f" {BREAK}") for name, use in uses)


def _table(rows: Sequence[Sequence[str]]) -> list[str]:
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return ["  ".join(map(str.ljust, row, widths)).rstrip() for row in rows]
