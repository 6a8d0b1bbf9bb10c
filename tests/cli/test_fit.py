import json
import re
import signal
import subprocess
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import balanced_accuracy_score, recall_score

from evots import SerialGPClassifier, load_model
from evots.classifiers.control import SearchControl
from evots.experiments.methods import make_classifier
from tests.commands import (
    COMMAND,
    SMALL,
    evots,
    refusal,
    succeeds,
    waves,
    write_recording,
    write_series,
)

# Positive for the faster of `waves`.
EQUATION = "y[n] = y[n-1] - x[n]*x[n-2]"


@pytest.fixture
def train(tmp_path):
    return write_series(tmp_path / "train.tsv", *waves([1, 2]))


@pytest.fixture
def fits(monkeypatch):
    """The series and the time limit of each serial fit."""
    seen, fit = [], SerialGPClassifier.fit

    def spy(self, data):
        seen.append((data, self.time_limit))
        return fit(self, data)

    monkeypatch.setattr(SerialGPClassifier, "fit", spy)
    return seen


def test_help_imports_nothing_heavy():
    command = [COMMAND[0], "-X", "importtime", *COMMAND[1:], "--help"]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    assert "predict" in done.stdout
    assert not any(name in done.stderr for name in ("numba", "sklearn", "numpy"))


def test_json_gives_the_saved_models_accuracies(train, tmp_path):
    X, y = waves([1, 2], seed=1)
    test, path = write_series(tmp_path / "test.tsv", X, y), tmp_path / "m.json"
    result = json.loads(succeeds("fit", train, "--test", test, *SMALL, "-o", path, "--json"))
    assert result["test_accuracy"] == load_model(path).score(X, y)
    assert result["train_accuracy"] == load_model(path).score(*waves([1, 2]))
    assert result["estimated_accuracy"] is None
    assert result["fit_seconds"] > 0


def test_a_name_brings_its_test_set():
    out = succeeds("fit", "psd-1", *SMALL)
    assert all(words in out for words in ("y[n] =", "Training accuracy", "Test accuracy"))


def test_the_default_method_fits_on_one_screen(tmp_path):
    data = write_series(tmp_path / "d.tsv", *waves(["a", "b", "c"], count=30))
    out = succeeds("fit", data, "--set", "n_equations=12", "--jobs", 1)
    assert len(out.splitlines()) <= 40
    assert "Sizes found" in out


def test_the_estimate_is_from_unseen_series_and_the_model_from_all(train, fits):
    assert "on 6 series held out" in succeeds("fit", train, *SMALL, "--time-limit", 100)
    (part, first_limit), (whole, second_limit) = fits
    assert (len(part), len(whole)) == (18, 24)
    assert first_limit <= 40 < second_limit <= 100


def test_a_recording_is_scored_on_its_later_parts(tmp_path, fits):
    X, y = waves(["rest", "walk"], count=8, length=50)
    recording = tmp_path / "r.csv"
    pd.DataFrame({"x": X.ravel(), "label": y.repeat(50)}).to_csv(recording, index=False)
    out = succeeds("fit", recording, "--window", 20, "--step", 5, *SMALL, "--json")
    assert json.loads(out)["split"] == "on later parts of the same recordings"
    assert [data.spans.stops.max() for data, _ in fits] == [300, 400]


@pytest.mark.parametrize(
    ("labels", "said"),
    [("ab", "1 of the 3 stretch(es) labelled 'a'"), ("abc", "3 of the 9 labelled stretches")],
)
def test_stretches_without_a_window_are_named_beside_the_accuracy(tmp_path, labels, said):
    y = np.repeat(list(labels * 3), np.repeat([40, 5, 40], len(labels)))
    recording = tmp_path / "r.csv"
    pd.DataFrame({"x": np.sin(np.arange(len(y))), "label": y}).to_csv(recording, index=False)
    assert said in succeeds("fit", recording, "--window", 20, *SMALL)


def test_one_stretch_a_class_gets_no_estimate(tmp_path):
    command = ("fit", write_recording(tmp_path / "r.csv"), "--window", 20, *SMALL)
    out, result = succeeds(*command), json.loads(succeeds(*command, "--json"))
    assert ("cannot be told apart" in out, "recall" in out) == (True, False)
    assert {result[key] for key in ("estimated_accuracy", "balanced_accuracy", "split")} == {None}


def test_the_figures_by_class_are_those_of_scikit_learn(tmp_path):
    X = np.random.default_rng(0).normal(size=(40, 12)).round(3)
    y, decided = np.array(["ok"] * 31 + ["fault"] * 9), np.where(X[:, -1] > 0, "ok", "fault")
    command = ("fit", write_series(tmp_path / "d.tsv", X, y), "--equation", "x[n]")
    result, out = json.loads(succeeds(*command, "--json")), succeeds(*command)
    recalls = dict(zip(["fault", "ok"], recall_score(y, decided, average=None), strict=True))
    assert result["recall"] == pytest.approx(recalls)
    assert result["balanced_accuracy"] == pytest.approx(balanced_accuracy_score(y, decided))
    assert result["class_counts"] == {"fault": 9, "ok": 31}
    assert (result["equations"], result["features"], result["commonest_share"]) == (1, 1, 0.775)
    assert re.search(rf"fault +9 +9 +{recalls['fault']:.1%}", out)
    assert "77.5%  by always guessing the commonest class, ok" in out


@pytest.mark.parametrize(
    ("method", "name", "plain", "weighed"),
    [
        ("equations", "class_weight", None, "balanced"),
        ("serial", "fitness", "hits", "balanced_accuracy"),
        ("shapelets", "class_weight", None, "balanced"),
    ],
)
def test_a_rare_class_is_weighed_up_unless_the_user_says_not(
    tmp_path, monkeypatch, method, name, plain, weighed
):
    seen, search = [], (kind := type(make_classifier(method, {})))._search

    def spy(self, *arguments):
        seen.append(getattr(self, name))
        return search(self, *arguments)

    monkeypatch.setattr(kind, "_search", spy)
    X, y = waves([1] * 10 + [2], count=34, length=16)
    for count, options in [(34, []), (33, []), (34, ["--set", f"{name}={plain}"])]:
        data = write_series(tmp_path / "d.tsv", X[:count], y[:count])
        out = succeeds(
            "fit", data, "--test", data, "--method", method, "--time-limit", 0.01, *options
        )
        assert ("weighed equally" in out) == (seen[-1] == weighed)
    assert seen == [weighed, plain, plain]


def test_the_test_accuracy_is_what_predict_achieves(train, tmp_path):
    X, y = waves([1, 2], seed=1)
    X[:6] *= 1000
    y[0] = 3  # no class is not the right answer for a class that training lacks
    test, path = write_series(tmp_path / "test.tsv", X, y), tmp_path / "m.json"
    _, out, err = evots("fit", train, "--test", test, *SMALL, "-o", path, "--json")
    labels = [line.split("\t")[0] for line in succeeds("predict", path, test).splitlines()]
    assert json.loads(out)["test_accuracy"] == np.mean(labels == y.astype(str))
    assert "6 of 24 got no class" in err


def test_a_class_that_cannot_be_held_out_is_named(tmp_path):
    data = write_series(tmp_path / "d.tsv", *waves(["a", "b"] * 4 + ["once"], count=9))
    assert "The figures leave out 'once'" in succeeds("fit", data, *SMALL)


def test_copies_in_the_test_set_are_counted(train):
    assert "24 are copies" in succeeds("fit", train, "--test", train, "--equation", EQUATION)


@pytest.mark.parametrize("count", [26, 200])
def test_many_classes_fit_on_one_screen(tmp_path, count):
    labels = [f"a rather long name of class {number}" for number in range(count)]
    data = write_series(tmp_path / "d.tsv", *waves(labels, count=2 * count, length=12))
    lines = succeeds("fit", data, "--set", "n_equations=2", "--set", "generations=0").splitlines()
    table = [line for line in lines if " | " in line]
    assert (len(lines) <= 36, max(map(len, table)) <= 100) == (True, True)
    assert "".join(table).count("%") == 26 or "... and 176 more classes" in "".join(lines)


def test_it_says_when_no_estimate_is_possible(tmp_path):
    data = write_series(tmp_path / "two.tsv", *waves([1, 2], count=2))
    assert "No estimate" in succeeds("fit", data, *SMALL)


@pytest.mark.parametrize(
    ("in_training", "in_test"), [(["7", "x"], "7"), (["07", "08"], "7"), (["07", "08"], "7.0")]
)
def test_test_labels_are_compared_by_meaning(tmp_path, in_training, in_test):
    X, y = waves(in_training)
    data = write_series(tmp_path / "a.tsv", X, y)
    test = write_series(tmp_path / "b.tsv", X[::2], [in_test] * 12)
    out = succeeds("fit", data, "--test", test, "--equation", EQUATION, "--json")
    assert json.loads(out)["test_accuracy"] == 1


def test_a_test_set_of_other_classes_is_refused(train, tmp_path):
    test = write_series(tmp_path / "test.tsv", *waves([3, 4]))
    assert "none of the classes" in refusal("fit", train, "--test", test, *SMALL)


def test_a_typed_equation_is_scored_unscaled(tmp_path):
    X, y = waves([1, 2])
    data, path = write_series(tmp_path / "d.tsv", X * 1000, y), tmp_path / "m.json"
    succeeds("fit", data, "--equation", "x[n] - 500", "-o", path)
    assert np.array_equal(load_model(path).predict(X * 1000), 1 + (X[:, -1] > 0.5))


def test_a_typed_equation_has_primitives_and_the_datas_rate_units_and_range(tmp_path):
    pack, path = Path(__file__).parents[2] / "primitives/nonlinearities.py", tmp_path / "m.json"
    X, y = waves([1, 2])
    np.savez(train := tmp_path / "d.npz", X=X, y=y, rate=50, units=["g"])
    options = ("--primitives", pack, "-o", path)
    out = succeeds("fit", train, "--equation", "softsign(lowpass(x[n], 5 Hz))", *options)
    assert "y[n] = softsign(lowpass(x[n], 5 Hz))" in out
    model = load_model(path)
    assert (model.rate, model.units) == (50, ("g",))
    assert all(decision.label for decision in model.decide(X))
    assert "another unit" in model.decide(1000 * X)[0].reason


@pytest.mark.parametrize("interrupted_fit", [1, 2])
def test_ctrl_c_saves_the_best_model_so_far(train, tmp_path, monkeypatch, fits, interrupted_fit):
    def report(*_):
        if len(fits) == interrupted_fit:
            signal.raise_signal(signal.SIGINT)

    monkeypatch.setattr(SearchControl, "report", report)
    status, out, _ = evots("fit", train, *SMALL, "--set", "stop_at=none", "-o", tmp_path / "m.json")
    assert (status, len(fits)) == (130, interrupted_fit)
    assert "An interrupt ended the search" in out
    assert load_model(tmp_path / "m.json").classes_.tolist() == [1, 2]


def test_a_checkpoint_covers_the_estimate_too(train, tmp_path):
    command = ("fit", train, *SMALL, "--checkpoint", tmp_path / "c.json")
    assert succeeds(*command).splitlines()[1:] == succeeds(*command).splitlines()[1:]
    assert "random_state=0" in refusal(*command, "--seed", 1)


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["--method", "serial", "--set", "generation=3"], "write generations"),
        (["--method", "shapelets", "--set", "generations=3"], "serial"),
        (["--set", "generations"], "NAME=VALUE"),
        ([*SMALL, "--set", "mutation=0.9"], "sum to"),
        ([*SMALL, "--set", "generations=many"], "whole number"),
        (["--tim-limit", "3"], "write --time-limit"),
        (["--time-limit", "nan"], "seconds"),
        (["--jobs", "0"], "cores"),
        (["--test", "missing.tsv", *SMALL], "missing.tsv"),
        (["--primitives", "missing.py"], "no primitive pack"),
        (["--equation", "x[n] +"], "line 1"),
        (["--equation", "x[n]", "--method", "serial"], "leave out --method"),
    ],
)
def test_bad_arguments_get_one_line(train, arguments, cause):
    assert cause.lower() in refusal("fit", train, *arguments).lower()


def test_a_broken_pack_is_named_with_its_line(train, tmp_path):
    pack = tmp_path / "pack.py"
    pack.write_text("import evots\n@evots.primitive\ndef f(a):\n    return b\n")
    assert "pack.py, line 4: NameError" in refusal("fit", train, "--primitives", pack)


def test_the_output_is_checked_before_the_search(train, tmp_path, fits):
    before, link = train.read_bytes(), tmp_path / "link.json"
    link.symlink_to(train)
    other = write_series(tmp_path / "other.tsv", *waves([1, 2]))
    causes = {
        train: "would be lost",
        link: "would be lost",
        other: "would be lost",
        tmp_path: "is a folder",
        tmp_path / "no" / "m.json": "create the folder",
    }
    for output, cause in causes.items():
        assert cause in refusal("fit", train, *SMALL, "-o", output)
    assert not fits
    assert train.read_bytes() == other.read_bytes() == before


@pytest.mark.parametrize("has_test", [False, True])
def test_unseen_stretches_are_told_once_and_beside_the_accuracy(tmp_path, has_test):
    labels = np.repeat(list("abababab"), [60, 60, 60, 8, 60, 60, 60, 60])
    frame = pd.DataFrame({"x": np.sin(np.arange(len(labels))), "label": labels})
    frame.to_csv(log := tmp_path / "log.csv", index=False)
    frame[20:].to_csv(test := tmp_path / "test.csv", index=False)
    _, out, err = evots("fit", log, "--window", 20, *SMALL, *["--test", test] * has_test)
    (note,) = [line for line in out.splitlines() if "No window stands for 1 of" in line]
    assert note not in err and ("Test data: Cut" in err) == has_test


def test_a_budget_is_kept_and_shown():
    quick = ["fit", "psd-3", "--set", "generations=3", "--set", "population_size=16"]
    cost = json.loads(succeeds(*quick, "--target", "avr", "--flash", "3kB", "--json"))["cost"]
    assert cost["target"] == "avr" and 1500 < cost["flash"] <= 3000
