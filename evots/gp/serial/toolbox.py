"""A DEAP toolbox for the paper's problem, for use in anyone's own loop."""

import numbers
import random
import threading
from collections.abc import Callable, Iterable, Sequence
from functools import partial
from typing import Any

import numpy as np
from deap import base

from evots.data.dataset import default_channel_names
from evots.data.series import as_series, check_axes
from evots.engine.batch import Singles
from evots.engine.jit import count_threads
from evots.engine.templates import OUTPUT
from evots.gp import variation
from evots.gp.checks import as_labels, as_seed, encode_labels
from evots.gp.initialisation import ramped_half_and_half
from evots.gp.nodes import Cases, Fitness, FitnessAndSize, Individual, Objectives, tree_length
from evots.gp.selection import lexicase, tournament
from evots.gp.serial import measures
from evots.gp.serial.fitness import Evaluator
from evots.gp.serial.problem import SerialProblem
from evots.gp.serial.ranges import Ranges
from evots.language.definition import Channel
from evots.language.readouts import Label, Sign
from evots.model import Model


class _Scoring:
    """`evaluate` and `map`. The first evaluation inside a map scores all of its trees at once.

    So a user's wrapper or decorator around `evaluate` keeps the batch's speed.
    """

    def __init__(self, evaluator: Evaluator, size_objective: bool) -> None:
        self._evaluator, self._size_objective = evaluator, size_objective
        self._upcoming: list[Any] = []
        self._lock = threading.Lock()  # a user's own `map` may call `evaluate` from many threads

    def __reduce__(self) -> tuple[Any, ...]:
        return _Scoring, (self._evaluator, self._size_objective)

    def evaluate(self, individual: Sequence[Any]) -> tuple[Any, ...]:
        with self._lock:
            upcoming, self._upcoming = self._upcoming, []
            genomes = list(map(self._evaluator.outputs.encoder.genome, [individual, *upcoming]))
            score = self._evaluator.scores(genomes)[0]
        values = (score,) if type(score) is float else tuple(score)
        return (*values, tree_length(individual)) if self._size_objective else values

    def outputs(self, trees: Iterable[Sequence[Any]]) -> Singles:
        if hasattr(trees, "searchSubtree"):
            raise TypeError("outputs takes a list of trees: for one, pass [tree].")
        with self._lock:
            return self._evaluator.outputs.of(trees)

    def map(self, function: Callable[..., Any], *iterables: Iterable[Any]) -> list[Any]:
        first = list(iterables[0])
        self._upcoming = [item for item in first if hasattr(item, "searchSubtree")]
        try:
            return list(map(function, first, *iterables[1:]))
        finally:
            self._upcoming = []


def deap_toolbox(
    X: Any,
    y: Any,
    input_delays: int = 9,
    output_delays: int = 9,
    n_jobs: int = 1,
    *,
    primitives: Iterable[Callable[..., Any]] | None = None,
    shapelets: int = 0,
    random_state: Any = None,
    size_objective: bool = False,
    fitness: Any = "hits",
    weights: Sequence[float] | None = None,
    constants: bool = False,
) -> Any:
    """A `deap.base.Toolbox` that evolves one recurrence, whose last output tells the class.

    It has `pset`, `population`, `individual`, `select`, `mate`, `mutate`, `prune_and_plant`,
    `evaluate`, `map`, `outputs` (of some trees, on each series), `compile` (a tree as a numba
    function from a series to its last output) and `model` (a tree as a `Model`). `X` is used as it
    is, in float32. Two classes are told by the output's sign, and more by its range.

    `fitness` is "hits", "balanced_accuracy", "cases" (1 or 0 for each series, with lexicase
    selection), or a function of (outputs, labels) that returns a number or several. They are
    maximised, unless their `weights` are negative. `size_objective` adds the tree's length, to
    minimise. Without `random_state`, the operators draw from the global `random`, as DEAP's do.
    """
    series = as_series(X)
    check_axes(series)
    classes, labels = encode_labels(y, len(series))
    measure, signs = _objectives(fitness, weights, labels)
    rng: Any = random if random_state is None else random.Random(as_seed(random_state))
    channels = tuple(map(Channel, default_channel_names(series.n_channels)))
    problem = SerialProblem(
        series, channels, labels, input_delays, output_delays, primitives, shapelets, rng,
        count_threads(n_jobs), constants=constants,
    )  # fmt: skip
    scoring = _Scoring(Evaluator(problem.outputs, measure), size_objective)
    kind = _fitness_kind((*signs, -1.0) if size_objective else signs)
    # No closure and no module is registered, so that the toolbox pickles for worker processes.
    drawn = {} if random_state is None else {"rng": rng}
    toolbox = base.Toolbox()
    toolbox.pset = pset = problem.pset
    toolbox.register("population", ramped_half_and_half, pset, fitness=kind, **drawn)
    toolbox.register("individual", _individual, toolbox.population)
    toolbox.register("select", lexicase if fitness == "cases" else tournament, **drawn)
    toolbox.register("mate", variation.crossover, **drawn)
    toolbox.register("mutate", variation.mutate, pset=pset, **drawn)
    toolbox.register("prune_and_plant", variation.prune_and_plant, pset=pset, **drawn)
    toolbox.register("evaluate", scoring.evaluate)
    toolbox.register("map", scoring.map)
    toolbox.register("outputs", scoring.outputs)
    ranges = Ranges(labels, fitness == "balanced_accuracy")
    toolbox.register("model", _model, problem, toolbox.outputs, ranges, as_labels(classes))
    toolbox.register("compile", _compile, toolbox.model)
    return toolbox


def _objectives(
    fitness: Any, weights: Any, y: measures.Classes
) -> tuple[measures.Measure, tuple[float, ...]]:
    """The measure, and the weight of each value that it gives."""
    if not callable(fitness):
        if weights is not None:
            raise ValueError(
                "weights are for the objectives of a fitness function: leave them out."
            )
        if fitness == "cases":
            return measures.cases(y), (1.0,) * len(y)
        return measures.one_score(fitness, y), (1.0,)
    if weights is None:
        weights = [1.0] * max(measures.count_objectives(fitness, y), 1)
    is_listed = np.ndim(weights) == 1 and len(weights) > 0
    if not is_listed or not all(
        isinstance(w, numbers.Real) and 0 < abs(float(w)) < np.inf for w in weights
    ):
        raise ValueError(
            f"weights is {weights!r}: give a number for each objective, such as (1, -1) to "
            "maximise the first and minimise the second."
        )
    return partial(measures.users_objectives, fitness, y, weights), tuple(map(float, weights))


def _fitness_kind(weights: tuple[float, ...]) -> Callable[[], Fitness]:
    for kind in (Fitness, FitnessAndSize):
        if weights == kind.weights:
            return kind
    return partial(Cases if set(weights) == {1} else Objectives, weights=weights)


def _individual(population: Callable[..., list[Individual]]) -> Individual:
    return population(n=1)[0]


def _model(
    problem: SerialProblem, outputs: Callable[[Any], Singles], ranges: Ranges,
    labels: tuple[Label, ...], expr: Sequence[Any],
) -> Model:  # fmt: skip
    readout = ranges.readout(outputs([expr])[0], labels) if len(labels) > 2 else Sign(labels=labels)
    return Model(problem.definition({OUTPUT: expr}, readout))


def _compile(model: Callable[..., Model], expr: Sequence[Any]) -> Callable[[Any], float]:
    from evots.engine.straight.functions import output_function

    return output_function(model(expr).definition)
