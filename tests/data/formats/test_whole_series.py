import io

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from evots.data import load_data, read, read_like

NAN = np.nan


def ts(body, *tags, labels="true a b"):
    return "\n".join(["# remark", "@problemName T", *tags, f"@classLabel {labels}", "@data", body])


def arff(body, label="{a,b}"):
    samples = "".join(f"@attribute att{n} numeric\n" for n in range(3))
    return f"% remark\n@relation T\n{samples}@attribute target {label}\n@data\n{body}"


def npz(**arrays):
    file = io.BytesIO()
    np.savez(file, **arrays)
    return file.getvalue()


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.ts", ts("0.5,?,-2.5e-6:1\n3,4,5:-1\n\n", labels="true 1 -1")),
        ("a.txt", ts("0.5,,-2.5e-6:1\n3,4,5:-1", labels="true 1 -1")),
        ("a.arff", arff("0.5,?,-2.5e-6,1\n3,4,5,'-1'\n", "{-1, 1}")),
        ("a.tsv", "1\t0.5\tNaN\t-2.5e-6\n-1\t3\t4\t5\n"),
        ("a.tsv", "\ufeff1\t0.5\t\t-2.5e-6\r\n-1\t3\t4\t5\r\n"),
        ("a.txt", "  1.0000000e+00  5.0e-01 NaN -2.5e-06\n -1.0000000e+000   3 4  5\n"),
        ("A_TRAIN", "1,0.5,,-2.5e-6\n-1,3,4,5\n"),
        ("last.csv", "0.5,,-2.5e-6,1\n3,4,5,-1\n"),
        ("a.npz", npz(X=[[0.5, NAN, -2.5e-6], [3, 4, 5]], y=[1.0, -1.0])),
    ],
    ids=lambda value: value if len(value) < 10 else "",
)
def test_formats_agree(write, name, content):
    data = read(write(content, name))
    assert_array_equal(data.X, [[0.5, NAN, -2.5e-6], [3, 4, 5]])
    assert data.y.tolist() == [1, -1]


@pytest.mark.parametrize(
    "labels", [["Fault", "Banana"], ["007", "12"], ["01A", "1E3"], ["NA", "x"]]
)
def test_labels_keep_their_spelling(write, labels):
    a, b = labels
    assert read(write(ts(f"1,2:{a}\n3,4:{b}", labels=f"true {a} {b}"), "a.ts")).y.tolist() == labels
    assert read(write(f"{a}\t1.5\t2.5\n{b}\t3.5\t4.5\n")).y.tolist() == labels
    assert read(write(f"t0,t1,t2,class\n1,2,3,{a}\n4,5,6,{b}\n")).y.tolist() == labels


def test_timestamps_keep_sign_and_exponent_and_line_channels_up(write):
    body = "(0,-1.5),(1,2.5e-6):(1,7):a\n(2024-01-01 10:00:00,1):(2024-01-01 10:00:01,2):b"
    data = read(write(ts(body, "@timeStamps true"), "a.ts"))
    assert_array_equal(data.X, [[[-1.5, 2.5e-6], [NAN, 7]], [[1, NAN], [NAN, 2]]])


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.ts", ts("1,2:a\n3,?,5:b")),
        ("a.tsv", "a\t1\t2\tNaN\nb\t3\tNaN\t5\n"),
        ("a.csv", "a,1,2\nb,3,,5\n"),
        ("a.txt", "a 1 2\nb 3 ? 5\n"),
    ],
)
def test_unequal_lengths_lose_their_padding_but_not_their_gaps(write, name, content):
    short, full = read(write(content, name)).X
    assert_array_equal(short, [1, 2])
    assert_array_equal(full, [3, NAN, 5])


def test_several_channels(write):
    bag = "@relation T\n@attribute bag relational\n@attribute t0 numeric\n@attribute t1 numeric\n"
    bag += "@end bag\n@attribute kind {a,b}\n@data\n'1,2\\n3,4',a\n\"5,6\\n7,8\",b\n"
    for data in (
        read(write(bag, "a.arff")),
        read(write(ts("1,2:3,4:a\n5,6:7,8:b"), "a.ts")),
        read(write("a 1 2 3 4\nb 5 6 7 8\n", "a.txt"), channels=2),
    ):
        assert_array_equal(data.X, np.arange(1, 9).reshape(2, 2, 2))
        assert (data.channel_names, data.y.tolist()) == (("x1", "x2"), ["a", "b"])


def test_files_without_labels(write):
    for name, content in [
        ("a.ts", ts("0.5,2,2.5", labels="false")),
        ("a.arff", arff("0.5,2,2.5,?")),
        ("a.tsv", "0.5\t2\t2.5\n"),
    ]:
        data = read(write(content, name))
        assert data.y is None
        assert_array_equal(data.X, [[0.5, 2, 2.5]])


def test_the_training_length_tells_whether_whole_numbers_start_with_a_label(write):
    train = read(write("1,5,6,7\n2,8,9,3\n"))
    for content in ("5,6,7\n", "1,5,6,7\n"):
        assert_array_equal(read_like(write(content), train.layout, ["x"]).X, [[5, 6, 7]])


def test_npz_holds_both_sets(write):
    arrays = {"X_train": np.ones((2, 3, 4)), "y_train": ["a", "b"], "X_test": np.ones((5, 3, 4))}
    train, test = load_data(write(npz(**arrays), "a.npz"))
    assert (train.X.shape, test.X.shape, test.y) == ((2, 3, 4), (5, 3, 4), None)


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.ts", ts("1,2:a\n1,x:b"), "a.ts, line 6: 'x' is not a number"),
        ("a.ts", ts("1,2:a\n1,inf:b"), "line 6: a sample is infinite"),
        ("a.ts", ts("1,2:a\n1,2:c"), "line 6: the label 'c' is not among"),
        ("a.ts", ts("1,2:a\n1,2"), "line 6: expected 1 channel"),
        ("a.ts", ts("1,2:a\n?,?:b"), "line 6: the series has no samples"),
        ("a.ts", ts("1,2:a\n1:b", "@equalLength true", "@seriesLength 2"), "line 8: a channel has"),
        ("a.ts", ts("(0,1),2:a", "@timeStamps true"), r"line 6: expected \(time,value\)"),
        ("a.ts", ts(""), "no series"),
        ("a.ts", "@targetLabel true\n@data\n1,2:0.5", "regression"),
        ("a.ts", "", "no @data"),
        ("a.arff", arff("1,2,3,0.5", "numeric"), "regression"),
        ("a.arff", arff("1,2,3,a\n1,2,b"), "line 9: found 3 values"),
        ("a.arff", arff("{0 1}"), "sparse"),
        ("a.tsv", "1\t1.5\t2.5\n\n2\t1.5\toops\n1\t1.5\t2.5\n", "line 3: 'oops'"),
        ("a.csv", "1,0.5,0.5,0\n2,0.5,0.5,1\n3,0.5,0.5,0\n", "--label 1 or --label 4"),
        ("a.npz", npz(X=np.array([[1], [1, 2]], object)), "not plain arrays"),
        ("a.npz", npz(X=np.ones((4, 2)), y=[0.1, 0.2, 0.3, 0.4]), "regression"),
        ("a.npz", npz(X=np.ones((4, 2)), y=[0, 1]), "one label for each"),
        ("a.npz", npz(a=[1], b=[2]), "save the series as X"),
        ("a.npz", b"junk", "cannot be read"),
        ("a.zip", b"junk", "cannot be unpacked"),
        ("a.csv.gz", b"junk", "cannot be unpacked"),
        ("a.parquet", b"junk", "not readable Parquet"),
        ("a.xlsx", b"junk", "not a readable workbook"),
        ("a.csv", npz(X=np.ones((4, 2))), "is not text"),
        ("a.ts", ts("1,2:Walk\n1,2:walk", labels="true walk"), "spell each class one way"),
        ("a.npz", npz(X=np.ones((4, 9, 2)), channel_names=["a", "b"]), r"transpose\(0, 2, 1\)"),
        ("a.npz", npz(X=np.ones((4, 3, 9)), units=["g", "g"]), "units has 2 entries"),
        ("a.npz", npz(X=np.ones((4, 2, 9)), channel_names=["a", "A"]), "its own name"),
        ("a.npz", npz(X=np.ones((4, 2)), groups=[1, 2]), "one group for each of 4"),
        ("a.npz", npz(X=np.ones((2, 2)), groups=[1, NAN]), "series 1: the group is missing"),
        ("a.npz", npz(X=np.ones((4, 2)), rate=0), "rate must be"),
        ("a.npz", npz(X=np.ones((4, 2)), rate="50 Hz"), "rate must be"),
        ("a.csv", "", "is empty"),
    ],
    ids=lambda value: value if isinstance(value, str) and len(value) < 25 else "",
)
def test_errors_name_the_cause_in_one_line(write, name, content, message):
    with pytest.raises(ValueError, match=message) as error:
        read(write(content, name))
    assert "\n" not in str(error.value)


def test_table_options_are_refused_for_whole_series(write):
    with pytest.raises(ValueError, match="leave out --window"):
        read(write(ts("1,2:a"), "a.ts"), window=2)


def test_ts_as_aeon_writes_it(write):
    bare = read(write("@problemName u\n@targetlabel false\n@data\n1,2,3:\n4,5:\n", "a.ts"))
    assert ([one.tolist() for one in bare.X], bare.y) == ([[1, 2, 3], [4, 5]], None)
    cased = ts("1,2:Walk\n3,4:sitting down", labels="true walk sitting down")
    assert read(write(cased, "a.ts")).y.tolist() == ["Walk", "sitting down"]


def weka(attributes, body):
    lines = "".join(f"@attribute {one}\n" for one in attributes)
    return f"@relation r\n{lines}@data % rows\n{body}"


@pytest.mark.parametrize("name", ["y", "outcome"])
def test_the_last_attribute_is_the_class(write, name):
    attributes = ["subject {s,t}", "a1 numeric", "a2 numeric", f"{name} numeric"]
    path = write(weka(attributes, "s,.5,.7,0\nt,.1,.9,1\ns,.3,.2,1\n"), "a.arff")
    data, chosen = read(path), read(path, label="subject")
    assert (data.X.shape, data.y.tolist()) == ((3, 2), [0, 1, 1])
    assert (data.groups.tolist(), read(path, group="none").groups) == (["s", "t", "s"], None)
    assert (chosen.X.shape, chosen.y.tolist()) == ((3, 2), ["s", "t", "s"])
    assert read_like(path, chosen.layout, ["x"]).y.tolist() == ["s", "t", "s"]
    with pytest.raises(ValueError, match="no attribute 'z': it has 'subject'"):
        read(path, label="z")


def test_a_last_attribute_that_goes_on_with_the_samples_is_one(write):
    data = read(write(weka(["c {a,b}", "t1 real", "t2 real"], "a,1,2\nb,3,4\n"), "a.arff"))
    assert (data.X.tolist(), data.y.tolist()) == ([[1, 2], [3, 4]], ["a", "b"])


def test_arff_comments_weights_and_spaces(write):
    body = "1,2,a % it's first\n3,4,'5% b',{5}\n5\t6\ta\n7 8, '5% b' {0.5} % last\n"
    data = read(write(weka(["a1 real", "a2 real", "c {a,'5% b'} % {class}"], body), "a.arff"))
    assert (data.X.ravel().tolist(), data.y.tolist()) == (list(range(1, 9)), ["a", "5% b"] * 2)


NAMED = {"channel_names": ["acc", "gyro"], "units": [b"g", "°/s".encode()], "rate": 50}
CUBE = np.arange(24.0).reshape(3, 2, 4)


def test_npz_brings_its_facts(write):
    sets = {"X_train": CUBE, "groups_train": [1, 1, 2], "X_test": CUBE[:1], "groups_test": ["c"]}
    train, test = load_data(write(npz(**sets, **NAMED, remarks={"any": "object"}), "a.npz"))
    single = read(write(npz(X=CUBE, groups=[1, 1, 2], **NAMED), "b.npz"))
    for data, groups in ((train, [1, 1, 2]), (test, ["c"]), (single, [1, 1, 2])):
        assert (data.channel_names, data.units, data.rate) == (("acc", "gyro"), ("g", "°/s"), 50)
        assert data.groups.tolist() == groups


def test_npz_channels_are_matched_by_name(write):
    path = write(npz(X=CUBE, **NAMED), "a.npz")
    swapped = read_like(path, None, ["Gyro", "acc"])
    assert_array_equal(swapped.X, CUBE[:, ::-1])
    assert (swapped.units, swapped.rate) == (("°/s", "g"), 50)
    assert_array_equal(read_like(path, None, ["gyro"]).X, CUBE[:, 1])
    assert_array_equal(read_like(path, None, ["x1", "x2"]).X, CUBE)
    assert_array_equal(read_like(write(npz(X=CUBE), "b.npz"), None, ["gyro", "acc"]).X, CUBE)
    with pytest.raises(ValueError, match="no channel 'mag' for the model"):
        read_like(path, None, ["acc", "mag"])
