"""The whole of some signals of one endless series, a chunk at a time.

Each equation is a program that reads the others as channels. So only feedback itself takes one
sample at a time, and all that leads to it or follows from it fills the vector.
"""

from collections.abc import Sequence
from graphlib import TopologicalSorter

import numpy as np
from numpy.typing import NDArray

from evots.engine.batch import Runner, Singles
from evots.engine.interpreter import SLOTS, execute
from evots.engine.jit import kernel, whole
from evots.engine.linking import aligned_zeros, link
from evots.engine.lowering import FEEDBACK_LAG, Integers, lower_systems
from evots.engine.vector import WIDTH
from evots.language.expression import Expr, channel, reference, rewrite, walk
from evots.language.functions import Equation
from evots.language.system import history, name_supply


class Flow:
    """`equations` are in core form, and none feeds back through another."""

    def __init__(self, equations: Sequence[Equation], n_channels: int) -> None:
        equations = _in_turn(equations)
        self.rows = {equation.name: n_channels + at for at, equation in enumerate(equations)}

        def alone(equation: Equation) -> tuple[list[Equation], list[str]]:
            def rule(expr: Expr) -> Expr:
                is_other = expr.op == "ref" and expr.params[0] != equation.name
                return channel(self.rows[expr.params[0]], expr.params[1]) if is_other else expr

            return [Equation(equation.name, rewrite([equation.expr], rule)[0])], [equation.name]

        self._runner = runner = Runner(lower_systems(map(alone, equations)))
        assert runner.n_buffers == 1
        reach = max(history(equations).values(), default=0)
        self._shape = n_channels + len(equations), reach

    def at_rest(self) -> Singles:
        return np.zeros(self._shape, np.float32)

    def push(self, past: Singles, values: Singles) -> Singles:
        """From `(channel, time)`, the same with each equation in its place among the `rows`.

        `past` begins `at_rest`, and moves on.
        """
        (n_rows, reach), count, runner = self._shape, values.shape[1], self._runner
        rows = np.empty((n_rows, reach + count + WIDTH), np.float32)
        rows[:, :reach], rows[: len(values), reach:-WIDTH], rows[:, -WIDTH:] = past, values, 0
        linked = np.empty(runner.longest * SLOTS, np.int64)
        _flow(*runner.programs, rows, reach, count, aligned_zeros(runner.n_fixed), linked)
        past[:] = rows[:, count : count + reach]
        return rows[:, reach:-WIDTH]


def _in_turn(equations: Sequence[Equation]) -> list[Equation]:
    """Each after those that it reads, and with what drives its feedback as an equation too."""
    fresh_name, found = name_supply(equations, "drive"), dict[str, Expr]()
    for equation in equations:
        looped: dict[Expr, Expr] = {}
        for expr in walk([equation.expr]):
            if expr.op == "ref" and expr.params[0] == equation.name:
                looped[expr] = expr
            elif not looped.keys().isdisjoint(expr.args):
                drives = {arg: fresh_name() for arg in expr.args if arg.args and arg not in looped}
                found |= {name: arg for arg, name in drives.items()}
                args = (
                    reference(drives[a]) if a in drives else looped.get(a, a) for a in expr.args
                )
                looped[expr] = Expr(expr.op, tuple(args), expr.params)
        found[equation.name] = looped.get(equation.expr, equation.expr)
    reads = {
        name: [e.params[0] for e in walk([expr]) if e.op == "ref" and e.params[0] != name]
        for name, expr in found.items()
    }
    return [Equation(name, found[name]) for name in TopologicalSorter(reads).static_order()]


@kernel
def _flow(
    instructions: NDArray[np.int32], facts: Integers, taps: Singles, rows: Singles, reach: int,
    count: int, fixed: Singles, linked: Integers,
) -> None:  # fmt: skip
    stride, one = rows.shape[1], whole(1)
    inputs = whole(rows.ctypes.data) + 4 * reach
    for program in range(len(facts) if count else 0):
        output = inputs + 4 * stride * (len(rows) - len(facts) + program)
        link(instructions, facts[program], taps, linked, fixed, inputs, output, stride, one)
        step = min(facts[program, FEEDBACK_LAG] or WIDTH, WIDTH)
        execute((step, whole(linked.ctypes.data), whole(0), 4 * count, 4 * step, one))


@kernel
def frames_of(values: Singles, before: int, width: int, state: Singles) -> Singles:
    """The means of the frames that end among rows of values, which follow `before` others.

    `state` has each row's sum so far, and its latest frame, which one that is NaN repeats.
    """
    share, count = np.float32(1 / width), values.shape[1]
    frames = np.empty((len(values), (before % width + count) // width), np.float32)
    for row in range(len(values)):
        total, latest, left, done = state[row, 0], state[row, 1], width - before % width, 0
        for n in range(count):
            total, left = total + values[row, n], left - 1
            if not left:
                frames[row, done] = latest = total * share if total == total else latest
                total, left, done = np.float32(0), width, done + 1
        state[row, 0], state[row, 1] = total, latest
    return frames
