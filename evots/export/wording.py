"""What the text and LaTeX forms both say about a model, in plain words."""

from collections.abc import Iterator, Sequence
from itertools import groupby

from evots.export.notation import double, function_name, label_text, number
from evots.language.definition import Channel, Definition
from evots.language.expression import Expr, walk
from evots.language.pools import Feature
from evots.language.readouts import Leaf, Linear, Split, Tree

RULES = (
    "n counts samples from 0. Every signal is 0 before sample 0.",
    "A gap in a channel repeats the value before it, or is 0 after scaling if there is none.",
    "Scaling is in float64. All else is in float32, in the order written.",
)
LATE_START = "An equation is 0 until the sample at which it starts."
TIES = "The class with the highest score wins; a tie goes to the first."
FALLBACK = "A feature takes its fallback if its window saw no sample, or if pooling gives NaN."


def used_functions(definition: Definition) -> set[str]:
    return {function_name(expr) for expr in walk(e.expr for e in definition.equations)}


def rules(definition: Definition) -> list[str]:
    starts_late = any(equation.start for equation in definition.equations)
    return [RULES[0], *[LATE_START] * starts_late, *RULES[1:]]


def pool_name(feature: Feature) -> str:
    if feature.pool == "share_above":
        return f"share above {number(feature.threshold)}"
    return {"last": "last value", "log_energy": "log energy"}.get(feature.pool, feature.pool)


def window(feature: Feature) -> str:
    if feature.stop is not None:
        return f"n = {feature.start}..{feature.stop - 1}"
    return f"n = {feature.start}..end" if feature.start else "all n"


def is_final_value(feature: Feature) -> bool:
    return (feature.pool, feature.start, feature.stop) == ("last", 0, None)


def needs_fallbacks(definition: Definition) -> bool:
    return not all(map(is_final_value, definition.features))


def weight_table(definition: Definition, readout: Linear) -> list[list[str]]:
    """A column for each class that has weights, in the order in which its score is summed."""
    rows = [["class", *map(label_text, definition.labels[-len(readout.weights) :])]]
    rows.append(["bias", *map(number, readout.biases)])
    for index, feature in enumerate(definition.features):
        rows.append([feature.signal, *(number(row[index]) for row in readout.weights)])
    return rows


def standardising_table(definition: Definition, readout: Linear) -> list[list[str]]:
    return [["feature", "centre", "gain", "fallback"]] + [
        [f"{pool_name(f)} of {f.signal}", *map(number, (centre, gain, f.fallback))]
        for f, centre, gain in zip(definition.features, readout.centres, readout.gains, strict=True)
    ]


def leading_weight(definition: Definition, readout: Linear, feature: int) -> str:
    """A feature's weight of greatest size, rounded, and its class if there is a choice."""
    column = [row[feature] for row in readout.weights]
    weight = max(column, key=abs)
    if len(column) == 1:
        return f"{weight:+.3g}"
    return f"{weight:+.3g} for {label_text(definition.labels[column.index(weight)])}"


def tree_steps(tree: Tree) -> Iterator[tuple[int, Split | Leaf | None]]:
    """Each node with its depth, in reading order. None is the `else` between two branches."""
    stack: list[tuple[int, Split | Leaf | None]] = [(0, tree.root)]
    while stack:
        depth, node = stack.pop()
        yield depth, node
        if isinstance(node, Split):
            stack += [(depth + 1, node.far), (depth, None), (depth + 1, node.near)]


def verdict(definition: Definition, leaf: Leaf) -> str:
    shares = [float(number(share)) for share in leaf.shares]
    best = shares.index(max(shares))
    share = shares[best] / (sum(shares) or 1)
    return f"class {label_text(definition.labels[best])} ({share:.0%} of the training series here)"


def channel_uses(definition: Definition) -> list[str | None]:
    """For each channel, its lags and its scaling, or None if no equation reads it."""
    lags: list[set[int]] = [set() for _ in definition.channels]
    reaches = [0] * len(lags)
    behind: dict[Expr, int] = {}
    for expr in reversed(list(walk(equation.expr for equation in definition.equations))):
        reach = behind.get(expr, 0) + _own_reach(expr)
        for arg in expr.args:
            behind[arg] = max(behind.get(arg, 0), reach)
        if expr.op == "input":
            index, lag = expr.params
            lags[index].add(lag)
            reaches[index] = max(reaches[index], reach + lag)
    return [
        _lags(sorted(used), reach) + _scaling(channel) if used else None
        for channel, used, reach in zip(definition.channels, lags, reaches, strict=True)
    ]


def _own_reach(expr: Expr) -> int:
    if expr.op == "distance":
        return int((len(expr.params[0]) - 1) * expr.params[1])
    return int(expr.params[0] - (expr.op == "mean")) if expr.op in ("delay", "mean") else 0


def _lags(lags: Sequence[int], reach: int) -> str:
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
