"""The commands that use a saved model: `predict`, `export` and `stream`."""

import sys
from argparse import Namespace
from collections.abc import Iterator

import numpy as np

from evots.cli.inputs import data_for
from evots.cli.output import checked_output, one_line, say, show
from evots.data import Dataset, stream_samples, stream_windows
from evots.data.atomic import write_atomically
from evots.data.options import checked_options
from evots.data.series import unpadded_length
from evots.model import Model, load_model
from evots.model.decisions import Decision

# Below this many samples, counting the cores takes longer than threads could save.
_WORTH_THREADS = 10**6
_GAP_AT_ONCE = 1024


def predict(arguments: Namespace) -> None:
    model = load_model(arguments.model)
    data, _ = data_for(model, arguments.data, scoring=False)
    show(_decisions(model, data, arguments.jobs))


def export(arguments: Namespace) -> None:
    text = load_model(arguments.model).export(arguments.to, arguments.name)
    if arguments.output is None:
        show([text.removesuffix("\n")])
    else:
        write_atomically(checked_output(arguments.output, arguments.to), text)


def stream(arguments: Namespace) -> None:
    model = load_model(arguments.model)
    window = arguments.window or model.layout.window
    if window is None:
        for line in _labels_so_far(model, arguments.step):
            show([line])
        return
    step = arguments.step or (None if arguments.window else model.layout.step)
    step = checked_options(window=window, step=step).step
    layout = model.layout.replace(window=window, step=step)
    has_decided = False
    for windows in stream_windows(sys.stdin.buffer, layout, model.channel_names):
        say(*map(one_line, windows.notes))
        if len(windows):
            show(_decisions(model, windows, jobs=1))
            has_decided = True
    if not has_decided:
        raise ValueError(f"The input ended before a whole window of {window} samples: send more.")


def _decisions(model: Model, data: Dataset, jobs: int) -> list[str]:
    """A label a line. After tabs come a window's span, and the reason if the label is `?`."""
    n_samples = len(data) * np.size(data.X[0])
    decided = model.decide(data, jobs if n_samples > _WORTH_THREADS else 1)
    if data.spans is None:
        return list(map(_line, decided))
    owners = [""] * len(data) if data.ids is None else [f"{owner}: " for owner in data.ids]
    return [_line(one, owners[at] + data.spans.describe(at)) for at, one in enumerate(decided)]


def _line(decision: Decision, *span: str) -> str:
    if decision.reason is None:
        return "\t".join(map(one_line, (decision.label, *span)))
    return "\t".join(map(one_line, ("?", *span, decision.reason)))


def _labels_so_far(model: Model, step: int | None) -> Iterator[str]:
    """The label of each series as it ends and, with a `step`, every so many samples before."""
    if step is None:
        say("Deciding when a series ends. To decide as samples come, pass --window or --step.")
    running, count, pushed, has_samples = model.stream(), 0, 0, False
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
