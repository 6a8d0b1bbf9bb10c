"""Clocks, generated data and Markdown tables for the benchmarks."""

import multiprocessing
import resource
import sys
import time
from concurrent.futures import ProcessPoolExecutor

import numpy as np
from joblib import Parallel, delayed

SEEDS = (0, 1, 2)


def timed(function, *args, **kwargs):
    """The result of one call, and its seconds."""
    began = time.perf_counter()
    return function(*args, **kwargs), time.perf_counter() - began


def typical_seconds(function, *args, budget=0.3):
    """The median time of the calls that fit in `budget` seconds, after one that warms up."""
    function(*args)
    times = []
    while sum(times) < budget:
        times.append(timed(function, *args)[1])
    return float(np.median(times))


def in_parallel(function, jobs):
    return Parallel(n_jobs=-1, return_as="generator")(map(delayed(function), jobs))


def with_peak_memory(function, *args):
    """The result of a call in a fresh process, and that process's peak megabytes."""
    with ProcessPoolExecutor(1, multiprocessing.get_context("forkserver")) as pool:
        return pool.submit(_call_and_measure, function, *args).result()


def _call_and_measure(function, *args):
    result = function(*args)
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    return result, peak / (2**20 if sys.platform == "darwin" else 2**10)


def rhythms(count, length, n_channels=1, n_classes=2, seed=0):
    """Noise, with a faint rhythm in the first channel whose rate gives the class."""
    rng = np.random.default_rng(seed)
    y = np.arange(count) % n_classes
    X = rng.normal(size=(count, n_channels, length))
    steps = np.arange(length)
    for series, label in zip(X, y, strict=True):
        series[0] += np.sin(steps * (0.5 + 2 * label / n_classes) + rng.uniform(0, 7))
    return X, y


def warm_up(classifier):
    """Compile the kernels, or load them, outside the timings."""
    import sympy  # noqa: F401

    return classifier.fit(*rhythms(60, 40)).predict(rhythms(60, 40)[0])


def print_means(titles, rows, label="Dataset"):
    """A table of (name, values) rows with their means. Returns the values."""
    print_head(label, *titles)
    table = []
    for name, values in rows:
        print_numbers(name, titles, values)
        table.append(values)
    print_numbers("Mean", titles, np.mean(table, axis=0))
    return np.array(table)


def print_numbers(name, titles, values):
    cells = zip(titles, values, strict=True)
    print_row(name, *(f"{v:.2f}" if "%" in title else short(v) for title, v in cells))


def short(value):
    return f"{value:,.0f}" if value >= 100 else f"{value:.3g}"


def print_head(*titles):
    print_row(*titles)
    print_row(*["---"] * len(titles))


def print_row(*cells):
    print("|", " | ".join(map(str, cells)), "|", flush=True)
