"""`SerialGPClassifier`: the classifier of Alfaro-Cid, Sharman and Esparcia-Alcázar (2014)."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from pathlib import Path
from random import Random
from typing import Any

import numpy as np

from evots.classifiers.base import Classifier
from evots.classifiers.checkpoint import Checkpoint, is_checkpoint_of
from evots.classifiers.control import SearchControl
from evots.classifiers.training import Given
from evots.engine.templates import OUTPUT
from evots.gp.checks import check_real, check_whole
from evots.gp.nodes import Individual
from evots.gp.seeds import as_tree, parsed_seeds
from evots.gp.selection import elite
from evots.gp.serial.evolution import Breeding, Evolution
from evots.gp.serial.fitness import Evaluator
from evots.gp.serial.measures import cases, one_score
from evots.gp.serial.problem import SerialProblem
from evots.gp.serial.snapshot import Mark
from evots.gp.training import Training
from evots.language.definition import Definition
from evots.language.readouts import Sign, Vote
from evots.model import Model
from evots.model.verify import hangs_on_rounding

MAX_POPULATION = 1_000_000
# How many of the last generation may stand in for a winner whose labels hang on rounding.
_RUNNERS_UP = 20


class SerialGPClassifier(Classifier):
    """Evolve one recurrence `y[n]`, whose sign at the last sample is the class.

    With more than two classes, each gets a recurrence that tells it from the rest. The defaults
    are the paper's settings for its Ford problem.

    Parameters
    ----------
    input_delays, output_delays : the terminals are `x[n]` to `x[n - input_delays]` on each
        channel, and `y[n - 1]` to `y[n - output_delays]`.
    population_size, generations : the first, random generation counts as one.
    stop_at : stop once the best tree has this share of hits; None runs every generation.
    crossover, prune_and_plant, mutation : each one's share of a generation; the rest is cloned.
    elitism : the share of best trees that pass unchanged.
    selection : "tournament", or "lexicase", in which each series is a case that a tree hits or
        misses.
    tournament_size, max_depth : a lone leaf has depth 1.
    fitness : "hits", "balanced_accuracy", or a function of (last outputs, labels as 0 and 1)
        to maximise.
    primitives : functions to add to `+ - * / if4`; see `evots.primitive`.
    constants : whether leaves may be evolved numbers.
    shapelets : how many shapelets to find and offer as terminals.
    seed_equations : typed equations to put in the first generation.
    time_limit : seconds, after which the best tree so far is the model.
    checkpoint : a file that keeps the search's state. If it exists, the search goes on from it
        and ends exactly as an unbroken one would.

    Attributes
    ----------
    model_ : the simplified winner, a `Model`.
    trees_ : each recurrence's winning `PrimitiveTree`, as evolved.
    logbooks_, halls_of_fame_ : DEAP's `Logbook` and `HallOfFame` of each recurrence.
        `logbook_` and `hall_of_fame_` are the first of these: the only ones, with two classes.
    """

    def __init__(
        self,
        *,
        input_delays: int = 9,
        output_delays: int = 9,
        population_size: int = 1000,
        generations: int = 51,
        stop_at: float | None = 1.0,
        crossover: float = 0.4,
        prune_and_plant: float = 0.4,
        mutation: float = 0.1,
        elitism: float = 0.01,
        selection: str = "tournament",
        tournament_size: int = 7,
        max_depth: int = 17,
        fitness: Any = "hits",
        primitives: Iterable[Callable[..., Any]] | None = None,
        constants: bool = False,
        shapelets: int = 0,
        seed_equations: str | Sequence[str] | None = None,
        checkpoint: str | Path | None = None,
        random_state: Any = None,
        n_jobs: int = 1,
        time_limit: float | None = None,
        verbose: bool = False,
    ) -> None:
        self.input_delays = input_delays
        self.output_delays = output_delays
        self.population_size = population_size
        self.generations = generations
        self.stop_at = stop_at
        self.crossover = crossover
        self.prune_and_plant = prune_and_plant
        self.mutation = mutation
        self.elitism = elitism
        self.selection = selection
        self.tournament_size = tournament_size
        self.max_depth = max_depth
        self.fitness = fitness
        self.primitives = primitives
        self.constants = constants
        self.shapelets = shapelets
        self.seed_equations = seed_equations
        self.checkpoint = checkpoint
        self.random_state = random_state
        self.n_jobs = n_jobs
        self.time_limit = time_limit
        self.verbose = verbose

    def _training(self, given: Given, sample_weight: Any) -> Training:
        if given.spans is not None and self.checkpoint is not None:
            # A search that began on the windows as they were cut must end on them.
            as_cut = super()._training(replace(given, spans=None), sample_weight)
            if is_checkpoint_of(self.checkpoint, as_cut):
                return as_cut
        return super()._training(given, sample_weight)

    def _search(self, training: Training, control: SearchControl) -> Definition:
        breeding, checkpoint = self._checked_breeding(), None
        if self.checkpoint is not None:
            checkpoint = Checkpoint(self, training)
        rng = Random(checkpoint.seed if checkpoint else training.seed)
        problem = SerialProblem(
            training.series, training.channels, training.y, self.input_delays, self.output_delays,
            self.primitives, self.shapelets, rng, training.threads, control.should_stop,
            self.constants,
        )  # fmt: skip
        n_classes = len(training.labels)
        typed = parsed_seeds(self.seed_equations, training, problem.pset)
        seeds = [as_tree(seed, problem.pset) for seed in typed]
        runs, hits = [], []
        for target in [1] if n_classes == 2 else range(n_classes):
            # The rest count as one class of average size, or never firing would score too well.
            y, rest = (training.y == target).astype(np.intp), 1 / (n_classes - 1)
            by_case = Evaluator(problem.outputs, cases(y)) if self.selection == "lexicase" else None
            fitness = Evaluator(problem.outputs, one_score(self.fitness, y, rest), by_case)
            share = Evaluator(problem.outputs, one_score("hits", y, rest))
            generator = Random(rng.getrandbits(64))
            runs.append(
                Evolution(problem.pset, fitness, self.population_size, breeding, generator, seeds)
            )
            hits.append(fitness if self.fitness == "hits" else share)
        self._evolve(runs, hits, control, checkpoint)

        self.logbooks_ = [run.logbook for run in runs]
        self.halls_of_fame_ = [run.hall_of_fame for run in runs]
        self.logbook_, self.hall_of_fame_ = self.logbooks_[0], self.halls_of_fame_[0]
        self.trees_ = [
            _winner(r, problem, training, control.checks_end(1 / len(runs))) for r in runs
        ]
        if n_classes == 2:
            return problem.definition({OUTPUT: self.trees_[0]}, Sign(labels=training.labels))
        trees = {f"y{index + 1}": tree for index, tree in enumerate(self.trees_)}
        signs = problem.definition(trees, Sign())
        return _with_votes(signs, training, self.fitness == "balanced_accuracy")

    def _evolve(
        self, runs: list[Evolution], hits: list[Evaluator], control: SearchControl,
        checkpoint: Checkpoint | None,
    ) -> None:  # fmt: skip
        """The classes take turns, so that a time limit finds each as far along as the others."""

        def is_done(run: Evolution, evaluator: Evaluator) -> bool:
            if not run.champions:
                return False
            if len(run.logbook) >= self.generations or control.should_stop():
                return True
            share = evaluator.scores([run.encoder.spelling(run.champions[-1])])[0] or 0.0
            return self.stop_at is not None and share >= self.stop_at

        unsaved: list[Mark] = []
        if checkpoint:
            checkpoint.restore_runs(runs)
        while active := [run for run, h in zip(runs, hits, strict=True) if not is_done(run, h)]:
            for run in active:
                if not (run.champions and control.should_stop()):
                    run.step(control.should_stop)
            if checkpoint and not control.was_cut_short:  # a generation cut short is not resumable
                unsaved = list(map(Mark.of, runs))
                if checkpoint.is_due:
                    checkpoint.save_runs(unsaved, runs[0].pset)
                    unsaved = []
            done = max(len(run.logbook) for run in runs)
            best, size = (
                np.mean([run.logbook[-1][key] for run in runs]) for key in ("best", "size")
            )
            text = f"best fitness {best:.4f}, mean size {size:.0f}"
            goal = max(self.generations, 1)
            control.report(done / goal, f"generation {done}/{goal}: {text}")
        if checkpoint and unsaved:
            checkpoint.save_runs(unsaved, runs[0].pset)

    def _checked_breeding(self) -> Breeding:
        check_whole("population_size", self.population_size, 1, MAX_POPULATION)
        check_whole("generations", self.generations, 0, 10**9)
        check_whole("tournament_size", self.tournament_size, 1, MAX_POPULATION)
        check_whole("max_depth", self.max_depth, 2, 100)
        for name in ("crossover", "prune_and_plant", "mutation", "elitism"):
            check_real(name, getattr(self, name), 0, 1)
        if self.selection not in ("tournament", "lexicase"):
            raise ValueError(f"selection is {self.selection!r}: use 'tournament' or 'lexicase'.")
        if self.stop_at is not None:
            check_real("stop_at", self.stop_at, 0, 1)
        rates = (self.crossover, self.prune_and_plant, self.mutation)
        if sum(rates) > 1 + 1e-9:
            raise ValueError(
                f"The rates crossover={rates[0]}, prune_and_plant={rates[1]} and "
                f"mutation={rates[2]} sum to {sum(rates):g}: lower them to sum to at most 1."
            )
        return Breeding(*rates, self.elitism, self.tournament_size, self.max_depth)


def _winner(
    run: Evolution, problem: SerialProblem, training: Training, deadline: float
) -> Individual:
    """The fittest tree whose labels do not hang on rounding."""
    candidates = [*run.champions, *run.hall_of_fame, *run.population.best(_RUNNERS_UP)]
    for tree in {str(tree): tree for tree in elite(candidates, len(candidates))}.values():
        definition = problem.definition({OUTPUT: tree}, Sign())
        if not hangs_on_rounding(definition, training.series, training.threads, deadline):
            winner: Individual = tree
            return winner
    return Individual([problem.pset.terminals[object][0]])  # x[n] rounds nothing


def _with_votes(definition: Definition, training: Training, is_balanced: bool) -> Definition:
    """Score each class by how often its recurrence's sign meant that class in training.

    The sizes of different recurrences' outputs say nothing, as only their signs were evolved.
    """
    fires = Model(definition).transform(training.series, training.threads) > 0
    is_member = training.y[:, None] == np.arange(len(training.labels))
    # Unweighed, a rare class is outvoted however well its recurrence finds it.
    sizes = is_member.sum(axis=0)
    weights = (sizes.mean() / sizes if is_balanced else np.ones(len(sizes)))[training.y]
    prior = weights @ is_member / len(weights)

    def shares(chosen: Any) -> tuple[float, ...]:
        smoothed = (weights @ (chosen & is_member) + prior) / (weights @ chosen + 1)
        return tuple(float(f"{share:.3g}") for share in smoothed)

    return replace(definition, readout=Vote(shares(fires), shares(~fires), labels=training.labels))
