"""`EquationClassifier`'s accuracy, speed and size. MiniRocket needs the `benchmark` extra."""

import pickle
import re
import tempfile
from pathlib import Path

import numpy as np
from joblib import Parallel, delayed

from benchmarks.common import (
    SEEDS,
    print_head,
    print_means,
    print_numbers,
    print_row,
    timed,
    typical_seconds,
    warm_up,
    with_peak_memory,
)
from benchmarks.shapelets import PUBLISHED
from evots import EquationClassifier, load_dataset

SUITE = tuple(PUBLISHED)
# No default was chosen with an eye on these.
HELD_OUT = SUITE[2::3]
CASES = (
    "psd-1", "psd-2", "psd-3", "BCI2_Ia", "FordA", "FordA without ties", "BasicMotions",
    "Epilepsy", "NATOPS", "RacketSports",
)  # fmt: skip
THREADS = 2


def suite(*names):
    """Accuracy, time and size on the 36 datasets, beside MiniRocket on as many threads."""
    from aeon.classification.convolution_based import MiniRocketClassifier

    warm_up(EquationClassifier(generations=1))
    warm_up(MiniRocketClassifier(n_jobs=THREADS))

    def measure(name):
        train, test = load_dataset(name)

        def figures(classifier):
            fitted, seconds = timed(classifier.fit, train.X, train.y)
            predicting = typical_seconds(fitted.predict, test.X, budget=0.05)
            accuracy = 100 * fitted.score(test.X, test.y)
            return accuracy, seconds, 1e6 * predicting / len(test.y), _kilobytes(fitted)

        ours = [figures(EquationClassifier(random_state=s, n_jobs=THREADS)) for s in SEEDS]
        theirs = figures(MiniRocketClassifier(random_state=0, n_jobs=THREADS))
        return np.column_stack([np.mean(ours, axis=0), theirs]).ravel()

    measures = ("accuracy, %", "fit, s", "predict, µs", "size, kB")
    titles = [f"{who} {what}" for what in measures for who in ("evots", "MiniRocket")]
    _print_suite(titles, names or SUITE, map(measure, names or SUITE))


def _print_suite(titles, names, results):
    table = print_means(titles, zip(names, results, strict=True))
    print_numbers("Median", titles, np.median(table, axis=0))
    if (is_held_out := np.isin(names, HELD_OUT)).any():
        print_numbers("Mean of the held-out third", titles, table[is_held_out].mean(axis=0))


def _kilobytes(fitted):
    if not hasattr(fitted, "model_"):
        return len(pickle.dumps(fitted)) / 1000
    with tempfile.TemporaryDirectory() as folder:
        fitted.model_.save(path := Path(folder) / "model.json")
        return path.stat().st_size / 1000


def fewer(*names):
    """The suite with 16 and with 8 equations, and the C state of 8."""
    results = _in_parallel(_with_fewer, names or SUITE)
    _print_suite(["16 equations, %", "8 equations, %", "C state of 8, B"], names or SUITE, results)


def _in_parallel(function, names):
    return Parallel(n_jobs=-1, return_as="generator")(map(delayed(function), names))


def _with_fewer(name):
    train, test = load_dataset(name)
    rows = []
    for seed in SEEDS:
        fits = [EquationClassifier(k, random_state=seed).fit(train.X, train.y) for k in (16, 8)]
        state = re.search(r"STATE_BYTES (\d+)", fits[1].model_.export("c"))[1]
        rows.append([*(100 * fit.score(test.X, test.y) for fit in fits), int(state)])
    return np.mean(rows, axis=0)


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
        fitted, seconds = timed(
            EquationClassifier(random_state=seed, n_jobs=THREADS).fit, train.X, train.y
        )
        rows.append((100 * fitted.score(test.X, test.y), seconds))
    return np.mean(rows, axis=0)


def robustness(*names):
    """Test accuracy when the data is in other units."""
    names = names or ("ArrowHead", "ECG200", "ItalyPowerDemand", "Lightning7", "RacketSports")
    titles = ["As it is, %", "Times 1e-12, %", "Times 1e12, %", "Plus 1e6, %"]
    print_means(titles, zip(names, _in_parallel(_in_other_units, names), strict=True))


def _in_other_units(name):
    train, test = load_dataset(name)

    def accuracy(seed, factor, offset):
        fitted = EquationClassifier(random_state=seed).fit(train.X * factor + offset, train.y)
        return 100 * fitted.score(test.X * factor + offset, test.y)

    units = ((1, 0), (1e-12, 0), (1e12, 0), (1, 1e6))
    return [np.mean([accuracy(seed, *unit) for seed in SEEDS]) for unit in units]
