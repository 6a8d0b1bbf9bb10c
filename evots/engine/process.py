"""Settings of the whole process."""

import atexit
import gc
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

# Collections of younger objects between two of all objects. Python's own number is 10.
_RARELY = 1000

_lock = threading.Lock()
_changes = ExitStack()
_users = 0


def set_up_own_process() -> None:
    """For a process that runs only evots: the command, a script or a worker."""
    gc.set_threshold(10_000)  # imports make many objects and little garbage
    atexit.register(gc.freeze)  # a last search of the libraries' objects for garbage is slow


@contextmanager
def set_up_for_search() -> Iterator[None]:
    """Keep NumPy's linear algebra on one thread, and put off full collections of garbage.

    Its own threads would fight ours for the cores, and their number changes the rounding. A search
    keeps most of what it makes, so a full collection stops every thread for little. The last search
    to finish puts both back.
    """
    from threadpoolctl import threadpool_limits

    global _users
    with _lock:
        if not _users:
            _changes.enter_context(threadpool_limits(1, user_api="blas"))
            young, middle, old = gc.get_threshold()
            _changes.callback(gc.set_threshold, young, middle, old)
            gc.set_threshold(young, middle, max(old, _RARELY))
        _users += 1
    try:
        yield
    finally:
        with _lock:
            _users -= 1
            if not _users:
                _changes.close()
