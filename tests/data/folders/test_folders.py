import gzip
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal
from scipy.io import wavfile

from evots.data import limits, load_data, load_recordings, read, read_like
from evots.data.splitting import hold_out

RANDOM = np.random.default_rng(0)


def samples(rows=40, columns=2):
    return RANDOM.integers(-99, 99, (rows, columns))


def text(rows, header="a,b", separator=",", end="\n"):
    lines = [separator.join(map(str, row)) for row in np.asarray(rows).tolist()]
    return "".join(line + end for line in [header] * bool(header) + lines)


def timed(rate, rows=40):
    return text(np.column_stack([np.arange(rows) / rate, samples(rows)]), "time,a,b")


@pytest.fixture
def folder(write, tmp_path):
    def folder(files, root="data"):
        for name in files:
            write(files[name] if isinstance(files, dict) else text(samples()), f"{root}/{name}")
        return tmp_path / root

    return folder


@pytest.mark.parametrize(
    ("names", "pattern", "labels"),
    [
        ("run/1.csv walk/1.csv walk/2.csv", None, "run walk walk"),
        ("all/bus/x/1.csv all/train/x/1.csv", None, "bus train"),
        ("bus.csv car.csv train.csv", None, "bus car train"),
        (
            "run.7f3.csv sit_down_1.csv stand_up-2.csv walk(3).csv",
            None,
            "run sit_down stand_up walk",
        ),
        ("B007_0.csv IR007_0.csv", None, "B007 IR007"),
        ("D01_SA01.csv F13_SA02.csv", "{label}{}_{group}.csv", "D F"),
        ("brush_teeth_ann_1.csv walk_bo_1.csv", "{label}_{group}_{}", "brush_teeth walk"),
        ("0_ann_1.csv 1_ann_1.csv", "{label}_{}.csv", "0 1"),
        ("s1/run/a.csv s2/walk/a.csv", "{group}/{label}/{}", "run walk"),
        ("x/run_1.csv y/walk_1.csv", "{label}_{id}.csv", "run walk"),
        ("run/1-ann.csv walk/1-bo.csv", "{}-{group}.csv", "run walk"),
        ("index.csv run/1.csv walk/1.csv", "{label}/{}.csv", None),
    ],
)
def test_labels_from_paths(folder, names, pattern, labels):
    data = read(folder(names.split()), names=pattern)
    assert list(map(str, data.y)) == (labels or "run walk").split()
    new = read_like(data.files[-1], data.layout, data.channel_names, scoring=True)
    assert str(new.y[0]) == str(data.y[-1])


@pytest.mark.parametrize(
    ("names", "pattern"),
    [
        ("0_ann_0.csv 0_bo_0.csv 1_ann_0.csv 1_bo_0.csv", "{label}_{group}_{}.csv"),
        ("run_ann.csv run_bo.csv walk_ann.csv walk_bo.csv", "{label}_{group}.csv"),
        ("1_run.csv 2_run.csv 3_walk.csv", "{}_{label}.csv"),
        ("s1/run/a.csv s1/walk/a.csv s2/run/a.csv", "{group}/{label}/{}.csv"),
        ("subject1/run_1.csv subject2/walk_1.csv", "{group}/{label}_{}.csv"),
        ("a.csv run/1.csv walk/1.csv", "{label}/{}.csv"),
    ],
)
def test_labels_in_doubt_show_a_pattern_that_fits(folder, names, pattern):
    path = folder(names.split())
    with pytest.raises(ValueError, match="in doubt") as error:
        read(path)
    assert f"--names '{pattern}'" in str(error.value)
    assert len(set(read(path, names=pattern).y)) == 2


@pytest.mark.parametrize("pattern", ["{person}.csv", "{label}{label}", "*.csv", "{label}_{}.csv"])
def test_a_bad_pattern(folder, pattern):
    with pytest.raises(ValueError, match="--names"):
        read(folder(["a_1.csv", "b-1.csv"]), names=pattern)


def test_windows_equal_plain_numpy_and_people_are_held_out(folder):
    names = [f"{c}/x-{n}-{p}.txt" for c in ("run", "walk") for n in (1, 2) for p in "pqrs"]
    path = folder({name: text(samples(RANDOM.integers(20, 60), 3), "", " ") for name in names})
    data = read(
        path, names="{label}/{}-{group}.txt", rate=32, window="0.5s", step="250ms", units="g"
    )
    expected = [
        (rows[start : start + 16].T, name, start)
        for name in names
        for rows in [np.loadtxt(path / name)]
        for start in range(0, len(rows) - 15, 8)
    ]
    assert_array_equal(data.X, [window for window, _, _ in expected])
    assert list(zip(data.files, data.spans.starts, data.groups, strict=True)) == [
        (str(path / name), start, name[-5]) for _, name, start in expected
    ]
    assert (data.rate, data.units) == (32, ("g",) * 3)
    fit, held, _ = hold_out(data, 0.25)
    assert not set(data.groups[fit]) & set(data.groups[held])
    fit, held, words = hold_out(data := read(path, window=8, step=2), 0.25)
    assert "files that were not in the fit" in words
    assert not set(data.files[fit]) & set(data.files[held])


def test_a_folder_a_zip_and_paths_agree_and_say_what_they_pass_over(folder, tmp_path):
    names = [f"{part}/{c}/{n}.csv" for part in ("Training", "testing") for c in "uv" for n in "12"]
    path = folder(names)
    folder({"README.txt": "1,2\n3,4\n", "Training/u/.DS_Store": "", "plot.png": ""})
    train, test = load_data(path)
    assert "Passed over README.txt, Training/u/.DS_Store, plot.png: no recordings." in train.notes
    zipped = shutil.make_archive(tmp_path / "z", "zip", tmp_path, "data")
    for source in (zipped, [path / name for name in names], [path / "testing", path / "Training"]):
        for part, expected in zip(load_data(source), (train, test), strict=True):
            assert sorted(part.y) == list("uuvv")
            assert sorted(part.X.tolist()) == sorted(expected.X.tolist())


def test_no_path_that_was_given_is_left_out(folder):
    path = folder(["train.csv", "walk.csv"])
    assert read([path / "train.csv", path / "walk.csv"]).y.tolist() == ["train", "walk"]


def test_the_split_may_lie_within_the_classes(folder):
    path = folder([f"{c}/{part}/1.csv" for c in "uv" for part in ("train", "test")])
    for load in (load_data, load_recordings):
        assert [part.y.tolist() for part in load(path)] == [["u", "v"]] * 2


def test_a_folder_with_a_capital_is_not_downloaded(folder, monkeypatch):
    monkeypatch.chdir(folder(["u/1.csv", "v/1.csv"], "Trials").parent)
    assert len(load_data("Trials")[0]) == 2


def test_files_saved_in_other_ways_give_the_same(folder, tmp_path):
    rows = samples()
    clean = text(rows)
    path = folder({
        "a1.csv": clean, "a2.csv": clean.rstrip(), "a3.csv": text(rows, end="\r\n"),
        "a4.csv": text(rows, end="\r"), "a5.csv": text(rows[:, ::-1], "B;A", ";"),
        "a6.csv": clean.encode("utf-16"), "a7.csv.gz": gzip.compress(clean.encode()),
        "a8.csv": clean + "# done\n\n", "a9.csv": text(rows, end=";\n"), "b1.csv": clean + "4",
        "b2.csv": "Logged on Monday\n" + text(rows / 1), "b3.csv": text(rows, end="\n\n"),
    })  # fmt: skip
    pd.DataFrame(rows, columns=["a", "b"]).to_parquet(path / "b4.parquet")
    assert_array_equal(read(path).X, [rows.T] * 13)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (text(samples()) + "1,oops\n", r"b7\.csv, line 42: 'oops'"),
        ("a,b\n1,2\n3\n4,5\n", r"b7\.csv, line 3: found 1 cell"),
        ("", r"b7\.csv is empty"),
        ("a,b\n", r"b7\.csv has no rows"),
        (text(samples(), "a,c"), r"b7\.csv has the columns 'a', 'c', but .*a0\.csv"),
        (text(samples(40, 3), "a,b,c"), r"b7\.csv has the columns"),
        (text(samples(), ""), r"b7\.csv has 2 unnamed columns"),
    ],
)
def test_one_bad_file_is_named(folder, content, message):
    folder([f"{c}{n}.csv" for c in "ab" for n in range(10)])
    with pytest.raises(ValueError, match=message):
        read(folder({"b7.csv": content}))


@pytest.mark.parametrize("window", [None, "0.2s"])
@pytest.mark.parametrize("rate", [25, 48, 100])
def test_a_table_at_another_rate_is_named(folder, window, rate):
    path = folder({f"{c}{n}.csv": timed(50, 100) for c in "ab" for n in range(5)})
    data = read(path, window=window)
    assert data.rate == 50
    folder({"b2.csv": timed(rate, 100)})
    with pytest.raises(ValueError, match=rf"b2\.csv has {rate} Hz"):
        read(path, window=window)
    with pytest.raises(ValueError, match=r"b2\.csv"):
        read_like(path, data.layout, data.channel_names)


@pytest.mark.parametrize(("rate", "width"), [(16000, 1), (8000, 2)])
def test_a_sound_unlike_the_rest_is_named(tmp_path, rate, width):
    for name in ("a1", "a2", "b1"):
        wavfile.write(tmp_path / f"{name}.wav", 8000, samples(40, 1).astype(np.int16))
    data = read(tmp_path)
    wavfile.write(tmp_path / "b1.wav", rate, samples(40, width).astype(np.int16))
    with pytest.raises(ValueError, match=r"b1\.wav .* but .*a1\.wav"):
        read(tmp_path)
    with pytest.raises(ValueError, match=r"b1\.wav .* but the model"):
        read_like(tmp_path, data.layout, data.channel_names)


@pytest.mark.parametrize("limit", ["MAX_BYTES", "MAX_VALUES", "MAX_FILES"])
@pytest.mark.parametrize("suffix", ["csv", "npy"])
def test_the_limits_hold_for_the_whole_folder(tmp_path, monkeypatch, limit, suffix):
    for n in range(20):
        path = tmp_path / f"a{n}.{suffix}"
        np.save(path, samples()) if suffix == "npy" else path.write_text(text(samples()))
    monkeypatch.setattr(limits, limit, {"MAX_FILES": 19}.get(limit, 1000))
    with pytest.raises(ValueError, match="limit"):
        read(tmp_path)


def test_regular_captures_are_series_and_stray_empty_lines_are_not(folder):
    def captures(*lengths):
        return "a,b\n" + "\n".join(text(samples(length), "") for length in lengths)

    path = folder({"flex.csv": captures(20, 20, 20), "punch.csv": captures(20, 19, 21, 20)})
    data = read(path)
    assert data.y.tolist() == ["flex"] * 3 + ["punch"] * 4
    assert len(read(path / "flex.csv")) == 3
    assert read(path, window=15).spans.starts.tolist() == [0, 20, 40, 0, 20, 39, 60]
    two = folder({"x.csv": captures(20, 30)}, "new")
    assert len(read_like(two, data.layout, data.channel_names)) == 2
    assert len(read(folder({"u.csv": captures(3, 50, 11), "v.csv": captures(64)}, "stray"))) == 2
    for end in ("\r", "\r\r\n", "\r\n"):
        (path / "flex.csv").write_bytes(captures(20, 1, 19, 20, 20).replace("\n", end).encode())
        assert [x.shape[1] for x in read(path).X] == [20] * 5 + [19, 21, 20]


def test_a_table_beside_a_datasets_files_is_not_passed_over_in_silence(folder):
    rows = "1,0.5,0.25,0.75\n2,0.25,0.5,0.125\n"
    files = dict.fromkeys(["walk_train.csv", "walk_test.csv", "walk.csv", "README.csv"], rows)
    assert "passed over" not in str(read(folder(files, "whole")).notes)
    assert "passed over 'run_1.csv':" in str(read(folder(files | {"run_1.csv": rows})).notes)


def test_a_label_column_wins_and_subfolders_are_then_the_groups(folder):
    def log(column):
        labels = np.repeat(["up", "down"], 20)[:, None]
        return text(np.hstack([samples().astype(str), labels]), f"a,b,{column}")

    names = [f"{who}/{n}.csv" for who in ("ann", "bo", "cy") for n in (1, 2)]
    data = read(folder({name: log("activity") for name in names}), window=10)
    assert (set(data.y), set(data.groups)) == ({"up", "down"}, {"ann", "bo", "cy"})
    path = folder({name: log("state") for name in names})
    with pytest.raises(ValueError, match="could be the column 'state' or each file's subfolder"):
        read(path, window=10)
    assert set(read(path, window=10, label="none").y) == {"ann", "bo", "cy"}
    whole = load_recordings(path / "bo/1.csv", label="state")[0]
    assert (whole.X[0].shape, whole.annotations[0].stops.tolist()) == ((2, 40), [20, 40])


def test_files_may_hold_a_series_a_row(folder):
    header = ",".join(f"h{n}" for n in range(24))
    path = folder({f"{c}.csv": text(samples(5, 24), header) for c in "uv"})
    with pytest.raises(ValueError, match="a sample or a series"):
        read(path)
    assert read(path, channels=1).X.shape == (10, 24)
    assert read(folder({f"{c}.csv": text(samples(1, 24), "") for c in "uv"}, "one")).X.shape == (
        2,
        24,
    )


DATED = pd.date_range("2024-03-15 10:00", periods=40, freq="100ms").astype(str)


@pytest.mark.parametrize(
    ("times", "table"),
    [
        (None, "start,end,label\n0,1,u\n1,2,u\n3,4,v\n"),
        (None, "start_row;end_row;Class\n0;10;u\n10;20;u\n30;40;v\n"),
        (None, "onset\tduration\ttrial_type\n0\t1\tu\n1\t1\tu\n3\t1\tv\n"),
        (5 + np.arange(40) / 10, "start,end,label\n5,6,u\n6,7,u\n8,9,v\n"),
        (np.arange(40) / 10, "start_ms,end_ms,label\n0,1000,u\n1000,2000,u\n3000,4000,v\n"),
        (DATED, "file,start,end,label\nlog,0,1,u\nlog,1,2,u\nlog,3,4,v\n"),
        (DATED, text([[*DATED[[0, 10]], "u"], [*DATED[[10, 20]], "u"],
                      [DATED[30], "2024-03-15 10:00:04.000", "v"]], "start,end,label")),
    ],
)  # fmt: skip
def test_labels_from_a_table_of_spans(folder, times, table):
    frame = pd.DataFrame(rows := samples(), columns=["a", "b"])
    frame = frame if times is None else frame.assign(time=times)
    path = folder({"log.csv": frame.to_csv(index=False), "labels.csv": table})
    for window in ("1s", None):
        data = read([path / "log.csv", path / "labels.csv"], rate=10, window=window)
        assert_array_equal(data.X, rows.reshape(4, 10, 2)[[0, 1, 3]].swapaxes(1, 2))
        assert "".join(data.y) == "uuv"
        assert "".join(read_like(path, data.layout, data.channel_names, scoring=True).y) == "uuv"


def test_spans_go_with_the_recording_of_their_name(folder):
    files = {
        "p_labels.csv": "start,end,label\n0,20,u\n25,25,x\n",
        "q.labels.csv": "start,end,label\n20,40,v\n",
    }
    folder(["p.csv", "q.csv"])
    data = read(path := folder(files), window=20)
    assert [Path(file).name for file in data.files] == ["p.csv", "q.csv"]
    assert (data.y.tolist(), data.spans.starts.tolist()) == (["u", "v"], [0, 20])
    assert load_recordings(path)[0].annotations[0].is_marker.tolist() == [False, True]
    with pytest.raises(ValueError, match=r"p_labels\.csv, line 3: the span lies outside"):
        read(folder({"p_labels.csv": "start,end,label\n0,20,u\n50,60,v\n"}), window=20)


def test_each_subfolder_may_have_its_own_training_and_test_file(folder):
    train, test = load_data(folder([f"{c}/{part}.csv" for c in "uv" for part in ("train", "test")]))
    assert (train.y.tolist(), test.y.tolist()) == (["u", "v"], ["u", "v"])
    assert all(file.endswith("test.csv") for file in test.files)


def test_names_of_copies_and_names_like_readme(folder):
    names = ["read_meter_1", "walk_1 (1)", "walk_1 - Copy (2)", "walk_1 copy", "walk_1"]
    data = read(folder([f"{name}.csv" for name in names]))
    assert data.y.tolist() == ["read_meter"] + ["walk"] * 4


def test_json_beside_other_recordings_is_passed_over(folder):
    path = folder({"model.json": "{}"})
    for name in "uv":
        wavfile.write(path / f"{name}.wav", 8000, samples().astype(np.int16))
    assert "Passed over model.json: no recordings." in read(path).notes


def test_rates_and_units_are_compared_even_if_the_first_file_has_none(folder):
    headers = {"u.csv": "a,b", "v.csv": "a (g),b (g)", "w.csv": "a (mg),b (g)"}
    path = folder({name: text(samples(), header) for name, header in headers.items()})
    with pytest.raises(ValueError, match=r"w.csv has 'a' in 'mg', but it is in 'g' in .*v.csv"):
        read(path)
    assert read([path / "u.csv", path / "v.csv"]).units == ("g", "g")
    for fact, values in (("rate", (50, 100)), ("units", ("g", "mg"))):
        files = [path / f"{name}.npz" for name in "uvw"]
        for file, facts in zip(files, [{}, *({fact: one} for one in values)], strict=True):
            np.savez(file, X=samples(), **facts)
        with pytest.raises(ValueError, match=r"w.npz .*v.npz"):
            read(files)


@pytest.mark.parametrize("ends", [(",\n", "\n"), ("\n", ",\n")])
def test_only_some_files_may_end_their_rows_in_a_separator(folder, ends):
    rows = samples()
    path = folder({f"{c}.csv": text(rows, end=end) for c, end in zip("uv", ends, strict=True)})
    assert_array_equal(read(path).X, [rows.T, rows.T])


def test_spans_and_recordings_that_miss_each_other_are_named(folder):
    spans = "file,start,end,label\nr1.csv,0,20,x\nr1.csv,20,40,y\nr22.csv,0,20,x\n"
    notes = read(
        folder({"r1.csv": text(samples()), "r2.csv": text(samples()), "s.csv": spans})
    ).notes
    assert "Passed over the spans of r22.csv: no such recording." in notes
    assert "Passed over r2.csv: no spans." in notes
    files = {"night1.csv": text(samples()), "night2_labels.csv": "start,end,label\n0,20,x\n"}
    with pytest.raises(ValueError, match="names none of the recordings"):
        read(folder(files, "nights"))
