"""What a model can judge: series that look enough like those it was trained on.

Three tallies are kept for each channel that an equation reads, on its scaled float32 values x:

| tally      | counts                                          | unusable once            |
|------------|-------------------------------------------------|--------------------------|
| `missing`  | gaps                                            | >= most_missing * n      |
| `farthest` | the largest abs(x[n])                           | > farthest               |
| `still`    | looks with abs(x[n] - x[n-stride]) <= least_step| >= most_still * n/stride + SLACK |

A look is a sample whose n is a multiple of `stride`.

`still` stands for a sensor that is dead or stuck, and for a smaller unit. `farthest` stands for an
error code or a larger unit.
"""

import math
from dataclasses import dataclass

import numpy as np

# A series of a few samples may be flat by chance.
SLACK = 2
# Enough looks to tell a unit that is ten times smaller, and enough to tell a dead sensor.
_LOOKS, _LEAN_LOOKS, _LONGEST_STRIDE = 96, 24, 16
# Other people and machines stay within this factor of training's largest value and smallest
# step. Another unit seldom does: g and m/s² are the closest pair, at 9.8.
FACTOR = 4
LARGEST = float(np.finfo(np.float32).max)


@dataclass(frozen=True)
class Guard:
    """One channel's limits, in its own units. None turns a check off.

    `farthest` counts from the channel's offset. `seen` is its range in training.
    """

    most_missing: float | None = 1.0
    farthest: float | None = None
    least_step: float = 0.0
    most_still: float | None = None
    seen: tuple[float, float] | None = None
    stride: int = 1


def stride_for(length: int, looks: int = _LOOKS) -> int:
    """The longest stride, a power of two, that leaves so many looks at a series of this length."""
    return min(1 << max(length // looks, 1).bit_length() - 1, _LONGEST_STRIDE)


def lean_guard(length: int) -> Guard:
    """For a model on a budget. It has no limits yet, but costs what it will with them."""
    return Guard(most_still=1.0, stride=stride_for(length, _LEAN_LOOKS))


def in_scaled_units(size: float, exponent: int) -> float:
    """A distance between samples, as the float32 that the equations would see."""
    return float(np.float32(min(size * math.ldexp(1, -exponent), LARGEST)))


def span_of_values(low: float, high: float, unit: str = "") -> str:
    """With enough digits to tell the ends apart."""
    digits = next((d for d in range(4, 16) if f"{low:.{d - 1}g}" != f"{high:.{d - 1}g}"), 6)
    return f"from {low:.{digits}g} to {high:.{digits}g} {unit}".rstrip()
