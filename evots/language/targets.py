"""The microcontrollers that `language.costs` knows, and what each item costs on them."""

from collections.abc import Mapping
from typing import NamedTuple

# Bytes of flash, bytes of stack, and instructions each time that it runs.
Price = tuple[float, float, float]

# Columns: cortex-m4f, cortex-m0, avr.
_PRICES: dict[str, tuple[Price, Price, Price]] = {
    "step": ((60, 0, 12), (60, 0, 18), (120, 0, 70)),
    "decision": ((260, 130, 60), (300, 110, 90), (500, 60, 400)),
    "class": ((0, 4, 18), (0, 4, 20), (0, 4, 100)),
    "windows": ((120, 16, 14), (120, 16, 18), (250, 10, 60)),
    "window": ((0, 0, 8), (0, 0, 9), (0, 0, 30)),
    "shared": ((8, 4, 2), (6, 4, 3), (30, 4, 20)),
    "word": ((0, 0, 4), (0, 0, 4), (0, 0, 16)),
    "channel": ((80, 0, 5), (60, 0, 5), (200, 0, 25)),
    "stillness": ((70, 0, 11), (50, 0, 13), (200, 0, 70)),
    "offset": ((12, 0, 2), (6, 0, 2), (8, 0, 4)),
    "double": ((30, 0, 90), (0, 0, 0), (0, 0, 0)),
    "test": ((6, 0, 2), (5, 0, 2), (14, 0, 6)),
    "const": ((8, 0, 1), (3, 0, 1), (2, 0, 1)),
    "time": ((16, 0, 4), (0, 0, 0), (0, 0, 0)),
    "add": ((4, 0, 1), (4, 0, 2), (20, 0, 10)),
    "abs": ((4, 0, 1), (7, 0, 3), (20, 0, 8)),
    "mul": ((4, 0, 1), (16, 0, 7), (40, 0, 50)),
    "scale": ((4, 0, 1), (4, 0, 2), (16, 0, 25)),
    "coefficient": ((4, 0, 1), (16, 0, 7), (70, 0, 110)),
    "feedback": ((0, 0, 0), (30, 0, 10), (80, 0, 50)),
    "max": ((14, 0, 5), (8, 0, 4), (30, 0, 14)),
    "if4": ((16, 0, 5), (10, 0, 4), (30, 0, 14)),
    "div": ((20, 0, 5), (16, 0, 500), (40, 0, 2500)),
    "sqrt": ((8, 0, 2), (10, 0, 150), (20, 0, 800)),
    "log": ((8, 0, 45), (24, 0, 60), (60, 0, 500)),
    "exp": ((16, 0, 2000), (0, 0, 0), (0, 0, 0)),
    "shift": ((8, 0, 2), (6, 0, 3), (32, 0, 16)),
    "ring": ((14, 0, 4), (12, 0, 6), (40, 0, 25)),
    "distance": ((50, 0, 50), (40, 0, 900), (80, 0, 5000)),
    "distance_tap": ((4, 0, 13), (2, 0, 35), (2, 0, 250)),
    "raw_distance": ((40, 0, 25), (40, 0, 250), (80, 0, 1200)),
    "raw_distance_tap": ((4, 0, 10), (2, 0, 22), (2, 0, 160)),
    "stage": ((50, 0, 6), (50, 0, 7), (120, 0, 30)),
    "frame_sum": ((12, 0, 3), (14, 0, 6), (80, 0, 35)),
    "frame": ((40, 0, 12), (24, 0, 10), (80, 0, 80)),
    "last": ((4, 0, 1), (3, 0, 2), (16, 0, 8)),
    "total": ((12, 0, 3), (9, 0, 4), (40, 0, 22)),
    "squares": ((12, 0, 3), (24, 0, 9), (110, 0, 70)),
    "above": ((32, 0, 6), (18, 0, 6), (60, 0, 22)),
    "drift": ((26, 0, 5), (0, 0, 0), (0, 0, 0)),
    "scatter": ((12, 0, 3), (0, 0, 0), (0, 0, 0)),
    "largest": ((24, 0, 5), (16, 0, 5), (60, 0, 20)),
    "second_part": ((10, 0, 3), (0, 0, 0), (0, 0, 0)),
    "count": ((24, 0, 8), (30, 0, 100), (60, 0, 700)),
    "read_last": ((20, 0, 14), (10, 0, 5), (50, 0, 60)),
    "read_mean": ((24, 0, 20), (24, 0, 90), (60, 0, 400)),
    "read_share_above": ((24, 0, 20), (24, 0, 90), (60, 0, 400)),
    "read_deviation": ((30, 0, 40), (40, 0, 400), (110, 0, 2000)),
    "read_log_energy": ((30, 0, 70), (40, 0, 170), (110, 0, 1200)),
    "pair_sub": ((4, 0, 1), (10, 0, 5), (30, 0, 30)),
    "pair_mul": ((4, 0, 1), (16, 0, 80), (40, 0, 400)),
    "pair_div": ((12, 0, 8), (16, 0, 500), (40, 0, 2500)),
    "feature": ((12, 4, 20), (14, 4, 24), (60, 4, 150)),
    "weight": ((4, 0, 2.5), (2, 0, 5), (2, 0, 60)),
    "choice": ((24, 0, 6), (14, 0, 5), (50, 0, 20)),
    "div_routine": ((20, 0, 0), (700, 60, 0), (400, 20, 0)),
    "sqrt_routine": ((0, 0, 0), (90, 8, 0), (250, 10, 0)),
    "log_routine": ((180, 0, 0), (120, 0, 0), (300, 0, 0)),
    "exp_routine": ((4000, 100, 0), (0, 0, 0), (0, 0, 0)),
    "double_routine": ((900, 16, 0), (0, 0, 0), (0, 0, 0)),
    "distance_routine": ((220, 24, 0), (300, 60, 0), (900, 40, 0)),
    "raw_distance_routine": ((90, 16, 0), (130, 30, 0), (400, 20, 0)),
    "mean_routine": ((60, 0, 0), (500, 30, 0), (500, 20, 0)),
    "deviation_routine": ((100, 0, 0), (60, 16, 0), (300, 16, 0)),
    "log_energy_routine": ((70, 8, 0), (100, 16, 0), (300, 16, 0)),
}


class Target(NamedTuple):
    """One that `is_integer` has no floating-point unit, and runs the `c-fixed` export."""

    is_integer: bool
    prices: Mapping[str, Price]


TARGETS = {
    name: Target(column > 0, {item: row[column] for item, row in _PRICES.items()})
    for column, name in enumerate(("cortex-m4f", "cortex-m0", "avr"))
}


def target_named(name: str) -> Target:
    if name not in TARGETS:
        raise ValueError(f"There is no target {name!r}: choose one of {', '.join(TARGETS)}.")
    return TARGETS[name]
