"""The serial classifier: whole runs, bloat control and shapelet terminals."""

import numpy as np

from benchmarks.common import (
    SEEDS,
    print_head,
    print_means,
    print_row,
    timed,
    warm_up,
    with_peak_memory,
)
from evots import SerialGPClassifier, load_dataset

TWO_CLASS = (
    "BeetleFly", "Coffee", "DistalPhalanxOutlineCorrect", "ECG200", "ECGFiveDays", "GunPoint",
    "Ham", "ItalyPowerDemand", "MoteStrain", "ShapeletSim", "SonyAIBORobotSurface1", "Strawberry",
    "ToeSegmentation1", "TwoLeadECG", "Wafer",
)  # fmt: skip


def runs(name="FordA"):
    """Five whole runs with the defaults, on two cores."""
    print_head("Seed", "Seconds", "Peak memory, MB", "Test accuracy, %")
    for seed in range(5):
        (seconds, accuracy), megabytes = with_peak_memory(_one_run, name, seed)
        print_row(seed, f"{seconds:.1f}", f"{megabytes:.0f}", f"{accuracy:.1f}")


def _one_run(name, seed):
    train, test = load_dataset(name)
    warm_up(SerialGPClassifier(generations=2))
    fitted, seconds = timed(SerialGPClassifier(random_state=seed, n_jobs=2).fit, train.X, train.y)
    return seconds, 100 * fitted.score(test.X, test.y)


def bloat(name="psd-3"):
    """Mean tree size in the last of 51 generations, with and without prune and plant."""
    train, test = load_dataset(name)
    print_head("Crossover", "Prune and plant", "Mean nodes", "Test accuracy, %")
    for crossover, pruning in ((0.8, 0.0), (0.4, 0.4)):
        rates = {"crossover": crossover, "prune_and_plant": pruning, "stop_at": None}
        fits = [
            SerialGPClassifier(random_state=s, **rates).fit(train.X, train.y) for s in range(10)
        ]
        size = np.mean([fit.logbook_[-1]["size"] for fit in fits])
        accuracy = 100 * np.mean([fit.score(test.X, test.y) for fit in fits])
        print_row(crossover, pruning, f"{size:.1f}", f"{accuracy:.1f}")


def shapelet_terminals(*names):
    """Test accuracy on the suite's two-class datasets, with and without shapelet terminals."""

    def accuracies(name):
        train, test = load_dataset(name)
        for count in (0, 5):
            fits = (SerialGPClassifier(shapelets=count, random_state=s, n_jobs=-1) for s in SEEDS)
            yield 100 * np.mean([fit.fit(train.X, train.y).score(test.X, test.y) for fit in fits])

    rows = ((name, list(accuracies(name))) for name in names or TWO_CLASS)
    print_means(["No shapelets, %", "`shapelets=5`, %"], rows)
