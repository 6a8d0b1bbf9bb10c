"""The models of a front that a device can run."""

from collections.abc import Sequence

from evots.gp.pooled.budget import Budget
from evots.gp.pooled.front import Row
from evots.gp.training import Training
from evots.language.costs import Cost, cost
from evots.language.schedule import Pace
from evots.model.integers import fixed_labels, ranged

# The share of training labels that integers may change.
_CHANGED = 0.01


def within_budget(rows: Sequence[Row], budget: Budget, pace: Pace) -> list[Row]:
    """The search's sum of prices may miss a little, so a row loses features until it fits."""

    def spent(row: Row) -> Cost:
        return cost(row.definition, budget.target, pace)

    kept = []
    for row in rows:
        while not budget.allows(spent(row)) and len(row.columns) > 1:
            row = row.builder.row(row.columns[:-1])
        kept += [row] * budget.allows(spent(row))
    if not kept:
        raise budget.refusal(spent(rows[0]))
    return kept


def surviving_integers(rows: Sequence[Row], training: Training) -> list[Row]:
    """Those whose labels `c-fixed` all but keeps; if none does, those that come nearest."""
    found = ((row, ranged(row.definition, training.series).ranges) for row in rows)
    shares = [(row, seen.changed / seen.tried) for row, seen in found if seen and seen.tried]
    if not shares:
        fixed_labels(rows[0].definition, training.series)  # it raises, and says why
    most = max(_CHANGED, min((share for _, share in shares), default=0))
    return [row for row, share in shares if share <= most] or list(rows[:1])
