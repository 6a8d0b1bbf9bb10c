"""Spelling expressions and blocks in a target language."""

import itertools
import math
from collections import ChainMap, Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext
from dataclasses import dataclass

import numpy as np

from evots.language.expression import Expr, walk
from evots.language.schedule import Span
from evots.language.signal import Signal, Value, as_expr

# The operations that are not operators are calls to helpers, which each target defines.
HELPER_NAMES = {"div": "divide", "min": "minimum", "max": "maximum", "if4": "if_at_most"}
HELPER_NAMES |= {"abs": "absolute"}
_SUM, _PRODUCT, _SIGNED, _ATOM = range(4)
_OPERATORS = {"add": ("+", _SUM), "sub": ("-", _SUM), "mul": ("*", _PRODUCT)}
_LONGEST_TERM = 60


@dataclass(frozen=True)
class Syntax:
    """How a target spells each construct, mostly as format strings."""

    number: Callable[[float], str]
    is_integer: bool
    infinity: str
    cast: str  # to the type that is calculated in
    global_name: str
    stretch: str  # an array, a start and a stop
    look_up: str  # a table and an index
    copy: str  # an element that is about to be overwritten
    declaration: str
    counter: str  # declares a count of steps
    row: str  # declares a stretch of the weights
    statement: str
    update: str  # gives a `target` a `value` if a `test` holds
    comment: str
    condition: str
    rare_condition: str  # of a block that does no harm when it fails, or empty to leave it out
    conjunction: str
    loop: str
    block_end: str


@dataclass(frozen=True)
class Table:
    """In integers, one that `is_short` has 16 bits."""

    name: str
    values: Sequence[float]
    is_short: bool


@dataclass(frozen=True)
class Routine:
    name: str
    summary: str
    parameters: list[str]
    body: list[str]
    returns: bool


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
        self.tables: list[Table] = []
        self.helpers: set[str] = set()
        self.temporaries = (f"v{number}" for number in itertools.count(1))

    @contextmanager
    def function(
        self, name: str, parameters: str, summary: str, roots: Sequence[Expr] = (),
        returns: bool = False,
    ) -> Iterator[None]:  # fmt: skip
        self._lines: list[str] = []
        self._depth = 1
        self._known: ChainMap[Expr, tuple[str, int]] = ChainMap()
        self._uses = Counter(arg for expr in walk(roots) for arg in expr.args)
        yield
        self.functions.append(Routine(name, summary, parameters.split(), self._lines, returns))

    @contextmanager
    def block(self, opening: str) -> Iterator[None]:
        self.line(opening)
        self._depth, self._known = self._depth + 1, self._known.new_child()
        yield
        self._depth, self._known = self._depth - 1, self._known.parents
        if self.syntax.block_end:
            self.line(self.syntax.block_end)

    def loop(self, count: int | str) -> AbstractContextManager[None]:
        return self.block(self.syntax.loop.format(count))

    def when(self, *tests: str) -> AbstractContextManager[None]:
        opening = self.syntax.condition.format(self.syntax.conjunction.join(tests))
        return self.block(opening) if tests else nullcontext()

    def during(self, span: Span) -> AbstractContextManager[None]:
        start, stop = span
        if stop == start + 1:
            return self.when(f"n == {start}")
        return self.when(*[f"n >= {start}"] * (start > 0), *[f"n < {stop}"] * (stop < math.inf))

    def rarely(self, test: str, *values: Value) -> AbstractContextManager[None]:
        """`test` is in C, with a `{}` for each of `values`."""
        if not self.syntax.rare_condition:
            return nullcontext()
        known, self._known = self._known, self._known.new_child()
        test, self._known = test.format(*map(self.spell, values)), known
        return self.block(self.syntax.rare_condition.format(test))

    @contextmanager
    def counting(self, counter: str, size: int) -> Iterator[None]:
        """Count round and round. What is written inside runs once in each `size` times."""
        self.statement(f"{counter} += 1")
        with self.when(f"{counter} == {size}"):
            self.statement(f"{counter} = 0")
            yield

    def table(self, name: str, values: Sequence[float], is_short: bool) -> str:
        self.tables.append(Table(name, values, is_short))
        return self.syntax.global_name.format(name)

    def look_up(self, table: str, index: int | str) -> Signal:
        return code(self.syntax.look_up.format(table, index))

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

    def statement(self, text: str) -> None:
        self.line(self.syntax.statement.format(text))

    def assign(self, target: Signal, value: Value) -> None:
        self.statement(f"{self.spell(target)} = {self.spell(value)}")

    def assign_if(self, target: Signal, value: Value, a: Value, relation: str, b: Value) -> None:
        test = f"{self.spell(a)} {relation} {self.spell(b)}"
        update = self.syntax.update
        self.line(update.format(test=test, target=self.spell(target), value=self.spell(value)))

    def give(self, value: Value) -> None:
        self.statement(f"return {self.spell(value)}")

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
        if not isinstance(value, Signal):  # an integer may have more digits than a constant
            return self.syntax.number(value)
        root = value.expr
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
            return self.syntax.number(expr.params[0]), _SIGNED
        if expr.op == "helper":
            return self.call(*expr.params), _ATOM
        if expr.op == "neg":
            return f"-{operand(0, _ATOM)}", _SIGNED
        if expr.op in _OPERATORS:
            symbol, strength = _OPERATORS[expr.op]
            return f"{operand(0, strength)} {symbol} {operand(1, strength + 1)}", strength
        arguments = (self._known[arg][0] for arg in expr.args)
        return self.call(HELPER_NAMES.get(expr.op, expr.op), *arguments), _ATOM
