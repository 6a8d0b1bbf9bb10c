"""Data to fit on, and data to score on, from a file, a dataset's folder or zip, or a name."""

import os
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from evots.data import Dataset, load_data, read_like
from evots.data.dataset import check_channels
from evots.data.layout import Layout

# The share of the series that stands in for a missing test set.
HELD_OUT = 0.25

Source = str | os.PathLike[str]


def load_labelled(
    data: Source, test: Source | None = None, **options: Any
) -> tuple[Dataset, Dataset | None]:
    """A training set, and `test` or else the test set that comes with it."""
    train, held = load_data(data, **options)
    if train.y is None:
        raise ValueError(
            f"{data} has no labels: use labelled data, or name the column with --label."
        )
    if test is not None:
        held, _ = load_unseen(test, train.layout, train.channel_names, scoring=True)
        if held.y is None:
            raise ValueError(f"{test} has no labels to score on: use 'evots predict' for it.")
    return train, None if held is None or held.y is None else held


def load_unseen(
    source: Source, layout: Layout, channel_names: Sequence[str], *, scoring: bool
) -> tuple[Dataset, Dataset | None]:
    """A file, read as the training data was; or a dataset's test set, with its training set."""
    path = Path(source).expanduser()
    if not path.exists() or path.is_dir() or path.suffix.lower() in (".zip", ".npz"):
        options: dict[str, Any] = {}
        if layout.kind in ("long", "recording") and path.suffix.lower() != ".npz":
            options = {name: getattr(layout, name) for name in ("label", "id", "time", "group")}
            options |= {"channels": layout.columns or channel_names}
            options |= {"window": layout.window, "step": layout.step}
        train, test = load_data(source, **options)
        check_channels(train.channel_names, channel_names, str(source))
        if test is not None:
            return replace(test, notes=(f"Using the test set of {source}.",)), train
        if not path.exists():
            return train, None
    return read_like(path, layout, channel_names, scoring=scoring), None
