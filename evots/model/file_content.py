"""A `Definition` as the plain data of a model file."""

from typing import Any

from evots.data.layout import Layout
from evots.language.definition import Channel, Definition
from evots.language.guard import Guard
from evots.language.notation.writing import Notation, unbroken
from evots.language.pools import ENERGY_FLOOR, Feature, Pair
from evots.language.readouts import (
    Leaf,
    Readout,
    Tree,
    tree_steps,
)


def plain_content(definition: Definition, layout: Layout | None) -> dict[str, Any]:
    """The fields of `Content` that describe the model, for msgspec to check and convert."""
    notation = Notation(definition.equations, [channel.name for channel in definition.channels])
    equations = [*map(notation.equation, definition.equations), *notation.part_definitions()]
    return {
        "labels": definition.readout.labels,
        "channels": [_plain_channel(channel) for channel in definition.channels],
        "rate": definition.rate,
        "least_samples": definition.least_samples,
        "runs_on": definition.runs_on,
        "equations": list(map(unbroken, equations)),
        "functions": list(map(unbroken, notation.function_definitions(with_standard=True))),
        "shapelets": list(map(unbroken, notation.shapelet_definitions())),
        "features": list(map(_plain_feature, definition.features)),
        "readout": _plain_readout(definition.readout),
        "events": definition.events,
        "ranges": definition.ranges,
        "layout": layout,
        "convergence": definition.convergence,
        "front": tuple(map(tuple, definition.front)),
    }


def _plain_channel(channel: Channel) -> dict[str, Any]:
    fields = _without_zeros(channel)
    return {key: value for key, value in fields.items() if key != "guard" or value != Guard()}


def _plain_feature(feature: Feature | Pair) -> dict[str, Any]:
    if isinstance(feature, Pair):
        return _plain_feature(feature.first) | {
            "op": feature.op,
            "second": _plain_feature(feature.second),
        }
    return {k: v for k, v in _without_zeros(feature).items() if (k, v) != ("floor", ENERGY_FLOOR)}


def _without_zeros(record: Channel | Feature) -> dict[str, Any]:
    return {
        key: value for key, value in vars(record).items() if key in ("stop", "floor") or value != 0
    }


def _plain_readout(readout: Readout) -> dict[str, Any]:
    if not isinstance(readout, Tree):
        fields = {key: value for key, value in vars(readout).items() if key != "labels"}
        return {"type": type(readout).__name__.lower(), **fields}
    nodes = [
        {"type": "leaf", "shares": node.shares}
        if isinstance(node, Leaf)
        else {"type": "split", "feature": node.feature, "threshold": node.threshold}
        for _, node in tree_steps(readout)
        if node is not None
    ]
    return {"type": "tree", "nodes": nodes, "doubt": readout.doubt}
