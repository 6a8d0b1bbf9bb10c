"""An experiment: a problem's independent runs, of which only the unfinished are done."""

import sys
import time
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from evots.classifiers.checkpoint import digest_data, digest_primitives
from evots.classifiers.control import SearchControl
from evots.classifiers.curves import fitness_curve
from evots.data import Dataset
from evots.data.series import as_series
from evots.data.splitting import Holdout
from evots.experiments.datasets import Source, held_out_test
from evots.experiments.methods import (
    equal_weights,
    make_classifier,
    parameters,
    weighs_equally,
    with_functions,
)
from evots.experiments.packs import Reference, as_reference, errors_located, load_packs
from evots.experiments.parallel import in_parallel
from evots.experiments.problem import MAX_RUNS, Problem, load_problem, load_problem_data
from evots.experiments.release_0_1 import sizes_of_0_1, splits_of_0_1
from evots.experiments.results import Results
from evots.experiments.scoring import check_test_labels, count_nodes, describe_test, score
from evots.experiments.statistics import Run, recommended
from evots.language import Primitive
from evots.model import Model

_PER_RUN = ("random_state", "n_jobs", "verbose", "checkpoint", "primitives")


@dataclass(frozen=True)
class Experiment:
    """The finished runs of `problem`, in order. `notes` says what was inferred on the way.

    `split` says what a score on `test` is an estimate of.
    """

    problem: Problem
    runs: list[Run]
    results: Results
    notes: list[str]
    train: Dataset
    test: Dataset
    split: str

    @property
    def model_path(self) -> Path:
        """The recommended model's file."""
        return self.results.path("models", recommended(self.runs).run)


@dataclass(frozen=True)
class _Shared:
    """All that every run needs, which travels to a worker once."""

    problem: Problem
    settings: dict[str, Any]
    primitives: list[Primitive]
    train: Dataset
    test: Dataset
    first_seed: int
    # None on a cluster, whose workers may not see the folder.
    results: Results | None = None
    verbose: bool = False


@dataclass(frozen=True)
class Plan:
    """An experiment that is checked, and has touched no file. A study's names its `dataset`."""

    shared: _Shared
    count: int
    results: Results
    identity: dict[str, Any]
    notes: list[str]
    split: str
    dataset: str


def run_problem(
    problem: Problem | Source, out: str | Path, *, runs: int | None = None, n_jobs: int = 1,
    scheduler: str | None = None, verbose: bool = False,
    data: tuple[Dataset, Dataset | None] | None = None,
) -> Experiment:  # fmt: skip
    """Do the runs that the folder `out` lacks. `data` stands in for the problem's own."""
    problem = problem if isinstance(problem, Problem) else load_problem(problem)
    if problem.is_study:
        raise ValueError(f"{problem.title} has datasets or variants: use study.run_study.")
    return carry_out([planned(problem, out, runs, data)], out, n_jobs, scheduler, verbose)[0]


def planned(
    problem: Problem, out: str | Path, runs: int | None,
    data: tuple[Dataset, Dataset | None] | None, first_seed: int | None = None, dataset: str = "",
) -> Plan:  # fmt: skip
    count = problem.runs if runs is None else runs
    if not 1 <= count <= MAX_RUNS:
        raise ValueError(f"The number of runs must be from 1 to {MAX_RUNS:,}, not {count}.")
    primitives, settings = load_packs(problem.primitives), with_functions(problem.settings)
    classifier = make_classifier(problem.method, settings, primitives)
    results = Results(out)
    train, test = data or load_problem_data(problem)
    weights, weighed = equal_weights(problem.method, settings, train.y)
    if results.is_from_0_1():
        weights, weighed = sizes_of_0_1(problem.method, settings), ""
    notes = [*train.notes, *filter(None, [weighed])]
    if test is None:
        kept, held, split = _split(train, problem.seed, results)
        train, test = train.take(kept), train.take(held)
        notes.append(f"No test data, so {len(test)} series are held out of every run as the test.")
    else:
        split = describe_test(train, test)
    notes += check_test_labels(train.y, test)
    seed = problem.seed if first_seed is None else first_seed
    shared = _Shared(problem, settings | weights, primitives, train, test, seed)
    identity = _identity(shared, classifier.get_params() | weights)
    return Plan(shared, count, results, identity, notes, split, dataset)


def carry_out(
    plans: Sequence[Plan], out: str | Path, n_jobs: int, scheduler: str | None, verbose: bool
) -> list[Experiment]:
    """Do the runs that the plans' folders lack, all in one queue."""
    notes = [f"{p.dataset}: " * bool(p.dataset) + note for p in plans for note in p.notes]
    if verbose and notes:
        print(*dict.fromkeys(notes), sep="\n", file=sys.stderr)
    done: list[dict[int, Run]] = []
    try:
        done.extend(map(_claimed, plans))
        _finish(plans, done, n_jobs, scheduler, verbose)
    except KeyboardInterrupt:
        share = f"{sum(map(len, done))} of {sum(plan.count for plan in plans)}"
        advice = f"{share} runs are in {out}; the same command goes on from there."
        raise KeyboardInterrupt(advice) from None
    except (ValueError, TypeError):
        for plan in plans[: len(done)]:
            plan.results.release_if_empty()  # so that a mistaken setting can be put right
        raise
    finally:
        for plan in plans[: len(done)]:
            plan.results.write_tables()
    return list(map(_experiment, plans, done))


def _claimed(plan: Plan) -> dict[int, Run]:
    """The runs that are finished already."""
    problem, results = plan.shared.problem, plan.results
    results.claim(problem.title, plan.identity, plan.split, parameters(problem.method))
    done = {run.run: run for run in results.finished() if run.run <= plan.count}
    if 0 < len(done) < plan.count and problem.method == "equations" and results.is_from_0_1():
        plan.notes.append("The earlier runs are from evots 0.1, whose search differs.")
    return done


def _finish(
    plans: Sequence[Plan], done: list[dict[int, Run]], n_jobs: int, scheduler: str | None,
    verbose: bool,
) -> None:  # fmt: skip
    total, skipped = sum(plan.count for plan in plans), sum(map(len, done))
    if verbose and skipped:
        print(f"{skipped} of {total} runs are finished already.", file=sys.stderr)
    shares = [
        replace(p.shared, results=None if scheduler else p.results, verbose=verbose and total == 1)
        for p in plans
    ]
    # Every plan's first run comes first, so that a mistaken setting shows soon.
    pending = sorted(
        (number, index)
        for index, plan in enumerate(plans)
        for number in range(1, plan.count + 1)
        if number not in done[index]
    )
    tasks = [(shares[index], (index, number, len(plans) > 1)) for number, index in pending]
    control = SearchControl(None, verbose)
    with closing(in_parallel(_attempt, tasks, n_jobs, scheduler)) as finishing:
        for count, (index, run, model) in enumerate(finishing, 1):
            plans[index].results.add(run, model)
            done[index][run.run] = run
            control.report(count / len(tasks), f"{skipped + count}/{total} runs")


def _experiment(plan: Plan, done: dict[int, Run]) -> Experiment:
    plan.results.tidy()
    shared, runs = plan.shared, [done[number] for number in sorted(done)]
    return Experiment(
        shared.problem, runs, plan.results, plan.notes, shared.train, shared.test, plan.split
    )


def _split(train: Dataset, seed: int, results: Results) -> Holdout:
    for parts in splits_of_0_1(train, seed) if results.is_from_0_1() else ():
        if _digest(train.take(parts.fit)) == results.settings().get("training data"):
            return parts
    return held_out_test(train, seed, "give the problem a test file")


def _digest(train: Dataset) -> str:
    return digest_data(as_series(train.X), train.y, train.channel_names)


def _references(problem: Problem) -> dict[str, Reference]:
    return {name: found for name, v in problem.settings.items() if (found := as_reference(v))}


def _identity(shared: _Shared, settings: dict[str, Any]) -> dict[str, Any]:
    train, test = shared.train, shared.test
    return {
        "method": shared.problem.method,
        "seed": shared.first_seed,
        "training data": _digest(train),
        "test data": digest_data(as_series(test.X, may_be_empty=True), test.y, ()),
        "primitives": digest_primitives(shared.primitives),
        **{name: value for name, value in settings.items() if name not in _PER_RUN},
        **{name: found.fingerprint() for name, found in _references(shared.problem).items()},
    }


@contextmanager
def about(title: str) -> Iterator[None]:
    """An error says which part of a study it is of."""
    try:
        yield
    except (ValueError, TypeError) as error:
        if not title:
            raise
        raise ValueError(f"{title}: {error}") from error


def _attempt(shared: _Shared, task: tuple[int, int, bool], threads: int) -> tuple[int, Run, Model]:
    index, number, is_one_of_many = task
    files = [found.path for found in _references(shared.problem).values()]
    with about(shared.problem.title * is_one_of_many), errors_located(files):
        return index, *_run(shared, number, threads)


def _run(shared: _Shared, number: int, threads: int) -> tuple[Run, Model]:
    problem, seed = shared.problem, shared.first_seed + number - 1
    classifier = make_classifier(problem.method, shared.settings, shared.primitives)
    classifier.set_params(random_state=seed, n_jobs=threads, verbose=shared.verbose)
    if shared.results and hasattr(classifier, "checkpoint"):
        classifier.checkpoint = shared.results.path("checkpoints", number)
    began = time.perf_counter()
    # Ctrl-C raises here, so a run that it cut short is never stored.
    classifier.fit(shared.train)
    seconds = round(time.perf_counter() - began, 3)
    model: Model = classifier.model_
    in_training, in_test = (score(model, part, threads) for part in (shared.train, shared.test))
    is_weighed = weighs_equally(problem.method, shared.settings)
    run = Run(
        number, seed, in_training.accuracy, in_test.accuracy, seconds, count_nodes(model),
        classifier.stopped_early_, fitness_curve(classifier), fitness_curve(classifier, "mean"),
        in_test.balanced_accuracy, in_training.balanced_accuracy if is_weighed else None,
    )  # fmt: skip
    return run, model
