"""Find a dataset by its name."""

import os
from pathlib import Path

from evots.data.dataset import Dataset
from evots.data.psd import BANDS, generate_psd
from evots.data.reading import read


def load_dataset(name: str, seed: int | None = 0) -> tuple[Dataset, Dataset]:
    """The training and test sets of a generated problem, or of one under `$EVOTS_DATA`."""
    if name in BANDS:
        return generate_psd(name, seed)
    for train in Path(os.environ.get("EVOTS_DATA", "."), name).glob(f"{name}_TRAIN.*"):
        return read(train), read(train.with_stem(f"{name}_TEST"))
    raise FileNotFoundError(f"There is no dataset {name!r} under $EVOTS_DATA.")


def load_data(name_or_path: str | Path) -> tuple[Dataset, Dataset | None]:
    """A file, or a dataset's name."""
    if Path(name_or_path).is_file():
        return read(name_or_path), None
    return load_dataset(str(name_or_path))
