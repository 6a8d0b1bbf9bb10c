"""Every command takes a folder of recordings, and a model remembers how to read one."""

import json

import numpy as np
import pytest
from scipy.io import wavfile

from evots.data.sources import progress
from tests.commands import SMALL, evots, refusal, succeeds, waves

OPTIONS = ["--names", "{label}-{group}-{}.wav", "--window", "20ms", "--units", "counts"]


@pytest.fixture(autouse=True)
def sounds(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for seed, (folder, people) in enumerate((("old", "abcd"), ("new", "ef"))):
        (tmp_path / folder).mkdir()
        for n, (x, label) in enumerate(zip(*waves(["hum", "whine"], 8, 80, seed), strict=True)):
            name = f"{folder}/{label}-{people[n // 2 % len(people)]}-{n}.wav"
            wavfile.write(name, 2000, (1000 * x).astype(np.int16))


def test_fit_predict_and_report(monkeypatch):
    monkeypatch.setattr(progress, "_MANY_FILES", 8)
    fitted = evots("fit", "--test", "new", "old", *OPTIONS, *SMALL, "-o", "m.json", "--json")
    assert "Reading 8 files." in fitted.err
    assert "2 groups that were not in the fit" in json.loads(fitted.out)["split"]
    lines = succeeds("predict", "m.json", "new/hum-e-0.wav", "new/whine-e-1.wav").splitlines()
    assert [line.split("\t")[1] for line in lines] == [
        f"new/{name}.wav: rows {rows}"
        for name in ("hum-e-0", "whine-e-1")
        for rows in ("1-40", "41-80")
    ]
    assert "Wrote" in succeeds("report", "m.json", "new")
    streamed = succeeds("stream", "m.json", "--window", "10ms", stdin=b"1\n5\n" * 20)
    assert streamed.count("rows") == 2


def test_a_problem_file_and_whole_files(tmp_path):
    (tmp_path / "p.toml").write_text(
        'data = ["old"]\ntest = "new"\nmethod = "serial"\nruns = 1\n[table]\n'
        'names = "{label}-{}"\nrate = 2000\n[settings]\npopulation_size = 20\ngenerations = 2\n'
    )
    succeeds("run", "p.toml", "--out", "r", "--jobs", 1)
    lines = succeeds("predict", "r/models/001.json", "new").splitlines()
    assert lines[0].split("\t")[1] == "new/hum-e-0.wav"
    assert "--names '{label}-{group}-{}.wav'" in refusal("fit", "old")
    assert "give DATA" in refusal("fit")


@pytest.mark.parametrize("between", ["\n", ""], ids=["captures", "a file each"])
def test_stream_and_predict_label_each_capture(tmp_path, between):
    (tmp_path / "gestures").mkdir()
    X, y = waves(["flex", "punch"], 8)
    runs = ["".join(f"{value},{-value}\n" for value in series) for series in X]
    for n, label in enumerate(y[:2] if between else y):
        rows = between.join(runs[n::2]) if between else runs[n]
        (tmp_path / f"gestures/{label}_{n}.csv").write_text("a,b\n" + rows)
    succeeds("fit", "gestures", *SMALL, "--jobs", 1, "-o", "m.json")
    (path := tmp_path / "new.csv").write_text("a,b\n" + "\n".join(runs))
    labels = [line.split("\t")[0] for line in succeeds("predict", "m.json", path).splitlines()]
    assert len(labels) == 8
    assert succeeds("stream", "m.json", stdin=path.read_bytes()).splitlines() == labels
