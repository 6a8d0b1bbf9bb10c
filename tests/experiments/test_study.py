import csv
import itertools
import json
import shutil
import signal
import subprocess
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats

from evots import SerialGPClassifier
from evots.experiments.diagram import diagram_text, plot_critical_difference
from evots.experiments.problem import load_problem
from evots.experiments.ranking import holm, rank
from evots.experiments.results import Results
from evots.experiments.runs import run_problem
from evots.experiments.study import run_study
from evots.experiments.study_tables import summary
from tests.commands import evots, refusal, succeeds, waves, write_problem, write_series

ROOT = Path(__file__).parents[2]
TWO = '[variants.plain]\n[variants.lexicase]\nselection = "lexicase"'
PACK = """import numpy as np

def signs(outputs):
    return outputs > 0

def misses(outputs, labels):
    return np.mean(signs(outputs) != labels)
"""


def noisy_waves(seed):
    X, y = waves([1, 2], seed=seed)
    return (X + np.random.default_rng(seed).normal(0, 0.3, X.shape)).round(3), y


def write_study(folder, variants=TWO, count=2, top="runs = 2"):
    for index in range(count):
        (folder / f"d{index}").mkdir(exist_ok=True)
        for part, seed in (("TRAIN", index), ("TEST", 100 + index)):
            write_series(folder / f"d{index}" / f"d{index}_{part}.tsv", *noisy_waves(seed))
    path = folder / "study.toml"
    path.write_text(
        f'datasets = {[f"d{index}" for index in range(count)]}\nmethod = "serial"\n{top}\n'
        f"[settings]\npopulation_size = 20\ngenerations = 2\n{variants}",
        encoding="utf-8",
    )
    return path


def rows(path):
    return list(csv.DictReader(path.read_text(encoding="utf-8").splitlines()))


def models(folder):
    return {str(p.relative_to(folder)): p.read_text() for p in folder.glob("*/*/models/*")}


def test_the_statistics_equal_scipys_on_the_same_table(tmp_path):
    (tmp_path / "pack.py").write_text(PACK)
    variants = f'{TWO}\n[variants.worst]\nfitness = "pack.py:misses"'
    out, names = tmp_path / "out", ["plain", "lexicase", "worst"]
    text = succeeds("run", write_study(tmp_path, variants, 7), "--out", out, "--jobs", 1)
    runs = np.reshape([float(row["test_accuracy"]) for row in rows(out / "runs.csv")], (7, 3, 2))
    table = np.reshape([float(row["mean"]) for row in rows(out / "means.csv")], (7, 3))
    assert table == pytest.approx(runs.mean(axis=2))
    deviations = [float(row["sd"]) for row in rows(out / "means.csv")]
    assert deviations == pytest.approx(runs.std(axis=2, ddof=1).ravel())
    ranks = {row["variant"]: float(row["mean_rank"]) for row in rows(out / "ranks.csv")}
    assert [ranks[name] for name in names] == list(stats.rankdata(-table, axis=1).mean(axis=0))
    assert list(ranks)[-1] == "worst"
    tests = rows(out / "tests.csv")
    assert len(tests) == 3
    for row in tests:
        first, second = (table[:, names.index(row[side])] for side in ("first", "second"))
        assert float(row["p_value"]) == stats.wilcoxon(first, second).pvalue
        assert int(row["wins"]) == np.sum(first > second)
    assert [float(r["holm_p_value"]) for r in tests] == holm([float(r["p_value"]) for r in tests])
    assert f"{100 * table[3, 1]:.2f} ±" in text
    assert text.startswith((out / "summary.txt").read_text(encoding="utf-8"))
    assert (out / "critical-difference.pdf").read_bytes().startswith(b"%PDF")


@settings(deadline=None, derandomize=True)
@given(st.lists(st.floats(0, 1), max_size=8), st.floats(0.001, 0.9))
def test_holm_rejects_what_the_stepwise_procedure_does(p_values, level):
    steps = enumerate(sorted(p_values))
    rejected = [
        p for _, p in itertools.takewhile(lambda s: s[1] * (len(p_values) - s[0]) < level, steps)
    ]
    assert sorted(p for p, q in zip(p_values, holm(p_values), strict=True) if q < level) == rejected


def test_a_variant_against_itself_with_other_seeds_is_not_significant(tmp_path):
    path = write_study(tmp_path, "[variants.one]\n[variants.other]\nseed = 1000", 8)
    study = run_study(path, tmp_path / "out")
    assert study.values("d0", "other", "seed") == [1000, 1001]
    assert not np.array_equal(*study.table.T)
    assert not study.ranking.pairs[0].significant and study.ranking.cliques


def test_a_variants_seed_leaves_the_data_and_the_split_alone(tmp_path):
    write_series(tmp_path / "all.tsv", *waves([1, 2]))
    path = tmp_path / "s.toml"
    path.write_text(
        'data = "all.tsv"\nnoise = 0.1\nmethod = "shapelets"\nruns = 2\nmeasure = "nodes"\n'
        "[variants.a]\n[variants.b]\nseed = 7\n[variants.c]\nmethod = 'serial'\ngenerations = 1"
    )
    study = run_study(path, tmp_path / "out")
    assert np.array_equal(*(study.experiments["all", name].test.X for name in "ab"))
    assert study.table.shape == (2, 3)
    smallest = study.variants[study.table.mean(axis=0).argmin()]
    assert next(iter(study.ranking.ranks)) == smallest
    assert "No difference can be significant with fewer than 7 runs." in summary(study)


def test_bars_join_the_neighbours_that_do_not_differ():
    # d always beats a, and c is above both as often as it is below.
    table = np.array([[0, 99, c, 1, -99] for c in np.linspace(-8, 9, 30)])
    ranking = rank(list("abcde"), table)
    alike = {pair[:2] for pair in ranking.pairs if not pair.significant}
    assert alike == {("d", "c"), ("c", "a")}
    assert ranking.cliques == [["d", "c"], ["c", "a"]]
    assert [line.count("|") for line in diagram_text(ranking)] == [0, 1, 2, 1, 0]
    (axes,) = plot_critical_difference(ranking).axes
    assert sum(line.get_linewidth() > 2 for line in axes.lines) == 2


def test_it_resumes_and_takes_a_new_variant_but_not_a_changed_one(tmp_path, monkeypatch):
    path, out, add = write_study(tmp_path), tmp_path / "out", Results.add

    def add_and_stop(results, run, model):
        add(results, run, model)
        if run.run == 2:
            signal.raise_signal(signal.SIGINT)

    with monkeypatch.context() as patch:
        patch.setattr(Results, "add", add_and_stop)
        status, _, err = evots("run", path, "--out", out, "--jobs", 1)
    assert status == 130 and "of 8 runs are in" in err
    write_study(tmp_path, f"{TWO}\n[variants.new.settings]\nconstants = true")
    status, printed, err = evots("run", path, "--out", out, "--jobs", 1, "--json")
    assert "5 of 12 runs are finished already" in err and len(json.loads(printed)["runs"]) == 12
    assert models(out) == models(run_study(path, tmp_path / "whole").folder)
    write_study(tmp_path, f"{TWO}\nmutation = 0")
    assert "mutation = 0.1, not 0" in refusal("run", path, "--out", out)
    assert "holds other files" in refusal("run", write_problem(tmp_path), "--out", out)
    assert "DATASET/VARIANT" in refusal("report", out, "psd-1")
    assert "holds other files" in refusal("run", path, "--out", tmp_path / "d0")


def test_a_function_is_known_by_the_code_that_it_can_reach(tmp_path):
    path = write_study(tmp_path, '[variants.own]\nfitness = "pack.py:misses"', 1)
    command, pack = ("run", path, "--out", tmp_path / "out", "--jobs", 1), tmp_path / "pack.py"
    pack.write_text(PACK.replace("> 0", "> zero"))
    assert f"{pack}, line 4: NameError" in refusal(*command)
    pack.write_text(PACK)
    succeeds(*command)
    pack.write_text(f"# A comment\nimport math\n{PACK}\ndef another(): pass")
    assert "2 of 2 runs are finished" in evots(*command).err
    pack.write_text(PACK.replace("> 0", "< 0"))
    assert "holds results with fitness = misses (" in refusal(*command)


OPERATORS = """import random
from pathlib import Path

from deap import gp

def shrink(tree):
    Path(__file__).with_name("ran").touch()
    return gp.mutShrink(tree) if random.random() < 0.5 else (tree,)

def with_shrink(toolbox):
    toolbox.register("mutate", shrink)
"""


def test_a_variant_may_customise_the_default_search(tmp_path):
    (tmp_path / "operators.py").write_text(OPERATORS)
    variants = '[variants.usual]\n[variants.shrinking]\ncustomise = "operators.py:with_shrink"'
    path, out = write_study(tmp_path, f"n_equations = 3\n{variants}", 1, "runs = 1"), tmp_path / "o"
    path.write_text(path.read_text().replace('"serial"', '"equations"'))
    succeeds("run", path, "--out", out, "--jobs", 1)
    assert {row["variant"] for row in rows(out / "ranks.csv")} == {"usual", "shrinking"}
    assert (tmp_path / "ran").exists() and len(set(models(out).values())) == 2
    (tmp_path / "operators.py").write_text(OPERATORS.replace("0.5", "0.6"))
    assert "customise = with_shrink (" in refusal("run", path, "--out", out)


def test_variants_may_be_of_any_method_and_share_what_they_can(tmp_path):
    succeeds("init", tmp_path)
    variants = (
        "[variants.serial]\n[variants.bare]\nprimitives = []\n"
        '[variants.tree]\nmethod = "shapelets"\n'
        '[variants.pooled]\nmethod = "equations"\nn_equations = 2'
    )
    path = write_study(tmp_path, variants, 1, 'runs = 1\nprimitives = ["primitives.py"]')
    study = run_study(path, tmp_path / "out")
    stored = {name: study.experiments["d0", name].results.settings() for name in study.variants}
    assert [one.get("generations") for one in stored.values()] == [2, 2, None, 2]
    assert ["softsign" in one["primitives"] for one in stored.values()] == [1, 0, 0, 1]


def test_a_dataset_may_be_files_with_a_name_and_a_table_of_its_own(tmp_path):
    write_problem(tmp_path)
    path = tmp_path / "s.toml"
    path.write_text(
        'method = "shapelets"\nruns = 1\n[table]\nrate = 10\nunits = "g"\n'
        '[[datasets]]\ndata = "train.tsv"\ntest = "test.tsv"\n'
        '[[datasets]]\nname = "fast"\ndata = "train.tsv"\ntable = {rate = 99}'
    )
    study = run_study(path, tmp_path / "out")
    found = {
        key: (e.train.rate, *e.train.units, len(e.test)) for key, e in study.experiments.items()
    }
    assert found == {("train", "shapelets"): (10, "g", 24), ("fast", "shapelets"): (99, "g", 6)}
    assert "Wilcoxon" not in succeeds("run", path, "--out", tmp_path / "out")


def test_a_cluster_gives_the_local_results(tmp_path):
    distributed = pytest.importorskip("distributed")
    (tmp_path / "pack.py").write_text(PACK)
    path = write_study(tmp_path, f'{TWO}\nfitness = "pack.py:misses"')
    with distributed.LocalCluster(
        n_workers=1, threads_per_worker=1, processes=False, protocol="tcp", host="127.0.0.1",
        dashboard_address="127.0.0.1:0",
    ) as cluster:  # fmt: skip
        run_study(path, tmp_path / "out", scheduler=cluster.scheduler_address)
    assert models(tmp_path / "out") == models(run_study(path, tmp_path / "local").folder) != {}


def test_names_stay_text(tmp_path):
    names = ["=1+1", "../up", "[ε] 5% & $x_1$ \\end", "*a,b", "five", "six"]
    variants = "".join(f"[variants.'{name}']\n" for name in names)
    path, out = write_study(tmp_path, variants, 1, "runs = 1"), tmp_path / "out"
    succeeds("run", path, "--out", out, "--jobs", 1)
    assert [row["variant"] for row in rows(out / "means.csv")] == ["'=1+1", *names[1:]]
    assert len(models(out)) == len(names)
    if not shutil.which("pdflatex"):
        pytest.skip("needs pdflatex")
    command = ["pdflatex", "-halt-on-error", "-no-shell-escape", "summary.tex"]
    subprocess.run(command, cwd=out, check=True, capture_output=True, stdin=subprocess.DEVNULL)


@pytest.mark.parametrize(
    ("variants", "top", "cause"),
    [
        ("[variants.a]\nselecton = 1", "", "a: The method serial has no setting 'selecton'"),
        ("generatons = 1\n[variants.a]", "", "write generations"),
        ("[variants.a]\nruns = 3", "", "runs does not belong in [variants.a]"),
        ("[variants.a]\nmethod = 'cereal'", "", "write serial"),
        ("[variants.a]\nfitness = 'nowhere.py:f'", "", "no file"),
        ("[variants.a]\n[variants.A]", "", "would share the folder"),
        ("[variants]\na = 1", "", "variants"),
        ("", 'data = "d0"', "with datasets, put each"),
        ("", 'measure = "speed"', "measure"),
        ("[published]\nmean = 3", "", "single problem"),
        (TWO, "runs = 30000", "limit is 100,000"),
    ],
)
def test_mistakes_are_named_before_any_folder_is_made(tmp_path, variants, top, cause):
    path = write_study(tmp_path, variants, top=top)
    assert cause in refusal("run", path, "--out", tmp_path / "out")
    assert not (tmp_path / "out").exists()


def test_a_bad_value_names_its_variant_and_can_be_put_right(tmp_path):
    path, out = write_study(tmp_path, f"{TWO}\nmutation = 7"), tmp_path / "out"
    assert "d0, lexicase: mutation must be" in refusal("run", path, "--out", out, "--jobs", 1)
    assert len(run_study(write_study(tmp_path), out).experiments) == 4
    with pytest.raises(ValueError, match="run_study"):
        run_problem(path, out)


def test_several_files_each_get_a_folder_and_all_are_read_first(tmp_path):
    files, out = [write_problem(tmp_path), write_study(tmp_path)], tmp_path / "out"
    assert "no problem file" in refusal("run", *files, tmp_path / "typo.toml", "--out", out)
    assert "one name" in refusal("run", *files, tmp_path / "d0" / "Study.toml", "--out", out)
    assert not out.exists()
    lines = succeeds("run", *files, "--out", out, "--runs", 1, "--jobs", 1, "--json").splitlines()
    assert [json.loads(one)["folder"] for one in lines] == [str(out / f.stem) for f in files]
    assert len(Results(out / "problem").finished()) == 1 and len(models(out / "study")) == 4


@pytest.mark.parametrize("name", ["lexicase", "prune-and-plant"])
def test_the_shipped_studies_set_the_defaults_against_another_way(name):
    problem, defaults = (
        load_problem(ROOT / f"problems/{name}.toml"),
        SerialGPClassifier().get_params(),
    )
    usual, other = (variant.settings for variant in problem.variants.values())
    assert usual.items() <= defaults.items() and usual.keys() == other.keys() and usual != other
    assert len(problem.datasets) >= 8 and problem.runs == 20
