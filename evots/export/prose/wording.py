"""What the text and LaTeX forms both say about a model, in plain words."""

from collections.abc import Sequence
from itertools import groupby

from evots.language.definition import Channel, Definition
from evots.language.expression import Expr, walk
from evots.language.notation.writing import Notation, double, label_text, number, unbroken
from evots.language.operations import reach_of
from evots.language.pools import Feature, pooled
from evots.language.readouts import CLIP, Leaf, Linear, Split, Tree, Vote, tree_steps
from evots.language.system import needed_for

_MOST_BRIEF_LAGS = 10

TIES = "The class with the highest score wins; a tie goes to the first."
SCORE = "score = bias + sum of weight*z, where z is each equation's pooled value, standardised"
STANDARDISING = f"z = (feature - centre)*gain, held between {-CLIP:g} and {CLIP:g}."
FALLBACK = "A feature takes its fallback if its window saw no sample, or if pooling gives NaN."


def rules(definition: Definition) -> list[str]:
    starts_late = any(equation.start for equation in definition.equations)
    return [
        "n counts samples from 0. Every signal is 0 before sample 0.",
        *["An equation is 0 until the sample at which it starts."] * starts_late,
        "A gap in a channel repeats the value before it, or is 0 after scaling if there is none.",
        "Equations read the scaled channels. Scaling is in float64, and all else is in float32.",
    ]


def pool_name(feature: Feature) -> str:
    if feature.pool == "share_above":
        return f"share above {number(feature.threshold)}"
    return {"last": "last value", "log_energy": "log energy"}.get(feature.pool, feature.pool)


def window(feature: Feature) -> str:
    if feature.stop is not None:
        return f"n = {feature.start}..{feature.stop - 1}"
    return f"n = {feature.start}..end" if feature.start else "all n"


def leading_sections(
    definition: Definition, notation: Notation, equations: list[str], decision: list[str]
) -> dict[str, list[str]]:
    """The sections that matter most, in the order that suits the readout."""
    if isinstance(definition.readout, Linear):
        return {"Equations, most useful first": equations, "Decision": decision}
    if not isinstance(definition.readout, Tree):
        return {"Equations": equations, "Decision": decision}
    features = [
        f"{notation.maths(notation.name(f'f{index}'))} is {_phrase(feature, notation)}"
        for index, feature in enumerate(pooled(definition.features), 1)
    ]
    sections = {"Decision": decision, "Features": features, "Equations": equations}
    return {title: lines for title, lines in sections.items() if lines}


def noted_equations(definition: Definition, notation: Notation) -> list[tuple[str, str]]:
    """Each equation with a note of its weight, if it has one, and then the helpers it needs."""
    unwritten = {equation.name: equation for equation in definition.equations}
    rows = []
    if isinstance(definition.readout, Linear):
        helpers = unwritten.keys() - {feature.signal for feature in pooled(definition.features)}
        for index, feature in enumerate(pooled(definition.features)):
            weight = _leading_weight(definition, definition.readout, index)
            note = f"weight {weight}, {pool_name(feature)} over {window(feature)}"
            if feature.signal not in unwritten:
                rows.append(("", f"{feature.signal} again: {note}"))
                continue
            rows.append((notation.equation(unwritten.pop(feature.signal)), note))
            for used in needed_for(definition.equations, [feature.signal]) if helpers else ():
                if used.name in helpers and used.name in unwritten:
                    rows.append((notation.equation(unwritten.pop(used.name)), ""))
    others = [
        *map(notation.equation, unwritten.values()),
        *notation.part_definitions(),
        *notation.function_definitions(),
    ]
    return rows + [(written, "") for written in others]


def decision(definition: Definition, notation: Notation) -> list[tuple[int, str]]:
    """The decision rule, as lines with their depth of indentation."""
    readout = definition.readout
    if isinstance(readout, Tree):
        return [(depth, _rule(definition, node, notation)) for depth, node in tree_steps(readout)]
    labels = [notation.words(label_text(label)) for label in definition.readout.labels]
    phrases = (_phrase(feature, notation) for feature in pooled(definition.features))
    if isinstance(readout, Vote):
        votes = zip(labels, phrases, readout.if_positive, readout.otherwise, strict=True)
        lines = [
            f"class {label} scores {number(yes)} if {phrase} is above 0, otherwise {number(no)}"
            for label, phrase, yes, no in votes
        ] + [TIES]
    elif isinstance(readout, Linear) and len(readout.weights) > 1:
        lines = [SCORE, f"Each class has its own weights. {TIES}"]
    else:
        lines, value = (
            ([SCORE], "the score") if isinstance(readout, Linear) else ([], next(phrases))
        )
        lines.append(f"class {labels[1]} if {value} is above 0, otherwise class {labels[0]}")
    return [(0, line) for line in lines]


def tables(definition: Definition) -> list[tuple[str, list[str], list[list[str]]]]:
    """The remaining numbers, as tables with a title, some sentences and a header row."""
    readout, features = definition.readout, pooled(definition.features)
    names = [f"{pool_name(feature)} of {feature.signal}" for feature in features]
    fallbacks = [feature.fallback for feature in features]
    if not isinstance(readout, Linear):
        if all(map(_is_final_value, features)):
            return []
        return [("Fallbacks", [FALLBACK], _rows("feature", names, [("fallback", fallbacks)]))]
    labels = map(label_text, definition.readout.labels[-len(readout.weights) :])
    scores = zip(labels, readout.biases, readout.weights, strict=True)
    weights = [(label, (bias, *row)) for label, bias, row in scores]
    columns = [("centre", readout.centres), ("gain", readout.gains), ("fallback", fallbacks)]
    return [
        ("Weights", [], _rows("class", ["bias", *names], weights)),
        ("Standardising", [STANDARDISING, FALLBACK], _rows("feature", names, columns)),
    ]


def _rows(
    corner: str, names: Sequence[str], columns: Sequence[tuple[str, Sequence[float]]]
) -> list[list[str]]:
    cells = [[title, *map(number, values)] for title, values in columns]
    return [list(row) for row in zip([corner, *names], *cells, strict=True)]


def _is_final_value(feature: Feature) -> bool:
    return (feature.pool, feature.start, feature.stop) == ("last", 0, None)


def _phrase(feature: Feature, notation: Notation) -> str:
    signal = notation.maths(f"{notation.name(feature.signal)}[n]")
    over = "" if _is_final_value(feature) else f" over {window(feature)}"
    return f"the {pool_name(feature)} of {signal}{over}"


def _leading_weight(definition: Definition, readout: Linear, feature: int) -> str:
    """A feature's weight of greatest size, rounded, and its class if there is a choice."""
    column = [row[feature] for row in readout.weights]
    weight = max(column, key=abs)
    if len(column) == 1:
        return f"{weight:+.3g}"
    return f"{weight:+.3g} for {label_text(definition.readout.labels[column.index(weight)])}"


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


def channel_uses(definition: Definition, is_brief: bool = False) -> list[str | None]:
    """For each channel, its lags and its scaling, or None if no equation reads it."""
    lags: list[set[int]] = [set() for _ in definition.channels]
    reaches = [0] * len(lags)
    behind: dict[Expr, int] = {}
    for expr in reversed(list(walk(equation.expr for equation in definition.equations))):
        reach = behind.get(expr, 0) + reach_of(expr)
        for arg in expr.args:
            behind[arg] = max(behind.get(arg, 0), reach)
        if expr.op == "input":
            index, lag = expr.params
            lags[index].add(lag)
            reaches[index] = max(reaches[index], reach + lag)
    return [
        _lags(sorted(used), reach, is_brief) + _scaling(channel) if used else None
        for channel, used, reach in zip(definition.channels, lags, reaches, strict=True)
    ]


def _lags(lags: Sequence[int], reach: int, is_brief: bool) -> str:
    if is_brief and len(lags) > _MOST_BRIEF_LAGS:
        return f"lags between {lags[0]} and {reach}"
    written = []
    for _, pairs in groupby(enumerate(lags), lambda pair: pair[1] - pair[0]):
        run = [str(lag) for _, lag in pairs]
        written += [f"{run[0]}..{run[-1]}"] if len(run) > 2 else run
    further = f" (back to {reach} through delays and windows)" if reach > lags[-1] else ""
    return f"lag{'s' * (len(lags) > 1)} {', '.join(written)}{further}"


def _scaling(channel: Channel) -> str:
    if not channel.offset and not channel.exponent:
        return "; not scaled"
    scaled = "sample"
    if channel.offset:
        scaled += f" {'-' if channel.offset > 0 else '+'} {double(abs(channel.offset))}"
    if channel.exponent:
        power = abs(channel.exponent)
        scaled = f"({scaled})" if channel.offset else scaled
        scaled += " / " if channel.exponent > 0 else " * "
        scaled += str(2**power) if power <= 16 else f"2^{power}"
    return f"; scaled as {scaled}"
