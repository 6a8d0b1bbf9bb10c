"""An experiment: a problem's independent runs, of which only the unfinished are done."""

import sys
import time
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from evots.classifiers.checkpoint import digest_data, digest_primitives
from evots.classifiers.control import SearchControl
from evots.classifiers.curves import fitness_curve
from evots.data import Dataset
from evots.data.series import as_series
from evots.data.splitting import Holdout
from evots.experiments.datasets import Source, held_out_test
from evots.experiments.methods import equal_weights, load_packs, make_classifier, weighs_equally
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
    # None on a cluster, whose workers may not see the folder.
    results: Results | None
    verbose: bool


def run_problem(
    problem: Problem | Source, out: str | Path, *, runs: int | None = None, n_jobs: int = 1,
    scheduler: str | None = None, verbose: bool = False,
    data: tuple[Dataset, Dataset | None] | None = None,
) -> Experiment:  # fmt: skip
    """Do the runs that the folder `out` lacks. `data` stands in for the problem's own."""
    problem = problem if isinstance(problem, Problem) else load_problem(problem)
    count = problem.runs if runs is None else runs
    if not 1 <= count <= MAX_RUNS:
        raise ValueError(f"The number of runs must be from 1 to {MAX_RUNS:,}, not {count}.")
    primitives = load_packs(problem.primitives)
    classifier = make_classifier(problem.method, problem.settings, primitives)
    results = Results(Path(out).expanduser())
    train, test = data or load_problem_data(problem)
    weights, weighed = equal_weights(problem.method, problem.settings, train.y)
    if results.is_from_0_1():
        weights, weighed = sizes_of_0_1(problem.method, problem.settings), ""
    notes = [*train.notes, *filter(None, [weighed])]
    if test is None:
        kept, held, split = _split(train, problem.seed, results)
        train, test = train.take(kept), train.take(held)
        notes.append(f"No test data, so {len(test)} series are held out of every run as the test.")
    else:
        split = describe_test(train, test)
    notes += check_test_labels(train.y, test)
    if verbose and notes:
        print(*notes, sep="\n", file=sys.stderr)

    shared = _Shared(
        problem, problem.settings | weights, primitives, train, test,
        None if scheduler else results, verbose and count == 1,
    )  # fmt: skip
    results.claim(problem.title, _identity(shared, classifier.get_params() | weights), split)
    done = {run.run: run for run in results.finished() if run.run <= count}
    pending = [number for number in range(1, count + 1) if number not in done]
    if done and pending and problem.method == "equations" and results.is_from_0_1():
        notes.append("The earlier runs are from evots 0.1, whose search differs.")
    if verbose and done:
        print(f"{len(done)} of {count} runs are finished already.", file=sys.stderr)
    control, skipped = SearchControl(None, verbose), len(done)
    try:
        with closing(in_parallel(_run, shared, pending, n_jobs, scheduler)) as finishing:
            for run, model in finishing:
                results.add(run, model)
                done[run.run] = run
                control.report((len(done) - skipped) / len(pending), f"{len(done)}/{count} runs")
    except KeyboardInterrupt:
        advice = f"{len(done)} of {count} runs are in {out}; the same command goes on from there."
        raise KeyboardInterrupt(advice) from None
    except (ValueError, TypeError):
        results.release_if_empty()  # so that a mistaken setting can be put right
        raise
    finally:
        results.write_tables()
    results.tidy()
    finished = [done[number] for number in sorted(done)]
    return Experiment(problem, finished, results, notes, train, test, split)


def _split(train: Dataset, seed: int, results: Results) -> Holdout:
    for parts in splits_of_0_1(train, seed) if results.is_from_0_1() else ():
        if _digest(train.take(parts.fit)) == results.settings().get("training data"):
            return parts
    return held_out_test(train, seed, "give the problem a test file")


def _digest(train: Dataset) -> str:
    return digest_data(as_series(train.X), train.y, train.channel_names)


def _identity(shared: _Shared, parameters: dict[str, Any]) -> dict[str, Any]:
    train, test = shared.train, shared.test
    return {
        "method": shared.problem.method,
        "seed": shared.problem.seed,
        "training data": _digest(train),
        "test data": digest_data(as_series(test.X, may_be_empty=True), test.y, ()),
        "primitives": digest_primitives(shared.primitives),
        **{name: value for name, value in parameters.items() if name not in _PER_RUN},
    }


def _run(shared: _Shared, number: int, threads: int) -> tuple[Run, Model]:
    problem, seed = shared.problem, shared.problem.seed + number - 1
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
