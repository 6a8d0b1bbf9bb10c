"""The right-hand side of one typed equation."""

import difflib
import json
import math
import operator
import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray

from evots.language import expression
from evots.language.expression import Expr
from evots.language.functions import CYCLES, SAMPLES, Function, Setting, as_frequency
from evots.language.notation.tokens import MAX_NESTING, Token, too_deep
from evots.language.notation.writing import NAME, argument_names, quoted
from evots.language.operations import ARITY, OPERATIONS, SPAN, STEP, TAPS, Operation
from evots.language.primitives import Primitive
from evots.language.signal import Signal, select
from evots.language.stages import periods_of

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
_RECORDS = {op: OPERATIONS[op] for op in ARITY} | {r.spelling: r for r in OPERATIONS.values()}
_OPS = {record.spelling: op for op, record in OPERATIONS.items()}
_EXAMPLES = {SPAN: "8", TAPS: "[1, 0, -1]", STEP: "2"}
_USAGE = {
    name: f"{name}({', '.join([*'abcd'[: r.arity], *map(_EXAMPLES.__getitem__, r.parameters)])})"
    for name, r in _RECORDS.items()
} | {"if": "if(a <= b, c, d)"}
# Each unit's kind, and its size in seconds or Hz. None counts the signal's own steps.
_UNITS = {
    "s": (SAMPLES, 1.0), "ms": (SAMPLES, 1e-3), "Hz": (CYCLES, 1.0), "kHz": (CYCLES, 1e3),
    SAMPLES: (SAMPLES, None), CYCLES: (CYCLES, None),
}  # fmt: skip
_KIND_WORDS = {SAMPLES: "samples, s or ms", CYCLES: "Hz, or cycles a sample", "": "a plain number"}
_OTHER_NAMES = {"mean": "moving_mean", "ln": "log", "select": "if", "where": "if"}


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
            self._expect(f"{self._step()} >=", "as in: for n >= 9")
            start = self._whole("a start", MAX_SAMPLE)
        self._finish()
        return expr, start

    def abbreviation(self) -> Signal | Taps:
        value = self._taps() if self._next.kind == "list" else self._expression()
        self._finish()
        return value

    def function_head(self) -> tuple[str, list[str], tuple[Setting, ...]]:
        """The name, the arguments and the settings in `echo(a, lag=3 samples)`."""
        advice = "as in echo(a, lag=3) = a[n] + a[n-3]"
        arguments, settings = list[str](), list[Setting]()
        name = self._pending.pop()
        if name.text in _RECORDS:
            name.fail(f"{name.shown()} has a meaning already: choose another name.")
        self._expect("(", advice)
        while not self._accept(")"):
            self._expect("," * bool(arguments or settings), advice)
            if (word := self._pending.pop()).kind != "name" or word.text in arguments:
                word.fail(f"expected a new name but found {word.shown()}, {advice}.")
            if self._accept("="):
                settings.append(Setting(word.text, *self._measure(None, 1)))
            else:
                arguments.append(word.text)
        self._finish()
        return name.text, arguments, tuple(settings)

    def _step(self) -> str:
        return "m" if self._next.text == "m" else "n"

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
        self._expect("[", advice)
        self._expect(self._step(), advice)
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
        name, scope = token.text, self._scope
        if name in scope.functions or (name in scope.primitives and name not in _RECORDS):
            return Signal(self._named(token))
        if name not in _USAGE:
            if name in scope.channels or name in scope.equations:
                token.fail(f"a signal takes square brackets, as in {name}[n-1].")
            known = {other: other for other in (*scope.functions, *scope.primitives)} | _USAGE
            near = _OTHER_NAMES.get(name) or _nearest(name, known)
            advice = f"Did you mean {known[near]}?" if near else f"Use {', '.join(known)}."
            token.fail(f"there is no function {token.shown()}. {advice}")
        record, advice = _RECORDS[name], f"as in {_USAGE[name]}"
        self._expect("(", advice)
        args = [self._expression()]
        for _ in range(1, 3 if name == "if" else record.arity):
            self._expect(",", advice)
            args.append(self._expression())
        if name == "if":
            expr = select(*args).expr
        elif record.build is None:
            expr = Expr(_OPS[record.spelling], tuple([arg.expr for arg in args]))
        else:
            values = self._parameters(record, token, args[0].expr, advice)
            expr = self._build(token, record.build, args[0].expr, *values)
            scope.spend(0 if TAPS in record.parameters else 4 * int(values[0]).bit_length())
        self._expect(")", advice)
        return Signal(expr)

    def _parameters(self, record: Operation, token: Token, source: Expr, advice: str) -> list[Any]:
        values: list[Any] = []
        for kind in record.parameters:
            if kind == STEP and self._next.text != ",":
                break
            self._expect(",", advice)
            if kind == TAPS:
                taps = self._taps()
                self._scope.spend(shapelet_values=len(taps))
                values.append(self._scope.prepare_taps(taps) if token.text == "distance" else taps)
            else:
                values.append(self._measure(SAMPLES, self._period(token, [source]))[0])
        return values

    def _named(self, token: Token) -> Expr:
        """A call to a function that the text defines, or else to a primitive."""
        name, scope = token.text, self._scope
        defined, item = scope.functions.get(name, {}), scope.primitives.get(name)
        if defined:
            arities = [function.arity for function in defined.values()]
            kinds = {
                setting.name: setting.kind for setting in next(iter(defined.values())).settings
            }
        elif item is not None:
            arities = [item.arity, item.most_arguments]
            kinds = {key: span.kind for key, span in item.parameters.items()}
        advice = f"as in {name}({', '.join([*argument_names(min(arities)), *kinds])})"
        self._expect("(", advice)
        args: list[Expr] = []
        while len(args) < min(arities) or (
            len(args) < max(arities) and self._next.text == "," and not kinds
        ):
            self._expect("," * bool(args), advice)
            args.append(self._expression().expr)
        values, period = list[float](), self._period(token, args)
        for key, kind in kinds.items():
            self._expect("," * bool(args or values), advice)
            if self._next.kind == "name":
                self._expect(f"{key} =", advice)
            values.append(self._measure(kind, period)[0])
        self._expect(")", advice)
        function = defined.get((len(args), *values))
        if function is None and item is not None:
            function = self._build(token, item.settled, len(args), *values)
        if function is None:
            token.fail(
                f"{name} is not defined for these settings: add a line, or pass the primitive."
            )
        scope.spend(len(list(expression.walk(equation.expr for equation in function.equations))))
        return function.of(args)

    def _period(self, token: Token, args: list[Expr]) -> int:
        """The samples in a step of `args`, where that bears on what a time or a frequency means."""
        if not self._scope.rate:
            return 1
        periods = self._build(token, periods_of, args, self._scope.periods)
        return max([periods[arg] or 1 for arg in args], default=1)

    def _measure(self, kind: str | None, period: int) -> tuple[float, str]:
        """A number and its unit, in steps or cycles a step. With no `kind`, the unit gives it."""
        sign, token = -1 if self._accept("-") else 1, self._next
        if token.kind != "number" or not math.isfinite(value := sign * float(token.text)):
            token.fail(f"expected a number but found {token.shown()}.")
        self._pending.pop()
        found, size = (
            _UNITS[self._pending.pop().text] if self._next.text in _UNITS else (kind, None)
        )
        if kind is not None and found != kind:
            token.fail(f"this is in the wrong unit: give {_KIND_WORDS[kind]}.")
        if size is not None:
            if not (rate := (self._scope.rate or 0) / period):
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
