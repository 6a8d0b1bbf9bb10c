"""The shapelet paper's studies of scale (Figure 10) and of r and k (Figure 12), on one core."""

import argparse
import time

import numpy as np

from evots import FastShapeletClassifier, load_dataset
from evots.experiments.tables import aligned

SIZES = (50, 100, 200, 400, 800)
VALUES = (1, 5, 10, 20, 50)
PAPER_ON_SCALE = "The paper, on StarLightCurves: 0.76 s for 50 series of 100, under 16 s for 800."
PAPER_ON_R_AND_K = (
    "The paper, on StarLightCurves: r from 1 to 50 takes 1600 to 2100 s and scores 93.29 to "
    "94.37%;\nk from 1 to 50 takes 380 to 4900 s and scores 93.35 to 94.30%."
)


def timed_fit(X, y, **settings):
    began = time.perf_counter()
    classifier = FastShapeletClassifier(**settings).fit(X, y)
    return classifier, time.perf_counter() - began


def scale(train, runs):
    """Each run fits on a random choice of the series, cut to their first samples."""
    rows = [["series x length", "seconds"]]
    for count, length in [(size, 100) for size in SIZES] + [(100, size) for size in SIZES]:
        if count <= len(train) and length <= train.X.shape[-1]:
            seconds = []
            for seed in range(runs):
                part = train.take(np.random.default_rng(seed).permutation(len(train))[:count])
                seconds.append(timed_fit(part.X[..., :length], part.y, random_state=seed)[1])
            rows.append([f"{count} x {length}", f"{np.mean(seconds):.3f}"])
    return [*aligned(rows), PAPER_ON_SCALE]


def r_and_k(train, test, runs):
    rows = [["", "test accuracy (%)", "seconds"]]
    for letter, name in (("r", "n_masks"), ("k", "n_candidates")):
        for value in VALUES:
            fits = [
                timed_fit(train.X, train.y, random_state=s, **{name: value}) for s in range(runs)
            ]
            accuracy, seconds = np.mean([(c.score(test.X, test.y), s) for c, s in fits], axis=0)
            rows.append([f"{letter} = {value}", f"{100 * accuracy:.2f}", f"{seconds:.3f}"])
    return [*aligned(rows), PAPER_ON_R_AND_K]


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("study", choices=("scale", "r-and-k"))
    parser.add_argument("--data", default="StarLightCurves", help="a dataset of equal lengths")
    parser.add_argument("--runs", type=int, default=3, help="seeds for each row (default: 3)")
    options = parser.parse_args()
    try:
        train, test = load_dataset(options.data)
    except (ValueError, OSError) as error:
        raise SystemExit(error) from None
    timed_fit(train.X[..., :20], train.y)  # loading the kernels is not part of any row
    is_scale = options.study == "scale"
    lines = scale(train, options.runs) if is_scale else r_and_k(train, test, options.runs)
    print(f"{options.data}, means of {options.runs} runs", *lines, sep="\n")
