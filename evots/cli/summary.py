"""What `evots fit` prints: the data, the leading equations and the accuracy, on one screen."""

from dataclasses import dataclass, replace
from typing import Any, NamedTuple

from evots.data import Dataset
from evots.data.series import as_series
from evots.experiments.class_table import class_table, short_label
from evots.experiments.scoring import Score, caveats, class_counts, count_nodes
from evots.export.prose.text import summary_lines
from evots.language.definition import Definition
from evots.language.pools import signals_read
from evots.language.readouts import Linear
from evots.language.system import needed_for
from evots.model import Model

MOST_LINES = 36
LEADING = 8
# However much else there is to say, the model gets this many lines.
_FEWEST_MODEL_LINES = 8
_TITLES = {"train": "Training", "test": "Test", "estimated": "Estimated"}


class Figure(NamedTuple):
    """`words` say what was scored. `leading` is the accuracy of the first equations alone."""

    score: Score
    data: Dataset
    words: str
    leading: float | None = None


@dataclass(frozen=True)
class Fitted:
    """`figures` are by the keys of `_TITLES`; `fair` is the one on data that chose nothing."""

    method: str
    model: Model
    train: Dataset
    figures: dict[str, Figure]
    fair: Figure | None
    seconds: float
    notes: list[str]
    stopped_early: bool
    saved_as: str | None

    def all_notes(self) -> list[str]:
        judged = self.fair or self.figures["train"]
        return [
            *caveats(judged.score, self.model.definition.readout.labels, judged.data),
            *self.notes,
        ]


def summary(fitted: Fitted) -> list[str]:
    definition, saved_as = fitted.model.definition, fitted.saved_as
    shown, total = _leading_part(definition), len(definition.features)
    classes = f"{len(definition.readout.labels)} classes"
    head = [f"{_describe(fitted.train)}, {classes}. Fitted in {fitted.seconds:.1f} s.", ""]
    tail = [f"These are the first {LEADING} of {total} equations."] * (shown is not definition)
    tail += ["", *_accuracies(fitted), ""]
    tail += class_table(class_counts(fitted.train.y), fitted.fair.score if fitted.fair else None)
    tail += ["", *fitted.all_notes()]
    if saved_as is None:
        tail.append("Not saved: pass -o model.json to keep the model.")
    else:
        tail.append(f"Saved as {saved_as}. 'evots export {saved_as}' prints all of it.")
    room = max(MOST_LINES - len(head) - len(tail), _FEWEST_MODEL_LINES)
    return [*head, *summary_lines(shown, room), *tail]


def as_json(fitted: Fitted) -> dict[str, Any]:
    """What was not measured is None."""
    figures, fair, features = fitted.figures, fitted.fair, fitted.model.definition.features
    return {
        "method": fitted.method,
        **{f"{k}_accuracy": figures[k].score.accuracy if k in figures else None for k in _TITLES},
        "balanced_accuracy": fair and fair.score.balanced_accuracy,
        "recall": fair and fair.score.recall,
        "commonest_share": fair and fair.score.commonest_share,
        "unclassified": fair and fair.score.unclassified,
        "split": fair and fair.words,
        "class_counts": class_counts(fitted.train.y),
        "equations": len(signals_read(features)),
        "features": len(features),
        "fit_seconds": fitted.seconds,
        "nodes": count_nodes(fitted.model),
        "stopped_early": fitted.stopped_early,
        "model": fitted.saved_as,
    }


def _accuracies(fitted: Fitted) -> list[str]:
    rows = []
    for name, (score, _, words, leading) in fitted.figures.items():
        alone = "" if leading is None else f"; the first {LEADING} alone {leading:.1%}"
        rows.append((f"{_TITLES[name]} accuracy", score.accuracy, words + alone))
    score = (fitted.fair or fitted.figures["train"]).score
    if fitted.fair:
        rows.append(("Balanced accuracy", score.balanced_accuracy, "the mean of the recalls below"))
    guess = f"by always guessing the commonest class, {short_label(score.commonest)}"
    rows.append(("Baseline", score.commonest_share, guess))
    return [f"{title:<18} {share:6.1%}  {words}" for title, share, words in rows]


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
        equations=tuple(needed_for(definition.equations, signals_read(features))),
        features=features,
        readout=replace(
            readout,
            centres=readout.centres[:LEADING],
            gains=readout.gains[:LEADING],
            weights=weights,
        ),
    )
