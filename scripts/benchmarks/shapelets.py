"""Fast Shapelets' speed and accuracy."""

import os
from collections.abc import Sequence
from typing import Any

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
from evots import FastShapeletClassifier, load_dataset

TIMED = ("ItalyPowerDemand", "ECGFiveDays", "GunPoint", "ECG200", "Coffee", "Trace", "Wafer")
# Test accuracy in percent on the suite, from Bagnall et al. 2017.
PUBLISHED = {
    "Adiac": 59.34, "ArrowHead": 59.43, "Beef": 56.67, "BeetleFly": 70.00, "CBF": 94.00,
    "Car": 75.00, "ChlorineConcentration": 54.64, "Coffee": 92.86, "CricketX": 48.46,
    "DiatomSizeReduction": 86.60, "DistalPhalanxOutlineCorrect": 75.00, "ECG200": 81.00,
    "ECGFiveDays": 99.77, "FaceFour": 90.91, "FacesUCR": 70.59, "Fish": 78.29, "GunPoint": 94.67,
    "Ham": 64.76, "Haptics": 39.29, "ItalyPowerDemand": 91.74, "LargeKitchenAppliances": 56.00,
    "Lightning7": 64.38, "MedicalImages": 62.37, "MoteStrain": 77.72, "OSULeaf": 67.77,
    "ShapeletSim": 100.00, "SonyAIBORobotSurface1": 68.55, "Strawberry": 90.27,
    "SwedishLeaf": 76.80, "SyntheticControl": 91.00, "ToeSegmentation1": 95.61, "Trace": 100.00,
    "TwoLeadECG": 92.45, "TwoPatterns": 90.82, "Wafer": 99.68, "Worms": 64.94,
}  # fmt: skip
SMALL = (
    "ItalyPowerDemand", "SonyAIBORobotSurface1", "MoteStrain", "TwoLeadECG", "ECGFiveDays", "CBF",
    "GunPoint", "ECG200",
)  # fmt: skip


def timings(*names: str) -> None:
    """The median time of a fit over the seeds."""
    print_head("Dataset", "One core, s", "Two cores, s")
    for name in names or TIMED:
        train, _ = load_dataset(name)
        cells = []
        for n_jobs in (1, 2):
            fits = [timed_fit(train.X, train.y, random_state=s, n_jobs=n_jobs) for s in SEEDS]
            cells.append(f"{np.median([seconds for _, seconds in fits]):.3f}")
        print_row(name, *cells)


def starlight() -> None:
    """Generated data of StarLightCurves' size, on every core."""
    (fitted, seconds), megabytes = with_peak_memory(_fit_starlight)
    accuracy = fitted.score(*light_curves(1000, 1024, seed=1))
    print_head("Data", "Cores", "Seconds", "Peak memory, MB", "Shapelets", "Test accuracy, %")
    cells = f"{seconds:.1f}", f"{megabytes:.0f}", len(fitted.shapelets_), f"{100 * accuracy:.1f}"
    print_row("1000 x 1024, 3 classes", os.cpu_count(), *cells)


def _fit_starlight() -> tuple[Any, float]:
    return timed_fit(*light_curves(1000, 1024, seed=0), random_state=0, n_jobs=-1)


def growth() -> None:
    """The paper's Figure 10: ever more series of 100 samples, on one core."""
    print_head("Series", "Seconds", "ms per series", "Shapelets")
    for count in (50, 100, 200, 400, 800, 1600, 3200):
        fits = [timed_fit(*light_curves(count, 100, s), random_state=s) for s in SEEDS]
        seconds, size = np.mean([(seconds, len(fit.shapelets_)) for fit, seconds in fits], axis=0)
        print_row(count, f"{seconds:.3f}", f"{1000 * seconds / count:.2f}", f"{size:.1f}")


def accuracy(*names: str) -> None:
    """Mean test accuracy over the seeds."""
    print_means(
        ["Published, %", "evots, %", "Seconds"],
        ((name, [PUBLISHED[name], *mean_result(name)]) for name in names or PUBLISHED),
    )


def exact(*names: str) -> None:
    """The fast search against the exact one, which the seed does not change."""
    print_means(
        ["Fast, %", "Fast, s", "Exact, %", "Exact, s"],
        ((n, [*mean_result(n), *mean_result(n, SEEDS[:1], exact=True)]) for n in names or SMALL),
    )


def light_curves(count: int, length: int, seed: int) -> tuple[Any, Any]:
    """One period each of eclipsing binaries and of two overlapping kinds of pulsating star."""
    rng = np.random.default_rng(seed)
    labels = np.arange(count) % 3

    def varied(mean: Any, deviation: float) -> Any:
        return rng.normal(mean, deviation, count)[:, None]

    phase = np.linspace(0, 2 * np.pi, length) + varied(0, 0.3)
    pulse = np.sin(phase) + varied(0.25 * labels, 0.08) * np.sin(2 * phase)
    pulse += varied(0.1 * labels, 0.08) * np.sin(3 * phase)
    dips = np.exp(-(((phase - 1.6) / varied(0.4, 0.08)) ** 2))
    dips += varied(0.6, 0.2) * np.exp(-(((phase - 4.7) / varied(0.4, 0.08)) ** 2))
    curves = np.where(labels[:, None] == 0, -2 * dips, pulse)
    return curves + rng.normal(0, 0.05, curves.shape), labels


def timed_fit(X: Any, y: Any, **settings: Any) -> tuple[Any, float]:
    warm_up(FastShapeletClassifier())
    return timed(FastShapeletClassifier(**settings).fit, X, y)


def mean_result(name: str, seeds: Sequence[int] = SEEDS, **settings: Any) -> Any:
    """Test accuracy in percent, and the seconds of a fit."""
    train, test = load_dataset(name)
    fits = [timed_fit(train.X, train.y, random_state=seed, **settings) for seed in seeds]
    return np.mean([(100 * fit.score(test.X, test.y), seconds) for fit, seconds in fits], axis=0)
