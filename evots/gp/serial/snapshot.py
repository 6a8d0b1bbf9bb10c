"""A serial search's state as plain data."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any, NamedTuple

import msgspec

from evots.gp.nodes import Individual
from evots.gp.serial.evolution import Evolution, Population

# Scores are text, as JSON has no infinity. A tree is its score and its nodes' names.
Tree = tuple[str, str]


class Run(msgspec.Struct):
    random: tuple[int, tuple[int, ...], float | None]
    population: list[Tree]
    champions: list[Tree]
    hall_of_fame: list[Tree]
    logbook: list[dict[str, int | str]]


class Mark(NamedTuple):
    """A moment of a run. It is cheap to keep, and few are ever written."""

    random: Any
    population: Population
    champions: list[Individual]
    hall_of_fame: list[Individual]
    logbook: list[dict[str, Any]]

    @classmethod
    def of(cls, run: Evolution) -> "Mark":
        parts = run.champions, run.hall_of_fame, run.logbook
        return cls(run.rng.getstate(), run.population, *map(list, parts))

    def written(self) -> Run:
        def spelt(trees: Iterable[Individual]) -> list[Tree]:
            return [(str(t.fitness.wvalues[0]), " ".join([n.name for n in t])) for t in trees]

        rows = [
            {k: v if isinstance(v, int) else str(v) for k, v in row.items()} for row in self.logbook
        ]
        return Run(
            self.random,
            spelt(self.population),
            spelt(self.champions),
            spelt(self.hall_of_fame),
            rows,
        )


def restore(runs: Sequence[Evolution], saved: Sequence[Run]) -> None:
    """Bring fresh runs to where they were. Their set must have its families' members."""
    mapping = runs[0].pset.mapping
    nodes = {_format_1_name(node): node for node in mapping.values()} | mapping
    for run, own in zip(runs, saved, strict=True):
        _restore(run, own, nodes)


def _format_1_name(node: Any) -> str:
    """Format 1 spelt `echo[lag=3;decay=0.5]` as `echo__3__0_5`."""
    if "[" not in node.name or node.expr.op != "call":
        return str(node.name)
    values = (str(setting.value) for setting in node.expr.params[0].settings)
    spelt = (value.replace(".", "_").replace("-", "m").replace("+", "") for value in values)
    return "__".join([node.name.partition("[")[0], *spelt])


def _restore(run: Evolution, saved: Run, nodes: Mapping[str, Any]) -> None:
    def grown(tree: Tree) -> Individual:
        individual = Individual(map(nodes.__getitem__, tree[1].split()))
        individual.fitness.wvalues = (float(tree[0]),)
        return individual

    run.rng.setstate(saved.random)
    run.population = Population.of(run.encoder, list(map(grown, saved.population)))
    run.champions = list(map(grown, saved.champions))
    for tree in reversed(saved.hall_of_fame):  # a newcomer goes ahead of its equals
        run.hall_of_fame.insert(grown(tree))
    for row in saved.logbook:
        run.logbook.record(**{k: v if isinstance(v, int) else float(v) for k, v in row.items()})
