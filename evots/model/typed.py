"""A user's typed equation as a model."""

from collections.abc import Callable, Iterable, Sequence
from typing import Any

import numpy as np

from evots.language.definition import Channel, Definition
from evots.language.notation.parse import parse_equations, stated_rate
from evots.language.pools import Feature
from evots.language.primitives import primitive
from evots.language.readouts import Sign
from evots.language.system import name_loops
from evots.model.model import Model


def typed_model(
    text: str, classes: Iterable[Any] = (0, 1), channel_names: Sequence[str] = ("x",), *,
    primitives: Iterable[Callable[..., Any]] = (), rate: float | None = None,
    units: Sequence[str] | None = None,
) -> Model:  # fmt: skip
    """A model that answers `classes[1]` if the last output is positive, and else `classes[0]`.

    The output is the equation called `y`, or else the last. The samples are not scaled.
    Without a `rate`, the model has the one that the text states, if any.

    >>> typed_model("y[n] = y[n-1] + x[n]*x[n-3]").predict([[1, 0, 0, 1], [1, 0, 0, -1]])
    array([1, 0])
    """
    labels = tuple(c.item() if isinstance(c, np.generic) else c for c in classes)
    if len(labels) != 2 or labels[0] == labels[1]:
        raise ValueError(
            f"An equation's sign tells two classes apart, but there are {len(set(labels))}: "
            "use data with two."
        )
    equations = parse_equations(
        text, channel_names, primitives=map(primitive, primitives), rate=rate
    )
    names = [equation.name for equation in equations]
    output = Feature("y" if "y" in names else names[-1])
    if units is not None and (isinstance(units, str) or len(units) != len(channel_names)):
        raise ValueError(f"units must be a list with a text for each of {list(channel_names)}.")
    pairs = zip(channel_names, units or [""] * len(channel_names), strict=True)
    channels = tuple(Channel(name, unit=unit) for name, unit in pairs)
    system, rate = tuple(name_loops(equations)), rate or stated_rate(text)
    return Model(Definition(channels, system, (output,), Sign(labels=labels), rate=rate))
