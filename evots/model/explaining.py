"""The few features that decided a series, in words, with their values in the user's units."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray

from evots.data.series import SeriesSet
from evots.engine.batch import Singles
from evots.export.prose.readings import Reading, readings
from evots.language.definition import Definition
from evots.language.notation.writing import label_text
from evots.language.readouts import CLIP, Leaf, Linear, Split, Tree, Vote, best_classes
from evots.model.decisions import Decision
from evots.model.events import Scan

# Beside the strongest feature, one that pulls less than this share as hard is not worth naming.
_LEAST_SHARE = 0.1


@dataclass(frozen=True, slots=True)
class Factor:
    """A feature that spoke for the label. `feature` is its column in `transform`.

    Its value is set against a `reference`. In a weighted sum that is its typical value, and `pull`
    is what the difference adds to the winner's lead. Otherwise it is a threshold.
    """

    feature: int
    pull: float | None
    _reading: Reading = field(repr=False)
    _value: float = field(repr=False)
    _reference: float = field(repr=False)

    @property
    def words(self) -> str:
        return self._reading.words

    @property
    def value(self) -> float:
        return float(self._reading.phrase.own(self._value))

    @property
    def reference(self) -> float:
        return float(self._reading.phrase.own(self._reference))

    @property
    def unit(self) -> str:
        return self._reading.phrase.unit_text

    def __str__(self) -> str:
        value, reference = map(self._reading.amount, (self._value, self._reference))
        is_high = self._value > self._reference
        if self.pull is None:
            side = "above the threshold of" if is_high else "not above the threshold of"
        else:
            side = "above the typical" if is_high else "below the typical"
        return f"{self.words} (f{self.feature + 1}) is {value}, {side} {reference}"

    def __repr__(self) -> str:
        return f"<Factor: {self}>"


@dataclass(frozen=True, slots=True)
class Explanation:
    """Why `decision` has its label and not `runner_up`. One without a label has only its reason."""

    decision: Decision
    runner_up: Any = None
    factors: tuple[Factor, ...] = ()

    @property
    def label(self) -> Any:
        return self.decision.label

    def clauses(self) -> list[str]:
        """The runner-up and the factors, in words."""
        if self.decision.reason is not None:
            return []
        if self.runner_up is None:
            return ["no one test of the tree would change this label"]
        why = list(map(str, self.factors)) or ["no feature speaks for it: it wins by default"]
        return [f"rather than {_spelt(self.runner_up)}", *why]

    def __str__(self) -> str:
        first, *factors = self.clauses() or [str(self.decision.reason)]
        if not factors:
            return f"{'?' if self.label is None else _spelt(self.label)}: {first}"
        return "\n  ".join([f"{_spelt(self.label)} {first}:", *factors])


def _spelt(label: Any) -> str:
    return label_text(label.item() if isinstance(label, np.generic) else label)


class Explainer:
    """Explains from a series' features and scores. Classes are positions among the labels."""

    def __init__(self, definition: Definition, count: int = 3) -> None:
        if not isinstance(count, int | np.integer) or count < 1:
            raise ValueError(f"count must be a whole number of features from 1, not {count!r}.")
        self.readings, self._count = readings(definition), count
        self._readout = readout = definition.readout
        if isinstance(readout, Linear):
            first = [[0.0] * len(readout.gains)] * (len(readout.weights) == 1)
            self._weights = np.array([*first, *readout.weights])
            self._centres, self._gains = np.array(readout.centres), np.array(readout.gains)

    def of_series(
        self, decided: Sequence[Decision], values: Singles, scores: Singles
    ) -> list[Explanation]:
        found = []
        for decision, own, winner, rival in zip(decided, values, *_best_two(scores), strict=True):
            if isinstance(self._readout, Tree):  # pure leaves rank no second class
                rival = next((other for _, other in _deciding(self._readout, own)), winner)
            if decision.reason is not None or rival == winner:
                found.append(Explanation(decision))
            else:
                factors = self.factors(own, winner, rival)
                found.append(Explanation(decision, self._readout.labels[rival], factors))
        return found

    def of_events(self, scan: Scan, transform: Callable[[SeriesSet], Singles]) -> list[Explanation]:
        """An event's rival is the background."""
        windows, classes = scan.reports().T
        values = transform(scan.windows(windows)) if len(windows) else ()
        return [
            Explanation(event, self._readout.labels[0], self.factors(own, winner, 0))
            if event.reason is None
            else Explanation(event)
            for event, own, winner in zip(scan.events(), values, classes, strict=True)
        ]

    def factors(
        self, values: Singles, winner: int, rival: int, typical: NDArray[Any] | None = None
    ) -> tuple[Factor, ...]:
        """What put `winner` ahead of `rival`, strongest first.

        Typical values are by default the means in training, so a constant term explains nothing.
        """
        readout = self._readout
        found: list[tuple[int, float | None, float]]
        if isinstance(readout, Linear):
            typical = self._centres if typical is None else typical
            pulls = self._pulls(values, winner, rival, typical)
            order = (-pulls).argsort(kind="stable")[: self._count].tolist()
            least = _LEAST_SHARE * pulls[order[0]] if order else 0
            found = [(j, float(pulls[j]), typical[j]) for j in order if 0 < pulls[j] >= least]
        elif isinstance(readout, Tree):
            splits = (split for split, _ in _deciding(readout, values))
            found = [(split.feature, None, np.float32(split.threshold).item()) for split in splits]
        elif isinstance(readout, Vote):
            found = [(winner, None, 0.0), (rival, None, 0.0)]
        else:
            found = [(0, None, 0.0)]
        return tuple(
            Factor(j, pull, self.readings[j], float(values[j]), float(reference))
            for j, pull, reference in found[: self._count]
        )

    def shares(self, values: Singles, scores: Singles) -> list[float] | None:
        """Each feature's part of the winners' leads over these series, if the model weighs them."""
        if not isinstance(self._readout, Linear):
            return None
        pulls = self._pulls(values, *_best_two(scores), self._centres).sum(axis=0)
        return (pulls / pulls.sum()).tolist() if pulls.sum() > 0 else None

    def _pulls(self, values: Singles, winner: Any, rival: Any, typical: Any) -> NDArray[Any]:
        moves = self._standardised(values) - self._standardised(typical)
        return np.asarray((self._weights[winner] - self._weights[rival]) * moves)

    def _standardised(self, values: NDArray[Any]) -> NDArray[np.float64]:
        with np.errstate(invalid="ignore"):  # as in the readout, NaN goes to the lower limit
            z: NDArray[np.float64] = np.fmax((values - self._centres) * self._gains, -CLIP)
        return z.clip(max=CLIP)


def _best_two(scores: Singles) -> tuple[list[int], list[int]]:
    """Each series' winner, and its runner-up."""
    winners = best_classes(scores)
    others = np.nan_to_num(scores.astype(np.float64), nan=-np.finfo(np.float64).max)
    others[np.arange(len(scores)), winners] = -np.inf
    return winners.tolist(), others.argmax(axis=1).tolist()


def _deciding(tree: Tree, values: Singles) -> Iterator[tuple[Split, int]]:
    """From the leaf up, each test whose other branch gives another class, with that class."""

    def descend(node: Split | Leaf) -> tuple[int, list[tuple[Split, Split | Leaf]]]:
        turned_down = []
        while isinstance(node, Split):
            is_near = values[node.feature] <= np.float32(node.threshold)
            turned_down.append((node, node.far if is_near else node.near))
            node = node.near if is_near else node.far
        return node.shares.index(max(node.shares)), turned_down

    winner, branches = descend(tree.root)
    for split, branch in reversed(branches):
        if (other := descend(branch)[0]) != winner:
            yield split, other
