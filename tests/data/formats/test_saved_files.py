"""Encodings, workbooks, typed columns, and files that were cut short."""

import io
import zipfile

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal

from evots.data import read, stream_samples
from evots.data.formats import delimited
from tests.data.example_tables import X, Y, like, long, recording, text, wide

LAYOUTS = {"wide": (wide, {}), "long": (long, {}), "recording": (recording, {"window": 20})}
each_layout = pytest.mark.parametrize(("rows", "options"), LAYOUTS.values(), ids=LAYOUTS)


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16", "utf-16-le", "utf-16-be", "utf-32"])
def test_encodings(write, encoding):
    content = text(recording(), "\t", "\r\n").replace("temp", "Temp °C").replace("run", "arrêt")
    data = read(write(content.encode(encoding)), window=20)
    assert_array_equal(data.X, X)
    assert (data.channel_names[2], data.y[2]) == ("Temp °C", "arrêt")
    assert data.notes[0].startswith("Read the text as")


def test_the_first_accent_may_come_late(write):
    content = "a,0.5,1.5\n" * 30_000 + "Frühling,2.5,3.5\n" + "\0" * 99
    assert read(write(content.encode("cp1252")), channels=1).y[-1] == "Frühling"


def test_a_stream_takes_a_header_in_windows_1252():
    stream = io.BytesIO("Temp °C,x\n1,2\n3,4\n".encode("cp1252"))
    assert next(stream_samples(stream, None, ["Temp °C"])).samples.tolist() == [[1, 3]]


def workbook(**sheets):
    def cell(value):
        try:
            return f"<c><v>{float(value)}</v></c>"
        except ValueError:
            if value.startswith("#"):
                return f'<c t="e"><v>{value}</v></c>'
            return f'<c t="inlineStr"><is><t>{value}</t></is></c>'

    kind = "http://schemas.openxmlformats.org/officeDocument/2006/relationships"
    link = f'<Relationship Id="{{0}}" Type="{kind}/{{1}}" Target="{{0}}.xml"/>'.format
    file = io.BytesIO()
    with zipfile.ZipFile(file, "w") as book:
        tabs = "".join(f'<sheet name="{name}" r:id="{name}"/>' for name in sheets)
        links = "".join(link(name, "worksheet") for name in sheets)
        root = link("xl/workbook", "officeDocument")
        book.writestr("_rels/.rels", f"<Relationships>{root}</Relationships>")
        book.writestr("xl/_rels/workbook.xml.rels", f"<Relationships>{links}</Relationships>")
        book.writestr(
            "xl/workbook.xml", f'<workbook xmlns:r="{kind}"><sheets>{tabs}</sheets></workbook>'
        )
        for name, rows in sheets.items():
            body = "".join(f"<row>{''.join(map(cell, row))}</row>" for row in rows)
            book.writestr(f"xl/{name}.xml", f"<worksheet><sheetData>{body}</sheetData></worksheet>")
    return file.getvalue()


@each_layout
def test_workbooks(write, rows, options):
    book = workbook(About=[["Read me"]], Data=[[], ["Pump test"], *rows()], Empty=[])
    data = read(write(book, "a.xlsx"), **options)
    assert_array_equal(data.X, X)
    assert data.y.tolist() == Y
    assert "left out 'About'" in data.notes[0]


def test_a_workbook_loses_nothing_in_silence(write):
    with pytest.raises(ValueError, match="sheets 'Ann', 'Bo' hold the same columns"):
        read(write(workbook(Ann=long(), Bo=long()), "a.xlsx"))
    rows = long()
    rows[4][2] = "#DIV/0!"
    with pytest.raises(ValueError, match="line 6: '#DIV/0!'"):
        read(write(workbook(Data=[[], *rows]), "a.xlsx"))


@pytest.mark.parametrize("tail", ["", "\0" * 100], ids=["plain", "NULs"])
@pytest.mark.parametrize("labels", [("walk", "run"), ("10", "20"), ('"walk"', '"run"')])
def test_a_file_cut_anywhere_in_its_last_line(write, labels, tail):
    whole = text(recording()).replace("walk", labels[0]).replace("run", labels[1])
    for end in range(whole.rindex("\n", 0, -1) + 2, len(whole.rstrip('"\n')), 1):
        data = read(write(whole[:end] + tail), window=1, label="state")
        assert (len(data), len(set(data.y))) == (119, 2), whole[end - 20 : end]
        assert "last" in data.notes[0]


def test_rows_of_series_that_are_cut_short(write):
    rows = [[label, *map(str, series[0])] for label, series in zip(Y, X, strict=True)]
    assert_array_equal(read(write(text(rows)[:-30])).X, X[:5, 0])
    assert_array_equal(read(write(text(rows)[:-1] + "\n\0\0\0")).X, X[:, 0])
    assert_array_equal(read(write(text(wide())[:-2])).X, X[:5])


@pytest.mark.parametrize(
    "content",
    [
        "a,1.5,2.25\nb,1.5,2.25\na,1.5,2.2",
        "a,1,2,3\nb,1,2,3,4\na,1,2",
        "t0,t1,t2,label\n1,2,3,walk\n1,2,3,walk\n1,2,3,run",
    ],
)
def test_a_whole_last_line_needs_no_line_end(write, content):
    assert len(read(write(content))) == 3


@pytest.mark.parametrize("first", [1, 100])
def test_a_quote_after_a_space_may_come_anywhere(write, monkeypatch, first):
    monkeypatch.setattr(delimited, "_BLOCK_BYTES", 1000)
    rows = recording()
    for row in rows[first:]:
        row[-1] = f'"{row[-1]}"'
    assert read(write(text(rows, ", ")), window=20).y.tolist() == Y


@each_layout
def test_unused_lists_records_and_bytes_stop_nothing(write, tmp_path, rows, options):
    frame = pd.read_csv(write(text(rows())))
    count = len(frame)
    frame = frame.assign(tags=[[1, 2]] * count, device=[{"a": 1}] * count, raw=[b"\xff"] * count)
    frame.to_parquet(tmp_path / "a.parquet")
    for source in (frame, tmp_path / "a.parquet"):
        data = read(source, **options)
        assert_array_equal(data.X, X)
        assert_array_equal(like(data, source).X, X)
    with pytest.raises(ValueError, match="'tags' holds a list"):
        read(frame, label="tags", **options)
    with pytest.raises(ValueError, match="'tags' holds a list"):
        read(frame[["state", "tags"]], **options)


def test_labels_from_pandas_cut(write, tmp_path):
    bands = pd.cut([1, 2, 8, 9, 1, 9], [0, 5, 10])
    frame = pd.DataFrame(X[:, 0]).add_prefix("t").assign(band=bands)
    frame.astype({"band": bands.categories.dtype}).to_parquet(tmp_path / "a.parquet")
    for source in (frame, write(frame.to_csv(index=False)), tmp_path / "a.parquet"):
        assert read(source).y.tolist() == list(map(str, bands))


@pytest.mark.parametrize(
    ("header", "samples"),
    [
        ([f"t{t}" for t in range(20)] * 3, X),
        (["a", "b", "c"] * 20, X.transpose(0, 2, 1)),
        (["v"] * 60, X),
    ],
)
def test_repeated_names_in_a_row_of_series(write, header, samples):
    frame = pd.DataFrame(samples.reshape(6, -1), columns=header).assign(label=Y)
    path = write(frame.to_csv(index=False))
    with pytest.raises(ValueError, match="--channels"):
        read(path)
    data = read(path, channels=3)
    assert_array_equal(data.X, X)
    assert_array_equal(like(data, path).X, X)


def test_one_of_two_columns_of_a_name_can_be_chosen(write):
    path = write(text(long()).replace("acc_y", "acc_x"))
    with pytest.raises(ValueError, match="'acc_x#2' in --channels"):
        read(path)
    assert_array_equal(like(read(path, channels="acc_x#2,temp"), path).X, X[:, 1:])


def test_a_label_among_samples_of_the_same_values_is_not_guessed(write):
    bits = np.random.default_rng(0).integers(2, size=(40, 12))
    for labels in (np.arange(40) % 2, np.arange(40) % 3):
        path = write(text(np.c_[bits, labels].astype(str)))
        with pytest.raises(ValueError, match="--label 1 or --label 13"):
            read(path)
    labels = np.arange(40) % 2 + 1
    assert_array_equal(read(write(text(np.c_[labels, bits].astype(str)))).y, labels)
