"""Experiments as text: our figures beside the published ones."""

from collections.abc import Sequence

import numpy as np

from evots.experiments.class_table import aligned, class_table
from evots.experiments.runs import Experiment
from evots.experiments.scoring import caveats, class_counts, score
from evots.experiments.statistics import (
    PERCENTILES,
    SIGNIFICANCE,
    WILCOXON_LAG,
    Run,
    percentile_curves,
    recommended,
    spread,
    wilcoxon,
)
from evots.model import load_model

_STEPS_SHOWN = 6


def accuracy_table(experiments: Sequence[Experiment]) -> list[str]:
    """Each experiment's mean, deviation and best test accuracy, above the published ones."""
    rows: list[list[object]] = [["Test accuracy (%)", "runs", "mean", "sd", "best", "s/run"]]
    sources: dict[str, None] = {}
    for experiment in experiments:
        runs, published = experiment.runs, experiment.problem.published
        ours = spread([100 * run.test_accuracy for run in runs])
        seconds = f"{np.median([run.fit_seconds for run in runs]):.2f}"
        rows.append([experiment.problem.title, len(runs), *map(_percent, ours), seconds])
        theirs = (published.mean, published.sd, published.best)
        if any(figure is not None for figure in theirs):
            rows.append(["  published", "", *map(_percent, theirs), ""])
        if published.source:
            sources[f"Published: {published.source}"] = None
    return [*map(str.rstrip, aligned(rows)), *sources]


def _percent(value: float | None) -> str:
    return "-" if value is None else f"{value:.2f}"


def convergence_table(experiment: Experiment) -> list[str]:
    """Some points of the percentile curves, and the Wilcoxon test. Empty if there are no curves."""
    runs = experiment.runs
    if not all(run.best for run in runs):
        return []
    curves = percentile_curves([run.best for run in runs])
    steps = np.unique(np.linspace(0, curves.shape[1] - 1, _STEPS_SHOWN).round().astype(int))
    rows = [["Best fitness at generation", *(steps + 1)]]
    for percentile, curve in zip(PERCENTILES, curves, strict=True):
        rows.append([f"  percentile {percentile}", *(f"{value:.3f}" for value in curve[steps])])
    return aligned(rows) + [_verdict(runs)] * all(run.mean for run in runs)


def _verdict(runs: Sequence[Run]) -> str:
    test = wilcoxon(runs)
    if test is None:
        return "Wilcoxon test: too few runs reached a late enough generation."
    outcome = "still changing" if test.p_value < SIGNIFICANCE else "no significant change"
    return (
        f"Wilcoxon test of the mean fitness at generations {test.generation - WILCOXON_LAG} and "
        f"{test.generation}, in {test.pairs} runs: p = {test.p_value:.3g}, {outcome}."
    )


def summary(experiment: Experiment) -> list[str]:
    """All that `evots run` prints."""
    runs, convergence = experiment.runs, convergence_table(experiment)
    best, cut = recommended(runs), sum(run.stopped_early for run in runs)
    counts = class_counts(experiment.train.y)
    found = score(load_model(experiment.model_path), experiment.test)
    balanced = [run.balanced_accuracy for run in runs if run.balanced_accuracy is not None]
    mean = f"Mean balanced accuracy {np.mean(balanced):.1%}. " if len(balanced) == len(runs) else ""
    by = "training accuracy" if best.weighed_accuracy is None else "balanced training accuracy"
    return [
        *accuracy_table([experiment]),
        f"Scored {experiment.split}.",
        f"{mean}Always guessing the commonest class gives {found.commonest_share:.1%}.",
        *[f"The time limit ended {cut} of the runs."] * bool(cut),
        *[""] * bool(convergence),
        *convergence,
        "",
        f"Recommended, by {by} and then size: {experiment.model_path}",
        f"  training {best.train_accuracy:.1%}, test {best.test_accuracy:.1%} "
        f"(balanced {found.balanced_accuracy:.1%}), {best.nodes} nodes",
        *(f"  {line}" for line in class_table(counts, found)),
        *caveats(found, list(counts), experiment.test),
    ]
