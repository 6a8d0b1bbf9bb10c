"""NumPy's .npz and .npy files. Nothing is unpickled, so reading one runs no code."""

import io
import re
import zipfile
import zlib
from typing import Any

import numpy as np
from numpy.typing import NDArray

from evots.data import names
from evots.data.dataset import Dataset, Indices, default_channel_names, public_form
from evots.data.labels import check_not_continuous, every_label, factorise
from evots.data.layout import Layout
from evots.data.limits import check_values
from evots.data.series import as_numbers
from evots.data.sources.files import check_zipped_size
from evots.data.text import decode, listed

Arrays = dict[str, NDArray[Any]]

_USED = re.compile(r"(x|y|groups|rate|channel_names|units)(_train|_test)?")


def series_in(
    arrays: Arrays, input_name: str, need_samples: bool
) -> tuple[Dataset, Dataset | None]:
    """The set in `X` and `y`, or the two in `X_train`, `y_train`, `X_test` and `y_test`."""
    if "x_train" not in arrays:
        return _dataset(arrays, input_name, need_samples), None
    train = _dataset(_part(arrays, "_train"), input_name, need_samples)
    test = _dataset(_part(arrays, "_test"), input_name, False) if "x_test" in arrays else None
    return train, test


def _part(arrays: Arrays, suffix: str) -> Arrays:
    """One set's arrays. Facts of the channels hold for both; bare `groups` are training's."""
    shared = ("rate", "channel_names", "units", *["groups"] * (suffix == "_train"))
    own = {name.removesuffix(suffix): one for name, one in arrays.items() if name.endswith(suffix)}
    return {name: arrays[name] for name in shared if name in arrays} | own


def load_arrays(data: bytes, input_name: str) -> Arrays:
    check_zipped_size(data, input_name)
    arrays: Arrays = {}
    name = "it"
    try:
        loaded = np.load(io.BytesIO(data), allow_pickle=False)
        if isinstance(loaded, np.ndarray):
            return {"x": loaded}
        for name in loaded:
            if len(loaded) == 1 or _USED.fullmatch(name.lower()):
                arrays["x" if len(loaded) == 1 else name.lower()] = np.asarray(loaded[name])
    except (ValueError, EOFError, MemoryError, zipfile.BadZipFile, zlib.error) as error:
        cause = f"{name} is not plain arrays" if "pickle" in str(error) else str(error).rstrip(".")
        raise ValueError(
            f"{input_name} cannot be read ({cause}): save arrays of numbers or text with "
            "numpy.savez, padding unequal lengths with NaN."
        ) from None
    if "x" not in arrays and "x_train" not in arrays:
        raise ValueError(
            f"{input_name} holds the arrays {listed(loaded)}: save the series as X and the "
            "labels as y, with numpy.savez(file, X=X, y=y)."
        )
    return arrays


def _dataset(arrays: Arrays, input_name: str, need_samples: bool) -> Dataset:
    def where(index: int) -> str:
        return f"{input_name}, series {index}"

    X, y, groups = arrays["x"], None, None
    if X.ndim not in (2, 3) or not X.size:
        raise ValueError(
            f"{input_name}: X has shape {X.shape}, but must be (series, time) or "
            "(series, channels, time). If it is one recording, pass --window."
        )
    check_values(X.size, input_name)
    channels, units = (per_channel(arrays, name, input_name) for name in ("channel_names", "units"))
    if len(set(map(names.key, channels)) - {""}) < len(channels):
        raise ValueError(
            f"{input_name}: channel_names is {listed(channels)}: give each its own name."
        )
    try:
        X = as_numbers(X).reshape(len(X), -1, X.shape[-1])
    except ValueError as error:
        raise ValueError(f"{input_name}: {error}") from None
    if "y" in arrays:
        codes, classes = _per_series(arrays, "y", "label", input_name)
        check_not_continuous(classes, len(X), input_name)
        y = every_label(codes, classes, where)
    if "groups" in arrays:
        codes, values = _per_series(arrays, "groups", "group", input_name)
        if codes.min() < 0:
            raise ValueError(f"{where(int(codes.argmin()))}: the group is missing: fill it in.")
        groups = values[codes]
    channels, rate = channels or default_channel_names(X.shape[1]), rate_in(arrays, input_name)
    layout = Layout(length=X.shape[2], rate=rate)
    series = public_form(X, where if need_samples else None)
    return Dataset(series, y, channels, groups=groups, layout=layout, rate=rate, units=units)


def _per_series(
    arrays: Arrays, name: str, item: str, input_name: str
) -> tuple[Indices, NDArray[Any]]:
    values, count = arrays[name], len(arrays["x"])
    if values.size != count:
        raise ValueError(
            f"{input_name}: {name} has shape {values.shape}, but needs one {item} for each of "
            f"{count} series."
        )
    spellings, codes = np.unique(values.reshape(-1), return_inverse=True)
    return factorise(codes, _texts(spellings, input_name))


def per_channel(arrays: Arrays, name: str, input_name: str) -> tuple[str, ...]:
    if name not in arrays:
        return ()
    shape, texts = arrays["x"].shape, _texts(arrays[name], input_name)
    count = shape[1] if len(shape) == 3 else 1
    if name == "units" and len(texts) == 1:
        return texts * count
    if len(texts) == count:
        return texts
    fix = "give one for each channel"
    if len(texts) == shape[-1] and len(shape) == 3:
        fix = "X is (series, time, channels), so save X.transpose(0, 2, 1)"
    raise ValueError(
        f"{input_name}: {name} has {len(texts)} entries, but X has shape {shape}, which means "
        f"{count} channel(s): {fix}."
    )


def _texts(values: NDArray[Any], input_name: str) -> tuple[str, ...]:
    if values.dtype.kind == "S":
        return tuple(decode(one, input_name).strip() for one in values.reshape(-1).tolist())
    return tuple(one.strip() for one in values.reshape(-1).astype(np.str_).tolist())


def rate_in(arrays: Arrays, input_name: str) -> float | None:
    if (rate := arrays.get("rate")) is None:
        return None
    if not (rate.size == 1 and rate.dtype.kind in "iuf" and 0 < rate.item() < np.inf):
        raise ValueError(f"{input_name}: rate must be one number above 0, the samples a second.")
    return float(rate.item())
