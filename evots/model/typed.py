"""A user's typed equation as a model."""

from collections.abc import Callable, Iterable, Sequence
from typing import Any

import numpy as np

from evots.language.definition import Channel, Definition
from evots.language.notation.parse import parse_equations
from evots.language.pools import Feature
from evots.language.primitives import primitive
from evots.language.readouts import Sign
from evots.language.system import name_loops
from evots.model.model import Model


def typed_model(
    text: str, classes: Iterable[Any] = (0, 1), channel_names: Sequence[str] = ("x",), *,
    primitives: Iterable[Callable[..., Any]] = (), rate: float | None = None,
) -> Model:  # fmt: skip
    """A model that answers `classes[1]` if the last output is positive, and else `classes[0]`.

    The output is the equation called `y`, or else the last. The samples are not scaled.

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
    channels = tuple(map(Channel, channel_names))
    return Model(
        Definition(
            channels, tuple(name_loops(equations)), (output,), Sign(labels=labels), rate=rate
        )
    )
