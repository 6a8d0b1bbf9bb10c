"""Units, stated rates, windows in seconds, and rows that end in a semicolon."""

import io

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from evots.data import read, read_like, stream_windows

ROWS = np.random.default_rng(0).integers(-99, 99, (40, 2))


def log(header, end="\n"):
    return header + end + "".join(f"{n / 10},{a:4},{b:4}{end}" for n, (a, b) in enumerate(ROWS))


@pytest.mark.parametrize(
    ("header", "channels", "units"),
    [
        ("acc_x (g),gyro[deg/s]", ("acc_x", "gyro"), ("g", "deg/s")),
        ("acc[0],acc[1]", ("acc[0]", "acc[1]"), ("", "")),
        ("force (left),force (right)", ("force (left)", "force (right)"), ("", "")),
    ],
)
def test_units_in_a_header(write, header, channels, units):
    data = read(write(log(f"time,{header}")), window=10, channels=channels)
    assert (data.channel_names, data.units) == (channels, units)


def test_new_data_may_lack_the_units_but_not_differ_in_them(write):
    data = read(write(log("time,a (g),b (g)")), window=10)
    assert len(read_like(write(log("time,b,a")), data.layout, data.channel_names)) == 4
    with pytest.raises(ValueError, match="'a' in 'mg', but it is in 'g'"):
        read_like(write(log("time,a (mg),b (g)")), data.layout, data.channel_names)


def test_a_window_in_seconds_goes_by_the_rate(write):
    data = read(write(log("time,a,b")), window="1s", step="500ms", units="g,V")
    assert (data.layout.window, data.layout.step, data.units) == (10, 5, ("g", "V"))
    assert read(write(log("step,a,b")), window="1s", rate=20).layout.window == 20


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"window": "1s", "time": "none"}, "--rate HZ"),
        ({"window": "1ms"}, "0.01 rows"),
        ({"window": "2 parsecs"}, "such as 2s"),
        ({"window": 10, "rate": 50}, "sampled at 10 Hz, not 50"),
        ({"window": 10, "rate": 0}, "--rate must be"),
        ({"window": 10, "units": "a,b,c"}, "3 entries"),
        ({"window": 10, "units": "V"}, "in 'g', but it is in 'V'"),
    ],
)
def test_options_that_cannot_hold(write, options, message):
    with pytest.raises(ValueError, match=message):
        read(write(log("time,a (g),b")), **options)


@pytest.mark.parametrize("end", [";\n", "; \r\n"])
def test_rows_that_end_in_a_semicolon(write, end):
    data = read(write(text := log("time,a,b", end)), window=40)
    assert_array_equal(data.X, [ROWS.T])
    (streamed,) = stream_windows(io.BytesIO(text.encode()), data.layout, data.channel_names)
    assert_array_equal(streamed.X, data.X)
    assert read(write("v;\n1,5;\n2,5;\n"), window=2).X.tolist() == [[1.5, 2.5]]
