"""What `evots fit` prints: the data, the leading equations and the accuracy, on one screen."""

from dataclasses import asdict, dataclass
from typing import Any, NamedTuple

from evots.data import Dataset
from evots.data.series import as_series
from evots.experiments.class_table import class_table, short_label
from evots.experiments.scoring import Score, caveats, class_counts, count_nodes
from evots.export.prose.text import summary_lines
from evots.language.definition import Definition
from evots.language.pools import signals_read
from evots.model import Model

MOST_LINES = 36
_MOST_SIZES = 9
# However much else there is to say, the model gets this many lines.
_FEWEST_MODEL_LINES = 8
_TITLES = {"train": "Training", "test": "Test", "estimated": "Estimated"}


class Figure(NamedTuple):
    """`words` say what was scored."""

    score: Score
    data: Dataset
    words: str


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
    target: str

    def all_notes(self) -> list[str]:
        judged = self.fair or self.figures["train"]
        return [
            *caveats(judged.score, self.model.definition.readout.labels, judged.data),
            *self.notes,
        ]


def summary(fitted: Fitted) -> list[str]:
    classes = f"{len(fitted.model.classes_)} classes"
    title = f"{_describe(fitted.train)}, {classes}. Fitted in {fitted.seconds:.1f} s."
    tail = [*_accuracies(fitted), ""]
    tail += class_table(class_counts(fitted.train.y), fitted.fair.score if fitted.fair else None)
    tail += ["", *fitted.all_notes(), saving(fitted.saved_as)]
    return around_model(fitted.model, fitted.target, title, tail, "estimate")


def saving(saved_as: str | None) -> str:
    if saved_as is None:
        return "Not saved: pass -o model.json to keep the model."
    return f"Saved as {saved_as}. 'evots export {saved_as}' prints all of it."


def around_model(
    model: Model, target: str, title: str, results: list[str], merit: str
) -> list[str]:
    """The title, as much of the model as there is room for, its cost, and the results.

    `merit` names the figure by which the sizes were judged.
    """
    definition, head = model.definition, [title, ""]
    tail = [f"Cost on {target}: about {model.cost(target).words(target)}", "", *results]
    sizes = _front_table(definition, merit)
    if len(head) + _FEWEST_MODEL_LINES + len(sizes) + len(tail) <= MOST_LINES:
        tail[1:1] = sizes
    room = max(MOST_LINES - len(head) - len(tail), _FEWEST_MODEL_LINES)
    return [*head, *summary_lines(definition, room), *tail]


def as_json(fitted: Fitted) -> dict[str, Any]:
    """What was not measured is None."""
    figures, fair = fitted.figures, fitted.fair
    return {
        "method": fitted.method,
        **{f"{k}_accuracy": figures[k].score.accuracy if k in figures else None for k in _TITLES},
        "balanced_accuracy": fair and fair.score.balanced_accuracy,
        "recall": fair and fair.score.recall,
        "commonest_share": fair and fair.score.commonest_share,
        "unclassified": fair and fair.score.unclassified,
        "split": fair and fair.words,
        "class_counts": class_counts(fitted.train.y),
        **size_and_cost(fitted.model, fitted.target),
        "fit_seconds": fitted.seconds,
        "nodes": count_nodes(fitted.model),
        "stopped_early": fitted.stopped_early,
        "model": fitted.saved_as,
    }


def size_and_cost(model: Model, target: str) -> dict[str, Any]:
    features = model.definition.features
    return {
        "equations": len(signals_read(features)),
        "features": len(features),
        "cost": {"target": target, **asdict(model.cost(target))},
    }


def _accuracies(fitted: Fitted) -> list[str]:
    rows = [
        (f"{_TITLES[name]} accuracy", figure.score.accuracy, figure.words)
        for name, figure in fitted.figures.items()
    ]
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
    kind = "epochs" if data.layout.epochs else "windows" if data.spans else "series"
    return f"{len(data)} {kind} of {length} samples{channels}"


def _front_table(definition: Definition, merit: str) -> list[str]:
    """Some of the models that the fit found, side by side."""
    front = [size for size in definition.front if size.estimated_accuracy is not None]
    if len(front) < 2:
        return []
    own = [size for size in front if size.features == len(definition.features)]
    spread = front[:: -(-len(front) // (_MOST_SIZES - 1))][: _MOST_SIZES - 2]
    shown = sorted({*spread, *own, front[-1]}, key=lambda size: size.features)
    rows = {
        "equations": [f"{size.equations}{'*' if size in own else ' '}" for size in shown],
        "features": [f"{size.features} " for size in shown],
        merit: [f"{size.estimated_accuracy:.1%} " for size in shown],
    }
    lines = [
        f"  {name:<9}{''.join(f'{cell:>8}' for cell in row)}".rstrip() for name, row in rows.items()
    ]
    return [
        "",
        "Sizes found, as the search judged them. * is this one; --set n_equations=N limits it.",
        *lines,
    ]
