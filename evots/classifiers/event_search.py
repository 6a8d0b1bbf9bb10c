"""The equation search, on windows around events and of the background."""

import math
import time
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from evots.classifiers.equation import EquationClassifier
from evots.classifiers.event_examples import Scene
from evots.classifiers.event_gains import at_other_gains
from evots.classifiers.event_inputs import Given
from evots.data.dataset import Dataset, Mask
from evots.gp.pooled.budget import Budget
from evots.gp.pooled.settings import Settings
from evots.language.events import EventRule
from evots.model import Model

# A detector never sleeps, so it always has a budget: these instructions a sample, or cycles.
_INSTRUCTIONS = {"cortex-m4f": 250, "cortex-m0": 500, "avr": 4000}
# Twice as many gained nothing on held-out patients. That is for so many open windows: with more,
# decisions come more often, and it grows in proportion.
_USUAL_OVERLAP = 6
# The windows that a search sees. Long or wide ones are fewer, to keep within so many values.
_EXAMPLES, _FEWEST_EXAMPLES, _MOST_VALUES = 5000, 800, 2**22
_GENERATIONS = 32
# The model that finds the hard background needs only to be roughly right.
_SCOUT_EQUATIONS, _SCOUT_EFFORT = 3, 0.2
# Of a time limit, the share for searching. Scanning the recordings takes the rest.
_SEARCH_TIME = 0.75


class Search(EquationClassifier):
    # Held-out events judge the sizes, in place of a trial. Shifted copies do a teacher's job.
    # On new people, products of features did worse. The rule's level takes up their differences.
    _settings = replace(
        Settings(), trial_effort=0, most_taught=0, pairs=0, wariness=0, gain_spread=0,
        untaught_penalty=0.04, grouped_penalty=0.05,
    )  # fmt: skip

    def _completed(self, model: Model) -> Model:
        return model  # only the last search's front is kept, and is costed with its event rule

    def models(self) -> list[Model]:
        """The front, as far as it leaves room in the budget for an event rule.

        Unlike `pick`, this measures no new ranges for integers, which is slow.
        """
        budget, models, rule = Budget.of(self.budget), list[Model](), EventRule(drift=1.0)
        for row in self._front.rows:
            model = Model(replace(self._definition_of(row), events=rule), self.model_.layout)
            if not budget.allows(spent := model.cost(budget.target)):
                if not models:
                    raise budget.refusal(spent)
                break
            models.append(model)
        return models


class Searcher:
    """Runs searches that share a deadline. `settings` are an `EquationClassifier`'s."""

    def __init__(
        self, given: Given, scene: Scene, settings: Mapping[str, Any], deadline: float,
        rng: np.random.Generator,
    ) -> None:  # fmt: skip
        self._given, self._scene, self._deadline, self._rng = given, scene, deadline, rng
        self._settings = {**settings, "budget": self._budget(settings["budget"] or {})}
        if settings["generations"] is None:
            self._settings["generations"] = _GENERATIONS
        self.is_cut_short = self.is_interrupted = False

    def search(self, is_open: Mask, searches_left: int) -> Search | None:
        """On the windows that are open. None if they lack a class."""
        track, settings = self._scene.track, self._settings
        seconds = max(self._deadline - time.monotonic(), 0) * _SEARCH_TIME / searches_left
        count = min(
            max(_MOST_VALUES // track.window // len(track.signal), _FEWEST_EXAMPLES), _EXAMPLES
        )
        light = {
            n: math.ceil(settings[n] * _SCOUT_EFFORT) for n in ("population_size", "generations")
        }
        light["n_equations"] = min(settings["n_equations"] or _SCOUT_EQUATIONS, _SCOUT_EQUATIONS)
        scout = self._fit(is_open, count // 2, None, seconds * _SCOUT_EFFORT, settings | light)
        if scout is None or self.is_interrupted:
            return scout
        found = scout.models()[-1].margins(track.windows(track.starts[is_open]), settings["n_jobs"])
        return self._fit(is_open, count, found.margins, seconds * (1 - _SCOUT_EFFORT), settings)

    def _fit(
        self, is_open: Mask, count: int, margins: Any, seconds: float, settings: Mapping[str, Any]
    ) -> Search | None:
        X, y, origins = self._scene.examples(is_open, count, self._rng, margins)
        if len(np.unique(y)) < len(self._given.labels):
            return None
        X = at_other_gains(X, y, origins, self._rng)
        data, seed = self._given.data, int(self._rng.integers(2**31))
        examples = Dataset(X, y, data.channel_names, groups=origins, layout=self._given.layout)
        limit = seconds if math.isfinite(seconds) else None
        search = Search(**settings, random_state=seed, time_limit=limit)
        try:
            search.fit(examples, rate=data.rate, units=data.units)
        except KeyboardInterrupt:
            if not hasattr(search, "stopped_early_"):
                raise
            self.is_interrupted = True
        self.is_cut_short |= search.stopped_early_
        return search

    def _budget(self, asked: Mapping[str, Any]) -> Mapping[str, Any]:
        if (budget := Budget.of(asked)).is_limited:
            return asked
        share = max(self._scene.track.window / self._scene.track.step / _USUAL_OVERLAP, 1)
        return {"target": budget.target, "instructions": _INSTRUCTIONS[budget.target] * share}
