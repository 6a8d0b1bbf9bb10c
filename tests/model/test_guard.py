"""Input that a model cannot judge gets no class, in every form of the model."""

import pickle
from dataclasses import replace

import numpy as np
import pytest

from evots import EquationClassifier, SerialGPClassifier, load_model
from evots.data.series import as_series
from evots.language.guard import lean_guard
from evots.model import Model
from evots.model.guarding import guarded
from tests.commands import succeeds
from tests.exported import load_c, load_python

NAMES = ["shake", "amps"]


def pump(count, seed):
    """The class is in both channels, so that a model reads both."""
    rng, y = np.random.default_rng(seed), np.arange(count) % 3
    X = rng.normal(size=(count, 2, 100)) * [[0.4], [0.1]] + [[0], [4]]
    X[y == 1, 0] += np.sin(1.4 * np.arange(100))
    X[y == 2, 1] += 0.3
    return X, y


@pytest.fixture(scope="module")
def clf():
    template = EquationClassifier(4, population_size=32, generations=3, random_state=0)
    return template.fit(*pump(90, 0), channel_names=NAMES, rate=100, units=["g", "A"])


def spoilt(channel, where, change):
    series = pump(3, 1)[0][0]
    series[channel, where] = change(series[channel, where])
    return series


FAULTS = {
    "empty": (spoilt(0, np.s_[:], lambda x: np.nan), "'shake' lacks 100 of 100"),
    "mostly missing": (spoilt(1, np.s_[10:80], lambda x: np.nan), "'amps' lacks 70 of 100"),
    "all empty": (np.full((2, 100), np.nan), "'shake' lacks 100 of 100"),
    "dead": (spoilt(0, np.s_[:], lambda x: 0), "'shake' stays at 0"),
    "stuck": (spoilt(1, np.s_[5:], lambda x: x[0]), "'amps' hardly moves"),
    "larger unit": (spoilt(1, np.s_[:], lambda x: 1000 * x), r" A in training: another unit"),
    "smaller unit": (spoilt(0, np.s_[:], lambda x: x / 100), "'shake' hardly moves"),
    "g for m/s2": (spoilt(0, np.s_[:], lambda x: x / 9.81), "'shake' hardly moves"),
    "sentinel": (spoilt(0, np.s_[40], lambda x: -9999), "'shake' runs from -9999"),
    "short": (pump(3, 1)[0][0, :, :20], "only 20 sample"),
}


@pytest.mark.parametrize("fault", FAULTS)
def test_a_fault_gets_no_class_and_a_reason(clf, fault):
    series, reason = FAULTS[fault]
    good = list(pump(6, 2)[0])
    *fine, bad = clf.decide([*good, series])
    assert [(d.label, d.reason) for d in fine] == [(label, None) for label in [0, 1, 2] * 2]
    assert bad.label is None and reason in bad.reason
    assert pickle.loads(pickle.dumps(bad)).reason == bad.reason
    stream = clf.model_.stream()
    stream.push(series)
    assert stream.predict() is None and stream.decide().reason == bad.reason
    assert clf.model_.stream(series.shape[1]).push(series)[0].reason == bad.reason
    for method in (clf.predict, clf.predict_proba, clf.transform, clf.model_.predict):
        with pytest.warns(UserWarning, match="1 of 7 series cannot be judged. Series 6"):
            assert len(method([*good, series])) == 7
        with pytest.raises(ValueError, match="2 of 3 series cannot be judged"):
            method([good[0], series, series])


def test_the_file_and_the_exports_keep_the_guard(clf, tmp_path):
    clf.model_.save(tmp_path / "m.json")
    model = load_model(tmp_path / "m.json")
    assert model.definition == clf.model_.definition
    assert (model.rate, model.units) == (100, ("g", "A"))
    python, (c_model,) = load_python(model.definition), load_c([model.definition], tmp_path)
    for series, _ in FAULTS.values():
        assert python.classify(series) is None and c_model.outputs(series)[2] == -1
    for series, label in zip(*pump(6, 2), strict=True):
        assert python.classify(series) == c_model.outputs(series)[2] == label


def test_the_command_prints_a_question_mark_and_the_reason(clf, tmp_path):
    clf.model_.save(tmp_path / "m.json")
    signal = np.hstack([pump(3, 2)[0][1], FAULTS["sentinel"][0]])
    lines = "".join(f"{a},{b}\n" for a, b in signal.T).encode()
    first, second = succeeds(
        "stream", tmp_path / "m.json", "--window", 100, stdin=lines
    ).splitlines()
    assert first == "1\trows 1-100"
    assert second.startswith("?\trows 101-200\t'shake' runs from -9999")


@pytest.mark.parametrize("gain", [0.3, 3])
def test_a_quieter_or_louder_source_is_judged(clf, gain):
    X = pump(60, 3)[0]
    X[:, 0] *= gain
    assert (clf.model_.decide_index(X) >= 0).all()


def test_what_is_usual_in_training_is_no_fault_but_a_rare_fault_there_still_is():
    X, y = pump(300, 0)
    X, y = X[:, :1], y == 1
    X[0, 0, 7] = -9999
    template = SerialGPClassifier(population_size=50, generations=2, random_state=0)
    flat, garbled = np.zeros((1, 100)), X[0]
    assert template.fit(X, y).model_.decide_index([flat, garbled]).tolist() == [-1, -1]
    X[~y] = 0
    assert template.fit(X, y).model_.decide_index([flat]).tolist() != [-1]


def test_a_decision_still_unpacks_as_three(clf):
    start, stop, label = clf.decide(pump(3, 2)[0])[1]
    assert (start, stop, label) == (0, 100, 1)


def test_a_lean_guard_looks_less_often_and_still_finds_a_dead_sensor(clf):
    (X, y), definition = pump(90, 0), clf.model_.definition
    channels = tuple(replace(channel, guard=lean_guard(100)) for channel in definition.channels)
    model = Model(guarded(replace(definition, channels=channels), as_series(X), y))
    assert [channel.guard.stride for channel in model.definition.channels] == [4, 4]
    assert (model.decide_index(pump(300, 5)[0]) >= 0).all()
    faults = [series for name, (series, _) in FAULTS.items() if name != "g for m/s2"]
    assert (model.decide_index(faults) == -1).all()
