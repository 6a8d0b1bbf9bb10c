"""Evolve time series classifiers that a person can read and a microcontroller can run."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from evots.classifiers.equation import EquationClassifier
    from evots.classifiers.events import EventDetector
    from evots.classifiers.serial import SerialGPClassifier
    from evots.classifiers.shapelet import FastShapeletClassifier
    from evots.data import load_dataset, read
    from evots.gp import deap_toolbox
    from evots.language import primitive
    from evots.model import Model, load_model

# Imported on first use: numba and scikit-learn take a second that `evots --help` must not pay.
_HOMES = {
    "EquationClassifier": "classifiers.equation",
    "EventDetector": "classifiers.events",
    "FastShapeletClassifier": "classifiers.shapelet",
    "Model": "model",
    "SerialGPClassifier": "classifiers.serial",
    "deap_toolbox": "gp",
    "load_dataset": "data",
    "load_model": "model",
    "primitive": "language",
    "read": "data",
}
__all__ = [
    "EquationClassifier",
    "EventDetector",
    "FastShapeletClassifier",
    "Model",
    "SerialGPClassifier",
    "deap_toolbox",
    "load_dataset",
    "load_model",
    "primitive",
    "read",
]


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'evots' has no attribute {name!r}")
    return getattr(import_module(f"evots.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
