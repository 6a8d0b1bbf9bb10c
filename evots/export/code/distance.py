"""`expression.distance` as a loop over a table of taps."""

from collections.abc import Iterable

from evots.export.code.writer import Writer, code
from evots.language.expression import Expr
from evots.language.fixed.signals import Matching
from evots.language.signal import if_at_most, maximum, sqrt


class Shapelets:
    """Writes the tables and functions that the distances among `nodes` need."""

    def __init__(self, nodes: Iterable[Expr], out: Writer) -> None:
        self._out = out
        distances = [expr.params for expr in nodes if expr.op == "distance"]
        shapelets = enumerate(dict.fromkeys(taps for taps, _, _ in distances), 1)
        self._tables = {taps: out.table(f"shapelet{i}", taps, True) for i, taps in shapelets}
        if not out.syntax.is_integer:  # in integers they are helpers
            for is_normalised in sorted({kind for _, _, kind in distances}):
                _write_distance(out, is_normalised)

    def call(
        self, ring: str, mask: int, lag: int, taps: tuple[float, ...], dilation: int,
        kind: bool | Matching,
    ) -> str:  # fmt: skip
        out = self._out
        if isinstance(kind, Matching):
            is_normalised, numbers = kind.is_normalised, [kind.gain, kind.shift, kind.lift]
        else:
            is_normalised, numbers = kind, [1 / len(taps)]  # type: ignore[list-item]
        numbers += [any(taps)] * is_normalised
        window = ring, mask, f"n - {lag + (len(taps) - 1) * dilation}", dilation
        name = "normalised_distance" if is_normalised else "distance"
        return out.call(name, *window, self._tables[taps], len(taps), *map(out.spell, numbers))


def _write_distance(out: Writer, normalised: bool) -> None:
    share, power = code("share"), code("power")
    name = "normalised_distance" if normalised else "distance"
    parameters = "ring mask oldest dilation taps length share" + " power" * normalised
    summary = f"The distance from a {'z-normalised ' * normalised}window to a shapelet."
    with out.function(name, parameters, summary, returns=True):
        origin = tap = out.look_up("taps", "i")
        if normalised:
            origin = out.declare("origin", code("ring[(oldest + (length - 1) * dilation) & mask]"))
        names = ["squares", "total", "product"] if normalised else ["squares"]
        sums = [out.declare(name, 0) for name in names]
        with out.loop("length"):
            d = out.declare("d", code("ring[(oldest + i * dilation) & mask]") - origin)
            for running, term in zip(sums, (d * d, d, d * tap), strict=False):
                out.assign(running, running + term)
        square = sums[0] * share
        if normalised:
            mean = out.declare("mean", sums[1] * share)
            variance = out.declare("variance", square - mean * mean)
            match = out.declare("correlation", sums[2] * share / sqrt(variance))
            # The inner `maximum` turns NaN into 0, which counts as flat.
            square = if_at_most(maximum(variance, 0), 0, power, 1 + power - (match + match))
            square = maximum(square, 0)
        out.give(sqrt(square))
