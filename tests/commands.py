"""Running the `evots` command in tests, and small data for it."""

import contextlib
import io
import sys
from typing import NamedTuple
from unittest import mock

import numpy as np

from evots.cli import main

COMMAND = [sys.executable, "-m", "evots"]
SMALL = ["--method", "serial", "--set", "population_size=60", "--set", "generations=4"]


class Outcome(NamedTuple):
    status: int
    out: str
    err: str


def evots(*arguments, stdin=b""):
    """Run the command in this process, where no name can lead to a download."""
    out, err = io.StringIO(), io.StringIO()
    with (
        contextlib.redirect_stdout(out),
        contextlib.redirect_stderr(err),
        mock.patch("sys.stdin", io.TextIOWrapper(io.BytesIO(stdin))),
        mock.patch.dict("os.environ", EVOTS_ARCHIVE_URL="file:///no-archive", EVOTS_DATA=""),
    ):
        try:
            status = main(list(map(str, arguments)))
        except SystemExit as exit:
            status = exit.code
    return Outcome(status, out.getvalue(), err.getvalue())


def succeeds(*arguments, stdin=b""):
    outcome = evots(*arguments, stdin=stdin)
    assert outcome.status == 0, outcome.err
    return outcome.out


def refusal(*arguments, stdin=b""):
    """The one line with which the command fails."""
    status, out, err = evots(*arguments, stdin=stdin)
    assert status in (1, 2)
    assert not out
    assert err.splitlines()[-1].startswith("evots: error: ")
    return err.splitlines()[-1]


def waves(labels, count=24, length=40, seed=0):
    """Noisy sines, with a frequency for each label."""
    random, classes = np.random.default_rng(seed), np.arange(count) % len(labels)
    phases = (0.3 + 1.1 * classes[:, None]) * np.arange(length) + random.uniform(0, 6, (count, 1))
    X = np.sin(phases) + random.normal(0, 0.05, phases.shape)
    return X.round(4), np.array(labels)[classes]


def write_series(path, X, y):
    rows = ("\t".join(map(str, [label, *series])) for label, series in zip(y, X, strict=True))
    path.write_text("\n".join(rows) + "\n", encoding="utf-8")
    return path


def write_recording(path):
    """Two channels: 200 rows of one activity, and then 200 of another."""
    X, _ = waves(["rest", "walk"], count=4, length=200)
    rows = [
        f"{(200 * part + row) / 10},{X[part, row]},{X[part + 2, row]},{label}"
        for part, label in enumerate(["rest", "walk"])
        for row in range(200)
    ]
    path.write_text("\n".join(["time,left,right,activity", *rows]) + "\n")
    return path


def write_problem(folder, top="", settings="population_size = 60\ngenerations = 8"):
    write_series(folder / "train.tsv", *waves([1, 2]))
    write_series(folder / "test.tsv", *waves([1, 2], seed=1))
    path = folder / "problem.toml"
    path.write_text(
        f'data = "train.tsv"\ntest = "test.tsv"\nmethod = "serial"\nruns = 3\n{top}\n'
        f'[settings]\nstop_at = "none"\n{settings}\n'
    )
    return path
