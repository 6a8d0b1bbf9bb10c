"""One fit of a detector: a search on everything, and one without each fold to judge it by."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from evots.classifiers.event_choice import (
    Choice,
    Chooser,
    fewest_vouched,
    origin_of,
    rules_for,
)
from evots.classifiers.event_examples import Scene
from evots.classifiers.event_inputs import Given
from evots.classifiers.event_search import Searcher
from evots.data.dataset import Mask
from evots.gp.pooled.budget import Budget
from evots.language.events import RISE, EventRule
from evots.model import Model
from evots.model.decisions import UNKNOWN
from evots.model.event_scores import EventScore, Matched
from evots.model.events import Follower, Margins, Scan

# A level that follows the margins moves by this share of their deviation at each window.
_DRIFT = 0.004


class _Reading(NamedTuple):
    """A model's margins over its level, less the `rule`'s threshold, so that models compare."""

    scan: Scan
    rule: EventRule


class Fitting:
    """`false_alarms` an hour is the aim, or else the best F1. `say` takes lines of progress."""

    def __init__(
        self, given: Given, scene: Scene, searcher: Searcher, false_alarms: float | None,
        threads: int, say: Callable[[str], None],
    ) -> None:  # fmt: skip
        self._given, self._scene, self._searcher, self._say = given, scene, searcher, say
        self._aim, self._threads = false_alarms, threads
        self._everything = np.ones(len(scene.folds), np.bool_)
        self.notes: list[str] = []

    def fit(self) -> tuple[Model, EventScore | None]:
        """The detector, and its estimate if enough could be held out."""
        folds = np.unique(self._scene.folds).tolist()
        self._say("Searching on all of the recordings.")
        if (search := self._searcher.search(self._everything, len(folds) + 1)) is None:
            raise ValueError(
                "Some class has no event with a whole window around it, or there is no "
                "background: pass a shorter --window, or give longer recordings."
            )
        scans, done = self._held_out(models := search.models(), folds)
        if not (is_fair := len(done) > 1):
            note = "Too little was held out, so the training data chose the size and the threshold."
            self.notes.append(note)
            scans = [[one.scan for one in self._readings(m, self._everything)] for m in models]
        chooser = Chooser(self._scene, scans, self._aim)
        choice = chooser.choose(done if is_fair else folds)
        size, rule = self._confirmed(models, choice)
        if (aim := self._aim) and (hours := scans[size][0].hours() or 0) * aim < fewest_vouched():
            self.notes.append(
                f"{hours:.2g} hours cannot vouch for {aim:g} false alarms an hour, so the "
                f"threshold is extrapolated: record {fewest_vouched() / aim:.2g} hours or more."
            )
        picked, target = search.pick(size).model_.definition, Budget.of(search.budget).target
        merits = (round(merit, 4) if is_fair else None for merit in choice.merits.tolist())
        front = tuple(
            row._replace(estimated_accuracy=merit).costing(target, model.cost(target))
            for row, merit, model in zip(picked.front, merits, models, strict=False)
        )
        readout = replace(picked.readout, labels=self._given.labels)
        definition = replace(picked, readout=readout, front=front, events=rule)
        return Model(definition, self._given.layout), chooser.estimate(done) if is_fair else None

    def _confirmed(self, models: Sequence[Model], choice: Choice) -> tuple[int, EventRule]:
        """The chosen size, or a larger one if it lags its held-out stand-ins even in training."""
        for size in range(choice.size, len(models)):
            scan, own = self._readings(models[size], self._everything)[choice.reading]
            rule = choice.rules[size]
            score = Matched.of(replace(scan, rule=rule), self._scene.truth).score()
            if ((score.recall if self._aim else score.f1) or 0) >= choice.merits[size] - 1e-9:
                break
        threshold = round(own.threshold + rule.threshold, 3)
        return size, replace(rule, threshold=threshold, level=own.level, drift=own.drift)

    def _held_out(
        self, models: Sequence[Model], folds: list[int]
    ) -> tuple[list[list[Scan]], list[int]]:
        """For each size and reading, the margins by models that never saw them; the folds done."""
        scene, searcher, count = self._scene, self._searcher, len(self._everything)
        done: list[int] = []

        def blank() -> Scan:
            return self._scan(
                Margins(np.full(count, -np.inf, np.float32), np.ones(count, np.int64), {})
            )

        scans = [[blank(), blank()] for _ in models]
        try:
            for fold in folds if not searcher.is_interrupted else ():
                self._say(f"Searching without part {fold + 1} of {len(folds)}, to judge on it.")
                is_open, is_held = scene.apart_from(fold), scene.folds == fold
                search = searcher.search(is_open, len(folds) - fold)
                if searcher.is_interrupted:
                    break
                if search is None:
                    continue
                own = search.models()
                sizes = np.array([len(model.definition.features) for model in own])
                for model, wholes in zip(models, scans, strict=True):
                    stand_in = own[np.abs(sizes - len(model.definition.features)).argmin()]
                    for whole, part in zip(wholes, self._readings(stand_in, is_open), strict=True):
                        whole.found.margins[is_held] = part.scan.found.margins[is_held]
                        whole.found.classes[is_held] = part.scan.found.classes[is_held]
                done.append(fold)
        except KeyboardInterrupt:
            searcher.is_cut_short = searcher.is_interrupted = True
        return scans, done

    def _readings(self, model: Model, is_learned: Mask) -> list[_Reading]:
        """With a level of 0, and with one that follows the margins from where they usually are."""
        track, readings = self._scene.track, []
        found = model.margins(track.windows(track.starts), self._threads)
        seen = np.append(found.margins[is_learned & (found.classes != UNKNOWN)], 0).astype(float)
        usual, drift = np.quantile(seen, RISE / (RISE + 1)), _DRIFT * seen.std()
        for rule in (
            EventRule(),
            EventRule(level=round(float(usual), 3), drift=float(f"{drift:.2g}")),
        ):
            scan = self._scan(Follower(rule).push(found._replace(reasons={}), track.is_first))
            origin = origin_of(self._scene, scan, is_learned, self._aim)
            scan = self._scan(scan.found._replace(margins=scan.found.margins - np.float32(origin)))
            readings.append(_Reading(scan, replace(rule, threshold=origin)))
        return readings

    def _scan(self, found: Margins) -> Scan:
        given, classes = self._given, np.array(self._given.labels, dtype=object)
        return Scan(given.track, found, rules_for(self._scene)[0], classes, given.layout.rate)
