"""Each format of recordings, on a file that its own library writes."""

import json
import shutil
import sys

import edfio
import numpy as np
import pytest
import wfdb
from numpy.testing import assert_allclose, assert_array_equal
from scipy.io import savemat, wavfile

from evots.data import limits, load_data, load_recordings, read, read_like

SIGNAL = np.random.default_rng(0).integers(-3000, 3000, (2, 400)).astype(float)


def spans(annotations):
    return list(zip(annotations.starts, annotations.stops, annotations.labels, strict=True))


@pytest.mark.parametrize(
    ("kind", "scale"), [(np.int16, 1), (np.int32, 2**16), (np.float32, 2**-15)]
)
def test_wav_of_any_depth_gives_the_counts_of_16_bits(tmp_path, kind, scale):
    wavfile.write(tmp_path / "a.wav", 8000, (SIGNAL.T * scale).astype(kind))
    data = read(tmp_path / "a.wav")
    assert_array_equal(data.X, [SIGNAL])
    assert (data.rate, data.y) == (8000, None)
    assert read(tmp_path / "a.wav", window="10ms", channels="x2").X.shape == (5, 80)


def test_a_wav_that_is_cut_short_is_refused(tmp_path):
    wavfile.write(path := tmp_path / "a.wav", 8000, SIGNAL.T.astype(np.int16))
    path.write_bytes(path.read_bytes()[:-400])
    with pytest.raises(ValueError, match=r"a\.wav is not readable"):
        read(path)


@pytest.mark.parametrize("suffix", ["wav", "mat", "npy", "edf", "bdf", "hea", "json"])
@pytest.mark.parametrize("content", [b"", b"<html>Not found</html>\n" * 20])
def test_a_damaged_file_is_named(write, suffix, content):
    with pytest.raises(ValueError, match=rf"bad\.{suffix} (is not readable|cannot be read)"):
        read(write(content, f"bad.{suffix}"), window=10)


def test_mat_variables_lose_their_files_number(tmp_path):
    for number, name in ((105, "inner_0"), (118, "ball_0")):
        arrays = {"_DE_time": SIGNAL[0, :, None], "_FE_time": SIGNAL[1, :, None], "RPM": 1797}
        savemat(tmp_path / f"{name}.mat", {f"X{number:03}{k}": v for k, v in arrays.items()})
    data = read(tmp_path, rate=100)
    assert (data.channel_names, data.y.tolist()) == (("DE_time", "FE_time"), ["ball", "inner"])
    assert_array_equal(data.X, [SIGNAL, SIGNAL])
    assert_array_equal(read(tmp_path, channels="FE_time").X, SIGNAL[[1, 1]])


def test_a_mat_brings_its_rate_and_labels(tmp_path):
    labels = np.repeat([1, 2], 200)
    savemat(tmp_path / "a.mat", {"trial": {"emg": SIGNAL.T, "Fs": 50, "label": labels}})
    data = read(tmp_path / "a.mat", window="2s")
    assert (data.rate, data.X.shape, data.y.tolist()) == (50, (4, 2, 100), [1, 1, 2, 2])
    savemat(tmp_path / "b.mat", {"X": SIGNAL, "y": [3, 4]})
    assert read(tmp_path / "b.mat").y.tolist() == [3, 4]


def test_an_array_is_a_recording_whichever_way_it_lies(tmp_path):
    np.save(tmp_path / "up_1.npy", SIGNAL)
    np.save(tmp_path / "down_1.npy", SIGNAL.T)
    data = read(tmp_path, window=200)
    assert_array_equal(data.X[:2], data.X[2:])
    new = read_like(tmp_path / "up_1.npy", data.layout, data.channel_names)
    assert_array_equal(new.X, data.X[2:])
    assert read(tmp_path / "up_1.npy").X.shape == (2, 400)  # alone and uncut, it is two series
    np.savez(tmp_path / "a.npz", X=SIGNAL.T, rate=100, channel_names=["a", "b"], units="mV")
    data = read(tmp_path / "a.npz", window="1s")
    assert (len(data), data.channel_names, data.units) == (4, ("a", "b"), ("mV", "mV"))


@pytest.mark.parametrize("form", ["Edf", "Bdf"])
def test_edf_with_its_annotations(tmp_path, form):
    def signal(samples, rate, label):
        return getattr(edfio, f"{form}Signal")(samples, rate, label=label, physical_dimension="uV")

    marks = [(0, 1, "wake"), (1, 1, "wake"), (2, 2, "sleep"), (2.5, None, "click")]
    signals = [signal(SIGNAL[0], 100, "Fz"), signal(SIGNAL[1], 100, "Cz")]
    path = tmp_path / f"a.{form.lower()}"
    getattr(edfio, form)(
        [*signals, signal(SIGNAL[0, :40], 10, "Resp")],
        annotations=[edfio.EdfAnnotation(*mark) for mark in marks],
    ).write(path)
    with pytest.raises(ValueError, match=r"'Resp' at 10 Hz.*--channels"):
        read(path)
    data = read(path, channels="Cz,Fz", window="1s")
    assert (data.rate, data.units) == (100, ("uV", "uV"))
    assert data.y.tolist() == ["wake", "wake", "sleep", "sleep"]
    assert_allclose(np.hstack(data.X), SIGNAL[::-1], atol=0.1)
    assert read_like(path, data.layout, data.channel_names, scoring=True).y.tolist() == list(data.y)
    assert [len(one) for one in read(path, channels="Fz").X] == [100, 100, 200]
    assert spans(load_recordings(path, channels="Fz")[0].annotations[0])[-1] == (250, 251, "click")
    path.write_bytes(path.read_bytes()[:-50])
    with pytest.raises(ValueError, match="not readable"):
        read(path, channels="Fz")


def write_record(folder, name, notes):
    folder.mkdir(parents=True, exist_ok=True)
    wfdb.write_signals(
        folder / name, SIGNAL.T / 1000, fs=100, kind="physical", formats="16",
        channel_names=["I", "II"], units=["mV", "mV"],
    )  # fmt: skip
    marks = wfdb.Annotation(name, "atr", np.array([0, 50, 200, 250]), list("+N+V"), aux_note=notes)
    wfdb.write_annotations(folder / f"{name}.atr", marks)


def test_wfdb_beats_are_markers_and_rhythms_are_spans(tmp_path):
    write_record(tmp_path / "ecg/train", "100", None)
    write_record(tmp_path / "ecg/test", "101", None)
    train, test = load_data(shutil.make_archive(tmp_path / "ecg", "zip", tmp_path, "ecg"))
    assert (train.y, train.rate, train.units) == (None, 100, ("mV", "mV"))
    assert_allclose(test.X, [SIGNAL / 1000], atol=1e-3)
    assert spans(test.annotations[0])[1::2] == [(50, 51, "N"), (250, 251, "V")]
    write_record(tmp_path, "102", ["(N", "", "(AFIB", ""])
    assert read(tmp_path / "102", window="1s").y.tolist() == ["N", "N", "AFIB", "AFIB"]


def test_a_missing_extra_gives_the_install_command(write, monkeypatch):
    monkeypatch.setitem(sys.modules, "edfio", None)
    with pytest.raises(ImportError, match=r"pip install 'evots\[edf\]'"):
        read(write("0", "a.edf"))


def test_a_wfdb_header_past_the_limit_is_refused_unread(write):
    header = f"a 1 360 {limits.MAX_VALUES + 1}\na.dat 16 200/mV 12 0 0 0 0 I\n"
    with pytest.raises(ValueError, match="limit"):
        read(write(header, "a.hea"))


def test_edge_impulse_takes_labels_and_split_from_its_listing(write, tmp_path):
    sensors = [{"name": "a", "units": "g"}, {"name": "b", "units": "N/A"}]
    payload = {"interval_ms": 10, "sensors": sensors, "values": SIGNAL.T.tolist()}
    halves = [{"label": x, "startIndex": n, "endIndex": n + 199} for x, n in (("u", 0), ("v", 200))]
    listed = {
        "p.json": ("training", {"type": "label", "label": "u"}),
        "q.json": ("training", {"type": "multi-label", "labels": halves}),
        "r.json": ("training", {"type": "unlabeled"}),
        "s.json": ("testing", {"type": "label", "label": "v"}),
    }
    for name in listed:
        write(json.dumps({"payload": payload}), name)
    files = [{"path": k, "category": part, "label": label} for k, (part, label) in listed.items()]
    write(json.dumps({"version": 1, "files": files}), "info.labels")
    train, test = load_data(tmp_path, window="2s")
    assert ("".join(train.y), "".join(test.y)) == ("uuuv", "vv")
    assert (train.rate, train.units, train.channel_names) == (100, ("g", ""), ("a", "b"))
    assert "Passed over r.json: no label." in train.notes
    assert_array_equal(np.hstack(test.X), SIGNAL)
