"""Data to fit on, and data to score on, from a file, a dataset's folder or zip, or a name."""

import os
from typing import Any

from evots.data import Dataset, load_data
from evots.data.loading import load_unseen, spelled
from evots.data.reading import Paths
from evots.data.splitting import Holdout, hold_out

# The share of the series that stands in for a missing test set.
HELD_OUT = 0.25

Source = str | os.PathLike[str]


def held_out_test(train: Dataset, seed: int, other_fix: str) -> Holdout:
    """A stand-in for the test set, for a command that cannot do without one."""
    try:
        return hold_out(train, HELD_OUT, seed)
    except ValueError as error:
        raise ValueError(f"{error} Or {other_fix}.") from None


def load_labelled(
    data: Paths, test: Paths | None = None, **options: Any
) -> tuple[Dataset, Dataset | None]:
    """A training set, and `test` or else the test set that comes with it."""
    train, held = load_data(data, **options)
    if train.y is None:
        fix = "name the column with --label"
        if train.files is not None:
            fix = "take them from the paths with --names, or add a table of start,end,label"
        raise ValueError(
            f"{spelled(data)} has no labels: use labelled data, or {fix}. "
            "For markers, pass --events or --epochs."
        )
    if test is not None:
        held, _ = load_unseen(test, train.layout, train.channel_names, scoring=True)
        if held.y is None:
            raise ValueError(
                f"{spelled(test)} has no labels to score on: use 'evots predict' for it."
            )
    return train, None if held is None or held.y is None else held
