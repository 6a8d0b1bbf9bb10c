"""`EventDetector`: evolved equations that report each rare, short thing in a signal once."""

import math
import sys
import time
from collections.abc import Callable, Iterable, Mapping
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.utils.validation import check_is_fitted

from evots.classifiers.equation import check_effort
from evots.classifiers.event_examples import scene_of
from evots.classifiers.event_fitting import Fitting
from evots.classifiers.event_inputs import checked
from evots.classifiers.event_search import Searcher
from evots.engine.jit import count_threads
from evots.gp.checks import as_seed, check_real
from evots.model.events import Event
from evots.model.explaining import Explanation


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
    budget : as for `EquationClassifier`. Without a limit, it is under 250 instructions a sample.
    generations : of each search. None is 32.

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
        check_effort(self)
        given = checked(X, y, options, self.events, self.window, self.step, self.tolerance)
        if self.false_alarms is not None:
            _check_false_alarms(self.false_alarms, given.layout.rate)
        self.__dict__.pop("stopped_early_", None)
        rng, threads = np.random.default_rng(as_seed(self.random_state)), count_threads(self.n_jobs)
        scene = scene_of(given.data, given.track, given.truth, given.tolerance, rng)
        names = ("budget", "n_equations", "population_size", "generations")
        settings = {name: getattr(self, name) for name in names}
        settings |= {"n_jobs": threads, "primitives": self.primitives and list(self.primitives)}
        deadline = began + (math.inf if self.time_limit is None else self.time_limit)
        searcher = Searcher(given, scene, settings, deadline, rng)
        fitting = Fitting(given, scene, searcher, self.false_alarms, threads, self._say)
        self.model_, self.estimate_ = fitting.fit()
        self.classes_, self.held_out_ = self.model_.classes_, scene.words
        self.notes_ = fitting.notes
        self.stopped_early_ = searcher.is_cut_short
        if searcher.is_interrupted:
            raise KeyboardInterrupt
        return self

    def predict(self, X: Any) -> list[Event]:
        """The events in files, recordings or signals; see `Model.events`."""
        check_is_fitted(self, "model_")
        return self.model_.events(X, self.n_jobs)

    def explain(self, X: Any, count: int = 3) -> list[Explanation]:
        """For each event, up to `count` features that set it apart from the background."""
        check_is_fitted(self, "model_")
        return self.model_.explain(X, count, self.n_jobs)

    def score(self, X: Any, y: Any = None) -> float:
        """F1. `model_.score_events` has the other figures."""
        check_is_fitted(self, "model_")
        return self.model_.score_events(X, y, self.n_jobs).f1 or 0.0

    def _say(self, text: str) -> None:
        if self.verbose:
            print(text, file=sys.stderr, flush=True)


def _check_false_alarms(per_hour: Any, rate: float | None) -> None:
    check_real("false_alarms", per_hour, 1e-6, 1e9)
    if rate is None:
        raise ValueError("False alarms an hour need the sampling rate: pass --rate HZ.")
