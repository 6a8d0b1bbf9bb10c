"""Settings of the whole process."""

import atexit
import gc
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

# New objects between two collections of garbage. Python's own number is 700 or 2,000.
_RARELY = 10_000

_lock = threading.Lock()
_changes = ExitStack()
_users = 0


def set_up_own_process() -> None:
    """For a process that runs only evots: the command, a script or a worker."""
    gc.set_threshold(_RARELY)  # imports make many objects and little garbage
    atexit.register(_skip_last_collection)


def _skip_last_collection() -> None:
    gc.freeze()  # a search of the libraries' objects for garbage is slow


def keep_last_collection() -> None:
    """For a process that runs a user's code too. Only that collection ends a file left open."""
    atexit.unregister(_skip_last_collection)


@contextmanager
def set_up_for_search() -> Iterator[None]:
    """Keep NumPy's linear algebra on one thread, and collect garbage less often.

    Its own threads would fight ours for the cores, and their number changes the rounding. A search
    keeps most of what it makes, so a collection stops every thread for little. The last search
    to finish puts both back.
    """
    from threadpoolctl import threadpool_limits

    global _users
    with _lock:
        if not _users:
            _changes.enter_context(threadpool_limits(1, user_api="blas"))
            young, *older = gc.get_threshold()
            _changes.callback(gc.set_threshold, young, *older)
            gc.set_threshold(young and max(young, _RARELY), *older)
        _users += 1
    try:
        yield
    finally:
        with _lock:
            _users -= 1
            if not _users:
                _changes.close()
