"""Scoring trees by the sign of their last output."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from evots.data.series import SeriesSet
from evots.engine.batch import Singles
from evots.engine.packing import Packed, scaling_table
from evots.engine.vector import WIDTH
from evots.gp.encoding import Encoder
from evots.gp.primitive_set import SignalSet
from evots.language.definition import Channel, Measurements
from evots.language.expression import channel
from evots.language.functions import Equation
from evots.language.signal import Signal
from evots.model.compiled import signals_of
from evots.model.scaling import scaled

# From the last outputs of some trees, `(tree, series)`, to a score for each.
Measure = Callable[[Singles], Sequence[float] | NDArray[np.float64]]

# One batch's nodes times samples: about a fifth of a second, so that Ctrl-C and limits are heard.
_BATCH_WORK = 10**10
_BATCH_OUTPUTS = 2**22
_MOST_REMEMBERED = 100_000


def _hits(
    is_positive: NDArray[np.bool_], negative_weight: float, outputs: Singles
) -> NDArray[np.float64]:
    """The share of series whose output has the right sign. One that is not finite is a miss."""
    is_negative = ~is_positive
    total = np.count_nonzero(is_positive) + negative_weight * np.count_nonzero(is_negative)
    is_hit = ((outputs > 0) == is_positive) & np.isfinite(outputs)
    positives = (is_hit & is_positive).sum(axis=1, dtype=np.int32)
    negatives = (is_hit & is_negative).sum(axis=1, dtype=np.int32)
    shares: NDArray[np.float64] = (positives + negative_weight * negatives) / total
    return shares


def _users_scores(fitness: Any, labels: NDArray[np.intp], outputs: Singles) -> NDArray[np.float64]:
    def score(row: Singles) -> float:
        try:
            return float(fitness(row, labels))
        except ValueError:
            if np.isfinite(row).all():
                raise
            return np.nan  # scikit-learn's metrics refuse the outputs of a tree that overflows

    with np.errstate(all="ignore"):
        scores = np.array([score(row) for row in outputs])
    return np.where(np.isnan(scores), -np.inf, scores)


def choose_measure(fitness: Any, is_positive: NDArray[np.bool_], n_classes: int = 2) -> Measure:
    """The measure for "hits", "balanced_accuracy" or a function of (outputs, labels)."""
    if fitness == "hits":
        # The rest count as one class of average size, or never firing would score too well.
        return partial(_hits, is_positive, 1 / (n_classes - 1))
    if fitness == "balanced_accuracy":
        return partial(_hits, is_positive, float(is_positive.sum() / (~is_positive).sum()))
    if not callable(fitness):
        raise ValueError(
            f"fitness is {fitness!r}: use 'hits', 'balanced_accuracy' or a function of "
            "(outputs, labels)."
        )
    return partial(_users_scores, fitness, is_positive.astype(np.intp))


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

    def batches(self, genomes: Sequence[bytes]) -> Iterator[Sequence[bytes]]:
        if not genomes:
            return
        lengths = self._series.lengths
        # Feedback takes as long on a few series as on a vector's width of them.
        work = sum(map(len, genomes)) / 4 / len(genomes) * max(lengths.sum(), WIDTH * lengths.max())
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
    """Scores trees in batches, and remembers the scores, as about half of a run's trees recur."""

    def __init__(self, outputs: Outputs, measure: Measure) -> None:
        self._outputs, self._measure = outputs, measure
        self._known: dict[bytes, float] = {}

    def scores(
        self, trees: Sequence[Any], should_stop: Callable[[], bool] = bool
    ) -> list[float | None]:
        """Each tree's score, or None for those not reached when `should_stop` said so."""
        if len(self._known) > _MOST_REMEMBERED:
            self._known.clear()
        genomes = list(map(self._outputs.encoder.genome, trees))
        fresh = [genome for genome in dict.fromkeys(genomes) if genome not in self._known]
        for batch in self._outputs.batches(fresh):
            scores = np.asarray(self._measure(self._outputs(batch))).tolist()
            self._known.update(zip(batch, scores, strict=True))
            if should_stop():
                break
        return list(map(self._known.get, genomes))
