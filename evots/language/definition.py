"""The whole of a classifier as data: all that the engine, the file and the exports need."""

from dataclasses import dataclass

from evots.language.expression import Expr
from evots.language.pools import Feature, feature_values
from evots.language.readouts import Readout
from evots.language.signal import as_expr
from evots.language.system import Equation

Label = str | int | float | bool


@dataclass(frozen=True)
class Channel:
    """An input. Equations see `float32((sample - offset) * 2**-exponent)`, worked out in float64.

    A gap (NaN) repeats the value before it, or is 0 if there is none.
    """

    name: str
    offset: float = 0.0
    exponent: int = 0


def default_channel_names(count: int) -> list[str]:
    return ["x"] if count == 1 else [f"x{number}" for number in range(1, count + 1)]


@dataclass(frozen=True)
class Definition:
    """Channels feed equations, equations are pooled into features, a readout picks the label.

    `equations` are in running order and hold no `loop` (see `system.name_loops`).
    """

    channels: tuple[Channel, ...]
    equations: tuple[Equation, ...]
    features: tuple[Feature, ...]
    readout: Readout
    labels: tuple[Label, ...]

    def readout_expressions(self) -> tuple[list[Expr], list[Expr]]:
        """The features and the class scores, in terms of `pools.statistics_of` each feature."""
        values = feature_values(self.features)
        return [v.expr for v in values], [as_expr(s) for s in self.readout.scores(values)]
