"""A part of a folder whose files are in formats made for recordings."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack
from dataclasses import replace
from itertools import accumulate, pairwise
from typing import Any

import numpy as np
import pyarrow as pa

from evots.data.arranging import arrange
from evots.data.dataset import (
    Annotations,
    Dataset,
    Floats,
    channel_order,
    check_channels,
    default_channel_names,
    public_form,
)
from evots.data.folders.labelling import Coded, Part, painted, series_of_spans, typed_alike
from evots.data.folders.members import Member
from evots.data.formats.arrays import read_mat, read_numpy
from evots.data.formats.edf import read_edf
from evots.data.formats.edge_impulse import read_json
from evots.data.formats.physionet import read_wfdb
from evots.data.formats.recording import Recording, among
from evots.data.formats.span_table import Timing
from evots.data.layout import Layout
from evots.data.limits import check_values
from evots.data.rates import check_same_rate, check_same_units, differ
from evots.data.sources.progress import counted
from evots.data.tables.arrow import as_arrow
from evots.data.tables.pieces import Pieces
from evots.data.tables.roles import Roles
from evots.data.tables.table import Table
from evots.data.text import listed


def read_recordings(part: Part) -> Dataset:
    request, options = part.request, part.request.options
    for name in ("label", "id", "time", "group"):
        if getattr(options, name) not in (None, "none"):
            raise ValueError(
                f"{part.files[0]} has no columns: leave out --{name}. --names takes the label, "
                "the group and the id from a path."
            )
    recordings = list(_alike(part))
    first, lengths = recordings[0], [one.samples.shape[1] for one in recordings]
    rate = next((one.rate for one in recordings if one.rate), None)
    units = next((one.units for one in recordings if any(one.units)), ())
    signal = np.concatenate([one.samples for one in recordings], axis=1, dtype=np.float64)
    bounds = np.cumsum([0, *lengths])
    pieces = Pieces(part.files, bounds, bounds)
    if (infinite := np.isinf(signal)).any():
        file = part.files[pieces.file_numbers(infinite.any(axis=0).argmax())]
        raise ValueError(f"{file}: a sample is infinite: write a number, or NaN for a gap.")
    known = request.layout or options.windows(rate, part.input_name)
    annotations = _annotations(part, recordings, options.rate or rate or known.rate)
    labels, by_spans = _labels(part, annotations)
    channels = first.channel_names
    del recordings, first
    if known.window and not request.keeps_whole:
        if by_spans:
            labels = painted([one.take(~one.is_marker) for one in annotations], lengths)[1]
        elif labels is not None:
            labels = np.repeat(labels[0], lengths), labels[1]
        dataset = _windows(part, signal, pieces, channels, labels, known)
        return replace(dataset, rate=rate, units=units)
    layout = Layout("long", columns=channels, length=max(lengths))
    if known.window:
        layout = layout.replace(kind="recording", window=known.window, step=known.step)
    dataset = Dataset(
        _series(part, signal, lengths), None if labels is None else labels[1][labels[0]], channels,
        (f"Read {len(lengths):,} recording(s) of {listed(channels)}.",), layout=layout, rate=rate,
        units=units, files=part.files, annotations=annotations or None,
    )  # fmt: skip
    return series_of_spans(dataset) if by_spans and not request.keeps_whole else dataset


def _alike(part: Part) -> Iterator[Recording]:
    """The recordings, with the same channels in the same order, at one rate and in one unit."""
    layout, count = part.request.layout, 0
    wanted = part.request.channel_names or part.request.options.channels
    first: Recording | None = None
    # The first rate and units that a file states, each with that file.
    rated: tuple[float, str] | None = None
    measured: tuple[tuple[str, ...], str] | None = None
    with ExitStack() as stack:
        readers = _readers(part.members, wanted, stack)
        for member in counted(part.members):
            one, name = readers[member.entry.suffix](member), member.entry.input_name
            check_values(count := count + one.samples.size, part.input_name)
            if not one.samples.size:
                raise ValueError(f"{name} has no samples: remove it.")
            one.channel_names = one.channel_names or default_channel_names(len(one.samples))
            if wanted and one.channel_names != wanted:
                one = _chosen(one, wanted, name, is_for_model=layout is not None)
            if layout is not None:
                check_same_rate(one.rate, layout.rate, name)
                check_same_units(wanted, one.units, layout.units, name)
            if first is None:
                first, first_name = one, name
                if len(set(one.channel_names)) < len(one.channel_names):
                    raise ValueError(f"{name} repeats a channel's name: choose with --channels.")
            elif one.channel_names != first.channel_names:
                one = _like(one, name, first, first_name)
            if one.rate:
                rate, source = rated = rated or (one.rate, name)
                if differ(one.rate, rate):
                    raise ValueError(
                        f"{name} is sampled at {one.rate:,.5g} Hz, but {source} at {rate:,.5g} Hz: "
                        "resample one of them, or remove it."
                    )
            if any(one.units):
                units, source = measured = measured or (one.units, name)
                check_same_units(one.channel_names, one.units, units, name, source)
            yield one


def _readers(
    members: Sequence[Member], wanted: Sequence[str], stack: ExitStack
) -> dict[str, Callable[[Member], Recording]]:
    readers: dict[str, Callable[[Member], Recording]] = {
        ".json": lambda member: read_json(member.entry.open()),
        ".mat": lambda member: read_mat(member.entry.open(), wanted),
        ".hea": lambda member: read_wfdb(member.entry, member.companions, wanted),
        **dict.fromkeys((".npy", ".npz"), lambda member: read_numpy(member.entry.open())),
        **dict.fromkeys((".edf", ".bdf"), lambda member: read_edf(member.entry.open(), wanted)),
    }
    if any(member.entry.suffix == ".wav" for member in members):
        from evots.data.formats import sound  # SciPy is slow to import

        stack.enter_context(sound.judging_warnings())
        readers[".wav"] = lambda member: sound.read_wav(member.entry.open())
    return readers


def _chosen(one: Recording, wanted: tuple[str, ...], name: str, is_for_model: bool) -> Recording:
    found = one.channel_names
    if not (order := among(found, wanted)) and not is_for_model:
        raise ValueError(
            f"{name} has the channels {listed(found)}: choose from them with --channels."
        )
    if not (order := order or channel_order(found, wanted, name) or []):
        check_channels(found, wanted, name)
        return replace(one, channel_names=wanted)
    units = one.units and tuple(one.units[at] for at in order)
    return replace(one, samples=one.samples[order], channel_names=wanted, units=units)


def _like(one: Recording, name: str, first: Recording, first_name: str) -> Recording:
    channels = first.channel_names
    if len(one.channel_names) != len(channels) or not among(one.channel_names, channels):
        raise ValueError(
            f"{name} has the channels {listed(one.channel_names)}, but {first_name} has "
            f"{listed(channels)}: choose some that all have with --channels, or remove one."
        )
    return _chosen(one, channels, name, is_for_model=False)


def _annotations(
    part: Part, recordings: Sequence[Recording], rate: float | None
) -> tuple[Annotations, ...]:
    """A table of spans replaces the files' own annotations."""
    found = [one.annotations for one in recordings]
    if part.has_spans:
        timings = (Timing(one.samples.shape[1], one.rate or rate) for one in recordings)
        found = list(map(part.spans_of, part.members, timings))
    if not any(found) or (part.request.options.label == "none" and not part.has_spans):
        return ()
    counts = Counter(label for one in found for label in one.labels.tolist())
    labels = listed(str(label) for label, _ in counts.most_common())
    part.notes.append(f"Found {counts.total():,} annotation(s): {labels}.")
    return typed_alike(found)


def _labels(part: Part, annotations: Sequence[Annotations]) -> tuple[Coded | None, bool]:
    """The files' labels; or none, and whether spans give the labels instead."""
    layout, lasting = part.request.layout, [not one.is_marker.all() for one in annotations]
    if not part.has_spans and (stated := part.fact("label")):
        return part.checked(stated), False
    by_path = bool(layout and (layout.path_labels or "{label" in (layout.names or "")))
    if part.has_spans or (
        any(lasting) and not by_path and (all(lasting) or not part.guess.is_telling)
    ):
        if not part.has_spans and layout is None:
            part.notes.append("Took the labels from the annotations; --names changes that.")
        return None, True
    if annotations and (part.request.keeps_whole or not (part.guess.labels or part.guess.doubt)):
        if not part.request.keeps_whole:
            part.notes.append(
                "The annotations mark only moments, so they label no series without --events or "
                "--epochs."
            )
        return None, False
    return part.checked(part.guessed_labels()), False


def _series(part: Part, signal: Floats, lengths: list[int]) -> Any:
    series: Any
    if len(set(lengths)) > 1:
        series = [signal[:, start:stop] for start, stop in pairwise([0, *accumulate(lengths)])]
    else:
        series = signal.reshape(len(signal), len(lengths), -1).swapaxes(0, 1)
    return public_form(series, part.files.__getitem__ if part.request.needs_labels else None)


def _windows(
    part: Part, signal: Floats, pieces: Pieces, channels: tuple[str, ...], labels: Coded | None,
    known: Layout,
) -> Dataset:  # fmt: skip
    """The recordings end to end are a table, and are cut as any other."""

    def where(row: int) -> str:
        at = pieces.file_numbers(row)
        return f"{pieces.files[at]}, sample {row - pieces.bounds[at] + 1}"

    columns = [pa.chunked_array([as_arrow(samples)]) for samples in signal]
    table = Table(part.input_name, list(channels), columns, where, pieces=pieces)
    roles = Roles("recording", signals=list(range(len(channels))), channel_names=channels)
    if labels is not None:
        table, roles = table.with_labels(*labels), replace(roles, label=len(channels))
    return arrange(table, roles, known, part.request)
