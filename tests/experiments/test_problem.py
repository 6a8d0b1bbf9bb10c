import inspect
import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from evots import read
from evots.experiments.methods import make_classifier
from evots.experiments.problem import Table, load_problem, load_problem_data
from tests.commands import refusal, succeeds, write_problem

ROOT = Path(__file__).parents[2]


@pytest.mark.parametrize("path", sorted(ROOT.glob("problems/*.toml")), ids=lambda path: path.stem)
def test_shipped_problems_are_valid(path):
    problem = load_problem(path)
    parameters = make_classifier(problem.method, problem.settings).get_params()
    assert problem.settings.items() <= parameters.items()
    assert problem.origin or problem.data.startswith("psd-")


@pytest.mark.parametrize(
    ("top", "settings", "cause"),
    [
        ("sead = 1", "", "write seed"),
        ("window = 5", "", "under [table]"),
        ("[published]\nmeen = 3", "", "write mean"),
        ("", "populaton_size = 3", "write population_size"),
        ("", "random_state = 3", "set seed"),
        ("", "noise = 3", "move it above"),
        ('seed = "one"', "", "`seed`"),
        ("seed = ", "", "line 5"),
    ],
)
def test_mistakes_are_named(tmp_path, top, settings, cause):
    assert cause in refusal("run", write_problem(tmp_path, top, settings), "--out", tmp_path / "o")
    assert not (tmp_path / "o").exists()


def test_missing_data_says_where_it_comes_from(tmp_path):
    assert "BCI Competition II" in refusal("run", ROOT / "problems/eeg.toml", "--out", tmp_path)


def test_noise_is_the_same_each_time(tmp_path):
    clean = load_problem_data(load_problem(write_problem(tmp_path)))
    problem = load_problem(write_problem(tmp_path, "noise = 0.01"))
    for plain, noisy, again in zip(clean, *map(load_problem_data, [problem] * 2), strict=True):
        assert np.std(noisy.X - plain.X) == pytest.approx(0.01, rel=0.1)
        assert np.array_equal(noisy.X, again.X)


def test_the_template_runs_and_is_never_overwritten(tmp_path):
    succeeds("init", tmp_path / "new")
    problem = tmp_path / "new" / "problem.toml"
    assert "My problem" in succeeds("run", problem, "--runs", 1, "--out", tmp_path / "out")
    problem.write_text("mine")
    assert "exists already" in refusal("init", tmp_path / "new")
    assert problem.read_text() == "mine"


@pytest.mark.parametrize(
    ("script", "published"),
    [
        (["psd.py"], "88.08"),
        pytest.param(
            ["shapelet_cases.py", "--cases", "ecg-five-days"],
            "99.40",
            marks=pytest.mark.skipif(not os.environ.get("EVOTS_DATA"), reason="needs EVOTS_DATA"),
        ),
    ],
)
def test_a_script_prints_the_papers_figures_beside_ours(tmp_path, script, published):
    command = [sys.executable, ROOT / "scripts" / script[0], *script[1:], "--runs", "1"]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=True)
    assert published in done.stdout


def test_a_table_takes_every_option_of_read():
    assert set(Table.__struct_fields__) == set(inspect.signature(read).parameters) - {"source"}
