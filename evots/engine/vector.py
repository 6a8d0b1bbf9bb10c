"""LLVM vectors with Python operators, for writing the inner loops that numba cannot vectorise.

LLVM maps a vector of any width to AVX-512, AVX2 or NEON. No fast-math flag is ever set, so
each operation is rounded on its own, as in the exports.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

from llvmlite import binding, ir
from numba import config, types
from numba.core import cgutils
from numba.extending import intrinsic

FLOAT, DOUBLE, INT32, INT64 = ir.FloatType(), ir.DoubleType(), ir.IntType(32), ir.IntType(64)

CPU_FEATURES = config.CPU_FEATURES
if CPU_FEATURES is None:
    CPU_FEATURES = binding.get_host_cpu_features().flatten()
# Floats per instruction: eight registers, so that decoding is cheap and nothing spills.
WIDTH = 128 if "+avx512f" in CPU_FEATURES else 64
# Floats in a cache line: the width of loops that keep many running values.
LINE = 16


@dataclass(frozen=True)
class _Splat:
    """A constant vector. llvmlite would write out each element, which slows compiling."""

    type: Any
    element: Any

    def get_reference(self) -> str:
        return f"splat ({self.element})"


@dataclass(frozen=True, eq=False)
class Vector:
    builder: Any
    value: Any

    def _binary(self, instruction: str, other: "Vector | float") -> "Vector":
        return self.like(getattr(self.builder, instruction)(self.value, self._raw(other)))

    def _compare(self, sign: str, other: "Vector | float") -> "Vector":
        return self.like(self.builder.fcmp_ordered(sign, self.value, self._raw(other)))

    def _raw(self, other: "Vector | float") -> Any:
        if isinstance(other, Vector):
            return other.value
        return _Splat(self.value.type, ir.Constant(self.value.type.element, other))

    def like(self, value: Any) -> "Vector":
        return Vector(self.builder, value)

    def filled(self, number: float) -> "Vector":
        return self.like(self._raw(number))

    def __add__(self, other: "Vector | float") -> "Vector":
        return self._binary("fadd", other)

    def __sub__(self, other: "Vector | float") -> "Vector":
        return self._binary("fsub", other)

    def __mul__(self, other: "Vector | float") -> "Vector":
        return self._binary("fmul", other)

    def __truediv__(self, other: "Vector | float") -> "Vector":
        return self._binary("fdiv", other)

    def __and__(self, other: "Vector") -> "Vector":
        return self._binary("and_", other)

    def __or__(self, other: "Vector") -> "Vector":
        return self._binary("or_", other)

    def __neg__(self) -> "Vector":
        return self.like(self.builder.fneg(self.value))

    def __lt__(self, other: "Vector | float") -> "Vector":
        return self._compare("<", other)

    def __le__(self, other: "Vector | float") -> "Vector":
        return self._compare("<=", other)

    def __gt__(self, other: "Vector | float") -> "Vector":
        return self._compare(">", other)

    def equals(self, other: "Vector | float") -> "Vector":
        return self._compare("==", other)

    def choose(self, if_true: "Vector", if_false: "Vector") -> "Vector":
        return self.like(self.builder.select(self.value, if_true.value, if_false.value))

    def call(self, name: str, *others: "Vector") -> "Vector":
        """Apply one of LLVM's own functions, such as `sqrt` or `fabs`."""
        kind = self.value.type
        suffix = f"v{kind.count}{'f32' if kind.element == FLOAT else 'f64'}"
        signature = ir.FunctionType(kind, [kind] * (1 + len(others)))
        module = self.builder.module
        function = cgutils.get_or_insert_function(module, signature, f"llvm.{name}.{suffix}")
        return self.like(self.builder.call(function, [v.value for v in (self, *others)]))

    def convert(self, instruction: str, element: Any) -> "Vector":
        kind = ir.VectorType(element, self.value.type.count)
        return self.like(getattr(self.builder, instruction)(self.value, kind))

    def any(self) -> Any:
        """Whether a comparison is true in some lane."""
        bits = ir.IntType(self.value.type.count)
        return self.builder.icmp_unsigned("!=", self.builder.bitcast(self.value, bits), bits(0))

    def picked(self, indices: Sequence[int], other: "Vector | None" = None) -> "Vector":
        """The lanes of `other` are numbered after this one's."""
        mask = ir.Constant(ir.VectorType(INT32, len(indices)), list(indices))
        return self.like(self.builder.shuffle_vector(self.value, (other or self).value, mask))

    def widened(self, width: int) -> "Vector":
        """The lanes, repeated to fill a width."""
        return self.picked([index % self.value.type.count for index in range(width)])

    def interleaved(self, other: "Vector") -> list["Vector"]:
        """A lane of each in turn, as two vectors."""
        count = self.value.type.count
        order = [index + side * count for index in range(count) for side in (0, 1)]
        return [self.picked(order[:count], other), self.picked(order[count:], other)]

    def folded(self, width: int, join: Callable[["Vector", "Vector"], "Vector"]) -> "Vector":
        """The halves joined, until it is no wider than this."""
        if (count := self.value.type.count) <= width:
            return self
        halves = self.picked(range(count // 2)), self.picked(range(count // 2, count))
        return join(*halves).folded(width, join)

    def store(self, address: Any) -> None:
        pointer = self.builder.inttoptr(address, self.value.type.as_pointer())
        self.builder.store(self.value, pointer, align=4)


class Variable:
    """A value that changes in a loop. LLVM keeps it in registers."""

    def __init__(self, initial: Vector) -> None:
        self._builder = initial.builder
        self._slot = cgutils.alloca_once(self._builder, initial.value.type)
        self.set(initial)

    def get(self) -> Vector:
        return Vector(self._builder, self._builder.load(self._slot))

    def set(self, vector: Vector) -> None:
        self._builder.store(vector.value, self._slot)


def read(builder: Any, address: Any, kind: Any) -> Any:
    return builder.load(builder.inttoptr(address, kind.as_pointer()), align=4)


def load(builder: Any, address: Any, width: int, element: Any = FLOAT) -> Vector:
    return Vector(builder, read(builder, address, ir.VectorType(element, width)))


def zeros(builder: Any, width: int) -> Vector:
    return Vector(builder, ir.Constant(ir.VectorType(FLOAT, width), None))


def broadcast(builder: Any, scalar: Any, width: int) -> Vector:
    empty = ir.Constant(ir.VectorType(scalar.type, width), ir.Undefined)
    first = builder.insert_element(empty, scalar, INT32(0))
    mask = ir.Constant(ir.VectorType(INT32, width), None)
    return Vector(builder, builder.shuffle_vector(first, empty, mask))


def offset(builder: Any, address: Any, count: Any, size: Any = 4) -> Any:
    """`address + count * size`, for Python or LLVM integers."""
    count, size = (INT64(item) if isinstance(item, int) else item for item in (count, size))
    return builder.add(address, builder.mul(count, size))


def procedure(emit: Callable[..., None]) -> Any:
    """Make `emit(builder, *integers)` callable from a kernel, on one tuple of int64."""

    def typed(_: Any, arguments: Any) -> Any:
        def generate(context: Any, builder: Any, _: Any, values: Any) -> Any:
            emit(builder, *cgutils.unpack_tuple(builder, values[0]))
            return context.get_dummy_value()

        return types.void(types.UniTuple(types.int64, len(arguments))), generate

    return intrinsic(typed)
