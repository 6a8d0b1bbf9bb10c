"""The two measures of a model: its length on the page, and its cost for each sample."""

from collections.abc import Iterable

from evots.language.definition import Measurements
from evots.language.expression import Expr, walk
from evots.language.functions import Equation
from evots.language.operations import TAPS, record_of
from evots.language.pools import STATISTIC_COSTS, statistics_read, watched_by
from evots.language.stages import stages_of
from evots.language.system import core_form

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


def operations(equations: Iterable[Equation]) -> float:
    """The simple operations in one step of all these equations, with shared parts counted once."""
    nodes = walk(equation.expr for equation in core_form(list(equations)))
    return sum(record.cost(*expr.params) for expr in nodes if (record := record_of(expr)))


def cost(model: Measurements) -> float:
    """Simple operations a sample, in the equations and pools. A slow signal pays by the frame."""
    watched, total = watched_by(model.features), 0.0
    read = statistics_read(model.features)
    for stage in stages_of(model.equations, (window.signal for window in watched)):
        names = {equation.name for equation in stage.equations}
        pools = sum(STATISTIC_COSTS[name] for at, name in read if watched[at].signal in names)
        total += (operations(stage.equations) + pools) / stage.period + len(stage.sources)
    return total
