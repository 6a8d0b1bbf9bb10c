"""Users' files, the public archive and generated problems, as one `Dataset` type."""

from evots.data.dataset import Dataset
from evots.data.loading import load_data, load_dataset
from evots.data.reading import read

__all__ = ["Dataset", "load_data", "load_dataset", "read"]
