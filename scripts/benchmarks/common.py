"""Clocks, generated data and Markdown tables for the benchmarks."""

import multiprocessing
import resource
import sys
import time
from concurrent.futures import ProcessPoolExecutor

import numpy as np
from joblib import Parallel, delayed

SEEDS = (0, 1, 2)
_clock = time.perf_counter


def count_cpu_time():
    """From now on, time by this process's CPU seconds and those of its children that ended."""
    global _clock
    _clock = _cpu_clock


def _cpu_clock():
    return time.process_time() + sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])


def timed(function, *args, **kwargs):
    """The result of one call, and its seconds."""
    began = _clock()
    return function(*args, **kwargs), _clock() - began


def typical_seconds(function, *args, budget=0.3):
    """The median time of the calls that fit in `budget` seconds, after one that warms up."""
    function(*args)
    times, spent = [], 0.0
    while spent < budget:
        times.append(timed(function, *args)[1])
        spent += times[-1]
    return float(np.median(times))


def measure(function, *args, per=1):
    """A function that times some calls, and gives the seconds for each of a call's `per` parts."""
    return lambda: typical_seconds(function, *args, budget=0.05) / per


def settled(one):
    """What a measure gives after half a second, in which a model may compile itself."""
    began = time.perf_counter()
    while time.perf_counter() < began + 0.5:
        one()
    return one()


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


def duration(seconds):
    units = (("s", 1), ("ms", 1e-3), ("µs", 1e-6), ("ns", 1e-9))
    unit, size = next((one for one in units if seconds >= one[1]), ("ps", 1e-12))
    return f"{short(seconds / size)} {unit}"


def print_head(*titles):
    print_row(*titles)
    print_row(*["---"] * len(titles))


def print_row(*cells):
    print("|", " | ".join(map(str, cells)), "|", flush=True)
