"""Format 2 is frozen: these models must always load whole, and give the same answers.

Never write the fixtures again. A change that breaks them needs a new format number.
"""

import json
from pathlib import Path

import numpy as np
import pytest

from evots import load_model
from evots.data import read_like
from evots.data.series import as_series
from evots.model.integers import fixed_labels
from tests.commands import succeeds

FIXTURES = Path(__file__).parent / "fixtures" / "format-2"
# It has a gap, a knock and, at its end, dead sensors.
RECORDING = FIXTURES / "recording.csv"
# What each model is there for, as its file spells it.
KINDS = {
    "sign": ['"type": "sign"'],
    "vote": ['"type": "vote"'],
    "tree": ['"type": "tree"', '"shapelets"'],
    "linear": ['"type": "linear"', "echo(", '"second"', '"guard"', '"front"', '"names"'],
    "slow": ["[m]", '"ranges"', '"stride"'],
    "detector": ['"events"', '"runs_on": true'],
    "runs-on": ['"runs_on": true', "pass("],
}


def stored(name):
    return json.loads((FIXTURES / f"{name}.json").read_text(encoding="utf-8"))


def answers(path):
    model = load_model(path)
    lines = [line.split("\t") for line in succeeds("predict", path, RECORDING).splitlines()]
    layout = model.layout.replace(is_whole=False)
    windows = read_like(RECORDING, layout, model.channel_names)
    found = {
        "printed": [[label, span.split(": ")[-1]] for label, span, *_ in lines],
        "features": model.transform(windows).tolist(),
        "scores": (scores := model.scores(windows)).tolist(),
        "probabilities": model.definition.readout.probabilities(scores).tolist(),
    }
    if model.definition.ranges:
        found["integer_classes"] = fixed_labels(model.definition, as_series(windows.X)).tolist()
    return found


@pytest.mark.parametrize("kind", KINDS)
def test_a_stored_model_gives_its_stored_answers(kind):
    found, expected = answers(FIXTURES / f"{kind}.json"), stored(f"{kind}-expected")
    assert found.pop("printed") == expected.pop("printed")
    assert found.keys() == expected.keys()
    for name, values in expected.items():
        np.testing.assert_allclose(found[name], values, atol=1e-4, rtol=1e-5, err_msg=name)


@pytest.mark.parametrize("kind", KINDS)
def test_saving_a_stored_model_keeps_every_field(kind, tmp_path):
    load_model(FIXTURES / f"{kind}.json").save(tmp_path / "again.json")
    text, before = (tmp_path / "again.json").read_text(encoding="utf-8"), stored(kind)
    assert before["format"] == 2
    assert [word for word in KINDS[kind] if word not in text] == []
    assert json.loads(text) | {"format": 2, "checksum": before["checksum"]} == before
