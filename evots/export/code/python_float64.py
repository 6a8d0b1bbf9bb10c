"""The Python export run in float64, on all series at once, to see if labels hang on rounding."""

from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from evots.data.series import SeriesSet
from evots.export.code.program import Program
from evots.export.code.python import SYNTAX, as_namespace
from evots.export.code.writer import HELPER_NAMES, float32_text
from evots.language.definition import Definition
from evots.language.operations import ARITY, OPERATIONS
from evots.language.readouts import best_classes

# A value is a row here: so no test can branch, and an element is a view.
_SYNTAX = replace(SYNTAX, update="{target} = np.where({test}, {value}, {target})", copy="{}.copy()")


def labels_in_float64(definition: Definition, series: SeriesSet) -> NDArray[np.intp]:
    """The class index of each series, with every operation done in float64."""
    scores = scores_in_float64(definition, series)
    return best_classes(scores)


@np.errstate(all="ignore")
def scores_in_float64(definition: Definition, series: SeriesSet) -> NDArray[np.float64]:
    """The scores, as `(series, classes)`."""
    if series.n_channels != len(definition.channels):
        raise ValueError(
            f"The series have {series.n_channels} channel(s): "
            f"pass the model's {len(definition.channels)}."
        )
    program = Program(definition, _SYNTAX)
    module = _on_arrays(definition, program)
    # Longest first, so that the series still running are always the leading columns.
    order = np.argsort(-series.lengths, kind="stable")
    series = series.take(order)
    past, pools, features, scores = (
        np.zeros((rows, len(series)))
        for rows in (
            program.past.size,
            program.pools.size,
            len(definition.features),
            len(definition.readout.labels),
        )
    )
    module["reset"](pools)
    starts = series.starts + np.arange(series.n_channels)[:, None] * series.strides
    take, ticks, done = module["take"], [0] * program.ticks.size, 0
    for length in np.unique(series.lengths).tolist():
        running = np.s_[:, : np.count_nonzero(series.lengths >= length)]
        first, memory = starts[running], (past[running], pools[running])
        for n in range(done, length):
            take(ticks, series.samples[n:][first], *memory)
        done = length
    steps = {place: series.lengths // period for period, place in program.clocks.items()}
    module["read_features"](steps, pools, features)
    module["read_scores"](features, scores)
    return scores.T[np.argsort(order)]


def _on_arrays(definition: Definition, program: Program) -> dict[str, Any]:
    """The module, made to take a row of float64 wherever it had one float32."""
    module = as_namespace(definition, program)
    module |= {HELPER_NAMES.get(op, op): OPERATIONS[op].calculate for op in ARITY}
    module |= {t.name: np.array(list(map(float32_text, t.values)), float) for t in program.tables}
    module["F"] = np.float64
    module["steps_within"] = lambda n, start, stop: np.maximum(np.minimum(n, stop) - start, 0.0)
    return module
