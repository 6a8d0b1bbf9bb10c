"""The right-hand side of one typed equation."""

import difflib
import json
import operator
import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray

from evots.language import expression
from evots.language.expression import Expr
from evots.language.notation.tokens import MAX_NESTING, Token, too_deep
from evots.language.notation.writing import NAME, quoted
from evots.language.operations import ARITY
from evots.language.signal import Signal, select

MAX_SAMPLE = 2**31 - 1
MAX_NODES = 500_000
MAX_SHAPELET_VALUES = 2**23

Taps = NDArray[np.float64]

# Each operator with how tightly it binds.
_INFIX: dict[str, tuple[int, Callable[[Any, Any], Signal]]] = {
    "<=": (1, operator.le),
    "<": (1, operator.lt),
    ">=": (1, operator.ge),
    ">": (1, operator.gt),
    "+": (2, operator.add),
    "-": (2, operator.sub),
    "*": (3, operator.mul),
    "/": (3, operator.truediv),
}
_USAGE = {op: f"{op}({', '.join('abcd'[:arity])})" for op, arity in ARITY.items()} | {
    "if": "if(a <= b, c, d)",
    "delay": "delay(a, 3)",
    "moving_mean": "moving_mean(a, 8)",
    "distance": "distance(a, [1, 0, -1]) or, with a step, distance(a, [1, 0, -1], 2)",
    "raw_distance": "raw_distance(a, [1, 0, -1]) or, with a step, raw_distance(a, [1, 0, -1], 2)",
}
_OTHER_NAMES = {"mean": "moving_mean", "ln": "log", "select": "if", "where": "if"}


@dataclass
class Scope:
    """What the names in a text mean, and how much of the limits it has used."""

    channels: dict[str, int]
    equations: set[str]
    prepare_taps: Callable[[Taps], Taps]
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


class ExpressionParser:
    """Recursive descent over the tokens of one right-hand side."""

    def __init__(self, tokens: list[Token], scope: Scope) -> None:
        self._pending = tokens[::-1]
        self._scope = scope
        self._nesting = 0

    def equation(self) -> tuple[Expr, int]:
        """The expression, and the sample at which it starts."""
        expr, start = self._expression().expr, 0
        if self._accept("for"):
            self._expect("n >=", "as in: for n >= 9")
            start = self._whole("a start", MAX_SAMPLE)
        self._finish()
        return expr, start

    def abbreviation(self) -> Signal | Taps:
        value = self._taps() if self._next.kind == "list" else self._expression()
        self._finish()
        return value

    @property
    def _next(self) -> Token:
        return self._pending[-1]

    def _accept(self, text: str) -> bool:
        return self._next.text == text and bool(self._pending.pop())

    def _expect(self, texts: str, advice: str) -> None:
        for text in texts.split():
            if not self._accept(text):
                self._next.fail(f'expected "{text}" but found {self._next.shown()}, {advice}.')

    def _finish(self) -> None:
        if self._next.text == "=":
            self._next.fail("an equation has one = sign, with a name before it, as in y[n] = x[n].")
        if self._next.kind != "end":
            self._next.fail(f"expected an operator, such as * or +, before {self._next.shown()}.")

    def _build(self, token: Token, build: Callable[..., Any], *args: Any) -> Any:
        """What the language makes of `args`, with its complaint pointing at `token`."""
        try:
            return build(*args)
        except ValueError as error:
            token.fail(str(error)[0].lower() + str(error)[1:])

    def _expression(self, weakest: int = 1) -> Signal:
        left, has_compared = self._operand(), False
        while self._next.text in _INFIX and _INFIX[self._next.text][0] >= weakest:
            token = self._pending.pop()
            strength, apply = _INFIX[token.text]
            if has_compared:
                token.fail("comparisons do not chain: write (a < b)*(b < c).")
            left, has_compared = apply(left, self._expression(strength + 1)), strength == 1
        return left

    def _operand(self) -> Signal:
        self._nesting += 1
        if self._nesting > MAX_NESTING:
            too_deep(self._next)
        if self._accept("-"):
            is_number = self._next.kind == "number" and self._pending[-2].text != "^"
            value = self._number(-1) if is_number else -self._operand()
        elif self._accept("+"):
            value = self._operand()
        else:
            value = self._primary()
            if self._accept("^"):
                sign = -1 if self._accept("-") else 1
                power = self._whole("a power", 16)
                self._scope.spend(max(power - 2, 0))
                value = value ** (sign * power)
        self._nesting -= 1
        return value

    def _primary(self) -> Signal:
        if self._next.kind == "number":
            return self._number(1)
        if self._accept("("):
            inner = self._expression()
            self._expect(")", "so an operator such as * may be missing")
            return inner
        if self._next.kind not in ("name", "quoted"):
            hint = ' Put an unusual name in double quotes, as in "a-b"[n].'
            self._next.fail(
                f"expected a signal or a number but found {self._next.shown()}."
                + hint * (self._next.text in ("'", '"'))
                + " For |a| write abs(a)." * (self._next.text == "|")
            )
        token = self._pending.pop()
        if self._next.text.startswith("["):
            return self._signal(token)
        if token.kind == "name" and self._next.text == "(":
            return self._call(token)
        if token.text == "n":
            return Signal(expression.TIME)
        value = self._scope.abbreviations.get(token.text)
        if value is None:
            token.fail(self._unknown(token))
        if not isinstance(value, Signal):
            token.fail(f"{token.text} is a shapelet: use it as in distance(x[n], {token.text}).")
        return value

    def _number(self, sign: int) -> Signal:
        token = self._pending.pop()
        return Signal(self._build(token, expression.constant, sign * float(token.text)))

    def _whole(self, what: str, most: int = expression.MAX_LAG) -> int:
        token = self._next
        if not re.fullmatch("[0-9]{1,10}", token.text) or int(token.text) > most:
            token.fail(f"{what} must be a whole number up to {most:,}, not {token.shown()}.")
        return int(self._pending.pop().text)

    def _signal(self, token: Token) -> Signal:
        name = self._name(token)
        is_equation = token.kind == "name" and name in self._scope.equations
        if not is_equation and name not in self._scope.channels:
            token.fail(self._unknown(token))
        advice = f"as in {token.shown()}[n] or {token.shown()}[n-1]"
        if self._next.kind == "list":
            self._next.fail(f"count samples back from n, {advice}.")
        self._expect("[ n", advice)
        if self._next.text == "+":
            self._next.fail(f"an equation cannot read the future: use the past, {advice}.")
        lag = self._whole("a lag") if self._accept("-") else 0
        self._expect("]", advice)
        if is_equation:
            return Signal(expression.reference(name, lag))
        return Signal(expression.channel(self._scope.channels[name], lag))

    def _name(self, token: Token) -> str:
        try:
            return str(json.loads(token.text)) if token.kind == "quoted" else token.text
        except ValueError:
            token.fail(r'close this name with ", and in it write \\ for \ and \" for ".')

    def _unknown(self, token: Token) -> str:
        scope, name = self._scope, self._name(token)
        # A name such as Fp1-F7 that was typed without its quotes.
        for channel in scope.channels:
            if channel != name and token.source.startswith(f"{channel}[", token.position):
                return f"put this channel's name in quotes: {quoted(channel)}[n]."
        known = {c: f"{c if re.fullmatch(NAME, c) else quoted(c)}[n]" for c in scope.channels}
        known |= {equation: f"{equation}[n]" for equation in sorted(scope.equations)}
        if name in known and not self._next.text.startswith("["):
            return f"{token.shown()} needs a sample: write {known[name]}."
        known |= {abbreviation: abbreviation for abbreviation in scope.abbreviations}
        if near := _nearest(name, known):
            return f"nothing is called {token.shown()}. Did you mean {known[near]}?"
        listed = ", ".join(list(known.values())[:8]) + ", ..." * (len(known) > 8)
        return f"nothing is called {token.shown()}. Use one of {listed}."

    def _call(self, token: Token) -> Signal:
        name = token.text
        if name not in _USAGE:
            if name in self._scope.channels or name in self._scope.equations:
                token.fail(f"a signal takes square brackets, as in {name}[n-1].")
            near = _OTHER_NAMES.get(name) or _nearest(name, _USAGE)
            advice = f"Did you mean {_USAGE[near]}?" if near else f"Use {', '.join(_USAGE)}."
            token.fail(f"there is no function {token.shown()}. {advice}")
        advice = f"as in {_USAGE[name]}"
        self._expect("(", advice)
        args = [self._expression()]
        for _ in range(1, 3 if name == "if" else ARITY.get(name, 1)):
            self._expect(",", advice)
            args.append(self._expression())
        if name == "if":
            expr = select(*args).expr
        elif name in ARITY:
            expr = Expr(name, tuple([arg.expr for arg in args]))
        else:
            self._expect(",", advice)
            expr = self._with_memory(token, args[0].expr)
        self._expect(")", advice)
        return Signal(expr)

    def _with_memory(self, token: Token, source: Expr) -> Any:
        if token.text == "delay":
            return self._build(token, expression.delayed, source, self._whole("a lag"))
        if token.text == "moving_mean":
            width = self._whole("a width")
            self._scope.spend(4 * width.bit_length())
            return self._build(token, expression.mean, source, width)
        taps, is_normalised = self._taps(), token.text == "distance"
        self._scope.spend(shapelet_values=len(taps))
        taps = self._scope.prepare_taps(taps) if is_normalised else taps
        step = self._whole("a step") if self._accept(",") else 1
        return self._build(token, expression.distance, source, taps, step, is_normalised)

    def _taps(self) -> Taps:
        token = self._next
        taps = self._scope.abbreviations.get(token.text)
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
        self._pending.pop()
        return taps


def _nearest(name: str, known: Iterable[str]) -> str | None:
    by_lower = {candidate.lower(): candidate for candidate in known if len(candidate) < 200}
    near = difflib.get_close_matches(name.lower()[:200], by_lower, n=1, cutoff=0.5)
    return by_lower[near[0]] if near else None
