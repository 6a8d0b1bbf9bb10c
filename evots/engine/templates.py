"""Templates: expressions as tables of nodes, which the lowering kernel splices into trees.

A node is five integers: its code, then its arguments, then its settings. An argument is an
earlier node of the same template, or -1, -2, ... for the template's own first, second, ... one.
"""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from evots.language.expression import TIME, Expr, channel, constant, delayed, rewrite, walk
from evots.language.functions import Equation
from evots.language.operations import ARITY
from evots.language.system import core_form

# fmt: off
NODE_NAMES = (
    "same",            # what it stands for
    "const",           # its bits
    "input",           # channel, lag
    "past",            # buffer, lag
    "store",           # the value; the same, but 0 before the start; buffer; start
    "time",
    "distance",        # the window's newest sample; first tap, number of taps, dilation
    "fused_distance",  # likewise
    "plain_distance",  # likewise
    *ARITY,
)
# fmt: on
CODES = {name: code for code, name in enumerate(NODE_NAMES)}
SAME, CONST, INPUT, PAST, STORE, CLOCK, DISTANCE, FUSED_DISTANCE, PLAIN_DISTANCE = range(9)
IF4 = CODES["if4"]
NODE_ARITY = np.array([1, 0, 0, 0, 2, 0, 1, 1, 1, *ARITY.values()])
# The columns of `Templates.table`.
FIRST_NODE, END_NODE, N_ARGUMENTS, N_BUFFERS = range(4)
# The name by which any template reads the output of the tree that it is part of: buffer 0.
OUTPUT = "y"


def _nan_table() -> NDArray[np.int64]:
    """Whether a code's result must be NaN, for each set of arguments that are, as bits.

    An operation with no rule here is never counted on.
    """
    a, b, c, d = (np.arange(16) >> bit & 1 for bit in range(4))
    rules = {"add": a | b, "sub": a | b, "mul": a | b, "div": b, "min": b, "max": b}
    rules |= {"if4": d & (a | b | c), "store": a, "neg": a, "abs": a, "sqrt": a}
    return np.array([rules.get(name, 0 * a) for name in CODES])


GIVES_NAN = _nan_table()


class _Growing:
    """An array to append to, at amortised constant cost."""

    def __init__(self, shape: tuple[int, ...], dtype: type) -> None:
        self._room: NDArray[Any] = np.empty((64, *shape), dtype)
        self._size = 0
        self.pending: list[Any] = []

    def __len__(self) -> int:
        return self._size + len(self.pending)

    def array(self) -> NDArray[Any]:
        if self.pending:
            size = len(self)
            if size > len(self._room):
                self._room = np.resize(self._room, (2 * size, *self._room.shape[1:]))
            self._room[self._size : size] = self.pending
            self._size, self.pending = size, []
        return self._room[: self._size]


class Templates:
    """A growing library. A tree is a sequence of its templates' numbers, in prefix order.

    Unless `is_exact`, distances use fused multiply-adds: faster, but not bit for bit a model's.
    """

    def __init__(self, is_exact: bool = True) -> None:
        self._distance = DISTANCE if is_exact else FUSED_DISTANCE
        self.nodes = _Growing((5,), np.int64)
        self.table = _Growing((4,), np.int64)
        self.taps = _Growing((), np.float32)

    def add_function(self, expr: Expr, arity: int) -> int:
        """Add an inner node, whose arguments are `expr`'s channels, or with none, a leaf."""
        if not arity and (expr.args[0] if expr.op == "distance" else expr).op == "input":
            return self._add([], expr, {OUTPUT: 0}, arity)  # searches make thousands of these
        if arity:
            expr = rewrite([expr], _as_argument)[0]
        core = {equation.name: equation for equation in core_form([Equation("", expr)])}
        result = core.pop("").expr
        buffers = {name: index for index, name in enumerate([OUTPUT, *core])}
        return self._add(list(core.values()), result, buffers, arity)

    def add_root(self, start: int) -> int:
        """Add the node that every tree begins with: it makes its one argument the output."""
        output = Equation(OUTPUT, _as_argument(channel(0)), start)
        return self._add([output], None, {OUTPUT: 0}, 1)

    def add_system(self, equations: Sequence[Equation], outputs: Sequence[str]) -> int:
        """Add a whole tree, which fills the first buffers with the equations named `outputs`."""
        core = core_form(equations)
        names = dict.fromkeys([*outputs, *(equation.name for equation in core)])
        return self._add(core, None, {name: index for index, name in enumerate(names)}, 0)

    def _add(
        self,
        stored: Sequence[Equation],
        result: Expr | None,
        buffers: Mapping[str, int],
        arity: int,
    ) -> int:
        rows: list[tuple[int, ...]] = []
        places: dict[Expr, int] = {}

        def append(code: int, *fields: int) -> int:
            rows.append((code, *fields, 0, 0, 0, 0)[:5])
            return len(rows) - 1

        def place(root: Expr) -> int:
            for expr in walk([root]):
                if expr.op == "argument":
                    places[expr] = -1 - expr.params[0]
                elif expr not in places:
                    places[expr] = append(*node(expr))
            return places[root]

        def node(expr: Expr) -> tuple[int, ...]:
            args = [places[arg] for arg in expr.args]
            if expr.op == "const":
                return CONST, int(np.float32(expr.params[0]).view(np.int32))
            if expr.op == "ref":
                return PAST, buffers[expr.params[0]], expr.params[1]
            if expr.op == "frames":
                raise ValueError(
                    "A tree cannot hold a slow signal such as frame_mean or band_power: use "
                    "moving_mean in the primitive."
                )
            if expr.op == "distance":
                taps, dilation, normalised = expr.params
                first = len(self.taps)
                self.taps.pending += tap_table(taps)
                return (
                    self._distance if normalised else PLAIN_DISTANCE,
                    *args,
                    first,
                    len(taps),
                    dilation,
                )
            return CODES[expr.op], *args, *expr.params

        for equation in stored:
            value = gated = place(equation.expr)
            if equation.start:
                last_zero = constant(equation.start - 1)
                gated = place(Expr("if4", (TIME, last_zero, constant(0), equation.expr)))
            append(STORE, value, gated, buffers[equation.name], equation.start)
        if result is not None and not 0 <= place(result) == len(rows) - 1:
            append(SAME, places[result])  # a template's value is its last node
        first = len(self.nodes)
        self.nodes.pending += rows
        self.table.pending.append((first, len(self.nodes), arity, len(buffers) - 1))
        return len(self.table) - 1


def tap_table(taps: Sequence[float]) -> list[float]:
    """What a distance reads: 1 / their count, their mean square, and then themselves."""
    return [1 / len(taps), float(any(taps)), *taps]


def _as_argument(expr: Expr) -> Expr:
    """An argument may be any subtree, so unlike a channel it must be stored to have a past."""
    if expr.op != "input":
        return expr
    position, lag = expr.params
    return delayed(Expr("argument", (), (position,)), lag)
