"""NumPy's .npz and .npy files. Nothing is unpickled, so reading one runs no code."""

import io
import zipfile
import zlib
from typing import Any

import numpy as np
from numpy.typing import NDArray

from evots.data.dataset import Dataset, default_channel_names, public_form
from evots.data.labels import check_not_continuous, every_label, factorise
from evots.data.layout import Layout
from evots.data.limits import check_bytes, check_values
from evots.data.series import as_numbers
from evots.data.text import listed

Arrays = dict[str, NDArray[Any]]


def read_npz(data: bytes, origin: str) -> tuple[Dataset, Dataset | None]:
    """The set in `X` and `y`, or the two in `X_train`, `y_train`, `X_test` and `y_test`."""
    arrays = _load(data, origin)
    if len(arrays) == 1:
        arrays = {"x": arrays.popitem()[1]}
    if "x_train" in arrays:
        test = _dataset(arrays, "_test", origin) if "x_test" in arrays else None
        return _dataset(arrays, "_train", origin), test
    if "x" not in arrays:
        raise ValueError(
            f"{origin} holds the arrays {listed(arrays)}: save the series as X and the labels "
            "as y, with numpy.savez(file, X=X, y=y)."
        )
    return _dataset(arrays, "", origin), None


def _load(data: bytes, origin: str) -> Arrays:
    try:
        loaded = np.load(io.BytesIO(data), allow_pickle=False)
        if isinstance(loaded, np.ndarray):
            return {"x": loaded}
        size = sum(member.file_size for member in loaded.zip.infolist())
        check_bytes(size, "It")
        return {name.lower(): np.asarray(loaded[name]) for name in loaded}
    except (ValueError, EOFError, MemoryError, zipfile.BadZipFile, zlib.error) as error:
        cause = "it is not plain arrays" if "pickle" in str(error) else str(error).rstrip(".")
        raise ValueError(
            f"{origin} cannot be read ({cause}): save arrays of numbers or text with numpy.savez, "
            "padding unequal lengths with NaN."
        ) from None


def _dataset(arrays: Arrays, suffix: str, origin: str) -> Dataset:
    def where(index: int) -> str:
        return f"{origin}, series {index}"

    X, y = arrays["x" + suffix], arrays.get("y" + suffix)
    if X.ndim not in (2, 3) or not X.size:
        raise ValueError(
            f"{origin}: X has shape {X.shape}, but must be (series, time) or "
            "(series, channels, time)."
        )
    check_values(X.size, origin)
    try:
        X = as_numbers(X).reshape(len(X), -1, X.shape[-1])
    except ValueError as error:
        raise ValueError(f"{origin}: {error}") from None
    if y is not None:
        if y.size != len(X):
            raise ValueError(
                f"{origin}: y has shape {y.shape}, but needs one label for each of {len(X)} series."
            )
        spellings, codes = np.unique(y.reshape(-1), return_inverse=True)
        codes, classes = factorise(codes, spellings.astype(np.str_).tolist())
        check_not_continuous(classes, len(X), origin)
        y = every_label(codes, classes, where)
    names = default_channel_names(X.shape[1])
    return Dataset(public_form(X, where), y, names, layout=Layout(length=X.shape[2]))
