import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_array_equal

from evots.data import read
from tests.data.tables import ROWS, like, recording, text, two_activities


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
    del rows[6]
    data = read(write(text(rows).replace(".000000", "")), window=10)
    assert data.spans.starts.tolist() == [5, 15, 25, *range(39, 110, 10)]
    assert data.spans.start_times[0] == rows[6][0]


@settings(max_examples=40, deadline=None, derandomize=True)
@given(
    st.lists(st.tuples(st.integers(1, 12), st.sampled_from(["a", "b", None]), st.booleans())),
    st.integers(1, 6),
    st.integers(1, 8),
)
def test_windows_match_a_plain_loop(runs, window, step):
    times, labels = list(range(200)), ["a"] * 200
    for length, label, jumps in runs:
        times += [times[-1] + jumps + n + 1 for n in range(length)]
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


def test_labels_move_windows_only_when_scoring(write):
    path = write(text(recording()))
    train = read(path, window=15)
    assert like(train, path).spans.starts.tolist() == list(range(0, 120, 15))
    assert like(train, path, scoring=True).spans.starts.tolist() == [0, 15, 40, 55, 80, 100]
    assert train.spans.describe(1) == f"rows 16-30, {recording()[16][0]} to {recording()[30][0]}"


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


def test_another_sampling_rate_is_refused(write):
    train = read(write(text(recording())), window=20)
    with pytest.raises(ValueError, match=r"between rows is 0\.2, but was 0\.1"):
        like(train, write(text(recording()[::2])))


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
        (recording(), 41, "longest stretch .* has 40"),
        (recording()[:1] + recording()[:0:-1], 5, "sort the rows by time"),
    ],
    ids=["short", "backwards"],
)
def test_a_recording_without_windows_says_why(write, rows, window, message):
    with pytest.raises(ValueError, match=message):
        read(write(text(rows)), window=window)
