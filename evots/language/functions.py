"""Named operations: a primitive with its parameters settled, and what it stands for."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from evots.language.expression import Expr, walk

# What a parameter counts, so that it can be shown in seconds or in Hz.
SAMPLES, CYCLES = "samples", "cycles"
# The equation of a function that is its value.
RESULT = "y"


@dataclass(frozen=True)
class Equation:
    """`name[n] = expr`, and 0 for `n < start`."""

    name: str
    expr: Expr
    start: int = 0


class Setting(NamedTuple):
    name: str
    value: float
    kind: str = ""


@dataclass(frozen=True)
class Function:
    """`equations` are in base operations and in running order. Their channels are the arguments."""

    name: str
    arity: int
    settings: tuple[Setting, ...]
    equations: tuple[Equation, ...]
    # The length of its frames, if it turns a fast signal into a slow one.
    frame: int | None = field(init=False, compare=False)

    def __post_init__(self) -> None:
        nodes = walk(equation.expr for equation in self.equations)
        frame = next((expr.params[0] for expr in nodes if expr.op == "frames"), None)
        object.__setattr__(self, "frame", frame)

    def __hash__(self) -> int:
        return hash((self.name, self.settings))

    def __repr__(self) -> str:
        return f"<{' '.join([self.name, *(f'{s.name}={s.value}' for s in self.settings)])}>"

    def of(self, arguments: Sequence[Expr]) -> Expr:
        return Expr("call", tuple(arguments), (self,))


def functions_in(equations: Iterable[Equation]) -> list[Function]:
    """Each function that the equations call, once."""
    nodes = walk(equation.expr for equation in equations)
    return list(dict.fromkeys(expr.params[0] for expr in nodes if expr.op == "call"))


def as_frequency(cycles: float) -> float:
    """A frequency has four digits, so that it reads back exactly from Hz."""
    return float(f"{cycles:.4g}")
