"""The same six series of three channels, as each of the three table layouts."""

from datetime import datetime, timedelta

import msgspec
import numpy as np
import pandas as pd

from evots.data import read_like
from evots.data.layout import Layout

CHANNELS = ("acc_x", "acc_y", "temp")
X = np.random.default_rng(0).normal(size=(6, 3, 20)).round(4)
Y = ["walk", "walk", "run", "run", "walk", "run"]
START = datetime(2024, 3, 1, 23, 59, 55)
ROWS = np.arange(400)


def wide():
    header = ["id", *(f"{name}_{t}" for name in CHANNELS for t in range(20)), "state"]
    return [header] + [[str(i), *map(str, X[i].ravel()), Y[i]] for i in range(6)]


def long():
    rows = [[f"t{i}", str(t), *map(str, X[i, :, t]), Y[i]] for i in range(6) for t in range(20)]
    return [["trial", "step", *CHANNELS, "state"], *rows]


def recording(spelling="%Y-%m-%d %H:%M:%S.%f"):
    times = [(START + timedelta(seconds=n / 10)).strftime(spelling) for n in range(120)]
    rows = [[time, *row[2:]] for time, row in zip(times, long()[1:], strict=True)]
    return [["time", *CHANNELS, "state"], *rows]


def like(data, source, **keywords):
    layout = msgspec.json.decode(msgspec.json.encode(data.layout), type=Layout)
    return read_like(source, layout, data.channel_names, **keywords)


def two_activities(**columns):
    signal = np.random.default_rng(0).normal(size=len(ROWS))
    return pd.DataFrame({"acc": signal, "label": ROWS // 200, **columns})


def text(rows, separator=",", end="\n"):
    return "".join(separator.join(row) + end for row in rows)


def with_column(rows, name, values):
    return [[*row, str(value)] for row, value in zip(rows, [name, *values], strict=True)]


def _decimal_commas(rows, separator):
    return text(rows, separator).replace(".", ",")


# Ways to save a table that must not change what is read.
SAVED_AS = {
    "clean": text,
    "semicolons": lambda rows: text(rows, ";"),
    "decimal commas": lambda rows: _decimal_commas(rows, ";"),
    "tabs": lambda rows: text(rows, "\t"),
    "tabs and decimal commas": lambda rows: _decimal_commas(rows, "\t"),
    "spaces after commas": lambda rows: text(rows, ", "),
    "quoted": lambda rows: text([[f'"{cell}"' for cell in row] for row in rows]),
    "byte-order mark": lambda rows: "\ufeff" + text(rows),
    "windows": lambda rows: text(rows, end="\r\n"),
    "old mac": lambda rows: text(rows, end="\r"),
    "no last line end": lambda rows: text(rows).rstrip(),
    "trailing separator": lambda rows: text(rows, end=",\n"),
    "empty rows": lambda rows: text([*rows[:3], [], [" "], [""] * len(rows[0]), *rows[3:], []]),
    "comments": lambda rows: text([["# logger v2"], *rows[:3], ["# restart"], *rows[3:]]),
    "title": lambda rows: "Pump test, March\nRate,10\n\n" + text(rows),
    "units": lambda rows: text([rows[0], ["s"] + ["m/s²"] * (len(rows[0]) - 1), *rows[1:]]),
    "shouting": lambda rows: text([[f" {name.upper()} " for name in rows[0]], *rows[1:]]),
    "extra column": lambda rows: text(with_column(rows, "remark", ["fine"] * (len(rows) - 1))),
    "row index": lambda rows: text([[str(n or ""), *row] for n, row in enumerate(rows)]),
}
