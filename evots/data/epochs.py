"""Cut a window at each marker of whole recordings, for ordinary classification."""

from dataclasses import replace

import numpy as np

from evots.data.dataset import Dataset, Spans
from evots.data.labels import class_indices
from evots.data.limits import check_values
from evots.data.options import Request
from evots.data.text import listed
from evots.data.track import annotations_of, labels_in
from evots.data.windows import hold_to_the_end


def cut_epochs(whole: Dataset, request: Request, input_name: str) -> Dataset:
    """An epoch starts `offset` samples after a marker, or after the start of a span."""
    if (known := request.layout) is None:
        labels = labels_in(whole, request.options.epochs, "--epochs")
        offset = request.options.offset_rows(whole.rate, input_name)
        known = whole.layout.replace(epochs=tuple(map(str, labels)), offset=offset)
    window, notes = known.window or 0, []
    if whole.annotations is None and request.layout is not None:
        if all(np.shape(one)[-1] == window for one in whole.X):  # They are cut already.
            return replace(whole, spans=None, locators=None)
        raise ValueError(
            f"{input_name} has no markers, and the model judges the {window:,} rows at each: mark "
            "them as in training."
        )
    marks = annotations_of(whole)
    chosen = [one.take(class_indices(one.labels, known.epochs) >= 0) for one in marks]
    if not any(chosen) and not request.needs_labels:
        chosen = [one.take(one.is_marker) for one in marks]
        notes.append(f"No marker is labelled {listed(known.epochs)}, so every marker was taken.")
    n_marks = sum(map(len, chosen))
    check_values(n_marks * window * len(whole.channel_names), input_name)
    X, y, spans, owners = [], [], [], []
    for index, (signal, own) in enumerate(zip(whole.X, chosen, strict=True)):
        starts = own.starts + known.offset
        fits = (starts >= 0) & (starts + window <= signal.shape[-1])
        if fits.any():
            X += [np.atleast_2d(signal)[:, start : start + window] for start in starts[fits]]
            y.append(own.labels[fits])
            spans.append(whole.spans_within(index, starts[fits], starts[fits] + window))
            owners += [index] * int(fits.sum())
    if not X:
        raise ValueError(
            f"{input_name} has no marker labelled {listed(known.epochs)} with room for an epoch of "
            f"{window:,} rows: check the markers, --window and --offset."
        )
    hold_to_the_end(epochs := np.array(X))
    place = f"{abs(known.offset):,} rows {'before' if known.offset < 0 else 'after'}"
    notes.append(
        f"Cut {len(X):,} epochs of {window} rows, each starting "
        f"{place if known.offset else 'at'} its marker."
    )
    if len(X) < n_marks:
        notes.append(f"Left out {n_marks - len(X):,} marker(s) too near an end or a break in time.")
    bare = replace(whole, X=list(whole.X), annotations=None, spans=None, locators=None)
    return replace(
        bare.take(owners), X=epochs[:, 0] if epochs.shape[1] == 1 else epochs, y=np.concatenate(y),
        spans=Spans.joined(spans), notes=(*whole.notes, *notes),
        layout=whole.layout.replace(length=window, epochs=known.epochs, offset=known.offset),
    )  # fmt: skip
