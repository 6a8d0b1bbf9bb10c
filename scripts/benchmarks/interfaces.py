"""Every feature through every interface, on shapes that nothing was tuned to.

A measure is a function that gives seconds. `releases` runs these on 0.1 too, so they use only
what both manuals offer.
"""

import os
import subprocess
import sys
import tempfile
from functools import cache, partial
from pathlib import Path

import numpy as np
import pyarrow as pa
from pyarrow import csv

from benchmarks.common import (
    duration,
    measure,
    print_head,
    print_row,
    rhythms,
    settled,
    short,
    timed,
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


def shaped(name):
    X, y = rhythms(*SHAPES[name])
    if name.startswith("lengths"):
        lengths = np.random.default_rng(0).permutation(np.geomspace(20, X.shape[2], len(X)))
        X = [series[:, : int(length)] for series, length in zip(X, lengths, strict=True)]
    return X, y


def count_samples(X):
    return sum(series.shape[-1] for series in X)


def shapes(*names):
    """Each classifier, and the toolbox, on each shape, in ns per sample where not said."""
    titles = ["fit, s", "predict", "transform", "stream", "toolbox, G nodes/s"]
    print_head("Shape, method", *titles)
    for make in CLASSIFIERS.values():
        warm_up(make())
    for name in names or SHAPES:
        X, y = shaped(name)
        for method, make in CLASSIFIERS.items():
            fitted, seconds = timed(make().fit, X, y)
            costs = [short(1e9 * settled(one)) for one in batch_measures(fitted.model_, X).values()]
            rate = short(1e-9 / node_seconds(X, y)) if method == "serial" else ""
            print_row(f"{name}, {method}", short(seconds), *costs, rate)


def batch_measures(model, X):
    samples, longest = count_samples(X), max(X, key=lambda series: series.shape[1])
    return {
        "`predict`, a sample": measure(model.predict, X, -1, per=samples),
        "`transform`, a sample": measure(model.transform, X, -1, per=samples),
        "stream, a sample": measure(_push, model.stream(), longest, per=longest.shape[1]),
    }


def _push(stream, samples):
    stream.reset()
    stream.push(samples)
    stream.scores()  # a few samples wait until they are asked about


def _push_and_predict(stream, sample):
    stream.push(sample)
    stream.predict()


def recurrent_trees(toolbox):
    """600 different random trees that read their own output."""
    trees = {str(t): t for t in toolbox.population(n=1200) if any(n.name[0] == "y" for n in t)}
    return list(trees.values())[:600]


def node_seconds(X, y, n_jobs=-1, grow=lambda toolbox: toolbox.population(n=300)):
    """What `toolbox.map` takes for a node and a sample."""
    toolbox = deap_toolbox(X, y % 2, random_state=0, n_jobs=n_jobs)
    trees = grow(toolbox)
    seconds = timed(toolbox.map, toolbox.evaluate, trees)[1]
    return seconds / sum(map(len, trees)) / count_samples(X)


def latency_data():
    return rhythms(200, 500)


def latency():
    """One series of 500 samples at a time, and the calls that do not depend on the data."""
    from evots.language.simplify.forms import simplified_forms

    def column(model, folder):
        simplifying = measure(lambda: list(simplified_forms(model.definition)))
        model.save(folder / "model.json")
        measures = call_measures(folder, folder / "model.json") | {"Simplifying": simplifying}
        return {call: duration(settled(one)) for call, one in measures.items()}

    X, y = latency_data()
    models = {method: make().fit(X, y).model_ for method, make in CLASSIFIERS.items()}
    models["8 equations"] = EquationClassifier(8, random_state=0).fit(X, y).model_
    with tempfile.TemporaryDirectory() as folder:
        columns = [column(model, Path(folder)) for model in models.values()]
    print_head("Call", *models)
    for call in columns[0]:
        print_row(call, *(column[call] for column in columns))


def call_measures(folder, path):
    model, series = load_model(path), latency_data()[0][0]
    stream, windows, chunk = model.stream(), model.stream(500, 100), np.tile(series, 20)
    exported = {}
    exec(model.export("python"), exported)

    @cache
    def compiled():
        function, seconds = timed(model.compile)
        return function, seconds + timed(function, series)[1]

    return {
        "`predict`": measure(model.predict, series[None]),
        "`compile()` and a first call": lambda: compiled()[1],
        "`compile()`'s function": lambda: measure(compiled()[0], series)(),
        "The Python export's `classify`": measure(exported["classify"], series),
        "`push` in chunks of 10,000, a sample": measure(_push, stream, chunk, per=10_000),
        "The same, deciding on 500 every 100": measure(_push, windows, chunk, per=10_000),
        "`push` of one sample": measure(stream.push, series[:, :1]),
        "The same, and its `predict`": measure(_push_and_predict, stream, series[:, :1]),
        **{f"Export to {to}": measure(model.export, to) for to in ("text", "latex", "python", "c")},
        "`to_sympy`": measure(model.to_sympy),
        "`save`": measure(model.save, folder / "saved.json"),
        "`load_model`": measure(load_model, path),
    }


def command():
    """From start to end of the command. Its files have 50 and 20,000 series of 200 samples."""
    with tempfile.TemporaryDirectory() as name:
        write_inputs(folder := Path(name))
        print_head("Command", "Time")
        for line, one in (command_measures(folder) | model_commands(folder, "m.json")).items():
            print_row(line, duration(np.median([one() for _ in range(3)])))


def command_data(count=50):
    return rhythms(count, 200)


def _write_series(path, count):
    X, y = command_data(count)
    np.savetxt(path, np.column_stack([y, X[:, 0]]), fmt=["%d"] + ["%.7f"] * 200, delimiter="\t")


def write_inputs(folder):
    _write_series(folder / "small.tsv", 50)
    _write_series(folder / "large.tsv", 20_000)
    np.savetxt(folder / "samples.txt", command_data(5000)[0].ravel(), fmt="%.5f")


def process_seconds(folder, *arguments, stdin=os.devnull, **environment):
    """From start to end of Python with these arguments."""
    with (folder / stdin).open() as lines:
        options = {"cwd": folder, "env": os.environ | environment, "stdin": lines, "check": True}
        return timed(subprocess.run, [sys.executable, *arguments], capture_output=True, **options)[
            1
        ]


def _command(folder, line, model="m.json", **environment):
    words = [model if word == "m.json" else word for word in line.split()]
    return process_seconds(folder, "-m", "evots", *words, stdin="samples.txt", **environment)


def command_measures(folder):
    @cache
    def first_ever():
        return _command(folder, "fit psd-3", NUMBA_CACHE_DIR=tempfile.mkdtemp(dir=folder))

    lines = (
        "--help", "fit psd-3 --method serial", "fit psd-3 --method shapelets", "fit psd-3",
        "fit small.tsv -o m.json",
    )  # fmt: skip
    later = {f"`evots {line}`": partial(_command, folder, line) for line in lines}
    return later | {"`evots fit psd-3`, compiling": first_ever}


def model_commands(folder, model):
    lines = (
        "predict m.json small.tsv", "predict m.json large.tsv", "stream m.json --window 200",
        "export m.json --to c",
    )  # fmt: skip
    return {f"`evots {line}`": partial(_command, folder, line, model) for line in lines}


def reading():
    """Reading a file of 40 to 50 MB in each layout."""
    with tempfile.TemporaryDirectory() as folder:
        print_head("File", "Time")
        for file, one in read_measures(write_large(Path(folder))).items():
            print_row(file, duration(settled(one)))


def write_large(folder):
    """For each layout, a file and the options that read it."""
    rows = np.arange(800_000)
    channels = dict(
        zip("xyz", np.random.default_rng(0).normal(size=(3, len(rows))).round(5), strict=True)
    )
    times = np.datetime64("2024-01-01", "ms") + 10 * rows
    labels = np.array(["rest", "walk"])[rows // 4000 % 2]
    csv.write_csv(pa.table({"time": times, **channels, "label": labels}), folder / "recording.csv")
    stacked = {"id": rows // 200, "time": rows % 200, **channels, "label": labels}
    csv.write_csv(pa.table(stacked), folder / "samples.csv")
    _write_series(folder / "series.tsv", 20_000)
    return {
        "a row per series": (folder / "series.tsv", {}),
        "a row per sample": (folder / "samples.csv", {}),
        "a recording with ISO times": (folder / "recording.csv", {"window": 200}),
    }


def read_measures(files):
    return {
        f"`read`, {layout}": measure(partial(read, path, **options))
        for layout, (path, options) in files.items()
    }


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
