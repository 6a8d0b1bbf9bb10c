import csv
import json
import shutil
import signal
import subprocess
import time
from pathlib import Path

import numpy as np
import pytest

from evots import load_model
from evots.classifiers.control import SearchControl
from evots.data import Dataset
from evots.experiments.problem import Problem
from evots.experiments.results import Results
from evots.experiments.runs import run_problem
from evots.experiments.tables import summary
from tests.commands import (
    COMMAND,
    evots,
    refusal,
    succeeds,
    waves,
    write_problem,
    write_recording,
    write_series,
)

FIXTURE = Path(__file__).parent / "fixtures" / "experiment"
LONGER = "population_size = 150\ngenerations = 40"


def contents(folder):
    """All that a results folder says, but for the timings."""
    runs = [json.loads(path.read_text()) for path in sorted(folder.glob("runs/*.json"))]
    for run in runs:
        del run["result"]["fit_seconds"]
    return runs, [path.read_text() for path in sorted(folder.glob("models/*.json"))]


def with_pack(folder, settings=LONGER):
    succeeds("init", folder / "pack")
    return write_problem(folder, 'primitives = ["pack/primitives.py"]', settings)


def wait_until(condition):
    deadline = time.monotonic() + 300
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.01)


def test_the_folder_holds_each_model_and_a_table(tmp_path):
    out = tmp_path / "out"
    command = ("run", write_problem(tmp_path, "seed = 5"), "--out", out, "--jobs", 1)
    result = json.loads(succeeds(*command, "--json"))
    rows = list(csv.DictReader((out / "runs.csv").read_text().splitlines()))
    assert [run["seed"] for run in result["runs"]] == [5, 6, 7]
    for run, row in zip(result["runs"], rows, strict=True):
        path = out / "models" / f"00{run['run']}.json"
        accuracy = load_model(path).score(*waves([1, 2], seed=1))
        assert accuracy == run["test_accuracy"] == float(row["test_accuracy"])
        assert (row["recommended"] == "True") == (str(path) == result["recommended"])
    assert "numba" in json.loads((out / "experiment.json").read_text())["versions"]
    assert len((out / "convergence.csv").read_text().splitlines()) == 1 + 8
    assert "percentile 90" in succeeds(*command)


def test_finished_runs_are_kept_and_more_can_be_added(tmp_path):
    problem, out = write_problem(tmp_path), tmp_path / "out"
    run_problem(problem, out, runs=2)
    first = (out / "models" / "001.json").stat().st_ino
    run_problem(problem, out)
    assert len(run_problem(problem, out, runs=1).runs) == 1
    assert (out / "models" / "001.json").stat().st_ino == first
    assert len((out / "runs.csv").read_text().splitlines()) == 1 + 3
    assert contents(out) == contents(run_problem(problem, tmp_path / "whole").results.folder)


def test_other_results_are_never_overwritten(tmp_path):
    problem, out = write_problem(tmp_path), tmp_path / "out"
    run_problem(problem, out, runs=1)
    before = contents(out)
    assert "holds other files" in refusal("run", problem, "--out", tmp_path)
    write_series(tmp_path / "train.tsv", *waves([1, 2], seed=9))
    assert "training data" in refusal("run", problem, "--out", out)
    write_problem(tmp_path, settings="population_size = 60\ngenerations = 9")
    assert "generations = 8, not 9" in refusal("run", problem, "--out", out)
    assert contents(out) == before


def test_a_bad_setting_does_not_claim_the_folder(tmp_path):
    problem = write_problem(tmp_path, settings="mutation = 7")
    assert "mutation" in refusal("run", problem, "--out", tmp_path / "out", "--jobs", 1)
    assert len(run_problem(write_problem(tmp_path), tmp_path / "out", runs=1).runs) == 1


def test_without_test_data_some_series_are_held_out(tmp_path):
    problem = write_problem(tmp_path)
    problem.write_text('data = "train.tsv"\nmethod = "shapelets"\nruns = 1')
    assert "6 series are held out" in run_problem(problem, tmp_path / "out").notes[-1]


def test_a_rare_class_is_weighed_up_and_its_recall_shown(tmp_path):
    data = [Dataset(*waves(["ok"] * 11 + ["fault"], 36, seed=seed)) for seed in (0, 1)]
    experiment = run_problem(Problem("", method="shapelets", runs=2), tmp_path, data=data)
    settings = json.loads((tmp_path / "experiment.json").read_text())["settings"]
    assert settings["class_weight"] == "balanced"
    assert "weighed equally" in experiment.notes[0]
    text = " ".join(" ".join(summary(experiment)).split())
    assert "Always guessing the commonest class gives 91.7%" in text
    assert "by balanced training accuracy" in text
    decided = load_model(experiment.model_path).predict(data[1].X)
    recalls = [np.mean(decided[data[1].y == label] == label) for label in ("fault", "ok")]
    assert f"fault 3 3 {recalls[0]:.1%} ok 33 33 {recalls[1]:.1%}" in text
    rows = csv.DictReader((tmp_path / "runs.csv").read_text().splitlines())
    (best,) = (row for row in rows if row["recommended"] == "True")
    assert float(best["balanced_accuracy"]) == pytest.approx(np.mean(recalls))


def test_pooled_equations_have_curves_but_no_population_mean(tmp_path):
    problem = write_problem(tmp_path)
    problem.write_text('data = "train.tsv"\nruns = 1\n[settings]\nn_equations = 3\ngenerations = 2')
    out = succeeds("run", problem, "--out", tmp_path / "out")
    assert ("percentile 50" in out, "Wilcoxon" in out) == (True, False)


def test_a_run_cut_by_ctrl_c_is_not_finished_and_resumes(tmp_path, monkeypatch):
    problem, out, reports = write_problem(tmp_path), tmp_path / "out", []

    def report(*_):
        reports.append(None)
        if len(reports) == 13:  # the second run's fourth generation
            signal.raise_signal(signal.SIGINT)

    monkeypatch.setattr(SearchControl, "report", report)
    status, _, err = evots("run", problem, "--out", out, "--jobs", 1)
    assert (status, "1 of 3 runs" in err) == (130, True)
    assert [run.run for run in Results(out).finished()] == [1]
    assert (out / "checkpoints" / "002.json").exists()
    run_problem(problem, out)
    assert contents(out) == contents(run_problem(problem, tmp_path / "whole").results.folder)
    assert not any((out / "checkpoints").iterdir())


def test_killed_worker_processes_resume_to_the_same_results(tmp_path):
    problem, out = with_pack(tmp_path), tmp_path / "out"
    command = [*COMMAND, "run", problem, "--runs", "6", "--out", out, "--jobs", "2"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        wait_until(lambda: any(out.glob("runs/*.json")) or process.poll() is not None)
        process.kill()
        process.communicate(timeout=60)  # the pipes close only when the workers have gone too
    assert Results(out).finished()
    run_problem(problem, out, runs=6)
    run_problem(problem, tmp_path / "whole", runs=6)
    assert contents(out) == contents(tmp_path / "whole")


def test_a_cluster_gives_the_local_results_though_a_worker_is_killed(tmp_path, monkeypatch):
    distributed = pytest.importorskip("distributed")
    problem, out, add = with_pack(tmp_path), tmp_path / "out", Results.add
    run_problem(problem, tmp_path / "local", runs=6)
    cluster = distributed.LocalCluster(
        n_workers=0, host="127.0.0.1", dashboard_address="127.0.0.1:0"
    )
    address = cluster.scheduler_address
    command = [COMMAND[0], "-m", "dask", "worker", address, "--no-nanny", "--nthreads", "1"]
    command += ["--host", "127.0.0.1", "--dashboard-address", "127.0.0.1:0", "--no-dashboard"]
    workers = [subprocess.Popen(command, stderr=subprocess.DEVNULL) for _ in range(2)]

    def add_and_kill(*arguments):
        workers[0].kill()
        add(*arguments)

    monkeypatch.setattr(Results, "add", add_and_kill)
    try:
        cluster.wait_for_workers(2, timeout=300)
        succeeds("run", problem, "--runs", 6, "--out", out, "--scheduler", address)
        assert workers[0].wait() != 0
    finally:
        for worker in workers:
            worker.kill()
            worker.wait()
        cluster.close()
    assert contents(out) == contents(tmp_path / "local")


def test_format_1_is_still_read_and_written(tmp_path):
    out = shutil.copytree(FIXTURE, tmp_path / "out")
    (out / "runs.csv").unlink()
    first = run_problem(write_problem(tmp_path), out, runs=1).runs[0]
    assert (first.seed, len(first.best)) == (0, 8)
    assert (out / "runs.csv").read_text() == (FIXTURE / "runs.csv").read_text()
    assert load_model(out / "models" / "001.json").classes_.tolist() == [1, 2]


def test_a_setting_that_is_newer_than_the_folder_had_its_default(tmp_path):
    out = shutil.copytree(FIXTURE, tmp_path / "out")
    problem = write_problem(tmp_path)
    problem.write_text(problem.read_text() + "constants = true")
    assert "constants = False, not True" in refusal("run", problem, "--out", out)


def test_a_folder_of_release_0_1_keeps_its_split_and_a_new_one_gets_none(tmp_path):
    write_recording(tmp_path / "log.csv")
    problem, out = tmp_path / "problem.toml", tmp_path / "out"
    problem.write_text('data = "log.csv"\nmethod = "shapelets"\n[table]\nwindow = 20\nstep = 10')
    assert "cannot be told apart" in refusal("run", problem, "--out", out)
    out.mkdir()
    shutil.copy(FIXTURE.with_name("recording-experiment.json"), out / "experiment.json")
    assert "may flatter" in succeeds("run", problem, "--out", out, "--runs", 1)


@pytest.mark.parametrize(("text", "cause"), [('{"format": 2}', "upgrade"), ('{"form', "damaged")])
def test_a_newer_or_damaged_run_is_refused(tmp_path, text, cause):
    out = shutil.copytree(FIXTURE, tmp_path / "out")
    (out / "runs" / "001.json").write_text(text)
    assert cause in refusal("run", write_problem(tmp_path), "--out", out)
