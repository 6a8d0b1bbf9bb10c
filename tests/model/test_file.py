import json
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from evots.data.layout import Layout
from evots.language.definition import Channel
from evots.language.readouts import Leaf, Tree
from evots.model import file
from evots.model.file import dumps, load, loads, save
from tests import example_models as examples
from tests.example_models import relabelled, typed
from tests.random_models import random_definition

LINEAR = examples.pooled(np.random.default_rng(0), 2, (3, 7, 42))
TREE = examples.shapelet_tree(np.random.default_rng(0))


def resigned(model, path, value):
    """The model's file with one value changed, and a checksum that matches."""
    content = place = json.loads(dumps(model))
    *parents, last = [int(key) if key.isdigit() else key for key in path.split(".")]
    for key in parents:
        place = place[key]
    place[last] = value
    return json.dumps(content | {"checksum": file._checksum(json.dumps(content))})


def test_random_models_come_back_equal():
    rng = np.random.default_rng(0)
    for _ in range(200):
        model = random_definition(rng, exact=False)
        assert loads(dumps(model)) == (model, None)


def test_the_extremes_of_a_fit_come_back_equal():
    rng = np.random.default_rng(0)
    for model in (
        examples.odd(rng),
        examples.pooled(rng, 1000, tuple(range(60))),
        examples.shapelet_tree(rng, depth=100),
        examples.shapelet_tree(rng, length=20_000),
        examples.serial(examples.serial_tree(rng, 5000)),
        examples.nested_softsigns(200),
        examples.long_chain(1000),
        replace(TREE, equations=(), features=(), readout=Tree(Leaf((0.5, 0.5)))),
        replace(TREE, channels=(Channel("x", 1e6 + 0.1, -1000), Channel("x", -1e300, 1000))),
    ):
        assert loads(dumps(model))[0] == model


def test_a_file_keeps_its_layout_and_is_compact(tmp_path):
    model, layout = examples.pooled(np.random.default_rng(0)), Layout("recording", "é", window=50)
    save(tmp_path / "m.json", model, layout)
    assert load(tmp_path / "m.json") == (model, layout)
    assert (tmp_path / "m.json").stat().st_size < 20_000
    assert '"y[n] = y[n-1] + x[n]*x[n-3]"' in dumps(typed("y[n-1] + x[n]*x[n-3]"))


@pytest.mark.parametrize(
    "labels", [("01", "1"), (1, "1"), (1.0, 2.5), (False, True), (2**63, -(2**70))]
)
def test_labels_keep_their_type(labels):
    assert repr(loads(dumps(typed("x[n]", labels=labels)))[0].readout.labels) == repr(labels)


def test_numpy_numbers_are_saved_as_plain_ones():
    model = replace(
        relabelled(TREE, tuple(np.array([3, 7]))), channels=(Channel("x", np.float32(0.5)),)
    )
    assert loads(dumps(model))[0] == model
    assert loads(dumps(relabelled(TREE, tuple(np.array(["a", "b"])))))[0] == TREE


def test_the_file_in_the_manual_loads():
    manual = (Path(__file__).parents[2] / "docs" / "model-file.md").read_text(encoding="utf-8")
    text = manual.split("```")[1].removeprefix("json\n")
    assert dumps(*loads(text)) == text


def test_reformatting_is_not_altering():
    text = dumps(TREE)
    for reformatted in (
        text.replace("\n", "\r\n").encode("utf-8-sig"),
        json.dumps(json.loads(text), indent=8, sort_keys=True),
        text.replace("2.0", "2"),
    ):
        assert loads(reformatted)[0] == TREE


def test_no_cut_or_changed_byte_gives_another_model():
    data = dumps(LINEAR, Layout("long", id="id")).encode().rstrip()
    for index in range(len(data)):
        changed = data[:index] + bytes([data[index] ^ 1]) + data[index + 1 :]
        with pytest.raises(ValueError, match="damaged"):
            loads(data[:index])
        try:
            assert loads(changed)[0] == LINEAR  # a 17th digit may not matter
        except ValueError as error:
            assert str(error).isprintable()


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (dumps(TREE).replace("0.75", "0.76"), "altered"),
        ('{"format": 3, "other": [1]}', "newer evots"),
        ("[1, 2]", "not an evots model"),
        (b"\x80\x04\x95", "not an evots model"),
        ("[" * 100_000, "not an evots model"),
        ('{"format": 1, "labels": ' + "[" * 10**6 + "]" * 10**6 + "}", "nested"),
    ],
    ids=range(6),
)
def test_other_content_is_refused(text, message):
    with pytest.raises(ValueError, match=message):
        loads(text)


@pytest.mark.parametrize(
    ("model", "path", "value", "message"),
    [
        (LINEAR, "labels", [3, 7], "do not match the labels"),
        (LINEAR, "labels", [3, 3, 7], "the same"),
        (LINEAR, "channels", [], "needs a label and a channel"),
        (LINEAR, "channels.0.exponent", 5000, "exponent"),
        (LINEAR, "equations.0", "y1[n] = z[n]", "nothing is called z"),
        (LINEAR, "equations", ["y1[n] = y2[n]", "y2[n] = y1[n]"], "depends on itself"),
        (LINEAR, "equations.0", "y1[n] = " + "(" * 999 + "1" + ")" * 999, "nested"),
        (LINEAR, "equations", [f"y{i}[n] = y{i}[n-999999]" for i in range(200)], "past values"),
        (LINEAR, "shapelets", [], "expected a shapelet"),
        (LINEAR, "features.0.signal", "x", "not an equation"),
        (LINEAR, "features.0.pool", "median", "no pool"),
        (LINEAR, "features.0.start", -1, "start"),
        (LINEAR, "features.0.stop", 2**40, "stop"),
        (LINEAR, "features.0.fallback", 1e39, "fallback"),
        (LINEAR, "readout.weights.1", [1.0], "do not match the features"),
        (LINEAR, "readout.biases", [1.0], "do not match the labels"),
        (LINEAR, "readout", {"type": "sign"}, "a sign needs"),
        (LINEAR, "readout", {"type": "vote", "if_positive": [1], "otherwise": [1]}, "a vote needs"),
        (TREE, "readout.nodes.0.feature", 2, "does not exist"),
        (TREE, "readout.nodes.1.shares", [1.0], "a share for each label"),
        (
            TREE,
            "readout.nodes.1",
            {"type": "split", "feature": 0, "threshold": 0},
            "lacks a branch",
        ),
        (TREE, "readout.nodes", [], "one tree"),
    ],
)
def test_an_inconsistent_model_is_refused_whatever_its_checksum(model, path, value, message):
    with pytest.raises(ValueError, match=message):
        loads(resigned(model, path, value))


def test_what_would_not_load_is_not_saved(tmp_path):
    save(tmp_path / "m.json", TREE)
    for model in (
        relabelled(TREE, (float("nan"), 1.0)),
        relabelled(TREE, (object(), 1)),
        relabelled(TREE, (b"a", b"b")),
        examples.shapelet_tree(np.random.default_rng(0), depth=300),
    ):
        with pytest.raises((ValueError, TypeError), match="cannot"):
            save(tmp_path / "m.json", model)
    assert load(tmp_path / "m.json")[0] == TREE


def test_bad_paths_and_huge_files(tmp_path):
    with pytest.raises(FileNotFoundError, match="no model file"):
        load(tmp_path / "missing.json")
    with pytest.raises(ValueError, match="folder"):
        load(tmp_path)
    with (tmp_path / "huge.json").open("wb") as huge:
        huge.truncate(file.MAX_BYTES + 1)
    with pytest.raises(ValueError, match=r"huge\.json .* over 64 MB"):
        load(tmp_path / "huge.json")


def test_loading_imports_nothing_heavy(tmp_path):
    save(tmp_path / "m.json", LINEAR)
    code = "import sys, evots.model.file as f; f.load(sys.argv[1]); print(*sys.modules)"
    modules = subprocess.check_output([sys.executable, "-c", code, tmp_path / "m.json"], text=True)
    assert not {"sympy", "pandas", "sklearn"} & set(modules.split())
