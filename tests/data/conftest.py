import socket

import pytest


@pytest.fixture
def write(tmp_path):
    """Write text to a file, with its line ends as they are, and return the path."""

    def write(text, name="data.csv"):
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(text if isinstance(text, bytes) else text.encode())
        return path

    return write


@pytest.fixture(autouse=True)
def no_real_archive(tmp_path, monkeypatch):
    """Point downloads at a port of our own that refuses them, and at an empty cache."""
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        monkeypatch.setenv("EVOTS_ARCHIVE_URL", f"http://127.0.0.1:{closed.getsockname()[1]}")
        monkeypatch.setenv("EVOTS_CACHE", str(tmp_path / "cache"))
        monkeypatch.setenv("no_proxy", "*")
        yield
