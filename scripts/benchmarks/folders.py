"""Reading a folder of many small files, against a plain loop over each format's library."""

import json
import tempfile
import time
from pathlib import Path

import numpy as np
from pyarrow import csv
from scipy.io import loadmat, savemat, wavfile

from benchmarks.common import print_head, print_row
from evots import read

SENSORS = [{"name": name, "units": "g"} for name in "xyz"]


def _write_csv(path, rows):
    np.savetxt(path, rows, "%.3f", ",", header="x,y,z", comments="")


def _write_json(path, rows):
    payload = {"interval_ms": 10, "sensors": SENSORS, "values": rows.round(3).tolist()}
    path.write_text(json.dumps({"payload": payload}))


# For each suffix, what writes 100 rows of 3 channels, and the library's reader.
FORMATS = {
    "csv": (_write_csv, lambda path: np.array(csv.read_csv(path).to_batches()[0].to_tensor())),
    "txt": (lambda path, rows: np.savetxt(path, rows, "%.3f"), np.loadtxt),
    "wav": (
        lambda path, rows: wavfile.write(path, 8000, (1000 * rows).astype(np.int16)),
        lambda path: wavfile.read(path)[1],
    ),
    "npy": (np.save, np.load),
    "mat": (lambda path, rows: savemat(path, {"acc": rows}), lambda path: loadmat(path)["acc"]),
    "json": (
        _write_json,
        lambda path: np.array(json.loads(path.read_bytes())["payload"]["values"]),
    ),
}


def _plain_loop(folder, reader):
    paths = sorted(folder.glob("*/*"))
    X = np.array([reader(path).T for path in paths], dtype=np.float64)
    return X, np.array([path.parent.name for path in paths])


def _cpu_seconds(function, *args):
    began = time.process_time()
    function(*args)
    return time.process_time() - began


def many_files(count=10_000, *suffixes):
    """CPU seconds to read a folder of 10,000 small files, and the ratio to a plain loop."""
    print_head("Format", "evots, s", "Plain loop, s", "Ratio")
    rng = np.random.default_rng(0)
    for suffix in suffixes or FORMATS:
        write, reader = FORMATS[suffix]
        with tempfile.TemporaryDirectory() as name:
            folder = Path(name)
            for number in range(int(count)):
                path = folder / f"class{number % 10}" / f"{number:06}.{suffix}"
                path.parent.mkdir(exist_ok=True)
                write(path, rng.normal(size=(100, 3)))
            assert np.array_equal(read(folder).X, _plain_loop(folder, reader)[0])
            turns = [
                (_cpu_seconds(read, folder), _cpu_seconds(_plain_loop, folder, reader))
                for _ in range(2)
            ]
        ours, plain = np.min(turns, axis=0)
        print_row(suffix, f"{ours:.2f}", f"{plain:.2f}", f"{ours / plain:.2f}")
