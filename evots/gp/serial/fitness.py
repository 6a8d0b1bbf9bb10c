"""Running and scoring trees in batches."""

import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any

import numpy as np

from evots.data.series import SeriesSet
from evots.engine.batch import Singles
from evots.engine.packing import Packed, scaling_table
from evots.engine.vector import WIDTH
from evots.gp.encoding import GENE, Encoder
from evots.gp.primitive_set import SignalSet
from evots.gp.serial.measures import Measure
from evots.language.definition import Channel, Measurements
from evots.language.expression import channel
from evots.language.functions import Equation
from evots.language.signal import Signal
from evots.model.interpreted import signals_of
from evots.model.scaling import scaled

# One batch's nodes times samples: about a fifth of a second, so that Ctrl-C and limits are heard.
_BATCH_WORK = 10**10
_BATCH_OUTPUTS = 2**22
_MOST_REMEMBERED, _MOST_BYTES = 100_000, 2**26


class Outputs:
    """Runs trees on one set of series. `shared` terminals are worked out once, for all trees."""

    def __init__(
        self, pset: SignalSet, series: SeriesSet, channels: Sequence[Channel], start: int,
        shared: Sequence[Signal] = (), threads: int = 1,
    ) -> None:  # fmt: skip
        if series.lengths.min() <= start:
            raise ValueError(
                f"Series {series.lengths.argmin()} has only {series.lengths.min()} sample(s), too "
                f"short for input_delays={start}: lower input_delays, or use longer series."
            )
        stand_ins = {s.expr: channel(len(channels) + index) for index, s in enumerate(shared)}
        if shared:
            series = _with_signals(series, channels, shared)
            channels = [Channel("")] * series.n_channels
        self.encoder = Encoder(pset, start, stand_ins)
        self._series, self._scaling, self._threads = series, scaling_table(channels), threads
        self._packed: Packed | None = Packed(series, self._scaling, WIDTH, start)

    def __getstate__(self) -> dict[str, Any]:
        # A copy would lose its alignment, and another machine may have another width.
        return vars(self) | {"_packed": None}

    def __call__(self, genomes: Sequence[bytes]) -> Singles:
        runner = self.encoder.runner(genomes)
        if self._packed is None or runner.reach > self._packed.history:
            self._packed = Packed(self._series, self._scaling, WIDTH, 2 * runner.reach)
        return runner.last_outputs(self._packed, self._threads)

    def of(self, trees: Iterable[Any]) -> Singles:
        """`(tree, series)` last outputs."""
        genomes = list(map(self.encoder.genome, trees))
        none = np.empty((0, len(self._series)), np.float32)
        return np.concatenate([none, *map(self, self.batches(genomes))])

    def batches(self, genomes: Sequence[bytes]) -> Iterator[Sequence[bytes]]:
        if not genomes:
            return
        lengths = self._series.lengths
        # Feedback takes about as long on a few series as on a quarter of a vector's width of them.
        nodes = 1 + sum(map(len, genomes)) / GENE / len(genomes)
        work = nodes * max(lengths.sum(), WIDTH // 4 * lengths.max())
        size = int(min(_BATCH_WORK * self._threads / work, _BATCH_OUTPUTS / len(self._series)))
        size = max(size, self._threads)
        yield from (genomes[first : first + size] for first in range(0, len(genomes), size))


def _with_signals(
    series: SeriesSet, channels: Sequence[Channel], signals: Sequence[Signal]
) -> SeriesSet:
    """The scaled series, with each signal as one more channel. A signal may be infinite."""
    systems = (Measurements(tuple(channels), (Equation("s", s.expr),), ()) for s in signals)
    extra = [signals_of(system, "s", series) for system in systems]
    rows = zip(scaled(series, channels), *extra, strict=True)
    samples = np.concatenate([np.vstack(row).ravel() for row in rows])
    samples.flags.writeable = False
    lengths, count = series.lengths, len(channels) + len(signals)
    return SeriesSet(samples, count * (lengths.cumsum() - lengths), lengths, lengths, count)


class Evaluator:
    """Scores trees in batches, and remembers the scores, as about half of a run's trees recur.

    A `companion` takes its own measure of every tree that this one runs.
    """

    def __init__(
        self, outputs: Outputs, measure: Measure, companion: "Evaluator | None" = None
    ) -> None:
        self.outputs, self._measure, self.companion = outputs, measure, companion
        self._known: dict[bytes, Any] = {}
        self._room = _MOST_REMEMBERED

    def scores(self, genomes: Sequence[bytes], should_stop: Callable[[], bool] = bool) -> list[Any]:
        """Each one's score, or None for those not reached when `should_stop` said so."""
        fresh = [genome for genome in dict.fromkeys(genomes) if genome not in self._known]
        # Only new trees make it forget, or the rest of a `map` would be run again one by one.
        if fresh and self._forget_if_full():
            fresh = list(dict.fromkeys(genomes))
        for batch in self.outputs.batches(fresh):
            self._learn(batch, self.outputs(batch))
            if should_stop():
                break
        return list(map(self._known.get, genomes))

    def _forget_if_full(self) -> bool:
        if self.companion:
            self.companion._forget_if_full()
        if is_full := len(self._known) > self._room:
            self._known.clear()
        return is_full

    def _learn(self, genomes: Sequence[bytes], outputs: Singles) -> None:
        scores = self._measure(outputs)
        self._known.update(zip(genomes, scores, strict=True))
        self._room = min(_MOST_REMEMBERED, _MOST_BYTES // sys.getsizeof(scores[0]))
        if self.companion:
            self.companion._learn(genomes, outputs)
