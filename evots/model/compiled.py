"""A model made ready to run: on the interpreter, or as code of its own once that pays."""

from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from evots.data.series import SeriesSet
from evots.engine.batch import Singles
from evots.engine.jit import has_started
from evots.engine.straight.following import Following
from evots.engine.straight.plan import CLASS, SCORES, VERDICT, count_scores
from evots.engine.straight.running import Straight
from evots.language.definition import Definition, Measurements
from evots.language.readouts import Linear, Tree, best_classes
from evots.model.guarding import Inspector
from evots.model.interpreted import Interpreted
from evots.model.judged import Judged

# With weights or a tree over so many features, compiling is as quick as the interpreter's setup.
_MANY_FEATURES = 16
# Any other model is compiled once it has had so many samples. Each call counts as a few more.
_REPAYING_SAMPLES, _SAMPLES_A_CALL = 2**23, 2**14


class Outputs(NamedTuple):
    """A row for each series. Those that cannot be judged have `reasons`, by their index."""

    classes: NDArray[np.intp]
    scores: Singles
    values: Singles
    reasons: dict[int, str]


class Compiled:
    """Both ways give the same bits."""

    def __init__(self, model: Measurements) -> None:
        has_table = isinstance(model, Definition) and isinstance(model.readout, Linear | Tree)
        is_large = has_table and len(model.features) >= _MANY_FEATURES
        self._model, self._samples_to_go = model, 0 if is_large else _REPAYING_SAMPLES
        self._straight: Straight | None = None
        self._n_scores = count_scores(model)

    @cached_property
    def interpreted(self) -> Interpreted:
        return Interpreted(self._model)

    @cached_property
    def inspector(self) -> Inspector:
        assert isinstance(self._model, Definition)
        return Inspector(self._model)

    def outputs(self, series: SeriesSet, threads: int = 1) -> tuple[Singles, Singles]:
        """The features and the class scores, each with a row for each series."""
        if isinstance(series, Judged) and series.definition is self._model:
            return series.values, series.scores
        if (rows := self._rows(series, threads, True)) is None:
            return self.interpreted.outputs(series, threads)
        return self._split(rows)

    def judge(self, series: SeriesSet, threads: int = 1, with_values: bool = False) -> Outputs:
        if isinstance(series, Judged) and series.definition is self._model:
            return Outputs(
                best_classes(series.scores), series.scores, series.values, series.reasons
            )
        if (rows := self._rows(series, threads, with_values)) is None:
            values, scores = self.interpreted.outputs(series, threads)
            return Outputs(best_classes(scores), scores, values, self.inspector.reasons(series))
        values, scores = self._split(rows)
        reasons = self.inspector.reasons_among(series, rows[VERDICT])
        return Outputs(rows[CLASS].astype(np.intp), scores, values, reasons)

    def follow(self) -> Following:
        """For a stream. Its results end with the scores, from row `SCORES` on."""
        self._straight = self._straight or Straight(self._model)
        return Following(self._straight, SCORES + self._n_scores)

    def _rows(self, series: SeriesSet, threads: int, with_values: bool) -> Singles | None:
        if self._straight is None:
            self._samples_to_go -= int(series.lengths.sum()) * series.n_channels + _SAMPLES_A_CALL
            if self._samples_to_go > 0 and has_started():
                return None
            self._straight = Straight(self._model)
        n_rows = SCORES + self._n_scores + len(self._model.features) * with_values
        return self._straight.results(series, n_rows, threads)

    def _split(self, rows: Singles) -> tuple[Singles, Singles]:
        return rows[SCORES + self._n_scores :].T, rows[SCORES : SCORES + self._n_scores].T
