"""Independent tasks on this machine's cores, or on a Dask cluster."""

import os
import signal
import threading
import time
import warnings
from collections.abc import Callable, Generator, Sequence
from concurrent.futures import BrokenExecutor, CancelledError
from importlib.metadata import version
from typing import Any, TypeVar

from joblib import Parallel, delayed

from evots.engine.jit import count_threads
from evots.engine.process import set_up_own_process

Shared = TypeVar("Shared")
Task = TypeVar("Task")
Result = TypeVar("Result")

_CONNECT_SECONDS = 10
_WORKER_SECONDS = 60


def in_parallel(
    work: Callable[[Shared, Task, int], Result], tasks: Sequence[tuple[Shared, Task]],
    n_jobs: int = 1, scheduler: str | None = None,
) -> Generator[Result, None, None]:  # fmt: skip
    """`work(shared, task, threads)` for each pair, in the order in which they finish.

    What several tasks share travels to a cluster once.
    Tasks go to processes, as breeding holds the GIL; cores left over become their threads.
    """
    if not tasks:
        return
    if scheduler is not None:
        yield from _on_cluster(work, tasks, scheduler)
        return
    cores = count_threads(n_jobs)
    workers = min(cores, len(tasks))
    if workers == 1:
        yield from (work(*pair, cores) for pair in tasks)
        return
    # joblib writes large arrays to shared memory once, and the workers map them.
    parallel = Parallel(
        workers, backend="loky", return_as="generator_unordered", batch_size=1,
        initializer=_obey_parent, initargs=(os.getpid(),),
    )  # fmt: skip
    try:
        yield from parallel(delayed(work)(*pair, cores // workers) for pair in tasks)
    except BrokenExecutor:
        raise OSError(
            "A worker died, perhaps out of memory: try again with fewer --jobs."
        ) from None


def _obey_parent(parent: int) -> None:
    """Ctrl-C is the parent's to handle, and a worker must not outlive a parent that was killed."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    set_up_own_process()

    def watch_parent() -> None:
        while os.getppid() == parent:
            time.sleep(0.2)
        os._exit(1)

    threading.Thread(target=watch_parent, daemon=True).start()


def _on_cluster(
    work: Callable[[Shared, Task, int], Result], tasks: Sequence[tuple[Shared, Task]], address: str
) -> Generator[Result, None, None]:
    try:
        import distributed
    except ImportError:
        raise ImportError("--scheduler needs Dask: pip install 'evots[dask]'.") from None
    dask: Any = distributed
    try:
        client = dask.Client(address, timeout=_CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError) as error:
        raise OSError(
            f"No Dask scheduler answers at {address} ({error}): start one with 'dask scheduler', "
            "and pass the address that it prints."
        ) from None
    with client:
        _check_workers(client, address)
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Sending large graph")
            # A task's result, unlike scattered data, is made again if its workers die.
            held = {
                key: client.submit(lambda value: value, shared, pure=False)
                for key, shared in {id(shared): shared for shared, _ in tasks}.items()
            }
        futures = [client.submit(work, held[id(one)], task, 1, pure=False) for one, task in tasks]
        try:
            for future in dask.as_completed(futures, loop=client.loop):
                yield future.result()
        except (CancelledError, dask.KilledWorker) as error:
            raise OSError(
                f"The cluster at {address} lost a task ({type(error).__name__}): see its log, "
                "and run the command again."
            ) from None


def _check_workers(client: Any, address: str) -> None:
    try:
        client.wait_for_workers(1, timeout=_WORKER_SECONDS)
    except TimeoutError:
        raise OSError(f"The scheduler has no worker: start 'dask worker {address}'.") from None
    ours = version("evots")
    for worker, theirs in client.run(version, "evots", on_error="return").items():
        if theirs != ours and not isinstance(theirs, OSError):
            raise ImportError(f"The worker {worker} lacks evots {ours}: install it there.")
