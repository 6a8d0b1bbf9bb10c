"""The commands that run a saved model: `predict` and `stream`."""

import sys
from argparse import Namespace
from collections import Counter
from collections.abc import Iterator
from typing import Any

import numpy as np

from evots.cli.inputs import data_for, streamed
from evots.cli.output import one_line, say, show
from evots.cli.spotting import predict_events, stream_events
from evots.data import Dataset, stream_samples
from evots.data.options import checked_options
from evots.data.series import unpadded_length
from evots.model import Model, load_model
from evots.model.decisions import Decision
from evots.model.stream import Stream

# Below this many samples, counting the cores takes longer than threads could save.
_WORTH_THREADS = 10**6
_GAP_AT_ONCE = 1024


def predict(arguments: Namespace) -> None:
    model = load_model(arguments.model)
    data, _ = data_for(model, arguments.data, scoring=False)
    if model.definition.events:
        predict_events(model, data, arguments.jobs, arguments.explain)
    else:
        show(_decisions(model, data, arguments.jobs, arguments.explain))


def stream(arguments: Namespace) -> None:
    model = load_model(arguments.model)
    if model.definition.events:
        if arguments.window or arguments.step:
            raise ValueError("An event model keeps its own window and step: leave them out.")
        stream_events(model)
        return
    if model.layout.epochs and not arguments.window:
        raise ValueError(
            "The model judges the window at each marker, and a stream's labels are not read: use "
            f"predict, or send one epoch after another with --window {model.layout.window}."
        )
    window, rate = arguments.window or model.layout.window, model.definition.rate
    if window is None:
        every = checked_options(window=1, step=arguments.step).windows(rate, "The model").step
        for line in _labels_so_far(model, arguments.step and every):
            show([line])
        return
    step = arguments.step or (None if arguments.window else model.layout.step)
    rows = checked_options(window=window, step=step).windows(rate, "The model")
    layout, window = model.layout.replace(window=rows.window, step=rows.step), rows.window
    has_decided = False
    for windows, series in streamed(model, layout):
        say(*map(one_line, windows.notes))
        if series:
            show(_lines(model.decide(series), windows))
            has_decided = True
    if not has_decided:
        raise ValueError(f"The input ended before a whole window of {window} samples: send more.")


def _decisions(model: Model, data: Dataset, jobs: int, explain: bool = False) -> list[str]:
    """A label a line. After tabs come the file or the span, and the reason if the label is `?`."""
    jobs = jobs if len(data) * np.size(data.X[0]) > _WORTH_THREADS else 1
    if explain:
        found = zip(model.explain(data, n_jobs=jobs), _places(data), strict=True)
        return [_line(one.decision, *place, *one.clauses()) for one, place in found]
    return _lines(model.decide(data, jobs), data)


def _lines(decided: list[Decision], data: Dataset) -> list[str]:
    return [_line(one, *place) for one, place in zip(decided, _places(data), strict=True)]


def _places(data: Dataset) -> Iterator[list[str]]:
    """Each series' file; and which of its series that is, or a window's id and span."""
    files: list[Any] = [None] * len(data) if data.files is None else data.files.tolist()
    counts, seen = Counter(files), Counter[str]()
    for at, file in enumerate(files):
        owner = [] if data.ids is None or not data.layout.id else [f"{data.ids[at]}"]
        if data.spans is not None:
            yield [": ".join([*[file] * bool(file), *owner, data.spans.describe(at)])]
        elif file and counts[file] > 1:
            seen[file] += 1
            yield [f"{file}: {owner[0] if owner else f'series {seen[file]}'}"]
        else:
            yield [file] * bool(file)


def _line(decision: Decision, *span: str) -> str:
    if decision.reason is None:
        return "\t".join(map(one_line, (decision.label, *span)))
    return "\t".join(map(one_line, ("?", *span, decision.reason)))


def _labels_so_far(model: Model, step: int | None) -> Iterator[str]:
    """The label of each series as it ends and, with a `step`, every so many samples before."""
    if step is None:
        say("Deciding when a series ends. To decide as samples come, pass --window or --step.")
    running, count, pushed, has_samples = model.stream(), 0, 0, False
    assert isinstance(running, Stream)
    needed = model.definition.shortest_series()
    gap = np.full((len(model.channel_names), _GAP_AT_ONCE), np.nan)

    def last_decision() -> Iterator[str]:
        if count and (step is None or count % step or pushed < needed):
            yield _line(running.decide())

    for chunk in stream_samples(sys.stdin.buffer, model.layout, model.channel_names):
        say(*map(one_line, chunk.notes))
        if chunk.restarts:
            yield from last_decision()
            running.reset()
            count = pushed = 0
        samples, has_samples = chunk.samples, True
        while samples.size:
            taken = samples if step is None else samples[:, : step - count % step]
            # Missing samples are padding, as in `predict`, until a later one makes them a gap.
            if length := unpadded_length(taken):
                for begin in range(pushed, count, _GAP_AT_ONCE):
                    running.push(gap[:, : count - begin])
                running.push(taken[:, :length])
                pushed = count + length
            samples, count = samples[:, taken.shape[1] :], count + taken.shape[1]
            if step is not None and count % step == 0 and pushed >= needed:
                yield _line(running.decide())
    if not has_samples:
        raise ValueError("The input is empty: send a line of numbers for each sample on stdin.")
    yield from last_decision()
