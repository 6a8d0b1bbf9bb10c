"""A model's length on the page. Its cost on a device is in `language.costs`."""

from collections.abc import Iterable

from evots.language.expression import Expr
from evots.language.functions import Equation
from evots.language.operations import TAPS, record_of

# A shapelet's values print about this many to an operation's room.
_TAPS_A_NODE = 4


def is_square(expr: Expr) -> bool:
    return expr.op == "mul" and expr.args[0] is expr.args[1]


def written_args(expr: Expr) -> tuple[Expr, ...]:
    return expr.args[:1] if is_square(expr) else expr.args


def own_length(expr: Expr) -> int:
    """The room that the top of `expr` takes: 1 for a name or an operation, more with a shapelet."""
    record = record_of(expr)
    return 1 + (len(expr.params[0]) // _TAPS_A_NODE if record and TAPS in record.parameters else 0)


class Lengths(dict[Expr, int]):
    """The length of each expression, written out in full."""

    def __missing__(self, root: Expr) -> int:
        stack = [root]
        while stack:
            if missing := [arg for arg in stack[-1].args if arg not in self]:
                stack += missing
            else:
                expr = stack.pop()
                self[expr] = own_length(expr) + sum([self[arg] for arg in written_args(expr)])
        return self[root]


def length(equations: Iterable[Equation]) -> int:
    """The names and operations that a reader must take in."""
    lengths = Lengths()
    return sum(lengths[equation.expr] for equation in equations)
