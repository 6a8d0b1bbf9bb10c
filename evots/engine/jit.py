"""How every kernel is compiled, cached and spread over threads."""

from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from typing import Any, TypeVar, cast

import numba
import numpy as np

from evots.engine.disk_cache import keep_on_disk

Function = TypeVar("Function", bound=Callable[..., Any])
Item = TypeVar("Item")
Result = TypeVar("Result")

# In a kernel, this keeps numba from compiling a callee once more for each literal argument.
whole = cast(Callable[[Any], int], np.int64)
_kernels: list[Any] = []


def kernel(function: Function) -> Function:
    """Compile a function that Python calls. It releases the GIL and is cached on disk."""
    compiled = numba.njit(nogil=True, error_model="numpy", no_cfunc_wrapper=True)(function)
    keep_on_disk(compiled, function)
    _kernels.append(compiled)
    return cast(Function, compiled)


def has_started() -> bool:
    """Whether a kernel has run. The first waits a quarter of a second for numba."""
    return any(compiled.signatures for compiled in _kernels)


def subkernel(function: Function) -> Function:
    """Compile a function that only kernels call. With no wrapper it compiles much sooner."""
    options = {"no_cpython_wrapper": True, "no_cfunc_wrapper": True}
    return cast(Function, numba.njit(error_model="numpy", **options)(function))


def count_threads(n_jobs: int | None) -> int:
    """The number of threads that scikit-learn's `n_jobs` convention asks for."""
    if n_jobs is None or n_jobs == 1:
        return 1
    if not isinstance(n_jobs, int | np.integer) or n_jobs == 0:
        raise ValueError(f"n_jobs is {n_jobs!r}: use a number of threads, or -1 for every core.")
    if n_jobs > 0:
        return n_jobs
    return max(1, _count_cores() + 1 + n_jobs)


@cache
def _count_cores() -> int:
    """joblib knows about container limits, but asking it takes longer than a small prediction."""
    from joblib import cpu_count

    return int(cpu_count())


def in_threads(work: Callable[[Item], Result], items: Iterable[Item], threads: int) -> list[Result]:
    """`[work(item) for item in items]` on threads.

    joblib polls for results every 10 ms, which is longer than many of our batches take.
    No pool outlives the call, so a later fork is safe.
    """
    if threads == 1:
        return [work(item) for item in items]
    pool = ThreadPoolExecutor(threads)
    try:
        return list(pool.map(work, items))
    finally:
        pool.shutdown(cancel_futures=True)
