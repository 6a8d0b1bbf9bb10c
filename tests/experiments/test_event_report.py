import numpy as np
import pytest

from evots.data import Dataset
from evots.data.dataset import Annotations
from evots.experiments.diagnosis.events import Outcome
from evots.experiments.diagnosis.stretches import stretches
from evots.experiments.report import report
from tests.commands import refusal, succeeds
from tests.events import frame, random_detector
from tests.pages import Page, in_chromium
from tests.spikes import spike_detector


def recordings():
    """The second file has eight events that left no spike, and the first a spike at a cough."""
    X, places = np.zeros((2, 3000)), np.arange(100, 2500, 100)
    X[0, places] = X[1, places[8:]] = X[0, 950] = 2
    spikes = Annotations.within(3000, places, places, ["<up>"] * len(places))
    every = np.append(places, 950)
    with_cough = Annotations.within(3000, every, every, [*spikes.labels, "cough"])
    return Dataset(
        X, files=np.array(["home/ann/a.csv", "home/ann/b.csv"]), annotations=(with_cough, spikes)
    )


def test_the_page_says_where_events_are_missed_and_what_sets_off_alarms():
    page = Page(report(spike_detector("<up>"), recordings()))
    assert "83.3% found: 40 of 48 events" in page.text
    assert "File b.csv has 8 of the 8 misses." in page.text
    assert "<up> 48 8 83.3% 1 false, 30.2 an hour; the data labels some cough (1)" in page.text
    assert "false alarms b.csv 24 8 66.7% a.csv 24 0 100.0% 1 false" in page.text
    assert "<up>, taken for background b.csv, rows" in page.text
    assert "background, taken for <up> a.csv, rows 941-960" in page.text
    assert "its threshold" in page.pictures["Events found against false alarms"]


def test_marks_lie_on_their_events():
    found = list(stretches(Outcome(spike_detector("<up>"), recordings())))
    seconds = {"hit": set(), "missed": set(), "false": set()}
    for stretch in found:
        axis = stretch.traces[0].across
        for kind, place, _ in stretch.marks:
            seconds[kind].add(round(axis.low + place / 100 * (axis.high - axis.low), 1))
    assert seconds["false"] == {19}
    assert set() < seconds["missed"] <= set(range(2, 17, 2))
    assert set() < seconds["hit"] <= set(range(2, 50, 2))


@pytest.mark.parametrize("seed", range(4))
def test_any_detector_has_a_page(seed):
    rng = np.random.default_rng(seed)
    model, signal = random_detector(rng)
    places = np.sort(rng.choice(len(signal), 10 * seed))
    marks = Annotations.within(len(signal), places, places + seed**3, ["a"] * len(places))
    short = Annotations.within(3, [1], [2], ["a"])
    data = Dataset([signal, signal[:3]], annotations=(marks, short))
    score, text = model.score_events(data), Page(report(model, data)).text
    assert f"found: {score.found.total()} of {10 * seed + 1} events" in text
    assert "could not be judged" in text


def test_the_command_reports_on_a_table(tmp_path):
    model, table, output = tmp_path / "m.json", tmp_path / "log.csv", tmp_path / "r.html"
    detector = spike_detector("up", "level")
    columns = {"label": "event", "time": "time", "columns": ("level",)}
    detector.layout = detector.layout.replace(kind="recording", **columns)
    detector.save(model)
    frame().to_csv(table, index=False)
    succeeds("report", model, table, "-o", output)
    assert "of 39 events" in Page(output.read_text("utf-8")).text
    frame().drop(columns="event").to_csv(table, index=False)
    assert "label" in refusal("report", model, table, "-o", output)


def test_a_browser_shows_the_events_wide_and_narrow(tmp_path):
    for seen in in_chromium([report(spike_detector("<up>"), recordings())], (1200, 360), tmp_path):
        assert seen["overflow"] == 0
        assert min(seen["pictures"]) > 0
        assert "Hits and misses" in seen["text"]
