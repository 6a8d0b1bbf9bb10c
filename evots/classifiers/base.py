"""What the three classifiers share: checks on the way in, and the model on the way out."""

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from sklearn.base import BaseEstimator, ClassifierMixin, TransformerMixin
from sklearn.utils.validation import check_is_fitted

from evots.classifiers.control import SearchControl
from evots.classifiers.curves import fitness_curve
from evots.classifiers.training import Given, blocks_of, checked, is_grouped
from evots.data.dataset import Dataset
from evots.data.phases import at_any_phase
from evots.data.series import SeriesSet
from evots.engine.batch import Singles
from evots.engine.jit import count_threads
from evots.gp.checks import as_labels, as_seed, check_real
from evots.gp.training import Training
from evots.language.definition import Definition
from evots.language.notation.writing import SYMBOLS, number
from evots.language.pools import POOLS, Feature, Pair
from evots.language.readouts import Sign, Tree
from evots.language.schedule import Pace
from evots.language.settling import running_on
from evots.model import Model
from evots.model.decisions import Decision
from evots.model.explaining import Explanation
from evots.model.guarding import guarded
from evots.model.integers import ranged
from evots.model.scaling import choose_scaling
from evots.model.verify import simplified


class Classifier(ClassifierMixin, TransformerMixin, BaseEstimator):  # type: ignore[misc]
    """A subclass has `random_state`, `n_jobs`, `time_limit` and `verbose`, and a `_search`.

    Ctrl-C during `fit` leaves the best model so far in place, then raises KeyboardInterrupt.
    """

    def _search(self, training: Training, control: SearchControl) -> Definition:
        """Check the settings, and return the best model found when done or told to stop."""
        raise NotImplementedError

    def fit(
        self, X: Any, y: Any = None, *, channel_names: Sequence[str] | None = None,
        groups: Any = None, rate: float | None = None, units: Sequence[str] | None = None,
    ) -> Self:  # fmt: skip
        """Fit on a Dataset, `(series, time)`, `(series, channels, time)`, or a list of series."""
        return self._fit(checked(X, y, channel_names, groups, rate, units), None)

    def _fit(self, given: Given, sample_weight: Any) -> Self:
        if self.time_limit is not None:
            check_real("time_limit", self.time_limit, 0, math.inf)
        with SearchControl(self.time_limit, self.verbose) as control:
            training = self._training(given, sample_weight)
            found = self._search(training, control)
            found = replace(found, convergence=fitness_curve(self), rate=training.rate)
            model = simplified(found, training.series, training.threads, control.was_cut_short)
            found, scores = model.definition, None
            if isinstance(found.readout, Sign | Tree):
                scores = model.scores(training.series, training.threads)
                doubt = _doubt(found, scores, training.y)
                found = replace(found, readout=replace(found.readout, doubt=doubt))
            found = running_on(guarded(found, training.series, training.y), training.may_run_on)
            self.model_ = self._completed(
                Model(ranged(found, training.series, scores), given.layout)
            )
        self.classes_ = given.classes
        self.n_features_in_ = int(given.series.lengths.max())
        self.__dict__.pop("feature_names_in_", None)
        if given.layout.kind == "wide" and len(given.layout.columns) == self.n_features_in_:
            self.feature_names_in_ = np.array(given.layout.columns, dtype=object)
        self.stopped_early_ = control.was_cut_short
        if control.interrupted:
            raise KeyboardInterrupt
        return self

    def _completed(self, model: Model) -> Model:
        """With whatever a subclass can add only once the model is whole."""
        return model

    def _training(self, given: Given, sample_weight: Any) -> Training:
        series, sources = given.series, np.arange(len(given.y))
        if given.spans is not None:
            series, sources = at_any_phase(series, given.spans, given.y)
            if np.shape(sample_weight) == given.y.shape:
                sample_weight = np.asarray(sample_weight)[sources]
        y, layout, are_groups = given.y[sources], given.layout, is_grouped(given)
        kept, weights = self._weigh(series, given.names, given.classes, y, sample_weight)
        places = series.starts / series.lengths if given.spans else np.arange(len(y), dtype=float)
        pace = Pace(layout.window, layout.step, layout.length or int(series.lengths[kept].max()))
        channels = zip(choose_scaling(series.take(kept), given.names), given.units, strict=True)
        whole = Training(
            series, tuple(replace(channel, unit=unit) for channel, unit in channels),
            y, as_labels(given.classes), np.ones(len(y)), blocks_of(given)[sources], places,
            are_groups, given.spans is not None, layout.rate, pace, as_seed(self.random_state),
            count_threads(self.n_jobs), layout.has_overlap,
        )  # fmt: skip
        return replace(whole.take(kept), weights=weights)

    def _weigh(
        self, series: SeriesSet, names: Sequence[str], classes: NDArray[Any], y: NDArray[np.intp],
        sample_weight: Any,
    ) -> tuple[NDArray[np.intp], NDArray[np.float64]]:  # fmt: skip
        """The indices of the series to fit on, and their weights."""
        return np.arange(len(y)), np.ones(len(y))

    def decide(self, X: Any) -> list[Decision]:
        """For each series its label or, if it cannot be judged, None and the reason."""
        return self._fitted_model().decide(X, self.n_jobs)

    def explain(self, X: Any, count: int = 3) -> list[Explanation]:
        """For each series, up to `count` features that decided it, in words with their values."""
        return self._fitted_model().explain(X, count, self.n_jobs)

    def predict(self, X: Any) -> NDArray[Any]:
        """A label for every series. It warns if some cannot be judged, and raises if most."""
        indices = self._fitted_model().predict_index(X, self.n_jobs)
        labels: NDArray[Any] = self.classes_[indices]
        return labels

    def score(self, X: Any, y: Any = None, sample_weight: Any = None) -> float:
        """The share of series that get their label. A Dataset brings its own."""
        return float(
            super().score(X, X.y if y is None and isinstance(X, Dataset) else y, sample_weight)
        )

    def predict_proba(self, X: Any) -> NDArray[np.float64]:
        """`(series, class)` probabilities, in the order of `classes_`."""
        return self._fitted_model().predict_proba(X, self.n_jobs)

    def transform(self, X: Any) -> NDArray[np.float64]:
        """`(series, feature)`: the numbers that the model decides by."""
        return (
            self._fitted_model().answers(X, self.n_jobs, with_values=True).values.astype(np.float64)
        )

    def get_feature_names_out(self, input_features: Any = None) -> NDArray[np.object_]:
        """A name for each column of `transform`: its pool and its equation."""
        features = self._fitted_model().definition.features
        return np.array(list(map(_column_name, features)), dtype=object)

    def _fitted_model(self) -> Model:
        if "model_" not in vars(self):
            check_is_fitted(self, "model_")
        return self.model_

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.three_d_array = tags.input_tags.allow_nan = True
        return tags


def _doubt(definition: Definition, scores: Singles, y: NDArray[np.intp]) -> float:
    """A sign or a pure leaf is no certainty. Each feature is taken to have hidden one miss."""
    chances = definition.readout.probabilities(scores)
    hits = chances.argmax(axis=1) == y
    expected = (hits.sum() + 1) / (len(hits) + 1 + max(len(definition.features), 1))
    sure = float(chances.max(axis=1).mean())
    doubt = float(np.clip((sure - expected) / max(sure - 1 / chances.shape[1], 1e-9), 0, 0.99))
    return round(doubt, 4)


def _column_name(feature: Feature | Pair) -> str:
    """Features of one equation differ in their window or threshold."""
    if isinstance(feature, Pair):
        return SYMBOLS[feature.op].join(map(_column_name, feature.parts))
    stop = "" if feature.stop is None else feature.stop
    span = f"[{feature.start}:{stop}]" if feature.start or stop else ""
    threshold = f", {number(feature.threshold)}" * POOLS[feature.pool].has_threshold
    return f"{feature.pool}({feature.signal}{span}{threshold})"
