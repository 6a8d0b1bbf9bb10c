"""How a file was read, in a form that a model file can store."""

from typing import Literal

import msgspec

Kind = Literal["series", "wide", "long", "recording"]


class Layout(msgspec.Struct, frozen=True, omit_defaults=True):
    """What each column of the training data meant, so that new data needs no options.

    `kind` is "series" for data without named columns, "wide" for a row per series, "long" for
    a row per sample with a series id, and "recording" for rows that are cut into windows.
    """

    kind: Kind = "series"
    label: str | None = None
    id: str | None = None
    time: str | None = None
    group: str | None = None
    window: int | None = None
    step: int | None = None
