"""EDF and BDF, with their annotations, read by edfio."""

import warnings
from collections.abc import Sequence

import numpy as np

from evots.data.dataset import Annotations
from evots.data.formats.recording import Recording, among, check_one_rate, extra, unreadable
from evots.data.limits import check_values
from evots.data.sources.files import File


def read_edf(file: File, wanted: Sequence[str]) -> Recording:
    edfio, is_bdf = extra("edfio", "edf", file.input_name), file.suffix == ".bdf"
    read = edfio.read_bdf if is_bdf else edfio.read_edf
    try:
        with warnings.catch_warnings():
            warnings.filterwarnings("error", "Incomplete data record")
            edf = read(memoryview(file.data), header_encoding="latin-1")
        signals, marks, is_continuous = edf.signals, edf.annotations, edf.is_continuous
    except Exception as error:
        raise unreadable(file.input_name, "as EDF or BDF", error) from None
    # BioSemi's Status channel holds the triggers, which would give the class away.
    signals = [signals[at] for at in among([one.label for one in signals], wanted)] or [
        one for one in signals if not (is_bdf and one.label == "Status")
    ]
    if not signals or not is_continuous:
        problem = "has pauses (EDF+D)" if signals else "has only annotations"
        raise ValueError(f"{file.input_name} {problem}: save each unbroken recording as a file.")
    channels, rate = tuple(one.label for one in signals), float(signals[0].sampling_frequency)
    check_one_rate(channels, [one.sampling_frequency for one in signals], file.input_name)
    check_values(round(edf.duration * rate) * len(signals), file.input_name)
    samples = np.array([one.data for one in signals])
    annotations = Annotations.within(
        samples.shape[1],
        [mark.onset * rate for mark in marks],
        [(mark.onset + (mark.duration or 0)) * rate for mark in marks],
        np.array([mark.text for mark in marks], dtype=np.str_),
    )
    units = tuple(one.physical_dimension for one in signals)
    return Recording(samples, rate, channels, units, annotations)
