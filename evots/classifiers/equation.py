"""`EquationClassifier`: a page of short evolved equations, pooled over time and weighed."""

import copy
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from evots.classifiers.base import Classifier
from evots.classifiers.checkpoint import Checkpoint
from evots.classifiers.control import SearchControl
from evots.classifiers.training import checked
from evots.classifiers.weights import weigh
from evots.data.series import SeriesSet, as_series
from evots.engine.process import set_up_for_search
from evots.gp.checks import check_whole
from evots.gp.pooled.additions import Additions
from evots.gp.pooled.budget import Budget
from evots.gp.pooled.evolving import Job
from evots.gp.pooled.fitting import fit_front
from evots.gp.pooled.front import Row, default_row
from evots.gp.pooled.settings import Settings
from evots.gp.training import Training, count_apart
from evots.language.costs import Cost, cost
from evots.language.definition import Definition, by_name
from evots.language.pools import signals_read
from evots.language.settling import running_on
from evots.model import Model
from evots.model.integers import ranged

MAX_EQUATIONS, MAX_LENGTH = 1000, 1000
_SAMPLE = 2**19  # values


def check_effort(estimator: Any) -> None:
    """The sizes that an estimator gives the equation search."""
    most = 1 if estimator.n_equations is None else estimator.n_equations
    check_whole("n_equations", most, 1, MAX_EQUATIONS)
    check_whole("population_size", estimator.population_size, 1, 10_000)
    check_whole("generations", estimator.generations or 0, 0, 10**6)


class EquationClassifier(Classifier):
    """Evolve short equations, pool each over time in several ways, and weigh those features.

    A fit finds a front of models, and keeps the smallest that is about as good as the best.

    Parameters
    ----------
    n_equations : at most this many, with about three features each. None leaves it to the search.
    population_size, generations : the search's effort; time grows with their product. None is 80,
        or fewer on large data of two or three classes.
    budget : a dict with a "target" ("cortex-m4f", "cortex-m0" or "avr") and any of "flash", "ram"
        (bytes) and "instructions" (a sample). The model is then the most accurate that fits.
    primitives : functions to add to the default set; see `evots.primitive`.
    standard_primitives : False leaves only those, with the channels and shapelets as leaves.
    shapelets : None cuts shapelets from the training series and evolves them. A number offers
        that many from the Fast Shapelets search instead, and 0 uses none.
    output_delays : lets an equation read this many of its own past values.
    max_length : the most nodes in an evolved tree. A shapelet counts 1 more for every 4 values.
    seed_equations : typed equations to put in the first generation.
    customise : a function that is given each DEAP toolbox of the search before it is used. It may
        change or replace `pset`, and register `individual`, `select`, `mate` and `mutate`.
    checkpoint : a file that keeps the search's state. If it exists, the search goes on from it
        and ends exactly as an unbroken one would.
    class_weight : None, "balanced", or a dict from label to weight.
    time_limit : seconds, after which the best equations so far are the model.

    Attributes
    ----------
    model_ : the simplified equations and their readout, a `Model`.
    trees_ : each equation's `PrimitiveTree`, as evolved.
    front_ : a DataFrame of the models from small to large; see `pick`.
    logbook_ : by generation, the numbers of equations and features, and the share of the search's
        target that they explain. Its chapters count the trees that each operator `tried`, and the
        newly chosen equations by their `operators` and `primitives`.
    """

    _settings = Settings()

    def __init__(
        self,
        n_equations: int | None = None,
        *,
        population_size: int = 128,
        generations: int | None = None,
        budget: Mapping[str, Any] | None = None,
        primitives: Iterable[Callable[..., Any]] | None = None,
        standard_primitives: bool = True,
        shapelets: int | None = None,
        output_delays: int = 0,
        max_length: int = Settings.max_length,
        seed_equations: str | Sequence[str] | None = None,
        customise: Callable[[Any], object] | None = None,
        checkpoint: str | Path | None = None,
        class_weight: Any = None,
        random_state: Any = None,
        n_jobs: int = 1,
        time_limit: float | None = None,
        verbose: bool = False,
    ) -> None:
        self.n_equations = n_equations
        self.population_size = population_size
        self.generations = generations
        self.budget = budget
        self.primitives = primitives
        self.standard_primitives = standard_primitives
        self.shapelets = shapelets
        self.output_delays = output_delays
        self.max_length = max_length
        self.seed_equations = seed_equations
        self.customise = customise
        self.checkpoint = checkpoint
        self.class_weight = class_weight
        self.random_state = random_state
        self.n_jobs = n_jobs
        self.time_limit = time_limit
        self.verbose = verbose

    def fit(
        self, X: Any, y: Any = None, sample_weight: Any = None, *,
        channel_names: Sequence[str] | None = None, groups: Any = None, rate: float | None = None,
        units: Sequence[str] | None = None,
    ) -> Self:  # fmt: skip
        """Fit on a Dataset, `(series, time)`, `(series, channels, time)`, or a list of series."""
        with set_up_for_search():
            return self._fit(checked(X, y, channel_names, groups, rate, units), sample_weight)

    def _completed(self, model: Model) -> Model:
        self.model_, sizes = model, zip(model.definition.front, self._front.rows, strict=True)
        front = tuple(size.costing(self._target, self._cost(row)) for size, row in sizes)
        return Model(replace(model.definition, front=front), model.layout)

    def _cost(self, row: Row) -> Cost:
        own = self.model_.definition if row is self._row else self._definition_of(row)
        return cost(own, self._target, self.model_.pace)

    @property
    def front_(self) -> Any:
        """A row for each model that the fit found, from small to large, costed for its target."""
        import pandas as pd

        self._fitted_model()

        def cells(row: Row) -> dict[str, Any]:
            spent = self._cost(row)
            return {
                "equations": len(row.trees), "features": len(row.columns), **asdict(spent),
                "estimated_accuracy": row.estimated_accuracy, "chosen": row is self._row,
            }  # fmt: skip

        return pd.DataFrame(map(cells, self._front.rows))

    def pick(self, row: int) -> Self:
        """A fitted copy with the model in this row of `front_`. -1 is the largest."""
        self._fitted_model()
        check_whole("row", row, -len(self._front.rows), len(self._front.rows) - 1)
        return self._with(self._front.rows[row])

    def first(self, count: int) -> Self:
        """A fitted copy with only the first `count` equations, weighed anew without a search."""
        check_whole("count", count, 1, MAX_EQUATIONS)
        if count >= len(signals_read(self._fitted_model().definition.features)):
            return copy.copy(self)
        with set_up_for_search():
            return self._with(self._row.builder.first(self._row, count))

    def _with(self, row: Row) -> Self:
        other = copy.copy(self)
        other._row, other.trees_ = row, row.trees
        other.model_ = Model(ranged(self._definition_of(row), self._sample), self.model_.layout)
        return other

    def _definition_of(self, row: Row) -> Definition:
        """With what the fitted model knows of its input."""
        found = row.definition
        known = replace(
            self.model_.definition, equations=found.equations, features=found.features,
            readout=found.readout, ranges=found.ranges,
        )  # fmt: skip
        return running_on(known, found.runs_on)

    def _weigh(
        self, series: SeriesSet, names: Sequence[str], classes: NDArray[Any], y: NDArray[np.intp],
        sample_weight: Any,
    ) -> tuple[NDArray[np.intp], NDArray[np.float64]]:  # fmt: skip
        return weigh(series, by_name(names), classes, y, sample_weight, self.class_weight)

    def _checked_settings(self, training: Training) -> Settings:
        check_effort(self)
        check_whole("max_length", self.max_length, 1, MAX_LENGTH)
        if not (self.customise is None or callable(self.customise)):
            raise TypeError(f"customise must be a function of a toolbox, not {self.customise!r}.")
        if (generations := self.generations) is None:
            generations = self._settings.default_generations(len(training.y), len(training.labels))
        return replace(
            self._settings, n_equations=self.n_equations, population_size=self.population_size,
            generations=generations, max_length=self.max_length, threads=training.threads,
            is_customised=self.customise is not None,
            budget=Budget.of({} if self.budget is None else self.budget),
        )  # fmt: skip

    def _search(self, training: Training, control: SearchControl) -> Definition:
        settings, checkpoint = self._checked_settings(training), None
        if self.checkpoint is not None:
            checkpoint = Checkpoint(
                self, training, weights=training.weights.tolist(), groups=training.blocks.tolist(),
                timing=(training.rate, training.pace),
            )  # fmt: skip
            training = replace(training, seed=checkpoint.seed)
        if self.output_delays:  # such feedback seldom settles
            training = replace(training, may_run_on=False)
        additions = Additions(
            self.primitives, self.standard_primitives, self.shapelets, self.output_delays,
            self.seed_equations, self.customise,
        )  # fmt: skip
        self._front = fit_front(training, settings, Job(additions, control, checkpoint))
        self._row = default_row(self._front.rows, settings, count_apart(training.places))
        self._target = settings.budget.target
        # For the integer ranges of the models that `pick` and `first` make.
        count = max(_SAMPLE // int(training.series.lengths.max() * training.series.n_channels), 8)
        rows = np.random.default_rng(0).permutation(len(training.y))[:count]
        self._sample = as_series([np.array(one) for one in training.series.take(rows)])
        self.logbook_, self.trees_ = self._front.logbook, self._row.trees
        return replace(self._row.definition, front=tuple(row.size() for row in self._front.rows))
