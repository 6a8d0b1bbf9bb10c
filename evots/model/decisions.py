"""What a model says of a series: a label, or why it has none."""

import warnings
from collections.abc import Mapping
from typing import Any, NamedTuple, Self

from numpy.typing import NDArray

# The class index of a series that cannot be judged.
UNKNOWN = -1


class _Labelled(NamedTuple):
    start: int
    stop: int
    label: Any


class Decision(_Labelled):
    """The label of samples `start <= n < stop`. If it is None, `reason` says why.

    It unpacks as those three.
    """

    reason: str | None = None

    def __new__(cls, start: int, stop: int, label: Any, reason: str | None = None) -> Self:
        decision = super().__new__(cls, start, stop, label)
        if reason is not None:
            decision.reason = reason
        return decision

    def __repr__(self) -> str:
        reason = "" if self.reason is None else f", reason={self.reason!r}"
        return f"{super().__repr__()[:-1]}{reason})"


def decisions(
    starts: NDArray[Any], stops: NDArray[Any], labels: NDArray[Any], reasons: Mapping[int, str]
) -> list[Decision]:
    decided = list(map(Decision._make, zip(starts.tolist(), stops.tolist(), labels, strict=True)))
    for index, reason in reasons.items():
        decided[index] = Decision(*decided[index][:2], None, reason)
    return decided


def complain(reasons: Mapping[int, str], count: int) -> None:
    """For calls that must answer for every series: refuse if most are unusable, or else warn."""
    if not reasons:
        return
    index, reason = next(iter(reasons.items()))
    message = (
        f"{len(reasons):,} of {count:,} series cannot be judged. Series {index}: "
        f"{reason}{'' if reason.endswith('?') else '.'} "
    )
    if 2 * len(reasons) > count:
        raise ValueError(f"{message}Give data like the training data, or call decide(X).")
    warnings.warn(f"{message}Their labels are guesses: decide(X) leaves them out.", stacklevel=4)
