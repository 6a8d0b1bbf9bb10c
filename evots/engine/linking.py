"""Give a program's instructions the addresses of one block's buffers."""

import numpy as np
from numpy.typing import NDArray

from evots.engine.interpreter import SLOTS
from evots.engine.jit import subkernel, whole
from evots.engine.lowering import (
    CONSTANTS,
    DILATION,
    END_INSTRUCTION,
    FIRST_INSTRUCTION,
    TAPS,
    TEMPORARIES,
    TEMPORARY,
    Integers,
)
from evots.engine.templates import CONST, INPUT, PAST
from evots.engine.vector import LINE, WIDTH


def aligned_zeros(size: int) -> NDArray[np.float32]:
    """Floats that begin on a cache line."""
    room = np.zeros(size + LINE, np.float32)
    skip = -room.__array_interface__["data"][0] // 4 % LINE
    return room[skip : skip + size]


def room_to_link(facts: Integers) -> tuple[int, int]:
    """The most instructions, and floats of temporaries and constants, that any program needs."""
    lengths = facts[:, END_INSTRUCTION] - facts[:, FIRST_INSTRUCTION]
    return int(lengths.max()), int((facts[:, TEMPORARIES] + facts[:, CONSTANTS]).max()) * WIDTH


@subkernel
def link(
    instructions: NDArray[np.int32], facts: Integers, taps: NDArray[np.float32], linked: Integers,
    fixed: NDArray[np.float32], inputs: int, buffers: int, stride: int, lanes: int,
) -> None:  # fmt: skip
    """Fill `linked`. `inputs` and `buffers` are the addresses of row 0 of the first of each.

    `stride` floats lie between one and the next. `fixed` holds temporaries, then constants.
    """
    n_fixed, fixed_address = facts[TEMPORARIES], whole(fixed.ctypes.data)
    bits = fixed.view(np.int32)
    for row in range(facts[END_INSTRUCTION] - facts[FIRST_INSTRUCTION]):
        at = facts[FIRST_INSTRUCTION] + row
        linked[row * SLOTS] = instructions[at, 0, 0]
        for operand in range(1, 6):
            kind, value = instructions[at, operand, 0], whole(instructions[at, operand, 1])
            mask = 0
            if INPUT <= kind <= PAST:
                lag = instructions[at, operand, 2]
                value = (inputs if kind == INPUT else buffers) + 4 * (value * stride - lag * lanes)
                mask = -1
            elif kind == TEMPORARY:
                value = fixed_address + 4 * WIDTH * value
            elif kind == CONST:
                for index in range(WIDTH):
                    bits[np.uint64(n_fixed * WIDTH + index)] = value
                value = fixed_address + 4 * WIDTH * n_fixed
                n_fixed += 1
            elif kind == TAPS:
                value = whole(taps.ctypes.data) + 4 * value
            elif kind == DILATION:
                value *= 4 * lanes
            linked[row * SLOTS + 2 * operand - 1], linked[row * SLOTS + 2 * operand] = value, mask
