"""Fitted models: predicting, streaming, exporting, saving and loading."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from evots.model.model import Model, load_model

__all__ = ["Model", "load_model"]


def __getattr__(name: str) -> Any:
    """`Model` brings numba, which a model's file and its exports do without."""
    if name not in __all__:
        raise AttributeError(f"module 'evots.model' has no attribute {name!r}")
    return getattr(import_module("evots.model.model"), name)
