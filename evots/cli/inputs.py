"""The data that a command's arguments name."""

import sys
from argparse import Namespace
from collections.abc import Iterator

from evots.cli.arguments import READ_OPTIONS
from evots.cli.output import one_line, say
from evots.data import Dataset, stream_windows
from evots.data.layout import Layout
from evots.data.loading import load_recordings, load_unseen, spelled
from evots.data.reading import Paths
from evots.data.series import SeriesSet
from evots.data.sources.progress import showing_progress
from evots.data.track import annotations_of
from evots.experiments.datasets import load_labelled
from evots.experiments.scoring import check_test_labels
from evots.model import Model
from evots.model.inputs import series_for


def training_and_test(arguments: Namespace) -> tuple[Dataset, Dataset | None]:
    """DATA, and `--test` or else DATA's own test set. What was inferred goes to stderr."""
    options = {name: getattr(arguments, name) for name in READ_OPTIONS}
    with showing_progress():
        train, test = load_labelled(arguments.data, arguments.test, **options)
    told = set((test or train).describe_unseen())  # These stand beside the accuracy.
    say(*(one_line(note) for note in train.notes if test or note not in told))
    if test is not None and train.y is not None:
        told |= set(train.notes)
        say(*(f"Test data: {one_line(note)}" for note in test.notes if note not in told))
        say(*map(one_line, check_test_labels(train.y, test)))
    return train, test


def recordings_and_test(arguments: Namespace) -> tuple[Dataset, Dataset | None]:
    """The same as whole recordings."""
    options = {name: getattr(arguments, name) for name in READ_OPTIONS}
    with showing_progress():
        train, test = load_recordings(arguments.data, **options)
        if arguments.test is not None:
            like = train.layout.replace(is_whole=True), train.channel_names
            test = load_unseen(arguments.test, *like, scoring=True)[0]
            annotations_of(test, spelled(arguments.test))
    say(*map(one_line, train.notes))
    if test is None or (test.annotations is None and test.y is None):
        return train, None
    say(*(f"Test data: {one_line(note)}" for note in test.notes if note not in train.notes))
    return train, test


def data_for(model: Model, source: Paths, *, scoring: bool) -> tuple[Dataset, Dataset | None]:
    """The series to apply `model` to and, if those are a dataset's test set, its training set."""
    with showing_progress():
        data, train = load_unseen(source, model.layout, model.channel_names, scoring=scoring)
    say(*map(one_line, data.notes))
    return data, train


def streamed(model: Model, layout: Layout) -> Iterator[tuple[Dataset, SeriesSet | None]]:
    """The windows on stdin as they come, and the same as the model's series. Notes have none."""
    assert layout.window
    definition, slider = model.definition, model.slider(layout.window, layout.step or layout.window)
    for data in stream_windows(sys.stdin.buffer, layout, model.channel_names, definition.runs_on):
        yield data, series_for(definition, layout, data, slider) if len(data) else None
