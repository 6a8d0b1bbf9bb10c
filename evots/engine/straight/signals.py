"""Routines that work out signals over a tile. A buffer is rows of a float for each lane."""

from collections.abc import Callable, Sequence
from typing import Any

from llvmlite import ir

from evots.engine.arithmetic import ARITHMETIC
from evots.engine.distance import DISTANCE_WIDTH, distance
from evots.engine.straight.steps import Code, Whole
from evots.engine.templates import DISTANCE, PLAIN_DISTANCE
from evots.engine.transcendental import FUNCTIONS
from evots.engine.vector import FLOAT, INT64, LINE, Variable, Vector, broadcast, zeros
from evots.language.expression import Expr, walk

_OPERATIONS: dict[str, Callable[..., Vector]] = ARITHMETIC | FUNCTIONS
# Up to this lag, feedback stays in registers.
LONGEST_CARRIED = 2


def evaluate(root: Expr, leaf: Callable[[Expr], Vector]) -> Vector:
    values: dict[Expr, Vector] = {}
    for expr in walk([root]):
        arguments = [values[arg] for arg in expr.args]
        values[expr] = _OPERATIONS[expr.op](*arguments) if arguments else leaf(expr)
    return values[root]


def _operands(code: Code, shapes: Sequence[Expr], width: int) -> dict[Expr, Any]:
    """The fields of the numbered leaves, which `plan` gives in their order."""
    readers: dict[str, Callable[[], Any]] = {
        "number": lambda: code.number(width),
        "place": code.place,
        "shapelet": lambda: (code.place(), code.table(), code.whole(), code.whole()),
    }
    leaves = sorted((e for e in walk(shapes) if e.op in readers), key=lambda e: e.params[0])
    return {leaf: readers[leaf.op]() for leaf in leaves}


def equations(code: Code, shapes: tuple[Expr, ...], has_feedback: bool) -> None:
    """Without feedback, a few lanes fill the vector with consecutive rows."""
    lanes, has_shapelet = code.lanes, any(expr.op == "shapelet" for expr in walk(shapes))
    width = lanes if has_feedback else max(lanes, DISTANCE_WIDTH if has_shapelet else 2 * LINE)
    begin, end = code.clock().tile()
    first, stop = (code.whole().at_least(begin).at_most(end) for _ in range(2))
    first, stop = (first - begin) * code.row, (stop - begin) * code.row
    targets = [code.place() for _ in shapes]
    operands = _operands(code, shapes, width)
    carried = {
        (index, lag): Variable((targets[index] + first - lag * code.row).load(lanes))
        for index, most in (expr.params for expr in walk(shapes) if expr.op == "own")
        for lag in range(1, most + 1)
    }
    with code.loop(first, stop, 4 * width) as at:
        results: list[Vector] = []

        def leaf(expr: Expr) -> Vector:
            if expr.op == "own":
                return carried[expr.params].get() if expr.params[1] else results[expr.params[0]]
            if expr.op == "time":
                return _time(code, begin + at // code.row, width)
            if expr.op == "shapelet":
                source, taps, count, step = operands[expr]
                kind = DISTANCE if expr.params[1] else PLAIN_DISTANCE
                newest = (source + at).value
                return distance(
                    code.builder, newest, taps.value, count.value, step.value, kind, width
                )
            found: Vector = operands[expr]
            return (operands[expr] + at).load(width) if expr.op == "place" else found

        for shape, target in zip(shapes, targets, strict=True):
            results.append(evaluate(shape, leaf))
            (target + at).store(results[-1])
        for index, lag in sorted(carried, reverse=True):
            carried[index, lag].set(carried[index, lag - 1].get() if lag > 1 else results[index])


def _time(code: Code, n: Whole, width: int) -> Vector:
    rows = ir.Constant(ir.VectorType(INT64, width), [i // code.lanes for i in range(width)])
    first = broadcast(code.builder, n.value, width)
    return first.like(code.builder.add(first.value, rows)).convert("sitofp", FLOAT)


def formula(code: Code, shape: Expr) -> None:
    """One row."""
    target, operands = code.place(), _operands(code, [shape], code.lanes)
    rows = {e: place.load(code.lanes) for e, place in operands.items() if e.op == "place"}
    target.store(evaluate(shape, (operands | rows).__getitem__))


def clear(code: Code) -> None:
    """The rows before an equation starts."""
    (begin, end), target, start = code.clock().tile(), code.place(), code.whole()
    with code.loop(0, (start.at_most(end) - begin) * code.row, 4 * LINE) as at:
        (target + at).store(zeros(code.builder, LINE))


def move_history(code: Code, is_kept: bool) -> None:
    """Buffers are used again, so the rows before a tile wait in the state."""
    (begin, end), rows, state, size = code.clock().tile(), code.place(), code.place(), code.whole()
    source, target = (rows + (end - begin) * code.row, state) if is_kept else (state, rows)
    with code.loop(0, size, 4 * LINE) as at:
        (target + at).store((source + at).load(LINE))


def frames(code: Code) -> None:
    """The state is a frame's sum so far, and the frame before, which stands in for a NaN."""
    (begin, end), source, target = code.clock().tile(), code.place(), code.place()
    lanes, state, period = code.lanes, code.place(), code.whole()
    share, first = code.number(lanes), begin // period
    total, held = Variable(state.load(lanes)), Variable((state + code.row).load(lanes))
    with code.loop(first, (end + period - 1) // period) as m:
        stop = (m + 1) * period
        with code.loop((m * period).at_least(begin) - begin, stop.at_most(end) - begin) as row:
            total.set(total.get() + (source + row * code.row).load(lanes))
        with code.when(stop <= end):
            mean = total.get() * share
            held.set(mean.equals(mean).choose(mean, held.get()))
            (target + (m - first) * code.row).store(held.get())
            total.set(zeros(code.builder, lanes))
    state.store(total.get())
    (state + code.row).store(held.get())
