"""What each generation tried and chose, as a DEAP logbook."""

from collections import Counter
from collections.abc import Iterable, Sequence
from typing import Any

import msgspec
from deap import tools

from evots.gp.pooled.candidates import Source

# Where the trees that no operator varied came from: chance, the user, and a look at the data.
RANDOM, SEED, GUESS = "random", "seed", "guess"
_CHAPTERS = ("tried", "operators", "primitives")


class Generation(msgspec.Struct):
    """`tried` counts new trees by operator. The last two count the newly chosen equations."""

    equations: int
    features: int
    explained: float
    tried: dict[str, int]
    operators: dict[str, int]
    primitives: dict[str, int]

    @classmethod
    def of(
        cls, tried: Iterable[Source], before: Iterable[Source], after: Sequence[Source],
        explained: float,
    ) -> "Generation":  # fmt: skip
        """`before` and `after` have the source of each chosen feature."""
        new = sorted(set(after) - set(before), key=after.index)
        return cls(
            len(set(after)), len(after), explained, dict(Counter(one.origin for one in tried)),
            dict(Counter(one.origin for one in new)),
            dict(Counter(name for one in new for name in _primitives(one))),
        )  # fmt: skip


def _primitives(source: Source) -> list[str]:
    """Without their settings. Of the leaves, only shapelets count."""
    nodes = map(source.domain.toolbox.pset.own, source.tree)
    kinds = (node.name.partition("[")[0] for node in nodes if node.arity or node.expr.args)
    return list(dict.fromkeys(kinds))


class _Logbook(tools.Logbook):  # type: ignore[misc]
    def __txt__(self, startindex: int) -> list[str]:
        """DEAP leaves blank lines for the headings of chapters that are not shown."""
        return [line for line in super().__txt__(startindex) if line.strip()]


def as_logbook(history: Sequence[Generation]) -> Any:
    """Each chapter has all of its columns in every row, so that they can be summed."""
    logbook = _Logbook()
    logbook.header = ("gen", "equations", "features", "explained")
    operators = sorted({name for one in history for name in (*one.tried, *one.operators)})
    primitives = sorted({name for one in history for name in one.primitives})
    for number, generation in enumerate(history):
        row = msgspec.structs.asdict(generation)
        for chapter, names in zip(_CHAPTERS, (operators, operators, primitives), strict=True):
            counts = row.pop(chapter)
            logbook.chapters[chapter].append({name: counts.get(name, 0) for name in names})
        logbook.record(gen=number, **row)
    return logbook
