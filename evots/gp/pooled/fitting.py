"""One whole fit: the examples, the search, and the front of models."""

import gc
import random
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from evots.engine.jit import in_threads
from evots.gp.pooled.evolving import MAIN, Job, evolve
from evots.gp.pooled.examples import make_examples, sample_for_search
from evots.gp.pooled.for_devices import runnable
from evots.gp.pooled.front import Builder, Row, Union
from evots.gp.pooled.history import as_logbook
from evots.gp.pooled.judging import ByLabels, ByTeacher, ByTrial, HeldOut, Judge, hold_out
from evots.gp.pooled.readout import Weigher, scores_of
from evots.gp.pooled.settings import Settings
from evots.gp.pooled.snapshot import Spelt, spelt
from evots.gp.training import Training, count_apart, overlapping
from evots.language.guard import lean_guard
from evots.model.lead_in import showing_their_start
from evots.model.scaling import scaled
from evots.model.verify import steady_features

_SMALL = 8  # the first sizes of the front
# Earlier searches' copies of their series hang on cycles, and the collector cannot see their size.
_WORTH_COLLECTING = 2**22  # values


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
    leading: list[Spelt]  # the full-rate trees of the small models
    logbook: Any


def fit_front(training: Training, settings: Settings, job: Job) -> Front:
    clock = job.clock
    if settings.budget.is_limited:
        guard = lean_guard(int(training.series.lengths.min()))
        lean = tuple(replace(channel, guard=guard) for channel in training.channels)
        training = replace(training, channels=lean)
    found = _search(MAIN, training, settings, job)
    judge = found.by_teacher or _by_trial(training, settings, job)
    rows, count = _rows(found, judge, training, settings), count_apart(training.places)
    best = {len(row.columns): row for row in sorted(rows, key=lambda row: row.estimated_accuracy)}
    # One feature that suits these groups says little about others.
    may_be_plain = found.by_teacher and not training.is_grouped
    plain = settings.for_a_plain_cause(count) if may_be_plain else None
    if plain and not clock.should_stop():
        clock.report(1, "looking for a plain cause")
        few = _search("plain", training, plain, job, found.leading)
        values = few.weigher.standardised(few.union.values(training.series, settings.threads))
        judge = ByLabels(values, training.y, training.weights, count, settings.series_a_feature)
        for row in _rows(few, judge, training, settings):
            size, rival = len(row.columns), best.get(len(row.columns), row)
            lost = rival.estimated_accuracy - row.estimated_accuracy
            best[size] = row if lost <= settings.allowance(size, count) else rival
    return Front([best[size] for size in sorted(best)], found.logbook)


def _rows(found: _Found, judge: Judge, training: Training, settings: Settings) -> list[Row]:
    builder = Builder(found.union, found.weigher, judge, training)
    rows = in_threads(builder.row, found.models, settings.threads)
    return runnable(rows, settings.budget, training)


def _by_trial(training: Training, settings: Settings, job: Job) -> Judge:
    """Judge by a lighter search that never saw some of the blocks.

    Cross-validating the readout alone would flatter, as its features were chosen on all of them.
    """
    if not settings.trial_effort or job.clock.should_stop():
        return ByTrial([], [])
    is_held = hold_out(training.y, training.blocks, np.random.default_rng(training.seed))
    is_kept = ~overlapping(training.places, is_held)
    if not is_held.any() or set(training.y[is_kept]) != set(training.y):
        return ByTrial([], [])
    job.clock.report(1, "estimating each size's accuracy")
    size = max(round(settings.population_size * settings.trial_effort), 1)
    lighter = replace(
        settings, population_size=size, most_taught=0, generations=(settings.generations + 1) // 2
    )
    trial, held = _search("trial", training.take(is_kept), lighter, job), training.take(is_held)
    values = trial.weigher.standardised(trial.union.values(held.series, settings.threads))

    def scored(columns: Sequence[int]) -> HeldOut:
        scores = scores_of(trial.weigher.readout(columns), values[:, columns])
        return HeldOut(scores, held.y, held.weights, count_apart(held.places))

    return ByTrial(list(map(len, trial.models)), in_threads(scored, trial.models, settings.threads))


def _search(
    name: str, training: Training, settings: Settings, job: Job, hints: Sequence[Spelt] = ()
) -> _Found:
    rng, clock = np.random.default_rng(training.seed), job.clock
    rows, weights = sample_for_search(training.series, training.y, training.weights, settings, rng)
    sampled = replace(training.take(rows), weights=weights)
    examples = make_examples(scaled(sampled.series, training.channels), sampled, settings, rng)
    if examples.series.samples.size > _WORTH_COLLECTING:
        gc.collect()
    if not examples.is_taught:
        settings = replace(settings, penalty=settings.untaught_penalty)
    with _seeding_deap(training.seed) if settings.is_customised else nullcontext():
        search, models = evolve(name, training, examples, settings, job, hints, rng)
    examples, fast = search.examples, search.domains[0]

    chosen = (one for model in models for one in model)
    union = Union(chosen, training.channels, clock.was_cut_short)
    steady = set(steady_features(union.measurements, sampled.series, clock.checks_end()))
    if training.may_run_on:
        steady -= showing_their_start(union.measurements, sampled.series, settings.threads)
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
    leading = spelt((one.tree for one in sources if one.domain is fast), fast.toolbox.pset)
    by_size = {len(own): own for own in columns}
    ordered = [by_size[size] for size in sorted(by_size)]
    return _Found(ordered, union, weigher, judge, leading, as_logbook(search.history))


@contextmanager
def _seeding_deap(seed: int) -> Iterator[None]:
    """DEAP's own operators draw from the global generator. The user gets theirs back."""
    theirs = random.getstate()
    random.seed(seed)
    try:
        yield
    finally:
        random.setstate(theirs)
