"""Stepping through a statement's tokens, and reading its literals: counts, spans and shapelets."""

import math
import re

import numpy as np

from evots.language import expression
from evots.language.functions import CYCLES, SAMPLES, as_frequency
from evots.language.notation.scope import Scope, Taps
from evots.language.notation.tokens import Token

# Each unit's kind, and its size in seconds or Hz. None counts the signal's own steps.
_UNITS = {
    "s": (SAMPLES, 1.0), "ms": (SAMPLES, 1e-3), "Hz": (CYCLES, 1.0), "kHz": (CYCLES, 1e3),
    SAMPLES: (SAMPLES, None), CYCLES: (CYCLES, None),
}  # fmt: skip
_KIND_WORDS = {SAMPLES: "samples, s or ms", CYCLES: "Hz, or cycles a sample", "": "a plain number"}


class Cursor:
    def __init__(self, tokens: list[Token], scope: Scope) -> None:
        self._pending = tokens[:0:-1]
        self.next, self.scope = tokens[0], scope

    @property
    def after_next(self) -> Token:
        return self._pending[-1]

    def take(self) -> Token:
        taken = self.next
        if taken.kind != "end":
            self.next = self._pending.pop()
        return taken

    def accept(self, text: str) -> bool:
        return self.next.text == text and bool(self.take())

    def expect(self, texts: str, advice: str) -> None:
        for text in texts.split():
            if not self.accept(text):
                self.next.fail(f'expected "{text}" but found {self.next.shown()}, {advice}.')

    def finish(self) -> None:
        if self.next.text == "=":
            self.next.fail("an equation has one = sign, with a name before it, as in y[n] = x[n].")
        if self.next.kind != "end":
            self.next.fail(f"expected an operator, such as * or +, before {self.next.shown()}.")

    def whole(self, what: str, most: int = expression.MAX_LAG) -> int:
        token = self.next
        if not re.fullmatch("[0-9]{1,10}", token.text) or int(token.text) > most:
            token.fail(f"{what} must be a whole number up to {most:,}, not {token.shown()}.")
        return int(self.take().text)

    def measure(self, kind: str | None, period: int) -> tuple[float, str]:
        """A number and its unit, in steps or cycles a step. With no `kind`, the unit gives it."""
        sign, token = -1 if self.accept("-") else 1, self.next
        if token.kind != "number" or not math.isfinite(value := sign * float(token.text)):
            token.fail(f"expected a number but found {token.shown()}.")
        self.take()
        found, size = _UNITS[self.take().text] if self.next.text in _UNITS else (kind, None)
        if kind is not None and found != kind:
            token.fail(f"this is in the wrong unit: give {_KIND_WORDS[kind]}.")
        if size is not None:
            if not (rate := (self.scope.rate or 0) / period):
                token.fail(
                    "seconds and Hz need the sampling rate: add a line such as rate = 100 Hz."
                )
            value = (
                value * size / rate if found == CYCLES else round(min(value * size * rate, 1e18))
            )
        if found == SAMPLES and (value != int(value) or abs(value) > expression.MAX_LAG):
            token.fail(f"this must be a whole number of samples up to {expression.MAX_LAG:,}.")
        value = as_frequency(value) if found == CYCLES else int(value) if found else value
        return value, found or ""

    def taps(self) -> Taps:
        token = self.next
        taps = self.scope.abbreviations.get(token.text)
        if token.kind == "list" and token.text.count(",") <= expression.MAX_LAG:
            try:
                with np.errstate(over="raise"):
                    taps = np.array(token.text[1:-1].split(","), np.float64)
                    taps = taps if np.isfinite(taps.astype(np.float32)).all() else None
            except (ValueError, FloatingPointError):
                taps = None
        if not isinstance(taps, np.ndarray):
            token.fail(
                f"expected a shapelet but found {token.shown()}: write float32 numbers in "
                "brackets, as in [1, 0, -1], or a name given on a line such as S1 = [1, 0, -1]."
            )
        self.take()
        return taps
