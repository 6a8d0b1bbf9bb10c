"""The items of `language.targets` that an operation pays for, in floats and in integers."""

from collections.abc import Iterable, Iterator

from evots.language.expression import Expr
from evots.language.operations import IN_FLOAT64

ALIKE = {"sub": "add", "neg": "abs", "min": "max", "smallest": "largest"}
ALIKE |= dict.fromkeys(IN_FLOAT64, "exp")
# The routines that an operation or a pool brings in.
ROUTINES = {
    "div": ("div", "long"), "sqrt": ("sqrt",), "log": ("log",), "exp": ("exp",),
    "distance": ("distance", "sqrt", "div", "long"),
    "raw_distance": ("raw_distance", "sqrt", "long"),
    "mean": ("mean", "long"), "share_above": ("mean", "long"), "pair_mul": ("long",),
    "deviation": ("deviation", "sqrt", "mean", "long"), "log_energy": ("log_energy", "log", "long"),
    "pair_div": ("div", "long"),
}  # fmt: skip
# The same for the operations of `language.fixed`, by what they serve.
_SERVES = {
    "quotient": "div", "root": "sqrt", "logarithm": "log", "reciprocal": "mean",
    "product": "pair_mul", "distance": "distance", "raw_distance": "raw_distance",
}  # fmt: skip
DEEPEST_FIRST = (
    "exp", "distance", "deviation", "div", "raw_distance", "double", "mean", "long", "log_energy",
    "log", "sqrt",
)  # fmt: skip
# An M0+ holds a constant up to this in an instruction.
_SMALL = 255

# An item, and how often it is paid for.
Count = tuple[str, float]


def routines_of(names: Iterable[str]) -> list[str]:
    return sorted({routine for name in names for routine in ROUTINES.get(name, ())})


def integer_routines(nodes: Iterable[Expr]) -> set[str]:
    found: set[str] = set()
    for expr in nodes:
        found.update(ROUTINES.get(_SERVES.get(kind_of(expr), ""), ()))
        if expr.op == "spread":
            found |= {"deviation", "sqrt", "long"}
        elif expr.op == "energy":  # only a floor needs a long product
            found |= {"log_energy", "log", *["long"] * bool(expr.args[2].params[0])}
    return found


def kind_of(expr: Expr) -> str:
    if expr.op == "distance":
        kind = expr.params[2]
        return "distance" if getattr(kind, "is_normalised", kind) else "raw_distance"
    if expr.op == "mul" and any(arg.op == "const" for arg in expr.args):
        return "scale"
    return ALIKE.get(expr.op, expr.op)


def items_of(expr: Expr, is_integer: bool) -> Iterator[Count]:
    """For the operation alone. An AVR shifts one "bit" at a time, though whole bytes at once."""
    kind = kind_of(expr)
    last = int(expr.args[-1].params[0]) if is_integer and _ends_in_constant(expr) else 0
    if expr.op == "distance":
        yield f"{kind}_tap", len(expr.params[0])
        yield "tap_bit", len(expr.params[0]) * expr.params[2].shift if is_integer else 0
    elif is_integer and kind == "const":
        kind = "const" if abs(expr.params[0]) > _SMALL else ""
    elif kind == "scale" and last.bit_count() == 1:
        kind, places = "doubled", last.bit_length() - 1
        yield "left_bit", places * (places % 8 > 0)
    elif kind in ("shifted", "product"):
        yield "bit", last % 8 * (1 + (kind == "product"))
    if kind and kind not in ("input", "ref", "kept"):
        yield kind, 1


def _ends_in_constant(expr: Expr) -> bool:
    return bool(expr.args) and expr.args[-1].op == "const"
