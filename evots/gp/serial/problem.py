"""The paper's problem on one set of series: its primitive set, and what its trees mean."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from evots.data.series import SeriesSet
from evots.gp.checks import check_whole
from evots.gp.constants import add_constants
from evots.gp.primitive_set import SignalSet
from evots.gp.serial.fitness import Outputs
from evots.gp.terminals import MAX_DELAYS, add_feedback, add_shapelets
from evots.language import standard
from evots.language.definition import Channel, Definition, by_name
from evots.language.expression import channel
from evots.language.functions import Equation
from evots.language.pools import Feature
from evots.language.readouts import Readout
from evots.language.system import name_loops


class SerialProblem:
    """Terminals are `x0..xM` (`x1_0..` with several channels), `y1..yK`, and any shapelets'."""

    def __init__(
        self, series: SeriesSet, channels: tuple[Channel, ...], y: NDArray[np.intp],
        input_delays: int, output_delays: int, primitives: Iterable[Callable[..., Any]] | None,
        shapelets: int, rng: Any, threads: int, should_stop: Callable[[], bool] = bool,
        constants: bool = False,
    ) -> None:  # fmt: skip
        check_whole("input_delays", input_delays, 0, MAX_DELAYS)
        self._channels, self._start = channels, int(input_delays)
        self.pset = SignalSet(len(channels))
        for index in by_name(item.name for item in channels):
            for lag in range(input_delays + 1):
                name = f"x{lag}" if len(channels) == 1 else f"x{index + 1}_{lag}"
                self.pset.add_signal(name, channel(index, lag))
        add_feedback(self.pset, output_delays)
        self.pset.add_all(standard.SERIAL)
        self.pset.add_all(primitives)
        seed = rng.getrandbits(64) if shapelets else 0
        shared = add_shapelets(
            self.pset, shapelets, series, y, channels, seed, threads, should_stop
        )
        add_constants(self.pset, constants)
        self.outputs = Outputs(self.pset, series, channels, self._start, shared, threads)

    def definition(self, trees: Mapping[str, Sequence[Any]], readout: Readout) -> Definition:
        """A model with a recurrence for each of `trees`, by name."""
        equations = [
            Equation(name, self.pset.expression(tree, name), self._start)
            for name, tree in trees.items()
        ]
        features = tuple(map(Feature, trees))
        return Definition(self._channels, tuple(name_loops(equations)), features, readout)
