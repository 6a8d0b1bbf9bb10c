"""Read a file as a `Dataset`."""

from pathlib import Path

import numpy as np

from evots.data.dataset import Dataset
from evots.data.series import as_series


def read(source: str | Path) -> Dataset:
    """Read a UCR `.tsv` or a `.ts` file."""
    path = Path(source)
    if path.suffix == ".ts":
        lines = path.read_text().split("@data")[1].split()
        cases = [line.replace("?", "nan").split(":") for line in lines]
        series = [np.array([c.split(",") for c in case[:-1]], dtype=float) for case in cases]
        y = np.array([case[-1] for case in cases])
        y = y.astype(int) if np.char.isdigit(y).all() else y
    else:
        table = np.loadtxt(path, ndmin=2)
        series, y = list(as_series(table[:, 1:])), table[:, 0].astype(int)
    count = len(series[0])
    series = [one[0] if count == 1 else one for one in series]
    names = ("x",) if count == 1 else tuple(f"x{index}" for index in range(count))
    return Dataset(np.array(series) if len({s.shape for s in series}) == 1 else series, y, names)
