from dataclasses import replace

import numpy as np
import pytest
from scipy import signal

from evots.data import Dataset, read
from evots.experiments import plots
from evots.experiments.diagnosis import sketches, sources
from evots.experiments.diagnosis.examined import Examined
from evots.experiments.diagnosis.filters import filters_of
from evots.experiments.diagnosis.findings import suspects
from evots.experiments.diagnosis.spectra import Spectra, spectrum
from evots.experiments.report import report
from evots.language.definition import Channel
from evots.language.expression import channel
from evots.language.pools import Feature
from evots.language.readouts import Linear
from evots.model import Model
from evots.model.typed import typed_model
from tests.commands import waves, write_recording
from tests.pages import Page, in_chromium

RATE = 100


def ring_model():
    """Worn is much vibration at 20 Hz."""
    typed = typed_model("e[n] = bandpass(x[n], 20 Hz, width=4 Hz)", rate=RATE).definition
    readout = Linear((0.2,), (5,), ((1,),), (0,), labels=("sound", "worn"))
    channels, features = (Channel("x", unit="g"),), (Feature("e", "deviation"),)
    return Model(replace(typed, channels=channels, features=features, readout=readout))


def trials():
    """Three people, each with two files of each class, of ten series."""
    numbers, times = np.arange(120) // 10, np.arange(RATE) / RATE
    y, people = np.array(["sound", "worn"])[numbers % 2], np.array(["a", "b", "c"])[numbers // 4]
    X = np.random.default_rng(0).normal(0, 0.1, (120, RATE)) + np.sin(2 * np.pi * 3 * times)
    X += 0.5 * np.outer(y == "worn", np.sin(2 * np.pi * 20 * times))
    files = np.array([f"<b>{number}.csv" for number in numbers])
    return Dataset(X, y, groups=people, files=files, rate=RATE)


def suspects_in(data):
    found = Examined(ring_model(), data, data.y)
    return suspects(found, found, sources.sources_of(data))


def test_a_faulty_file_is_named_first_with_its_fault():
    data = trials()
    data.X[70:80] *= 0.25
    text = Page(report(ring_model(), data)).text
    assert "File <b>7.csv has 10 of the 10 mistakes, in 8.3% of the series" in text
    assert "x has 0.25 times the standard deviation. Check the sensor." in text
    assert "recall taken for worn 60 10 83.3% sound (10) sound 60 0" in text
    assert "commonest mistake b 40 10 75.0% 10 of 20 worn taken for sound a 40 0" in text
    assert "commonest mistake <b>7.csv 10 10 0.0%" in text
    assert "worn, taken for sound <b>7.csv, group b, series" in text
    assert text.index("By class") < text.index("By file") < text.index("Typical worn")
    assert [one.noun for one in suspects_in(data)] == ["file"]
    assert "no other mistake" in text
    assert "lowest recall" not in text


def test_the_top_says_where_the_spectra_differ():
    page = Page(report(ring_model(), trials()))
    assert "1 channel at 100 Hz, in series of 1 s." in page.text
    assert "most clearly in x, from 19 to 21 Hz. At 20 Hz, worn has" in page.text
    assert {"sound", "worn"} <= set(page.pictures["The classes' spectra"])


@pytest.mark.parametrize("count", [2, 16, 40, 120])
def test_spectra_that_differ_by_chance_are_not_remarked_on(count):
    y = np.resize(["sound", "worn"], count)
    for seed in range(10):
        X = np.random.default_rng(seed).normal(0, 0.3, (count, 500))
        assert Spectra(Examined(ring_model(), X, y), channel(0)).contrast() is None


def test_a_feature_whose_weight_opposes_its_values_is_said_to_correct_others():
    definition = ring_model().definition
    readout = Linear((0.2, 0.2), (5, 5), ((3, -1),), (0,), labels=("sound", "worn"))
    model = Model(replace(definition, features=definition.features * 2, readout=readout))
    first, second = Page(report(model, trials())).text.split("f1: ")[1].split("f2: ")
    assert "150.0% share" in first
    assert "corrects" not in first
    assert "-50.0% share" in second
    assert "do not bear that out for sound or worn: at most, the feature corrects" in second


def test_each_kind_of_mistake_in_a_suspect_source_is_drawn():
    data = replace(trials(), files=None)
    data.y[:10], data.y[10:12] = "worn", "sound"
    text = Page(report(ring_model(), data)).text
    assert "worn, taken for sound group a" in text
    assert "sound, taken for worn group a" in text


def test_a_wrong_label_is_told_from_a_wrong_level():
    data = trials()
    data.y[20:30] = "worn"
    assert "check the label" in suspects_in(data)[0].remark
    data.X[20:30] -= 0.5
    assert "the mean of x is 0.5 g lower" in suspects_in(data)[0].remark


def test_mistakes_that_are_spread_evenly_accuse_nobody():
    data = trials()
    data.y[::5] = np.where(data.y[::5] == "worn", "sound", "worn")
    assert not suspects_in(data)


def test_a_class_that_training_lacked_is_shown():
    data = trials()
    data.y[:10] = "new"
    text = Page(report(ring_model(), data)).text
    assert "taken for new 10 10 0.0% sound (10)" in text
    assert "new, taken for sound" in text


def test_one_recording_is_parted_into_its_stretches(tmp_path):
    data = read(write_recording(tmp_path / "log.csv"), window=20)
    (source,) = sources.sources_of(data)
    assert source.names.tolist() == ["rows 1-200", "rows 201-400"]
    assert sources.place_of(data, 1).endswith("rows 21-40, 2.0 to 3.9 s")


@pytest.mark.parametrize(
    ("text", "taps", "feedback"),
    [
        ("abs(x[n] - x[n-3])", [1, 0, 0, -1], [1]),
        ("y[n] = x[n]/4 + 0.5*y[n-1] + 1", [1], [1, -0.5]),
        ("moving_mean(change(x[n], 2), 3)^2", [1, 1, 0, -1, -1], [1]),
        ("band_power(x[n], 0.2, 0.05, 8)", *signal.iirpeak(0.2, 4, fs=1)),
        ("bandpass(abs(x[n]), 0.2, 0.05)", *signal.iirpeak(0.2, 4, fs=1)),
    ],
)
def test_a_filter_has_the_gain_that_scipy_gives_it(text, taps, feedback):
    definition = typed_model(text).definition
    ((source, gains),) = filters_of(definition, definition.features[0])
    expected = abs(signal.freqz(taps, feedback, len(gains), include_nyquist=True)[1])
    assert gains == pytest.approx(expected / expected.max(), abs=1e-3)
    assert (source.op == "input") == ("abs(x[n])" not in text)


@pytest.mark.parametrize(
    "text", ["2*x[n-4]", "x[n]*x[n-1]", "y[n] = x[n] + abs(y[n-1])/2", "y[n] = x[n] + 3*y[n-1]"]
)
def test_what_is_no_stable_filter_is_not_drawn_as_one(text):
    definition = typed_model(text).definition
    assert not filters_of(definition, definition.features[0])


def test_spectra_are_in_hertz_and_the_users_units():
    data, model = trials(), ring_model()
    centred = data.X[10] - data.X[10].mean()
    taper = np.hanning(34)[1:-1]
    frequencies, power = signal.welch(centred, RATE, taper, detrend=False)
    found = spectrum(data.X[10], 32, RATE)
    assert found[0] == pytest.approx(frequencies[1:])
    assert found[1][:-1] == pytest.approx(10 * np.log10(power[1:-1]))

    scaled = Model(replace(model.definition, channels=(Channel("x", 1, 3, "g"),)))
    gains = [filters_of(model.definition, model.definition.features[0])[0].gains]
    plain, other = (
        Spectra(Examined(one, data, data.y), channel(0)).figure((), gains).axes[0].lines[1]
        for one in (model, scaled)
    )
    assert other.get_ydata() == pytest.approx(plain.get_ydata(), abs=0.01)
    frequencies, levels = plain.get_data()
    assert frequencies[np.where(frequencies > 10, levels, -99).argmax()] == 20


def test_a_trace_keeps_a_spike_and_leaves_a_gap():
    values = np.zeros(100_000)
    values[12_345], values[50_000:60_000] = 1, np.nan
    across, up = sketches.Axis(0, len(values)), sketches.Axis(0, 1)
    path = sketches.trace(np.arange(len(values)), values, across, up).path
    assert " 123 0 " in path
    assert (path.count("M"), len(path) < 6000) == (2, True)


@pytest.fixture(scope="module")
def letters():
    labels = [f"<the letter {letter} and a long name>" for letter in "abcdefghijklmnopqrstuvwxyz"]
    weights = tuple((weight,) for weight in np.linspace(-1, 1, 26))
    readout = Linear((0.2,), (5,), weights, (0,) * 26, labels=tuple(labels))
    return Model(replace(ring_model().definition, readout=readout)), Dataset(*waves(labels, 52))


def test_every_class_has_a_line(letters):
    model, data = letters
    lines = plots.plot_signals(model, data.X, data.y).axes[0].lines
    assert len({(line.get_color(), line.get_linestyle()) for line in lines}) == 26


def test_a_browser_shows_all_of_it_wide_and_narrow(letters, tmp_path):
    model, data = letters
    data = replace(data, files=np.array(["a" * 90 + f"{n % 3}.csv" for n in range(len(data))]))
    for seen in in_chromium([report(model, data, title="m" * 80)], (1200, 360), tmp_path):
        assert seen["overflow"] == 0
        assert min(seen["pictures"]) > 0
        assert min(seen["paths"]) > 0
        assert all(label in seen["text"] for label in model.classes_)
        features = seen["text"].partition("What the model decides by")[2]
        assert features.count("<the letter") > 26
