"""A model as text that reads like a paper, and whose equations paste back into the parser."""

import textwrap
from collections.abc import Iterable, Sequence

from evots.export import wording
from evots.export.glossary import terms
from evots.export.notation import Notation, unbroken, wrapped
from evots.language.definition import Definition

WIDTH = 96
# The notes beside equations line up, unless that would push them all far to the right.
_NOTE_COLUMN = 56


def to_text(definition: Definition) -> str:
    """All that is needed to work out the model's label by hand, with what matters most first."""
    notation = _notation(definition)
    sections = {
        **_leading_sections(definition, notation),
        "Inputs": _inputs(definition, notation, with_unused=True),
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
    sections["Inputs"] = _inputs(definition, notation, with_unused=False)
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
    rows, helpers = wording.noted_equations(definition, notation)
    lines = [(unbroken(written), note) for written, note in rows]
    column = max((len(written) for written, _ in lines if len(written) <= _NOTE_COLUMN), default=0)
    equations = [f"{written:<{column}}  # {note}" for written, note in lines] + _cut(helpers)
    decision = ["  " * depth + rule for depth, rule in wording.decision(definition, notation)]
    return wording.leading_sections(definition, notation, equations, decision)


def _inputs(definition: Definition, notation: Notation, with_unused: bool) -> list[str]:
    uses = zip(notation.channels, wording.channel_uses(definition), strict=True)
    lines = []
    for name, use in uses:
        if use or with_unused:
            # The name is kept out of the wrapping, which would alter its spaces.
            first, *more = _prose([f"{'_' * min(len(name), 40)}: {use or 'not used'}"])
            lines += [name + first.lstrip("_"), *more]
    return lines or ["none"]


def _table(rows: Sequence[Sequence[str]]) -> list[str]:
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return ["  ".join(map(str.ljust, row, widths)).rstrip() for row in rows]
