"""Features from the running statistics, and scores from the features."""

from collections.abc import Sequence
from typing import Any

from evots.export.code.writer import Writer, code
from evots.language.expression import Expr, constant, rewrite
from evots.language.fixed.lowering import Weights
from evots.language.pools import POOLS, STATISTICS, Feature, Pair, Statistics, pooled, pooled_value
from evots.language.readouts import Linear, Readout, standardised
from evots.language.schedule import Kept, kept_for, kept_leaf
from evots.language.signal import Signal, Value, maximum, minimum

_SUMMARY = "A score for each class. It overwrites the features."


def float_features(features: Sequence[Feature | Pair], out: Writer) -> list[Expr]:
    """Each as a call on `kept_leaf`s. It writes a function for each kind of pool."""
    for name in dict.fromkeys(part.pool for part in pooled(features)):
        pool, symbols = POOLS[name], Statistics(*map(code, STATISTICS))
        settings: Any = code("fallback"), code("least")
        value = pooled_value(Feature("", name, 0, None, 0, *settings), symbols)
        parameters = " ".join([*pool.statistics, "count", "fallback", *["least"] * pool.has_floor])
        summary = f"The pool that is called {pool.words}."
        with out.function(f"pool_{name}", parameters, summary, [value.expr], returns=True):
            out.give(value)

    def call(feature: Feature | Pair) -> Expr:
        if isinstance(feature, Pair):
            return Expr(feature.op, tuple(map(call, feature.parts)))
        kept = [*kept_for(feature), Kept("count", feature.signal, feature.start, feature.stop)]
        numbers = [feature.fallback, *[feature.floor] * POOLS[feature.pool].has_floor]
        return Expr(f"pool_{feature.pool}", (*map(kept_leaf, kept), *map(constant, numbers)))

    return list(map(call, features))


def write_scores(readout: Readout | Weights | list[Expr], count: int, out: Writer) -> None:
    """`readout` is of floats, or one of `IntegerModel.scores`."""
    features = [code(f"features[{index}]") for index in range(count)]
    if isinstance(readout, Linear | Weights):
        _write_linear(readout, features, out)
        return
    scores: Sequence[Value]
    if isinstance(readout, list):
        placed = rewrite(readout, lambda e: features[e.params[0]].expr if e.op == "input" else e)
        scores = list(map(Signal, placed))
    else:
        scores = readout.scores(features)
    out.fill("read_scores", "features scores", _SUMMARY, scores)


def _write_linear(readout: Linear | Weights, features: Sequence[Signal], out: Writer) -> None:
    def column(name: str, is_short: bool = False) -> Signal:
        return out.look_up(out.table(name, getattr(readout, name), is_short), "i")

    count, rows, z = len(features), len(readout.biases), code("features[i]")
    with out.function("read_scores", "features scores", _SUMMARY):
        if count:
            with out.loop(count):
                if isinstance(readout, Linear):
                    out.assign(z, standardised(z, column("centres"), column("gains")))
                else:
                    limit = out.declare("limit", column("limits"))
                    held = minimum(maximum(z - column("centres"), -limit), limit)
                    out.assign(z, Signal(Expr("shifted", (held.expr, column("shifts", True).expr))))
            weights = out.table("weights", [w for row in readout.weights for w in row], True)
        if rows == 1:
            out.assign(code("scores[0]"), 0)
        with out.loop(rows):
            score = out.declare("score", column("biases"))
            if count:
                row = out.syntax.stretch.format(weights, f"i * {count}", f"(i + 1) * {count}")
                out.line(out.syntax.row.format("row", row))
            for index, feature in enumerate(features):
                weight = out.look_up("row", index)
                term = Expr(
                    "weighted" if out.syntax.is_integer else "mul", (weight.expr, feature.expr)
                )
                out.assign(score, score + Signal(term))
            out.assign(code("scores[i + 1]" if rows == 1 else "scores[i]"), score)
