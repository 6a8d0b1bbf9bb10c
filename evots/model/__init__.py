"""Fitted models: predicting, streaming, exporting, saving and loading."""

from evots.model.model import Model, load_model

__all__ = ["Model", "load_model"]
