import json

import numpy as np
import pandas as pd
import pytest

from evots import EventDetector, load_model, read
from evots.classifiers.event_choice import _lowest_safe
from evots.classifiers.event_examples import Scene, scene_of
from evots.classifiers.event_gains import at_other_gains
from evots.classifiers.event_inputs import checked
from evots.cli.arguments import parse
from evots.data import load_recordings
from tests.commands import evots, refusal, succeeds
from tests.events import QUICK, frame, recording

SMALL = ["--set", "population_size=6", "--set", "generations=2", "--jobs", "1"]


def scene(signals, labels, **options):
    given = checked(signals, labels, options, "up", 30, None, None)
    return scene_of(given.data, given.track, given.truth, given.tolerance, np.random.default_rng(0))


def test_markers_of_two_classes_in_one_file(tmp_path):
    train, new, model = (tmp_path / name for name in ("a.csv", "b.csv", "m.json"))
    frame(kinds=("up", "down")).to_csv(train, index=False)
    table = frame(1, kinds=("up", "down"))
    table.drop(index=[10, 11, *range(3000, 3030)]).to_csv(new, index=False)
    options = "--events", "up,down", "--window", "600ms", "--test", new, "-o", model, "--json"
    result = json.loads(succeeds("fit", train, *options, *SMALL))
    assert min(result["events"]["f1"], result["estimated_f1"]) > 0.95
    assert result["events"]["classes"]["down"]["true"] == 19
    assert result["cost"]["instructions"] <= 500
    assert load_model(model).definition.events.threshold == result["events"]["threshold"]

    printed = succeeds("predict", model, new)
    assert printed == succeeds("stream", model, stdin=new.read_bytes())
    labels = pd.read_csv(new).event
    for label, place in (line.split("\t") for line in printed.splitlines()[-10:]):
        first, last = map(int, place.split(",")[0].removeprefix("rows ").split("-"))
        assert label in labels[(first + last) // 2 - 6 : (first + last) // 2 + 6].tolist()


def test_spans_longer_than_the_window_are_reported_once_from_arrays():
    signals, labels = zip(
        *(recording(seed, 2000, width=70, every=250) for seed in range(4)), strict=True
    )
    detector = EventDetector("up", 30, false_alarms=5, **QUICK)
    detector.fit(list(signals[:3]), labels[:3], rate=50, groups=["ann", "bo", "cy"])
    assert detector.held_out_ == "held-out groups"
    assert "cannot vouch for 5" in detector.notes_[0]
    assert detector.score(signals[3], labels[3]) == 1
    assert [labels[3][event.time] for event in detector.predict(signals[3])] == ["up"] * 7


def test_the_summary_and_a_time_limit(tmp_path):
    frame().to_csv(tmp_path / "a.csv", index=False)
    options = "--events", "up", "--window", "30", "--time-limit", "0.01"
    printed = succeeds("fit", tmp_path / "a.csv", *options, *SMALL)
    for words in ("with 39 events", "reported 380 ms after", "held-out stretches", "time limit"):
        assert words in printed
    assert "A window of 600 ms is judged every 100 ms." in printed


def test_a_recording_with_an_empty_marker_column_has_no_events():
    detector = EventDetector("up", 30, **QUICK).fit(frame(length=1500))
    score = detector.model_.score_events(frame(1, 1500).assign(event=""))
    assert (score.true.total(), score.false.total()) == (0, 9)


def test_new_recordings_may_have_a_column_where_training_had_a_table(tmp_path):
    table = frame(length=1500)
    table.drop(columns="event").to_csv(tmp_path / "a.csv", index=False)
    times = table.time[table.event == "up"]
    spans = pd.DataFrame({"file": "a.csv", "start": times, "end": times, "label": "up"})
    spans.to_csv(tmp_path / "labels.csv", index=False)
    assert EventDetector("up", 30, **QUICK).fit(tmp_path).score(frame(1, 1500)) == 1


@pytest.mark.parametrize("count", [1, 5])
def test_no_example_shares_a_sample_with_a_held_out_window(count):
    signals = [np.arange(3000.0) + 3000 * at for at in range(count)]
    found = scene(signals, [recording(at, 3000)[1] for at in range(count)])
    assert ("stretches" in found.words) == (count == 1)
    for fold in range(3):
        X, y, _ = found.examples(found.apart_from(fold), 2000, np.random.default_rng(fold))
        held = found.track.starts[found.folds == fold][:, None] + np.arange(30)
        assert not np.isin(X, held).any()
        assert (X[:, 0, 0] // 3000 == X[:, 0, -1] // 3000).all()
        away = np.abs(X[:, 0, 15, None] - found.truth.starts).min(axis=1)
        assert away[y == 1].max() <= 2 < found.tolerance < away[y == 0].min()


def test_examples_vary_in_size_only_as_far_as_people_differ():
    rng, y, people = np.random.default_rng(0), np.arange(400) % 2, np.arange(400) // 100
    bump = 100 * np.exp(-(((np.arange(61) - 30) / 6) ** 2))
    alike = np.tile([bump.round(), bump + 0.5], (400, 1, 1))
    assert at_other_gains(alike, y, people, rng) == pytest.approx(alike)

    X = alike * (1 + people[:, None, None])
    X[0, 0, 5] = np.nan
    assert at_other_gains(X, y, 0 * people, rng) is X
    made = at_other_gains(X, y, people, rng)
    np.testing.assert_array_equal(made[0], X[0])
    assert (made[1:, 0] % 1 == 0).all()
    assert (made[1:].max(axis=(0, 2)) <= X[1:].max(axis=(0, 2))).all()
    gains = made[1:100, 1].std(axis=1) / X[1, 1].std()
    assert 0.15 < np.log(gains).std() < 0.4


@pytest.mark.parametrize("allowed", [0.5, 3, 10, 40])
def test_a_threshold_seldom_lets_through_twice_the_false_alarms(allowed):
    rng, thresholds, rates = np.random.default_rng(0), np.linspace(0, 15, 128), []
    for _ in range(200):
        false = (rng.exponential(size=1000) > thresholds[:, None]).sum(axis=1)
        rates.append(1000 * np.exp(-_lowest_safe(thresholds, false, allowed)) / allowed)
    assert np.mean(np.array(rates) > 2) < 0.1
    assert np.median(rates) > 0.3


def test_a_span_is_one_event_though_a_marker_lies_in_it(tmp_path):
    frame(length=500).drop(columns="event").to_csv(tmp_path / "a.csv", index=False)
    (tmp_path / "labels.csv").write_text(
        "file,start,end,label\na.csv,1.0,3.0,fall\na.csv,2.0,2.0,x\n"
    )
    marks = load_recordings(tmp_path)[0].annotations[0]
    assert marks.labels.tolist() == ["fall", "x"]
    assert marks.stops[0] - marks.starts[0] >= 100


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ("--events up", "needs a --window"),
        ("--events up --window 1", "a time with its unit"),
        ("--events jump --window 30", "Nothing is labelled 'jump'"),
        ("--events up --window 30 --step 40", "between the windows"),
        ("--events up --window 30 --tolerance 1s", "to half the window"),
        ("--events up --window 30 --method serial", "leave out --method"),
        ("--events up --window 30 --set generation=3", "generations"),
        ("--events up --window 30 --time none --channels level --false-alarms 3", "--rate"),
        ("--events up --window 30 --label none", "no labels that mark"),
        ("--events up --window 30 --instructions 20", "raise instructions"),
        ("--events once --window 30", "Only 1 event"),
        ("--false-alarms 3", "pass --events too"),
        ("--epochs up", "pass --window"),
        ("--window 30 --offset -5", "pass --epochs too"),
    ],
)
def test_refusals(options, words, tmp_path):
    table = frame(length=1500)
    table.loc[5, "event"] = "once"
    table.to_csv(tmp_path / "a.csv", index=False)
    assert words in refusal("fit", tmp_path / "a.csv", *options.split())


def test_an_interrupt_in_a_fold_leaves_a_detector(monkeypatch):
    def interrupt(*_):
        raise KeyboardInterrupt

    monkeypatch.setattr(Scene, "apart_from", interrupt)
    detector = EventDetector("up", 30, **QUICK)
    with pytest.raises(KeyboardInterrupt):
        detector.fit(*recording())
    assert (detector.stopped_early_, detector.estimate_) == (True, None)
    assert detector.score(*recording(1)) > 0.9


def test_windows_are_no_recordings():
    with pytest.raises(ValueError, match="load_recordings"):
        EventDetector("up").fit(read(frame(width=20), label="event", window=10))


def test_epochs_are_cut_at_markers_and_predicted_there(tmp_path):
    table, path, model = frame(kinds=(1, 2)), tmp_path / "a.csv", tmp_path / "m.json"
    table = table.assign(trigger=table.event.map({"": 0, 1: 1, 2: 2})).drop(columns="event")
    table.loc[[2, 400], "trigger"] = 1, 9
    data, marks = (
        read(table, epochs=[1, 2], window="400ms", offset="-100ms"),
        table.trigger.isin([1, 2]),
    )
    starts = np.flatnonzero(marks)[1:] - 5
    assert (table.level.to_numpy()[starts[:, None] + np.arange(20)] == data.X).all()
    assert data.y.tolist() == table.trigger[marks].tolist()[1:]
    assert "starting 5 rows before its marker" in data.notes[-2]
    assert "Left out 1 marker" in data.notes[-1]

    table.to_csv(path, index=False)
    succeeds(
        "fit", path, "--epochs", "1,2", "--window", "20", "--offset", "-100ms", "-o", model, *SMALL
    )
    lines = [line.split(",")[0] for line in succeeds("predict", model, path).splitlines()]
    assert lines == [f"{y}\trows {at + 1}-{at + 20}" for y, at in zip(data.y, starts, strict=True)]
    table.assign(trigger=7 * marks).to_csv(path, index=False)
    assert len(evots("predict", model, path).out.splitlines()) == len(starts)
    table.drop(columns="trigger").to_csv(path, index=False)
    assert "has no markers" in refusal("predict", model, path)
    assert "each marker" in refusal("stream", model, stdin=b"1\n")


def test_an_option_of_labels_may_be_repeated():
    arguments = parse(["fit", "log.csv", "--events", "tap,knock", "--events", "shake"])
    assert arguments.events == "tap,knock,shake"
