import gc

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
