"""The inner loop: run a program's instructions over a span of its buffers, a vector at a time.

Buffers are `(time, lane)`, so a vector is one sample of many series, or many samples of a few.
The last result stays in registers. An instruction that does not read it sets it aside in a
second set of them, if the CPU has room. Each operation has a variant for each choice of the
arguments that those two stand for, with and without writing its result to memory.

A linked instruction is `SLOTS` integers: its variant, then an (address, mask) pair for its
result and for each argument. The place meant is `address + (position & mask)`, so that a mask
of -1 follows a buffer through time and one of 0 stays on a temporary.
"""

from collections.abc import Callable, Iterator
from functools import partial
from itertools import permutations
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
# A variant's number is `code * VARIANTS + writes`, plus `LAST` and `ASIDE` times the argument,
# counted from 1, that each of those results stands for.
LAST, ASIDE, VARIANTS = 2, 10, 50
END = 0
SETS_ASIDE = WIDTH > 64
# Feedback lets few series fill only part of a vector, and a narrow one is then much quicker.
WIDTHS = tuple(width for width in (8, 16, 32, 64, 128) if width <= WIDTH)

_QUICK: dict[int, Callable[..., Vector]] = {
    STORE: lambda a: a,
    **{CODES[name]: function for name, function in ARITHMETIC.items()},
}
# These loop over lines, skip those that hold no wanted sample, and work only in memory.
_DISTANCES = (DISTANCE, FUSED_DISTANCE, PLAIN_DISTANCE)
_SLOW = (CLOCK, *_DISTANCES, *(CODES[name] for name in FUNCTIONS))
IS_SLOW = tuple(code in _SLOW for code in range(len(CODES)))


def _field(builder: Any, instruction: Any, index: int) -> Any:
    return read(builder, offset(builder, instruction, index, 8), INT64)


def _place(builder: Any, instruction: Any, position: Any, operand: int) -> Any:
    """The address of the result (0) or of an argument (1 to 4)."""
    moved = builder.and_(position, _field(builder, instruction, 2 * operand + 2))
    return builder.add(_field(builder, instruction, 2 * operand + 1), moved)


def _switch(builder: Any, number: Any) -> Callable[..., None]:
    """Gives `case(*numbers)`, which begins a block. There is no default."""
    never = builder.append_basic_block("never")
    # A table of block addresses is a little faster, but numba 0.63 miscompiles it.
    switch = builder.switch(builder.trunc(number, INT32), never)
    builder.position_at_end(never)
    builder.unreachable()

    def case(*numbers: int) -> None:
        builder.position_at_end(builder.append_basic_block("case"))
        for one in numbers:
            switch.add_case(INT32(one), builder.block)

    return case


def _call(builder: Any, name: str, emit: Callable[..., None], *integers: Any) -> None:
    """Call what `emit` writes as a function of its own, which has the registers to itself."""
    function = builder.module.globals.get(name)
    if function is None:
        signature = ir.FunctionType(ir.VoidType(), [INT64] * len(integers))
        function = ir.Function(builder.module, signature, name)
        function.linkage = "internal"
        function.attributes.add("noinline")
        body = ir.IRBuilder(function.append_basic_block())
        emit(body, *function.args)
        body.ret_void()
    builder.call(function, integers)


def _run_slow(builder: Any, instruction: Any, position: Any, wanted_bytes: Any, lanes: Any) -> None:
    target, source = (_place(builder, instruction, position, operand) for operand in (0, 1))
    done = builder.append_basic_block("done")
    case = _switch(builder, _field(builder, instruction, 0))
    for code in _SLOW:
        case(code * VARIANTS + 1)
        size = INT64(4 * (DISTANCE_WIDTH if code in _DISTANCES else LINE))
        with cgutils.for_range_slice(builder, INT64(0), wanted_bytes, size) as (at, _):
            if code == CLOCK:
                result = _clock(builder, builder.add(position, at), lanes)
            elif code in _DISTANCES:
                taps, count, step = (_field(builder, instruction, index) for index in (5, 7, 9))
                result = distance(builder, builder.add(source, at), taps, count, step, code)
            else:
                result = FUNCTIONS[NODE_NAMES[code]](load(builder, builder.add(source, at), LINE))
            result.store(builder.add(target, at))
        builder.branch(done)
    builder.position_at_end(done)


def _clock(builder: Any, position: Any, lanes: Any) -> Vector:
    def spread(value: Any) -> Any:
        return broadcast(builder, value, LINE).value

    first = builder.lshr(position, INT64(2))
    index = builder.add(spread(first), ir.Constant(ir.VectorType(INT64, LINE), [*range(LINE)]))
    row = builder.lshr(index, spread(builder.cttz(lanes, ir.IntType(1)(0))))
    return Vector(builder, row).convert("sitofp", FLOAT)


def _variants() -> Iterator[tuple[int, range, int, int]]:
    """Each quick code, its arguments, and the one that is last and the one set aside, or 0."""
    for code in _QUICK:
        arguments = range(1, 2 if code == STORE else int(NODE_ARITY[code]) + 1)
        pairs = permutations(arguments, 2) if SETS_ASIDE else ()
        for last, aside in ((0, 0), *((one, 0) for one in arguments), *pairs):
            yield code, arguments, last, aside


def _run_rounds(
    width: int, builder: Any, program: Any, begin: Any, end: Any, step: Any, lanes: Any
) -> None:
    counter, position = (cgutils.alloca_once_value(builder, value) for value in (program, begin))
    latest, earlier = Variable(zeros(builder, width)), Variable(zeros(builder, width))
    dispatch, done = map(builder.append_basic_block, ("dispatch", "done"))
    builder.branch(dispatch)
    builder.position_at_end(dispatch)
    instruction, at = builder.load(counter), builder.load(position)
    builder.store(offset(builder, instruction, SLOTS, 8), counter)
    place = partial(_place, builder, instruction, at)
    case = _switch(builder, _field(builder, instruction, 0))

    def smaller(a: Any, b: Any) -> Any:
        return builder.select(builder.icmp_signed("<", a, b), a, b)

    for code, arguments, last, aside in _variants():
        for writes in (False, True):
            case(code * VARIANTS + LAST * last + ASIDE * aside + writes)
            held = {last: latest, aside: earlier}
            values = [
                held[i].get() if i in held else load(builder, place(i), width) for i in arguments
            ]
            result = _QUICK[code](*values)
            if writes:
                result.store(place(0))
            if not last:
                earlier.set(latest.get())
            latest.set(result)
            builder.branch(dispatch)

    case(*(code * VARIANTS + 1 for code in _SLOW))
    wanted_bytes = smaller(smaller(step, builder.sub(end, at)), INT64(4 * width))
    _call(builder, "evots_run_slow", _run_slow, instruction, at, wanted_bytes, lanes)
    # Nothing is kept in registers across a slow operation, which spares saving them.
    latest.set(zeros(builder, width))
    earlier.set(zeros(builder, width))
    builder.branch(dispatch)

    case(END)
    builder.store(program, counter)
    builder.store(builder.add(at, step), position)
    builder.cbranch(builder.icmp_signed("<", builder.load(position), end), dispatch, done)
    builder.position_at_end(done)


def _run_at_width(builder: Any, *arguments: Any, width: int = WIDTH) -> None:
    """Run `program` at byte positions `begin`, `begin + step`, ... before `end`, at least once.

    The `arguments` are those four and `lanes`. Floats past `step` bytes may come out wrong, and
    the next round overwrites them.
    """
    _call(builder, f"evots_run_rounds_{width}", partial(_run_rounds, width), *arguments)


@procedure
def execute(builder: Any, floats: Any, *arguments: Any) -> None:
    """The same, at the least width that holds this many `floats`."""
    done = builder.append_basic_block("done")
    for width in WIDTHS[:-1]:
        with builder.if_then(builder.icmp_signed("<=", floats, INT64(width))):
            _run_at_width(builder, *arguments, width=width)
            builder.branch(done)
    _run_at_width(builder, *arguments)
    builder.branch(done)
    builder.position_at_end(done)


# It takes a third as long to compile.
execute_at_full_width = procedure(_run_at_width)
