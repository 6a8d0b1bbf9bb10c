"""wav files, read by SciPy."""

import io
import warnings
from collections.abc import Iterator
from contextlib import contextmanager

from scipy.io import wavfile

from evots.data.formats.recording import Recording, unreadable
from evots.data.sources.files import File


def read_wav(file: File) -> Recording:
    """Any depth is scaled to the counts of 16 bits, which is what a microphone gives a device."""
    try:
        rate, samples = wavfile.read(io.BytesIO(file.data))
    except Exception as error:
        raise unreadable(file.input_name, "as PCM or float wav", error) from None
    kind, size = samples.dtype.kind, samples.itemsize
    if kind == "u":
        samples = (samples - 128.0) * 256
    elif (kind, size) != ("i", 2):
        samples = samples * 2.0 ** (15 if kind == "f" else 16 - 8 * size)
    return Recording(samples[None] if samples.ndim == 1 else samples.T, float(rate))


@contextmanager
def judging_warnings() -> Iterator[None]:
    """A file that is cut short is an error, and its unknown tags are of no concern."""
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", wavfile.WavFileWarning)
        warnings.filterwarnings("error", "Reached EOF", wavfile.WavFileWarning)
        yield
