import gc
import subprocess
import sys

import numpy  # noqa: F401 (it loads the library whose threads are counted)
import pytest
from threadpoolctl import threadpool_info

from evots.engine.process import set_up_for_search


def settings():
    threads = {pool["num_threads"] for pool in threadpool_info() if pool["user_api"] == "blas"}
    return threads, gc.get_threshold()


def test_the_last_search_to_end_puts_the_settings_back_even_if_it_fails():
    before = settings()
    with pytest.raises(KeyError), set_up_for_search():
        with set_up_for_search():
            during = settings()
        assert settings() == during
        raise KeyError
    assert during[0] == {1}
    assert settings() == before


PACK = """
import os
class Log:
    def __del__(self): os.write(1, b"closed")
log = Log()
def note(): pass
"""
SCRIPT = """
from evots.engine.process import set_up_own_process
from evots.experiments.packs import as_reference
set_up_own_process()
note = as_reference("pack.py:note").load()
"""


def test_what_a_users_file_left_open_is_closed_at_exit(tmp_path):
    (tmp_path / "pack.py").write_text(PACK)
    assert subprocess.check_output([sys.executable, "-c", SCRIPT], cwd=tmp_path) == b"closed"
