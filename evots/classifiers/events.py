"""`EventDetector`: evolved equations that report each rare, short thing in a signal once."""

import math
import sys
import time
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.utils.validation import check_is_fitted

from evots.classifiers.equation import EquationClassifier
from evots.classifiers.event_choice import (
    TAIL,
    Choice,
    Chooser,
    fewest_vouched,
    level_of,
    rules_for,
)
from evots.classifiers.event_examples import Scene, scene_of
from evots.classifiers.event_inputs import Given, checked
from evots.data.dataset import Dataset, Mask
from evots.engine.jit import count_threads
from evots.gp.checks import as_seed, check_real, check_whole
from evots.gp.pooled.budget import Budget
from evots.gp.pooled.settings import Settings
from evots.language.costs import cost
from evots.language.events import EventRule
from evots.model import Model
from evots.model.event_scores import EventScore, Matched
from evots.model.events import Event, Margins, Scan

# A detector never sleeps, so it always has a budget: these instructions a sample, or cycles.
_INSTRUCTIONS = {"cortex-m4f": 500, "cortex-m0": 1000, "avr": 8000}
# That is for so many open windows. With more of them it grows in proportion.
_USUAL_OVERLAP = 6
# The windows that a search sees. Long or wide ones are fewer, to keep within so many values.
_EXAMPLES, _FEWEST_EXAMPLES, _MOST_VALUES = 4000, 800, 2**22
_GENERATIONS = 24
# The model that finds the hard background needs only to be roughly right.
_SCOUT_EQUATIONS, _SCOUT_EFFORT = 3, 0.2
# Of a time limit, the share for searching. Scanning the recordings takes the rest.
_SEARCH_TIME = 0.75


class _Search(EquationClassifier):
    # Held-out events judge the sizes, in place of a trial. Shifted copies do a teacher's job.
    # Products of features did worse on new people.
    _settings = replace(Settings(), trial_effort=0, most_taught=0, pairs=0)

    def models(self) -> list[Model]:
        """The front, without the ranges for integers that make `pick` slower."""
        whole = self.model_.definition
        return [
            Model(replace(whole, equations=d.equations, features=d.features, readout=d.readout))
            for d in (row.definition for row in self._front.rows)
        ]


class EventDetector(BaseEstimator):  # type: ignore[misc]
    """Find events in an endless signal. All that has none of the labels `events` is background.

    The size and the threshold are chosen on held-out groups, files or stretches.

    Parameters
    ----------
    events : a label, a list of them, or text such as "fall,jump".
    window : what the model sees, with the event in its middle: samples, or a time such as "1s".
    step : between two windows. None is a sixth of the window.
    tolerance : how near a true event a hit must be. None is 15% of the window.
    false_alarms : an hour, at most. None aims at the best F1.
    budget : as for `EquationClassifier`. Without a limit, it is 500 instructions a sample.
    generations : of each search. None is 24.

    The others are those of `EquationClassifier`.

    Attributes
    ----------
    model_ : the detector, a `Model`.
    estimate_ : an `EventScore` on the held-out parts, or None if none could be held out.
    held_out_ : what those parts were, in words.
    notes_ : sentences on what the fit could not vouch for.
    """

    def __init__(
        self,
        events: Any = None,
        window: int | str | None = None,
        *,
        step: int | str | None = None,
        tolerance: int | str | None = None,
        false_alarms: float | None = None,
        budget: Mapping[str, Any] | None = None,
        n_equations: int | None = None,
        population_size: int = 128,
        generations: int | None = None,
        primitives: Iterable[Callable[..., Any]] | None = None,
        random_state: Any = None,
        n_jobs: int = 1,
        time_limit: float | None = None,
        verbose: bool = False,
    ) -> None:
        self.events = events
        self.window = window
        self.step = step
        self.tolerance = tolerance
        self.false_alarms = false_alarms
        self.budget = budget
        self.n_equations = n_equations
        self.population_size = population_size
        self.generations = generations
        self.primitives = primitives
        self.random_state = random_state
        self.n_jobs = n_jobs
        self.time_limit = time_limit
        self.verbose = verbose

    def fit(self, X: Any, y: Any = None, **options: Any) -> Self:
        """Fit on files or a DataFrame, with the options of `read`; or on `load_recordings`' data.

        Or `X` is a signal, or a list of them, and `y` has a label for each sample. The options are
        then `rate`, `units`, `channel_names` and `groups`.
        """
        began = time.monotonic()
        if self.time_limit is not None:
            check_real("time_limit", self.time_limit, 0, math.inf)
        check_whole("population_size", self.population_size, 1, 10_000)
        check_whole("generations", self.generations or 0, 0, 10**6)
        given = checked(X, y, options, self.events, self.window, self.step, self.tolerance)
        if self.false_alarms is not None:
            _check_false_alarms(self.false_alarms, given.layout.rate)
        self.__dict__.pop("stopped_early_", None)
        run = _Run(self, given, began + (math.inf if self.time_limit is None else self.time_limit))
        self.model_, self.estimate_ = run.fit()
        self.classes_, self.held_out_, self.notes_ = (
            self.model_.classes_,
            run.scene.words,
            run.notes,
        )
        self.stopped_early_ = run.is_cut_short
        if run.is_interrupted:
            raise KeyboardInterrupt
        return self

    def predict(self, X: Any) -> list[Event]:
        """The events in files, recordings or signals; see `Model.events`."""
        check_is_fitted(self, "model_")
        return self.model_.events(X, self.n_jobs)

    def score(self, X: Any, y: Any = None) -> float:
        """F1. `model_.score_events` has the other figures."""
        check_is_fitted(self, "model_")
        return self.model_.score_events(X, y, self.n_jobs).f1 or 0.0


def _check_false_alarms(per_hour: Any, rate: float | None) -> None:
    check_real("false_alarms", per_hour, 1e-6, 1e9)
    if rate is None:
        raise ValueError("False alarms an hour need the sampling rate: pass --rate HZ.")


class _Run:
    """One fit: a search on everything, and one without each fold, to judge the first by."""

    def __init__(self, detector: EventDetector, given: Given, deadline: float) -> None:
        self._detector, self._given, self._deadline = detector, given, deadline
        self._rng = np.random.default_rng(as_seed(detector.random_state))
        self._threads, self._budget = count_threads(detector.n_jobs), self._full_budget()
        self._primitives = None if detector.primitives is None else list(detector.primitives)
        self.scene: Scene = scene_of(
            given.data, given.track, given.truth, given.tolerance, self._rng
        )
        self.notes: list[str] = []
        self.is_cut_short = self.is_interrupted = False

    def fit(self) -> tuple[Model, EventScore | None]:
        scene, aim = self.scene, self._detector.false_alarms
        everything, folds = np.ones(len(scene.folds), np.bool_), np.unique(scene.folds).tolist()
        self._say("Searching on all of the recordings.")
        if (search := self._searched(everything, len(folds) + 1)) is None:
            raise ValueError(
                "Some class has no event with a whole window around it, or there is no "
                "background: pass a shorter --window, or give longer recordings."
            )
        models = self._affordable(search.models())
        found, done = self._held_out(models, folds)
        if len(done) < 2:
            self.notes.append(
                "Too little was held out, so the size and the threshold are the training data's."
            )
            found = [self._from_level(model, everything) for model in models]
        chooser = Chooser(scene, [self._scan(one) for one in found], aim)
        choice = chooser.choose(done if len(done) > 1 else folds)
        size, rule = self._confirmed(models, choice)
        if aim and (hours := self._scan(found[size]).hours() or 0) * aim < fewest_vouched():
            self.notes.append(
                f"{hours:.2g} hours cannot vouch for {aim:g} false alarms an hour, so the "
                f"threshold is extrapolated: record {fewest_vouched() / aim:.2g} hours or more."
            )
        picked = search.pick(size).model_.definition
        front = tuple(
            row._replace(estimated_accuracy=round(merit, 4) if len(done) > 1 else None)
            for row, merit in zip(picked.front, choice.merits.tolist(), strict=False)
        )
        readout = replace(picked.readout, labels=self._given.labels)
        model = Model(
            replace(picked, readout=readout, front=front, events=rule), self._given.layout
        )
        return model, chooser.estimate(done) if len(done) > 1 else None

    def _confirmed(self, models: Sequence[Model], choice: Choice) -> tuple[int, EventRule]:
        """The chosen size, or a larger one if it lags its held-out stand-ins even in training."""
        everything, aim = np.ones(len(self.scene.folds), np.bool_), self._detector.false_alarms
        for size in range(choice.size, len(models)):
            found, rule = self._margins(models[size], everything), choice.rules[size]
            level = 0.0 if aim is None else self._level(found, everything)
            rule = replace(rule, threshold=round(level + rule.threshold, 3))
            score = Matched.of(replace(self._scan(found), rule=rule), self.scene.truth).score()
            if ((score.f1 if aim is None else score.recall) or 0) >= round(choice.merits[size], 6):
                break
        return size, rule

    def _held_out(
        self, models: Sequence[Model], folds: list[int]
    ) -> tuple[list[Margins], list[int]]:
        """For each size, every window's margin by a model that never saw it; and the folds done."""
        scene, count, done = self.scene, len(self.scene.folds), list[int]()
        found = [
            Margins(np.full(count, -np.inf, np.float32), np.ones(count, np.int64), {})
            for _ in models
        ]
        try:
            for fold in folds:
                if self.is_interrupted:
                    break
                self._say(f"Searching without part {fold + 1} of {len(folds)}, to judge on it.")
                is_open, is_held = scene.apart_from(fold), scene.folds == fold
                search = self._searched(is_open, len(folds) - fold)
                if search is None or self.is_interrupted:
                    continue
                own = self._affordable(search.models())
                sizes = np.array([len(model.definition.features) for model in own])
                places = [int(np.abs(sizes - len(m.definition.features)).argmin()) for m in models]
                wanted = is_held | (is_open & (self._detector.false_alarms is not None))
                theirs = {at: self._from_level(own[at], wanted, is_open) for at in set(places)}
                for whole, at in zip(found, places, strict=True):
                    whole.margins[is_held] = theirs[at].margins[is_held]
                    whole.classes[is_held] = theirs[at].classes[is_held]
                done.append(fold)
        except KeyboardInterrupt:
            self.is_cut_short = self.is_interrupted = True
        return found, done

    def _searched(self, is_open: Mask, searches_left: int) -> _Search | None:
        """A rough model finds the hard background for the real one. None if a class is absent."""
        detector, track = self._detector, self.scene.track
        seconds = max(self._deadline - time.monotonic(), 0) * _SEARCH_TIME / searches_left
        count = int(
            np.clip(_MOST_VALUES / track.window / len(track.signal), _FEWEST_EXAMPLES, _EXAMPLES)
        )
        generations = _GENERATIONS if detector.generations is None else detector.generations
        effort = {"population_size": detector.population_size, "generations": generations}
        light = {name: math.ceil(value * _SCOUT_EFFORT) for name, value in effort.items()}
        light["n_equations"] = _SCOUT_EQUATIONS
        scout = self._fitted(is_open, count // 2, None, seconds * _SCOUT_EFFORT, light)
        if scout is None or self.is_interrupted:
            return scout
        margins = self._margins(scout.models()[-1], is_open).margins[is_open]
        settings = effort | {"n_equations": detector.n_equations}
        return self._fitted(is_open, count, margins, seconds * (1 - _SCOUT_EFFORT), settings)

    def _fitted(
        self, is_open: Mask, count: int, margins: Any, seconds: float, settings: Mapping[str, Any]
    ) -> _Search | None:
        given = self._given
        X, y, origins = self.scene.examples(is_open, count, self._rng, margins)
        if len(np.unique(y)) < len(given.labels):
            return None
        search = _Search(
            **settings, budget=self._budget, primitives=self._primitives, n_jobs=self._threads,
            random_state=int(self._rng.integers(2**31)),
            time_limit=seconds if math.isfinite(seconds) else None,
        )  # fmt: skip
        layout, data = given.layout, given.data
        examples = Dataset(
            X,
            y,
            data.channel_names,
            groups=origins,
            layout=layout,
            rate=layout.rate,
            units=data.units,
        )
        try:
            search.fit(examples)
        except KeyboardInterrupt:
            if not hasattr(search, "stopped_early_"):
                raise
            self.is_interrupted = True
        self.is_cut_short |= search.stopped_early_
        return search

    def _margins(self, model: Model, is_wanted: Mask) -> Margins:
        """For every window. Those that are not wanted have no margin."""
        track, count = self.scene.track, len(is_wanted)
        own = model.margins(track.windows(track.starts[is_wanted]), self._threads)
        whole = Margins(np.full(count, -np.inf, np.float32), np.ones(count, np.int64), {})
        whole.margins[is_wanted], whole.classes[is_wanted] = own[:2]
        return whole

    def _from_level(self, model: Model, is_wanted: Mask, is_learned: Mask | None = None) -> Margins:
        """To keep a rate of false alarms, margins count from the model's own `level_of`."""
        found = self._margins(model, is_wanted)
        if self._detector.false_alarms is not None:
            found.margins[:] -= self._level(found, is_wanted if is_learned is None else is_learned)
        return found

    def _level(self, found: Margins, is_learned: Mask) -> float:
        track = self.scene.track
        hours = len(track.starts) * track.step / (self._given.layout.rate or 1) / 3600
        per_hour = max(self._detector.false_alarms or 0, TAIL / hours)
        return level_of(self.scene, self._scan(found), is_learned, per_hour)

    def _scan(self, found: Margins) -> Scan:
        given, classes = self._given, np.array(self._given.labels, dtype=object)
        return Scan(given.track, found, rules_for(self.scene)[0], classes, given.layout.rate)

    def _full_budget(self) -> dict[str, Any]:
        asked, track = self._detector.budget or {}, self._given.track
        if (budget := Budget.of(asked)).is_limited:
            return dict(asked)
        share = max(track.window / track.step / _USUAL_OVERLAP, 1)
        return {"target": budget.target, "instructions": _INSTRUCTIONS[budget.target] * share}

    def _affordable(self, models: list[Model]) -> list[Model]:
        """The front up to the last model that leaves room for the event rule."""
        budget, pace = Budget.of(self._budget), Model(models[0].definition, self._given.layout).pace
        costs = [
            cost(replace(m.definition, events=EventRule()), budget.target, pace) for m in models
        ]
        if not (
            count := next((at for at, c in enumerate(costs) if not budget.allows(c)), len(costs))
        ):
            raise budget.refusal(costs[0])
        return models[:count]

    def _say(self, text: str) -> None:
        if self._detector.verbose:
            print(text, file=sys.stderr, flush=True)
