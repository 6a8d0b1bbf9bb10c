"""The one form that series take inside evots, and the checks on the way in."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from evots.data.frames import as_arrays, as_rows, channel_columns, is_frame

# Sample numbers are float32 in equations, and stay exact up to here.
MAX_LENGTH = 2**24
# So short a last axis is that of the channels, if the other is long enough to be time.
_MOST_PLAIN_CHANNELS, _FEWEST_SAMPLES = 16, 12
_PROBED = 32


@dataclass(frozen=True, eq=False)
class SeriesSet:
    """Series of any lengths in one flat array, so that kernels read them without a copy.

    Sample `t` of channel `c` of series `i` is `samples[starts[i] + c * strides[i] + t]`.
    NaN inside a series is a gap; trailing padding is already cut from `lengths`.
    """

    samples: NDArray[np.float64]
    starts: NDArray[np.int64]
    strides: NDArray[np.int64]
    lengths: NDArray[np.int64]
    n_channels: int

    @classmethod
    def windows(
        cls, signal: NDArray[np.float64], starts: NDArray[np.int64], length: ArrayLike
    ) -> "SeriesSet":
        """Stretches of one `(channels, time)` signal, which share its samples."""
        samples = signal.reshape(-1).view()
        samples.flags.writeable = False
        strides, lengths = np.full_like(starts, signal.shape[1]), np.full_like(starts, length)
        return cls(samples, starts, strides, lengths, len(signal))

    def __len__(self) -> int:
        return len(self.lengths)

    def __getitem__(self, index: int) -> NDArray[np.float64]:
        """One series, as a `(channels, time)` view."""
        shape, strides = (self.n_channels, self.lengths[index]), (8 * self.strides[index], 8)
        return np.ndarray(shape, np.float64, self.samples, 8 * self.starts[index], strides)

    def __iter__(self) -> Iterator[NDArray[np.float64]]:
        return (self[index] for index in range(len(self)))

    def take(self, indices: NDArray[np.integer[Any]]) -> "SeriesSet":
        """The chosen series, sharing this set's samples."""
        return replace(
            self,
            starts=self.starts[indices],
            strides=self.strides[indices],
            lengths=self.lengths[indices],
        )


def as_series(X: Any, is_padded: bool = True, may_be_empty: bool = False) -> SeriesSet:
    """Check `X`: `(series, time)`, `(series, channels, time)`, a list of series, or frames.

    Windows of a recording are not padded. A series of only NaN is refused, unless `may_be_empty`.
    """
    if isinstance(X, SeriesSet):
        return X
    if (columns := channel_columns(X)) is not None:
        X = as_arrays(X, columns)
    elif is_frame(X):
        X = as_rows(X)
    if isinstance(X, list | tuple) or (getattr(X, "dtype", None) == np.object_ and X.ndim == 1):
        series = _from_list([as_numbers(series) for series in X])
    else:
        series = _from_array(as_numbers(X))
    ends = series.starts + series.n_channels * series.strides
    for index in np.isnan(series.samples[ends - 1]).nonzero()[0].tolist() if is_padded else ():
        if length := unpadded_length(series[index]):
            series.lengths[index] = length
        elif not may_be_empty:
            raise ValueError(f"Series {index} holds only NaN: remove it.")
    return series


def check_axes(series: SeriesSet) -> None:
    """Refuse `(series, time, channels)`: many channels of a few samples, or smoother across."""
    count, length = series.n_channels, int(series.strides[0])
    if count <= length or (series.strides != length).any():
        return
    is_plain = count >= 2 * length and length <= _MOST_PLAIN_CHANNELS and count >= _FEWEST_SAMPLES
    if not is_plain and length > 1:
        steps = np.zeros(2)
        for one in series.take(np.arange(len(series))[:_PROBED]):
            steps += [np.nan_to_num(np.abs(np.diff(one, axis=axis))).mean() for axis in (0, 1)]
        is_plain = 2 * steps[0] < steps[1]
    if is_plain:
        raise ValueError(
            f"X has {count} channels of {length} sample(s), so it looks like (series, time, "
            "channels): pass X.transpose(0, 2, 1). If it is right as it is, give channel_names."
        )


def as_numbers(values: ArrayLike) -> NDArray[np.float64]:
    """`values` as float64, refusing what is not a real number or is infinite."""
    if hasattr(values, "toarray"):
        raise TypeError("Sparse input is not supported: pass X.toarray().")
    if type(values) is not np.ndarray and isinstance(values, np.ma.MaskedArray):  # slow to import
        values = np.where(values.mask, np.nan, values.data)
    array = np.asarray(values)
    if array.dtype.kind == "c":
        raise ValueError("Complex data not supported: pass each part as a channel.")
    try:
        array = np.asarray(array, dtype=np.float64, order="C")
    except ValueError as error:
        raise ValueError(f"Series must hold only numbers: {error}.") from None
    if np.isinf(array).any():
        raise ValueError("The series contain infinity: replace it with a number, or NaN for a gap.")
    return array


def unpadded_length(series: NDArray[np.float64]) -> int:
    """The length of a `(channels, time)` array up to the last sample that any channel has."""
    present = np.flatnonzero(~np.isnan(series).all(axis=0))
    return int(present[-1]) + 1 if len(present) else 0


def _from_array(array: NDArray[np.float64]) -> SeriesSet:
    if array.ndim not in (2, 3):
        raise ValueError(
            f"X has shape {array.shape}, but must be (series, time) or (series, channels, time). "
            "Reshape your data: for a single series pass [series]."
        )
    if len(array) and not array.size:
        raise ValueError(
            f"X has 0 feature(s) (shape={array.shape}) while a minimum of 1 is required."
        )
    n_channels = array.shape[1] if array.ndim == 3 else 1
    return _end_to_end(array.reshape(-1), np.full(len(array), array.shape[-1]), n_channels)


def _from_list(arrays: list[NDArray[np.float64]]) -> SeriesSet:
    if any(array.ndim not in (1, 2) for array in arrays):
        raise ValueError(
            "Each item of X must be one series, 1-D or (channels, time). "
            "Reshape your data: for a single series pass [series]."
        )
    channels = sorted({len(array) if array.ndim == 2 else 1 for array in arrays})
    if len(channels) > 1:
        raise ValueError(
            f"The series differ in their number of channels ({channels[0]} to {channels[-1]}). "
            "Each must be (channels, time): transpose any that are (time, channels)."
        )
    samples = np.concatenate([np.empty(0), *(array.reshape(-1) for array in arrays)])
    strides = np.array([array.shape[-1] for array in arrays], dtype=np.int64)
    return _end_to_end(samples, strides, max(channels, default=1))


def _end_to_end(
    samples: NDArray[np.float64], strides: NDArray[np.int64], n_channels: int
) -> SeriesSet:
    if not len(strides):
        raise ValueError("X is empty: pass at least one series.")
    if not n_channels or not strides.all():
        raise ValueError(f"Series {strides.argmin()} has no samples: remove it.")
    if strides.max() > MAX_LENGTH:
        raise ValueError(
            f"A series has {strides.max():,} samples and the limit is {MAX_LENGTH:,}: "
            "cut it into windows."
        )
    # Always read-only, so that numba compiles each kernel for one array type.
    samples = samples.view()
    samples.flags.writeable = False
    ends = strides.cumsum() * n_channels
    return SeriesSet(samples, ends - strides * n_channels, strides, strides.copy(), n_channels)
