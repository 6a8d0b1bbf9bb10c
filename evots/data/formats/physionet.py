"""WFDB records, with their annotations, read by wfdb."""

import tempfile
from collections.abc import Sequence
from pathlib import Path, PurePosixPath
from typing import Any

import numpy as np

from evots.data.dataset import NO_ANNOTATIONS, Annotations
from evots.data.formats.recording import Recording, among, check_one_rate, extra, unreadable
from evots.data.limits import check_values
from evots.data.sources.folders import Entry

# Of a record's annotation files, the first of these is read.
_ANNOTATORS = (".atr", ".ann", ".ecg", ".qrs")


def read_wfdb(header: Entry, companions: Sequence[Entry], wanted: Sequence[str]) -> Recording:
    """`companions` are the record's other files."""
    if header.member is None:
        return _read(Path(header.input_name).absolute(), header.input_name, wanted)
    with tempfile.TemporaryDirectory() as folder:  # The library reads only from a disk.
        for entry in (*companions, header):
            (path := Path(folder, PurePosixPath(entry.path).name)).write_bytes(entry.open().data)
        return _read(path, header.input_name, wanted)


def _read(path: Path, input_name: str, wanted: Sequence[str]) -> Recording:
    wfdb = extra("wfdb", "wfdb", input_name)

    def call(function: Any, *arguments: Any, **options: Any) -> Any:
        try:
            return function(*arguments, **options)
        except Exception as error:
            raise unreadable(input_name, "as WFDB", error) from None

    header = call(wfdb.read_header, path)
    check_values((header.n_frames or 0) * header.n_signals, input_name)
    record = call(wfdb.read_record, path, layout="expanded")
    signals, values = record.metadata.signals, record.signals.values
    titles = [one.name or f"x{at + 1}" for at, one in enumerate(signals)]
    chosen = among(titles, wanted) or list(range(len(titles)))
    if not chosen or not record.metadata.n_frames:
        raise ValueError(f"{input_name} has no samples: remove it.")
    channels = tuple(titles[at] for at in chosen)
    rates = [header.fs * (len(values[at]) / record.metadata.n_frames) for at in chosen]
    check_one_rate(channels, rates, input_name)
    samples, annotations = np.array([values[at] for at in chosen]), NO_ANNOTATIONS
    if found := next(filter(Path.exists, map(path.with_suffix, _ANNOTATORS)), None):
        marks = call(wfdb.read_annotations, found)
        annotations = _annotations(marks, samples.shape[1], rates[0] / (marks.fs or header.fs))
    units = tuple(signals[at].units or "" for at in chosen)
    return Recording(samples, float(rates[0]), channels, units, annotations)


def _annotations(marks: Any, length: int, scale: float) -> Annotations:
    """Each is a marker with its symbol, but a rhythm such as "(AFIB" lasts until the next."""
    starts = np.asarray(marks.sample) * scale
    stops, labels = starts.copy(), list(map(str, marks.symbol))
    notes = marks.aux_note or ()
    changes = [at for at, note in enumerate(notes) if labels[at] == "+" and note.startswith("(")]
    for at, stop in zip(changes, [*starts[changes[1:]], length], strict=False):
        stops[at], labels[at] = stop, notes[at].strip("(\0 ")
    return Annotations.within(length, starts, stops, np.array(labels, dtype=np.str_))
