"""The notation spelt in LaTeX maths that matplotlib's mathtext reads too."""

import re
from collections.abc import Sequence

from evots.language.expression import Expr
from evots.language.notation.writing import (
    BREAK,
    POWER,
    Notation,
    label_text,
    number,
    unbroken,
    wrapped,
)

# A fraction, a root or tall bars cannot break over lines, so only this much goes inside one.
_LONGEST_BOXED = 90

_IN_TEXT = str.maketrans(
    {c: f"\\{c}" for c in "#$%&_{}"}
    # The braces keep TeX from joining two of these into a dash or a guillemet.
    | {c: f"{c}{{}}" for c in "-<>,"}
    | {
        "\\": r"\textbackslash{}",
        "^": r"\textasciicircum{}",
        "~": r"\textasciitilde{}",
        "'": r"\textquotesingle{}",
        "`": r"\textasciigrave{}",
    }
)
_IN_MATHS = (
    {c: f"\\{c}" for c in "$%_{} "}
    | {c: f"{{{c}}}" for c in "+=<>|"}
    | {"\\": r"{\backslash}", "^": r"{\wedge}", "~": r"{\sim}"}
    | {c: rf"\text{{\{c}}}" for c in "#&"}
)
_IN_MEANINGS = {"*": r" \cdot ", "<=": r"\leq", r"\mathrm{pi}": r"\pi"}


def escaped(text: str) -> str:
    """`text` as LaTeX text, in which no character is a command."""
    text = text.translate(_IN_TEXT)
    return re.sub("(?<= ) ", r"\\ ", text) if "  " in text else text


def _with_power(written: str) -> str:
    digits, _, power = written.partition("e")
    return rf"{digits} \times 10^{{{power}}}" if power else digits


class LatexNotation(Notation):
    def words(self, text: str) -> str:
        return escaped(text)

    def maths(self, written: str) -> str:
        # TeX breaks the lines itself, given the places.
        lines = wrapped(written.replace(BREAK, rf"\allowbreak {BREAK}"), 96)
        return "$\\displaystyle " + "\n".join(lines) + "$"

    def sentence(self, text: str) -> str:
        """A record's `meaning`, which has `$` round its maths."""
        pieces = text.split("$")
        for index, maths in list(enumerate(pieces))[1::2]:
            maths = re.sub(r"[A-Za-z]\w+", lambda word: self.name(word[0]), maths)
            for plain, typeset in _IN_MEANINGS.items():
                maths = maths.replace(plain, typeset)
            pieces[index] = maths
        return "$".join(pieces)

    def channel(self, name: str, is_also_equation: bool) -> str:
        is_plain = super().channel(name, is_also_equation) == name
        return self.name(name if is_plain else label_text(name))

    def name(self, name: str) -> str:
        if symbol := re.fullmatch("([A-Za-z])([0-9]*)", name):
            return f"{symbol[1]}_{{{symbol[2]}}}" if symbol[2] else name
        letters = (
            c if c.isascii() and c.isalnum() else _IN_MATHS.get(c, rf"\text{{{c}}}") for c in name
        )
        return rf"\mathrm{{{''.join(letters)}}}"

    def number(self, value: float) -> str:
        return _with_power(number(value))

    def quantity(self, text: str) -> str:
        digits, _, unit = text.partition(" ")
        return _with_power(digits) + (unit and rf"\,\mathrm{{{unit}}}")

    def where(self) -> str:
        return rf" \quad \text{{where}}\ {BREAK}"

    def start(self, start: int, step: str) -> str:
        return rf" {BREAK}\quad \text{{for}}\ {step} \geq {start}"

    def listed(self, items: Sequence[str]) -> str:
        return rf",\, {BREAK}".join(items)

    def call(self, function: str, *args: str) -> str:
        if function in ("abs", "sqrt") and len(inside := unbroken(args[0])) <= _LONGEST_BOXED:
            bars = rf"\left|{inside}\right|"
            return bars if function == "abs" else rf"\sqrt{{{bars}}}"
        return super().call(self.name(function), *args)

    def at_most(self, a: str, b: str) -> str:
        return rf"{a} \leq {BREAK}{b}"

    def symbol(self, op: str) -> str:
        return r" \cdot " if op == "mul" else super().symbol(op)

    def infix(self, op: str, a: Expr, b: Expr) -> tuple[str, int]:
        above, below = self.operand(a), self.operand(b)
        fits = max(len(above), len(below)) <= _LONGEST_BOXED
        if op == "div" and fits and r"\frac" not in above + below:
            return unbroken(rf"\frac{{{above}}}{{{below}}}"), POWER
        return super().infix(op, a, b)
