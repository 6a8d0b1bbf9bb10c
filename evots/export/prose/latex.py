"""A model as a LaTeX document for pdflatex, and as maths for a notebook."""

import unicodedata
from collections.abc import Iterable, Sequence

from evots.export.prose import wording
from evots.export.prose.glossary import glossary
from evots.export.prose.inputs import input_lines
from evots.export.prose.latex_notation import LatexNotation, escaped
from evots.export.prose.readings import readings
from evots.export.prose.signals import Signals
from evots.language.definition import Definition
from evots.language.notation.writing import unbroken
from evots.language.readouts import Linear

_PREAMBLE = r"""\documentclass{article}
\usepackage[T1]{fontenc}
\usepackage{lmodern}
\usepackage{amsmath}
\usepackage{array,longtable}
\usepackage[margin=2cm]{geometry}
\setcounter{LTchunksize}{2000}
% A line of the model, which hangs if it is long, and a note at the right of one.
\newcommand{\modelline}[1]{{\raggedright\hangindent=2em\lineskiplimit=3pt
  \lineskip=3pt\noindent#1\par}\smallskip}
\newcommand{\modelnote}[1]{\hspace{1em}\allowbreak\hspace*{\fill}{\small#1}}
% A stand-in for a character that pdflatex has no glyph for.
\newcommand{\standin}[3]{\ifdefined\DeclareUnicodeCharacter
  \ifcsname u8:\detokenize{#1}\endcsname\else\DeclareUnicodeCharacter{#2}{#3}\fi\fi}"""
_GREEK = (
    "alpha beta gamma delta epsilon zeta eta theta iota kappa lambda mu nu xi pi rho sigma tau "
    "upsilon phi chi psi omega Gamma Delta Theta Lambda Xi Pi Sigma Upsilon Phi Psi Omega"
)
# What fits across a page: characters of a table, and steps of indentation.
_TABLE_WIDTH = 100
_DEEPEST_INDENT = 30
# A wider column wraps.
_WIDEST_COLUMN = 45
_NOTEBOOK_FEATURES = 20


def to_latex(definition: Definition) -> str:
    """A whole document that says what `to_text` says."""
    notation, signals = wording.notation_of(definition, LatexNotation), Signals(definition)
    equations = list(map(notation.maths, wording.written_equations(definition.equations, notation)))
    features = []
    for index, reading in enumerate(readings(definition, signals)):
        said, note = rf"\quad {escaped(reading.words)}", reading.speaks_for
        if not isinstance(definition.readout, Linear):
            said = f"is the {wording.exactly(definition.features[index], notation)}"
            note = reading.words
        features.append(rf"$f_{{{index + 1}}}$ {said}\modelnote{{{escaped(note)}}}")
    decision = [
        rf"\hspace*{{{min(depth, _DEEPEST_INDENT)}em}}{rule}" if depth else rule
        for depth, rule in wording.decision(definition, notation)
    ]
    sections = {
        **wording.leading_sections(definition, equations, features, decision),
        "Inputs": input_lines(definition, notation),
        "Definitions": list(map(notation.sentence, glossary(definition))),
        "Shapelets": list(map(notation.maths, notation.shapelet_definitions())),
    }
    parts = [_section(title, lines) for title, lines in sections.items() if lines]
    if table := wording.number_table(definition, signals.notation):
        parts += [_section(table.title, [table.note]), *map(_table, _page_wide_blocks(table.rows))]
    return document("\n\n".join(parts))


def document(body: str) -> str:
    """A whole file, which compiles whatever characters the body has."""
    stand_ins = [_stand_in(c) for c in sorted(set(body)) if not c.isascii()]
    return "\n".join([_PREAMBLE, *stand_ins, r"\begin{document}", body, r"\end{document}", ""])


def notebook_latex(definition: Definition) -> str:
    """The equations and, where they are weighed, the leading features, as one display of maths."""
    notation = wording.notation_of(definition, LatexNotation)
    lines = list(map(unbroken, wording.written_equations(definition.equations, notation)))
    if isinstance(definition.readout, Linear):
        found = readings(definition)
        for index, reading in enumerate(found[:_NOTEBOOK_FEATURES], 1):
            said = map(notation.name, filter(None, [reading.words, reading.speaks_for]))
            lines.append(r" \quad ".join([f"f_{{{index}}}", *said]))
        if left := len(found[_NOTEBOOK_FEATURES:]):
            lines.append(notation.name(f"and {left} more features"))
    rows = r" \\ ".join(f"& {line}" for line in lines)
    return rf"$$\begin{{aligned}} {rows} \end{{aligned}}$$"


def _section(title: str, lines: Iterable[str]) -> str:
    return "\n".join([rf"\subsection*{{{title}}}", *(rf"\modelline{{{line}}}" for line in lines)])


def _page_wide_blocks(rows: Sequence[Sequence[str]]) -> list[list[Sequence[str]]]:
    """The columns of a table in groups that fit a page, each led by the first column."""
    first, *columns = zip(*rows, strict=True)
    blocks: list[list[Sequence[str]]] = []
    for column in columns:
        if blocks and sum(_width(c) + 3 for c in [*blocks[-1], column]) <= _TABLE_WIDTH:
            blocks[-1].append(column)
        else:
            blocks.append([first, column])
    return blocks


def _width(column: Sequence[str]) -> int:
    return min(max(map(len, column)), _WIDEST_COLUMN)


def _table(columns: Sequence[Sequence[str]]) -> str:
    header, *rows = (
        " & ".join(escaped(cell) for cell in row) + r" \\" for row in zip(*columns, strict=True)
    )
    wrapping = rf">{{\raggedright\arraybackslash}}p{{{_WIDEST_COLUMN / 2}em}}"
    kinds = "".join(wrapping if _width(column) == _WIDEST_COLUMN else "l" for column in columns)
    begin = rf"\begin{{longtable}}[l]{{{kinds}}}"
    return "\n".join([begin, rf"{header} \hline", *rows, r"\end{longtable}"])


def _stand_in(character: str) -> str:
    code = f"{ord(character):04X}"
    *kind, letter = unicodedata.name(character, "?").replace("LAMDA", "LAMBDA").split()
    name = letter.capitalize() if "CAPITAL" in kind else letter.lower()
    is_greek = kind[:1] == ["GREEK"] and kind[-1] == "LETTER" and name in _GREEK.split()
    shown = rf"\ensuremath{{\{name}}}" if is_greek else f"[U+{code}]"
    return rf"\standin{{{character}}}{{{code}}}{{{shown}}}"
