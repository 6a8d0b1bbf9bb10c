"""Format 1 is frozen: these files must always load, and give the same labels and, to within
rounding, the same scores.

Never write the fixtures again. A change that breaks them needs a new format number.
"""

import json
from pathlib import Path

import numpy as np
import pytest

from evots import load_model
from tests.commands import succeeds

FIXTURES = Path(__file__).parent / "fixtures"
KINDS = ["sign", "vote", "linear", "tree"]


def stored(name):
    return json.loads((FIXTURES / f"{name}.json").read_text(encoding="utf-8"))


@pytest.mark.parametrize("kind", KINDS)
def test_a_stored_model_keeps_its_scores_and_labels(kind):
    assert (stored(kind)["format"], stored(kind)["readout"]["type"]) == (1, kind)
    model, expected = load_model(FIXTURES / f"{kind}.json"), stored(f"{kind}-expected")
    X = [np.array(series, float) for series in expected["series"]]  # null is a gap
    np.testing.assert_allclose(model.transform(X), expected["features"], atol=1e-4, rtol=1e-6)
    np.testing.assert_allclose(model.scores(X), expected["scores"], atol=1e-4, rtol=1e-6)
    assert model.predict(X).tolist() == expected["labels"]


@pytest.mark.parametrize("kind", KINDS)
def test_saving_a_stored_model_loses_nothing(kind, tmp_path):
    model = load_model(FIXTURES / f"{kind}.json")
    model.save(tmp_path / "again.json")
    again = load_model(tmp_path / "again.json")
    assert (again.definition, again.layout) == (model.definition, model.layout)


def test_a_stored_layout_still_finds_the_columns_windows_and_gaps_of_a_recording():
    printed = succeeds("predict", FIXTURES / "linear.json", FIXTURES / "recording.csv")
    assert printed.splitlines() == stored("linear-expected")["recording"]
