import io
import os

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_array_equal

from evots.data import read, read_like, stream_samples, stream_windows
from evots.data.layout import Layout
from tests.data.clocks import CLOCKS, signal
from tests.data.example_tables import CHANNELS, SAVED_AS, X, long, recording, text

SAMPLES = np.concatenate(X, axis=1)


class Pipe(io.BytesIO):
    """Gives a few bytes at a time."""

    def __init__(self, content, size):
        super().__init__(content if isinstance(content, bytes) else content.encode())
        self.size = size

    def read1(self, size=-1):
        return super().read1(self.size)


def assert_streams_like_the_file(path, train, size):
    expected = read_like(path, train.layout, train.channel_names)
    pipe = Pipe(path.read_bytes(), size)
    batches = list(stream_windows(pipe, train.layout, train.channel_names))
    assert_array_equal(np.concatenate([batch.X for batch in batches]), expected.X)
    spans = [batch.spans.describe(index) for batch in batches for index in range(len(batch))]
    assert spans == [expected.spans.describe(index) for index in range(len(expected))]
    for name in ("positions", "recordings"):
        streamed = np.concatenate([getattr(batch.spans, name) for batch in batches])
        assert_array_equal(streamed, getattr(expected.spans, name))
    return [note for batch in batches for note in batch.notes]


@pytest.mark.parametrize("save", SAVED_AS.values(), ids=SAVED_AS)
def test_streams_as_people_save_them(write, save):
    train = read(write(text(recording())), window=7, step=3)
    assert_streams_like_the_file(write(save(recording())), train, size=41)


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16", "utf-32"])
def test_encodings_stream_like_their_files(write, encoding):
    train = read(write(text(recording())), window=7)
    content = text(recording()).replace("run", "arrêt").encode(encoding)
    assert_streams_like_the_file(write(content), train, size=201)


@pytest.mark.parametrize(("cut", "tail"), [(1, ""), (2, ""), (12, ""), (12, "\0" * 99)])
def test_a_stream_that_stops_in_mid_line_ends_as_its_file_does(write, cut, tail):
    train = read(write(text(recording())), window=20)
    notes = assert_streams_like_the_file(write(text(recording())[:-cut] + tail), train, size=99)
    assert any("last" in note for note in notes) == (cut > 1)


@settings(max_examples=25, deadline=None, derandomize=True)
@given(
    st.integers(1, 12),
    st.integers(1, 15),
    st.lists(st.tuples(st.integers(20, 120), st.integers(1, 6)), max_size=4),
    st.integers(50, 2000),
)
def test_streamed_windows_equal_those_of_the_file(tmp_path_factory, window, step, dropped, size):
    path = tmp_path_factory.getbasetemp() / "stream.csv"
    path.write_text(text(recording()))
    train = read(path, window=window, step=step)
    lost = {first + n for first, count in dropped for n in range(count)}
    rows = [row for n, row in enumerate(recording()) if n not in lost]
    rows[5][1:4] = ["", "", ""]
    path.write_text(text(rows))
    assert_streams_like_the_file(path, train, size)


@pytest.mark.parametrize("clock", CLOCKS)
def test_any_clock_streams_like_its_file(write, clock):
    train = read(signal(np.arange(1000) / 250), window=20, step=15)
    path = write(signal(CLOCKS[clock](1000, 250)).drop(range(600, 900)).to_csv(index=False))
    assert_streams_like_the_file(path, train, size=900)


def test_a_stream_tells_of_lost_samples_breaks_and_undecided_rows(write):
    whole = signal(np.arange(700) / 100)
    path = write(whole.drop([90, 199, 200, *range(350, 420)]).to_csv(index=False))
    assert assert_streams_like_the_file(path, read(whole, window=100), size=500) == [
        "Holding the last value over lost samples, the first after row 90.",
        "No decision on rows 298-347: they fill no window.",
        "Found a break in time after row 347 (3.49 to 4.2); no window crosses it.",
        "No decision on rows 548-627: they fill no window.",
        "Held the last value over 3 lost sample(s).",
    ]


def test_a_stream_that_keeps_time_is_not_kept_waiting_and_another_gets_no_window():
    train = read(signal(np.arange(100) / 100), window=20)

    def windows(rate):
        pipe = Pipe(signal(np.arange(400) / rate).to_csv(index=False), 200)
        return next(stream_windows(pipe, train.layout, train.channel_names)), pipe

    first, pipe = windows(101)
    assert first.rate == pytest.approx(101)
    assert pipe.getvalue()[: pipe.tell()].count(b"\n") < 40
    with pytest.raises(ValueError, match="80 Hz"):
        windows(80)


def test_a_dead_channel_and_empty_windows_are_streamed():
    layout = Layout(window=2)
    (windows,) = stream_windows(Pipe("1,nan\n2,nan\nnan,nan\nnan,nan\n", 99), layout, ["a", "b"])
    assert_array_equal(windows.X, [[[1, 2], [np.nan] * 2], [[np.nan] * 2] * 2])


@pytest.mark.parametrize("separator", [",", " ", "\t", ";", ", "])
def test_bare_numbers(separator):
    content = text(SAMPLES.T.astype(str).tolist(), separator)
    chunks = list(stream_samples(Pipe(content, 500), None, CHANNELS))
    assert_array_equal(np.concatenate([chunk.samples for chunk in chunks], axis=1), SAMPLES)
    assert [chunk.restarts for chunk in chunks] == [True] + [False] * (len(chunks) - 1)


def test_a_line_is_yielded_before_the_next_is_asked_for():
    pipe = Pipe("0.5\nnan\n2.5\n", 4)
    for row, (chunk, value) in enumerate(
        zip(stream_samples(pipe, None, ["x"]), [0.5, np.nan, 2.5], strict=True)
    ):
        assert_array_equal(chunk.samples, [[value]])
        assert (chunk.start, pipe.tell()) == (row, 4 * (row + 1))


def test_a_new_id_restarts(write):
    train = read(write(text(long())))
    chunks = stream_samples(Pipe(text(long()), 300), train.layout, CHANNELS)
    assert [(c.id, c.start) for c in chunks if c.restarts] == [(f"t{n}", 20 * n) for n in range(6)]


def test_a_model_without_column_names_takes_any_as_many_signals():
    (chunk,) = stream_samples(Pipe(text(recording()), 10**6), None, ["x1", "x2", "x3"])
    assert_array_equal(chunk.samples, SAMPLES)


def test_nothing_in_gives_nothing_out():
    assert list(stream_samples(Pipe("\n", 10), None, ["x"])) == []


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("1,2\n", "found 2 values, but the model takes 3"),
        ("1,2,4\r\n" * 99 + "1,x,3\r\n", "line 100: 'x'"),
        ("1,2,4\n" * 99 + "1,2\n", "line 100: found 2 cell"),
        ("acc_x,acc_y,volts\n1,2,3\n", "no column 'temp'"),
        (text(recording()[::2]), "at 5 Hz, but the model was trained at 10 Hz"),
    ],
    ids=["width", "word", "short", "name", "rate"],
)
def test_errors(write, content, message):
    layout = read(write(text(recording())), window=5).layout
    with pytest.raises(ValueError, match=message):
        list(stream_samples(Pipe(content, 20), layout, CHANNELS))


def test_a_real_pipe_that_stays_open_does_not_stall():
    reader, writer = os.pipe()
    with os.fdopen(reader, "rb") as source, os.fdopen(writer, "wb", buffering=0) as sink:
        chunks = stream_samples(source, None, ["x"])
        for count in (1, 1024, 2):
            sink.write(b"0.5\n" * count)
            assert next(chunks).samples.shape == (1, count)


def test_decimal_commas_may_follow_whole_numbers():
    chunks = stream_samples(Pipe("0;0\n1,116;2,250\n", 4), None, ["a", "b"])
    assert np.hstack([chunk.samples for chunk in chunks]).tolist() == [[0, 1.116], [0, 2.25]]


def captures(*lengths, has_time=False):
    rows = iter(np.random.default_rng(0).integers(-99, 99, (sum(lengths), 2)))
    runs = (
        "".join(f"{n / 50}," * has_time + "{},{}\n".format(*next(rows)) for n in range(length))
        for length in lengths
    )
    return "time," * has_time + "a,b\n" + "\n".join(runs)


@pytest.mark.parametrize(("size", "end"), [(1, "\r\n"), (41, "\n"), (9999, "\r"), (9999, "\r\r\n")])
def test_captures_stream_like_their_file(write, size, end):
    train = read(write(captures(20, 20, 20)), window=7, step=3)
    path = write((captures(20, 5, 31, 12) + "\n\n").replace("\n", end).encode())
    notes = assert_streams_like_the_file(path, train, size)
    assert "No decision on rows 21-25: they fill no window." in notes


@pytest.mark.parametrize("size", [1, 37, 9999])
@pytest.mark.parametrize("end", ["\n", "\n\n", "\r\n\r\n"])
def test_double_spacing_and_stray_empty_lines_part_no_capture(write, size, end):
    train = read(write(captures(20, 20, 20).replace("\n", end).encode()), window=5)
    assert train.spans.recordings.tolist() == [0] * 4 + [1] * 4 + [2] * 4
    path = write(captures(20, 8, 12, 7, 20, 9, 6, 14, 19, 1).replace("\n", end).encode())
    assert_streams_like_the_file(path, train, size)
    recordings = read_like(path, train.layout, train.channel_names).spans.recordings
    assert np.bincount(recordings).tolist() == [4, 4, 1, 4, 1, 4, 4]


@pytest.mark.parametrize(("lengths", "count"), [((20, 20, 20), 3), ((3, 50, 11), 1)])
def test_a_model_without_captures_heeds_only_regular_ones(write, lengths, count):
    train = read(write(captures(60)), window=7)
    assert_streams_like_the_file(path := write(captures(*lengths)), train, size=9999)
    assert len(set(read_like(path, train.layout, train.channel_names).spans.recordings)) == count


def test_a_capture_ends_at_its_empty_line_and_its_clock_may_start_again(write):
    train = read(write(captures(20, 20, 20, has_time=True)))
    pipe = Pipe(content := captures(20, 20, has_time=True), 1)
    chunks = stream_samples(pipe, train.layout, train.channel_names)
    assert next(chunk for chunk in chunks if chunk.restarts and chunk.start).start == 20
    assert pipe.tell() == content.index("\n\n") + 2
    assert sum(chunk.samples.shape[1] for chunk in chunks) == 20
