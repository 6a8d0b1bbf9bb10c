"""What the names in a typed text mean, and what to say of one that means nothing."""

import difflib
import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

from evots.language.functions import Function
from evots.language.notation.tokens import Token
from evots.language.notation.writing import NAME, quoted
from evots.language.primitives import Primitive
from evots.language.signal import Signal

MAX_NODES = 500_000
MAX_SHAPELET_VALUES = 2**23

Taps = NDArray[np.float64]


@dataclass
class Scope:
    """What the names in a text mean, and how much of the limits it has used."""

    channels: dict[str, int]
    equations: set[str]
    prepare_taps: Callable[[Taps], Taps]
    primitives: dict[str, Primitive]
    rate: float | None = None
    # The functions that the text defines, by name and settings.
    functions: dict[str, dict[tuple[float, ...], Function]] = field(default_factory=dict)
    periods: dict[str, int] = field(default_factory=dict)  # samples in each equation's step
    abbreviations: dict[str, Signal | Taps] = field(default_factory=dict)
    nodes: int = 0
    shapelet_values: int = 0

    def spend(self, nodes: int = 0, shapelet_values: int = 0) -> None:
        self.nodes += nodes
        self.shapelet_values += shapelet_values
        if self.nodes > MAX_NODES or self.shapelet_values > MAX_SHAPELET_VALUES:
            raise ValueError(
                f"The equations are too big: the limits are {MAX_NODES:,} operations "
                f"and {MAX_SHAPELET_VALUES:,} shapelet values."
            )

    def unknown(self, token: Token, has_sample: bool) -> str:
        """The error for a name that is not known, or not as it is used."""
        name = token.name()
        # A name such as Fp1-F7 that was typed without its quotes.
        for channel in self.channels:
            if channel != name and token.source.startswith(f"{channel}[", token.position):
                return f"put this channel's name in quotes: {quoted(channel)}[n]."
        known = {c: f"{c if re.fullmatch(NAME, c) else quoted(c)}[n]" for c in self.channels}
        known |= {equation: f"{equation}[n]" for equation in sorted(self.equations)}
        if name in known and not has_sample:
            return f"{token.shown()} needs a sample: write {known[name]}."
        known |= {abbreviation: abbreviation for abbreviation in self.abbreviations}
        if near := nearest(name, known):
            return f"nothing is called {token.shown()}. Did you mean {known[near]}?"
        listed = ", ".join(list(known.values())[:8]) + ", ..." * (len(known) > 8)
        return f"nothing is called {token.shown()}. Use one of {listed}."


def nearest(name: str, known: Iterable[str]) -> str | None:
    by_lower = {candidate.lower(): candidate for candidate in known if len(candidate) < 200}
    near = difflib.get_close_matches(name.lower()[:200], by_lower, n=1, cutoff=0.5)
    return by_lower[near[0]] if near else None
