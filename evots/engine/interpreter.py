"""The inner loop: run a program's instructions over a span of its buffers, `WIDTH` at a time.

Buffers are `(time, lane)`, so `WIDTH` floats are one sample of many series, or many samples of
a few. The last result stays in registers. Each operation has a variant for each argument that
those registers can stand for, with and without writing its result to memory.

A linked instruction is `SLOTS` integers: its variant, then an (address, mask) pair for its
result and for each argument. The place meant is `address + (position & mask)`, so that a mask
of -1 follows a buffer through time and one of 0 stays on a temporary.
"""

from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba.core import cgutils

from evots.engine.arithmetic import ARITHMETIC
from evots.engine.distance import DISTANCE_WIDTH, distance
from evots.engine.templates import (
    CLOCK,
    CODES,
    DISTANCE,
    FUSED_DISTANCE,
    NODE_ARITY,
    NODE_NAMES,
    PLAIN_DISTANCE,
    STORE,
)
from evots.engine.transcendental import FUNCTIONS
from evots.engine.vector import (
    FLOAT,
    INT32,
    INT64,
    LINE,
    WIDTH,
    Variable,
    Vector,
    broadcast,
    load,
    offset,
    procedure,
    read,
    zeros,
)

SLOTS = 11
# A variant's number is `code * VARIANTS + 2 * (1 + the argument in registers) + writes`.
VARIANTS = 10
END = 0

_QUICK: dict[int, Callable[..., Vector]] = {
    STORE: lambda a: a,
    **{CODES[name]: function for name, function in ARITHMETIC.items()},
}
# These loop over lines, skip those that hold no wanted sample, and work only in memory.
_DISTANCES = (DISTANCE, FUSED_DISTANCE, PLAIN_DISTANCE)
_SLOW = (CLOCK, *_DISTANCES, *(CODES[name] for name in FUNCTIONS))
IS_SLOW = tuple(code in _SLOW for code in range(len(CODES)))


class _Emitter:
    def __init__(self, builder: Any, lanes: Any, origin: Any) -> None:
        self.builder, self.lanes, self.origin = builder, lanes, origin
        self.counter = cgutils.alloca_once(builder, INT64)
        self.position = cgutils.alloca_once(builder, INT64)
        self.registers = Variable(zeros(builder, WIDTH))

    def field(self, index: int) -> Any:
        address = offset(self.builder, self.builder.load(self.counter), index, 8)
        return read(self.builder, address, INT64)

    def place(self, operand: int) -> Any:
        """The address of the result (0) or of an argument (1 to 4)."""
        moved = self.builder.and_(self.builder.load(self.position), self.field(2 * operand + 2))
        return self.builder.add(self.field(2 * operand + 1), moved)

    def quick(self, code: int, held: int, writes: bool) -> None:
        arguments = [
            self.registers.get() if i == held else load(self.builder, self.place(i + 1), WIDTH)
            for i in range(_count_arguments(code))
        ]
        result = _QUICK[code](*arguments)
        if writes:
            result.store(self.place(0))
        self.registers.set(result)

    def slow(self, code: int, wanted_bytes: Any) -> None:
        builder, target, source = self.builder, self.place(0), self.place(1)
        is_distance = code in _DISTANCES
        size = INT64(4 * (DISTANCE_WIDTH if is_distance else LINE))
        with cgutils.for_range_slice(builder, INT64(0), wanted_bytes, size) as (at, _):
            if code == CLOCK:
                result = self.clock(at)
            elif is_distance:
                taps, count, step = self.field(5), self.field(7), self.field(9)
                newest = builder.add(source, at)
                result = distance(builder, newest, taps, count, step, code)
            else:
                result = FUNCTIONS[NODE_NAMES[code]](load(builder, builder.add(source, at), LINE))
            result.store(builder.add(target, at))
        # Nothing is kept in registers across a slow operation, which spares saving them.
        self.registers.set(zeros(builder, WIDTH))

    def clock(self, at: Any) -> Vector:
        builder = self.builder

        def spread(value: Any) -> Any:
            return broadcast(builder, value, LINE).value

        first = builder.lshr(builder.add(builder.load(self.position), at), INT64(2))
        index = builder.add(spread(first), ir.Constant(ir.VectorType(INT64, LINE), [*range(LINE)]))
        row = builder.lshr(index, spread(builder.cttz(self.lanes, ir.IntType(1)(0))))
        return Vector(builder, builder.add(row, spread(self.origin))).convert("sitofp", FLOAT)


def _count_arguments(code: int) -> int:
    return 1 if code == STORE else int(NODE_ARITY[code])


@procedure
def execute(
    builder: Any, program: Any, begin: Any, end: Any, step: Any, lanes: Any, origin: Any
) -> None:
    """Run `program` at byte positions `begin`, `begin + step`, ... before `end`.

    Row 0 of the buffers is sample `origin`. Floats past `step` bytes may come out wrong, and
    the next round overwrites them.
    """
    emitter = _Emitter(builder, lanes, origin)
    blocks = (builder.append_basic_block(name) for name in ("round", "dispatch", "never", "done"))
    start_round, dispatch, never, done = blocks
    builder.store(begin, emitter.position)
    builder.cbranch(builder.icmp_signed("<", begin, end), start_round, done)

    builder.position_at_end(start_round)
    builder.store(program, emitter.counter)
    builder.branch(dispatch)
    builder.position_at_end(never)
    builder.unreachable()
    builder.position_at_end(dispatch)
    # A table of block addresses is a tenth faster, but numba 0.63 miscompiles it.
    switch = builder.switch(read(builder, builder.load(emitter.counter), INT32), never)

    def case(number: int) -> None:
        block = builder.append_basic_block(f"variant{number}")
        switch.add_case(INT32(number), block)
        builder.position_at_end(block)

    def next_instruction() -> None:
        builder.store(offset(builder, builder.load(emitter.counter), SLOTS, 8), emitter.counter)
        builder.branch(dispatch)

    def smaller(a: Any, b: Any) -> Any:
        return builder.select(builder.icmp_signed("<", a, b), a, b)

    for code in _QUICK:
        for held in range(-1, _count_arguments(code)):
            for writes in (False, True):
                case(code * VARIANTS + 2 * (1 + held) + writes)
                emitter.quick(code, held, writes)
                next_instruction()
    for code in _SLOW:
        case(code * VARIANTS + 1)
        left = builder.sub(end, builder.load(emitter.position))
        emitter.slow(code, smaller(smaller(step, left), INT64(4 * WIDTH)))
        next_instruction()
    case(END)
    position = builder.add(builder.load(emitter.position), step)
    builder.store(position, emitter.position)
    builder.cbranch(builder.icmp_signed("<", position, end), start_round, done)
    builder.position_at_end(done)
