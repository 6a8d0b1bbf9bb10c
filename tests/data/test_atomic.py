import os
import stat

import pytest

from evots.data.atomic import write_atomically


def test_text_is_utf8_and_bytes_are_kept(tmp_path):
    write_atomically(tmp_path / "a", "é\n")
    assert (tmp_path / "a").read_bytes() == b"\xc3\xa9\n"
    write_atomically(str(tmp_path / "a"), b"\xff\r\n")
    assert [path.read_bytes() for path in tmp_path.iterdir()] == [b"\xff\r\n"]


@pytest.mark.parametrize("error", [OSError(28, "No space left on device"), KeyboardInterrupt()])
def test_a_failed_write_leaves_only_the_old_file(tmp_path, monkeypatch, error):
    def fail(_):
        raise error

    (tmp_path / "a").write_text("old")
    monkeypatch.setattr(os, "fsync", fail)
    with pytest.raises(type(error)):
        write_atomically(tmp_path / "a", "new")
    assert [path.read_text() for path in tmp_path.iterdir()] == ["old"]


def test_permissions_are_those_of_an_ordinary_write(tmp_path):
    ordinary, atomic = tmp_path / "ordinary", tmp_path / ("a" * 250)
    ordinary.write_text("")
    write_atomically(atomic, "")
    assert atomic.stat().st_mode == ordinary.stat().st_mode
    atomic.chmod(0o640)
    write_atomically(atomic, "again")
    assert stat.S_IMODE(atomic.stat().st_mode) == 0o640


def test_a_link_is_followed(tmp_path):
    (tmp_path / "link").symlink_to(tmp_path / "real")
    write_atomically(tmp_path / "link", "new")
    assert (tmp_path / "link").is_symlink()
    assert (tmp_path / "real").read_text() == "new"


def test_a_pipe_is_written_to_and_not_replaced(tmp_path):
    os.mkfifo(tmp_path / "pipe")
    with os.fdopen(os.open(tmp_path / "pipe", os.O_RDONLY | os.O_NONBLOCK), "rb") as reader:
        write_atomically(tmp_path / "pipe", "through")
        assert reader.read() == b"through"
    assert (tmp_path / "pipe").is_fifo()


def test_a_bad_path_names_the_cause(tmp_path):
    with pytest.raises(FileNotFoundError, match=r"folder .*missing does not exist"):
        write_atomically(tmp_path / "missing" / "a", "")
    with pytest.raises(ValueError, match="is a folder"):
        write_atomically(tmp_path, "")
    assert not list(tmp_path.iterdir())
