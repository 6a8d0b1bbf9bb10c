"""The engine beside the usual ways to evaluate DEAP trees, on fresh random recurrent trees."""

import operator
from copy import deepcopy
from functools import partial

import numba
import numpy as np
from deap import gp

from benchmarks.common import print_head, print_row, rhythms, short, timed
from benchmarks.interfaces import recurrent_trees
from evots import deap_toolbox
from evots.gp import Individual

DELAYS = 9
ARITHMETIC = {"add": operator.add, "sub": operator.sub, "mul": operator.mul}
ON_NUMBERS = {
    "div": lambda a, b: a / b if b else np.float32(0),
    "if4": lambda a, b, c, d: c if a <= b else d,
}
ON_ROWS = {
    "div": lambda a, b: np.divide(a, b, out=np.zeros_like(a), where=b != 0),
    "if4": lambda a, b, c, d: np.where(a <= b, c, d),
}


def rates(count=3601, length=500):
    """Trees evaluated at FordA's size, through toolbox.map and in the usual ways."""
    X, y = rhythms(int(count), int(length))
    X = X[:, 0].astype(np.float32)
    toolbox = deap_toolbox(X, y, random_state=0)
    trees = recurrent_trees(toolbox)
    names = toolbox.pset.arguments

    def seconds_per_node(evaluate, some):
        return timed(evaluate, some)[1] / sum(map(len, some))

    def ours(selects=False, **settings):
        fresh = deap_toolbox(X, y, **settings)  # a toolbox remembers the trees it has scored

        def evaluate(some):
            for tree, values in zip(some, fresh.map(fresh.evaluate, some), strict=True):
                tree.fitness.values = values
            return fresh.select(some, len(some)) if selects else some

        kind = evaluate(fresh.population(n=20))[0].fitness
        return seconds_per_node(evaluate, [Individual(t, partial(deepcopy, kind)) for t in trees])

    def each(way, *args):
        return lambda some: [way(tree, names, *args) for tree in some]

    rows, few = np.ascontiguousarray(X.T), X[:40]
    with np.errstate(all="ignore"):
        baseline = seconds_per_node(each(on_rows, rows), trees[:200])
        ways = {
            "`gp.compile`, a Python loop": seconds_per_node(each(in_python, few), trees[:20])
            * (len(X) / len(few)),
            "One `njit` function per tree": seconds_per_node(each(with_njit, X), trees[:20]),
            "`gp.compile`, NumPy rows (the baseline)": baseline,
        }
    settings = {
        "`toolbox.map`, one core": {},
        'The same, with `fitness="cases"`': {"fitness": "cases"},
        "The same, and then `lexicase` selection": {"fitness": "cases", "selects": True},
        "`toolbox.map`, two cores": {"n_jobs": 2},
    }
    rounds = [[ours(**one) for one in settings.values()] for _ in range(5)]
    ways |= zip(settings, np.median(rounds, axis=0), strict=True)
    size = np.mean([len(tree) for tree in trees])
    print_head("Way", f"ms per tree of {size:.0f} nodes", "G nodes/s", "Against the baseline")
    for way, seconds in ways.items():
        rate = len(X) * (X.shape[1] - DELAYS) / seconds / 1e9
        print_row(way, short(1000 * seconds * size), short(rate), f"{baseline / seconds:.3g}x")
    hits, cases, *_ = np.median(rounds, axis=0)
    print(f"\nCases take {cases / hits:.2f} times as long as hits.")


def compiled(tree, names, functions):
    pset = gp.PrimitiveSet("MAIN", 0)
    pset.arguments = names
    pset.context.update(ARITHMETIC, **functions)
    return gp.compile(tree, pset)


def serially(step, samples, zero):
    outputs = [zero] * DELAYS
    for n in range(DELAYS, len(samples)):
        outputs = [step(*samples[n - DELAYS : n + 1][::-1], *outputs), *outputs[:-1]]
    return outputs[0]


def on_rows(tree, names, rows):
    return serially(compiled(tree, names, ON_ROWS), list(rows), np.zeros_like(rows[0]))


def in_python(tree, names, X):
    step = compiled(tree, names, ON_NUMBERS | {"div": lambda a, b: a / b if b else 0.0})
    return [serially(step, series, 0.0) for series in X.tolist()]


_JITTED = {name: numba.njit(function) for name, function in ON_NUMBERS.items()}


def with_njit(tree, names, X):
    step = numba.njit(compiled(tree, names, _JITTED))

    @numba.njit
    def run(X):
        last = np.empty(len(X), np.float32)
        for index, x in enumerate(X):
            y = np.zeros(len(x), np.float32)
            for n in range(DELAYS, len(x)):
                y[n] = step(
                    x[n], x[n - 1], x[n - 2], x[n - 3], x[n - 4], x[n - 5], x[n - 6], x[n - 7],
                    x[n - 8], x[n - 9], y[n - 1], y[n - 2], y[n - 3], y[n - 4], y[n - 5], y[n - 6],
                    y[n - 7], y[n - 8], y[n - 9],
                )  # fmt: skip
            last[index] = y[-1]
        return last

    return run(X)
