"""The whole of a classifier as data: all that the engine, the file and the exports need."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, NamedTuple

from evots.language.events import EventRule
from evots.language.expression import Expr, walk
from evots.language.functions import Equation
from evots.language.guard import Guard
from evots.language.pools import Feature, Pair, feature_values, signals_read
from evots.language.readouts import Readout
from evots.language.signal import as_expr
from evots.language.stages import equation_periods
from evots.language.system import needed_for

if TYPE_CHECKING:
    from evots.language.costs import Cost

# Up to this exponent, a float32 holds raw samples with room to spare at both ends of its range.
FARTHEST_SINGLE = 64


@dataclass(frozen=True)
class Channel:
    """An input. Equations see `float32((sample - offset) * 2**-exponent)`, worked out in float64.

    If it `is_single`, the sample and the offset are rounded to float32 first, and so is their
    difference. A gap (NaN) repeats the value before it, or is 0 if there is none.
    """

    name: str
    offset: float = 0.0
    exponent: int = 0
    unit: str = ""
    guard: Guard = field(default_factory=Guard)
    is_single: bool = False

    @property
    def needs_double(self) -> bool:
        return (self.offset != 0 and not self.is_single) or abs(self.exponent) > FARTHEST_SINGLE


@dataclass(frozen=True)
class Ranges:
    """How large things got in training, from which `language.fixed` chooses its units.

    A channel has its lowest and highest sample, and whether all were whole. `length` is the longest
    series'. `peaks` are those of `fixed.signals.unbounded`. Of the training series that were
    `tried`, integers `changed` the label of this many.
    """

    channels: tuple[tuple[float, float, bool], ...]
    length: int
    peaks: tuple[float, ...] = ()
    changed: int = 0
    tried: int = 0

    def fidelity(self) -> str:
        tried = f"Integers change {self.changed:,} of the {self.tried:,} training labels tried."
        return tried if self.tried else ""


def by_name(names: Iterable[str]) -> list[int]:
    """The order in which searches draw channels, so that moving a table's columns changes nothing.

    Shorter names come first, which keeps x1 to x10 in their own order.
    """
    keys = [(len(name), name.casefold(), name) for name in names]
    return sorted(range(len(keys)), key=keys.__getitem__)


@dataclass(frozen=True)
class Measurements:
    """Channels feed equations, and equations are pooled into features.

    `equations` are in running order and hold no `loop` (see `system.name_loops`).
    """

    channels: tuple[Channel, ...]
    equations: tuple[Equation, ...]
    features: tuple[Feature | Pair, ...]

    def channels_read(self) -> set[int]:
        needed = needed_for(self.equations, signals_read(self.features))
        return {expr.params[0] for expr in walk(e.expr for e in needed) if expr.op == "input"}


class Size(NamedTuple):
    """A model of the front that a fit found. `length` is as in `measures.length`.

    `cost` is a target, and the flash and the instructions a sample there.
    """

    equations: int
    features: int
    length: int
    estimated_accuracy: float | None
    cost: tuple[str, int, int] | None = None

    def costing(self, target: str, spent: "Cost") -> "Size":
        return self._replace(cost=(target, int(spent.flash), int(spent.instructions)))


@dataclass(frozen=True)
class Definition(Measurements):
    """A readout turns the features into a label.

    If it `runs_on`, its signals go on through a recording, and overlapping windows only pool them.
    """

    readout: Readout
    convergence: tuple[float, ...] = ()  # the search's best fitness by generation, for reports
    rate: float | None = None  # Hz
    least_samples: int = 1
    front: tuple[Size, ...] = ()
    ranges: Ranges | None = field(default=None, kw_only=True)
    events: EventRule | None = field(default=None, kw_only=True)
    runs_on: bool = field(default=False, kw_only=True)

    def shortest_series(self) -> int:
        """A series must be long enough for training's sake, and for every equation to start."""
        periods = equation_periods(self.equations)
        starts = ((equation.start + 1) * periods[equation.name] for equation in self.equations)
        return max([self.least_samples, *starts])

    def readout_expressions(self) -> tuple[list[Expr], list[Expr]]:
        """The features and the class scores, in terms of `pools.statistics_of` each window."""
        values = feature_values(self.features)
        return [v.expr for v in values], [as_expr(s) for s in self.readout.scores(values)]
