import gzip
import io
import os
import threading
import tracemalloc
import zipfile
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from evots.data import limits, load_data, load_dataset, read
from evots.data.psd import BANDS, generate_psd
from evots.data.sources import downloads, files

FILES = {
    "Toy_TRAIN.tsv": "1\t0.5\t1.5\n2\t2.5\t3.5\n",
    "Toy_TEST.tsv": "2\t4.5\t5.5\n",
    "ToyDimension1_TRAIN.arff": "not this",
    "README.md": "nor this",
}


def zipped(files):
    file = io.BytesIO()
    with zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return file.getvalue()


def assert_is_toy(parts):
    assert [part.X.tolist() for part in parts] == [[[0.5, 1.5], [2.5, 3.5]], [[4.5, 5.5]]]


@pytest.fixture
def archive(monkeypatch, tmp_path):
    served = SimpleNamespace(status=200, body=zipped(FILES), missing=0, requests=[], pages={})

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            served.requests.append(self.path)
            body = served.pages.get(self.path, served.body)
            self.send_response(200 if self.path in served.pages else served.status)
            self.send_header("Content-Length", str(len(body) + served.missing))
            self.end_headers()
            self.wfile.write(body)

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        monkeypatch.setenv("EVOTS_ARCHIVE_URL", f"http://127.0.0.1:{server.server_port}/sets/")
        monkeypatch.chdir(tmp_path)
        yield served
        server.shutdown()


def test_a_folder_a_zip_and_a_name(write, tmp_path, monkeypatch):
    for name, content in FILES.items():
        write(content, f"sets/Toy/{name}")
    assert_is_toy(load_data(tmp_path / "sets/Toy"))
    assert_is_toy(load_data(write(zipped({f"in/{k}": v for k, v in FILES.items()}), "other.zip")))
    assert len(read(tmp_path / "sets/Toy")) == 2
    assert load_data(tmp_path / "sets/Toy/Toy_TRAIN.tsv")[1] is None
    monkeypatch.setenv("EVOTS_DATA", str(tmp_path / "sets"))
    assert_is_toy(load_dataset("Toy"))
    write(FILES["Toy_TRAIN.tsv"], "sets/Game/Game_TRAIN.tsv")
    with pytest.raises(ValueError, match="several datasets"):
        load_data(tmp_path / "sets")


def test_a_dataset_is_downloaded_once(archive, tmp_path):
    assert_is_toy(load_dataset("Toy"))
    assert_is_toy(load_data("Toy"))
    assert archive.requests == ["/sets/Toy.zip"]
    assert [path.name for path in (tmp_path / "cache").iterdir()] == ["Toy.zip"]


@pytest.mark.parametrize(
    "fault",
    [
        {"status": 404},
        {"body": b"<html>Sorry</html>"},
        {"body": zipped(FILES)[:100], "missing": 500},
        {"body": zipped({"Toy_TRAIN.ts": "junk"})},
        {"missing": limits.MAX_BYTES},
    ],
    ids=["absent", "page", "cut short", "junk", "too large"],
)
def test_a_failed_download_leaves_nothing_behind(archive, tmp_path, fault):
    vars(archive).update(fault)
    with pytest.raises((FileNotFoundError, ValueError), match=r"Toy\.zip"):
        load_dataset("Toy")
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("typo", ["Toy.csv", "data/Toy", "./Toy", "Toy_TRAIN", "Toy_TRIAN", "toy"])
def test_a_mistyped_path_is_not_downloaded(archive, typo):
    with pytest.raises(FileNotFoundError, match="no such file"):
        load_data(typo)
    assert not archive.requests


def test_a_name_cannot_leave_its_folder(archive):
    with pytest.raises(ValueError, match="not a dataset's name"):
        load_dataset("../Toy")
    assert not archive.requests


def test_a_zip_that_unpacks_past_the_limit_is_refused(write, monkeypatch):
    monkeypatch.setattr(limits, "MAX_BYTES", 1000)
    with pytest.raises(ValueError, match="limit"):
        read(write(zipped({"A_TRAIN.tsv": "1\t2\t3\n" * 1000}), "a.zip"))


@pytest.fixture
def small_limit(monkeypatch):
    monkeypatch.setattr(limits, "MAX_BYTES", 4_000_000)
    monkeypatch.setattr(files, "_UNPACKED_AT_ONCE", 50_000)


@pytest.mark.parametrize("members", [1, 10])
def test_a_gzip_past_the_limit_is_refused_early_and_not_held(write, small_limit, members):
    rows = np.random.default_rng(0).integers(48, 52, 4_500_000 // members, np.uint8).tobytes()
    path = write(gzip.compress(rows, 1) * members, "a.csv.gz")
    tracemalloc.start()
    with pytest.raises(ValueError, match="limit"):
        read(path)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < limits.MAX_BYTES / 4


def test_a_gzip_that_only_starts_like_a_larger_one_is_read_whole(write, small_limit):
    content = b"0" * 2_000_000 + np.random.default_rng(0).bytes(500_000)
    assert files.open_file(write(gzip.compress(content, 1), "a.gz")).data == content


def test_a_large_zip_is_read_in_place(write, monkeypatch):
    monkeypatch.setattr(files, "_MAP_FROM_BYTES", 1)
    assert_is_toy(load_data(write(zipped(FILES), "Toy.zip")))


@pytest.mark.parametrize("name", BANDS)
@pytest.mark.parametrize(("shares_of", "rate"), [("nyquist", 2), ("sampling", 1)])
def test_psd_classes_peak_in_their_bands(name, shares_of, rate):
    for part in generate_psd(name, shares_of=shares_of):
        assert (part.X.shape, part.y.sum()) == ((100, 100), 50)
        for label, (low, high) in enumerate(BANDS[name]):
            power = np.square(np.abs(np.fft.rfft(part.X[part.y == label]))).mean(axis=0)
            assert low <= round(power.argmax() / 100 * rate, 2) <= high


def test_psd_follows_its_seed():
    train, test = load_dataset("psd-3", seed=1)
    assert_array_equal(train.X, load_data("psd-3", seed=1)[0].X)
    assert not np.isin(train.X, [test.X, load_dataset("psd-3")[0].X]).any()
    with pytest.raises(ValueError, match="choose psd-1, psd-2, psd-3"):
        load_data("psd-4")


@pytest.mark.skipif("EVOTS_DATA" not in os.environ, reason="needs the archive's datasets")
@pytest.mark.parametrize(
    ("name", "sizes", "shape"),
    [
        ("GunPoint", (50, 150), (150,)),
        ("BasicMotions", (40, 40), (6, 100)),
        ("JapaneseVowels", (270, 370), (12, 20)),
    ],
)
def test_real_datasets(name, sizes, shape):
    if not Path(os.environ["EVOTS_DATA"], name).exists():
        pytest.skip(f"needs {name}")
    train, test = load_dataset(name)
    assert ((len(train), len(test)), train.X[0].shape) == (sizes, shape)


@pytest.mark.parametrize("working", ["zenodo", "second"])
def test_the_mirrors_are_tried_in_turn(archive, monkeypatch, working):
    own = os.environ["EVOTS_ARCHIVE_URL"].removesuffix("/sets/")
    monkeypatch.setattr(downloads, "ZIP_URLS", (f"{own}/first", f"{own}/second"))
    monkeypatch.setattr(downloads, "ZENODO_URL", f"{own}/zenodo")
    monkeypatch.delenv("EVOTS_ARCHIVE_URL")
    monkeypatch.delenv("EVOTS_DATA", raising=False)
    files = "/zenodo/11179788/files/Adiac"
    archive.pages = {"/first/Adiac.zip": b"<html>Moved</html>", "/second/Adiac.zip": archive.body}
    if working == "zenodo":
        archive.pages[f"{files}_TRAIN.ts"] = b"@classLabel true 1 2\n@data\n0.5,1.5:1\n2.5,3.5:2\n"
        archive.pages[f"{files}_TEST.ts"] = b"@classLabel true 1 2\n@data\n4.5,5.5:2\n"
    archive.status = 404
    assert_is_toy(load_dataset("Adiac"))
    assert_is_toy(load_dataset("Adiac"))
    assert [path.split("/")[1] for path in archive.requests] == ["first", "zenodo", working]
