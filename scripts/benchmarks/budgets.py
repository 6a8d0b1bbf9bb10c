"""Accuracy within a budget, beside a small forest's, with both measured in emulators."""

from dataclasses import asdict, astuple

import numpy as np

from benchmarks.c_export import MEASURES, agreement, balanced_accuracy, measure
from benchmarks.common import SEEDS, in_parallel, print_head, print_row, short
from benchmarks.emulators import run
from benchmarks.equations import classifier_for
from benchmarks.forest import Forest
from evots import load_dataset
from evots.language.costs import Cost

GOALS = (
    ("UCIHAR", "cortex-m4f", {"flash": 8000, "ram": 1000, "instructions": 300}),
    ("FSDD", "cortex-m4f", {"ram": 4000, "instructions": 400}),
    ("WHARF", "avr", {"flash": 8000, "ram": 1000, "instructions": 1500}),
)
_TITLES = "Balanced accuracy, %", *MEASURES, "Fits over budget"


def against_forest(*names):
    """A forest of 10 trees of 40 leaves through emlearn, and evots within its measured cost."""
    print_head("Dataset", "Target", "Model", *_TITLES)
    for name in names or ("UCIHAR", "WHARF", "MyoEMG"):
        train, test = load_dataset(name)
        forests = [Forest(np.asarray(train.X), train.y, seed) for seed in SEEDS]
        accuracy, by_shares = (
            100 * np.mean([balanced_accuracy(test.y, predict(one, test.X)) for one in forests])
            for predict in (Forest.predict, Forest.predict_by_shares)
        )
        print_row(name, "", "forest, by shares", f"{by_shares:.1f}", *[""] * 4)
        picked = np.asarray(test.X)[np.linspace(0, len(test) - 1, 8, dtype=int)]
        samples = np.ascontiguousarray(np.hstack(picked).T, np.int16)
        for target in ("cortex-m4f", "cortex-m0"):
            found = [astuple(run(f.source, target, samples, flags=f.flags).cost) for f in forests]
            spent = np.mean(found, axis=0)
            print_row(name, target, "forest", f"{accuracy:.1f}", *map(short, spent), "")
            for title, share in (("evots", 1), ("evots, half the instructions", 0.5)):
                limits = asdict(Cost(*spent * (1, 1, share)))
                print_row(name, target, title, *_within(name, target, limits))


def goals():
    """Accuracy and measured cost within some round budgets."""
    print_head("Dataset", "Target", "Budget", *_TITLES)
    for name, target, limits in GOALS:
        words = ", ".join(f"{resource} {limit:,}" for resource, limit in limits.items())
        print_row(name, target, words, *_within(name, target, limits))


def _within(name, target, limits):
    """Means over the seeds, and how many of them measured over a limit."""
    rows = np.array(list(in_parallel(_fit, [(name, target, limits, seed) for seed in SEEDS])))
    accuracy, *spent, over = rows.mean(axis=0)
    return f"{accuracy:.1f}", *map(short, spent), round(over * len(SEEDS))


def _fit(job):
    name, target, limits, seed = job
    train, test = load_dataset(name)
    model = classifier_for(name, seed, budget={"target": target, **limits}).fit(train).model_
    _, in_floats, in_integers = agreement(model, test)
    spent = measure(model, target, test.X)
    is_over = any(getattr(spent, resource) > limit for resource, limit in limits.items())
    return in_floats if target == "cortex-m4f" else in_integers, *astuple(spent), is_over
