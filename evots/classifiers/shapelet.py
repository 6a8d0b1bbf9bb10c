"""Fast Shapelets (Rakthanmanon and Keogh, 2013) as a scikit-learn classifier."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from evots.classifiers.base import Classifier
from evots.classifiers.control import SearchControl
from evots.classifiers.weights import weigh_classes
from evots.data.series import MAX_LENGTH, SeriesSet
from evots.gp.checks import check_whole
from evots.gp.training import Training
from evots.language.definition import Definition, by_name
from evots.shapelets.equations import as_definition
from evots.shapelets.search import made_exact, plan_trials
from evots.shapelets.training import as_training_set
from evots.shapelets.tree import TreeSearch, describe_tree

MAX_SHAPELET_LENGTH = 10_000
_USUAL_MIN_LENGTH = 10
# Any two samples z-normalise to the same rise or fall.
_SHORTEST_SHAPE = 3


class FastShapeletClassifier(Classifier):
    """A decision tree that asks how near a series comes to a few shapes from the training data.

    Parameters
    ----------
    min_length, max_length, length_step
        The shapelet lengths to search. By default, every one from 10 (from 3 if the series or
        `max_length` are shorter) to that of the longest series.
    n_masks
        The paper's r: random masks for each length.
    n_candidates
        The paper's k: the words of each length and channel that are tried on the raw series.
    exact
        Try every window, as in the paper's Table 1. Only for small data.
    class_weight
        None, "balanced", or a dict from label to weight.
    random_state, n_jobs, time_limit, verbose
        The seed, the threads, the seconds after which the best tree so far is kept, and whether
        to show progress.

    Attributes
    ----------
    shapelets_
        A `Shapelet` for each split and each column of `transform`, the root's first.
    model_
        The tree as a `Model`, which prints as rules.
    """

    def __init__(
        self,
        *,
        min_length: int | None = None,
        max_length: int | None = None,
        length_step: int = 1,
        n_masks: int = 10,
        n_candidates: int = 10,
        exact: bool = False,
        class_weight: Any = None,
        random_state: Any = None,
        n_jobs: int | None = 1,
        time_limit: float | None = None,
        verbose: bool = False,
    ) -> None:
        self.min_length = min_length
        self.max_length = max_length
        self.length_step = length_step
        self.n_masks = n_masks
        self.n_candidates = n_candidates
        self.exact = exact
        self.class_weight = class_weight
        self.random_state = random_state
        self.n_jobs = n_jobs
        self.time_limit = time_limit
        self.verbose = verbose

    def _weigh(
        self, series: SeriesSet, names: Sequence[str], classes: NDArray[Any], y: NDArray[np.intp],
        sample_weight: Any,
    ) -> tuple[NDArray[np.intp], NDArray[np.float64]]:  # fmt: skip
        return np.arange(len(y)), weigh_classes(classes, y, self.class_weight)

    def _search(self, training: Training, control: SearchControl) -> Definition:
        check_whole("n_masks", self.n_masks, 1, 1000)
        check_whole("n_candidates", self.n_candidates, 1, 100_000)
        if not isinstance(self.exact, bool | np.bool_):
            raise ValueError(f"exact must be True or False, not {self.exact!r}.")
        lengths = self._lengths(int(training.series.lengths.max()))
        rng = np.random.default_rng(training.seed)
        weights = training.weights[np.unique(training.y, return_index=True)[1]]
        data = as_training_set(training.series, training.y, rng, training.channels, None, weights)
        trials = plan_trials(lengths, data.n_channels, self.n_masks, self.n_candidates, rng)
        order = by_name(channel.name for channel in training.channels)
        trials = [trial._replace(channel=order[trial.channel]) for trial in trials]
        trials = made_exact(trials) if self.exact else trials
        tree = TreeSearch(data, trials, training.threads, control).run()
        control.report(1, describe_tree(tree))
        self.shapelets_ = [node.split[0] for node in tree.walk() if node.split]
        return as_definition(tree, training.channels, training.labels)

    def _lengths(self, longest: int) -> range:
        check_whole("length_step", self.length_step, 1, MAX_LENGTH)
        last = longest
        if self.max_length is not None:
            check_whole("max_length", self.max_length, 1, MAX_LENGTH)
            last = min(int(self.max_length), longest)
        if last > MAX_SHAPELET_LENGTH:
            raise ValueError(
                f"Shapelets would be up to {last:,} samples long and the limit is "
                f"{MAX_SHAPELET_LENGTH:,}: set max_length, and length_step to search fewer lengths."
            )
        first = _USUAL_MIN_LENGTH if last >= _USUAL_MIN_LENGTH else min(_SHORTEST_SHAPE, last)
        if self.min_length is not None:
            check_whole("min_length", self.min_length, 1, MAX_LENGTH)
            first = int(self.min_length)
        if first > last:
            bound = "the longest series" if last == longest else "max_length"
            raise ValueError(f"min_length is {first}, more than {bound} ({last}): lower it.")
        return range(first, last + 1, int(self.length_step))

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.poor_score = True  # on tables: it sees shapes, never levels
        return tags
