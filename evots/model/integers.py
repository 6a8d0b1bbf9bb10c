"""What the `c-fixed` export needs from the training data, and the labels that it gives."""

import math
from contextlib import suppress
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from evots.data.series import SeriesSet
from evots.engine.batch import Singles
from evots.engine.integers import IntegerProgram, Wholes, formulas
from evots.language.costs import cost
from evots.language.definition import Channel, Definition, Measurements, Ranges
from evots.language.expression import channel, rewrite
from evots.language.fixed.lowering import IntegerModel, Weights, in_integers
from evots.language.fixed.signals import Input, core_of, unbounded
from evots.language.functions import Equation
from evots.language.pools import Feature
from evots.language.readouts import best_classes
from evots.language.schedule import MOST_SAMPLES, kept_in, kept_leaf
from evots.language.signal import Signal
from evots.language.system import history, name_supply
from evots.model.compiled import Compiled

# Instructions times samples that are replayed to count the labels that change, and the most series.
_MOST_WORK, _MOST_TRIED = 10**8, 1000
_LANES = 64
_LARGEST = float(np.finfo(np.float32).max)


def ranged(definition: Definition, series: SeriesSet, scores: Singles | None = None) -> Definition:
    """`definition`, knowing how large its signals get, and how many labels integers change.

    `scores` are its own for `series`, if they are at hand.
    """
    definition = replace(definition, ranges=_ranges(definition, series))
    work = cost(definition).instructions * series.lengths.sum()
    count = min(math.ceil(len(series) * _MOST_WORK / work), _MOST_TRIED)
    # At random, as the classes may take turns.
    rows = np.sort(np.random.default_rng(0).permutation(len(series))[:count])
    tried = series.take(rows)
    with suppress(ValueError):  # the export says why
        found = fixed_labels(definition, tried)
        scores = Compiled(definition).outputs(tried)[1] if scores is None else scores[rows]
        changed = int(np.sum(found != best_classes(scores)))
        assert definition.ranges
        return replace(
            definition, ranges=replace(definition.ranges, changed=changed, tried=len(tried))
        )
    return definition


def fixed_labels(definition: Definition, series: SeriesSet) -> NDArray[np.intp]:
    """The class index that `c-fixed` gives each series, its guard aside.

    A definition without ranges takes them from `series`. One that integers cannot express raises a
    ValueError.
    """
    labels: NDArray[np.intp] = fixed_scores(definition, series).argmax(axis=1)
    return labels


def fixed_scores(definition: Definition, series: SeriesSet) -> Wholes:
    """`(series, class)`, as `model_scores` gives them."""
    if series.lengths.max() > MOST_SAMPLES:
        raise ValueError(f"In integers a series has at most {MOST_SAMPLES:,} samples: use windows.")
    ranges = definition.ranges or _ranges(definition, series)
    return replayed(in_integers(replace(definition, ranges=ranges)), series)


def replayed(model: IntegerModel, series: SeriesSet) -> Wholes:
    rows = {kept_leaf(kept): channel(row) for row, kept in enumerate(kept_in(model.features))}
    features = formulas(
        rewrite(model.features, lambda e: rows.get(e, e)), _statistics(model, series)
    )
    if not isinstance(model.scores, Weights):
        return formulas(model.scores, features).T
    centres, limits, shifts, weights, biases = (np.array(t, np.int64) for t in model.scores)
    scores: Wholes = ((features.T - centres).clip(-limits, limits) >> shifts) @ weights.T + biases
    return np.pad(scores, ((0, 0), (int(len(biases) == 1), 0)))


def _statistics(model: IntegerModel, series: SeriesSet) -> Wholes:
    """`(statistic, series)`, in the order of `kept_in`."""
    kept, (fast, *slow) = kept_in(model.features), model.stages
    table = np.zeros((len(kept), len(series)), np.int64)
    sums = [(stage.period, name) for stage in slow for name in stage.sources]
    frames = [(name, width, model.frame_shifts.get((width, name), 0)) for width, name in sums]
    programs = []
    for stage in model.stages:
        names, rows = {equation.name for equation in stage.equations}, []
        for row, one in enumerate(kept):
            if one.signal in names and one.name == "count":
                steps = np.minimum(series.lengths // stage.period, one.span[1])
                table[row] = np.maximum(steps - one.start, 0)
            elif one.signal in names:
                rows.append(row)
        own = [kept[row] for row in rows]
        programs.append(
            (
                np.array(rows, np.intp),
                IntegerProgram(stage.equations, own, frames * (stage is fast)),
            )
        )
    used = [source for source in history(fast.equations) if isinstance(source, int)]
    order = series.lengths.argsort(kind="stable")
    for block in np.array_split(order, -(-len(order) // _LANES)):
        lengths, (places, program) = series.lengths[block], programs[0]
        table[np.ix_(places, block)], framed = program.run(
            _read(model.inputs, used, series.take(block)), lengths
        )
        for stage, (places, program) in zip(slow, programs[1:], strict=True):
            steps = lengths // stage.period
            values = framed[[width == stage.period for width, _ in sums], : steps.max()]
            table[np.ix_(places, block)] = program.run(values, steps)[0]
    return table


def _read(inputs: list[Input], used: list[int], series: SeriesSet) -> Wholes:
    """`(channel, time, series)`, as a user would pass them: rounded, held, and with gaps filled.

    The channels that are not `used` are 0.
    """
    scales, offsets, limits = np.array(inputs)[used].T[:, :, None, None]
    steps = np.minimum(np.arange(series.lengths.max())[:, None], series.lengths - 1)
    firsts = series.starts + np.array(used, np.int64)[:, None, None] * series.strides
    with np.errstate(over="ignore"):
        values = np.rint(series.samples[firsts + steps] * scales).clip(-(2**15), 2**15 - 1)
    values = (values - offsets).clip(-limits, limits)
    if (gaps := np.isnan(values)).any():
        latest = np.maximum.accumulate(np.where(gaps, 0, steps), axis=1)
        values = np.nan_to_num(np.take_along_axis(values, latest, axis=1))
    found = np.zeros((len(inputs), *steps.shape), np.int64)
    found[used] = values
    return found


def _ranges(definition: Definition, series: SeriesSet) -> Ranges:
    some = series.take(np.arange(0, len(series), max(int(series.lengths.sum()) // 2**17, 1)))
    joined = np.hstack(list(some))
    channels = tuple(map(_extent, definition.channels, joined))
    core, length = core_of(definition), int(series.lengths.max())
    fresh_name = name_supply(core, "size")
    sizes = [Equation(fresh_name(), abs(Signal(expr)).expr) for expr in unbounded(core)]
    if not sizes:
        return Ranges(channels, length)
    features = tuple(Feature(equation.name, "max") for equation in sizes)
    peaks = Compiled(Measurements(definition.channels, (*core, *sizes), features)).outputs(series)[
        0
    ]
    # A garbled series or two must not coarsen the rest.
    usual = np.quantile(peaks.clip(0, _LARGEST), 0.99, axis=0, method="higher")
    peaks = np.minimum(peaks.max(axis=0).clip(0, _LARGEST), 4.0 * usual.astype(float))
    return Ranges(channels, length, tuple(float(f"{peak:.3g}") for peak in peaks))


def _extent(details: Channel, values: NDArray[np.float64]) -> tuple[float, float, bool]:
    is_whole = not (np.abs(values - np.rint(values)) > 0).any()
    if details.guard.seen:
        return *details.guard.seen, is_whole
    values = values[~np.isnan(values)]
    return *((float(values.min()), float(values.max())) if values.size else (0.0, 0.0)), is_whole
