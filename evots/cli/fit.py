"""`evots fit`: search, estimate the accuracy honestly, save, and summarise."""

import json
import time
from argparse import Namespace
from pathlib import Path
from typing import Any

import numpy as np

from evots.cli.inputs import training_and_test
from evots.cli.output import checked_output, one_line, say, show
from evots.cli.searching import deadline_of, fit_until, notes_on_stopping
from evots.cli.summary import Figure, Fitted, as_json, summary
from evots.data import Dataset
from evots.data.atomic import is_stream
from evots.data.splitting import hold_out
from evots.experiments.datasets import HELD_OUT
from evots.experiments.methods import equal_weights, make_classifier
from evots.experiments.packs import load_packs
from evots.experiments.release_0_1 import counted_hits, split_of_checkpoint
from evots.experiments.scoring import describe_test, score
from evots.gp.pooled.budget import RESOURCES, Budget
from evots.language.settling import running_on
from evots.model import Model
from evots.model.guarding import guarded
from evots.model.inputs import series_for
from evots.model.typed import typed_model

# The estimate's share of a time limit: less than half, as it fits on fewer series.
_ESTIMATE_TIME = 0.4


def fit(arguments: Namespace) -> None:
    output, checkpoint = (
        None if name is None else checked_output(name, kind)
        for name, kind in ((arguments.output, "model"), (arguments.checkpoint, "checkpoint"))
    )
    if output and checkpoint and output.resolve() == checkpoint.resolve():
        raise ValueError("--checkpoint and -o are the same file: give each its own.")
    settings = _settings(arguments)
    target = Budget.of(settings.get("budget") or {"target": arguments.target}).target
    if arguments.events is not None:
        from evots.cli.events import fit_events

        fit_events(arguments, settings, target, output)
    elif arguments.false_alarms is not None or arguments.tolerance is not None:
        raise ValueError("--false-alarms and --tolerance are for a detector: pass --events too.")
    elif arguments.equation is None:
        _search(arguments, settings, target, output)
    else:
        _score_equation(arguments, target, output)


def _settings(arguments: Namespace) -> dict[str, Any]:
    settings = {
        "random_state": arguments.seed,
        "n_jobs": arguments.jobs,
        "time_limit": arguments.time_limit,
        "verbose": True,
    }
    if arguments.checkpoint is not None:
        settings["checkpoint"] = arguments.checkpoint
    # For the other methods, a target alone only says which cost to show.
    method = arguments.method or "equations"
    limits = {name: limit for name in RESOURCES if (limit := getattr(arguments, name)) is not None}
    if limits and method != "equations":
        raise ValueError(f"A budget steers the default method only: leave out --method {method}.")
    if limits or (arguments.target and method == "equations"):
        if "budget" in dict(arguments.settings):
            raise ValueError("The budget is given twice: leave out --set budget.")
        settings["budget"] = {"target": arguments.target, **limits}
    return settings | dict(arguments.settings)


def _search(
    arguments: Namespace, settings: dict[str, Any], target: str, output: Path | None
) -> None:
    method = arguments.method or "equations"
    classifier = make_classifier(method, settings, load_packs(arguments.primitives))
    train, test = training_and_test(arguments)
    weights, weighed = equal_weights(method, settings, train.y)
    trial_checkpoint = _beside(settings.get("checkpoint"))
    if weights and any(map(counted_hits, (settings.get("checkpoint"), trial_checkpoint))):
        weights, weighed = {}, "The classes are not weighed equally, as the checkpoint's were not."
    classifier.set_params(**weights)

    began, deadline = time.monotonic(), deadline_of(classifier, arguments.began)
    figures, notes, is_interrupted = {}, [weighed] * bool(weighed), False
    if test is None:
        try:
            parts = hold_out(train, HELD_OUT, arguments.seed)
        except ValueError as error:
            notes.append(f"No estimate of the accuracy on new data. {error}")
        else:
            parts = split_of_checkpoint(trial_checkpoint, train, arguments.seed) or parts
            kept, held = train.take(parts.fit), train.take(parts.held)
            say(f"No test data, so first fitting without {len(held)} series, to score on them.")
            trial = _trial_of(classifier, trial_checkpoint)
            if is_interrupted := fit_until(trial, kept, deadline, _ESTIMATE_TIME):
                classifier, train = trial, kept
            else:
                say(f"Fitting on all {len(train)} series.")
            figures["estimated"] = _figure(trial, held, parts.words)
    if not is_interrupted:
        is_interrupted = fit_until(classifier, train, deadline)
    seconds = time.monotonic() - began

    model, is_cut = classifier.model_, classifier.stopped_early_
    if output is not None:
        model.save(output)
    chose = f"on the {len(train)} series that chose the model"
    figures = {"train": _figure(classifier, train, chose), **figures}
    if test is not None:
        figures["test"] = _figure(classifier, test, describe_test(train, test))
    notes += notes_on_stopping(classifier, is_interrupted)
    fair = figures.get("test") or figures.get("estimated")
    fitted = Fitted(
        method, model, train, figures, fair, seconds, notes, is_cut, arguments.output, target
    )
    _print(fitted, arguments.json)
    if is_interrupted:
        raise KeyboardInterrupt


def _beside(checkpoint: Any) -> str | None:
    """The estimate's own checkpoint. A device, such as /dev/null, has none beside it."""
    is_file = isinstance(checkpoint, str) and not is_stream(Path(checkpoint).expanduser())
    return f"{checkpoint}.estimate" if is_file else None


def _trial_of(classifier: Any, checkpoint: str | None) -> Any:
    settings = classifier.get_params(deep=False)
    if "checkpoint" in settings:
        settings["checkpoint"] = checkpoint
    return type(classifier)(**settings)


def _figure(classifier: Any, data: Dataset, words: str) -> Figure:
    return Figure(score(classifier.model_, data, classifier.n_jobs), data, words)


def _score_equation(arguments: Namespace, target: str, output: Path | None) -> None:
    for option in ("method", "settings", "checkpoint", *RESOURCES):
        if getattr(arguments, option):
            name = option.replace("settings", "set")
            raise ValueError(f"--equation is scored as it is, with no search: leave out --{name}.")
    primitives = load_packs(arguments.primitives)
    train, test = training_and_test(arguments)
    began = time.monotonic()
    classes, y = np.unique(np.asarray(train.y), return_inverse=True)
    typed = typed_model(
        arguments.equation, classes, train.channel_names, primitives=primitives, rate=train.rate,
        units=train.units,
    ).definition  # fmt: skip
    model = Model(guarded(typed, series_for(typed, train.layout, train), y), train.layout)
    model = Model(running_on(model.definition, train.layout.has_overlap), train.layout)
    fair = Figure(score(model, train), train, f"on the {len(train)} series given")
    figures = {"train": fair}
    if test is not None:
        figures["test"] = fair = Figure(score(model, test), test, describe_test(train, test))
    if output is not None:
        model.save(output)
    seconds = time.monotonic() - began
    fitted = Fitted(
        "typed", model, train, figures, fair, seconds, [], False, arguments.output, target
    )
    _print(fitted, arguments.json)


def _print(fitted: Fitted, is_json: bool) -> None:
    notes, scored = fitted.all_notes(), (fitted.fair or fitted.figures["train"]).data
    # Many labels' unseen stretches are summed up in one note, so their details go to stderr.
    say(*(one_line(note) for note in scored.describe_unseen() if note not in notes))
    if is_json:
        say(*notes)
    show([json.dumps(as_json(fitted))] if is_json else summary(fitted))
