"""Routines that pool signals into features, and weigh those."""

import math
from typing import Any

from evots.engine.arithmetic import ARITHMETIC
from evots.engine.pooling import updated
from evots.engine.straight.signals import evaluate
from evots.engine.straight.steps import Code, Whole
from evots.engine.vector import LINE, Variable, Vector, zeros
from evots.language.expression import Expr
from evots.language.pools import POOLS, STATISTICS, SUM_BLOCK, SUMS, Feature, Statistics
from evots.language.pools import pooled_value as value_of
from evots.language.readouts import standardised
from evots.language.signal import Signal

_STARTS = {"largest": -math.inf, "smallest": math.inf}


def state_rows(pool: str) -> list[str]:
    """Its statistics, the wholes of its sums, and the first value if they count from that."""
    names = POOLS[pool].statistics
    return [*names, *(f"whole {n}" for n in names if n in SUMS), *["first"] * ("drift" in names)]


def accumulate(code: Code, pool: str) -> None:
    clock, rows, state = code.clock(), code.place(), code.place()
    lanes, start, stop, threshold = code.lanes, code.whole(), code.whole(), code.number(code.lanes)
    begin, end = clock.tile()
    first, stop, rows = start.at_least(begin), stop.at_most(end), rows - begin * code.row
    places = {name: state + index * code.row for index, name in enumerate(state_rows(pool))}
    with code.when(first < stop):
        kept = {name: Variable(places[name].load(lanes)) for name in POOLS[pool].statistics}
        with code.when(first.equals(start)):
            for name in kept.keys() & _STARTS:
                kept[name].set(threshold.filled(_STARTS[name]))
            if "first" in places:
                places["first"].store((rows + start * code.row).load(lanes))
        origin = places["first"].load(lanes) if "first" in places else threshold
        if pool == "last":
            first = first.at_least(stop.at_most(clock.shortest()) - 1)

        def take(n: Any, is_masked: bool) -> None:
            value = (rows + n * code.row).load(lanes)
            alive = n.as_floats(lanes) < clock.lengths(lanes) if is_masked else None
            for name, variable in kept.items():
                new = updated(name, variable.get(), value, origin, threshold)
                variable.set(alive.choose(new, variable.get()) if alive else new)

        with code.loop(first & -SUM_BLOCK, stop, SUM_BLOCK) as block:
            low, high = first.at_least(block), stop.at_most(block + SUM_BLOCK)
            with code.when(low.equals(block)):
                for name in (name for name in kept if name in SUMS):
                    whole = places[f"whole {name}"]
                    whole.store(whole.load(lanes) + kept[name].get())
                    kept[name].set(zeros(code.builder, lanes))
            # Until the shortest series ends, no lane needs masking.
            all_alive = clock.shortest().at_least(low).at_most(high)
            if lanes == 1 and list(kept) == ["above"]:
                count = _count_above(code, rows, low, high, threshold)
                kept["above"].set(kept["above"].get() + count)
            else:
                with code.loop(low, all_alive) as n:
                    take(n, False)
            if lanes > 1:
                with code.loop(all_alive, high) as n:
                    take(n, True)
        for name, variable in kept.items():
            places[name].store(variable.get())


def _count_above(code: Code, values: Whole, begin: Whole, end: Whole, threshold: Vector) -> Vector:
    """In a lone series. Unlike a sum, a count is exact in any order, so it can run along time."""
    count, limit = Variable(zeros(code.builder, LINE)), threshold.widened(LINE)
    places = count.get().like(count.get().value.type([*range(LINE)]))
    with code.loop(begin, end, LINE) as n:
        counts = ((values + n * 4).load(LINE) > limit) & (places < (end - n).as_floats(LINE))
        count.set(counts.choose(count.get() + 1, count.get()))
    return count.get().folded(1, Vector.__add__)


def _named(name: str) -> Any:
    return Signal(Expr("named", (), (name,)))


def _evaluated(signal: Signal, values: dict[str, Vector]) -> Vector:
    like = next(iter(values.values()))
    return evaluate(
        signal.expr, lambda e: like.filled(*e.params) if e.op == "const" else values[e.params[0]]
    )


def report(code: Code, pool: str) -> None:
    """A pool's value."""
    clock, state, target, start, stop = (
        code.clock(),
        code.place(),
        code.place(),
        code.whole(),
        code.whole(),
    )
    lanes, fallback, floor = code.lanes, code.number(code.lanes), code.number(code.lanes)
    values = {name: (state + i * code.row).load(lanes) for i, name in enumerate(state_rows(pool))}
    for name in values.keys() & set(SUMS):
        values[name] = values[f"whole {name}"] + values[name]
    if lanes == 1:  # a stream may be too long for a float to count
        count = (clock.shortest().at_most(stop) - start).as_floats(1)
    else:
        count = ARITHMETIC["min"](clock.lengths(lanes), stop.as_floats(lanes)) - start.as_floats(
            lanes
        )
    feature = Feature("", pool, fallback=_named("fallback"), floor=_named("floor"))
    value = value_of(feature, Statistics(*map(_named, STATISTICS)))
    target.store(_evaluated(value, values | {"count": count, "fallback": fallback, "floor": floor}))


def weigh(code: Code) -> None:
    """`readouts.Linear`. Its tables are each feature's centre and gain, and each bias and row."""
    features, count, zs, scores = code.place(), code.whole(), code.place(), code.place()
    lanes, n_scores, scalings, weights = code.lanes, code.whole(), code.table(), code.table()
    z = standardised(*map(_named, ("feature", "centre", "gain")))
    with code.loop(0, count) as index:
        values = {
            "feature": (features + index * code.row).load(lanes),
            "centre": (scalings + index * 8).spread(lanes),
            "gain": (scalings + index * 8 + 4).spread(lanes),
        }
        (zs + index * code.row).store(_evaluated(z, values))
    with code.loop(0, n_scores) as score:
        bias = weights + score * (count + 1) * 4
        total = Variable(bias.spread(lanes))
        with code.loop(0, count) as index:
            weight = (bias + index * 4 + 4).spread(lanes)
            total.set(total.get() + weight * (zs + index * code.row).load(lanes))
        (scores + score * code.row).store(total.get())


def descend(code: Code) -> None:
    """`readouts.Tree`, whose nodes are numbered in reading order, so a split's `near` is the next.

    Its tables are each split's number, feature, threshold and `far`, and each node's shares.
    """
    features, reached, scores = code.place(), code.place(), code.place()
    n_splits, n_scores, splits, shares = code.whole(), code.whole(), code.table(), code.table()
    node = Variable(zeros(code.builder, code.lanes))
    with code.loop(splits, splits + n_splits * 16, 16) as split:
        number, threshold, far = ((split + 4 * field).spread(code.lanes) for field in (0, 2, 3))
        value = (features + (split + 4).read_float() * code.row).load(code.lanes)
        branch = (value <= threshold).choose(number + 1, far)
        node.set(node.get().equals(number).choose(branch, node.get()))
    reached.store(node.get())
    with code.loop(0, code.row, 4) as lane:
        own = shares + (reached + lane).read_float() * n_scores * 4
        with code.loop(0, n_scores) as score:
            (scores + score * code.row + lane).store((own + score * 4).load(1))


def choose_class(code: Code) -> None:
    """As `readouts.best_classes`."""
    lanes, scores, count, target = code.lanes, code.place(), code.whole(), code.place()
    best = Variable(zeros(code.builder, lanes))
    highest = Variable(best.get().filled(-math.inf))
    with code.loop(0, count) as index:
        score = (scores + index * code.row).load(lanes)
        is_higher = score > highest.get()
        best.set(is_higher.choose(index.as_floats(lanes), best.get()))
        highest.set(is_higher.choose(score, highest.get()))
    target.store(best.get())
