"""Frames, Datasets and arrays in other layouts are read rightly, or refused."""

import os
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone

from evots import (
    EquationClassifier,
    SerialGPClassifier,
    deap_toolbox,
    load_dataset,
    load_model,
    read,
)
from evots.data import Dataset
from evots.data.phases import at_any_phase
from evots.data.series import as_series
from evots.model.inputs import as_chunk
from tests.commands import succeeds, waves, write_recording

QUICK = EquationClassifier(4, population_size=32, generations=3, random_state=0)
X, Y = waves(["a", "b"])
TWO = np.stack([X, 3 * X[::-1] + 1], axis=1)


def fitted(*data, **facts):
    return clone(QUICK).fit(*data, **facts)


@pytest.mark.parametrize("names", [[f"t{n}" for n in range(40)], list(range(40))])
def test_a_frames_columns_are_matched_by_name(names):
    frame = pd.DataFrame(X, columns=names)
    clf, shuffled = fitted(frame, Y), frame[sorted(names, key=str)]
    assert np.array_equal(clf.transform(shuffled), clf.transform(X))
    assert np.array_equal(clf.model_.scores(shuffled), clf.model_.scores(X))
    if isinstance(names[0], str):
        assert clf.feature_names_in_.tolist() == names
        with pytest.raises(ValueError, match=r"lacks the column.*t7"):
            clf.predict(frame.drop(columns="t7"))
        assert not hasattr(clf.fit(X, Y), "feature_names_in_")


def as_multi_index(X):
    index = pd.MultiIndex.from_product([range(len(X), 0, -1), range(X.shape[2])])
    return pd.DataFrame(X.transpose(0, 2, 1).reshape(-1, 2), index, ["left", "right"])


@pytest.mark.parametrize(
    "form",
    [
        as_multi_index,
        lambda X: [pd.DataFrame(one.T, columns=["left", "right"]) for one in X],
        lambda X: pd.DataFrame([list(map(pd.Series, one)) for one in X], columns=["left", "right"]),
    ],
)
def test_sktimes_frames_are_read(form):
    clf, data = fitted(form(TWO), Y), form(TWO)
    assert (
        clf.model_.definition == fitted(TWO, Y, channel_names=["left", "right"]).model_.definition
    )
    columns = ["right", "left"]
    swapped = [one[columns] for one in data] if isinstance(data, list) else data[columns]
    assert np.array_equal(clf.transform(swapped), clf.transform(TWO))


def test_time_before_channels_is_refused():
    smooth = np.random.default_rng(0).normal(size=(24, 50, 30)).cumsum(axis=1)
    for keras in (X[:, :, None], TWO.transpose(0, 2, 1), list(TWO.transpose(0, 2, 1)), smooth):
        for fit in (fitted, deap_toolbox):
            with pytest.raises(ValueError, match=r"X.transpose\(0, 2, 1\)"):
                fit(keras, Y)
    assert fitted(smooth.transpose(0, 2, 1), Y).n_features_in_ == 50
    assert fitted(smooth, Y, channel_names=[f"c{n}" for n in range(50)]).n_features_in_ == 30


def test_a_table_of_many_channels_has_plain_axes_but_an_npz_may_not(tmp_path):
    frame = pd.DataFrame(np.random.default_rng(0).normal(size=(240, 24))).rename(
        columns=lambda n: f"x{n + 1}"
    )
    data = read(frame.assign(label=np.arange(240) // 60 % 2), window=12)
    assert len(fitted(data).model_.channel_names) == 24
    np.savez(tmp_path / "keras.npz", X=TWO.transpose(0, 2, 1), y=Y)
    with pytest.raises(ValueError, match="transpose"):
        read(tmp_path / "keras.npz")


def test_a_dataset_is_matched_by_name_rate_and_unit():
    data = Dataset(TWO, Y, ("left", "right"), rate=50, units=("g", "A"))
    clf = fitted(data)
    swapped = Dataset(TWO[:, ::-1], Y, ("right", "left"), rate=50.4, units=("A", ""))
    assert np.array_equal(clf.transform(swapped), clf.transform(TWO))
    for change, cause in [
        ({"rate": 100}, "100 Hz.* 50 Hz"),
        ({"units": ("g", "mA")}, "'right' is in 'mA'"),
        ({"channel_names": ("right", "up")}, "no channel 'left'"),
    ]:
        with pytest.raises(ValueError, match=cause):
            clf.decide(replace(data, **change))


@pytest.mark.parametrize(
    "fact", [{"rate": 0}, {"rate": "50"}, {"units": ["g"] * 2}, {"groups": [1]}]
)
def test_bad_facts_are_named(fact):
    with pytest.raises(ValueError, match=f"^{next(iter(fact))} "):
        fitted(X, Y, **fact)


def test_a_model_of_a_recording_keeps_its_window(tmp_path):
    path = write_recording(tmp_path / "log.csv")
    fitted(read(path, window=50)).model_.save(tmp_path / "m.json")
    assert load_model(tmp_path / "m.json").stream().window == 50
    lines = succeeds("predict", tmp_path / "m.json", path).splitlines()
    assert [line.split("\t")[0] for line in lines] == ["rest"] * 4 + ["walk"] * 4


def test_a_checkpoint_of_windows_as_they_were_cut_resumes_on_them(tmp_path):
    data = read(write_recording(tmp_path / "log.csv"), window=50)
    clf = SerialGPClassifier(population_size=30, generations=2, checkpoint=tmp_path / "c.json")
    began = clone(clf).fit(data.X, data.y, channel_names=data.channel_names)
    assert clf.fit(data).model_.definition.equations == began.model_.definition.equations


def cycles(count, seed):
    """A pulse once a window, which is wider in one class."""
    rng, n = np.random.default_rng(seed), np.arange(count * 50)
    is_wide = n // 500 % 2 == 1
    x = (n % 50 < np.where(is_wide, 16, 8)) + rng.normal(0, 0.1, len(n))
    return pd.DataFrame({"x": x, "label": np.where(is_wide, "wide", "narrow")})


def test_a_model_of_a_recording_does_not_need_windows_to_start_in_phase():
    clf = fitted(read(cycles(60, 0), window=50))
    for shift in (0, 11, 23, 41):
        new = read(cycles(60, 1)[lambda rows: rows.index % 500 >= shift], window=50)  # noqa: B023
        assert clf.score(new, new.y) > 0.95


@pytest.mark.parametrize("step", [7, 20, 33])
def test_windows_at_any_phase_are_true_stretches_of_one_label(step):
    frame = pd.DataFrame({"x": np.arange(900.0), "label": np.arange(900) // 130 % 2})
    data = read(frame, window=20, step=step, channels="x", time="none")
    data = data.take(np.random.default_rng(0).permutation(len(data))[:-5])
    windows, sources = at_any_phase(as_series(data.X), data.spans, data.y)
    for window, source in zip(windows, sources, strict=True):
        assert (np.diff(window) == 1).all() and np.isin(window, data.X).all()
        assert (window // 130 % 2 == data.y[source]).all()


def test_probabilities_of_noise_are_unsure():
    rng = np.random.default_rng(0)
    noise, y = rng.normal(size=(400, 40)), np.arange(400) % 2
    clf = EquationClassifier(16, population_size=32, generations=4, random_state=0)
    assert clf.fit(noise[:200], y[:200]).predict_proba(noise[200:]).max(axis=1).mean() < 0.65


@pytest.mark.skipif(not os.environ.get("EVOTS_DATA"), reason="needs EVOTS_DATA")
@pytest.mark.parametrize(
    ("name", "least"), [("GunPoint", 0.97), ("ItalyPowerDemand", 0.94), ("FacesUCR", 0.9)]
)
def test_the_default_classifier_stays_accurate_and_calibrated_on_real_data(name, least):
    train, test = load_dataset(name)
    clf = EquationClassifier(random_state=0).fit(train)
    assert (accuracy := clf.score(test, test.y)) >= least
    assert clf.predict_proba(test).max(axis=1).mean() == pytest.approx(accuracy, abs=0.05)


def test_a_pushed_frame_may_name_its_units():
    frame = pd.DataFrame({"t": [0, 1, 2], "right [A]": [4, 5, 6], "left (g)": [1, 2, 3]})
    names = ("left", "right")
    assert as_chunk(frame, names, ("g", "A")).tolist() == [[1, 2, 3], [4, 5, 6]]
    assert as_chunk(frame.iloc[0], names).tolist() == [[1], [4]]
    assert as_chunk(pd.DataFrame({"b": [2], "a": [1]}), ("a (g)", "b (g)")).tolist() == [[1], [2]]
    with pytest.raises(ValueError, match="'left' in 'g', but it is in 'mg'"):
        as_chunk(frame, names, ("mg", "A"))


def test_frames_to_predict_may_name_their_units(tmp_path):
    path = write_recording(tmp_path / "log.csv")
    clf = fitted(read(path, window=20, units="g"))
    frame = pd.read_csv(path).rename(columns={"left": "left (g)", "right": "right (g)"})
    assert np.array_equal(clf.transform(frame), clf.transform(pd.read_csv(path)))
    with pytest.raises(ValueError, match="'left' is in 'mg'"):
        clf.predict([pd.DataFrame(TWO[0].T, columns=["left (mg)", "right (g)"])])


def test_units_given_to_fit_replace_those_that_were_read(tmp_path):
    path = write_recording(tmp_path / "log.csv")
    clf = fitted(read(path, window=20, units="g"), units=["mg", "mg"])
    assert len(clf.predict(pd.read_csv(path).rename(columns={"left": "left (mg)"}))) == 20
    with pytest.raises(ValueError, match="'left' in 'g', but it is in 'mg'"):
        clf.predict(pd.read_csv(path).rename(columns={"left": "left (g)"}))


def test_a_stream_refuses_a_frame_in_another_unit():
    X, y = np.random.default_rng(0).normal(size=(20, 30)), np.arange(20) % 2
    quick = EquationClassifier(2, population_size=8, generations=0)
    stream = quick.fit(X, y, channel_names=["acc"], units=["g"]).model_.stream()
    stream.push(pd.DataFrame({"acc (g)": X[0]}))
    with pytest.raises(ValueError, match="mg"):
        stream.push(pd.DataFrame({"acc (mg)": X[0]}))
