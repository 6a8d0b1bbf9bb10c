"""`evots fit --events`: fit a detector, score it, save it, and summarise."""

import json
import time
from argparse import Namespace
from dataclasses import asdict
from pathlib import Path
from typing import Any

from evots.classifiers.events import EventDetector
from evots.cli.inputs import recordings_and_test
from evots.cli.output import one_line, say, show
from evots.cli.searching import deadline_of, fit_until, notes_on_stopping
from evots.cli.summary import around_model, saving, size_and_cost
from evots.data import Dataset
from evots.experiments.class_table import aligned, short_label
from evots.experiments.packs import load_packs
from evots.experiments.spelling import suggestion
from evots.export.prose.wording import duration
from evots.model import Model
from evots.model.event_scores import EventScore

_FIGURES = ("recall", "precision", "f1", "false_alarms_per_hour")


def fit_events(
    arguments: Namespace, settings: dict[str, Any], target: str, output: Path | None
) -> None:
    detector = _detector(arguments, settings)
    train, test = recordings_and_test(arguments)
    began = time.monotonic()
    is_interrupted = fit_until(detector, train, deadline_of(detector, arguments.began))
    seconds, model, notes = time.monotonic() - began, detector.model_, list(detector.notes_)
    if output is not None:
        model.save(output)
    notes += notes_on_stopping(detector, is_interrupted)
    scores = {
        "Training": (model.score_events(train, n_jobs=detector.n_jobs), "that chose the model")
    }
    if detector.estimate_:
        scores["Estimated"] = detector.estimate_, f"of {detector.held_out_}"
    if test is not None:
        scores["Test"] = model.score_events(test, n_jobs=detector.n_jobs), "of test recordings"
    if arguments.json:
        say(*notes)
        facts = {"fit_seconds": seconds, "stopped_early": detector.stopped_early_}
        show([json.dumps(_as_json(model, scores, target) | facts | {"model": arguments.output})])
    else:
        head = f"{_describe(train, scores['Training'][0])}. Fitted in {seconds:.1f} s."
        tail = [*_figures(model, scores), "", *notes, saving(arguments.output)]
        merit = "recall" if detector.false_alarms else "F1"
        show(around_model(model, target, head, tail, merit))
    if is_interrupted:
        raise KeyboardInterrupt


def _detector(arguments: Namespace, settings: dict[str, Any]) -> EventDetector:
    for option in ("equation", "checkpoint", "epochs", "offset"):
        if getattr(arguments, option) is not None:
            raise ValueError(f"--events fits a detector of its own: leave out --{option}.")
    if arguments.method not in (None, "equations"):
        raise ValueError(
            f"--events uses the default method: leave out --method {arguments.method}."
        )
    if arguments.window is None:
        raise ValueError("--events needs a --window, such as 1s: about twice as long as one event.")
    known = sorted(EventDetector().get_params().keys() - {"primitives"})
    if name := min(settings.keys() - known, default=None):
        raise ValueError(f"A detector has no setting {name!r}: {suggestion(name, known)}")
    names = ("events", "window", "step", "tolerance", "false_alarms")
    given = {name: getattr(arguments, name) for name in names}
    return EventDetector(**(given | settings), primitives=load_packs(arguments.primitives) or None)


def _as_json(
    model: Model, scores: dict[str, tuple[EventScore, str]], target: str
) -> dict[str, Any]:
    """`events` has the fairest of the figures. What was not measured is None."""

    def figures(score: EventScore) -> dict[str, Any]:
        counts = {name: getattr(score, name).total() for name in ("true", "found", "false")}
        return {name: getattr(score, name) for name in _FIGURES} | counts

    definition, (fair, words) = model.definition, list(scores.values())[-1]
    assert definition.events
    by_class = {str(label): figures(fair.of(label)) for label in definition.readout.labels[1:]}
    rule = {"window": model.layout.window, "step": model.layout.step, "delay": model.delay}
    rule |= asdict(definition.events)
    keys = {"Training": "train_f1", "Estimated": "estimated_f1", "Test": "test_f1"}
    return {
        "method": "equations",
        "events": {**figures(fair), "hours": fair.hours, "classes": by_class, **rule},
        **{key: scores[title][0].f1 if title in scores else None for title, key in keys.items()},
        "split": _on(fair, words),
        **size_and_cost(model, target),
    }


def _describe(train: Dataset, score: EventScore) -> str:
    count, kinds = len(train.channel_names), len(score.true)
    channels = f" on {count} channels" * (count > 1)
    events = f"{score.true.total():,} events" + f" of {kinds} classes" * (kinds > 1)
    return f"{len(train):,} recording{'s' * (len(train) > 1)}{channels}, with {events}"


def _on(score: EventScore, words: str) -> str:
    if score.hours is None:
        return f"on the samples {words}"
    length = f"{score.hours:.3g} h" if score.hours >= 1 else f"{score.hours * 60:.3g} min"
    return f"on {length} {words}"


def _figures(model: Model, scores: dict[str, tuple[EventScore, str]]) -> list[str]:
    """A row for each kind of data, and for each class in the fairest."""

    def row(title: str, score: EventScore) -> list[str]:
        shares = ("-" if one is None else f"{one:.1%}" for one in (score.recall, score.precision))
        hourly = score.false_alarms_per_hour
        return [
            title, f"{score.found.total():,} of {score.true.total():,}", *shares,
            "-" if score.f1 is None else f"{score.f1:.3f}", f"{score.false.total():,}",
            "-" if hourly is None else f"{hourly:,.1f}",
        ]  # fmt: skip

    rule, labels = model.definition.events, model.definition.readout.labels[1:]
    assert rule
    rows = [["", "found", "recall", "precision", "F1", "false", "an hour"]]
    rows += [row(title, score) for title, (score, _) in scores.items()]
    fair = list(scores.values())[-1][0]
    rows += [row(f"  {short_label(k)}", fair.of(k)) for k in labels if len(labels) > 1]
    words = ["", *(_on(*one) for one in scores.values()), *[""] * len(labels)]
    lengths = model.layout.window, model.layout.step, model.delay, rule.tolerance
    window, step, delay, room = (duration(length or 0, model.rate) for length in lengths)
    return [
        f"A window of {window} is judged every {step}.",
        f"Each event is reported {delay} after its time. A hit is within {room} of a true one.",
        "",
        *(
            one_line(f"{line}  {said}".rstrip())
            for line, said in zip(aligned(rows), words, strict=False)
        ),
    ]
