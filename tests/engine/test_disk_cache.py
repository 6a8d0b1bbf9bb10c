import importlib
import sys

import numpy as np
import pytest
from numba.core import caching

from evots.engine import batch, disk_cache

SOURCES = {
    "__init__.py": "",
    "numbers.py": "FACTOR = 2\n",
    "unrelated.py": "",
    "parts/__init__.py": "",
    "parts/middle.py": "from sample.numbers import FACTOR\n",
    "top.py": "from evots.engine.jit import kernel\nfrom sample.parts import (\n    middle,\n)\n"
    "@kernel\ndef scale(x):\n    return middle.FACTOR * x\n",
}


@pytest.fixture
def package(tmp_path, monkeypatch):
    for name, text in SOURCES.items():
        (path := tmp_path / "sample" / name).parent.mkdir(exist_ok=True)
        path.write_text(text)
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    monkeypatch.setattr("numba.config.CACHE_DIR", str(tmp_path / "cache"))
    return tmp_path / "sample"


def start():
    """As in a new process: the kernel's result, and whether it came from the cache."""
    disk_cache._stamp.cache_clear()
    disk_cache._source.cache_clear()
    scale = importlib.import_module("sample.top").scale
    result = scale(10), bool(scale.stats.cache_hits)
    for name in [name for name in sys.modules if name.partition(".")[0] == "sample"]:
        del sys.modules[name]
    return result


def test_the_cache_lasts_until_something_that_the_kernel_imports_changes(package):
    assert start() == (20, False)
    (package / "unrelated.py").write_text("FACTOR = 4\n")
    assert start() == (20, True)
    (package / "numbers.py").write_text("FACTOR = 3\n")
    assert [start(), start()] == [(30, False), (30, True)]


@pytest.mark.parametrize("files", ["*.nbi", "*.nbc"])
def test_a_damaged_cache_is_rebuilt(package, files):
    start()
    (path,) = package.parent.rglob(files)
    whole = path.read_bytes()
    half = len(whole) // 2
    noise = np.random.default_rng(0).bytes(len(whole))
    for damaged in (b"", whole[:half], noise, whole[:half] + noise[:64] + whole[half + 64 :]):
        path.write_bytes(damaged)
        assert [start(), start()] == [(20, False), (20, True)]


def test_a_full_disk_stops_nothing(package, monkeypatch):
    def fail(*_):
        raise OSError(28, "No space left on device")

    monkeypatch.setattr(caching.IndexDataCacheFile, "save", fail)
    assert [start(), start()] == [(20, False), (20, False)]


@pytest.mark.parametrize(
    "name", ["FunctionCache", "IndexDataCacheFile", "IndexDataCacheFile.load", "Cache.__init__"]
)
def test_without_numbas_private_names_nothing_is_cached(package, monkeypatch, name):
    start()
    monkeypatch.delattr(f"numba.core.caching.{name}")
    (package / "numbers.py").write_text("FACTOR = 3\n")
    assert [start(), start()] == [(30, False), (30, False)]


def test_the_engine_is_cached_and_watches_the_pools_but_not_the_command(monkeypatch):
    assert batch._run_blocks.stats.cache_path
    read, source = set(), disk_cache._source
    monkeypatch.setattr(disk_cache, "_source", lambda root, m: read.add(m) or source(root, m))
    disk_cache._stamp.cache_clear()
    disk_cache.keep_on_disk(None, batch._run_blocks.py_func)
    assert {"evots.language.pools", "evots.engine.pooling", "evots.engine.vector"} <= read
    assert not any(name.startswith(("evots.cli", "evots.data.reading")) for name in read)
