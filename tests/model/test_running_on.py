"""A fit on overlapping windows runs on, and all that has the recording decides alike."""

import numpy as np
import pandas as pd
import pytest

from evots import EquationClassifier, SerialGPClassifier
from evots.data import read, read_like, streaming
from evots.model import running_on, sliding
from tests.commands import succeeds
from tests.export.test_c_push import pushed

SMALL = {"population_size": 16, "generations": 3, "random_state": 0}


@pytest.fixture(scope="module")
def table():
    rng, labels = np.random.default_rng(0), np.tile(np.repeat(["low", "high"], 400), 3)
    wave = np.sin(np.where(labels == "low", 0.8, 1.0) * np.arange(len(labels)))
    noise = rng.normal(size=(2, len(labels)))
    return pd.DataFrame({"a": wave + noise[0], "b": 5 + noise[1], "label": labels}).round(3)


@pytest.fixture(scope="module")
def fitted(table):
    return EquationClassifier(**SMALL).fit(read(table, window=200, step=23))


def test_only_overlapping_windows_give_a_model_that_runs_on(table, fitted):
    assert all(fitted.pick(row).model_.definition.runs_on for row in range(len(fitted.front_)))
    apart, overlapping = (read(table, window=200, step=step) for step in (200, 50))
    assert not EquationClassifier(**SMALL).fit(apart).model_.definition.runs_on
    assert not SerialGPClassifier(**SMALL).fit(overlapping).model_.definition.runs_on


def test_a_dataset_a_stream_the_commands_and_c_agree(table, fitted, tmp_path, monkeypatch):
    monkeypatch.setattr(sliding, "_JOINED", 500)
    monkeypatch.setattr(running_on, "_BATCH", 300)
    monkeypatch.setattr(streaming, "_BATCH_VALUES", 2000)
    model, new = fitted.pick(-1).model_, table.drop(columns="label")
    new.iloc[3::7], new.iloc[900:1100], new.iloc[1500] = np.nan, 5, -9999
    signal, data = new.to_numpy().T, read_like(new, model.layout, model.channel_names)
    decided, stream = model.decide(data), model.stream()
    assert {one.label for one in decided} == {"low", "high", None}
    assert [one for part in np.array_split(signal, 150, 1) for one in stream.push(part)] == decided
    assert stream.scores().tobytes() == model.scores(data)[-1].tobytes()
    assert [one.decision for one in model.explain(data)] == decided

    order = np.random.default_rng(0).permutation(len(data))
    assert np.array_equal(model.scores(data.take(order)), model.scores(data)[order])

    expected = zip((one.stop for one in decided), model.decide_index(data).tolist(), strict=True)
    assert pushed(model.export("c"), signal, tmp_path) == list(expected)

    model.save(path := tmp_path / "m.json")
    new.to_csv(file := tmp_path / "new.csv", index=False, na_rep="nan")
    printed = succeeds("predict", path, file)
    assert [line.split("\t")[0] for line in printed.splitlines()] == [
        one.label or "?" for one in decided
    ]
    assert succeeds("stream", path, stdin=file.read_bytes()) == printed


def test_windows_without_their_past_get_nearly_the_same_labels(table, fitted):
    model, data = fitted.pick(-1).model_, read(table, window=200, step=23)
    assert not np.array_equal(model.transform(data), model.transform(data.X))
    assert np.mean(model.predict(data) == model.predict(data.X)) > 0.97


def test_a_window_that_was_edited_is_judged_as_it_is(table, fitted):
    data = read(table, window=200, step=23)
    data.X[4, :, 100] = -9999
    assert [at for at, one in enumerate(fitted.decide(data)) if one.reason] == [4]
