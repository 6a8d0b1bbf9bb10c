"""Share the copying of a large table among the threads that parsed it."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from itertools import pairwise

import pyarrow as pa

_VALUES_A_THREAD = 2**20
# Each thread needs scratch memory the size of a column or more.
_MOST_THREADS = 4


def in_shares(work: Callable[[range], None], count: int, n_values: int) -> None:
    """Call `work` on consecutive shares of `range(count)`, which holds `n_values` in all."""
    threads = min(pa.cpu_count(), _MOST_THREADS, count, n_values // _VALUES_A_THREAD)
    if threads < 2:
        work(range(count))
        return
    bounds = [count * share // threads for share in range(threads + 1)]
    with ThreadPoolExecutor(threads) as pool:
        list(pool.map(work, [range(*ends) for ends in pairwise(bounds)]))
