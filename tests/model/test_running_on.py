"""A fit on overlapping windows runs on, and all that has the recording decides alike."""

import pickle
from dataclasses import replace
from unittest.mock import Mock

import numpy as np
import pandas as pd
import pytest

from evots import EquationClassifier, SerialGPClassifier
from evots.data import read, read_like, streaming
from evots.data.series import as_series
from evots.language import settling
from evots.language.pools import Feature, Pair
from evots.model import Model, running_on, sliding
from evots.model.lead_in import showing_their_start
from evots.model.typed import typed_model
from evots.model.verify import simplified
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


def test_a_dataset_whose_windows_are_not_those_of_its_spans_starts_each_from_rest(table, fitted):
    data = read(table, window=200, step=23)
    for X in (data.X[:10], np.concatenate([data.X, data.X])):
        assert np.array_equal(fitted.transform(replace(data, X=X)), fitted.transform(X))


def test_an_interrupted_stream_asks_for_a_reset(table, fitted, monkeypatch):
    signal, stream = table[["a", "b"]].to_numpy().T, fitted.model_.stream()
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(running_on._Part, "take", Mock(side_effect=KeyboardInterrupt))
        stream.push(signal[:, :300])
    with pytest.raises(RuntimeError, match="call reset"):
        stream.push(signal[:, 300:])
    stream.reset()
    assert stream.push(signal) == fitted.model_.stream().push(signal)


def typed(text, start):
    definition, features = typed_model(text).definition, (Feature("y", "last", start),)
    return Model(settling.running_on(replace(definition, features=features), True))


def test_simplifying_compares_each_form_as_it_runs_on():
    model = typed("y[n] = 0.9*y[n-1] + 2*x[n] - x[n]", start=48)
    x = np.where(np.arange(200) < 25, 1000.0, -0.01)
    data = read(pd.DataFrame({"x": x, "label": 0}), window=50, step=25)
    assert (model.predict(data) != model.predict(data.X)).any()
    simple = model.simplify(data)
    assert simple.definition != model.definition
    assert np.array_equal(simple.predict(data), model.predict(data))


def test_a_simpler_form_runs_on_too():
    """With a name, the repeated part would make feedback that passes through two equations."""
    part = "(y[n-1] + abs(x[n]*x[n-1]) + x[n-2])"
    series = as_series(np.random.default_rng(0).normal(size=(20, 50)))
    simple = simplified(typed(f"y[n] = 0.3*{part} - {part}/7", 20).definition, series, 1, True)
    assert pickle.loads(pickle.dumps(simple)).definition.runs_on


def levels(seed):
    """Classes differ in a level that is far above the noise."""
    rng, ids = np.random.default_rng(seed), np.arange(24).repeat(300)
    x = (ids % 3 + 0.3 * rng.normal(size=24)[ids]) + 1e-4 * rng.normal(size=len(ids))
    return read(pd.DataFrame({"id": ids, "x": x, "label": ids % 3}), window=100, step=50, id="id")


@pytest.mark.parametrize(("scale", "expected"), [(1, {0, 3}), (1e4, set())])
def test_a_filter_shows_its_start_if_the_level_dwarfs_the_movement(scale, expected):
    X = levels(0).X
    X += scale * 1e-4 * np.random.default_rng(0).normal(size=X.shape)
    X[::2, :3] = np.nan
    text = "y[n] = highpass(x[n], 0.05); z[n] = x[n] - x[n-3]; f[m] = frame_mean(abs(y[n]), 7)"
    found = typed_model(text).definition
    features = Feature("y", "deviation", 16), Feature("z", "max", 3, 40), Feature("y", "max")
    features += (Pair("mul", Feature("f", "mean", 3), Feature("z", "deviation", 3)),)
    assert showing_their_start(replace(found, features=features), as_series(X), 1) == expected


def test_a_fit_reads_nothing_from_the_start_of_a_filter():
    data = levels(0)
    clf = EquationClassifier(population_size=64, generations=3, random_state=0).fit(data)
    running, alone = map(clf.pick(-1).transform, (data, data.X))
    assert (np.std(running - alone, axis=0) <= 0.3 * alone.std(axis=0)).all()
