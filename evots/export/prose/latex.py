"""A model as a LaTeX document for pdflatex, and its equations alone as maths strings."""

import unicodedata
from collections.abc import Iterable, Sequence

from evots.export.prose import wording
from evots.export.prose.glossary import terms
from evots.export.prose.latex_notation import LatexNotation, escaped
from evots.language.definition import Definition
from evots.language.expression import walk
from evots.language.notation.writing import unbroken

_PREAMBLE = r"""\documentclass{article}
\usepackage[T1]{fontenc}
\usepackage{lmodern}
\usepackage{amsmath}
\usepackage{longtable}
\usepackage[margin=2cm]{geometry}
\setcounter{LTchunksize}{2000}
% A line of the model, which hangs if it is long, and a note at the right of one.
\newcommand{\modelline}[1]{{\raggedright\hangindent=2em\lineskiplimit=3pt
  \lineskip=3pt\noindent#1\par}\smallskip}
\newcommand{\modelnote}[1]{\hspace{1em}\allowbreak\hspace*{\fill}\mbox{\small#1}}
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


def to_latex(definition: Definition) -> str:
    """A whole document that says what `to_text` says."""
    notation = _notation(definition)
    rows = wording.noted_equations(definition, notation)
    equations = [
        notation.maths(text) + (note and rf"\modelnote{{{escaped(note)}}}") for text, note in rows
    ]
    decision = [
        rf"\hspace*{{{min(depth, _DEEPEST_INDENT)}em}}{rule}" if depth else rule
        for depth, rule in wording.decision(definition, notation)
    ]
    uses = zip(notation.channels, wording.channel_uses(definition), strict=True)
    sections = {
        **wording.leading_sections(definition, notation, equations, decision),
        "Inputs": [f"{notation.maths(name)}: {escaped(use or 'not used')}" for name, use in uses],
        "Definitions": [*wording.rules(definition), *(term.latex for term in terms(definition))],
        "Shapelets": list(map(notation.maths, notation.shapelet_definitions())),
    }
    parts = [_section(title, lines) for title, lines in sections.items() if lines]
    for title, sentences, table in wording.tables(definition):
        parts += [_section(title, sentences), *map(_table, _page_wide_blocks(table))]
    body = "\n\n".join(parts)
    stand_ins = [_stand_in(c) for c in sorted(set(body)) if not c.isascii()]
    return "\n".join([_PREAMBLE, *stand_ins, r"\begin{document}", body, r"\end{document}", ""])


def equation_latex(definition: Definition) -> list[str]:
    """One line of maths for each equation, without dollar signs, for LaTeX or mathtext.

    The parts that an equation is the first to abbreviate follow it on its line.
    """
    notation = _notation(definition)
    unwritten = dict(notation.parts)
    lines = []
    for equation in definition.equations:
        parts = [unwritten.pop(expr) for expr in walk([equation.expr]) if expr in unwritten]
        lines.append(unbroken(r",\quad ".join([notation.equation(equation), *parts])))
    return lines


def _notation(definition: Definition) -> LatexNotation:
    return LatexNotation(definition.equations, [channel.name for channel in definition.channels])


def _section(title: str, lines: Iterable[str]) -> str:
    return "\n".join([rf"\subsection*{{{title}}}", *(rf"\modelline{{{line}}}" for line in lines)])


def _page_wide_blocks(rows: Sequence[Sequence[str]]) -> list[list[Sequence[str]]]:
    """The columns of a table in groups that fit a page, each led by the first column."""
    first, *columns = zip(*rows, strict=True)
    blocks: list[list[Sequence[str]]] = []
    for column in columns:
        if blocks and sum(max(map(len, c)) + 3 for c in [*blocks[-1], column]) <= _TABLE_WIDTH:
            blocks[-1].append(column)
        else:
            blocks.append([first, column])
    return blocks


def _table(columns: Sequence[Sequence[str]]) -> str:
    header, *rows = (
        " & ".join(escaped(cell) for cell in row) + r" \\" for row in zip(*columns, strict=True)
    )
    begin = rf"\begin{{longtable}}[l]{{l{'r' * (len(columns) - 1)}}}"
    return "\n".join([begin, rf"{header} \hline", *rows, r"\end{longtable}"])


def _stand_in(character: str) -> str:
    code = f"{ord(character):04X}"
    *kind, letter = unicodedata.name(character, "?").replace("LAMDA", "LAMBDA").split()
    name = letter.capitalize() if "CAPITAL" in kind else letter.lower()
    is_greek = kind[:1] == ["GREEK"] and kind[-1] == "LETTER" and name in _GREEK.split()
    shown = rf"\ensuremath{{\{name}}}" if is_greek else f"[U+{code}]"
    return rf"\standin{{{character}}}{{{code}}}{{{shown}}}"
