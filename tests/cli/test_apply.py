import shutil
import subprocess

import numpy as np
import pandas as pd
import pytest

from evots import load_model
from evots.model.typed import typed_model
from tests.commands import COMMAND, refusal, succeeds, waves, write_recording, write_series

X, Y = waves(["slow", "fast"])


@pytest.fixture
def model(tmp_path):
    path = tmp_path / "m.json"
    typed_model("y[n] = y[n-1] - x[n]*x[n-2] for n >= 2", ["slow", "fast"]).save(path)
    return path


def as_lines(samples):
    return "".join(f"{sample}\n" for sample in samples).encode()


def test_predict_prints_a_label_a_line_without_heavy_imports(model, tmp_path):
    data = write_series(tmp_path / "d.tsv", X, Y)
    command = [COMMAND[0], "-X", "importtime", *COMMAND[1:], "predict", model, data]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    assert done.stdout.split() == Y.tolist()
    assert not any(name in done.stderr for name in ("sklearn", "sympy", "matplotlib"))


def test_export_needs_no_numba(model):
    command = [COMMAND[0], "-X", "importtime", *COMMAND[1:], "export", model, "--to", "c"]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    assert "model_class" in done.stdout
    assert "numba" not in done.stderr


def test_a_datasets_folder_stands_for_its_test_set(model, tmp_path):
    write_series(tmp_path / "W_TRAIN.tsv", X, Y)
    write_series(tmp_path / "W_TEST.tsv", X[1:4], Y[1:4])
    assert succeeds("predict", model, tmp_path).split() == Y[1:4].tolist()


def test_series_that_are_too_short_get_no_class(model, tmp_path):
    printed = succeeds("predict", model, write_series(tmp_path / "d.tsv", X[:, :2], Y))
    assert printed.startswith("?\tonly 2 sample(s), and the model needs ")
    assert succeeds("stream", model, stdin=b"1\n2\n") == printed.splitlines(True)[0]
    assert "empty" in refusal("stream", model)


def test_a_recording_gets_spans_from_predict_and_stream_alike(tmp_path):
    data, path = write_recording(tmp_path / "r.csv"), tmp_path / "m.json"
    equation = "y[n] = y[n-1] - left[n]*left[n-2]"
    succeeds("fit", data, "--window", 50, "--equation", equation, "-o", path)
    out = succeeds("predict", path, data)
    assert out.splitlines()[0] == "rest\trows 1-50, 0.0 to 4.9"
    assert [line.split()[0] for line in out.splitlines()] == ["rest"] * 4 + ["walk"] * 4
    assert succeeds("stream", path, stdin=data.read_bytes()) == out
    assert len(succeeds("stream", path, "--step", 10, stdin=data.read_bytes()).splitlines()) == 36
    (folder := tmp_path / "both").mkdir()
    for part in ("TRAIN", "TEST"):
        shutil.copy(data, folder / f"r_{part}.csv")
    assert succeeds("predict", path, folder) == out


def test_stream_decides_at_the_end_by_step_or_by_window(model):
    assert succeeds("stream", model, stdin=as_lines(X[1])) == "fast\n"
    so_far = [load_model(model).predict([X[1, :n]])[0] for n in (15, 30, 40)]
    assert succeeds("stream", model, "--step", 15, stdin=as_lines(X[1])).split() == so_far
    out = succeeds("stream", model, "--window", 40, stdin=as_lines(X[:2].ravel()))
    assert out == "slow\trows 1-40\nfast\trows 41-80\n"


def test_stream_answers_before_its_input_ends_and_a_closed_pipe_is_quiet(model):
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    with subprocess.Popen([*COMMAND, "stream", model, "--window", "40"], **pipes) as process:
        process.stdin.write(as_lines(X[0]))
        process.stdin.flush()
        assert process.stdout.readline().startswith(b"slow")
        process.stdout.close()
        process.stdin.write(as_lines(X[1]))
        process.stdin.close()
        assert process.stderr.read() == b""
    assert process.returncode == 141


@pytest.mark.parametrize("form", ["text", "latex", "python", "c"])
def test_export_prints_what_the_library_gives(model, form):
    out = succeeds("export", model, "--to", form, "--name", "pump")
    assert out == load_model(model).export(form, "pump")


def test_export_spares_the_model_and_names_a_bad_file(model, tmp_path):
    assert "would be lost" in refusal("export", model, "-o", model)
    assert "not an evots model" in refusal("export", write_series(tmp_path / "d.tsv", X, Y))


def test_a_label_cannot_break_its_line(tmp_path):
    typed_model("x[n]", ["a\nb", "c\td"]).save(tmp_path / "m.json")
    assert succeeds("stream", tmp_path / "m.json", stdin=b"-1\n") == "a\\nb\n"


def test_a_typed_equation_needs_two_classes():
    with pytest.raises(ValueError, match="two classes"):
        typed_model("x[n]", [1, 2, 3])


def test_a_stream_takes_missing_samples_as_predict_does(tmp_path):
    model = typed_model("y[n] = y[n-1] + x[n]", ["down", "up"])
    model.save(path := tmp_path / "m.json")
    samples = [5, -1, *[np.nan] * 8, 0, 9, -1, *[np.nan] * 7]
    so_far = [model.predict([samples[:n]])[0] for n in range(1, 21)]
    assert set(so_far) == {"down", "up"}
    assert succeeds("stream", path, "--step", 1, stdin=as_lines(samples)).split() == so_far
    assert succeeds("stream", path, stdin=as_lines(samples[:10])) == "up\n"
    assert succeeds("stream", path, stdin=b"nan\nnan\n").startswith("?\tonly 0")


def test_a_gap_at_a_windows_end_is_held_by_every_reader(tmp_path):
    samples = [5, -1, *[np.nan] * 8, *[1] * 10]
    rows = [f"{value},{'down' if row < 10 else 'up'}" for row, value in enumerate(samples)]
    (data := tmp_path / "r.csv").write_bytes(as_lines(["x,label", *rows]))
    path, equation = tmp_path / "m.json", "y[n] = y[n-1] + x[n] for n >= 3"
    succeeds("fit", data, "--window", 10, "--equation", equation, "-o", path)
    out = succeeds("predict", path, data)
    assert out == "down\trows 1-10\nup\trows 11-20\n"
    assert succeeds("stream", path, stdin=data.read_bytes()) == out


def test_a_stream_refuses_rows_that_predict_would_sort(tmp_path):
    rows = [f"{id},{step},{value},{id}" for id, value in ("a1", "b2") for step in range(4)]
    (data := tmp_path / "d.csv").write_bytes(as_lines(["trial,step,x,label", *rows]))
    succeeds("fit", data, "--equation", "x[n]", "-o", path := tmp_path / "m.json")
    in_turn = sorted(rows, key=lambda row: row[2])
    for order, cause in ((in_turn, "take turns"), (rows[::-1], "line 3: '2' in column 'step'")):
        assert cause in refusal("stream", path, stdin=as_lines(["trial,step,x,label", *order]))


def test_labels_do_not_move_the_windows_of_a_folders_test_set(tmp_path):
    train, path = write_recording(tmp_path / "r_TRAIN.csv"), tmp_path / "m.json"
    test = write_recording(tmp_path / "r_TEST.csv")
    succeeds("fit", train, "--window", 70, "--equation", "left[n]", "-o", path)
    assert succeeds("predict", path, tmp_path) == succeeds("predict", path, test)
    assert "1 channel(s)" in refusal("predict", path, "psd-1")


def test_a_channel_or_a_series_without_any_samples_gets_no_class(model, tmp_path):
    data, path = write_recording(tmp_path / "r.csv"), tmp_path / "r.json"
    succeeds("fit", data, "--window", 100, "--equation", "left[n]", "-o", path)
    frame = pd.read_csv(data)
    for dead, reason in ((np.nan, "'left' lacks 100"), (0, "'left' stays at 0")):
        frame.assign(left=dead).to_csv(data, index=False)
        out = succeeds("predict", path, data)
        assert out.count("?\trows") == out.count(reason) == 4
        assert succeeds("stream", path, stdin=data.read_bytes()) == out
    gappy = np.where(np.arange(len(X))[:, None] == 1, np.nan, X)
    np.save(tmp_path / "d.npy", gappy)
    for file in (write_series(tmp_path / "d.tsv", gappy, Y), tmp_path / "d.npy"):
        labels = [line.split()[0] for line in succeeds("predict", model, file).splitlines()]
        assert labels == [Y[0], "?", *Y[2:]]
