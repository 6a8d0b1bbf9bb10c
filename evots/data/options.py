"""What the user said about the data, or what a model expects of it."""

import math
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from numbers import Integral, Real
from typing import Any

from evots.data.dataset import Dataset
from evots.data.layout import Layout
from evots.data.rates import check_same_units, differ
from evots.data.series import MAX_LENGTH

Column = str | int | None
Channels = str | int | Sequence[str] | None
Length = int | str | None

_DURATION = re.compile(r"(\d+\.?\d*|\.\d+) ?(ms|s|min)")
_SECONDS = {"ms": 1e-3, "s": 1, "min": 60}


@dataclass(frozen=True)
class Options:
    """`window` and `step` are rows, or a time such as "2s"."""

    label: str | None = None
    id: str | None = None
    time: str | None = None
    group: str | None = None
    channels: tuple[str, ...] = ()
    window: Length = None
    step: Length = None
    names: str | None = None
    rate: float | None = None
    units: tuple[str, ...] = ()
    epochs: tuple[str, ...] = ()
    offset: Length = None

    @property
    def is_timed(self) -> bool:
        return isinstance(self.window, str) or isinstance(self.step, str)

    @property
    def rows(self) -> int | None:
        """The window, if it is in rows."""
        return None if isinstance(self.window, str) else self.window

    def windows(self, rate: float | None, input_name: str) -> Layout:
        """The window and the step in rows, for data whose own rate is `rate`."""
        rate = self.rate or rate
        window = _rows("window", self.window, rate, input_name)
        return Layout(window=window, step=_rows("step", self.step, rate, input_name))

    def offset_rows(self, rate: float | None, input_name: str) -> int:
        text = str(self.offset or 0)
        size = text.removeprefix("-").removeprefix("+")
        if re.fullmatch(r"[0.]+ ?(ms|s|min)?", size):
            return 0
        return in_rows("offset", size, rate, input_name) * (-1 if text[0] == "-" else 1)

    @property
    def channel_count(self) -> int | None:
        """How many channels lie end to end in a row, if `channels` is a number."""
        is_count = len(self.channels) == 1 and self.channels[0].isdecimal()
        return int(self.channels[0]) if is_count else None

    @property
    def channel_names(self) -> tuple[str, ...]:
        return () if self.channel_count else self.channels

    @property
    def named(self) -> list[str]:
        """The columns that were given a role."""
        return [name for name in (self.label, self.id, self.time, self.group) if name is not None]


@dataclass(frozen=True)
class Request:
    """How to read: to train on, by the `options`; or for a model, by its `layout` and channels.

    Without `needs_labels`, they cause no error. With `keeps_whole`, recordings are not cut.
    """

    options: Options = field(default_factory=Options)
    layout: Layout | None = None
    channel_names: tuple[str, ...] = ()
    needs_labels: bool = True
    keeps_whole: bool = False

    def __post_init__(self) -> None:
        if self.cuts_epochs or (self.layout and self.layout.is_whole):
            object.__setattr__(self, "keeps_whole", True)

    @property
    def cuts_epochs(self) -> bool:
        return bool((self.layout or self.options).epochs)

    def like(self, train: Dataset) -> "Request":
        """The request for the test set that goes with `train`, which this one gave."""
        if self.layout is not None:
            return self
        return Request(Options(), train.layout, train.channel_names, True, self.keeps_whole)

    @property
    def given(self) -> Options:
        """What is known before reading, from the options or from the layout."""
        if (layout := self.layout) is None:
            return self.options
        roles = layout.label, layout.id, layout.time, layout.group
        return Options(*roles, (), layout.window, layout.step, layout.names)


def as_stated(dataset: Dataset, options: Options, input_name: str) -> Dataset:
    """With the rate and the units of the options, which may not contradict the data's own."""
    if options.rate and dataset.rate and differ(options.rate, dataset.rate):
        raise ValueError(
            f"{input_name} is sampled at {dataset.rate:,.5g} Hz, not {options.rate:,.5g} Hz: "
            "leave out --rate, as nothing is resampled."
        )
    count = len(dataset.channel_names)
    stated = options.units * count if len(options.units) == 1 else options.units or ("",) * count
    if len(stated) != count:
        raise ValueError(
            f"--units has {len(stated)} entries, but {input_name} has {count} channel(s): give "
            "one for each, or one for all."
        )
    check_same_units(dataset.channel_names, dataset.units, stated, input_name, "--units")
    units = tuple(unit or own for unit, own in zip(stated, dataset.units, strict=True))
    rate = options.rate or dataset.rate
    layout = dataset.layout.replace(rate=rate, units=units if any(units) else ())
    return replace(dataset, rate=rate, units=units, layout=layout)


def as_labels(labels: Any) -> tuple[str, ...]:
    """One label, a list of them, or text with commas between them."""
    if isinstance(labels, str):
        labels = labels.split(",")
    elif not isinstance(labels, Iterable):
        labels = [] if labels is None else [labels]
    return tuple(filter(None, (str(label).strip() for label in labels)))


def in_rows(name: str, length: int | str, rate: float | None, input_name: str = "The data") -> int:
    """The option `name`, which is rows or a time, as rows."""
    rows = _rows(name, _checked_length(name, length), rate, input_name)
    assert rows is not None
    return rows


def _rows(name: str, length: Length, rate: float | None, input_name: str) -> int | None:
    if not isinstance(length, str):
        return length
    if rate is None:
        raise ValueError(
            f"{input_name} has no known sampling rate, so --{name} {length} is no number of rows: "
            "train with --rate HZ, or give it in rows."
        )
    found = _DURATION.fullmatch(length)
    assert found is not None
    if not 0.5 < (rows := float(found[1]) * _SECONDS[found[2]] * rate) <= MAX_LENGTH:
        raise ValueError(
            f"--{name} {length} is {rows:,.3g} rows at {rate:,.5g} Hz: make it from 1 to "
            f"{MAX_LENGTH:,} rows."
        )
    return round(rows)


def _checked_length(name: str, length: Length) -> Length:
    if isinstance(length, str):
        if _DURATION.fullmatch(length := length.strip()):
            return length
        length = int(length) if length.isdecimal() else length
    if length is not None and not (isinstance(length, Integral) and 0 < int(length) <= MAX_LENGTH):
        raise ValueError(
            f"--{name} must be a number of rows from 1 to {MAX_LENGTH:,}, or a time such as 2s or "
            f"250ms, not {length!r}."
        )
    return length and int(length)


def checked_options(
    *,
    label: Column = None,
    id: Column = None,
    time: Column = None,
    group: Column = None,
    channels: Channels = None,
    window: Length = None,
    step: Length = None,
    names: str | None = None,
    rate: float | None = None,
    units: str | Sequence[str] | None = None,
    epochs: Any = None,
    offset: Length = None,
) -> Options:
    window, step = _checked_length("window", window), _checked_length("step", step)
    if rate is not None and not (isinstance(rate, Real) and 0 < float(rate) < math.inf):
        raise ValueError(f"--rate must be the samples a second, such as 50, not {rate!r}.")
    units = units.split(",") if isinstance(units, str) else () if units is None else units
    if step and not window:
        raise ValueError("--step is the distance between windows: pass --window too.")
    if (epochs := as_labels(epochs)) and (step or not window):
        raise ValueError("--epochs cuts a window at each marker: pass --window, and no --step.")
    if offset is not None and not epochs:
        raise ValueError("--offset is the distance from a marker to its window: pass --epochs too.")
    if isinstance(channels, str | int | Integral):
        channels = str(channels).split(",")
    chosen = tuple(str(name).strip() for name in (() if channels is None else channels))
    if len(chosen) == 1 and chosen[0].lstrip("-").isdecimal() and int(chosen[0]) < 1:
        raise ValueError(f"--channels must be names or a number from 1 up, not {chosen[0]}.")
    label, id, time, group = (None if c is None else str(c) for c in (label, id, time, group))
    return Options(
        label, id, time, group, chosen, window, step or window, names, rate and float(rate),
        tuple(str(unit or "").strip() for unit in units), epochs, offset,
    )  # fmt: skip
