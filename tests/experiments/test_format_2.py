"""Checkpoints and results of release 0.2 must always open whole, and go on.

Never write the fixtures again. A change that breaks them needs a new format number.
"""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest

from evots import EquationClassifier, SerialGPClassifier, load_model
from evots.classifiers.control import SearchControl
from evots.experiments.runs import run_problem
from tests.commands import succeeds, write_series
from tests.experiments.test_checkpoint import echo

FIXTURES = Path(__file__).parent / "fixtures" / "format-2"
GENERATIONS = 6
SEARCHES = {
    "serial": (SerialGPClassifier, {"stop_at": None, "constants": True, "max_depth": 4}),
    "equations": (EquationClassifier, {"n_equations": 1, "budget": {"instructions": 200}}),
}


def data(first=0):
    """Sums of eighths, which every machine works out alike. One class has a ripple."""
    y = np.arange(16) % 2
    noise = np.arange(first, first + 16 * 20).reshape(16, 20) ** 3 % 101 % 17 - 8
    return (noise + 9 * y[:, None] * (np.arange(20) % 4 - 1.5)) / 8, y


def fitted(method, checkpoint):
    kind, own = SEARCHES[method]
    shared = {"population_size": 4, "generations": GENERATIONS, "primitives": [echo]}
    return kind(checkpoint=checkpoint, random_state=0, **shared, **own).fit(*data())


def progress(clf):
    return {"trees": list(map(str, clf.trees_)), "logbook": [dict(row) for row in clf.logbook_]}


@pytest.mark.parametrize("method", SEARCHES)
def test_a_stored_search_is_where_it_stopped_and_goes_on(method, tmp_path, monkeypatch):
    path = shutil.copy(FIXTURES / f"{method}.json", tmp_path)
    expected = json.loads((FIXTURES / f"{method}-expected.json").read_text())
    assert json.loads(Path(path).read_text())["format"] == 2
    with monkeypatch.context() as patch:
        patch.setattr(SearchControl, "should_stop", lambda _: True)
        assert progress(fitted(method, path)) == expected
    logbook = progress(fitted(method, path))["logbook"]
    assert logbook[: len(expected["logbook"])] == expected["logbook"]
    assert len(logbook) >= GENERATIONS > len(expected["logbook"])


def test_stored_results_keep_their_figures_and_take_another_run(tmp_path):
    shutil.copytree(FIXTURES, tmp_path, dirs_exist_ok=True)
    write_series(tmp_path / "train.tsv", *data())
    test = write_series(tmp_path / "test.tsv", *data(1000))
    problem, out = tmp_path / "problem.toml", tmp_path / "experiment"
    tables = {path: path.read_text() for path in out.glob("*.csv")}
    for path in tables:
        path.unlink()

    (run,) = run_problem(problem, out, runs=1).runs
    assert len(tables) == 2 and {path: path.read_text() for path in tables} == tables
    assert load_model(out / "models" / "001.json").score(*data(1000)) == run.test_accuracy
    succeeds("report", out, test, "-o", tmp_path / "report.html")
    assert run_problem(problem, out, runs=2).runs[0] == run
