"""Edge Impulse's exports: a recording in JSON, and the labels and the split in `info.labels`."""

from typing import Annotated, TypeVar

import msgspec
import numpy as np

from evots.data.formats.recording import Recording, unreadable
from evots.data.sources.files import File

T = TypeVar("T")


class _Sensor(msgspec.Struct):
    name: str
    units: str = ""


class _Payload(msgspec.Struct):
    interval_ms: Annotated[float, msgspec.Meta(gt=0)]
    sensors: list[_Sensor]
    values: list[list[float | None] | float | None]


class _Sample(msgspec.Struct):
    payload: _Payload


class Stretch(msgspec.Struct, rename="camel"):
    """It includes the sample at `end_index`."""

    label: str
    start_index: int
    end_index: int


class Label(msgspec.Struct):
    label: str | None = None
    labels: list[Stretch] = []


class Listed(msgspec.Struct):
    path: str
    category: str = ""
    label: Label = msgspec.field(default_factory=Label)


class _Listing(msgspec.Struct):
    files: list[Listed]


def read_json(file: File) -> Recording:
    payload = _decoded(file, _Sample).payload
    try:
        rows = np.array(payload.values, np.float64).reshape(
            len(payload.values), len(payload.sensors)
        )
    except ValueError:
        raise ValueError(
            f"{file.input_name}: not every row of values has one for each of its "
            f"{len(payload.sensors)} sensor(s): correct the file, or remove it."
        ) from None
    channels = tuple(sensor.name for sensor in payload.sensors)
    units = tuple("" if sensor.units == "N/A" else sensor.units for sensor in payload.sensors)
    return Recording(rows.T, float(f"{1000 / payload.interval_ms:.6g}"), channels, units)


def read_listing(file: File) -> list[Listed]:
    return _decoded(file, _Listing).files


def _decoded(file: File, kind: type[T]) -> T:
    try:
        return msgspec.json.decode(file.data[:].removeprefix(b"\xef\xbb\xbf"), type=kind)
    except (ValueError, RecursionError) as error:
        raise unreadable(file.input_name, "as Edge Impulse's JSON", error) from None
