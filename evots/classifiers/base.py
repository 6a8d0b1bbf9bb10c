"""What the three classifiers share: checks on the way in, and the model on the way out."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from sklearn.base import BaseEstimator, ClassifierMixin, TransformerMixin
from sklearn.utils.validation import check_is_fitted, column_or_1d

from evots.classifiers.curves import fitness_curve
from evots.classifiers.watch import Watch
from evots.data.dataset import Dataset
from evots.data.series import SeriesSet, as_series
from evots.engine.jit import count_threads
from evots.gp.checks import as_labels, as_seed, check_real, encode_labels
from evots.language.definition import Channel, Definition, Label, default_channel_names
from evots.model import Model
from evots.model.scaling import choose_scaling
from evots.model.verify import simplified


@dataclass(frozen=True)
class Training:
    """One fit's checked input. `series` are raw; `model.scaling.scaled` applies `channels`."""

    series: SeriesSet
    channels: tuple[Channel, ...]
    y: NDArray[np.intp]  # positions in `labels`
    labels: tuple[Label, ...]
    weights: NDArray[np.float64]
    seed: int
    threads: int


class Classifier(ClassifierMixin, TransformerMixin, BaseEstimator):  # type: ignore[misc]
    """A subclass has `random_state`, `n_jobs`, `time_limit` and `verbose`, and a `_search`.

    Ctrl-C during `fit` leaves the best model so far in place, then raises KeyboardInterrupt.
    """

    def _search(self, training: Training, watch: Watch) -> Definition:
        """Check the settings, and return the best model found when done or told to stop."""
        raise NotImplementedError

    def fit(self, X: Any, y: Any = None, *, channel_names: Sequence[str] | None = None) -> Self:
        """Fit on `(series, time)`, `(series, channels, time)`, or a list of series."""
        return self._fit(X, y, None, channel_names)

    def _fit(self, X: Any, y: Any, sample_weight: Any, channel_names: Sequence[str] | None) -> Self:
        if isinstance(X, Dataset):
            X, y, channel_names = X.X, X.y, X.channel_names
        if self.time_limit is not None:
            check_real("time_limit", self.time_limit, 0, math.inf)
        with Watch(self.time_limit, self.verbose) as watch:
            series = as_series(X)
            if y is not None and np.asarray(y).shape[1:] == (1,):
                y = column_or_1d(y, warn=True)
            classes, indices = encode_labels(y, len(series))
            names = _checked_names(channel_names, series.n_channels)
            used, indices, weights = self._weigh(series, names, classes, indices, sample_weight)
            training = Training(
                used,
                choose_scaling(used, names),
                indices,
                as_labels(classes),
                weights,
                as_seed(self.random_state),
                count_threads(self.n_jobs),
            )
            found = self._search(training, watch)
            found = replace(found, convergence=fitness_curve(self))
            self.model_ = simplified(found, used, training.threads, cheap=watch.was_cut_short)
        self.classes_ = classes
        self.n_features_in_ = int(series.lengths.max())
        self.stopped_early_ = watch.was_cut_short
        if watch.interrupted:
            raise KeyboardInterrupt
        return self

    def _weigh(
        self, series: SeriesSet, names: Sequence[str], classes: NDArray[Any], y: NDArray[np.intp],
        sample_weight: Any,
    ) -> tuple[SeriesSet, NDArray[np.intp], NDArray[np.float64]]:  # fmt: skip
        """The series to fit on, with their labels and weights."""
        return series, y, np.ones(len(y))

    def predict(self, X: Any) -> NDArray[Any]:
        """The label of each series."""
        indices = self._fitted_model().predict_index(self._usable(X), self.n_jobs)
        labels: NDArray[Any] = self.classes_[indices]
        return labels

    def predict_proba(self, X: Any) -> NDArray[np.float64]:
        """`(series, class)` probabilities, in the order of `classes_`."""
        return self._fitted_model().predict_proba(self._usable(X), self.n_jobs)

    def transform(self, X: Any) -> NDArray[np.float64]:
        """`(series, feature)`: the numbers that the model decides by."""
        return self._fitted_model().transform(self._usable(X), self.n_jobs).astype(np.float64)

    def get_feature_names_out(self, input_features: Any = None) -> NDArray[np.object_]:
        """A name for each column of `transform`: its pool and its equation."""
        features = self._fitted_model().definition.features
        return np.array([f"{feature.pool}({feature.signal})" for feature in features], dtype=object)

    def _fitted_model(self) -> Model:
        if "model_" not in vars(self):
            check_is_fitted(self, "model_")
        return self.model_

    def _usable(self, X: Any) -> SeriesSet:
        series = as_series(X)
        self.model_.check_long_enough(series)
        return series

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.three_d_array = tags.input_tags.allow_nan = True
        return tags


def _checked_names(names: Sequence[str] | None, count: int) -> list[str]:
    if names is None:
        return default_channel_names(count)
    checked = [str(name) for name in names]
    if len(checked) != count or len(set(checked)) != count:
        raise ValueError(f"channel_names must be {count} different name(s), not {names!r}.")
    return checked
