"""What each feature of a model measures, in one line of words, and the classes it speaks for."""

import math
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from evots.export.prose.phrases import INFIX, Phrase, applied
from evots.export.prose.signals import Signals, Span
from evots.language.definition import Definition
from evots.language.notation.writing import label_text, seconds
from evots.language.operations import OPERATIONS
from evots.language.pools import POOLS, Feature, Pair
from evots.language.readouts import Label, Leaf, Linear, Readout, Split, Tree, Vote, tree_steps

# Beside the class with the greatest weight, a feature speaks for those with this share of it.
_LEAST_SHARE, _MOST_CLASSES = 0.6, 3


@dataclass(frozen=True)
class Reading:
    """`high` and `low` are the classes that the feature's high and low values speak for."""

    phrase: Phrase
    high: tuple[Label, ...]
    low: tuple[Label, ...]

    @property
    def words(self) -> str:
        return self.phrase.words

    @property
    def speaks_for(self) -> str:
        sides = {"high": self.high, "low": self.low}
        return "; ".join(
            f"{side}: {', '.join(map(label_text, labels))}"
            for side, labels in sides.items()
            if labels
        )

    def amount(self, value: float) -> str:
        """A value from `transform`, in the user's units."""
        return self.phrase.amount(value)


def readings(definition: Definition, signals: Signals | None = None) -> list[Reading]:
    """A reading for each feature. Its times are those of the samples that the feature rests on."""
    signals, readout = signals or Signals(definition), definition.readout
    found = []
    for index, feature in enumerate(definition.features):
        high, low = (tuple(readout.labels[i] for i in side) for side in _classes(readout, index))
        found.append(Reading(_phrase(feature, signals), high, low))
    return found


def _phrase(feature: Feature | Pair, signals: Signals) -> Phrase:
    if isinstance(feature, Feature):
        return _during(*_pooled(feature, signals))
    parts, stretches = zip(*(_pooled(part, signals) for part in feature.parts), strict=True)
    shared = stretches[0] == stretches[1] and stretches[0]
    parts = parts if shared else tuple(map(_during, parts, stretches))
    enclosed = [part._replace(shape=INFIX) for part in parts]
    return _during(applied(OPERATIONS[feature.op].sense, enclosed), f"both {shared}" * bool(shared))


def _during(phrase: Phrase, stretch: str) -> Phrase:
    return phrase._replace(words=f"{phrase.words}, {stretch}") if stretch else phrase


def _pooled(feature: Feature, signals: Signals) -> tuple[Phrase, str]:
    """A pooled value, and the stretch of the series behind it. A lag moves that stretch."""
    source, period = signals.named[feature.signal], signals.periods[feature.signal]
    stop = None if feature.stop is None else feature.stop * period
    better = signals.when_pooled(feature.signal, feature.pool)
    if stop is not None and stop <= source.lag:  # all of it lies before the series
        source, better = signals.with_lag(source)._replace(reach=source.reach), ""
    first = max((feature.start + 1) * period - 1 - source.lag - source.reach, 0)
    threshold = source.amount(feature.threshold)
    pooled = applied(POOLS[feature.pool].sense, [source], threshold=threshold)
    stretch = _stretch(first, stop, source.lag, signals.rate)
    return pooled._replace(words=better or pooled.words), stretch


def _stretch(first: int, stop: int | None, lag: int, rate: float | None) -> str:
    start = seconds(first, rate) if rate else f"sample {first}"
    if stop is None and lag:
        return f"from {start} " * bool(first) + f"up to {Span(lag, rate)} before the end"
    if stop is None:
        return f"from {start} on" * bool(first)
    if not first:
        return f"in the first {Span(stop - lag, rate)}"
    if stop - lag == first + 1:
        return f"at {start}"
    if rate:
        return f"between {start} and {seconds(stop - lag, rate)}"
    return f"over samples {first} to {stop - lag - 1}"


def _classes(readout: Readout, feature: int) -> tuple[list[int], list[int]]:
    """The indices of the classes that high values speak for, and of those for low ones."""
    if isinstance(readout, Linear):
        column = [0.0] * (len(readout.weights) == 1) + [row[feature] for row in readout.weights]
        # Only differences between the scores count.
        mean, gain = math.fsum(column) / len(column), float(readout.gains[feature])
        pulls = [(weight - mean) * ((gain > 0) - (gain < 0)) for weight in column]
        return _leading(pulls), _leading([-pull for pull in pulls])
    if isinstance(readout, Vote):
        pull = readout.if_positive[feature] - readout.otherwise[feature]
        return [feature] * (pull > 0), [feature] * (pull < 0)
    if isinstance(readout, Tree):
        splits = [
            n for _, n in tree_steps(readout) if isinstance(n, Split) and n.feature == feature
        ]
        near = {winner for split in splits for winner in _winners(split.near)}
        far = {winner for split in splits for winner in _winners(split.far)}
        return sorted(far - near), sorted(near - far)
    return [1], [0]


def _leading(pulls: list[float]) -> list[int]:
    order = sorted(range(len(pulls)), key=pulls.__getitem__, reverse=True)[:_MOST_CLASSES]
    return [index for index in order if 0 < pulls[index] >= _LEAST_SHARE * pulls[order[0]]]


def _winners(root: Split | Leaf) -> Iterator[int]:
    leaves = (node for _, node in tree_steps(Tree(root)) if isinstance(node, Leaf))
    return (int(np.argmax(leaf.shares)) for leaf in leaves)
