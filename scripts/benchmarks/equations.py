"""`EquationClassifier`'s accuracy, speed and size. MiniRocket needs the `benchmark` extra."""

import itertools
import pickle
import re
import tempfile
import warnings
from pathlib import Path

import numpy as np
from sklearn.utils.class_weight import compute_sample_weight

from benchmarks.common import (
    SEEDS,
    in_parallel,
    print_head,
    print_means,
    print_numbers,
    print_row,
    timed,
    typical_seconds,
    warm_up,
    with_peak_memory,
)
from benchmarks.planted import CAUSES, names_the_cause, planted
from benchmarks.shapelets import PUBLISHED
from evots import EquationClassifier, load_dataset
from evots.experiments.scoring import score

SUITE = tuple(PUBLISHED)
# No default was chosen with an eye on these.
HELD_OUT = SUITE[2::3]
CASES = (
    "psd-1", "psd-2", "psd-3", "BCI2_Ia", "FordA", "FordA without ties", "BasicMotions",
    "Epilepsy", "NATOPS", "RacketSports",
)  # fmt: skip
# The last two were kept out of tuning too. They are judged by balanced accuracy.
SENSORS = (
    "UCIHAR", "WHARF", "CWRU", "FSDD", "MITBIH", "Handwriting", "MyoEMG",
    "ArticularyWordRecognition",
)  # fmt: skip
THREADS = 2


def suite(*names):
    """Accuracy and size on the 36 datasets."""
    _print_accuracies(names or SUITE)


def sensors(*names):
    """Balanced accuracy and size on the sensor suite, whose test sets have other people."""
    _print_accuracies(names or SENSORS)


def _print_accuracies(names):
    titles = ["Default, %", "Equations", "Features", "Lines", "Best by estimate, %"]
    titles += ["8 equations, %", "Confidence, %", "No class, %"]
    jobs = [(name, seed) for name in names for seed in SEEDS]
    results = in_parallel(_accuracies, jobs)
    _print_suite(titles, names, (np.mean([next(results) for _ in SEEDS], axis=0) for _ in names))


def classifier_for(name, seed, **settings):
    weights = "balanced" if name in SENSORS else None
    return EquationClassifier(class_weight=weights, random_state=seed, **settings)


def _accuracies(job):
    (train, test), (name, seed) = load_dataset(job[0]), job
    default, short = (classifier_for(name, seed, n_equations=k).fit(train) for k in (None, 8))
    best = default.pick(int(default.front_.estimated_accuracy.argmax()))
    weights = compute_sample_weight(default.class_weight, test.y)
    sizes, text = default.front_.query("chosen").iloc[0], default.model_.export()
    lines = re.sub(r"^Weights.*\n(  .*\n)*", "", text, flags=re.MULTILINE).splitlines()
    scores = [score(fitted.model_, test) for fitted in (default, best, short)]
    hits = [100 * (s.balanced_accuracy if name in SENSORS else s.accuracy) for s in scores]
    with warnings.catch_warnings(action="ignore"):
        sure = 100 * np.average(default.predict_proba(test.X).max(axis=1), weights=weights)
    no_class = 100 * scores[0].unclassified / len(test)
    return hits[0], sizes.equations, sizes.features, len(lines), *hits[1:], sure, no_class


def speed(*names):
    """Time and size beside MiniRocket on as many threads, with one seed."""
    from aeon.classification.convolution_based import MiniRocketClassifier

    warm_up(EquationClassifier(generations=1))
    warm_up(MiniRocketClassifier(n_jobs=THREADS))

    def measure(name):
        train, test = load_dataset(name)

        def figures(kind):
            fitted, seconds = timed(kind(random_state=0, n_jobs=THREADS).fit, train.X, train.y)
            predicting = typical_seconds(fitted.predict, test.X[:500], budget=0.05)
            return seconds, 1e6 * predicting / len(test.y[:500]), _kilobytes(fitted)

        return np.column_stack([figures(EquationClassifier), figures(MiniRocketClassifier)]).ravel()

    measures = ("fit, s", "predict, µs", "size, kB")
    titles = [f"{who} {what}" for what in measures for who in ("evots", "MiniRocket")]
    _print_suite(titles, names or SUITE, map(measure, names or SUITE))


def _print_suite(titles, names, results):
    table = print_means(titles, zip(names, results, strict=True))
    print_numbers("Median", titles, np.median(table, axis=0))
    if (is_held_out := np.isin(names, HELD_OUT + SENSORS[-2:])).any():
        print_numbers("Mean of the held out", titles, table[is_held_out].mean(axis=0))


def _kilobytes(fitted):
    if not hasattr(fitted, "model_"):
        return len(pickle.dumps(fitted)) / 1000
    with tempfile.TemporaryDirectory() as folder:
        fitted.model_.save(path := Path(folder) / "model.json")
        return path.stat().st_size / 1000


def planted_causes():
    """Of ten generated problems, those whose short default model names the cause."""
    problems = list(itertools.product(CAUSES, (100, 101)))
    found = list(in_parallel(_names_the_cause, itertools.product(problems, SEEDS)))
    print_head("Cause", "Problem", "Seeds that name it")
    for problem, own in zip(problems, np.reshape(found, (-1, len(SEEDS))), strict=True):
        print_row(*problem, own.sum())


def _names_the_cause(job):
    data, channels, hertz = planted(*job[0])
    return names_the_cause(
        EquationClassifier(random_state=job[1]).fit(data).model_, channels, hertz
    )


def cases(*names):
    """The papers' problems and the multichannel datasets, on two cores."""
    print_head("Data", "Test accuracy, %", "Fit, s", "Peak memory, MB")
    for name in names or CASES:
        (accuracy, seconds), megabytes = with_peak_memory(_case, name)
        print_row(name, f"{accuracy:.2f}", f"{seconds:.1f}", f"{megabytes:.0f}")


def _case(name):
    warm_up(EquationClassifier(generations=1))
    rows = []
    for seed in SEEDS:
        train, test = load_dataset(name.split()[0], seed=seed)
        if name.endswith("without ties"):
            rng = np.random.default_rng(seed)
            for part in (train, test):
                part.X[...] += rng.normal(0, 0.01, part.X.shape)
        fitted, seconds = timed(classifier_for(name, seed, n_jobs=THREADS).fit, train)
        rows.append((100 * fitted.score(test.X, test.y), seconds))
    return np.mean(rows, axis=0)


def robustness(*names):
    """Test accuracy when the data is in other units."""
    names = names or ("ArrowHead", "ECG200", "ItalyPowerDemand", "Lightning7", "RacketSports")
    titles = ["As it is, %", "Times 1e-12, %", "Times 1e12, %", "Plus 1e6, %"]
    print_means(titles, zip(names, in_parallel(_in_other_units, names), strict=True))


def _in_other_units(name):
    train, test = load_dataset(name)

    def accuracy(seed, factor, offset):
        fitted = EquationClassifier(random_state=seed).fit(train.X * factor + offset, train.y)
        return 100 * fitted.score(test.X * factor + offset, test.y)

    units = ((1, 0), (1e-12, 0), (1e12, 0), (1, 1e6))
    return [np.mean([accuracy(seed, *unit) for seed in SEEDS]) for unit in units]
