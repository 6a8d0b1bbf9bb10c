"""Expressions without memory, such as a readout, worked out for every column of a table."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from evots.engine.batch import Singles
from evots.engine.interpreter import SLOTS, execute_at_full_width
from evots.engine.jit import kernel, whole
from evots.engine.linking import aligned_zeros, link, room_to_link
from evots.engine.lowering import Integers, lower_systems
from evots.engine.vector import WIDTH
from evots.language.expression import Expr, walk
from evots.language.functions import Equation


class Formulas:
    """`exprs`, whose channels are the rows of the table that they are called on."""

    def __init__(self, exprs: Sequence[Expr]) -> None:
        equations = [Equation(str(index), expr) for index, expr in enumerate(exprs)]
        self._programs = lower_systems([(equations, [equation.name for equation in equations])])
        self._longest, self._n_fixed = room_to_link(self._programs.facts)
        used = {expr.params[0] for expr in walk(exprs) if expr.op == "input"}
        self._used, self._count = np.array(sorted(used), np.int64), len(exprs)

    def __call__(self, tables: Singles) -> Singles:
        """`(table, row, column)` to `(table, formula, column)`."""
        instructions, facts, taps = self._programs
        out = np.empty((len(tables), self._count, tables.shape[2]), np.float32)
        memory = aligned_zeros((tables.shape[1] + self._count) * WIDTH + self._n_fixed)
        linked = np.empty(self._longest * SLOTS, np.int64)
        _apply(instructions, facts[0], taps, tables, self._used, memory, linked, out)
        return out


@kernel
def _apply(
    instructions: NDArray[np.int32], facts: Integers, taps: Singles, tables: Singles,
    used: Integers, memory: Singles, linked: Integers, out: Singles,
) -> None:  # fmt: skip
    """The columns take the place of time, and are copied in and out a `WIDTH` at a time."""
    n_tables, n_rows, n_columns = tables.shape
    inputs, one, width = whole(memory.ctypes.data), whole(1), whole(WIDTH)
    fixed = memory[(n_rows + out.shape[1]) * WIDTH :]
    link(instructions, facts, taps, linked, fixed, inputs, inputs + 4 * n_rows * WIDTH, width, one)
    program = whole(linked.ctypes.data)
    for table in range(n_tables):
        for first in range(0, n_columns, WIDTH):
            count = min(WIDTH, n_columns - first)
            for row in used:
                for i in range(count):
                    memory[np.uint64(row * WIDTH + i)] = tables[table, row, np.uint64(first + i)]
            execute_at_full_width((program, whole(0), 4 * count, 4 * width, one))
            for row in range(out.shape[1]):
                source = (n_rows + row) * WIDTH
                for i in range(count):
                    out[table, row, np.uint64(first + i)] = memory[np.uint64(source + i)]
