"""The serial GP paper's first problem: white noise through one of two band-pass filters."""

from typing import Literal

import numpy as np

from evots.data.dataset import Dataset

BANDS = {
    "psd-1": ((0.1, 0.2), (0.3, 0.4)),
    "psd-2": ((0.18, 0.2), (0.21, 0.3)),
    "psd-3": ((0.18, 0.25), (0.21, 0.3)),
}
SERIES_PER_CLASS = 50
LENGTH = 100
FILTER_ORDER = 4
# The narrowest filter's start-up transient has fallen below a thousandth by then.
TRANSIENT = 1000


def generate_psd(
    name: str, seed: int | None = 0, *, shares_of: Literal["nyquist", "sampling"] = "nyquist"
) -> tuple[Dataset, Dataset]:
    """The training and test sets of "psd-1", "psd-2" or "psd-3"; class 1 has the higher band.

    `shares_of` is the frequency that the band edges are shares of. The paper's words say the
    sampling frequency, but its results fit Nyquist's, which makes the harder problem.
    """
    from scipy import signal

    if name not in BANDS:
        raise ValueError(f"There is no PSD problem {name!r}: choose {', '.join(BANDS)}.")
    if shares_of not in ("nyquist", "sampling"):
        raise ValueError(f"shares_of must be 'nyquist' or 'sampling', not {shares_of!r}.")
    rate = 2 if shares_of == "nyquist" else 1
    random = np.random.default_rng(seed)

    def draw() -> Dataset:
        y = random.permutation(np.repeat([0, 1], SERIES_PER_CLASS))
        X = random.standard_normal((len(y), TRANSIENT + LENGTH))
        for label, band in enumerate(BANDS[name]):
            sections = signal.butter(FILTER_ORDER, band, "bandpass", fs=rate, output="sos")
            X[y == label] = signal.sosfilt(sections, X[y == label])
        return Dataset(X[:, TRANSIENT:].copy(), y)

    return draw(), draw()
