"""Spelling expressions and blocks in a target language."""

import itertools
import math
from collections import ChainMap, Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass

import numpy as np

from evots.language.expression import Expr, walk
from evots.language.signal import Signal, Value, as_expr

# The operations that are not operators are calls to helpers, which each target defines.
HELPER_NAMES = {"div": "divide", "min": "minimum", "max": "maximum", "if4": "if_at_most"}
HELPER_NAMES |= {"abs": "absolute"}
_SUM, _PRODUCT, _SIGNED, _ATOM = range(4)
_OPERATORS = {"add": ("+", _SUM), "sub": ("-", _SUM), "mul": ("*", _PRODUCT)}
_LONGEST_TERM = 60

# The samples `start <= n < stop`.
Span = tuple[int, float]
ALWAYS: Span = (0, math.inf)


@dataclass(frozen=True)
class Syntax:
    """How a target spells each construct, as format strings."""

    number: str
    infinity: str
    to_float: str
    scale: str
    global_name: str
    ring: str  # an index, which may be negative, and the size
    stretch: str  # an array, a start and a stop
    quotient: str
    declaration: str
    statement: str
    comment: str
    condition: str
    conjunction: str
    loop: str
    block_end: str


@dataclass(frozen=True)
class Routine:
    name: str
    summary: str
    parameters: list[str]
    body: list[str]


def float32_text(value: float) -> str:
    """The shortest decimal that gives `value` back, whether or not it is read through a double."""
    exact = np.float32(value)
    short = float(np.format_float_scientific(exact))
    return repr(short if np.float32(short) == exact else float(exact))


def code(text: str) -> Signal:
    """A variable or array element of the target, to calculate with."""
    return Signal(Expr("code", (), (text,)))


class Writer:
    """Spells expressions into functions, naming the parts that are long or used twice."""

    def __init__(self, syntax: Syntax) -> None:
        self.syntax = syntax
        self.functions: list[Routine] = []
        self.helpers: set[str] = set()
        self.temporaries = (f"v{number}" for number in itertools.count(1))

    @contextmanager
    def function(
        self, name: str, parameters: str, summary: str, roots: Sequence[Expr] = ()
    ) -> Iterator[None]:
        self._lines: list[str] = []
        self._depth = 1
        self._known: ChainMap[Expr, tuple[str, int]] = ChainMap()
        self._uses = Counter(arg for expr in walk(roots) for arg in expr.args)
        yield
        self.functions.append(Routine(name, summary, parameters.split(), self._lines))

    @contextmanager
    def block(self, opening: str) -> Iterator[None]:
        self.line(opening)
        self._depth, self._known = self._depth + 1, self._known.new_child()
        yield
        self._depth, self._known = self._depth - 1, self._known.parents
        if self.syntax.block_end:
            self.line(self.syntax.block_end)

    @contextmanager
    def during(self, span: Span) -> Iterator[None]:
        tests = [f"n >= {span[0]}"] * (span[0] > 0) + [f"n < {span[1]}"] * (span[1] < math.inf)
        if not tests:
            yield
            return
        with self.block(self.syntax.condition.format(self.syntax.conjunction.join(tests))):
            yield

    @contextmanager
    def counting(self, counter: str, size: int) -> Iterator[None]:
        """Count round and round. What is written inside runs once in each `size` times."""
        self.line(self.syntax.statement.format(f"{counter} += 1"))
        with self.block(self.syntax.condition.format(f"{counter} == {size}")):
            self.line(self.syntax.statement.format(f"{counter} = 0"))
            yield

    def fill(self, name: str, parameters: str, summary: str, values: Sequence[Value]) -> None:
        """Write a function that puts `values` in the array that is its last parameter."""
        with self.function(name, parameters, summary, [as_expr(value) for value in values]):
            for index, value in enumerate(values):
                self.assign(code(f"{parameters.split()[-1]}[{index}]"), value)

    def line(self, text: str) -> None:
        self._lines.append("    " * self._depth + text if text else "")

    def paragraph(self, comment: str) -> None:
        if self._lines:
            self.line("")
        self.line(self.syntax.comment.format(comment))

    def declare(self, name: str, value: Value) -> Signal:
        self.line(self.syntax.declaration.format(name, self.spell(value)))
        return code(name)

    def assign(self, target: Signal, value: Value) -> None:
        self.line(self.syntax.statement.format(f"{self.spell(target)} = {self.spell(value)}"))

    def call(self, helper: str, *arguments: object) -> str:
        self.helpers.add(helper)
        return f"{self.syntax.global_name.format(helper)}({', '.join(map(str, arguments))})"

    def name(self, expr: Expr, text: str, name: str | None = None) -> None:
        """Keep `text` in a variable, which stands for `expr` until the block ends."""
        name = name or next(self.temporaries)
        self.declare(name, code(text))
        self.remember(expr, name)

    def remember(self, expr: Expr, name: str) -> None:
        self._known[expr] = name, _ATOM

    def knows(self, expr: Expr) -> bool:
        return expr in self._known

    def spell(self, value: Value) -> str:
        root = as_expr(value)
        for expr in walk([root]):
            if expr not in self._known:
                text, _ = self._known[expr] = self._spell_operation(expr)
                is_long = len(text) > _LONGEST_TERM and expr is not root
                if (expr.args or expr.op == "helper") and (is_long or self._uses[expr] > 1):
                    self.name(expr, text)
        return self._known[root][0]

    def _spell_operation(self, expr: Expr) -> tuple[str, int]:
        def operand(index: int, least: int) -> str:
            text, strength = self._known[expr.args[index]]
            return text if strength >= least else f"({text})"

        if expr.op == "code":
            return expr.params[0], _ATOM
        if expr.op == "const":
            return self.syntax.number.format(float32_text(expr.params[0])), _SIGNED
        if expr.op == "time":
            return self.syntax.to_float.format("n"), _ATOM
        if expr.op == "helper":
            return self.call(*expr.params), _ATOM
        if expr.op == "neg":
            return f"-{operand(0, _ATOM)}", _SIGNED
        if expr.op in _OPERATORS:
            symbol, strength = _OPERATORS[expr.op]
            return f"{operand(0, strength)} {symbol} {operand(1, strength + 1)}", strength
        arguments = (self._known[arg][0] for arg in expr.args)
        return self.call(HELPER_NAMES.get(expr.op, expr.op), *arguments), _ATOM
