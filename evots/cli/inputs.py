"""The data that a command's arguments name."""

from argparse import Namespace
from pathlib import Path

from evots.cli.arguments import TABLE_OPTIONS
from evots.cli.output import one_line, say
from evots.data import Dataset, load_data, read_like
from evots.experiments.scoring import check_test_labels, load_labelled
from evots.model import Model


def training_and_test(arguments: Namespace) -> tuple[Dataset, Dataset | None]:
    """DATA, and `--test` or else DATA's own test set. What was inferred goes to stderr."""
    options = {name: getattr(arguments, name) for name in TABLE_OPTIONS}
    train, test = load_labelled(arguments.data, arguments.test, **options)
    say(*map(one_line, train.notes))
    if test is not None and train.y is not None:
        say(*map(one_line, check_test_labels(train.y, test)))
    return train, test


def data_for(model: Model, source: str, *, scoring: bool) -> Dataset:
    """A file read as the model's training data was, or a dataset's test set if it has one."""
    path = Path(source).expanduser()
    if path.exists() and not path.is_dir() and path.suffix.lower() != ".zip":
        return read_like(path, model.layout, model.channel_names, scoring=scoring)
    test = load_data(source)[1]
    if test is None:
        return read_like(path, model.layout, model.channel_names, scoring=scoring)
    say(f"Using the test set of {source}.")
    return test
