"""What the text, the LaTeX and the report all say about a model, exactly."""

from collections.abc import Sequence
from typing import NamedTuple, TypeVar

from evots.language.definition import Definition
from evots.language.events import RISE, EventRule
from evots.language.expression import walk
from evots.language.functions import Equation, functions_in
from evots.language.notation.writing import SYMBOLS, Notation, label_text, number, seconds, unbroken
from evots.language.pools import ENERGY_FLOOR, POOLS, Feature, Pair, pooled
from evots.language.readouts import CLIP, Leaf, Linear, Split, Tree, Vote, tree_steps

FEATURES = "Features, most useful first, and the classes that they speak for"
_TIES = "The class with the highest score wins; a tie goes to the first."
_SCORE = (
    "score = bias + sum of weight*z, where z = (feature - centre)*gain, "
    f"held between {-CLIP:g} and {CLIP:g}"
)
_FALLBACK = "A pool gives its fallback for an empty window or NaN."

AnyNotation = TypeVar("AnyNotation", bound=Notation)


class NumberTable(NamedTuple):
    """The first row is the header, and the first two columns say what a row is."""

    title: str
    note: str
    rows: list[list[str]]


def notation_of(definition: Definition, kind: type[AnyNotation]) -> AnyNotation:
    names = [channel.name for channel in definition.channels]
    return kind(definition.equations, names, definition.rate)


def written_equations(equations: Sequence[Equation], notation: Notation) -> list[str]:
    """These equations, and all that the parser needs with them but the shapelets."""
    parts = [notation.parts[e] for e in walk(e.expr for e in equations) if e in notation.parts]
    own = [function for function in functions_in(equations) if not notation.functions[function]]
    lines = [*map(notation.equation, equations), *parts, *map(notation.function_definition, own)]
    return lines + notation.rate_definitions()


def leading_sections(
    definition: Definition, equations: list[str], features: list[str], decision: list[str]
) -> dict[str, list[str]]:
    """The sections that matter most, in the order that suits the readout."""
    if isinstance(definition.readout, Linear):
        return {"Equations": equations, FEATURES: features, "Decision": decision}
    if not isinstance(definition.readout, Tree):
        return {"Equations": equations, "Decision": decision}
    sections = {"Decision": decision, "Features": features, "Equations": equations}
    return {title: lines for title, lines in sections.items() if lines}


def decision(definition: Definition, notation: Notation) -> list[tuple[int, str]]:
    """The decision rule, as lines with their depth of indentation."""
    readout = definition.readout
    if isinstance(readout, Tree):
        return [(depth, _rule(definition, node, notation)) for depth, node in tree_steps(readout)]
    labels = [notation.words(label_text(label)) for label in definition.readout.labels]
    phrases = (f"the {exactly(feature, notation)}" for feature in definition.features)
    if definition.events and isinstance(readout, Linear):
        return [(0, line) for line in (_SCORE, *_event_rule(definition.events, labels))]
    if isinstance(readout, Vote):
        votes = zip(labels, phrases, readout.if_positive, readout.otherwise, strict=True)
        lines = [
            f"class {label} scores {number(yes)} if {phrase} is above 0, otherwise {number(no)}"
            for label, phrase, yes, no in votes
        ] + [_TIES]
    elif isinstance(readout, Linear) and len(readout.weights) > 1:
        lines = [_SCORE, f"Each class has its own weights. {_TIES}"]
    else:
        lines, value = (
            ([_SCORE], "the score") if isinstance(readout, Linear) else ([], next(phrases))
        )
        lines.append(f"class {labels[1]} if {value} is above 0, otherwise class {labels[0]}")
    return [(0, line) for line in lines]


def _event_rule(rule: EventRule, labels: Sequence[str]) -> list[str]:
    margin = "the score" if len(labels) == 2 else f"the best event's score less that of {labels[0]}"
    event = f"an event {labels[1]}" if len(labels) == 2 else "an event"
    rested = f", if it was not in the last {rule.rest} window(s)" * bool(rule.rest)
    level = [
        f"the level starts at {number(rule.level)}; it rises by {number(RISE * rule.drift)} after "
        f"a margin above 0, and otherwise falls by {number(rule.drift)}"
    ] * bool(rule.drift or rule.level)
    return [
        f"a window's margin is {margin}{', less a running level' * bool(level)}",
        *level,
        f"{event} opens when the margin is above {number(rule.threshold)}{rested}",
        f"it is reported when {rule.wait} further window(s) bring no higher margin",
        "its time is the middle of the window with the highest",
    ]


def duration(samples: int, rate: float | None) -> str:
    return seconds(samples, rate) if rate and samples else f"{samples:,} samples"


def exactly(feature: Feature | Pair, notation: Notation) -> str:
    """A feature in terms of its equation, with every digit, in the equation's own steps."""
    if isinstance(feature, Pair):
        parts = (f"({exactly(part, notation)})" for part in feature.parts)
        return f" {SYMBOLS[feature.op].strip()} ".join(parts)
    pool, step = POOLS[feature.pool], notation.step_of(feature.signal)
    words = pool.words + f" {number(feature.threshold)}" * pool.has_threshold
    words += f" of {notation.maths(notation.signal(feature.signal))}"
    if feature.start or feature.stop is not None:
        last = "end" if feature.stop is None else feature.stop - 1
        words += f" over {step} = {feature.start}..{last}"
    return words


def number_table(definition: Definition, notation: Notation) -> NumberTable | None:
    """The remaining numbers, with a row for each feature. What is obvious is left blank."""
    readout, features = definition.readout, definition.features
    columns = [
        ["feature", *(f"f{index}" for index in range(1, len(features) + 1))],
        ["is the", *(exactly(feature, notation) for feature in features)],
    ]
    fallbacks = [", ".join(number(part.fallback) for part in f.parts) for f in features]
    floors = list(map(_floors, features))
    note = _FALLBACK
    if isinstance(readout, Linear):
        columns += [
            ["centre", *map(number, readout.centres)],
            ["gain", *map(number, readout.gains)],
        ]
        labels = readout.labels[-len(readout.weights) :]
        for label, row in zip(labels, readout.weights, strict=True):
            columns.append([label_text(label), *map(number, row)])
        pairs = zip(fallbacks, readout.centres, strict=True)
        fallbacks = [fallback * (fallback != number(centre)) for fallback, centre in pairs]
        note = note.replace("fallback", "fallback (the centre, if none is shown)")
    elif all((f.pool, f.start, f.stop) == ("last", 0, None) for f in pooled(features)):
        return None
    columns += [c for c in (["fallback", *fallbacks], ["floor", *floors]) if any(c[1:])]
    if any(POOLS[part.pool].has_floor for part in pooled(features)):
        note += f" The floor is {number(ENERGY_FLOOR)}" + (
            ", if none is shown." if any(floors) else "."
        )
    rows = [list(row) for row in zip(*columns, strict=True)]
    if not isinstance(readout, Linear):
        return NumberTable("Fallbacks", note, rows)
    bias = ["bias", "", "", "", *map(number, readout.biases)]
    return NumberTable("Weights", note, [*rows, bias + [""] * (len(columns) - len(bias))])


def _floors(feature: Feature | Pair) -> str:
    floors = [number(part.floor) for part in feature.parts if POOLS[part.pool].has_floor]
    return "" if set(floors) <= {number(ENERGY_FLOOR)} else ", ".join(floors)


def _rule(definition: Definition, node: Split | Leaf | None, notation: Notation) -> str:
    if node is None:
        return "else:"
    if isinstance(node, Split):
        test = notation.at_most(
            notation.name(f"f{node.feature + 1}"), notation.number(node.threshold)
        )
        return f"if {notation.maths(unbroken(test))}:"
    shares = [float(number(share)) for share in node.shares]
    best = shares.index(max(shares))
    share = shares[best] / (sum(shares) or 1)
    label = label_text(definition.readout.labels[best])
    return notation.words(f"class {label} ({share:.0%} of the training series here)")
