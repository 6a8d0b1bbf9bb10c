"""`expression.distance` as a loop over a table of taps."""

from collections.abc import Callable

from evots.export.code.writer import Writer, code
from evots.language.signal import if_at_most, maximum, sqrt

DistanceCall = Callable[[int, str, int, str, tuple[float, ...]], str]


def write_distance(out: Writer, normalised: bool) -> DistanceCall:
    """Write the function, and return what spells a call to it."""
    syntax, tap, share, power = out.syntax, code("taps[i]"), code("share"), code("power")
    name = "normalised_distance" if normalised else "distance"
    parameters = "past size newest dilation taps length share" + " power" * normalised
    summary = f"The distance from a {'z-normalised ' * normalised}window to a shapelet."
    with out.function(name, parameters, summary):
        origin = (
            out.declare("origin", code(syntax.ring.format("newest", "size"))) if normalised else tap
        )
        names = ["squares", "total", "product"] if normalised else ["squares"]
        sums = [out.declare(name, 0) for name in names]
        with out.block(syntax.loop.format("length")):
            sample = code(syntax.ring.format("newest - (length - 1 - i) * dilation", "size"))
            d = out.declare("d", sample - origin)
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
        out.line(syntax.statement.format(f"return {out.spell(sqrt(square))}"))

    def call(size: int, newest: str, dilation: int, table: str, taps: tuple[float, ...]) -> str:
        numbers = [1 / len(taps), float(any(taps))] if normalised else [1 / len(taps)]
        return out.call(
            name, "past", size, newest, dilation, table, len(taps), *map(out.spell, numbers)
        )

    return call
