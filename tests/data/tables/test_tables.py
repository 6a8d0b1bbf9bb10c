import gzip
import os
import random
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_array_equal

from evots.data import limits, read
from evots.data.formats import delimited
from evots.data.tables import threads
from tests.data.example_tables import (
    CHANNELS,
    ROWS,
    SAVED_AS,
    X,
    Y,
    like,
    long,
    recording,
    text,
    two_activities,
    wide,
    with_column,
)

LAYOUTS = {"wide": (wide, {}), "long": (long, {}), "recording": (recording, {"window": 20})}
each_layout = pytest.mark.parametrize(("rows", "options"), LAYOUTS.values(), ids=LAYOUTS)


def assert_is_the_data(data):
    assert_array_equal(data.X, X)
    assert data.y.tolist() == Y
    assert tuple(name.lower() for name in data.channel_names) == CHANNELS


@each_layout
@pytest.mark.parametrize("save", SAVED_AS.values(), ids=SAVED_AS)
def test_tables_as_people_save_them(write, rows, options, save):
    path = write(save(rows()))
    assert_is_the_data(read(path, **options))
    assert_is_the_data(like(read(write(text(rows()), "clean.csv"), **options), path, scoring=True))


@each_layout
def test_frames_parquet_and_gzip(write, tmp_path, rows, options):
    frame = pd.read_csv(write(text(rows())))
    frame.to_parquet(tmp_path / "a.parquet")
    packed = write(gzip.compress(text(rows()).encode()), "a.csv.gz")
    for source in (
        frame,
        frame.set_index(frame.columns[0]),
        frame.astype(str),
        tmp_path / "a.parquet",
        packed,
    ):
        assert_is_the_data(read(source, **options))


@each_layout
def test_tables_parsed_in_several_blocks(write, monkeypatch, rows, options):
    monkeypatch.setattr(delimited, "_BLOCK_BYTES", 1000)
    monkeypatch.setattr(delimited, "_BLOCK_BYTES_A_COLUMN", 1)
    assert_is_the_data(read(write(SAVED_AS["empty rows"](rows())), **options))


@each_layout
def test_new_data_is_matched_by_name(write, rows, options):
    train = read(write(text(rows())), **options)
    extra = with_column([row[:-1] for row in rows()], "volts", range(len(rows()) - 1))
    new = like(train, write(text([row[::-1] for row in extra])))
    assert_array_equal(new.X, X)
    assert new.y is None
    with pytest.raises(ValueError, match="no column 'temp"):
        like(train, write(text([row[:-2] for row in rows()])))


def test_notes_say_what_was_inferred(write):
    path = write(SAVED_AS["extra column"](long()))
    notes = " ".join(read(path).notes)
    for phrase in (
        "'state' as the label",
        "'trial' as the series id",
        "'step' as the time",
        "out 'remark'",
    ):
        assert phrase in notes
    assert "as the label" not in " ".join(read(path, label="State").notes)


def test_channels_are_chosen_by_name(write):
    for rows in (wide, long):
        assert_array_equal(read(write(text(rows())), channels="temp, acc_x").X, X[:, [2, 0]])


@pytest.mark.parametrize(
    "header", ["label,0,1,2", "kind,0,1,2", "label,0.0,0.1,0.2", "# y,a1,a2,a3"]
)
def test_numbers_as_column_names(write, header):
    data = read(write(f"{header}\n1,0.5,0.25,4\n2,0.75,0.5,3\n"))
    assert (data.X.tolist(), data.y.tolist()) == ([[0.5, 0.25, 4], [0.75, 0.5, 3]], [1, 2])


def test_clock_times_as_column_names(write):
    path = write("00:00,00:30,01:00,01:30,label\n1,2,3,4,a\n5,6,7,8,b\n")
    assert read(path, channels=1).X.tolist() == [[1, 2, 3, 4], [5, 6, 7, 8]]


def test_rows_of_samples_in_any_order(write):
    header, *rows = long()
    random.Random(0).shuffle(rows)
    data = read(write(text([header, *rows])))
    assert_is_the_data(data.take(np.argsort(data.ids)))


def test_trials_are_numbered_within_each_subject(write):
    rows = [[str(n // 20 % 3), *row[1:]] for n, row in enumerate(long()[1:])]
    data = read(write(text(with_column([long()[0], *rows], "subject", [7] * 60 + [8] * 60))))
    assert_is_the_data(data)
    assert data.groups.tolist() == [7, 7, 7, 8, 8, 8]


@pytest.mark.parametrize(
    "values",
    [np.arange(120) / 10, np.arange(120) ** 2, np.arange(120) // 20, np.repeat(Y, 20) == "run"],
)
def test_a_clock_or_id_of_unknown_name_is_no_signal(write, values):
    rows = with_column([row[1:] for row in recording()], "Zeug", values + 0)
    assert_is_the_data(read(write(text(rows)), window=20))


def test_a_recording_without_a_header(write):
    train = read(write(text([row[1:] for row in recording()[1:]])), window=20, label=4)
    assert_array_equal(train.X, X)
    assert_array_equal(like(train, write(text([row[1:4] for row in recording()[1:]], " "))).X, X)


def test_test_labels_take_the_type_of_the_training_labels(write):
    for trained, tested, expected in [("x", "7", "7"), ("8", "07", 7)]:
        train = read(write(f"label,t0,t1,t2\n7,1,2,3\n{trained},4,5,6\n"))
        assert like(train, write(f"label,t0,t1,t2\n{tested},1,2,3\n")).y.tolist() == [expected]


def changed(rows, row, column, cell):
    rows[row][column] = cell
    return text([*rows[:2], [], *rows[2:]])


NOISE = X.reshape(-1, 3).astype(str).tolist()


@pytest.mark.parametrize(
    ("content", "options", "message"),
    [
        (text(recording()), {}, "--window N"),
        (text([["ch1", "ch2", "ch3"], *NOISE]), {}, "--window N"),
        (
            text(with_column([["a1", "a2", "a3"], *NOISE], "label", [0] * 60 + [1] * 60)),
            {},
            "--window",
        ),
        (text([["T", "p", "q"], *NOISE]), {"window": 5}, "'T' could be the time or a signal"),
        (
            text(with_column(long(), "site", "ab" * 60)),
            {},
            "'state', 'site': choose one with --label",
        ),
        (text(long()), {"label": "kind"}, "no column 'kind' for --label: its columns are 'trial'"),
        (text(long()), {"channels": "step,temp", "time": "step"}, "another role"),
        (text(long()), {"label": "temp"}, "regression"),
        (text(long()), {"step": 5}, "pass --window too"),
        (text(long()), {"window": 0}, "--window must be"),
        (text(long() + long()[1:]), {}, "occurs twice in a series"),
        (text(wide()), {"channels": 7}, "do not divide into 7"),
        (text(long()[:1]), {}, "no rows"),
        (text([*long(), ["t5", "20", "0.5"]]), {}, "line 122: found 3 cell"),
        (changed(long(), 0, 3, "acc_x"), {}, "several columns named 'acc_x'"),
        (changed(long(), 9, 2, "#DIV/0!"), {}, "line 11: '#DIV/0!' in column 'acc_x' is not a"),
        (changed(long(), 9, 2, "-inf"), {}, "line 11: .* is infinite"),
        (changed(long(), 9, 2, '"0,5"'), {}, "line 11: .* mixes decimal points with commas"),
        (changed(long(), 9, 5, "run"), {}, "line 11: .* differs from the label"),
        (changed(long(), 9, 0, ""), {}, "line 11: .* 'trial' is missing"),
        (
            changed(wide(), 3, -1, "Walk"),
            {},
            "line 5: the label 'Walk' is elsewhere spelled 'walk'",
        ),
        (changed(wide(), 3, -1, "\x1b[32mwalk\x1b[0m"), {}, "elsewhere spelled"),
        (changed(wide(), 3, -1, ""), {}, "line 5: the label is missing"),
        (changed(recording(), 9, 0, "soon"), {"window": 5}, "line 11: 'soon' .* is not a time"),
        ('label,t0,t1,t2\na,"1,200",5,6\nb,980,5,6\n', {}, "thousands separator"),
        ("label;t0;t1;t2\na;1.200;5,5;6\nb;980;5;6\n", {}, "thousands separator"),
    ],
    ids=lambda value: value if isinstance(value, str) and len(value) < 40 else "",
)
def test_doubt_stops_with_the_cause_and_the_fix(write, content, options, message):
    with pytest.raises(ValueError, match=message) as error:
        read(write(content), **options)
    assert "\n" not in str(error.value)


@settings(max_examples=150, deadline=None, derandomize=True)
@given(
    st.lists(
        st.sampled_from([*',,;\t\n\n\r "#:?-', "1", "2.5", "a", "label", "time", "id", "t1"]),
        max_size=30,
    ),
    st.sampled_from([None, 2]),
)
def test_any_text_is_read_or_refused_by_name(tmp_path_factory, pieces, window):
    path = tmp_path_factory.getbasetemp() / "any.csv"
    path.write_bytes("".join(pieces).encode())
    try:
        assert len(read(path, window=window))
    except ValueError as error:
        assert "any.csv" in str(error)


@pytest.mark.parametrize("limit", ["MAX_BYTES", "MAX_VALUES", "MAX_COLUMNS", "MAX_LINE_BYTES"])
def test_limits(write, monkeypatch, limit):
    monkeypatch.setattr(limits, limit, 4)
    with pytest.raises(ValueError, match="limit"):
        read(write(text(recording())), window=20)


def test_a_small_file_imports_nothing_heavy(write):
    program = (
        "import sys, evots.data.series\n"
        "assert 'pyarrow' not in sys.modules\n"
        "evots.data.read(sys.argv[1], window=20)\n"
        "print(*{'pandas', 'scipy', 'sklearn', 'numba'} & set(sys.modules))"
    )
    command = [sys.executable, "-c", program, os.fspath(write(text(recording())))]
    assert subprocess.run(command, capture_output=True, check=True).stdout.strip() == b""


def test_a_very_long_cell_is_refused_like_any_other(write):
    with pytest.raises(ValueError, match=r"line 2: '1111.*' in column 't0' is not a number"):
        read(write(f"label,t0,t1,t2\na,{'1' * 100_000}x,2,3\nb,1,2,3\n"))


@each_layout
def test_tables_copied_on_threads(write, monkeypatch, rows, options):
    monkeypatch.setattr(threads, "_VALUES_A_THREAD", 1)
    monkeypatch.setattr(threads.pa, "cpu_count", lambda: 3)
    assert_is_the_data(read(write(text(rows())), **options))


NOT_SIGNALS = {
    "epoch": 1_700_000_000 + ROWS // 10,
    "uptime": np.where(ROWS == 77, 76, ROWS) * 0.1,
    "packet": ROWS % 64,
    "second": ROWS // 3 % 60,
    "proband": 100 + ROWS // 130 * 7,
    "Subject No": (ROWS // 130 * 7) % 10,
}


@pytest.mark.parametrize("name", NOT_SIGNALS)
def test_an_imperfect_clock_or_an_id_is_no_signal(name):
    assert read(two_activities(**{name: NOT_SIGNALS[name]}), window=20).channel_names == ("acc",)


def test_a_switch_and_a_constant_are_signals():
    data = read(two_activities(valve=ROWS // 70 % 2, supply=5), window=20)
    assert data.channel_names == ("acc", "valve", "supply")
    trials = two_activities(trial=ROWS // 20, button=ROWS % 20 // 10)
    assert read(trials).channel_names == ("acc", "button")


def test_labels_may_mix_whole_numbers_and_words(write):
    data = read(write("7.0\t0.1\t0.5\t0.2\nx\t0.3\t0.1\t0.4\n" * 2, "d.tsv"))
    assert data.y.tolist() == ["7.0", "x"] * 2


def test_row_numbers_without_a_header_are_no_samples(write):
    series = np.random.default_rng(0).normal(size=(20, 12))
    path = write(pd.DataFrame(series).assign(label=["a", "b"] * 10).to_csv(header=False))
    data = read(path)
    assert_array_equal(data.X, series)
    assert_array_equal(like(data, path).X, series)
