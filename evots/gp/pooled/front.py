"""From chosen candidates to models, in the user's own units and from small to large."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from evots.data.series import SeriesSet
from evots.engine.batch import ENDLESS, Singles
from evots.gp.nodes import Individual
from evots.gp.pooled.candidates import Candidate, Paired, Source
from evots.gp.pooled.domain import rounded_up
from evots.gp.pooled.judging import Judge
from evots.gp.pooled.readout import Weigher
from evots.gp.pooled.settings import Settings
from evots.gp.training import Training
from evots.language.costs import Cost, cost
from evots.language.definition import Channel, Definition, Measurements, Size
from evots.language.expression import Expr, delayed, reference
from evots.language.functions import Equation
from evots.language.measures import length
from evots.language.own_units import in_own_units
from evots.language.pools import ENERGY_FLOOR, Feature, Pair, signals_read
from evots.language.readouts import Linear
from evots.language.settling import running_on
from evots.language.simplify.forms import simplified_forms
from evots.language.stages import equation_periods
from evots.language.system import name_loops, needed_for, rewrite_system
from evots.model.compiled import Compiled
from evots.model.guarding import least_samples

Chosen = Candidate | Paired
# Above this estimate, models that differ by such a share of one series are equally good.
_PERFECT, _OF_A_SERIES = 0.995, 0.1


class Union:
    """All the features that any model of the front uses, as measurements of raw series."""

    def __init__(
        self, chosen: Iterable[Chosen], channels: tuple[Channel, ...], is_brief: bool
    ) -> None:
        self.columns = {one: column for column, one in enumerate(dict.fromkeys(chosen))}
        sources = dict.fromkeys(part.source for one in self.columns for part in one.parts)
        self._names = {source: f"e{number}" for number, source in enumerate(sources, 1)}
        self.trees = {name: source.tree for source, name in self._names.items()}
        self._powers: dict[str, int] = {}
        equations = [
            e for source, name in self._names.items() for e in self._in_own_units(source, name)
        ]
        own = in_own_units(channels, [])[0]
        found = Measurements(own, tuple(equations), tuple(map(self._feature, self.columns)))
        # The readouts are fitted afterwards, so a form that rounds differently does no harm.
        self.measurements = next(simplified_forms(found, cheap=is_brief))
        pairs = zip(own, channels, strict=True)
        self._from_scaled = tuple(Channel(a.name, 0, a.exponent - b.exponent) for a, b in pairs)

    def _in_own_units(self, source: Source, name: str) -> list[Equation]:
        domain = source.domain
        system = name_loops([Equation(name, domain.toolbox.pset.expression(source.tree, name))])
        system = _renamed(system, {e.name: f"{name}_{e.name}" for e in system if e.name != name})
        _, equations, powers = in_own_units(domain.channels, system)
        self._powers[name] = powers[name]

        def slow(expr: Expr) -> Expr:
            if expr.op != "input":
                return expr
            return delayed(domain.sources[expr.params[0]], expr.params[1])

        return rewrite_system(equations, slow) if domain.sources else list(equations)

    def _feature(self, chosen: Chosen) -> Feature | Pair:
        if isinstance(chosen, Paired):
            return Pair(chosen.op, *(self._feature(part).parts[0] for part in chosen.parts))
        name, (_, pool, start, stop, threshold) = self._names[chosen.source], chosen
        feature = Feature(name, pool, start, None if stop == ENDLESS else stop)
        unit = 2.0 ** -self._powers[name]
        if pool == "share_above":
            threshold = float(f"{rounded_up(np.array(threshold * unit)):.3g}")
            return replace(feature, threshold=threshold)
        if pool == "log_energy" and unit < 1e-3:
            return replace(feature, floor=max(float(f"{ENERGY_FLOOR * unit**2:.0e}"), 1e-37))
        return feature

    def cost(self, target: str, training: Training) -> Cost:
        """Of a model with all of the features."""
        found, count = self.measurements, len(training.labels)
        ones, biases = (1.0,) * len(found.features), (0.0,) * (count if count > 2 else 1)
        readout = Linear(ones, ones, (ones,) * len(biases), biases, labels=training.labels)
        model = Definition(found.channels, found.equations, found.features, readout)
        model = running_on(model, training.may_run_on)
        return cost(
            replace(model, least_samples=least_samples(training.series)), target, training.pace
        )

    def values(self, series: SeriesSet, threads: int, is_scaled: bool = False) -> Singles:
        """`(series, feature)`, and NaN where a window saw no sample."""
        model = self.measurements
        model = replace(model, channels=self._from_scaled) if is_scaled else model
        values = Compiled(model).outputs(series, threads)[0]
        periods = equation_periods(model.equations)
        needs = [
            max((f.start + 1) * periods[f.signal] for f in one.parts) for one in model.features
        ]
        return np.where(series.lengths[:, None] < np.array(needs), np.float32(np.nan), values)


@dataclass(frozen=True)
class Row:
    """A model of the front. `columns` are its features' among its `builder`'s."""

    definition: Definition
    trees: list[Individual]
    builder: "Builder"
    columns: list[int]
    estimated_accuracy: float  # NaN if there was no time to estimate it

    def size(self) -> Size:
        model, accuracy = self.definition, self.estimated_accuracy
        counts = len(self.trees), len(model.features), length(model.equations)
        return Size(*counts, None if math.isnan(accuracy) else round(accuracy, 4))


class Builder:
    """Makes a model of any of the union's features, and has it judged."""

    def __init__(self, union: Union, weigher: Weigher, judge: Judge, training: Training) -> None:
        self._measurements, self._trees = union.measurements, union.trees
        self._weigher, self._judge, self._labels = weigher, judge, training.labels
        self._may_run_on = training.may_run_on

    def row(self, columns: Sequence[int]) -> Row:
        """Its equations are numbered in order of use. An unseen feature counts as its mean."""
        whole, readout = self._measurements, self._weigher.readout(columns)
        accuracy, temperature = self._judge(readout, columns)
        used = signals_read(whole.features[column] for column in columns)
        equations = needed_for(whole.equations, used)
        helpers = [equation.name for equation in equations if equation.name not in used]
        names = {name: f"e{number}" for number, name in enumerate(used, 1)}
        names |= {name: f"s{number}" for number, name in enumerate(helpers, 1)}

        def feature(one: Feature | Pair, centre: float) -> Feature | Pair:
            if isinstance(one, Pair):
                return Pair(one.op, *(feature(part, 0).parts[0] for part in one.parts))
            return replace(one, signal=names[one.signal], fallback=centre)

        features = map(feature, (whole.features[column] for column in columns), readout.centres)
        ordered = sorted(equations, key=lambda e: used.index(e.name) if e.name in used else -1)
        system = tuple(name_loops(_renamed(ordered, names)))
        definition = Definition(
            whole.channels,
            system,
            tuple(features),
            replace(readout, temperature=temperature, labels=self._labels),
        )
        definition = running_on(definition, self._may_run_on)
        return Row(definition, [self._trees[name] for name in used], self, list(columns), accuracy)

    def first(self, row: Row, count: int) -> Row:
        """The features of the first `count` equations, weighed anew. A leading pair keeps both."""
        features = row.definition.features
        kept = {*signals_read(features)[:count], *signals_read(features[:1])}
        pairs = zip(row.columns, features, strict=True)
        return self.row([column for column, one in pairs if set(signals_read([one])) <= kept])


def _renamed(equations: Sequence[Equation], names: dict[str, str]) -> list[Equation]:
    def rule(expr: Expr) -> Expr:
        is_renamed = expr.op == "ref" and expr.params[0] in names
        return reference(names[expr.params[0]], expr.params[1]) if is_renamed else expr

    return [replace(e, name=names.get(e.name, e.name)) for e in rewrite_system(equations, rule)]


def default_row(rows: Sequence[Row], settings: Settings, n_series: float) -> Row:
    """The smallest model that is about as good as the best; with no estimates, the largest.

    A budget has set the size already, so there it is the best, unless nothing is left to gain.
    """
    best = max(reversed(rows), key=lambda row: row.estimated_accuracy)
    if settings.budget.is_limited:
        least = best.estimated_accuracy - _OF_A_SERIES / n_series
        good = (row for row in rows if row.estimated_accuracy >= max(least, _PERFECT))
        return next(good, best)
    shortfalls = ((row, best.estimated_accuracy - row.estimated_accuracy) for row in rows)
    good = (
        row for row, lost in shortfalls if lost <= settings.allowance(len(row.columns), n_series)
    )
    return next(good, best)
