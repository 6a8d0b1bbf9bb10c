"""Steps: routines of machine code, each with its own fields, laid end to end in a table.

A routine is compiled once in a process for each `Routine`, and most of a model's steps share
theirs with others. So compiling a model is little more than writing its table.
"""

import itertools
import struct
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

from llvmlite import ir
from numba.core import cgutils

from evots.engine.native import addresses_of
from evots.engine.vector import DOUBLE, FLOAT, INT64, Vector, broadcast, load, read

# The function that emits the code, the lanes, and its further arguments.
Routine = tuple[Any, ...]
# Bytes are a table of their own, whose address the routine gets.
Field = int | float | bytes
Step = tuple[Routine, Sequence[Field]]

_ROUTINE = ir.FunctionType(INT64, [INT64, INT64])
# Each routine's address, and the `struct` codes of the fields that it reads.
_compiled: dict[Routine, tuple[int, str]] = {}
_numbers = itertools.count()


def _operator(instruction: str, *first: str) -> Callable[["Whole", "Whole | int"], "Whole"]:
    def apply(self: "Whole", other: "Whole | int") -> "Whole":
        value = getattr(self.builder, instruction)(*first, self.value, self.raw(other))
        return Whole(self.builder, value)

    return apply


@dataclass(frozen=True, eq=False)
class Whole:
    """An int64 of the machine code: a count, an address, or the truth of a comparison."""

    builder: Any
    value: Any

    __add__, __sub__, __mul__ = _operator("add"), _operator("sub"), _operator("mul")
    __floordiv__, __and__ = _operator("udiv"), _operator("and_")
    __lt__, __le__ = _operator("icmp_signed", "<"), _operator("icmp_signed", "<=")
    equals = _operator("icmp_signed", "==")

    @staticmethod
    def raw(number: "Whole | int") -> Any:
        return number.value if isinstance(number, Whole) else INT64(number)

    def choose(self, if_true: "Whole | int", if_false: "Whole | int") -> "Whole":
        value = self.builder.select(self.value, self.raw(if_true), self.raw(if_false))
        return Whole(self.builder, value)

    def at_most(self, other: "Whole | int") -> "Whole":
        return (self < other).choose(self, other)

    def at_least(self, other: "Whole | int") -> "Whole":
        return (self < other).choose(other, self)

    def as_floats(self, width: int) -> Vector:
        return broadcast(self.builder, self.builder.sitofp(self.value, FLOAT), width)

    def read(self) -> "Whole":
        return Whole(self.builder, read(self.builder, self.value, INT64))

    def read_float(self) -> "Whole":
        """A whole number that is kept as a float."""
        return Whole(
            self.builder, self.builder.fptosi(read(self.builder, self.value, FLOAT), INT64)
        )

    def write(self, number: "Whole | int") -> None:
        self.builder.store(self.raw(number), self.builder.inttoptr(self.value, INT64.as_pointer()))

    def load(self, width: int, element: Any = FLOAT) -> Vector:
        return load(self.builder, self.value, width, element)

    def spread(self, width: int) -> Vector:
        """The float at this address, in every lane."""
        return broadcast(self.builder, read(self.builder, self.value, FLOAT), width)

    def store(self, vector: Vector) -> None:
        vector.store(self.value)


def call(builder: Any, step: Any, memory: Any) -> Any:
    """Run a step, and give the address of the next."""
    routine = builder.inttoptr(read(builder, step, INT64), _ROUTINE.as_pointer())
    return builder.call(routine, [step, memory])


@dataclass(frozen=True)
class Clock:
    """Where the signals of one rate have got to. The tile is their rows `begin <= n < end`."""

    address: Whole
    # Offsets in bytes. The lengths are a float for each lane.
    BEGIN, END, SHORTEST, LENGTHS = 0, 8, 16, 64

    def tile(self) -> tuple[Whole, Whole]:
        return self.address.read(), (self.address + self.END).read()

    def shortest(self) -> Whole:
        return (self.address + self.SHORTEST).read()

    def lengths(self, lanes: int) -> Vector:
        return (self.address + self.LENGTHS).load(lanes)


class Code:
    """A routine as it is emitted. It reads its step's fields in order."""

    def __init__(self, builder: Any, lanes: int) -> None:
        self.builder, self.lanes = builder, lanes
        self.row = 4 * lanes  # bytes
        step, self.memory = (Whole(builder, argument) for argument in builder.function.args)
        self.next, self.kinds = step + 8, ""

    def _field(self, kind: str) -> Whole:
        field, self.next, self.kinds = self.next, self.next + 8, self.kinds + kind
        return field

    def whole(self) -> Whole:
        return self._field("q").read()

    def place(self) -> Whole:
        """An address in the run's own memory."""
        return self.memory + self.whole()

    def clock(self) -> Clock:
        return Clock(self.place())

    def double(self, width: int) -> Vector:
        return broadcast(self.builder, read(self.builder, self._field("d").value, DOUBLE), width)

    def number(self, width: int) -> Vector:
        value = self.builder.fptrunc(read(self.builder, self._field("d").value, DOUBLE), FLOAT)
        return broadcast(self.builder, value, width)

    def table(self) -> Whole:
        size = self._field("s").read()
        table, self.next = self.next, self.next + size
        return table

    @contextmanager
    def loop(self, begin: Whole | int, end: Whole | int, step: Whole | int = 1) -> Iterator[Whole]:
        with cgutils.for_range_slice(self.builder, *map(Whole.raw, (begin, end, step))) as (at, _):
            yield Whole(self.builder, at)

    def run(self, first: Whole, end: Whole) -> None:
        """Call each step of a table."""
        builder, before = self.builder, self.builder.block
        test, body, done = (builder.append_basic_block() for _ in range(3))
        builder.branch(test)
        builder.position_at_end(test)
        step = Whole(builder, builder.phi(INT64))
        builder.cbranch((step < end).value, body, done)
        builder.position_at_end(body)
        step.value.add_incoming(first.value, before)
        step.value.add_incoming(call(builder, step.value, self.memory.value), body)
        builder.branch(test)
        builder.position_at_end(done)

    def when(self, condition: Whole) -> Any:
        return self.builder.if_then(condition.value)


def compile_routines(routines: Iterable[Routine]) -> None:
    """Those that are new, in one module."""
    module, emitted = ir.Module(), {}
    for routine in dict.fromkeys(one for one in routines if one not in _compiled):
        emit, lanes, *arguments = routine
        function = ir.Function(module, _ROUTINE, f"routine{next(_numbers)}")
        function.attributes.add("nounwind")
        code = Code(ir.IRBuilder(function.append_basic_block()), lanes)
        emit(code, *arguments)
        code.builder.ret(code.next.value)
        emitted[routine] = function.name, code.kinds
    if emitted:
        found = addresses_of(module)
        _compiled.update({one: (found[name], kinds) for one, (name, kinds) in emitted.items()})


def table_of(steps: Iterable[Step]) -> bytes:
    """Each step is its routine's address, which must have been compiled, and then its fields."""
    parts = []
    for routine, fields in steps:
        address, kinds = _compiled[routine]
        for kind, field in zip("q" + kinds, (address, *fields), strict=True):
            if isinstance(field, bytes):
                padding = bytes(-len(field) % 8)
                parts += [struct.pack("q", len(field) + len(padding)), field, padding]
            else:
                parts.append(struct.pack(kind, field))
    return b"".join(parts)
