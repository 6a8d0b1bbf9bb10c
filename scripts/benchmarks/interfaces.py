"""Every feature through every interface, on shapes that nothing was tuned to."""

import os
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np

from benchmarks.common import (
    print_head,
    print_numbers,
    print_row,
    rhythms,
    short,
    timed,
    typical_seconds,
    warm_up,
    with_peak_memory,
)
from evots import (
    EquationClassifier,
    FastShapeletClassifier,
    SerialGPClassifier,
    deap_toolbox,
    load_model,
    read,
)

# Series, length, channels, classes.
SHAPES = {
    "10 series": (10, 200, 1, 2),
    "100,000 series": (100_000, 50, 1, 2),
    "length 20": (1000, 20, 1, 2),
    "length 1,000,000": (8, 1_000_000, 1, 2),
    "64 channels": (200, 200, 64, 2),
    "60 classes": (600, 100, 1, 60),
    "lengths 20 to 20,000": (200, 20_000, 1, 2),
}
# Short searches where a whole one is only more of the same.
CLASSIFIERS = {
    "equations": lambda: EquationClassifier(random_state=0, n_jobs=-1),
    "serial": lambda: SerialGPClassifier(generations=3, stop_at=None, random_state=0, n_jobs=-1),
    "shapelets": lambda: FastShapeletClassifier(max_length=20, random_state=0, n_jobs=-1),
}


def _data(name):
    X, y = rhythms(*SHAPES[name])
    if name.startswith("lengths"):
        lengths = np.random.default_rng(0).permutation(np.geomspace(20, X.shape[2], len(X)))
        X = [series[:, : int(length)] for series, length in zip(X, lengths, strict=True)]
    return X, y, sum(series.shape[1] for series in X)


def shapes(*names):
    """Each classifier, and the toolbox, on each shape, in ns per sample where not said."""
    titles = ["fit, s", "predict", "transform", "stream", "toolbox, G nodes/s"]
    print_head("Shape, method", *titles)
    for make in CLASSIFIERS.values():
        warm_up(make())
    for name in names or SHAPES:
        X, y, samples = _data(name)
        for method, make in CLASSIFIERS.items():
            fitted, seconds = timed(make().fit, X, y)
            longest, stream = max(X, key=lambda series: series.shape[1]), fitted.model_.stream()
            costs = [
                typical_seconds(fitted.predict, X, budget=0.1) / samples,
                typical_seconds(fitted.transform, X, budget=0.1) / samples,
                typical_seconds(_push, stream, longest, budget=0.1) / longest.shape[1],
            ]
            rate = short(_toolbox_rate(X, y, samples)) if method == "serial" else ""
            print_row(f"{name}, {method}", short(seconds), *(short(1e9 * c) for c in costs), rate)


def _push(stream, samples):
    stream.reset()
    stream.push(samples)


def _toolbox_rate(X, y, samples):
    toolbox = deap_toolbox(X, y % 2, random_state=0, n_jobs=-1)
    trees = toolbox.population(n=300)
    return sum(map(len, trees)) * samples / timed(toolbox.map, toolbox.evaluate, trees)[1] / 1e9


def latency():
    """One series of 500 samples at a time, and the calls that do not depend on the data."""
    X, y = rhythms(200, 500)
    models = {method: make().fit(X, y).model_ for method, make in CLASSIFIERS.items()}
    models["8 equations"] = EquationClassifier(8, random_state=0).fit(X, y).model_
    with tempfile.TemporaryDirectory() as folder:
        columns = [_latencies(model, X[0], Path(folder) / "m.json") for model in models.values()]
    print_head("Call", *models)
    for call in columns[0]:
        print_numbers(call, [""] * len(columns), [column[call] for column in columns])


def _latencies(model, series, path):
    from evots.language.simplify.forms import simplified_forms

    stream, windows, chunk = model.stream(), model.stream(500, 100), np.tile(series, 20)
    exported = {}
    exec(model.export("python"), exported)
    function = model.compile()
    compiling = timed(function, series)[1]

    def cost(call, *args):
        return typical_seconds(call, *args, budget=0.1)

    return {
        "`predict`, µs": 1e6 * cost(model.predict, series[None]),
        "`compile()`'s function, µs": 1e6 * cost(function, series),
        "Compiling it, s": compiling,
        "Python export, ms": 1e3 * cost(exported["classify"], series),
        "`push` in chunks of 10,000, M samples/s": 0.01 / cost(_push, stream, chunk),
        "The same, deciding on 500 every 100": 0.01 / cost(_push, windows, chunk),
        "`push` of one sample, µs": 1e6 * cost(stream.push, series[:, :1]),
        "Simplifying, ms": 1e3 * cost(lambda: list(simplified_forms(model.definition))),
        **{
            f"Export to {to}, ms": 1e3 * cost(model.export, to)
            for to in ("text", "latex", "python", "c")
        },
        "`to_sympy`, ms": 1e3 * cost(model.to_sympy),
        "`save`, ms": 1e3 * cost(model.save, path),
        "`load_model`, ms": 1e3 * cost(load_model, path),
    }


def command():
    """Seconds from start to end of the command, and of reading a 40 MB file."""
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        X, y = rhythms(20_000, 200)
        for file, count in (("small.tsv", 50), ("large.tsv", len(y))):
            table = np.column_stack([y, X[:, 0]])[:count]
            np.savetxt(folder / file, table, fmt=["%d"] + ["%.7f"] * 200, delimiter="\t")
        np.savetxt(folder / "samples.txt", X.ravel()[:1_000_000], fmt="%.5f")
        environment = os.environ | {"NUMBA_CACHE_DIR": str(folder / "cache")}

        def seconds(line):
            words = [sys.executable, "-m", "evots", *line.split()]
            with (folder / "samples.txt").open() as samples:
                options = {"cwd": folder, "env": environment, "stdin": samples, "check": True}
                return timed(subprocess.run, words, capture_output=True, **options)[1]

        print_head("Command", "Seconds")
        print_row("`evots fit psd-3`, compiling", short(seconds("fit psd-3")))
        for line in (
            "--help", "fit psd-3 --method serial", "fit psd-3 --method shapelets", "fit psd-3",
            "fit small.tsv -o m.json", "predict m.json small.tsv", "predict m.json large.tsv",
            "stream m.json --window 200", "export m.json --to c",
        ):  # fmt: skip
            print_row(f"`evots {line}`", short(np.median([seconds(line) for _ in range(3)])))
        print_row('`read("large.tsv")`', short(typical_seconds(read, folder / "large.tsv")))


def scaling():
    """Fits at FordA's size, at ten times its series, and at ten times its length."""
    print_head("Method", "Series", "Length", "Fit, s", "Peak memory, MB")
    for classifier in (EquationClassifier, SerialGPClassifier):
        for shape in ((3601, 500), (36010, 500), (3601, 5000)):
            seconds, megabytes = with_peak_memory(_fit_seconds, classifier, shape)
            print_row(classifier.__name__, *shape, short(seconds), short(megabytes))


def _fit_seconds(classifier, shape):
    warm_up(classifier(generations=1))
    # Shuffled labels keep the serial search from stopping early.
    X, y = rhythms(*shape)
    y = np.random.default_rng(0).permutation(y)
    settings = {"generations": 5} if classifier is SerialGPClassifier else {}
    return timed(classifier(random_state=0, n_jobs=-1, **settings).fit, X, y)[1]
