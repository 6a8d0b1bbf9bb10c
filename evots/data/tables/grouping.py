"""Choose the person among the columns that were left out, so that no one is on both sides."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from evots.data import names
from evots.data.dataset import Indices
from evots.data.text import quote

# A value that more of the series have is a default beside a few remarks.
_LARGEST_SHARE = 0.8


@dataclass(frozen=True, eq=False)
class Fact:
    """A column with one value a series. `codes` and `classes` number the values and the labels."""

    position: int
    name: str
    is_text: bool
    codes: Indices
    classes: Indices


def choose_group(facts: Iterable[Fact]) -> int | None:
    """The position of the column that most likely names the person, if any could."""
    likely = [fact for fact in facts if names.is_person(fact.name) or _sorts_into_groups(fact)]
    best = max((fact for fact in likely if np.ptp(fact.codes)), key=_merit, default=None)
    return None if best is None else best.position


def group_note(name: str) -> str:
    return (
        f"Took column {quote(name)} as the group, so each of its values stays on one side of a "
        "split; --group none turns that off."
    )


def _sorts_into_groups(fact: Fact) -> bool:
    """Whether its values recur, and one can be held out: the label under another name cannot."""
    sizes = np.unique(fact.codes, return_counts=True)[1]
    if fact.codes.min() < 0 or 3 * len(sizes) > 2 * len(fact.codes):
        return False
    if sizes.max() > _LARGEST_SHARE * len(fact.codes) and not names.may_be_person(fact.name):
        return False
    values, classes = np.unique([fact.codes, fact.classes + 1], axis=1)
    homes = np.bincount(classes)
    needed = np.unique(values[homes[classes] == 1])
    return len(needed) < len(sizes) and bool(np.median(homes[homes > 0]) > 1.5)


def _merit(fact: Fact) -> tuple[int, ...]:
    """Files run person after person, and the longest such blocks hold each one's sessions too."""
    count = len(np.unique(fact.codes))
    in_blocks = bool(np.count_nonzero(np.diff(fact.codes)) < count)
    named = names.is_person(fact.name), names.may_be_person(fact.name)
    return *named, count > 2, in_blocks, -count * in_blocks, fact.is_text, count
