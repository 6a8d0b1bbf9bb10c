"""Equations as pictures, so that a page needs no script and no font."""

from typing import Any

from matplotlib import mathtext
from matplotlib.figure import Figure
from matplotlib.font_manager import FontProperties

from evots.experiments.diagnosis.drawing import picture
from evots.export.prose import wording
from evots.export.prose.latex_notation import LatexNotation
from evots.language.definition import Definition
from evots.language.notation.writing import Notation, unbroken, wrapped

# Characters of LaTeX in one picture. A long equation is a row of pictures, which wraps.
_PIECE = 80
# Typesetting is slow, so later equations stay text.
_MOST_PIECES = 30


def typeset(definition: Definition) -> list[dict[str, Any]]:
    """Each equation as text, and as pictures of its pieces if it could be set."""
    forms = [
        wording.written_equations(definition.equations, wording.notation_of(definition, kind))
        for kind in (Notation, LatexNotation)
    ]
    equations, room = [], _MOST_PIECES
    for text, latex in zip(*forms, strict=True):
        pieces = [piece for piece in wrapped(latex, _PIECE) if piece]
        room -= len(pieces)
        try:
            # The maths font has no glyphs for the rest.
            pictures = list(map(_formula, pieces)) if room >= 0 and latex.isascii() else []
        except (ValueError, RecursionError):
            pictures = []
        equations.append({"text": unbroken(text), "pieces": pictures})
    return equations


def _formula(latex: str) -> tuple[str, float]:
    """A picture, and how many points of it hang below the baseline."""
    maths, font = f"${latex}$", FontProperties(size=13)
    width, height, depth = mathtext.MathTextParser("path").parse(maths, 72, font)[:3]
    figure = Figure(figsize=((width + 2) / 72, (height + 2) / 72))
    figure.text(0, (depth + 1) / (height + 2), maths, fontproperties=font)
    return picture(figure, fonts="path"), round(float(depth) + 1, 1)
