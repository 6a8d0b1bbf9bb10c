"""A few float32 numbers that are calculated on at once and stay in registers."""

import operator
from collections.abc import Callable
from typing import Any

from llvmlite import binding, ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, models, overload, register_model

# As many as let the distance kernel keep all its sums in registers. Results do not depend on it.
LANES = 32 if binding.get_host_cpu_features().get("avx512f") else 8

_IR = ir.VectorType(ir.FloatType(), LANES)


class _Lanes(types.Type):  # type: ignore[misc]
    pass


_LANES = _Lanes(f"float32x{LANES}")
register_model(_Lanes)(lambda manager, kind: models.PrimitiveModel(manager, kind, _IR))


def _typed(emit: Callable[..., Any], result: Any, *kinds: Any) -> Any:
    return result(*kinds), lambda context, builder, _, values: emit(context, builder, *values)


def _address(context: Any, builder: Any, kind: Any, array: Any, index: Any) -> Any:
    data = context.make_array(kind)(context, builder, array).data
    return builder.bitcast(builder.gep(data, [index]), _IR.as_pointer())


@intrinsic
def load(_, array, index):
    def emit(context, builder, data, at):
        return builder.load(_address(context, builder, array, data, at), align=4)

    return _typed(emit, _LANES, array, types.int64)


@intrinsic
def store(_, array, index, value):
    def emit(context, builder, data, at, lanes):
        builder.store(lanes, _address(context, builder, array, data, at), align=4)

    return _typed(emit, types.void, array, types.int64, _LANES)


@intrinsic
def splat(_, number):
    def emit(context, builder, value):
        first = builder.insert_element(_IR(None), value, ir.IntType(32)(0))
        return builder.shuffle_vector(first, first, ir.VectorType(ir.IntType(32), LANES)(None))

    return _typed(emit, _LANES, types.float32)


@intrinsic
def sqrt(_, value):
    def emit(context, builder, lanes):
        name, kind = f"llvm.sqrt.v{LANES}f32", ir.FunctionType(_IR, [_IR])
        return builder.call(cgutils.get_or_insert_function(builder.module, kind, name), [lanes])

    return _typed(emit, _LANES, _LANES)


@intrinsic
def if_greater(_, a, b, c, d):
    def emit(context, builder, a, b, c, d):
        return builder.select(builder.fcmp_ordered(">", a, b), c, d)

    return _typed(emit, _LANES, _LANES, _LANES, _LANES, _LANES)


def _define(operation: Any, instruction: str) -> None:
    @intrinsic
    def apply(_, a, b):
        return _typed(lambda _, builder, a, b: getattr(builder, instruction)(a, b), _LANES, a, b)

    overload(operation)(lambda a, b: (lambda a, b: apply(a, b)) if a == b == _LANES else None)


_define(operator.add, "fadd")
_define(operator.sub, "fsub")
_define(operator.mul, "fmul")
_define(operator.truediv, "fdiv")
