"""Slow, obviously right twins of the engine: one operation at a time, in NumPy float32."""

import numpy as np

from evots.language.operations import calculate
from evots.language.pools import STATISTICS, SUM_BLOCK, watched_by
from evots.language.stages import equation_periods
from evots.language.system import core_form

f32 = np.float32


def scale(series, channels):
    scaled = np.zeros(series.shape, f32)
    for c, channel in enumerate(channels):
        held = f32(0)
        for n, sample in enumerate(series[c]):
            if not np.isnan(sample) and channel.is_single:
                held = (f32(sample) - f32(channel.offset)) * f32(2.0**-channel.exponent)
            elif not np.isnan(sample):
                held = f32((sample - channel.offset) * 2.0**-channel.exponent)
            scaled[c, n] = held
    return scaled


def distance(window, taps, normalised):
    k, taps = f32(1 / len(taps)), [f32(tap) for tap in taps]
    if not normalised:
        return np.sqrt(sum((v - t) * (v - t) for v, t in zip(window, taps, strict=True)) * k)
    shifted = [v - window[-1] for v in window]
    mean = sum(shifted) * k
    variance = sum(d * d for d in shifted) * k - mean * mean
    match = (sum(d * tap for d, tap in zip(shifted, taps, strict=True)) * k) / np.sqrt(variance)
    power = f32(any(taps))
    square = np.where(variance > 0, (1 + power) - (match + match), power)
    return np.sqrt(np.where(square > 0, square, f32(0)))


def evaluate(root, leaf):
    known = {}

    def value(expr):
        if expr not in known:
            if expr.op == "const":
                known[expr] = f32(expr.params[0])
            elif expr.op in ("time", "input", "ref", "distance", "frames"):
                known[expr] = leaf(expr)
            else:
                known[expr] = calculate(expr.op, *map(value, expr.args))
        return known[expr]

    return value(root)


@np.errstate(all="ignore")
def run(equations, x):
    """Every signal of a system, by name. `x` is float32, `(channels, time, ...)`."""
    equations = core_form(equations)
    periods, frames = equation_periods(equations), {}
    signals = {name: np.zeros((x.shape[1] // k, *x.shape[2:]), f32) for name, k in periods.items()}

    def past(expr, n):
        source, lag = expr.params
        values = x[source] if expr.op == "input" else signals[source]
        return values[n - lag] if n >= lag else f32(0)

    def leaf(expr, n):
        if expr.op == "time":
            return f32(n)
        if expr.op == "distance":
            taps, dilation, normalised = expr.params
            window = [past(expr.args[0], n - i * dilation) for i in range(len(taps))][::-1]
            return distance(window, taps, normalised)
        if expr.op == "frames":
            (width,), held = expr.params, f32(0)
            for m in range(n + 1):
                if (expr, m) not in frames:
                    samples = (past(expr.args[0], m * width + i) for i in range(width))
                    frames[expr, m] = sum(samples, f32(0)) * f32(1 / width)
                held = np.where(np.isnan(frames[expr, m]), held, frames[expr, m])[()]
            return held
        return past(expr, n)

    for sample in range(x.shape[1]):
        for equation in equations:
            n, left = divmod(sample - periods[equation.name] + 1, periods[equation.name])
            if n >= equation.start and not left:
                signals[equation.name][n] = evaluate(equation.expr, lambda e, n=n: leaf(e, n))
    return signals


@np.errstate(all="ignore")
def statistics(signal, start=0, stop=None, threshold=0.0):
    s = dict.fromkeys(STATISTICS, f32(0)) | {"largest": f32(-np.inf), "smallest": f32(np.inf)}
    whole, part = np.zeros(5, f32), np.zeros(5, f32)
    for n in range(len(signal))[start:stop]:
        v = signal[n]
        if n % SUM_BLOCK == 0:
            whole, part = whole + part, np.zeros(5, f32)
        d = v - signal[start]
        part += np.array([v, v * v, v > f32(threshold), d, d * d], f32)
        s["last"], s["count"] = v, s["count"] + 1
        if v > s["largest"]:
            s["largest"] = v
        if v < s["smallest"]:
            s["smallest"] = v
    s["total"], s["squares"], s["above"], s["drift"], s["scatter"] = whole + part
    return np.array([s[name] for name in STATISTICS], f32)


def outputs(definition, series):
    """The features and the class scores of one raw `(channels, time)` series."""
    signals = run(definition.equations, scale(series, definition.channels))
    running = np.concatenate(
        [np.empty(0, f32)]
        + [statistics(signals[name], *window) for name, *window in watched_by(definition.features)]
    )
    return [
        np.array([evaluate(expr, lambda leaf: running[leaf.params[0]]) for expr in exprs], f32)
        for exprs in definition.readout_expressions()
    ]


@np.errstate(all="ignore")
def is_usable(definition, series):
    n = series.shape[1]
    scaled = scale(series, definition.channels)
    for c in definition.channels_read():
        guard, factor = definition.channels[c].guard, 2.0 ** -definition.channels[c].exponent
        still = np.sum(
            np.abs(np.diff(scaled[c, :: guard.stride], prepend=f32(0)))
            <= f32(guard.least_step * factor)
        )
        if guard.most_missing and np.isnan(series[c]).sum() >= f32(guard.most_missing) * n:
            return False
        if guard.farthest and np.abs(scaled[c]).max() > f32(guard.farthest * factor):
            return False
        if guard.most_still and still >= f32(guard.most_still / guard.stride) * n + 2:
            return False
    return n >= definition.shortest_series()


def classify(definition, series):
    if not is_usable(definition, series):
        return -1
    best, best_score = 0, -np.inf
    for index, score in enumerate(outputs(definition, series)[1]):
        if score > best_score:
            best, best_score = index, score
    return best


def same_bits(a, b):
    """Equal bit for bit, except that any NaN equals any other."""
    a, b = np.asarray(a, f32), np.asarray(b, f32)
    equal = (a.view(np.uint32) == b.view(np.uint32)) | (np.isnan(a) & np.isnan(b))
    return a.shape == b.shape and bool(equal.all())


def lexicase(by_case, sizes, k, epsilon, generator):
    """The winning columns, from the same random numbers as the kernel draws."""
    cases, winners = list(range(len(by_case))), []
    for _ in range(k):
        alive = list(range(len(sizes)))
        for step in range(len(cases)):
            if len(alive) > 1:
                other = step + int(generator.random() * (len(cases) - step))
                cases[step], cases[other] = cases[other], cases[step]
                values = by_case[cases[step]]
                alive = [c for c in alive if values[c] >= values[alive].max() - epsilon]
        tickets = np.repeat(alive, sizes[alive])
        winners.append(tickets[int(generator.random() * len(tickets))])
    return winners


def naive_events(margins, classes, rule):
    """`(window, class)` for each event of one recording, and `(window, -1)` for a blind stretch."""
    reports, at, threshold = [], 0, np.float32(rule.threshold)

    def is_resting(at):
        return any(
            classes[at - back] < 0 or (back <= rule.rest and margins[at - back] > threshold)
            for back in range(1, min(max(rule.rest, 1), at) + 1)
        )

    while at < len(margins):
        if classes[at] < 0 and (not at or classes[at - 1] >= 0):
            reports.append((at, -1))
        elif classes[at] > 0 and margins[at] > threshold and not is_resting(at):
            best = at
            while at - best < rule.wait and at + 1 < len(margins) and classes[at + 1] > 0:
                at += 1
                best = at if margins[at] > margins[best] else best
            reports += [(best, int(classes[best]))] * (at - best == rule.wait)
        at += 1
    return reports
