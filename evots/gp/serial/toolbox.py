"""A DEAP toolbox for the paper's problem, for use in anyone's own loop."""

import random
import threading
from collections.abc import Callable, Iterable, Sequence
from typing import Any

from deap import base

from evots.data.series import as_series, check_axes
from evots.engine.jit import count_threads
from evots.engine.templates import OUTPUT
from evots.gp import variation
from evots.gp.checks import as_labels, as_seed, encode_labels
from evots.gp.initialisation import ramped_half_and_half
from evots.gp.nodes import Fitness, FitnessAndSize, Individual, tree_length
from evots.gp.selection import tournament
from evots.gp.serial.fitness import Evaluator, choose_measure
from evots.gp.serial.problem import SerialProblem
from evots.language.definition import Channel, default_channel_names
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
            score = self._evaluator.scores([individual, *upcoming])[0]
        return (score, tree_length(individual)) if self._size_objective else (score,)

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
) -> Any:
    """A `deap.base.Toolbox` that evolves one recurrence whose sign tells two classes apart.

    It has `pset`, `population`, `individual`, `select`, `mate`, `mutate`, `prune_and_plant`,
    `evaluate`, `map`, `compile` (a tree as a numba function from a series to its last output)
    and `model` (a tree as a `Model`). `X` is used as it is, in float32.

    With `size_objective`, fitness is (hits, nodes). Without `random_state`, the operators draw
    from the global `random`, as DEAP's do.
    """
    series = as_series(X)
    check_axes(series)
    classes, labels = encode_labels(y, len(series))
    if len(classes) > 2:
        raise ValueError(
            f"A tree's sign tells two classes apart, but y has {len(classes)}: pass `y == label` "
            "for one class against the rest, or use SerialGPClassifier."
        )
    rng: Any = random if random_state is None else random.Random(as_seed(random_state))
    channels = tuple(map(Channel, default_channel_names(series.n_channels)))
    problem = SerialProblem(
        series, channels, labels, input_delays, output_delays, primitives, shapelets, rng,
        count_threads(n_jobs),
    )  # fmt: skip
    scoring = _Scoring(
        Evaluator(problem.outputs, choose_measure(fitness, labels == 1)), size_objective
    )
    kind = FitnessAndSize if size_objective else Fitness
    # No closure and no module is registered, so that the toolbox pickles for worker processes.
    drawn = {} if random_state is None else {"rng": rng}
    toolbox = base.Toolbox()
    toolbox.pset = pset = problem.pset
    toolbox.register("population", ramped_half_and_half, pset, fitness=kind, **drawn)
    toolbox.register("individual", _individual, toolbox.population)
    toolbox.register("select", tournament, **drawn)
    toolbox.register("mate", variation.crossover, **drawn)
    toolbox.register("mutate", variation.mutate, pset=pset, **drawn)
    toolbox.register("prune_and_plant", variation.prune_and_plant, pset=pset, **drawn)
    toolbox.register("evaluate", scoring.evaluate)
    toolbox.register("map", scoring.map)
    toolbox.register("model", _model, problem, as_labels(classes))
    toolbox.register("compile", _compile, toolbox.model)
    return toolbox


def _individual(population: Callable[..., list[Individual]]) -> Individual:
    return population(n=1)[0]


def _model(problem: SerialProblem, labels: tuple[Label, ...], expr: Sequence[Any]) -> Model:
    return Model(problem.definition({OUTPUT: expr}, Sign(labels=labels)))


def _compile(model: Callable[..., Model], expr: Sequence[Any]) -> Callable[[Any], float]:
    from evots.export.code.python import to_numba_output

    return to_numba_output(model(expr).definition)
