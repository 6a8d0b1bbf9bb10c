"""A study: each of a problem's variants on each of its datasets, in a results folder apiece."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
from msgspec.structs import asdict, replace

from evots.experiments.datasets import Source
from evots.experiments.methods import make_classifier, parameters
from evots.experiments.problem import (
    MAX_RUNS,
    Problem,
    Variant,
    load_problem,
    load_problem_data,
)
from evots.experiments.ranking import Ranking, rank
from evots.experiments.results import claim_for_study
from evots.experiments.runs import Experiment, about, carry_out, planned
from evots.experiments.statistics import Spread, spread

_LONGEST_FOLDER = 60
# Means that differ only by the order of their sums are ties.
_DIGITS = 12


@dataclass(frozen=True)
class Study:
    """`experiments[dataset, variant]` holds those runs."""

    problem: Problem
    datasets: list[str]
    variants: list[str]
    experiments: dict[tuple[str, str], Experiment]
    folder: Path

    def values(self, dataset: str, variant: str, measure: str | None = None) -> list[float]:
        """A figure for each run: by default, the one by which the variants are compared."""
        runs = self.experiments[dataset, variant].runs
        return [getattr(run, measure or self.problem.measure) for run in runs]

    def spread(self, dataset: str, variant: str) -> Spread:
        found = spread(self.values(dataset, variant))
        return found._replace(mean=round(found.mean, _DIGITS))

    @cached_property
    def table(self) -> Any:
        """What is ranked: a column a variant, and a row a dataset or, of one dataset, a run."""
        if len(self.datasets) == 1:
            return np.array([self.values(self.datasets[0], name) for name in self.variants]).T
        return np.array([[self.spread(d, v).mean for v in self.variants] for d in self.datasets])

    @cached_property
    def ranking(self) -> Ranking:
        return rank(self.variants, -self.table if self.problem.measure == "nodes" else self.table)


def run_study(
    problem: Problem | Source, out: str | Path, *, runs: int | None = None, n_jobs: int = 1,
    scheduler: str | None = None, verbose: bool = False,
) -> Study:  # fmt: skip
    """Do the runs that the folder `out` lacks. All data and names are checked before the first."""
    problem = problem if isinstance(problem, Problem) else load_problem(problem)
    entries, variants = problem.entries, problem.variants or {problem.method: Variant()}
    if (total := len(entries) * len(variants) * (runs or problem.runs)) > MAX_RUNS:
        raise ValueError(f"The study has {total:,} runs, and the limit is {MAX_RUNS:,}: split it.")
    datasets, folder = [entry.name for entry in entries], Path(out).expanduser()
    folders = _folders("dataset", datasets) | _folders("variant", variants)
    varied = _varied(problem, variants)
    plans = {}
    for entry in entries:
        own = {key: value for key, value in asdict(entry.table).items() if value is not None}
        place = {"data": entry.data, "test": entry.test, "table": replace(problem.table, **own)}
        data = load_problem_data(replace(problem, **place))
        for name, one in varied.items():
            title, home = f"{entry.name}, {name}", folder / folders[entry.name] / folders[name]
            with about(title):
                plans[entry.name, name] = planned(
                    replace(one, title=title, **place), home, runs, data, variants[name].seed,
                    entry.name,
                )  # fmt: skip
    claim_for_study(folder, problem.title)
    done = carry_out(list(plans.values()), folder, n_jobs, scheduler, verbose)
    return Study(problem, datasets, list(variants), dict(zip(plans, done, strict=True)), folder)


def _varied(problem: Problem, variants: dict[str, Variant]) -> dict[str, Problem]:
    """Each takes those shared settings and primitives that its method has."""
    methods = {name: variant.method or problem.method for name, variant in variants.items()}
    known = {key for method in methods.values() for key in parameters(method)}
    varied = {}
    for name, variant in variants.items():
        foreign = known.difference(parameters(methods[name]))
        shared = {key: value for key, value in problem.settings.items() if key not in foreign}
        packs = [] if "primitives" in foreign else problem.primitives
        varied[name] = one = replace(
            problem, method=methods[name], settings=shared | variant.settings, datasets=[],
            primitives=packs if variant.primitives is None else variant.primitives, variants={},
        )  # fmt: skip
        with about(name):
            make_classifier(one.method, one.settings)
    return varied


def _folders(kind: str, names: Iterable[str]) -> dict[str, str]:
    """A folder's name for each, which any file system takes and tells from the others."""
    folders: dict[str, str] = {}
    owners: dict[str, str] = {}
    for name in names:
        folders[name] = folder = re.sub(r"[^\w=+-]", "_", name)[:_LONGEST_FOLDER] or "_"
        if (key := folder.casefold()) in owners:
            raise ValueError(
                f"The {kind}s {owners[key]!r} and {name!r} would share the folder {folder}: "
                "give one another name."
            )
        owners[key] = name
    return folders
