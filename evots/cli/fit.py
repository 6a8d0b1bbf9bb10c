"""`evots fit`: search, estimate the accuracy honestly, save, and summarise."""

import json
import time
from argparse import Namespace
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from evots.cli.inputs import training_and_test
from evots.cli.output import checked_output, say, show
from evots.cli.summary import LEADING, Score, summary
from evots.data import Dataset, split
from evots.experiments.datasets import HELD_OUT
from evots.experiments.methods import load_packs, make_classifier
from evots.experiments.scoring import accuracy, count_nodes
from evots.model import Model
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
    if arguments.equation is None:
        _search(arguments, output)
    else:
        _score_equation(arguments, output)


def _search(arguments: Namespace, output: Path | None) -> None:
    method = arguments.method or "equations"
    settings = {
        "random_state": arguments.seed,
        "n_jobs": arguments.jobs,
        "time_limit": arguments.time_limit,
        "verbose": True,
    }
    if arguments.checkpoint is not None:
        settings["checkpoint"] = arguments.checkpoint
    settings |= dict(arguments.settings)
    classifier = make_classifier(method, settings, load_packs(arguments.primitives))
    train, test = training_and_test(arguments)

    began, deadline = time.monotonic(), None
    if isinstance(limit := classifier.time_limit, int | float):
        # The limit covers starting up and reading, unless they would leave the search nothing.
        deadline = max(arguments.began + limit, began + limit / 2)
    scores, notes, is_interrupted = {}, [], False
    if test is None:
        try:
            kept, held = map(train.take, split(train, HELD_OUT, arguments.seed))
        except ValueError as error:
            notes.append(f"No estimate of the accuracy on new data. {error}")
        else:
            say(f"No test data, so first fitting without {len(held)} series, to score on them.")
            trial = _trial_of(classifier)
            if is_interrupted := _fit(trial, kept, deadline, _ESTIMATE_TIME):
                classifier, train = trial, kept
            else:
                say(f"Fitting on all {len(train)} series.")
            scores["estimated"] = _score(trial, held)
    if not is_interrupted:
        is_interrupted = _fit(classifier, train, deadline, 1)
    seconds = time.monotonic() - began

    model = classifier.model_
    _save(model, train, output)
    scores = {"train": _score(classifier, train), **scores}
    if test is not None:
        scores["test"] = _score(classifier, test)
    if classifier.stopped_early_:
        cause = "Ctrl-C" if is_interrupted else "The time limit"
        notes.append(f"{cause} ended the search: this is the best model so far.")
    _print(arguments, method, model, train, scores, seconds, notes, classifier.stopped_early_)
    if is_interrupted:
        raise KeyboardInterrupt


def _trial_of(classifier: Any) -> Any:
    settings = classifier.get_params(deep=False)
    if settings.get("checkpoint"):
        settings["checkpoint"] = f"{settings['checkpoint']}.estimate"
    return type(classifier)(**settings)


def _fit(classifier: Any, data: Dataset, deadline: float | None, share: float) -> bool:
    """Fit within `share` of the time left. True if Ctrl-C ended it, but left a model."""
    if deadline is not None:
        classifier.time_limit = max(deadline - time.monotonic(), 0) * share
    try:
        classifier.fit(data.X, data.y, channel_names=data.channel_names)
    except KeyboardInterrupt:
        if not hasattr(classifier, "stopped_early_"):
            raise
        return True
    return False


def _score(classifier: Any, data: Dataset) -> Score:
    score = Score(len(data), accuracy(classifier.model_, data.X, data.y, classifier.n_jobs))
    if hasattr(classifier, "first") and len(classifier.model_.definition.features) > LEADING:
        leading = classifier.first(LEADING).model_
        return replace(score, leading=accuracy(leading, data.X, data.y, classifier.n_jobs))
    return score


def _score_equation(arguments: Namespace, output: Path | None) -> None:
    for option in ("method", "settings", "primitives", "checkpoint"):
        if getattr(arguments, option):
            name = option.replace("settings", "set")
            raise ValueError(f"--equation is scored as it is, with no search: leave out --{name}.")
    train, test = training_and_test(arguments)
    began = time.monotonic()
    model = typed_model(arguments.equation, np.unique(np.asarray(train.y)), train.channel_names)
    scores = {
        name: Score(len(data), accuracy(model, data.X, data.y))
        for name, data in (("train", train), ("test", test))
        if data is not None
    }
    _save(model, train, output)
    _print(arguments, "typed", model, train, scores, time.monotonic() - began, [], False)


def _save(model: Model, train: Dataset, output: Path | None) -> None:
    model.layout = train.layout
    if output is not None:
        model.save(output)


def _print(
    arguments: Namespace, method: str, model: Model, train: Dataset, scores: dict[str, Score],
    seconds: float, notes: list[str], stopped_early: bool,
) -> None:  # fmt: skip
    if not arguments.json:
        show(summary(model, train, scores, seconds, notes, arguments.output))
        return
    say(*notes)
    accuracies = {
        f"{name}_accuracy": scores[name].accuracy if name in scores else None
        for name in ("train", "test", "estimated")
    }
    result = {"method": method, **accuracies, "fit_seconds": seconds, "nodes": count_nodes(model)}
    show([json.dumps(result | {"stopped_early": stopped_early, "model": arguments.output})])
