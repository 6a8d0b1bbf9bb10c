import io

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal

from evots.data import read, read_like, stream_samples
from evots.data.layout import Layout
from evots.data.rates import check_same_rate
from tests.data.clocks import CLOCKS, signal

N = np.arange(300)


def from_file(frame, layout):
    return read_like(frame, layout, ["v"]).rate


def from_stream(frame, layout):
    chunks = stream_samples(io.BytesIO(frame.to_csv(index=False).encode()), layout, ["v"])
    return list(chunks)[-1].rate


each_reader = pytest.mark.parametrize("apply", [from_file, from_stream])


def trials(frame):
    return frame.assign(trial=np.arange(len(frame)) // 30)


def format_1(interval, max_interval, time="time"):
    facts = {"interval": interval, "max_interval": max_interval, "window": 20, "length": 20}
    return Layout("recording", time=time, columns=("v",), **facts)


MODELS_AT_100_HZ = {
    "recording": read(signal(N / 100), window=20).layout,
    "row per sample": read(trials(signal(N / 100))).layout,
    "format 1": format_1(0.01, 0.015),
    "format 1 in ms": format_1(10, 15, "time_ms"),
    "format 1 since 1970": format_1(10, 15, "timestamp"),
    "arrays": Layout(window=20, rate=100),
}
SPELLINGS = {
    "time": lambda seconds: seconds,
    "Time (s)": lambda seconds: seconds,
    "time_ms": lambda seconds: seconds * 1000,
    "timestamp": lambda seconds: (1.7e15 + seconds * 1e6).astype(np.int64),
    "logged at": lambda seconds: pd.to_datetime(seconds, unit="s"),
}


@pytest.mark.parametrize(
    ("name", "times", "rate"),
    [
        *((name, spell(N / 50), 50) for name, spell in SPELLINGS.items()),
        ("timeMicros", N * 125, 8000),
        ("t [min]", N, pytest.approx(1 / 60, 1e-5)),
        ("timestamp", 1_700_000_000 + N, 1),
        ("time", (N / 360).round(6), pytest.approx(360, 1e-5)),
        ("step", N, None),
        ("time", N, None),
        ("time", N * 20, None),
        ("time", N * 7.8125, None),
        ("frame", N / 2, None),
        ("depth", N / 10, None),
        ("timestamp", 1_500_000_000 + N * 10_000, None),  # microseconds since the start
        ("time", 45_366 + N / 86_400, None),  # a spreadsheet's days
        ("time", [f"{n // 60}:{n % 60:02}" for n in N], None),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_the_rate_is_known_where_the_unit_is_plain(name, times, rate):
    frame = signal(times, name)
    for data in (read(frame, time=name, window=20), read(trials(frame), time=name)):
        assert data.rate == data.layout.rate == rate


@each_reader
@pytest.mark.parametrize("layout", MODELS_AT_100_HZ.values(), ids=MODELS_AT_100_HZ)
@pytest.mark.parametrize("name", SPELLINGS)
def test_another_rate_is_refused_with_both(apply, layout, name):
    def at(rate):
        return apply(trials(signal(SPELLINGS[name](N / rate), name)), layout)

    assert at(101) == pytest.approx(101, 1e-4)
    for rate in (80, 125):
        with pytest.raises(ValueError, match=f"at {rate} Hz, but the model was trained at 100 Hz"):
            at(rate)


@each_reader
def test_times_of_unknown_unit_are_compared_and_a_counter_is_not(apply):
    layout = MODELS_AT_100_HZ["recording"]
    assert apply(signal(N * 10), layout) is None
    assert apply(signal(N, "step"), layout) is None
    assert apply(signal(N / 7), read(signal(N, "t"), window=20).layout) == 7
    counted_at_50_hz = read(signal(N, "step"), window=20).layout.replace(rate=50)
    assert apply(signal(N, "step"), counted_at_50_hz) is None
    with pytest.raises(ValueError, match="at 100 Hz, but the model was trained at 50 Hz"):
        apply(signal(N / 100), counted_at_50_hz)
    with pytest.raises(ValueError, match="if its times are in milliseconds, is sampled at 50 Hz"):
        apply(signal(N * 20, "timestamp"), layout)
    with pytest.raises(ValueError, match="between rows is 2, but was 1"):
        apply(signal(N * 2), read(signal(N), window=20).layout)


@pytest.mark.parametrize("clock", CLOCKS.values(), ids=CLOCKS)
@pytest.mark.parametrize("rate", [80, 250])
def test_a_rough_clock_loses_nothing_and_still_gives_the_rate(clock, rate):
    frame = signal(clock(3000, rate))
    train = read(frame, window=20)
    assert train.rate == pytest.approx(rate, 0.005)
    for layout in (train.layout, Layout(window=20, rate=rate)):
        assert_array_equal(read_like(frame, layout, ["v"]).X.ravel(), frame["v"])
    assert_array_equal(train.X.ravel(), frame["v"])
    near = signal(clock(2000, 1.01 * rate))
    assert from_file(near, train.layout) == pytest.approx(1.01 * rate, 0.01)
    assert from_stream(near, train.layout) in (None, pytest.approx(rate, 0.03))
    for apply in (from_file, from_stream):
        with pytest.raises(ValueError, match="is sampled at"):
            apply(signal(clock(2000, 0.7 * rate)), train.layout)


@each_reader
def test_format_1_stored_the_tick_of_a_coarse_clock(apply):
    assert apply(signal(CLOCKS["whole seconds"](300, 10)), format_1(1, 1.5)) == 10


def test_lost_rows_and_pauses_do_not_change_the_rate():
    times = np.arange(2000) / 100
    lossy = times[np.random.default_rng(0).random(2000) > 0.2]
    assert read(signal(lossy), window=100).rate == 100
    captures = read(signal(times + np.arange(2000) // 20 * 5), window=20)
    assert (captures.rate, captures.spans.recordings.tolist()) == (100, list(range(100)))


@each_reader
def test_a_rate_that_changes_on_the_way_is_refused(apply):
    frame = signal(np.repeat([0.01, 0.0125], [5120, 600]).cumsum())
    with pytest.raises(ValueError, match=r"from data row 5,121, is sampled at 80 Hz"):
        apply(frame, MODELS_AT_100_HZ["recording"])
    with pytest.raises(ValueError, match=r"100 Hz from data row .* but 80 Hz from row 5,"):
        read(frame, window=20)


@each_reader
def test_one_series_at_another_rate_is_refused_unless_training_had_several(apply):
    frame = trials(signal(np.where(N // 30 == 7, N / 50, N / 100)))
    with pytest.raises(ValueError, match="from data row 211, is sampled at 50 Hz"):
        apply(frame, MODELS_AT_100_HZ["row per sample"])
    mixed = read(frame)
    assert mixed.rate is None
    assert from_file(signal(N[:30] / 7), mixed.layout) == 7


def test_a_rate_that_is_not_known_passes():
    for found, trained in [(None, 50), (50, None), (50.5, 50)]:
        assert check_same_rate(found, trained, "X") is None
    with pytest.raises(ValueError, match="X is sampled at 48 Hz, but the model was trained at 50"):
        check_same_rate(48, 50, "X")


@pytest.mark.parametrize("name", ["sec", "clock", "sample_time", "sensorTimestamp", "X_Value", ""])
def test_a_clock_under_any_name_is_checked(name):
    train, steps = read(signal(np.arange(200) / 100), window=20), np.arange(200)
    with pytest.raises(ValueError, match="50 Hz"):
        read_like(signal(steps / 50, name), train.layout, train.channel_names)
    for passing in (signal(steps / 100, name), signal(9 - steps / 50, "time_to_failure")):
        assert len(read_like(passing, train.layout, train.channel_names)) == 10
