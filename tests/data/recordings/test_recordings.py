from itertools import groupby

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_array_equal

from evots.data import read
from tests.data.clocks import signal
from tests.data.example_tables import ROWS, like, recording, text, two_activities


@pytest.mark.parametrize(
    "spelling",
    [
        "%Y-%m-%dT%H:%M:%S.%f+01:00",
        "%d/%m/%Y %H:%M:%S.%f",
        "%m/%d/%Y %I:%M:%S.%f %p",
        "%d.%m.%Y %H:%M:%S.%f",
        "%d %b %Y %H:%M:%S.%f",
        "%Y/%m/%d %H:%M:%S.%f",
    ],
)
def test_any_date_spelling_shows_the_same_gap(write, spelling):
    rows = recording(spelling)
    del rows[6:12]
    data = read(write(text(rows).replace(".000000", "")), window=10)
    assert data.spans.starts.tolist() == [5, 15, *range(34, 105, 10)]
    assert data.spans.start_times[0] == rows[6][0]


def test_a_frames_times_may_have_a_fixed_zone():
    times = pd.date_range("2024-03-15 10:00+02:00", periods=40, freq="100ms")
    frame = pd.DataFrame({"time": times, "x": np.sin(range(40)), "label": np.repeat([1, 2], 20)})
    data = read(frame, window=10)
    assert data.rate == 10
    assert pd.Timestamp(str(data.spans.start_times[1])) == times[10]


@settings(max_examples=40, deadline=None, derandomize=True)
@given(
    st.lists(st.tuples(st.integers(1, 12), st.sampled_from(["a", "b", None]), st.booleans())),
    st.integers(1, 6),
    st.integers(1, 8),
)
def test_windows_match_a_plain_loop(runs, window, step):
    times, labels = list(range(400)), ["a"] * 200 + ["b"] * 200
    for length, label, jumps in runs:
        times += [times[-1] + 9 * jumps + n + 1 for n in range(length)]
        labels += [label] * length
    expected, since = [], 0
    for row in range(len(times)):
        if row and (labels[row] != labels[row - 1] or times[row] > times[row - 1] + 1):
            since = row
        start = row + 1 - window
        if start >= since and (start - since) % step == 0 and labels[row]:
            expected.append(start)
    signal = np.sin(np.arange(len(times)))
    data = read(
        pd.DataFrame({"time": times, "v": signal, "label": labels}), window=window, step=step
    )
    assert data.spans.starts.tolist() == expected
    assert_array_equal(data.X, [signal[start : start + window] for start in expected])
    assert data.y.tolist() == [labels[start] for start in expected]


def test_labels_move_windows_only_in_training(write):
    path = write(text(recording()))
    train = read(path, window=15)
    assert train.spans.starts.tolist() == [0, 15, 40, 55, 80, 100]
    assert train.spans.describe(1) == f"rows 16-30, {recording()[16][0]} to {recording()[30][0]}"
    assert like(train, path).spans.starts.tolist() == list(range(0, 120, 15))
    assert_array_equal(like(train, path, scoring=True).X, like(train, path).X)


@settings(max_examples=40, deadline=None, derandomize=True)
@given(
    st.lists(st.tuples(st.integers(1, 12), st.sampled_from(["a", "b", "c", None])), max_size=12),
    st.integers(1, 9),
    st.integers(1, 12),
)
def test_truths_and_unseen_rows_match_a_plain_loop(runs, window, step):
    labels = ["a"] * 9 + [label for length, label in runs for _ in range(length)]
    frame = pd.DataFrame({"v": np.sin(np.arange(len(labels))), "label": labels})
    train = read(frame[:9], window=window, step=step)
    data, seen = like(train, frame, scoring=True), set()
    windows = {at: labels[at : at + window] for at in like(train, frame).spans.starts.tolist()}
    assert data.spans.starts.tolist() == [
        at for at, some in windows.items() if 2 * some.count(None) <= window
    ]
    assert any("no label" in note for note in data.notes) == (len(data) < len(windows))
    for at, truth in zip(data.spans.starts, data.y, strict=True):
        assert windows[at].count(truth) == max(map(windows[at].count, "abc"))
        seen |= {row for row in range(at, at + window) if labels[row] == truth}
    stretches = [list(rows) for _, rows in groupby(range(len(labels)), labels.__getitem__)]
    assert [part.label for part in data.unseen] == sorted(set(labels) - {None})
    for part in data.unseen:
        own = [rows for rows in stretches if labels[rows[0]] == part.label]
        missed = [(rows[0], rows[-1] + 1) for rows in own if seen.isdisjoint(rows)]
        assert list(zip(part.starts, part.stops, strict=True)) == missed
        assert (part.n_stretches, part.n_rows) == (len(own), labels.count(part.label))
        assert part.unseen_rows == sum(row not in seen for rows in own for row in rows)


def test_short_stretches_are_announced_and_a_lost_class_stops_training():
    labels = np.repeat(["ok", "fault", "ok", "fault", "ok", "fault"], [200, 100, 210, 20, 300, 30])
    frame = signal(np.arange(len(labels)) / 100).assign(label=labels)
    train = read(frame, window=100)
    for data in (train, like(train, frame, scoring=True)):
        (sentence,) = data.describe_unseen()
        assert "2 of the 3 stretch(es) labelled 'fault', such as rows 511-530" in sentence
        assert "33% of its rows" in sentence
        assert sentence in data.notes
    with pytest.raises(ValueError, match=r"labelled 'fault'.* pass --window 100 or less"):
        read(frame, window=101)
    assert set(like(train, frame[300:], scoring=True).y) == {"ok"}


def test_a_few_lost_samples_are_held_over_and_a_break_is_told():
    whole = signal(np.arange(700) / 100)
    train = read(whole, window=100)
    lost = [90, 199, 200, 201]
    frame = whole.drop([*lost, *range(350, 420)])
    expected = whole["v"].mask(whole.index.isin(lost)).to_numpy(copy=True)
    expected[199] = expected[198]  # A bare array would take a NaN at the end for padding.
    for data in (read(frame, window=100), like(train, frame)):
        assert_array_equal(data.X, [expected[at : at + 100] for at in (0, 100, 200, 420, 520)])
        assert data.spans.describe(1) == "rows 100-198, 1 to 1.98"
        assert data.spans.describe(2) == "rows 199-296, 2.02 to 2.99"
        assert data.spans.positions.tolist() == [0, 100, 200, 350, 450]
        assert data.spans.recordings.tolist() == [0, 0, 0, 1, 1]
        notes = " ".join(data.notes)
        assert "4 lost sample(s), the first after row 90" in notes
        assert "1 break(s) in time, the first after row 346 (3.49 to 4.2)" in notes
    assert "No decision on 130 row(s) that fill no window: rows 297-346, 547-626." in notes


def test_windows_without_samples_are_handed_to_a_model_but_not_trained_on():
    frame = signal(np.arange(60) / 10).assign(w=np.cos(np.arange(60)))
    train = read(frame, window=20)
    frame.loc[20:, "v"] = frame.loc[40:, "w"] = np.nan
    assert_array_equal(like(train, frame).X[:, 0].ravel(), frame["v"])
    assert_array_equal(like(train, frame).X[:, 1].ravel(), frame["w"])
    assert len(read(frame, window=20)) == 2


def test_machines_that_log_in_turn_are_kept_apart():
    frame = pd.DataFrame(
        {"time": np.arange(40) // 2, "pump": ["p", "q"] * 20, "v": [1.5, 2.5] * 20}
    )
    frame["label"] = "ok"
    with pytest.raises(ValueError, match="'pump' alternates: name it with --id"):
        read(frame, window=10)
    data = read(frame, window=10, id="pump")
    assert data.X.tolist() == [[1.5] * 10] * 2 + [[2.5] * 10] * 2
    assert (data.spans.starts.tolist(), data.spans.stops.tolist()) == (
        [0, 20, 1, 21],
        [19, 39, 20, 40],
    )


def test_a_jittering_clock_has_no_gaps():
    random = np.random.default_rng(0)
    frame = pd.DataFrame({"time": random.uniform(2, 18, 500).cumsum(), "v": random.random(500)})
    assert len(read(frame, window=50)) == 10


def test_new_windows_heed_a_renamed_time_and_a_new_group():
    frame = two_activities(time=pd.to_datetime(ROWS, unit="s"))
    train = read(frame, window=20)
    gapped = frame.drop(range(30, 35)).rename(columns={"time": "timestamp"})
    assert like(train, gapped).spans.starts[:2].tolist() == [0, 30]
    both = pd.concat([frame.assign(machine="a"), frame.assign(machine="b", acc=0.0)])
    assert_array_equal(like(train, both.sort_values(["time", "machine"])).X[:20], train.X)


def test_a_time_of_day_runs_on_past_midnight():
    clock = pd.to_datetime(ROWS - 30, unit="s").strftime("%H:%M:%S")
    frame = two_activities(time=clock, trial=ROWS // 20)
    for window in (None, 20):
        assert_array_equal(read(frame, window=window).X.ravel(), frame["acc"])


@pytest.mark.parametrize(
    ("rows", "window", "message"),
    [
        (recording(), 41, "longest unbroken stretch .* has 40"),
        (recording()[:1] + recording()[:0:-1], 5, "sort the rows by time"),
    ],
    ids=["short", "backwards"],
)
def test_a_recording_without_windows_says_why(write, rows, window, message):
    with pytest.raises(ValueError, match=message):
        read(write(text(rows)), window=window)
