"""How a file was read, in a form that a model file can store."""

from typing import Annotated, Any, Literal

import msgspec

Kind = Literal["series", "wide", "long", "recording"]
Count = Annotated[int, msgspec.Meta(gt=0)]


class Layout(msgspec.Struct, frozen=True, omit_defaults=True):
    """What each column of the training data meant, so that new data needs no options.

    `kind` is "series" for whole series without column names, "wide" for a row per series, "long"
    for a row per sample with a series id, and "recording" for rows that are cut into windows.
    """

    kind: Kind = "series"
    label: str | None = None
    id: str | None = None
    time: str | None = None
    group: str | None = None
    window: Count | None = None
    step: Count | None = None
    # The columns that held samples. A table without a header numbers its columns from 1.
    columns: tuple[str, ...] = ()
    # The number of columns, for a table without a header.
    width: Count | None = None
    # Samples in the longest series.
    length: Count | None = None
    # The mean time a sample, and the longest between rows that is no gap, in the column's unit.
    interval: float | None = None
    max_interval: float | None = None
    text_labels: bool = False
    # Samples a second, where that is known.
    rate: float | None = None
    # Whether the time column only numbers the samples.
    counts_steps: bool = False
    # A text for each channel, if any has a unit.
    units: tuple[str, ...] = ()
    # Whether each file was a recording, and whether empty lines parted it into several.
    by_file: bool = False
    captures: bool = False
    # The rows in a capture, if most had exactly as many.
    capture_rows: Count | None = None
    # The pattern of the files' paths; and the classes, if the paths gave them without a pattern.
    names: str | None = None
    path_labels: tuple[str, ...] = ()
    # Whether recordings stay whole, for a model that finds events in them.
    is_whole: bool = False
    # The labels of the markers at which windows are cut, and the samples from one to its window.
    epochs: tuple[str, ...] = ()
    offset: Annotated[int, msgspec.Meta(ge=-(2**31), le=2**31)] = 0

    @property
    def is_trained(self) -> bool:
        """Whether this describes data that was read, rather than only the windows to cut."""
        return self.length is not None or self.kind != "series" or self.rate is not None

    @property
    def has_overlap(self) -> bool:
        """Whether windows slide along a recording, each over part of the one before."""
        return bool(self.window and self.step and self.step < self.window and not self.epochs)

    def replace(self, **changes: Any) -> "Layout":
        return msgspec.structs.replace(self, **changes)
