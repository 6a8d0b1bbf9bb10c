"""A recording in NumPy's or MATLAB's arrays."""

import io
import math
import re
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from evots.data import names
from evots.data.dataset import NO_ANNOTATIONS, Annotations
from evots.data.formats.npz import Arrays, load_arrays, per_channel, rate_in
from evots.data.formats.recording import Recording, among, unreadable
from evots.data.limits import MAX_VALUES, check_values
from evots.data.sources.files import File
from evots.data.tables.time_units import TimeColumn, names_a_time
from evots.data.text import listed
from evots.data.windows import run_bounds

_RATE = re.compile(r"fs|sr|srate|sfreq|(sampl(e|ing)_?)?rate|sampl(e|ing)_?freq(uency)?")
# A variable that is named after its file's number, such as X105_DE_time.
_FILE_NUMBER = re.compile(r"[A-Za-z]\d+_(?=[A-Za-z])")
_BEST_COMPRESSION = 1100
_FEWEST_SAMPLES = 12


def read_numpy(file: File) -> Recording:
    """A bare array; or `X` with any of `rate`, `channel_names`, `units` and a `y` a sample."""
    arrays = load_arrays(file.data, file.input_name)
    if "x" not in arrays or arrays["x"].ndim not in (1, 2):
        raise whole_series_error(file.input_name)
    return _recording(_by_channel(arrays["x"]), (), arrays, file.input_name)


def whole_series_error(input_name: str) -> ValueError:
    return ValueError(
        f"{input_name} holds whole series, not one recording: give it alone, without --window "
        "or --names."
    )


def holds_one_recording(file: File, n_channels: int) -> bool:
    """Whether an array is a recording of so many channels, rather than a row for each series."""
    arrays = load_arrays(file.data, file.input_name)
    shape = arrays["x"].shape if "x" in arrays else ()
    return len(shape) == 1 or (len(shape) == 2 and min(shape) == n_channels)


def holds_series(file: File) -> bool:
    """Whether a .mat holds `X` and `y` for whole series, as an .npz would."""
    arrays = series_arrays(file)
    X = arrays.get("x", arrays.get("x_train", np.empty(0)))
    # A y for each of many rows of a few columns labels the samples of a recording.
    is_tall = X.ndim == 2 and X.shape[1] < _FEWEST_SAMPLES
    return X.ndim > 1 and not is_tall and bool({"y", "y_train"} & set(arrays))


def series_arrays(file: File) -> Arrays:
    return {name.lower(): values for name, values in mat_arrays(file).items()}


def read_mat(file: File, wanted: Sequence[str]) -> Recording:
    """The longest arrays of numbers are the channels, unless `wanted` names others."""
    found = mat_arrays(file)
    arrays = {names.key(name): values for name, values in found.items()}
    facts: Arrays = {name: arrays[name] for name in ("channel_names", "units") if name in arrays}
    signals: Arrays = {}
    for name, values in found.items():
        is_y = name.lower() == "y" and "x" in arrays and arrays["x"].ndim > 1
        if values.ndim == 1 and (is_y or names.role(name)[0] == "label"):
            facts["y"] = values
        elif values.size == 1 and _RATE.fullmatch(names.key(name)):
            facts["rate"] = values
        elif values.dtype.kind not in "iuf" or values.size < 2:
            continue
        elif values.ndim > 2:
            raise whole_series_error(file.input_name)
        elif values.ndim == 1 and names_a_time(name) and (step := np.median(np.diff(values))) > 0:
            if unit := TimeColumn(name, float(values[0])).unit(step):
                facts.setdefault("rate", np.array(float(f"{1 / (step * unit):.6g}")))
        else:
            rows = _by_channel(values)
            signals |= {name + f"{n}" * (len(rows) > 1): row for n, row in enumerate(rows, 1)}
            only = name if len(signals) == len(rows) else None
    if not signals:
        raise ValueError(f"{file.input_name} has no array of samples, only {listed(found)}.")
    titles, longest = list(signals), max(map(len, signals.values()))
    chosen = [titles[at] for at in among(titles, wanted)]
    if not chosen or len({len(signals[name]) for name in chosen}) > 1:
        chosen = [name for name in titles if len(signals[name]) == longest]
    # The name of a lone variable may be that of its file, and says nothing of its channels.
    is_named = among(chosen, wanted) or not (only or len(chosen) == 1)
    samples = np.array([signals[name] for name in chosen])
    return _recording(samples, tuple(chosen) if is_named else (), facts, file.input_name)


def mat_arrays(file: File) -> Arrays:
    """The variables, and the fields of structs, under names that other files may share."""
    from scipy.io import loadmat, whosmat

    try:
        is_large = len(file.data) * _BEST_COMPRESSION > MAX_VALUES
        listing = whosmat(io.BytesIO(file.data)) if is_large else []
        count = sum(math.prod(shape) for _, shape, _ in listing)
        variables = (
            loadmat(io.BytesIO(file.data), simplify_cells=True) if count <= MAX_VALUES else {}
        )
    except NotImplementedError:
        raise ValueError(
            f"{file.input_name} is in MATLAB's format 7.3: save it again with save(..., '-v7')."
        ) from None
    except Exception as error:
        raise unreadable(file.input_name, "as MATLAB", error) from None
    check_values(count, file.input_name)
    arrays = dict(_flattened(variables))
    if len(numbers := {found[0] for name in arrays if (found := _FILE_NUMBER.match(name))}) == 1:
        number = numbers.pop()
        return {name.removeprefix(number): values for name, values in arrays.items()}
    return arrays


def _flattened(variables: dict[str, Any], above: str = "") -> Iterator[tuple[str, NDArray[Any]]]:
    variables = {name: value for name, value in variables.items() if not name.startswith("__")}
    for name, value in variables.items():
        if isinstance(value, dict):
            is_alone = sum(isinstance(other, dict) for other in variables.values()) == 1
            yield from _flattened(value, above + f"{name}_" * (not is_alone))
        elif not isinstance(value, list):
            yield above + name, np.asarray(value)


def _by_channel(values: NDArray[Any]) -> NDArray[Any]:
    """Time is the longer axis."""
    values = np.atleast_2d(values)
    return values.T if values.shape[0] >= values.shape[1] else values


def _recording(
    samples: NDArray[Any], channels: tuple[str, ...], facts: Arrays, input_name: str
) -> Recording:
    if samples.dtype.kind not in "biuf":
        raise ValueError(f"{input_name} holds {samples.dtype}: save the samples as real numbers.")
    facts, annotations = facts | {"x": samples[None]}, NO_ANNOTATIONS
    if (y := facts.get("y")) is not None:
        if y.size != samples.shape[1]:
            raise whole_series_error(input_name)
        y = y.reshape(-1).astype(np.str_)
        bounds = run_bounds(y[1:] != y[:-1])
        annotations = Annotations(bounds[:-1], bounds[1:], y[bounds[:-1]])
    named, units = (per_channel(facts, name, input_name) for name in ("channel_names", "units"))
    return Recording(samples, rate_in(facts, input_name), named or channels, units, annotations)
