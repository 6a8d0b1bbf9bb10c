"""pandas frames as series. It needs no import of pandas, which is slow to load."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from evots.data.text import listed


def is_frame(X: Any) -> bool:
    return hasattr(X, "iloc") and hasattr(X, "columns")


def values_of(frame: Any) -> Any:
    """An array with NaN for `pd.NA`. pandas 2 refuses to be asked for that on plain integers."""
    values = frame.to_numpy()
    return frame.to_numpy(object, na_value=np.nan) if values.dtype == object else values


def channel_columns(X: Any) -> list[Any] | None:
    """The columns, if each is a channel, as in sktime's MultiIndex, nested and listed frames."""
    if isinstance(X, list | tuple):
        return list(X[0].columns) if X and is_frame(X[0]) else None
    if is_frame(X) and X.size and (X.index.nlevels > 1 or np.ndim(X.iat[0, 0]) == 1):
        return list(X.columns)
    return None


def names_of(columns: list[Any]) -> tuple[str, ...] | None:
    """The channels' names, unless they are only numbered."""
    return tuple(map(str, columns)) if any(isinstance(name, str) for name in columns) else None


def as_arrays(X: Any, columns: list[Any]) -> list[Any]:
    """A `(channels, time)` array for each series, given `channel_columns(X)`."""
    if not is_frame(X):
        return [values_of(in_order_of(frame, columns)).T for frame in X]
    if np.ndim(X.iat[0, 0]) == 1:
        return [[np.asarray(cell) for cell in row] for row in X.to_numpy()]
    owners = X.index.droplevel(-1).factorize()[0]
    order = np.lexsort((X.index.get_level_values(-1).factorize(sort=True)[0], owners))
    values = values_of(X)[order].T
    return np.split(values, np.bincount(owners).cumsum()[:-1], axis=1)


def sample_names(frame: Any) -> tuple[str, ...]:
    """The names of a row per series' columns. Numbers are times, and need no remembering."""
    return () if frame.columns.dtype.kind in "iuf" else tuple(map(str, frame.columns))


def as_rows(frame: Any, names: Sequence[str] = ()) -> Any:
    """A row per series: the columns called `names`, or else all, in order of time if numbered."""
    if not sample_names(frame):
        frame = frame if frame.columns.is_monotonic_increasing else frame.sort_index(axis=1)
    elif names:
        frame = in_order_of(frame, names)
    return values_of(frame)


def in_order_of(frame: Any, names: Sequence[Any]) -> Any:
    return frame.iloc[:, _positions(frame.columns, names)]


def _positions(found: Sequence[Any], wanted: Sequence[Any]) -> list[int]:
    """Where each wanted name is among those found."""
    found, wanted = list(map(str, found)), list(map(str, wanted))
    if found == wanted:
        return list(range(len(found)))
    places = {name: place for place, name in enumerate(found)}
    if missing := [name for name in wanted if name not in places]:
        raise ValueError(
            f"The DataFrame lacks the column(s) {listed(missing)}, and has {listed(found)}: "
            "name them as in training."
        )
    if len(places) < len(found) or len(set(wanted)) < len(wanted):
        raise ValueError("The DataFrame repeats a column's name: give each its own.")
    return [places[name] for name in wanted]
