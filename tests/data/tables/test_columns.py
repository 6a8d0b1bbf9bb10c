"""Which columns are signals, which names the person, and which names the sensor."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_array_equal

from evots.data import read
from tests.data.example_tables import like

TRIALS, LENGTH = 48, 40
TRIAL, STEP = np.divmod(np.arange(TRIALS * LENGTH), LENGTH)
ROW = np.arange(len(TRIAL))
FAST = TRIAL % 2
PERSON = TRIAL // 8
NAMES = np.array(["Eve", "Al", "Di", "Bo", "Flo", "Cy"])


def noise(seed=0, size=TRIALS * LENGTH):
    return np.random.default_rng(seed).normal(size=size)


def each_trial(seed):
    return noise(seed, TRIALS)[TRIAL]


def samples(**columns):
    label = np.array(["slow", "fast"])[FAST]
    return pd.DataFrame({"trial": TRIAL, "step": STEP, "x": noise(), "label": label, **columns})


def as_long(frame, **options):
    return read(frame, **options)


def as_shuffled(frame, **options):
    return read(frame.sample(frac=1, random_state=0), **options)


def as_recording(frame, **options):
    return read(frame.drop(columns=["trial", "step"]).assign(time=ROW), window=20, **options)


def as_untimed(frame, **options):
    return read(frame.drop(columns=["trial", "step"]), window=20, **options)


def as_wide(frame, **options):
    facts = frame[STEP == 0].drop(columns=["trial", "step", "x"]).reset_index(drop=True)
    series = pd.DataFrame(frame["x"].to_numpy().reshape(TRIALS, -1)).add_prefix("h")
    return read(pd.concat([facts, series], axis=1), **options)


BY_SAMPLE = [as_long, as_shuffled, as_recording, as_untimed]
NO_SIGNALS = {
    "start": 1.7e9 + 61.37 * TRIAL,
    "weight": 70 + 9 * each_trial(1),
    "weight in the first row": np.where(STEP == 0, 70 + each_trial(1), np.nan),
    "clock with jitter": (1 + 0.2 * noise(2)).cumsum(),
    "clock of trials in any order": 1e5 * each_trial(3) + STEP * 0.02 + 0.001 * noise(3),
    "clock that restarts": STEP * 0.02 + 0.001 * noise(3),
    "clock whose rate tells the class": STEP * 0.01 * (1 + FAST),
    "rounded clock": (ROW / 128).round(2),
    "countdown": 5000 - ROW,
    "packet": ROW % 16,
    "events": np.random.default_rng(0).poisson(2, len(ROW)).cumsum(),
}
SIGNALS = {
    "heating": 20 + each_trial(1) + STEP * (0.1 + 0.06 * FAST) + 0.02 * noise(1),
    "heating at nearly one pace": 20 + STEP * (0.1 + 0.02 * FAST) + 0.01 * noise(1),
    "heating in whole degrees": (20 + each_trial(1) + STEP * (0.15 + 0.15 * FAST)).round(),
    "cooling": 20 + 50 * np.exp(-STEP / (20 + 10 * FAST)),
    "drift under noise": 0.001 * ROW + 0.01 * noise(1),
    "held between readings": noise(1)[ROW // 7],
    "switch": ROW // 70 % 2,
    "spikes": (noise(1) > 2) * 1.0,
}


@pytest.mark.parametrize("layout", BY_SAMPLE)
@pytest.mark.parametrize("kind", NO_SIGNALS)
def test_constants_clocks_and_counters_are_no_channels(layout, kind):
    assert layout(samples(q=NO_SIGNALS[kind])).channel_names == ("x",)


@pytest.mark.parametrize("layout", BY_SAMPLE)
@pytest.mark.parametrize("kind", SIGNALS)
def test_slow_sensors_are_channels(layout, kind):
    assert layout(samples(q=SIGNALS[kind])).channel_names == ("x", "q")


@pytest.mark.parametrize("layout", [as_recording, as_untimed])
def test_a_recording_that_only_rises(layout):
    rising = (0.01 + 0.01 * FAST + 0.001 * noise(1)).cumsum()
    data = layout(samples(q=rising, temp=20 + ROW // 100, uptime=rising))
    assert data.channel_names == ("x", "q", "temp")


def test_a_trial_s_constant_is_no_channel_where_classes_come_in_blocks():
    frame = samples(q=each_trial(1), label=TRIAL // 24)
    assert as_recording(frame).channel_names == ("x",)


def test_a_trial_s_constants_are_no_samples(write):
    facts = {"start": NO_SIGNALS["start"], "weight": NO_SIGNALS["weight"]}
    series = noise().reshape(TRIALS, -1)
    assert_array_equal(as_wide(samples(**facts)).X, series)
    frame = samples(**facts)[STEP == 0][["label", *facts]].reset_index(drop=True)
    clocks = pd.DataFrame(series, columns=[f"10:{minute:02}" for minute in range(LENGTH)])
    frame = pd.concat([frame, clocks], axis=1)
    assert_array_equal(read(frame, channels=1).X, series)
    path = write(frame.to_csv(header=False, index=False))
    with pytest.raises(ValueError, match="column 2 is unlike the samples"):
        read(path)
    assert_array_equal(like(read(path, time=2, id=3), path).X, series)


PEOPLE = {
    "name": NAMES[PERSON],
    "volunteer": PERSON * 7 % 10,
    "Person No": PERSON,
    "Teilnehmer": NAMES[PERSON],
    "vp": PERSON * 7 % 10,
}


@pytest.mark.parametrize("layout", [*BY_SAMPLE, as_wide])
@pytest.mark.parametrize("name", PEOPLE)
def test_a_left_out_person_is_the_group(layout, name):
    frame = samples(**{name: PEOPLE[name]}, hand=np.array(["l", "r"])[TRIAL // 2 % 2])
    for options in ({}, {} if layout is as_wide else {"channels": "x"}):
        data = layout(frame, **options)
        assert (data.channel_names, set(data.groups)) == (("x",), set(PEOPLE[name]))
        assert any(f"{name!r} as the group" in note for note in data.notes)
    off = layout(frame, group="none")
    assert (off.channel_names, off.groups) == (("x",), None)


def test_a_person_is_not_taken_for_the_label_or_the_id():
    frame = samples(who=NAMES[PERSON], trial=TRIAL % 8).rename(columns={"label": "state"})
    for name in ("who", "name", "athlete_id"):
        data = read(frame.rename(columns={"who": name}))
        assert (len(data), set(data.y), set(data.groups)) == (TRIALS, {"slow", "fast"}, set(NAMES))


def test_people_who_each_have_one_class_are_groups():
    assert len(set(as_long(samples(q=NAMES[PERSON], label=PERSON % 2)).groups)) == len(NAMES)


@pytest.mark.parametrize("layout", [as_long, as_recording, as_wide])
@pytest.mark.parametrize(
    "column",
    [{"q": FAST + 5}, {"name": NAMES[FAST]}, {"remark": np.where(TRIAL == 3, "check", "fine")}],
)
def test_the_label_s_twin_and_a_remark_are_no_group(layout, column):
    assert layout(samples(**column), label="label").groups is None


@pytest.mark.parametrize("layout", BY_SAMPLE)
def test_left_out_sensors_and_clocks_are_no_group(layout):
    frame = samples(valve=ROW // 70 % 2, adc=noise(1).round(), tock=ROW // 25, label=TRIAL // 12)
    assert layout(frame, channels="x").groups is None


def stacked(kind="kind", value="value", order=("trial", "step")):
    frame = samples(torque=noise(1)).rename(columns={"x": "force"})
    rows = frame.melt(["trial", "step", "label"], var_name=kind, value_name=value)
    return frame, rows.sort_values(list(order), kind="stable")


@pytest.mark.parametrize(
    "how",
    [
        {},
        {"order": ["trial"]},
        {"order": ["kind"]},
        {"kind": "Größe", "value": "Wert"},
        {"kind": "sensor", "value": "v", "order": ["sensor"]},
    ],
)
def test_a_row_for_each_time_and_sensor(write, how):
    frame, rows = stacked(**how)
    rows["unit"] = rows.iloc[:, 3].map({"force": "N", "torque": "Nm"})
    data = read(write(rows.to_csv(index=False)))
    assert (data.channel_names, data.groups) == (("force", "torque"), None)
    assert_array_equal(data.X, read(frame).X)
    assert_array_equal(data.y, read(frame).y)
    for new in (frame, rows.drop(columns="label")):
        assert_array_equal(like(data, new).X, data.X)


def test_a_stacked_recording_and_a_lost_row():
    frame, rows = stacked()
    rows = rows.assign(step=rows["trial"] * LENGTH + rows["step"]).drop(columns="trial")
    expected = read(frame).X
    expected[0, 1, 1] = np.nan
    rows = rows.drop(rows.index[3])
    assert_array_equal(read(rows, window=LENGTH).X, expected)
    unknown = rows.rename(columns={"kind": "q"})
    with pytest.raises(ValueError, match="list its values with --channels"):
        read(unknown, window=LENGTH)
    assert_array_equal(read(unknown, window=LENGTH, channels="force,torque").X, expected)


def test_columns_named_like_a_sensor_s_name_may_be_signals_or_labels():
    frame = samples(signal=noise(1), sensor=noise(2).round(), value=noise(3))
    assert as_recording(frame).channel_names == ("x", "signal", "sensor", "value")
    frame = samples().rename(columns={"label": "signal"})
    assert set(as_long(frame).y) == {"slow", "fast"}


CONTENTS = [*NO_SIGNALS.values(), *SIGNALS.values(), *PEOPLE.values(), TRIAL, STEP, FAST]
CONTENTS += [NAMES[ROW % 2], np.where(TRIAL == 1, None, NAMES[PERSON]), np.full(len(ROW), np.nan)]
TITLES = ["id", "time", "label", "name", "who", "sensor", "value", "temp", "p", "q", "h1", "h2"]


@settings(max_examples=150, deadline=None, derandomize=True)
@given(
    st.dictionaries(st.sampled_from(TITLES), st.sampled_from(range(len(CONTENTS))), min_size=2),
    st.sampled_from([1, 17, 400]),
    st.sampled_from([{}, {"window": 5}, {"channels": 1}]),
)
def test_any_columns_are_read_again_alike_or_refused_by_name(columns, count, options):
    frame = pd.DataFrame({name: CONTENTS[at][:count] for name, at in columns.items()})
    try:
        data = read(frame, **options)
    except ValueError as error:
        assert str(error).startswith("The DataFrame")
    else:
        again = like(data, frame, scoring=True)
        assert all(
            np.array_equal(*two, equal_nan=True) for two in zip(again.X, data.X, strict=True)
        )
