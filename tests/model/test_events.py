import pickle
from dataclasses import replace

import numpy as np
import pytest

from evots.data.dataset import Annotations
from evots.data.track import Track
from evots.language.events import EventRule
from evots.model import Model, load_model
from evots.model.event_scores import Matched
from evots.model.events import Follower, Margins, Scan, Spotter
from tests.commands import succeeds
from tests.events import random_detector
from tests.naive import naive_events


@pytest.mark.parametrize("seed", range(40))
def test_the_machine_follows_its_plain_twin_in_any_batches(seed):
    rng = np.random.default_rng(seed)
    margins = rng.integers(-3, 4, 300).astype(np.float32)
    classes = rng.choice([-1, 1, 2], 300, p=[0.06, 0.47, 0.47])
    rule = EventRule(float(rng.integers(-1, 3)), int(rng.integers(4)), int(rng.integers(4)))
    spotter, found = Spotter(rule), []
    for rows in np.split(np.arange(300), np.unique(rng.integers(1, 300, 60))):
        reports = spotter.push(Margins(margins[rows], classes[rows], {}))
        found += [(rows[0] + at, index) for at, index in reports.tolist()]
    assert found == naive_events(margins, classes, rule)


def test_the_level_settles_where_a_third_of_the_margins_are_above_it():
    margins = np.random.default_rng(0).normal(5, 1, 9000).astype(np.float32)
    classes, level, expected = np.where(np.arange(9000) % 50, 1, -1), np.float32(2), []
    for margin, index in zip(margins, classes, strict=True):
        expected.append(margin - level)
        level += np.float32((0.02 if expected[-1] > 0 else -0.01) * (index > 0))
    found = Follower(EventRule(level=2, drift=0.01)).push(Margins(margins, classes, {})).margins
    assert found.tolist() == expected
    assert np.mean(found[1000:] > 0) == pytest.approx(1 / 3, abs=0.01)


@pytest.mark.parametrize("seed", range(8))
def test_every_way_in_gives_the_same_events(seed, tmp_path):
    rng = np.random.default_rng(seed)
    model, signal = random_detector(rng)
    signal[rng.integers(1, len(signal) - 1, 20)] = np.nan
    model.save(tmp_path / "m.json")
    events = load_model(tmp_path / "m.json").events(signal)
    assert {event.label is None for event in events} == {True, False}

    stream, chunks = model.stream(), np.split(signal, np.sort(rng.integers(len(signal), size=50)))
    assert [event for chunk in chunks for event in stream.push(chunk)] == events

    (tmp_path / "x.csv").write_text("x\n" + "".join(f"{value}\n" for value in signal))
    printed = succeeds("predict", tmp_path / "m.json", tmp_path / "x.csv")
    assert printed == succeeds(
        "stream", tmp_path / "m.json", stdin=(tmp_path / "x.csv").read_bytes()
    )
    assert [line.split("\t")[:2] for line in printed.splitlines()] == [
        [event.label or "?", f"rows {event.start + 1}-{event.stop}"] for event in events
    ]


def test_an_event_comes_after_the_stated_delay_and_a_dead_stretch_raises_none():
    model, signal = random_detector(np.random.default_rng(1))
    stream, window = model.stream(), model.layout.window
    found = [(at, event) for at, value in enumerate(signal) for event in stream.push(value)]
    assert {at - event.time for at, event in found if event.label} == {model.delay}
    assert not [e for _, e in found if e.label and 20.5 * window < e.time < 22.5 * window]
    assert ["stays at 7" in e.reason or "hardly" in e.reason for _, e in found if not e.label] == [
        True
    ]


def test_recordings_are_judged_apart():
    model, signal = random_detector(np.random.default_rng(2))
    parts = [signal[:333], signal[333:338], signal[338:]]
    together = [
        (event.recording, event) for event in pickle.loads(pickle.dumps(model)).events(parts)
    ]
    assert together == [(at, event) for at in (0, 2) for event in model.events(parts[at])]


def test_a_true_event_is_found_once_by_its_own_class_within_the_tolerance():
    track = Track.of([np.zeros((1, 200))], 10, 1)
    margins, classes = np.zeros(191, np.float32), np.ones(191, np.int64)
    margins[np.array([23, 54, 80, 100, 130]) - 5], classes[130 - 5] = [1, 2, 3, 4, 5], 2
    scan = Scan(
        track, Margins(margins, classes, {}), EventRule(0.5, 1, 1, 3), np.array([*"-ab"]), 1
    )
    truth = Annotations(np.array([20, 50, 75, 130]), np.array([21, 51, 105, 131]), np.ones(4, int))
    matched = Matched.of(scan, truth)
    assert matched.hits.tolist() == [0, -1, 2, -1, -1]
    score = matched.score()
    assert (score.recall, score.precision, score.false) == (0.5, 0.4, {"a": 2, "b": 1})
    assert score.false_alarms_per_hour == pytest.approx(3 * 3600 / 191)
    assert [one.found.total() for _, one in matched.curve(6)] == [2, 1, 1, 1, 0, 0]


def test_a_detector_and_a_classifier_refuse_each_others_calls(tmp_path):
    model, signal = random_detector(np.random.default_rng(0))
    for call in (model.predict, model.decide, model.predict_proba):
        with pytest.raises(ValueError, match=r"call events\(X\)"):
            call([signal])
    with pytest.raises(ValueError, match="fit an EventDetector"):
        Model(replace(model.definition, events=None), model.layout).events(signal)
    with pytest.raises(ValueError, match="events need a window"):
        Model(model.definition).save(tmp_path / "m.json")
    with pytest.raises(ValueError, match="transpose"):
        model.events(signal[:, None])
    with pytest.raises(ValueError, match="longer recordings"):
        model.events(signal[:5])
