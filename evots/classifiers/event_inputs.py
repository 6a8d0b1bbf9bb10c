"""What a detector's `fit` was given, checked once and in one form."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from evots.classifiers.event_examples import FOLDS
from evots.data.dataset import Annotations, Dataset, default_channel_names
from evots.data.frames import values_of
from evots.data.layout import Layout
from evots.data.options import Length, as_labels, as_stated, checked_options, in_rows
from evots.data.reading import is_readable, read_whole
from evots.data.text import quote
from evots.data.track import Track, as_signals, labels_in, with_sample_labels
from evots.gp.checks import as_labels as as_plain
from evots.language.readouts import Label

BACKGROUND = "background"
# A finer step places events better, but every open window takes its share of a budget.
_STEPS_A_WINDOW = 6
# A shorter window is most likely a time whose unit was left out.
_SHORTEST_WINDOW = 4
# A hit's distance from a true event: this share of the window, and at least of the step.
_TOLERANCE, _LEAST_TOLERANCE = 0.15, 0.75


@dataclass(frozen=True, eq=False)
class Given:
    """`labels` start with the background's, and those of `truth` are positions among them."""

    data: Dataset
    track: Track
    truth: Annotations
    labels: tuple[Label, ...]
    tolerance: int
    layout: Layout


def checked(
    X: Any, y: Any, options: Mapping[str, Any], events: Any, window: Length, step: Length,
    tolerance: Length,
) -> Given:  # fmt: skip
    if not (asked := as_labels(events)):
        raise ValueError("Name the labels that mark events, as in --events fall,jump.")
    if not (window := window or (X.layout.window if isinstance(X, Dataset) else None)):
        raise ValueError("Events need a --window, such as 1s: about twice as long as one event.")
    data = _recordings(X, y, options, window)
    rate, known = data.rate, data.layout
    rows = in_rows("window", window, rate)
    if rows < _SHORTEST_WINDOW:
        raise ValueError(
            f"A window of {rows} row(s) cannot show an event in its middle: pass "
            f"{_SHORTEST_WINDOW} rows or more, or a time with its unit, as in --window 2s."
        )
    if step is None and known.window == rows and known.step != known.window:
        step = known.step
    every = -(-rows // _STEPS_A_WINDOW) if step is None else in_rows("step", step, rate)
    room = min(round(max(_TOLERANCE * rows, _LEAST_TOLERANCE * every)), rows // 2)
    room = room if tolerance is None else in_rows("tolerance", tolerance, rate)
    if every > rows:
        raise ValueError("Events would fall between the windows: pass a --step within the window.")
    if not every // 2 <= room <= rows // 2:
        raise ValueError(
            f"--tolerance is {room:,} rows: make it from half the step to half the window, which "
            f"is {every // 2:,} to {rows // 2:,}."
        )
    labels = as_plain(np.array(labels_in(data, asked, "--events"), dtype=object))
    track = Track.of([np.atleast_2d(one) for one in data.X], rows, every)
    truth = track.events(data, labels)
    for label, count in zip(labels, np.bincount(truth.labels)[1:], strict=True):
        if count < FOLDS:
            raise ValueError(
                f"Only {count} event(s) are labelled {quote(str(label))}, and holding some out "
                f"takes {FOLDS}: record more, or leave that label out of --events."
            )
    background = BACKGROUND
    while background in labels:
        background = f"other {background}"
    layout = known.replace(window=rows, step=every, length=rows, rate=rate, is_whole=True)
    return Given(data, track, truth, (background, *labels), room, layout)


def _recordings(X: Any, y: Any, options: Mapping[str, Any], window: Length) -> Dataset:
    if is_readable(X) and y is None:
        return read_whole(X, window=window, **options)
    if unknown := sorted(set(options) - {"rate", "units", "channel_names", "groups"}):
        raise TypeError(f"{unknown[0]} is an option for files: leave it out, or pass a path.")
    names, groups = options.get("channel_names"), options.get("groups")
    if hasattr(X, "columns"):
        names, X = X.columns if names is None else names, values_of(X).T
    if not isinstance(X, Dataset):
        if y is None:
            raise ValueError("A signal needs y: give a label for each sample.")
        X = Dataset(signals := as_signals(X), None, default_channel_names(len(signals[0])))
    X.check_whole()
    if names is not None:
        if len({*map(str, names)}) != len(names) or len(names) != len(X.channel_names):
            raise ValueError(f"channel_names must be {len(X.channel_names)} different name(s).")
        X = replace(X, channel_names=tuple(map(str, names)))
    if groups is not None:
        if np.shape(groups) != (len(X),):
            raise ValueError(f"groups must have one entry for each of {len(X)} recording(s).")
        X = replace(X, groups=np.asarray(groups).astype(str))
    X = X if y is None else replace(X, annotations=with_sample_labels(X, y))
    return as_stated(X, checked_options(rate=options.get("rate"), units=options.get("units")), "X")
