"""Run a `language.fixed` model on a block of series, exactly as its C does."""

import math
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from evots.engine.jit import kernel, subkernel, whole
from evots.language.expression import Expr, reference, walk
from evots.language.functions import Equation
from evots.language.schedule import Kept
from evots.language.system import history

Wholes = NDArray[np.int64]
_OPS = (
    "add", "sub", "mul", "shifted", "saturated", "abs", "min", "max", "if4", "recall", "store",
    "input", "frame", "total", "squares", "above", "largest", "smallest", "last", "const", "time",
    "neg", "product", "quotient", "reciprocal", "root", "logarithm", "spread", "energy", "distance",
)  # fmt: skip
(
    _ADD, _SUB, _MUL, _SHIFTED, _SATURATED, _ABS, _MIN, _MAX, _IF4, _RECALL, _STORE,
    _INPUT, _FRAME, _TOTAL, _SQUARES, _ABOVE, _LARGEST, _SMALLEST, _LAST, _CONST, _TIME,
    _NEG, _PRODUCT, _QUOTIENT, _RECIPROCAL, _ROOT, _LOGARITHM, _SPREAD, _ENERGY, _DISTANCE,
) = range(len(_OPS))  # fmt: skip
_ENDLESS = 2**62


class IntegerProgram:
    """Instruction i leaves its result in register i, for the steps from its start to its stop."""

    def __init__(
        self, equations: Sequence[Equation], kept: Sequence[Kept] = (),
        frames: Sequence[tuple[str, int, int]] = (),
    ) -> None:  # fmt: skip
        """Each of `frames` is a signal, the frame's length, and how often its sum is halved."""
        self._code: list[tuple[int, ...]] = []
        self._first: list[int] = []
        self._taps: list[int] = []
        self._rings: dict[int | str, tuple[int, int]] = {}
        self._size = 0
        for source, depth in history(equations).items():
            self._rings[source] = self._size, (1 << depth.bit_length()) - 1
            self._size += 1 << depth.bit_length()
        self._places: dict[Expr, int] = {}
        for source, ring in self._rings.items():
            if isinstance(source, int):
                place = self._places[Expr("input", (), (source, 0))] = self._emit("input", source)
                self._emit("store", *ring, place)
        for equation in equations:
            for expr in walk([equation.expr]):
                if expr not in self._places:
                    self._places[expr] = self._instruction(expr)
            place = self._places[equation.expr]
            if equation.start:
                place = self._emit("add", place, self._emit("const"), start=equation.start)
            self._places[reference(equation.name)] = place
            if equation.name in self._rings:
                self._emit("store", *self._rings[equation.name], place)
        self._outputs = [self._statistic(one) for one in kept]
        for row, (name, width, shift) in enumerate(frames):
            self._emit("frame", self._places[reference(name)], row, width, shift)
        self._n_frames, self._shortest = len(frames), min((f[1] for f in frames), default=1)
        self._table = np.array(self._code, np.int64).reshape(-1, 7)

    def run(self, values: Wholes, lengths: Wholes) -> tuple[Wholes, Wholes]:
        """From `(channel, time, series)`, `(statistic, series)` and `(frame sum, time, series)`."""
        registers = np.repeat(np.array(self._first, np.int64)[:, None], len(lengths), axis=1)
        past = np.zeros((self._size, len(lengths)), np.int64)
        steps = values.shape[1] // self._shortest
        frames = np.zeros((self._n_frames, steps, len(lengths)), np.int64)
        taps = np.array(self._taps, np.int64)
        _run(self._table, taps, np.ascontiguousarray(values), lengths, registers, past, frames)
        return registers[self._outputs], frames

    def _emit(
        self, op: str, *args: int, start: int = 0, stop: int = _ENDLESS, first: int = 0
    ) -> int:
        stop = 0 if op == "const" else stop
        self._code.append((_OPS.index(op), start, stop, *args, *[0] * (4 - len(args))))
        self._first.append(first)
        return len(self._code) - 1

    def _instruction(self, expr: Expr) -> int:
        if expr.op == "const":
            return self._emit("const", first=int(expr.params[0]))
        if expr.op in ("input", "ref"):
            return self._emit("recall", *self._rings[expr.params[0]], expr.params[1])
        if expr.op == "distance":
            (source, lag), (taps, dilation, matching) = expr.args[0].params, expr.params
            at = len(self._taps)
            self._taps += [len(taps), dilation, *matching, *map(int, taps)]
            return self._emit("distance", *self._rings[source], lag, at)
        return self._emit(expr.op, *(self._places[arg] for arg in expr.args))

    def _statistic(self, kept: Kept) -> int:
        source, level = self._places[reference(kept.signal)], int(kept.threshold)
        stop, first = int(min(kept.span[1], _ENDLESS)), level * (kept.name != "above")
        return self._emit(kept.name, source, level, start=kept.start, stop=stop, first=first)


def formulas(exprs: Sequence[Expr], table: Wholes) -> Wholes:
    """Expressions without memory, whose channels are the rows of `table`."""
    equations = [Equation(str(index), expr) for index, expr in enumerate(exprs)]
    program = IntegerProgram(equations, [Kept("last", equation.name) for equation in equations])
    return program.run(table[:, None], np.ones(table.shape[1], np.int64))[0]


@kernel
def _run(
    code: Wholes, taps: Wholes, values: Wholes, lengths: Wholes, r: Wholes, past: Wholes,
    frames: Wholes,
) -> None:  # fmt: skip
    lanes = len(lengths)
    for n in range(values.shape[1]):
        for i in range(len(code)):
            if not code[i, 1] <= n < code[i, 2]:
                continue
            op, a, b, c, d = code[i, 0], code[i, 3], code[i, 4], code[i, 5], code[i, 6]
            if op <= _SUB:
                sign = 0 if op == _ADD else -1
                for s in range(lanes):
                    r[i, s] = r[a, s] + ((r[b, s] ^ sign) - sign)
            elif op in (_MUL, _PRODUCT):
                k = 0 if op == _MUL else r[c, 0]
                for s in range(lanes):
                    r[i, s] = r[a, s] * r[b, s] >> k
            elif op in (_SHIFTED, _SATURATED):
                k, most = (r[b, 0], _ENDLESS) if op == _SHIFTED else (0, 1 << r[b, 0])
                for s in range(lanes):
                    r[i, s] = min(max(r[a, s] >> k, -most), most - 1)
            elif op == _RECALL:
                for s in range(lanes):
                    r[i, s] = past[a + (n - c & b), s]
            elif op == _STORE:
                for s in range(lanes):
                    past[a + (n & b), s] = r[c, s]
            elif op == _INPUT:
                for s in range(lanes):
                    r[i, s] = values[a, n, s]
            elif op == _FRAME:
                is_whole = n % c == c - 1
                for s in range(lanes):
                    r[i, s] += r[a, s]
                    if is_whole:
                        frames[b, n // c, s], r[i, s] = r[i, s] >> d, 0
            elif _TOTAL <= op <= _LAST:
                for s in range(lanes):
                    if n < lengths[s]:
                        r[i, s] = _pooled(op, r[i, s], r[a, s], b)
            elif op == _DISTANCE:
                for s in range(lanes):
                    r[i, s] = _distance(past, a, b, n - c, s, taps, d)
            else:
                for s in range(lanes):
                    r[i, s] = n if op == _TIME else _other(op, r[a, s], r[b, s], r[c, s], r[d, s])


@subkernel
def _pooled(op: int, kept: int, v: int, threshold: int) -> int:
    if op == _TOTAL:
        return kept + v
    if op == _SQUARES:
        return kept + v * v
    if op == _ABOVE:
        return kept + (v > threshold)
    return max(kept, v) if op == _LARGEST else min(kept, v) if op == _SMALLEST else v


@subkernel
def _other(op: int, a: int, b: int, c: int, d: int) -> int:
    if op == _ABS:
        return abs(a)
    if op in (_MIN, _MAX):
        return min(a, b) if op == _MIN else max(a, b)
    if op == _IF4:
        return c if a <= b else d
    if op == _NEG:
        return -a
    if op == _QUOTIENT:
        return _quotient(a << c, b)
    if op == _RECIPROCAL:
        return (2**31 - 1) // a if a else 0
    if op in (_ROOT, _SPREAD):
        return _root(a if op == _ROOT else c * b - a * a << 2 * d)
    return _logarithm(a if op == _LOGARITHM else (a << 16 >> d) + c * b)


@subkernel
def _quotient(a: int, b: int) -> int:
    size = min(abs(a) // abs(b), 2**29) if b else 0
    return size if (a < 0) == (b < 0) else -size


@subkernel
def _root(a: int) -> int:
    k = 0
    while a >> 2 * k >= 2**32:
        k += 1
    return int(math.sqrt(a >> 2 * k)) << k


@subkernel
def _logarithm(a: int) -> int:
    if a <= 0:
        return 0
    k = 0
    while a >> k > 1:
        k += 1
    f = (a >> k - 15 if k > 15 else a << 15 - k) - 32768
    return k * 22713 + (
        f * (32684 - (f * (15443 - (f * (7395 - (f * 1925 >> 15)) >> 15)) >> 15)) >> 15
    )


@subkernel
def _distance(
    past: Wholes, first: int, mask: int, newest: int, s: int, taps: Wholes, at: int
) -> int:
    length, dilation, is_normalised = taps[at], taps[at + 1], taps[at + 2]
    gain, shift, lift = taps[at + 3], taps[at + 4], taps[at + 5]
    origin = past[first + (newest & mask), s] * gain >> shift
    total = squares = product = power = 0
    for i in range(length):
        tap = taps[at + 6 + i]
        v = past[first + (newest - (length - 1 - i) * dilation & mask), s] * gain >> shift
        d = v - (origin if is_normalised else tap)
        total, squares, product, power = total + d, squares + d * d, product + d * tap, power | tap
    if not is_normalised:
        return _root(squares) >> whole(lift)
    spread, one = _root(length * squares - total * total), 1 << 20
    square = one if power else 0
    if spread:
        square += one - 2 * _quotient(product << lift, spread)
    return _root(min(max(square, 0), 4 * one) << 8)
