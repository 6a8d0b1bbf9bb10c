"""A model as text that reads like a paper, and whose equations paste back into the parser."""

import textwrap
from collections.abc import Iterable, Sequence

from evots.export import wording
from evots.export.notation import Notation, label_text, number, unbroken, wrapped
from evots.language.definition import Definition
from evots.language.pools import ENERGY_FLOOR
from evots.language.readouts import CLIP, Leaf, Linear, Sign, Tree, Vote

WIDTH = 96
# The notes beside equations line up, unless that would push them all far to the right.
_NOTE_COLUMN = 56

_FUNCTIONS = {
    "div": "a/b is 0 where b is 0.",
    "if": "if(a <= b, c, d) is c where a <= b, and otherwise d.",
    "sqrt": "sqrt(a) is the square root of |a|.",
    "log": "log(a) is the natural logarithm of |a|, and 0 where a is 0.",
    "delay": "delay(a, k) is a as it was k samples ago, and 0 for n < k.",
    "moving_mean": "moving_mean(a, w) is the sum of the last w values of a, divided by w.",
    "distance": "distance(a, S, d) compares the shapelet S, of L values, with the window "
    "a[n-(L-1)*d], ..., a[n-d], a[n]; d is 1 if left out. It is sqrt(max(2 - 2*mean(z*S), 0)), "
    "where z is the window less its mean, over its deviation: the root mean square difference of "
    "z and S. It is 1 if one of the two is flat, and 0 if both are.",
    "raw_distance": "raw_distance(a, S, d) is the root mean square difference between the "
    "shapelet S, of L values, and a[n-(L-1)*d], ..., a[n-d], a[n]; d is 1 if left out.",
}
_POOLS = {
    "mean": "The mean of v is its sum over the window, divided by the number of samples there.",
    "max": "The max of v is its largest value in the window.",
    "min": "The min of v is its smallest value in the window.",
    "deviation": "The deviation of v is sqrt(max(mean(v^2) - mean(v)^2, 0)).",
    "log_energy": f"The log energy of v is ln(mean(v^2) + {number(ENERGY_FLOOR)}).",
    "share_above": "The share above t of v is the share of the window's samples at which v > t.",
    "argmax": "The argmax of v is the first n in the window at which v is largest.",
    "argmin": "The argmin of v is the first n in the window at which v is smallest.",
}


def to_text(definition: Definition) -> str:
    """All that is needed to work out the model's label by hand, with what matters most first."""
    notation = _notation(definition)
    sections = {
        **_leading_sections(definition, notation),
        "Inputs": _inputs(definition, notation, with_unused=True),
        "Definitions": _definitions(definition),
        "Shapelets": _cut(notation.shapelet_definitions()),
        **_closing_sections(definition),
    }
    return "\n\n".join("\n".join(_section(*item)) for item in sections.items() if item[1]) + "\n"


def summary_lines(definition: Definition, limit: int) -> list[str]:
    """The leading part of `to_text`, in at most `limit` lines. It says what it leaves out."""
    notation = _notation(definition)
    sections = _leading_sections(definition, notation)
    sections["Inputs"] = _inputs(definition, notation, with_unused=False)
    (title, main), *others = sections.items()
    room = limit - len(sections)
    if room < 2 * len(sections):
        return _shortened(main, limit)
    rest: list[str] = []
    for index, (heading, lines) in enumerate(others):
        spare = room - len(main) - sum(len(later) for _, later in others[index + 1 :])
        kept = _shortened(lines, max(2, limit // 8, spare))
        room -= len(kept)
        rest += _section(heading, kept)
    return _section(title, _shortened(main, room)) + rest


def _notation(definition: Definition) -> Notation:
    return Notation(definition.equations, [channel.name for channel in definition.channels])


def _section(title: str, lines: Iterable[str]) -> list[str]:
    return [title, *(f"  {line}" for line in lines)]


def _shortened(lines: list[str], limit: int) -> list[str]:
    if len(lines) <= limit or limit < 1:
        return lines[: max(limit, 0)]
    return [*lines[: limit - 1], f"... and {len(lines) - limit + 1} more lines"]


def _cut(written: Iterable[str]) -> list[str]:
    lines = (enumerate(wrapped(text, WIDTH - 4)) for text in written)
    return ["    " * (index > 0) + line for pieces in lines for index, line in pieces]


def _prose(sentences: Iterable[str]) -> list[str]:
    wrapper = textwrap.TextWrapper(WIDTH, subsequent_indent="    ", break_on_hyphens=False)
    return [line for sentence in sentences for line in wrapper.wrap(sentence)]


def _leading_sections(definition: Definition, notation: Notation) -> dict[str, list[str]]:
    readout, labels = definition.readout, [label_text(label) for label in definition.labels]
    if isinstance(readout, Linear):
        return {
            "Equations, most useful first": _weighted_equations(definition, readout, notation),
            "Decision": _linear_decision(readout, labels),
        }
    equations = _cut([*map(notation.equation, definition.equations), *notation.part_definitions()])
    features = [
        f"the {wording.pool_name(feature)} of {feature.signal}[n]"
        + ("" if wording.is_final_value(feature) else f" over {wording.window(feature)}")
        for feature in definition.features
    ]
    if isinstance(readout, Sign):
        decision = [f"class {labels[1]} if {features[0]} is above 0, otherwise class {labels[0]}"]
    elif isinstance(readout, Vote):
        votes = zip(labels, features, readout.if_positive, readout.otherwise, strict=True)
        decision = [
            f"class {label} scores {number(yes)} if {feature} is above 0, otherwise {number(no)}"
            for label, feature, yes, no in votes
        ] + [wording.TIES]
    else:
        named = [f"f{index} is {feature}" for index, feature in enumerate(features, 1)]
        sections = {
            "Decision": _tree_rules(definition, readout),
            "Features": named,
            "Equations": equations,
        }
        return {title: lines for title, lines in sections.items() if lines}
    return {"Equations": equations, "Decision": decision}


def _weighted_equations(definition: Definition, readout: Linear, notation: Notation) -> list[str]:
    unwritten = {equation.name: equation for equation in definition.equations}
    rows = []
    for index, feature in enumerate(definition.features):
        equation = unwritten.pop(feature.signal, None)
        written = notation.equation(equation) if equation else f"# {feature.signal}[n] again"
        weight = wording.leading_weight(definition, readout, index)
        note = f"weight {weight}, {wording.pool_name(feature)} over {wording.window(feature)}"
        rows.append((unbroken(written), note))
    column = max((len(written) for written, _ in rows if len(written) <= _NOTE_COLUMN), default=0)
    helpers = [*map(notation.equation, unwritten.values()), *notation.part_definitions()]
    return [f"{written:<{column}}  # {note}" for written, note in rows] + _cut(helpers)


def _linear_decision(readout: Linear, labels: Sequence[str]) -> list[str]:
    score = "score = bias + sum of weight*z, where z is each equation's pooled value, standardised"
    if len(readout.weights) == 1:
        return [score, f"class {labels[1]} if the score is above 0, otherwise class {labels[0]}"]
    return [score, f"Each class has its own weights. {wording.TIES}"]


def _tree_rules(definition: Definition, tree: Tree) -> list[str]:
    lines = []
    for depth, node in wording.tree_steps(tree):
        if isinstance(node, Leaf):
            rule = wording.verdict(definition, node)
        else:
            rule = f"if f{node.feature + 1} <= {number(node.threshold)}:" if node else "else:"
        lines.append("  " * depth + rule)
    return lines


def _inputs(definition: Definition, notation: Notation, with_unused: bool) -> list[str]:
    uses = zip(notation.channels, wording.channel_uses(definition), strict=True)
    lines = []
    for name, use in uses:
        if use or with_unused:
            # The name is kept out of the wrapping, which would alter its spaces.
            first, *more = _prose([f"{'_' * min(len(name), 40)}: {use or 'not used'}"])
            lines += [name + first.lstrip("_"), *more]
    return lines or ["none"]


def _definitions(definition: Definition) -> list[str]:
    functions = wording.used_functions(definition)
    pools = {feature.pool for feature in definition.features}
    return _prose(
        wording.rules(definition)
        + [meaning for name, meaning in _FUNCTIONS.items() if name in functions]
        + [meaning for name, meaning in _POOLS.items() if name in pools]
    )


def _closing_sections(definition: Definition) -> dict[str, list[str]]:
    readout = definition.readout
    if not isinstance(readout, Linear):
        if not wording.needs_fallbacks(definition):
            return {}
        fallbacks = [
            [f"f{index}", f"{wording.pool_name(f)} of {f.signal}", number(f.fallback)]
            for index, f in enumerate(definition.features, 1)
        ]
        return {"Fallbacks": [wording.FALLBACK, *_table(fallbacks)]}
    clip = number(CLIP)
    standardising = f"z = (feature - centre)*gain, held between -{clip} and {clip}."
    return {
        "Weights": _table(wording.weight_table(definition, readout)),
        "Standardising": [
            standardising,
            wording.FALLBACK,
            *_table(wording.standardising_table(definition, readout)),
        ],
    }


def _table(rows: Sequence[Sequence[str]]) -> list[str]:
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return ["  ".join(map(str.ljust, row, widths)).rstrip() for row in rows]
