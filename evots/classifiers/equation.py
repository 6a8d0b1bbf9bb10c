"""`EquationClassifier`: a page of short evolved equations, pooled over time and weighed."""

import copy
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from evots.classifiers.base import Classifier
from evots.classifiers.control import SearchControl
from evots.classifiers.training import Training, checked
from evots.classifiers.weights import weigh
from evots.data.series import SeriesSet
from evots.engine.batch import ENDLESS
from evots.engine.blas import single_threaded_blas
from evots.gp.checks import check_whole
from evots.gp.pooled.calibration import Evidence
from evots.gp.pooled.candidates import Candidate
from evots.gp.pooled.readout import UNSEEN, prepare_lessons
from evots.gp.pooled.search import Effort, PooledSearch
from evots.gp.pooled.synthetic import sample
from evots.gp.pooled.vocabulary import default_set
from evots.gp.primitive_set import SignalSet
from evots.gp.terminals import add_feedback, add_shapelets
from evots.language.definition import Channel, Definition, by_name
from evots.language.functions import Equation
from evots.language.pools import Feature, pooled
from evots.language.readouts import Leaf, Tree
from evots.language.system import name_loops, needed_for
from evots.model import Model
from evots.model.scaling import scaled
from evots.model.verify import steady_features

MAX_EQUATIONS = 1000
# The search sees at most this many series, and fewer if they are long. The readout sees all.
MOST_SERIES, _MOST_SAMPLES, _FEWEST_SERIES = 1000, 2**21, 200


class EquationClassifier(Classifier):
    """Evolve short equations, pool each over time into one number, and weigh those linearly.

    Parameters
    ----------
    n_equations : at most this many, of at most 15 nodes each, the most useful first.
    population_size, generations : the search's effort; time grows with their product. Large data
        shrinks the population. None is 36 generations, and up to 144 for many short series.
    primitives : functions to add to the default set; see `evots.primitive`.
    shapelets : None cuts shapelets from the training series and evolves them. A number offers
        that many from the Fast Shapelets search instead, and 0 uses none.
    output_delays : lets an equation read this many of its own past values.
    class_weight : None, "balanced", or a dict from label to weight.
    time_limit : seconds, after which the best equations so far are the model.

    Attributes
    ----------
    model_ : the simplified equations and their readout, a `Model`.
    trees_ : each equation's `PrimitiveTree`, as evolved.
    logbook_ : by generation, the number of equations and the share of the search's target that
        they explain.
    """

    def __init__(
        self,
        n_equations: int = 64,
        *,
        population_size: int = 192,
        generations: int | None = None,
        primitives: Iterable[Callable[..., Any]] | None = None,
        shapelets: int | None = None,
        output_delays: int = 0,
        class_weight: Any = None,
        random_state: Any = None,
        n_jobs: int = 1,
        time_limit: float | None = None,
        verbose: bool = False,
    ) -> None:
        self.n_equations = n_equations
        self.population_size = population_size
        self.generations = generations
        self.primitives = primitives
        self.shapelets = shapelets
        self.output_delays = output_delays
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
        with single_threaded_blas():
            return self._fit(checked(X, y, channel_names, groups, rate, units), sample_weight)

    def first(self, count: int) -> Self:
        """A fitted copy with only the first `count` equations, weighed anew without a search."""
        check_whole("count", count, 1, MAX_EQUATIONS)
        model, cut = self._fitted_model(), copy.copy(self)
        cut.n_equations, cut.trees_ = min(count, self.n_equations), self.trees_[:count]
        with single_threaded_blas():
            cut.model_ = Model(self._with_readout(model.definition, count), model.layout)
        return cut

    def _weigh(
        self, series: SeriesSet, names: Sequence[str], classes: NDArray[Any], y: NDArray[np.intp],
        sample_weight: Any,
    ) -> tuple[NDArray[np.intp], NDArray[np.float64]]:  # fmt: skip
        return weigh(series, by_name(names), classes, y, sample_weight, self.class_weight)

    def _search(self, training: Training, control: SearchControl) -> Definition:
        check_whole("n_equations", self.n_equations, 1, MAX_EQUATIONS)
        check_whole("population_size", self.population_size, 1, 10_000)
        check_whole("generations", self.generations or 0, 0, 10**6)
        rng = np.random.default_rng(training.seed)
        affordable = int(_MOST_SAMPLES / training.series.lengths.mean())
        most = min(max(affordable, _FEWEST_SERIES), MOST_SERIES)
        chosen, weights = sample(training.y, training.weights, most, rng)
        series, y = scaled(training.series.take(chosen), training.channels), training.y[chosen]
        length = int(np.median(series.lengths))

        channels = by_name(channel.name for channel in training.channels)
        pset = default_set(series, channels, length, cuts_shapelets=self.shapelets is None)
        pset.add_all(self.primitives, weight=2)
        add_feedback(pset, self.output_delays)
        seed = int(rng.integers(2**63))
        add_shapelets(
            pset, self.shapelets or 0, series, y, None, seed, training.threads, control.should_stop
        )
        effort = Effort(self.n_equations, self.population_size, self.generations, training.threads)
        search = PooledSearch(
            pset, series, y, len(training.labels), weights, length, effort, rng,
            is_aligned=not training.is_recording,
        )  # fmt: skip

        def should_stop() -> bool:
            control.set_aside(self.n_equations * search.seconds_to_finish(training.series))
            return control.should_stop()

        search.begin(training.blocks[chosen], should_stop)
        for generation in range(1, search.generations + 1):
            if should_stop():
                break
            search.step(should_stop)
            count = search.logbook[-1]["equations"]
            text = f"generation {generation}/{search.generations}: {count} chosen"
            control.report(generation / search.generations, text)
        self.logbook_ = search.logbook

        candidates = search.finish()
        seconds_each = search.seconds_to_finish(training.series)
        candidates = candidates[: control.affordable(len(candidates), seconds_each)]
        steady = steady_features(
            _definition(candidates, pset, training),
            training.series.take(chosen),
            control.checks_end(),
        )
        candidates = [candidates[index] for index in steady]
        self.trees_ = [candidate.tree for candidate in candidates]
        definition = _definition(candidates, pset, training)
        unscaled = tuple(Channel(channel.name) for channel in training.channels)
        real = Model(definition).transform(training.series, training.threads)
        made_up = Model(replace(definition, channels=unscaled)).transform(search.series)[len(y) :]
        evidence = Evidence(search.scores[len(y) :], search.held_out, y, weights)
        self._lessons = prepare_lessons(real, training.y, training.weights, made_up, evidence)
        return self._with_readout(definition, len(candidates))

    def _with_readout(self, definition: Definition, count: int) -> Definition:
        pairs = zip(pooled(definition.features)[:count], self._lessons.centres, strict=False)
        features = tuple(replace(feature, fallback=centre) for feature, centre in pairs)
        equations = needed_for(definition.equations, [feature.signal for feature in features])
        readout = replace(self._lessons.readout(len(features)), labels=definition.readout.labels)
        return replace(definition, equations=tuple(equations), features=features, readout=readout)


def _definition(candidates: Sequence[Candidate], pset: SignalSet, training: Training) -> Definition:
    """The candidates as features, with no readout yet."""
    equations, features = [], []
    for number, (tree, pool, start, stop, threshold) in enumerate(candidates, 1):
        name = f"e{number}"
        equations.append(Equation(name, pset.expression(tree, name)))
        level = float(f"{threshold:.3g}") if pool == "share_above" else 0.0
        features.append(
            Feature(name, pool, start, None if stop == ENDLESS else stop, level, UNSEEN)
        )
    undecided = Tree(Leaf((1.0,) * len(training.labels)), labels=training.labels)
    system = tuple(name_loops(equations))
    return Definition(training.channels, system, tuple(features), undecided)
