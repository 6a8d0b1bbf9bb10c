"""What `evots fit` prints: the data, the leading equations and the accuracy, on one screen."""

from dataclasses import dataclass, replace

from evots.data import Dataset
from evots.data.series import as_series
from evots.export.text import summary_lines
from evots.language.definition import Definition
from evots.language.readouts import Linear
from evots.language.system import needed_for
from evots.model import Model

MOST_LINES = 36
LEADING = 8

_TITLES = {
    "train": ("Training accuracy", "on the {} series that chose the model"),
    "test": ("Test accuracy", "on {} series"),
    "estimated": ("Estimated accuracy", "on {} series held out of a separate fit"),
}


@dataclass(frozen=True)
class Score:
    """The accuracy on `count` series, and that of the first `LEADING` equations alone."""

    count: int
    accuracy: float
    leading: float | None = None


def summary(
    model: Model, train: Dataset, scores: dict[str, Score], seconds: float, notes: list[str],
    saved_as: str | None,
) -> list[str]:  # fmt: skip
    definition = model.definition
    shown, total = _leading_part(definition), len(definition.features)
    head = [f"{_describe(train)}, {len(definition.labels)} classes. Fitted in {seconds:.1f} s.", ""]
    tail = [""]
    if shown is not definition:
        tail += [f"These are the first {LEADING} of {total} equations.", ""]
    for name, score in scores.items():
        title, about = _TITLES[name]
        alone = "" if score.leading is None else f"; the first {LEADING} alone {score.leading:.1%}"
        tail.append(f"{title:<18} {score.accuracy:6.1%}  {about.format(score.count)}{alone}")
    tail += notes
    if saved_as is None:
        tail.append("Not saved: pass -o model.json to keep the model.")
    else:
        tail.append(f"Saved as {saved_as}. 'evots export {saved_as}' prints all of it.")
    return [*head, *summary_lines(shown, MOST_LINES - len(head) - len(tail)), *tail]


def _describe(data: Dataset) -> str:
    series = as_series(data.X)
    shortest, longest = series.lengths.min(), series.lengths.max()
    length = f"{shortest}" if shortest == longest else f"{shortest} to {longest}"
    channels = f" on {series.n_channels} channels" if series.n_channels > 1 else ""
    return f"{len(data)} {'windows' if data.spans else 'series'} of {length} samples{channels}"


def _leading_part(definition: Definition) -> Definition:
    """The first equations, with the weights that they have in the whole model."""
    readout, features = definition.readout, definition.features[:LEADING]
    if not isinstance(readout, Linear) or len(definition.features) <= LEADING:
        return definition
    weights = tuple(row[:LEADING] for row in readout.weights)
    return replace(
        definition,
        equations=tuple(needed_for(definition.equations, (f.signal for f in features))),
        features=features,
        readout=Linear(readout.centres[:LEADING], readout.gains[:LEADING], weights, readout.biases),
    )
