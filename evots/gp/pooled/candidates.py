"""Candidates: a signal, a pool and a window of time."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from evots.engine.lowering import Integers
from evots.gp.nodes import Individual

if TYPE_CHECKING:
    from evots.gp.pooled.domain import Domain

# The narrowest random window is this part of the series.
NARROWEST = 32


@dataclass(frozen=True, eq=False)
class Source:
    """A tree on a domain's channels. Its `price` is paid once, however many features read it.

    `origin` names the operator that first made it.
    """

    tree: Individual
    domain: "Domain"
    price: float
    origin: str
    wait: float | None = None  # the steps until it has settled, if it is to run on


class Candidate(NamedTuple):
    source: Source
    pool: str
    start: int
    stop: int
    threshold: float

    @property
    def parts(self) -> tuple["Candidate", ...]:
        return (self,)


class Paired(NamedTuple):
    op: str
    first: Candidate
    second: Candidate

    @property
    def parts(self) -> tuple[Candidate, ...]:
        return self.first, self.second


def draw_windows(
    warm_up: Integers, near: Integers, length: int, is_aligned: bool, rng: np.random.Generator
) -> Integers:
    """A start and a stop for each row of `near`, which is a window to vary or else (-1, kind).

    Kind 0 is the whole series, and 1 a random part. Unless the series are aligned, no moment is
    special, so every window runs to the end.
    """
    count = len(warm_up)
    # Half of the windows wait until the tree reads only real samples.
    latest = length - 1 if is_aligned else length // 2
    first = np.where(rng.random(count) < 0.5, np.minimum(warm_up, latest), 0)
    room = length - first
    whole = np.column_stack([first, first + room])
    if not is_aligned:
        return whole
    width = np.maximum(room / np.minimum(room, NARROWEST) ** rng.random(count), 1).astype(np.int64)
    start = first + rng.integers(room - width + 1)
    own = near.clip(0, length)
    size = (own[:, 1:] - own[:, :1] + 4) * rng.choice([0.05, 0.15, 0.4], (count, 1))
    varied = own + (size * rng.normal(size=(count, 2))).round().astype(np.int64)
    varied[:, 0] = varied[:, 0].clip(0, length - 1)
    varied[:, 1] = varied[:, 1].clip(varied[:, 0] + 1, length)
    kind = np.where(near[:, 0] < 0, near[:, 1], rng.choice(3, count, p=[0.1, 0.2, 0.7]))
    windows = np.stack([whole, np.column_stack([start, start + width]), varied])
    return windows[kind, np.arange(count)]
