"""Writing equations in the notation that the text form, the model file and the parser share."""

import json
import re
from collections import Counter
from collections.abc import Callable, Sequence

import numpy as np

from evots.language.expression import Expr, walk
from evots.language.functions import (
    CYCLES,
    RESULT,
    SAMPLES,
    Equation,
    Function,
    as_frequency,
    functions_in,
)
from evots.language.measures import is_square, own_length, written_args
from evots.language.operations import STEP, TAPS, record_of
from evots.language.readouts import Label
from evots.language.stages import equation_periods, periods_of
from evots.language.standard import is_standard

NAME = r"[^\W\d]\w*"
LARGEST = float(np.finfo(np.float32).max)
# Marks where a long line may be cut. Names cannot hold it, since `quoted` escapes it.
BREAK = "\0"
SYMBOLS = {"add": " + ", "sub": " - ", "mul": "*", "div": "/"}
# How tightly a written expression holds together.
SUM, PRODUCT, POWER, ATOM = range(4)

# Written out in full, shared parts can grow exponentially, and deep ones defeat the parser.
_LARGEST_REPEATED = 15
_DEEPEST = 40


def number(value: float) -> str:
    """The fewest digits that read back as the same float32."""
    single = np.float32(value)
    short = float(np.format_float_scientific(single))
    reads_back = abs(short) <= LARGEST and np.float32(short) == single
    return double(short if reads_back else float(single))


def double(value: float) -> str:
    """The fewest digits that read back as the same float64."""
    digits, _, power = repr(float(value) + 0.0).partition("e")
    return f"{digits}e{int(power)}" if power else digits.removesuffix(".0")


def seconds(steps: int, rate: float) -> str:
    """So many steps as a time, with three digits or as many more as tell it from its neighbours."""
    unit, scale = ("ms", 1000) if 0 < steps < rate else ("s", 1)
    times = (float(f"{scale * steps / rate:.{digits}g}") for digits in range(3, 18))
    return f"{double(next(t for t in times if round(t / scale * rate) == steps))} {unit}"


def hertz(cycles: float, rate: float) -> str:
    """A frequency in cycles a step, with the fewest digits that read back as the same."""
    values = [float(f"{cycles * rate:.{digits}g}") for digits in range(1, 18)]
    exact = (value for value in values if as_frequency(value / rate) == cycles)
    return f"{double(next(exact, values[-1]))} Hz"


def argument_names(count: int) -> list[str]:
    return [chr(ord("a") + index) if index < 12 else f"a{index + 1}" for index in range(count)]


def quoted(text: str) -> str:
    """A JSON string on one line, with nothing in it that a terminal would act on."""
    written = json.dumps(text, ensure_ascii=False)
    return "".join(c if c.isprintable() else json.dumps(c)[1:-1] for c in written)


def label_text(label: Label) -> str:
    """Text goes in quotes, and is escaped only if it could not be printed otherwise."""
    if not isinstance(label, str):
        return str(label)
    mark = "'" if '"' in label else '"'
    return f"{mark}{label}{mark}" if label.isprintable() else quoted(label)


def distinct(names: Sequence[str]) -> list[str]:
    """`names`, with ` (2)`, ` (3)`, ... after those that repeat an earlier one."""
    taken, seen, result = set(names), Counter[str](), []
    for name in names:
        unique = name
        seen[name] += 1
        while seen[name] > 1 and (unique := f"{name} ({seen[name]})") in taken:
            seen[name] += 1
        taken.add(unique)
        result.append(unique)
    return result


def unbroken(text: str) -> str:
    return text.replace(BREAK, "")


def wrapped(text: str, width: float, measure: Callable[[str], float] = len) -> list[str]:
    """`text` cut at `BREAK`s into lines that, where possible, measure at most `width`."""
    lines, used = [""], 0.0
    for piece in text.split(BREAK):
        if lines[-1] and used + measure(piece) > width:
            lines.append("")
            used = 0
        lines[-1] += piece
        used += measure(piece)
    return [line.rstrip() for line in lines]


class Notation:
    """The written form of a system. Parentheses keep the exact order of operations.

    Shapelets (`S1`) and parts too big to repeat or too deep to nest (`u1`) are abbreviated.
    With a `rate`, spans show in seconds and frequencies in Hz. A slow signal's step is `m`.
    What is written holds `BREAK`s. A subclass can change how each piece is spelt.
    """

    def __init__(
        self, equations: Sequence[Equation], channel_names: Sequence[str], rate: float | None = None
    ) -> None:
        taken = {equation.name for equation in equations}
        self.channels = [self.channel(name, name in taken) for name in distinct(channel_names)]
        self.shapelets: dict[tuple[float, ...], str] = {}
        self.parts: dict[Expr, str] = {}
        self._written: dict[Expr, tuple[str, int]] = {}

        roots = [equation.expr for equation in equations]
        nodes = list(walk(roots))
        self.rate, self._is_timed = rate, False
        self.periods = equation_periods(equations)
        self.part_periods = periods_of(roots, self.periods)
        self.functions = {function: is_standard(function) for function in functions_in(equations)}
        uses = Counter([*roots, *(arg for expr in nodes for arg in written_args(expr))])
        sizes: dict[Expr, int] = {}
        depths: dict[Expr, int] = {}
        for expr in nodes:
            self._written[expr] = self._write(expr)
            sizes[expr] = own_length(expr) + sum([sizes[arg] for arg in written_args(expr)])
            depths[expr] = 1 + max([depths[arg] for arg in expr.args], default=0)
            if depths[expr] > _DEEPEST or (uses[expr] > 1 and sizes[expr] > _LARGEST_REPEATED):
                name = self.name(f"u{len(self.parts) + 1}")
                self.parts[expr] = f"{name} = {self._written[expr][0]}"
                self._written[expr], sizes[expr], depths[expr] = (name, ATOM), 1, 1

    def equation(self, equation: Equation) -> str:
        start = self.start(equation.start, self.step_of(equation.name)) if equation.start else ""
        return f"{self.signal(equation.name)} = {self._written[equation.expr][0]}{start}"

    def step_of(self, name: str) -> str:
        return "m" if self.periods.get(name, 1) > 1 else "n"

    def signal(self, name: str) -> str:
        """An equation's present value."""
        return f"{self.name(name)}[{self.step_of(name)}]"

    def rate_definitions(self) -> list[str]:
        """The line that lets times and frequencies be read back, if any were written."""
        rate = self.quantity(f"{double(self.rate or 0)} Hz")
        return [f"{self.name('rate')} = {rate}"] if self._is_timed else []

    def function_definitions(self, with_standard: bool = False) -> list[str]:
        """What each named operation stands for. Every reader knows the standard ones."""
        wanted = (f for f, is_known in self.functions.items() if with_standard or not is_known)
        return list(map(self.function_definition, wanted))

    def function_definition(self, function: Function) -> str:
        inner = type(self)(function.equations, argument_names(function.arity))
        (result,) = (e for e in function.equations if e.name == RESULT)
        helpers = (inner.equation(e) for e in function.equations if e is not result)
        clauses = [*helpers, *inner.part_definitions(), *inner.shapelet_definitions()]
        settings = [
            f"{self.name(name)}={self._measured(value, kind, self.rate, spells_kind=True)}"
            for name, value, kind in function.settings
        ]
        head = self.call(function.name, *inner.channels, *settings)
        return self.where().join([f"{head} = {inner.operand(result.expr)}", *clauses])

    def part_definitions(self) -> list[str]:
        return list(self.parts.values())

    def shapelet_definitions(self) -> list[str]:
        return [
            f"{name} = [{self.listed([self.number(tap) for tap in taps])}]"
            for taps, name in self.shapelets.items()
        ]

    def words(self, text: str) -> str:
        """Plain text, as it stands in a sentence."""
        return text

    def maths(self, written: str) -> str:
        """Something written in this notation, as it stands in a sentence."""
        return written

    def channel(self, name: str, is_also_equation: bool) -> str:
        is_plain = re.fullmatch(NAME, name) and name != "n" and not is_also_equation
        return name if is_plain else quoted(name)

    def name(self, name: str) -> str:
        return name

    def number(self, value: float) -> str:
        return number(value)

    def quantity(self, text: str) -> str:
        """A number, a space and its unit."""
        return text

    def where(self) -> str:
        return f" where {BREAK}"

    def start(self, start: int, step: str) -> str:
        return f"  {BREAK}for {step} >= {start}"

    def listed(self, items: Sequence[str]) -> str:
        return f", {BREAK}".join(items)

    def call(self, function: str, *args: str) -> str:
        return f"{function}({self.listed(args)})"

    def at_most(self, a: str, b: str) -> str:
        return f"{a} <= {BREAK}{b}"

    def infix(self, op: str, a: Expr, b: Expr) -> tuple[str, int]:
        level = SUM if op in ("add", "sub") else PRODUCT
        left, right = self.operand(a, level), self.operand(b, level + 1)
        if right.startswith("-"):
            right = f"({right})"
        may_break = level == SUM or len(left) + len(right) > 60
        return left + self.symbol(op) + BREAK * may_break + right, level

    def symbol(self, op: str) -> str:
        return SYMBOLS[op]

    def operand(self, expr: Expr, least: int = SUM) -> str:
        """`expr`, in parentheses unless it holds together at least as tightly as `least`."""
        text, level = self._written[expr]
        return f"({text})" if level < least else text

    def _write(self, expr: Expr) -> tuple[str, int]:
        op, params = expr.op, expr.params
        if op == "const":
            text = self.number(params[0])
            return text, ATOM if re.fullmatch(r"[\d.]+(e-?\d+)?", text) else PRODUCT
        if op == "time":
            return "n", ATOM
        if op in ("input", "ref"):
            source = self.channels[params[0]] if op == "input" else self.name(params[0])
            step = "n" if op == "input" else self.step_of(params[0])
            return f"{source}[{step}-{params[1]}]" if params[1] else f"{source}[{step}]", ATOM
        if is_square(expr):
            return f"{self.operand(expr.args[0], ATOM)}^2", POWER
        if op in SYMBOLS:
            return self.infix(op, *expr.args)
        if op == "neg":
            # -2 is a constant of its own, so the negation of 2 is -(2).
            least = ATOM + 1 if expr.args[0].op == "const" else POWER
            return f"-{self.operand(expr.args[0], least)}", PRODUCT
        args = [self.operand(arg) for arg in expr.args]
        if op == "if4":
            return self.call("if", self.at_most(*args[:2]), *args[2:]), ATOM
        period = max([self.part_periods[arg] or 1 for arg in expr.args], default=1)
        rate = self.rate and self.rate / period
        if op == "call":
            return self.call(params[0].name, *args, *self._settings(params[0], period, rate)), ATOM
        record = record_of(expr)
        assert record is not None
        for kind, value in zip(record.parameters, params, strict=False):
            if kind == TAPS:
                args.append(
                    self.shapelets.setdefault(value, self.name(f"S{len(self.shapelets) + 1}"))
                )
            elif kind != STEP or value > 1:
                args.append(self._measured(value, SAMPLES, rate))
        return self.call(record.spelling, *args), ATOM

    def _settings(self, function: Function, period: int, rate: float | None) -> list[str]:
        """A first setting with a unit explains itself. The others are named."""
        # A definition is found by its settings, which it spells at the full rate.
        rate = rate if period == 1 or self.functions[function] else None
        return [
            f"{self.name(name)}=" * bool(index or not kind) + self._measured(value, kind, rate)
            for index, (name, value, kind) in enumerate(function.settings)
        ]

    def _measured(
        self, value: float, kind: str, rate: float | None, spells_kind: bool = False
    ) -> str:
        if not (kind and rate):
            return self.quantity(f"{double(value)} {kind * spells_kind}".rstrip())
        self._is_timed = True
        return self.quantity(hertz(value, rate) if kind == CYCLES else seconds(int(value), rate))
