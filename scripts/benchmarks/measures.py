"""What `releases` runs in each release's process, so only with what both manuals offer."""

import tempfile
from functools import lru_cache, partial
from pathlib import Path

import numpy as np

from benchmarks import interfaces
from benchmarks.common import SEEDS, measure, rhythms, timed, typical_seconds, warm_up
from benchmarks.interfaces import CLASSIFIERS, SHAPES, node_seconds, shaped
from evots import FastShapeletClassifier, load_dataset, load_model

LATENCY, COMMAND = "latency", "command"
SHAPELET_DATA = (
    "ItalyPowerDemand",
    "ECGFiveDays",
    "GunPoint",
    "ECG200",
    "Coffee",
    "Trace",
    "Wafer",
)
_shaped = lru_cache(1)(shaped)


def load_kernels():
    warm_up(CLASSIFIERS["equations"]().set_params(generations=1))
    warm_up(CLASSIFIERS["serial"]())
    warm_up(CLASSIFIERS["shapelets"]())


def fit_and_save(data, method, path):
    generated = {name: partial(shaped, name) for name in SHAPES}
    generated |= {LATENCY: interfaces.latency_data, COMMAND: interfaces.command_data}
    if data in generated:
        X, y = generated[data]()
    else:
        train, _ = load_dataset(data)
        X, y = train.X, train.y
    CLASSIFIERS[method]().fit(X, y).model_.save(path)


def prediction(name, threads, path):
    X, model = load_dataset(name)[1].X, load_model(path)
    first = timed(model.predict, X, threads)[1] / len(X)
    return {"warm": measure(model.predict, X, threads, per=len(X)), "first": lambda: first}


def minirocket(name, threads):
    from aeon.classification.convolution_based import MiniRocketClassifier

    train, test = load_dataset(name)
    fitted = MiniRocketClassifier(random_state=0, n_jobs=threads).fit(train.X, train.y)
    return typical_seconds(fitted.predict, test.X) / len(test.X)


def toolbox():
    X, y = rhythms(3601, 500)
    X = X[:, 0].astype(np.float32)
    cores = {"one core": 1, "two cores": 2}
    return {k: partial(node_seconds, X, y, n, interfaces.recurrent_trees) for k, n in cores.items()}


def psd_runs(checkout):
    def seconds():
        with tempfile.TemporaryDirectory() as folder:
            return interfaces.process_seconds(Path(folder), checkout / "scripts" / "psd.py")

    return {"The 150 runs of `scripts/psd.py`": seconds}


def searches(shape):
    X, y = _shaped(shape)

    def fit(method):
        return timed(CLASSIFIERS[method]().fit, X, y)[1]

    fits = {f"{method} fit": partial(fit, method) for method in ("serial", "shapelets")}
    return fits | {"`toolbox.map`, a node and sample": partial(node_seconds, X, y)}


def batches(shape, path):
    return interfaces.batch_measures(load_model(path), _shaped(shape)[0])


def shapelet_fits():
    def fits(train):
        for seed in SEEDS:
            FastShapeletClassifier(random_state=seed).fit(train.X, train.y)

    return {name: measure(fits, load_dataset(name)[0], per=len(SEEDS)) for name in SHAPELET_DATA}
