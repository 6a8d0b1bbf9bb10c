"""The models of a front that a device can run."""

from collections.abc import Sequence
from dataclasses import replace

from evots.gp.pooled.budget import Budget
from evots.gp.pooled.front import Row
from evots.gp.training import Training
from evots.language.costs import Cost, cost
from evots.language.fixed.lowering import in_integers
from evots.language.targets import target_named
from evots.model.guarding import least_samples
from evots.model.integers import ranged

# The share of training labels that integers may change.
_CHANGED = 0.01


def runnable(rows: Sequence[Row], budget: Budget, training: Training) -> list[Row]:
    is_integer = target_named(budget.target).is_integer
    if not (is_integer or budget.is_limited):
        return list(rows)
    shortest = least_samples(training.series)

    def cut_to_fit(row: Row) -> tuple[Row, Cost]:
        """The search's sum of prices may miss a little, so a row loses features until it fits."""
        while True:
            if is_integer:  # the integers, and so their cost, depend on the data's ranges
                row = replace(row, definition=ranged(row.definition, training.series))
            spent = cost(
                replace(row.definition, least_samples=shortest), budget.target, training.pace
            )
            if budget.allows(spent) or len(row.columns) <= 1:
                return row, spent
            row = row.builder.row(row.columns[:-1])

    costed = list(map(cut_to_fit, rows))
    if not (kept := [row for row, spent in costed if budget.allows(spent)]):
        raise budget.refusal(costed[0][1])
    return _surviving_integers(kept) if is_integer else kept


def _surviving_integers(rows: Sequence[Row]) -> list[Row]:
    """Those whose labels `c-fixed` all but keeps; if none does, those that come nearest."""
    found = ((row, row.definition.ranges) for row in rows)
    shares = [(row, seen.changed / seen.tried) for row, seen in found if seen and seen.tried]
    if not shares:
        in_integers(rows[0].definition)  # it raises, and says why
    most = max(_CHANGED, min((share for _, share in shares), default=0))
    return [row for row, share in shares if share <= most] or list(rows[:1])
