"""Users' files, the public archive and generated problems, as one `Dataset` type."""

from evots.data.dataset import Annotations, Dataset
from evots.data.loading import load_data, load_dataset, load_recordings
from evots.data.reading import read, read_like
from evots.data.splitting import folds, split
from evots.data.streaming import stream_samples, stream_windows

__all__ = [
    "Annotations",
    "Dataset",
    "folds",
    "load_data",
    "load_dataset",
    "load_recordings",
    "read",
    "read_like",
    "split",
    "stream_samples",
    "stream_windows",
]
