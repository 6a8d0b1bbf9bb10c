"""Which series are copies of one another."""

import hashlib
from collections.abc import Iterable

import numpy as np

from evots.data.dataset import Floats, Indices


def fingerprint(values: Floats) -> int:
    return int.from_bytes(hashlib.sha256(np.ascontiguousarray(values).data).digest()[:7])


def first_copies(X: Iterable[Floats]) -> Indices:
    """For each series, the first that has the same samples.

    A series of zeros is silence, which recurs without being copied, so it stands for itself.
    """
    seen: dict[int, int] = {}
    return np.array(
        [
            # Adding 0 turns -0 into 0.
            seen.setdefault(fingerprint(np.add(one, 0.0)), index) if np.any(one) else index
            for index, one in enumerate(X)
        ],
        dtype=np.intp,
    )
