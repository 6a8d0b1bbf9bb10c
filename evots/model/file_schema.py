"""What a model file holds, and its translation to a `Definition`.

The engine checks no bounds, so every number is bounded here and every shape is checked.
"""

import math
from collections.abc import Sequence, Sized
from dataclasses import replace
from typing import Annotated, Literal, NamedTuple

import msgspec
from msgspec import Meta

from evots.data.layout import Layout
from evots.language.definition import Channel, Definition, Ranges, Size
from evots.language.events import EventRule
from evots.language.guard import Guard
from evots.language.notation.parse import parse_equations
from evots.language.notation.parse_expression import MAX_SAMPLE
from evots.language.notation.writing import LARGEST, quoted
from evots.language.pools import ENERGY_FLOOR, POOLS, Feature, Pair, pooled
from evots.language.readouts import (
    Label,
    Leaf,
    Linear,
    Readout,
    Sign,
    Split,
    Tree,
    Vote,
)
from evots.language.settling import settling_steps
from evots.language.system import core_form, history

# Past values that one series may need at once.
MAX_STATE = 2**27
MAX_TREE_DEPTH = 250

Single = Annotated[float, Meta(ge=-LARGEST, le=LARGEST)]
Share = Annotated[float, Meta(ge=0, le=LARGEST)]
Amount = Annotated[float, Meta(ge=0)]
Chance = Annotated[float, Meta(ge=0, le=1)]
Count = Annotated[int, Meta(ge=0, le=MAX_SAMPLE)]


class _Record(msgspec.Struct, forbid_unknown_fields=True, omit_defaults=True):
    pass


class _Guard(msgspec.Struct, forbid_unknown_fields=True, omit_defaults=True, frozen=True):
    most_missing: Share | None = 1.0
    farthest: Amount | None = None
    least_step: Amount = 0.0
    most_still: Share | None = None
    seen: tuple[float, float] | None = None
    stride: Literal[1, 2, 4, 8, 16] = 1


class _Channel(_Record):
    name: str
    offset: float = 0.0
    exponent: Annotated[int, Meta(ge=-1023, le=1074)] = 0
    unit: str = ""
    guard: _Guard = _Guard()
    is_single: bool = False


class _Feature(_Record):
    signal: str
    pool: str
    start: Count = 0
    stop: Count | None = None
    threshold: Single = 0.0
    fallback: Single = 0.0
    floor: Share = ENERGY_FLOOR
    # A second pooled value, and the operation that joins it to this one.
    op: Literal["sub", "div", "mul"] | None = None
    second: "_Feature | None" = None


class _Sign(_Record, tag="sign"):
    doubt: Chance = 0.0


class _Vote(_Record, tag="vote"):
    if_positive: tuple[Share, ...]
    otherwise: tuple[Share, ...]


class _Linear(_Record, tag="linear"):
    centres: tuple[Single, ...]
    gains: tuple[Single, ...]
    weights: tuple[tuple[Single, ...], ...]
    biases: tuple[Single, ...]
    temperature: Annotated[float, Meta(gt=0)] = 1.0


class _Leaf(_Record, tag="leaf"):
    shares: tuple[Share, ...]


class _Split(_Record, tag="split"):
    feature: Count
    threshold: Single


class _Tree(_Record, tag="tree"):
    """Each split is followed by its near branch and then its far one, so nothing nests."""

    nodes: list[_Split | _Leaf]
    doubt: Chance = 0.0


class _Ranges(_Record):
    channels: tuple[tuple[float, float, bool], ...]
    length: Count
    peaks: tuple[Annotated[float, Meta(ge=0)], ...] = ()
    changed: Count = 0
    tried: Count = 0


class _Events(_Record):
    threshold: Single
    wait: Annotated[int, Meta(ge=0, lt=2**15)]
    rest: Annotated[int, Meta(ge=0, lt=2**15)]
    tolerance: Count
    level: Single = 0.0
    drift: Share = 0.0


class _Size(NamedTuple):
    equations: Count
    features: Count
    length: Count
    estimated_accuracy: Chance | None
    cost: tuple[str, Count, Count] | None = None


class Content(_Record, kw_only=True):
    format: int
    checksum: str
    labels: tuple[Label, ...]
    channels: list[_Channel]
    rate: Annotated[float, Meta(gt=0)] | None = None
    least_samples: Count = 1
    runs_on: bool = False
    equations: list[str]
    functions: list[str] = []
    shapelets: list[str] = []
    features: list[_Feature]
    readout: _Sign | _Vote | _Linear | _Tree
    events: _Events | None = None
    ranges: _Ranges | None = None
    layout: Layout | None = None
    convergence: tuple[float, ...] = ()
    front: tuple[_Size, ...] = ()


def definition_of(content: Content) -> Definition:
    """The model in `content`, or a ValueError that says what is inconsistent."""
    _require(bool(content.labels and content.channels), "it needs a label and a channel")
    _require(len(set(content.labels)) == len(content.labels), "two labels are the same")

    if content.events:
        layout = content.layout or Layout()
        _require(len(content.labels) > 1, "events need a label beside the background's")
        _require(bool(layout.window and layout.step), "events need a window and a step")

    text = "\n".join(content.equations + content.functions + content.shapelets)
    names = [channel.name for channel in content.channels]
    equations = parse_equations(text, names, normalise_shapelets=False) if text else []
    state = sum(history(core_form(equations)).values())
    _require(state <= MAX_STATE, f"it keeps {state:,} past values, and the limit is {MAX_STATE:,}")

    signals = {equation.name for equation in equations}
    features = tuple(map(_feature, content.features))
    for f in pooled(features):
        _require(f.signal in signals, f"a feature reads {quoted(f.signal[:40])}, not an equation")
        _require(f.pool in POOLS, f"there is no pool called {quoted(f.pool[:40])}")
        _require(f.stop is None or f.stop >= f.start, "a window stops before it starts")
    channels = tuple(map(_channel, content.channels))
    if content.runs_on:
        steps = settling_steps(equations, channels)
        is_settled = all(steps[f.signal] < math.inf for f in pooled(features))
        _require(is_settled and bool(features), "only signals that settle can run on")
    return Definition(
        channels,
        tuple(equations),
        features,
        replace(_readout(content), labels=content.labels),
        content.convergence,
        content.rate,
        content.least_samples,
        tuple(Size(*row) for row in content.front),
        ranges=Ranges(**msgspec.structs.asdict(content.ranges)) if content.ranges else None,
        events=EventRule(**msgspec.structs.asdict(content.events)) if content.events else None,
        runs_on=content.runs_on,
    )


def _channel(stored: _Channel) -> Channel:
    fields = msgspec.structs.asdict(stored)
    fields["guard"] = Guard(**msgspec.structs.asdict(stored.guard))
    _require(not stored.is_single or abs(stored.offset) <= LARGEST, "an offset is beyond float32")
    return Channel(**fields)


def _feature(stored: _Feature) -> Feature | Pair:
    fields = msgspec.structs.asdict(stored)
    op, second = fields.pop("op"), fields.pop("second")
    if op is None and second is None:
        return Feature(**fields)
    _require(op and second and not second.second, "a pair needs an op and one second value")
    return Pair(op, Feature(**fields), _feature(second).parts[0])


def _readout(content: Content) -> Readout:
    stored, features, classes = content.readout, len(content.features), len(content.labels)
    if isinstance(stored, _Sign):
        _require((features, classes) == (1, 2), "a sign needs one feature and two labels")
        return Sign(stored.doubt)
    if isinstance(stored, _Vote):
        votes = [content.features, stored.if_positive, stored.otherwise]
        _require(_all_hold(classes, votes), "a vote needs a feature and two scores for each label")
        least = map(min, stored.if_positive, stored.otherwise)
        _require(any(least), "the scores of a vote can all be 0")
        return Vote(stored.if_positive, stored.otherwise)
    if isinstance(stored, _Linear):
        rows = 1 if classes == 2 and len(stored.biases) == 1 else max(classes, 2)
        _require(
            classes > 1 and _all_hold(rows, [stored.weights, stored.biases]),
            "the weights and biases do not match the labels",
        )
        _require(
            _all_hold(features, [stored.centres, stored.gains, *stored.weights]),
            "the centres, gains and weights do not match the features",
        )
        return Linear(
            stored.centres, stored.gains, stored.weights, stored.biases, stored.temperature
        )
    return Tree(_root(stored.nodes, features, classes), stored.doubt)


def _root(nodes: Sequence[_Split | _Leaf], features: int, classes: int) -> Split | Leaf:
    branches: list[tuple[Split | Leaf, int]] = []
    for node in reversed(nodes):
        if isinstance(node, _Leaf):
            _require(len(node.shares) == classes, "a leaf needs a share for each label")
            _require(any(node.shares), "a leaf's shares are all 0")
            branches.append((Leaf(node.shares), 0))
            continue
        _require(node.feature < features, "a split reads a feature that does not exist")
        _require(len(branches) >= 2, "a split lacks a branch")
        (near, near_depth), (far, far_depth) = branches.pop(), branches.pop()
        depth = 1 + max(near_depth, far_depth)
        _require(depth <= MAX_TREE_DEPTH, f"the tree is over {MAX_TREE_DEPTH} levels deep")
        branches.append((Split(node.feature, node.threshold, near, far), depth))
    _require(len(branches) == 1, "the nodes do not make one tree")
    return branches[0][0]


def _all_hold(count: int, rows: Sequence[Sized]) -> bool:
    return all(len(row) == count for row in rows)


def _require(holds: bool, problem: str) -> None:
    if not holds:
        raise ValueError(f"{problem}.")
