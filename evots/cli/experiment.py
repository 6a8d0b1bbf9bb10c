"""The commands `run` and `compare`."""

import json
from argparse import Namespace
from dataclasses import asdict
from pathlib import Path

import msgspec

from evots.cli.inputs import training_and_test
from evots.cli.output import one_line, show
from evots.data.sources.progress import showing_progress
from evots.experiments import comparison, statistics, study_tables, tables
from evots.experiments.class_table import aligned
from evots.experiments.problem import load_problem
from evots.experiments.results import columns
from evots.experiments.runs import Experiment, run_problem
from evots.experiments.study import Study, run_study


def run(arguments: Namespace) -> None:
    names = [Path(path).stem for path in arguments.problems]
    if len(set(map(str.casefold, names))) < len(names):
        raise ValueError("Two problem files have one name, and would share a folder: rename one.")
    problems = list(map(load_problem, arguments.problems))  # a slip in the last shows at once
    options = {"runs": arguments.runs, "n_jobs": arguments.jobs, "scheduler": arguments.scheduler}
    for problem, name in zip(problems, names, strict=True):
        is_alone = arguments.out and len(problems) == 1
        out = Path(arguments.out or "results", "" if is_alone else name)
        with showing_progress():
            done = (run_study if problem.is_study else run_problem)(
                problem, out, verbose=True, **options
            )
        if name != names[0] and not arguments.json:
            show([""])
        if isinstance(done, Study):
            _show_study(done, arguments.json)
        else:
            _show_experiment(done, out, arguments.json)


def _show_study(study: Study, as_json: bool) -> None:
    study_tables.write_tables(study)
    if as_json:
        about = {"measure": study.problem.measure, "folder": str(study.folder)}
        show([json.dumps(study_tables.records(study) | about)])
    else:
        where = f"The runs, and these tables as CSV and LaTeX, are in {study.folder}."
        show(map(one_line, [*study_tables.summary(study), where]))


def _show_experiment(experiment: Experiment, out: Path, as_json: bool) -> None:
    if not as_json:
        show(map(one_line, tables.summary(experiment)))
        return
    runs, test = experiment.runs, statistics.wilcoxon(experiment.runs)
    result = {
        "runs": [{name: getattr(run, name) for name in columns(runs)} for run in runs],
        "test_accuracy": statistics.spread([run.test_accuracy for run in runs])._asdict(),
        "split": experiment.split,
        "published_percent": msgspec.to_builtins(experiment.problem.published),
        "wilcoxon": test and test._asdict(),
        "recommended": str(experiment.model_path),
        "folder": str(out),
    }
    show([json.dumps(result)])


def compare(arguments: Namespace) -> None:
    found = comparison.compare(
        *training_and_test(arguments), seed=arguments.seed, time_limit=arguments.time_limit,
        n_jobs=arguments.jobs, scheduler=arguments.scheduler, verbose=True,
    )  # fmt: skip
    show([json.dumps(asdict(found))] if arguments.json else _comparison_lines(found))


def _comparison_lines(found: comparison.Comparison) -> list[str]:
    rows = [["method", "accuracy", "balanced", "fit (s)", "predict (ms)", "size (kB)"]]
    for one in found.outcomes:
        costs = (one.fit_seconds, one.predict_seconds, one.model_bytes)
        figures = (one.accuracy, one.balanced_accuracy, *costs)
        forms = ((1, "{:.1%}"), (1, "{:.1%}"), (1, "{:.2f}"), (1e3, "{:.1f}"), (1e-3, "{:.1f}"))
        cells = zip(figures, forms, strict=True)
        rows.append([one.method, *("-" if f is None else t.format(f * k) for f, (k, t) in cells)])
    lines = [f"Default settings, scored on {found.scored_on}.", "", *aligned(rows)]
    lines += ["", f"Always guessing the commonest class gives {found.commonest_share:.1%}."]
    lines += found.notes
    for one in found.outcomes:
        lines += [f"{one.method}: {one_line(note)}" for note in (one.error, *one.notes) if note]
    if (ratio := found.expected_ratio) is None:
        return [*lines, "", "No expected ratio: the training set does not allow two folds."]
    verdict = "beat" if ratio > 1.005 else "lose to" if ratio < 0.995 else "match"
    lines += [
        "",
        f"Expected ratio of shapelets to 1NN, from two folds of the training set: {ratio:.2f}. "
        f"Shapelets should {verdict} 1NN.",
    ]
    if found.actual_ratio is not None:
        lines.append(f"Actual ratio, on the test set: {found.actual_ratio:.2f}.")
    return lines
