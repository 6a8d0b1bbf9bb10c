"""One whole fit: the examples, the search, and the front of models."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from random import Random
from typing import Any, Protocol

import numpy as np

from evots.engine.jit import in_threads
from evots.gp.nodes import Individual
from evots.gp.pooled.bands import slow_channels
from evots.gp.pooled.breeding import plain_trees, pooled_toolbox
from evots.gp.pooled.correlations import correlated_trees
from evots.gp.pooled.domain import Domain
from evots.gp.pooled.examples import Examples, make_examples, sample_for_search
from evots.gp.pooled.for_devices import surviving_integers, within_budget
from evots.gp.pooled.front import Builder, Row, Union
from evots.gp.pooled.judging import ByLabels, ByTeacher, ByTrial, HeldOut, Judge, hold_out
from evots.gp.pooled.readout import Weigher, scores_of
from evots.gp.pooled.search import PooledSearch
from evots.gp.pooled.settings import Settings
from evots.gp.pooled.spending import Tariff
from evots.gp.pooled.vocabulary import add_filters, default_set
from evots.gp.primitive_set import as_functions
from evots.gp.terminals import add_feedback, add_shapelets
from evots.gp.training import Training, count_apart, overlapping
from evots.language.costs import Prices
from evots.language.definition import by_name
from evots.language.guard import lean_guard
from evots.language.own_units import in_own_units
from evots.language.targets import target_named
from evots.model.scaling import scaled
from evots.model.verify import steady_features

# A feature of the front costs about this many passes over the data before the fit is done.
_FINISHING_PASSES = 2
# Beyond this many doublings, a band's power in the user's units would leave float32.
_FARTHEST_SCALE = 40
_SETTLING = 3  # generations between two exact costings
_SMALL = 8  # the first sizes of the front


class Clock(Protocol):
    @property
    def was_cut_short(self) -> bool: ...
    def should_stop(self) -> bool: ...
    def set_aside(self, seconds: float) -> None: ...
    def affordable(self, count: int, seconds_each: float) -> int: ...
    def checks_end(self) -> float: ...
    def report(self, done: float, text: str) -> None: ...


@dataclass(frozen=True)
class Additions:
    """What a user adds to the full-rate primitive set; see `EquationClassifier`."""

    primitives: Iterable[Callable[..., Any]] | None
    shapelets: int | None
    output_delays: int


@dataclass(frozen=True)
class Front:
    rows: list[Row]
    logbook: Any


@dataclass(frozen=True)
class _Found:
    """`models` are lists of the union's columns, from short to long."""

    models: list[list[int]]
    union: Union
    weigher: Weigher
    by_teacher: Judge | None
    leading: list[Individual]  # the full-rate trees of the small models
    logbook: Any


def fit_front(training: Training, settings: Settings, additions: Additions, clock: Clock) -> Front:
    if settings.budget.is_limited:
        guard = lean_guard(int(training.series.lengths.min()))
        lean = tuple(replace(channel, guard=guard) for channel in training.channels)
        training = replace(training, channels=lean)
    found = _search(training, settings, additions, clock)
    judge = found.by_teacher or _by_trial(training, settings, additions, clock)
    rows, count = _rows(found, judge, training, settings), count_apart(training.places)
    best = {len(row.columns): row for row in sorted(rows, key=lambda row: row.estimated_accuracy)}
    # One feature that suits these groups says little about others.
    plain = (
        settings.for_a_plain_cause(count) if found.by_teacher and not training.is_grouped else None
    )
    if plain and not clock.should_stop():
        clock.report(1, "looking for a plain cause")
        few = _search(training, plain, additions, clock, found.leading)
        values = few.weigher.standardised(few.union.values(training.series, settings.threads))
        judge = ByLabels(values, training.y, training.weights, count, settings.series_a_feature)
        for row in _rows(few, judge, training, settings):
            size, rival = len(row.columns), best.get(len(row.columns), row)
            lost = rival.estimated_accuracy - row.estimated_accuracy
            best[size] = row if lost <= settings.allowance(size, count) else rival
    return Front([best[size] for size in sorted(best)], found.logbook)


def _rows(found: _Found, judge: Judge, training: Training, settings: Settings) -> list[Row]:
    builder = Builder(found.union, found.weigher, judge, training.labels)
    rows, budget = in_threads(builder.row, found.models, settings.threads), settings.budget
    rows = within_budget(rows, budget, training.pace) if budget.is_limited else rows
    return surviving_integers(rows, training) if target_named(budget.target).is_integer else rows


def _by_trial(training: Training, settings: Settings, additions: Additions, clock: Clock) -> Judge:
    """Judge by a lighter search that never saw some of the blocks.

    Cross-validating the readout alone would flatter, as its features were chosen on all of them.
    """
    is_held = hold_out(training.y, training.blocks, np.random.default_rng(training.seed))
    is_kept = ~overlapping(training.places, is_held)
    if clock.should_stop() or not is_held.any() or set(training.y[is_kept]) != set(training.y):
        return ByTrial([], [])
    clock.report(1, "estimating each size's accuracy")
    size = max(round(settings.population_size * settings.trial_effort), 1)
    lighter = replace(
        settings, population_size=size, most_taught=0, generations=(settings.generations + 1) // 2
    )
    trial, held = (
        _search(training.take(is_kept), lighter, additions, clock),
        training.take(is_held),
    )
    values = trial.weigher.standardised(trial.union.values(held.series, settings.threads))

    def scored(columns: Sequence[int]) -> HeldOut:
        scores = scores_of(trial.weigher.readout(columns), values[:, columns])
        return HeldOut(scores, held.y, held.weights, count_apart(held.places))

    return ByTrial(list(map(len, trial.models)), in_threads(scored, trial.models, settings.threads))


def _search(
    training: Training, settings: Settings, additions: Additions, clock: Clock,
    hints: Sequence[Individual] = (),
) -> _Found:  # fmt: skip
    rng, tariff = np.random.default_rng(training.seed), _tariff(training, settings)
    rows, weights = sample_for_search(training.series, training.y, training.weights, settings, rng)
    sampled = training.take(np.isin(np.arange(len(training.y)), rows))
    sampled = replace(sampled, weights=weights)
    examples = make_examples(scaled(sampled.series, training.channels), sampled, settings, rng)
    breeder = Random(int(rng.integers(2**63)))
    domains = _domains(training, examples, settings, additions, clock, rng, breeder)
    search = PooledSearch(domains, examples, settings, tariff, breeder)
    most = search.sizes[-1]
    samples = int(examples.series.lengths.sum() + _FINISHING_PASSES * training.series.lengths.sum())

    def should_stop() -> bool:
        clock.set_aside(most * samples * search.seconds_a_sample())
        return clock.should_stop()

    real_series = examples.series.take(np.arange(len(examples.y)))
    seeds = [*hints, *correlated_trees(real_series, examples.y, pset := domains[0].toolbox.pset)]
    search.begin(seeds + (plain_trees(pset, len(training.channels)) if tariff else []), should_stop)
    for generation in range(1, settings.generations + 1):
        if should_stop():
            break
        search.step(should_stop)
        if tariff and not generation % _SETTLING and (chosen := search.chosen()):
            whole = Union(chosen, training.channels, is_brief=True)
            tariff.settle(chosen, whole.cost(settings.budget.target, training))
        done, count = f"{generation}/{settings.generations}", search.logbook[-1]["features"]
        clock.report(
            generation / settings.generations,
            f"generation {done}: {count} feature{'s' * (count != 1)}",
        )
    examples = search.examples
    models = search.finish(clock.affordable(most, samples * search.seconds_a_sample()))

    union = Union(
        (one for model in models for one in model), training.channels, clock.was_cut_short
    )
    steady = set(steady_features(union.measurements, sampled.series, clock.checks_end()))
    real = searched = union.values(training.series, settings.threads)
    if examples.is_taught or examples.is_grouped:
        searched = union.values(examples.series, settings.threads, is_scaled=True)
    weigher = Weigher(
        real, training.y, training.weights, searched, examples, search.teaching, settings
    )
    judge = search.teaching and ByTeacher(
        weigher.standardised(searched[examples.fresh]), examples, search.teaching
    )
    columns = [[c for one in model if (c := union.columns[one]) in steady] for model in models]
    sources = dict.fromkeys(one.parts[0].source for model in models[:_SMALL] for one in model)
    leading = [source.tree for source in sources if source.domain is domains[0]]
    by_size = {len(own): own for own in columns}
    return _Found(
        [by_size[size] for size in sorted(by_size)], union, weigher, judge, leading, search.logbook
    )


def _tariff(training: Training, settings: Settings) -> Tariff | None:
    if not (budget := settings.budget).is_limited:
        return None
    prices, channels = Prices(budget.target, training.pace), in_own_units(training.channels, [])[0]
    return Tariff(budget, prices, channels, len(training.labels), settings.budget_price)


def _domains(
    training: Training, examples: Examples, settings: Settings, additions: Additions, clock: Clock,
    rng: np.random.Generator, breeder: Random,
) -> list[Domain]:  # fmt: skip
    """The channels at their full rate and, if the series are long, their frames and bands."""
    channels, real, is_aligned = (
        training.channels,
        np.arange(len(examples.y)),
        not training.is_recording,
    )
    series, names = examples.series.take(real), [channel.name for channel in channels]
    length, cuts = int(np.median(series.lengths)), additions.shapelets is None
    # A recording's window must be long enough to hold a shape at many places.
    reach = length if is_aligned else max(length // 2, 1)
    theirs = [getattr(function, "__name__", "") for function in as_functions(additions.primitives)]
    pset = default_set(series, names, by_name(names), reach, cuts, theirs)
    add_filters(pset, len(channels), length, training.rate, theirs)
    pset.add_all(additions.primitives, weight=4)
    add_feedback(pset, additions.output_delays)
    seed, count = int(rng.integers(2**63)), additions.shapelets or 0
    add_shapelets(pset, count, series, examples.y, None, seed, settings.threads, clock.should_stop)
    toolbox = pooled_toolbox(pset, settings, breeder)
    domains = [Domain(examples.series, examples.real, channels, toolbox, is_aligned, settings, rng)]
    is_in_range = all(abs(channel.exponent) <= _FARTHEST_SCALE for channel in channels)
    if is_in_range and (
        slow := slow_channels(examples.series, channels, length, training.rate, settings)
    ):
        names = [channel.name for channel in slow.channels]
        pset = default_set(
            slow.series.take(real), names, range(len(names)), reach // slow.period, cuts
        )
        toolbox = pooled_toolbox(pset, settings, breeder)
        domains.append(
            Domain(
                slow.series,
                examples.real,
                slow.channels,
                toolbox,
                is_aligned,
                settings,
                rng,
                slow.period,
                slow.sources,
            )
        )
    return domains
