"""Typed text as statements made of tokens, each of which knows where it stood."""

import itertools
import json
import re
from collections.abc import Callable
from typing import Any, NamedTuple, NoReturn

from evots.language.notation.writing import NAME, quoted

MAX_CHARACTERS = 64 * 2**20
MAX_TOKENS = 1_000_000
MAX_NESTING = 100

_TOKEN = re.compile(
    rf"""[^\S\r\n]*+(?:\#[^\r\n]*+)?(?:
      (?P<newline>[\r\n]\s*+)
    | (?P<number>(?:[0-9]++\.?[0-9]*+|\.[0-9]++)(?:[eE][-+]?[0-9]++)?)
    | (?P<name>{NAME})
    | (?P<quoted>"(?:[^"\\\r\n]++|\\.)*+"?)
    | (?P<list>\[[-+0-9.eE,\s]*+\])
    | (?P<symbol><=|>=|\*\*|\S)
    | $)""",
    re.VERBOSE,
)
# What a word processor or a typeset paper makes of the operators.
_SPELLINGS = {"**": "^", "\u2212": "-", "\u00d7": "*", "\u00b7": "*", "≤": "<=", "≥": ">="}
_JOINERS = frozenset(("+", "-", "*", "/", "^", ",", "=", "<", "<=", ">", ">="))


class Token(NamedTuple):
    kind: str
    text: str
    source: str
    position: int

    def fail(self, problem: str) -> NoReturn:
        before = self.source[: self.position]
        line, column = before.count("\n") + 1, self.position - before.rfind("\n")
        raise ValueError(f"Line {line}, column {column}: {problem}") from None

    def name(self) -> str:
        try:
            return str(json.loads(self.text)) if self.kind == "quoted" else self.text
        except ValueError:
            self.fail(r'close this name with ", and in it write \\ for \ and \" for ".')

    def build(self, make: Callable[..., Any], *args: Any) -> Any:
        """What the language makes of `args`, with its complaint pointing at this token."""
        try:
            return make(*args)
        except ValueError as error:
            self.fail(str(error)[0].lower() + str(error)[1:])

    def shown(self) -> str:
        if self.kind == "end":
            return "the end of the equation"
        text = self.text if len(self.text) <= 40 else f"{self.text[:37]}..."
        return text if self.kind in ("name", "quoted") and text.isprintable() else quoted(text)


def statements(source: str) -> list[list[Token]]:
    """The tokens of each statement, closed by an `end` token.

    A statement ends at `;`, or at a line's end unless a bracket is open or an operator joins it
    to the next line.
    """
    tokens = _tokens(source.removeprefix("\ufeff"))
    result: list[list[Token]] = [[]]
    brackets: list[Token] = []
    for index, token in enumerate(tokens):
        current = result[-1]
        if token.kind == "newline":
            following = [later.text for later in tokens[index + 1 : index + 3]]
            goes_on = following[0] in _JOINERS or following in (["for", "n"], ["for", "m"])
            if brackets or goes_on or (current and current[-1].text in (*_JOINERS, "where")):
                continue
        if token.kind in ("newline", "end") or token.text == ";":
            if brackets:
                brackets[-1].fail(f"this {brackets[-1].text} is never closed.")
            if current:
                current.append(token._replace(kind="end", text=""))
                result.append([])
            continue
        if token.text in ("(", "["):
            brackets.append(token)
            if len(brackets) > MAX_NESTING:
                too_deep(token)
        elif token.text in (")", "]"):
            if not brackets:
                token.fail(f"this {token.text} closes nothing: remove it.")
            brackets.pop()
        current.append(token)
    return result[:-1]


def too_deep(token: Token) -> NoReturn:
    token.fail(f"this is nested over {MAX_NESTING} deep: give its inner parts names.")


def _tokens(source: str) -> list[Token]:
    matches = list(itertools.islice(_TOKEN.finditer(source), MAX_TOKENS + 1))
    if len(source) > MAX_CHARACTERS or len(matches) > MAX_TOKENS:
        raise ValueError(
            f"The equations are too long: the limits are {MAX_TOKENS:,} symbols "
            f"and {MAX_CHARACTERS:,} characters."
        )
    tokens: list[Token] = []
    for match in matches:
        kind = match.lastgroup
        if kind and not (kind == "newline" and tokens and tokens[-1].kind == kind):
            text = match[kind]
            tokens.append(Token(kind, _SPELLINGS.get(text, text), source, match.start(kind)))
    return [*tokens, Token("end", "", source, len(source))]
