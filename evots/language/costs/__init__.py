"""What a model costs on a microcontroller, worked out without a compiler.

A model's cost is nearly all the sum of its parts' prices, each paid once however often it is used.
So a search can price a candidate before it is a model.
"""

from evots.language.costs.amounts import Cost
from evots.language.costs.items import kind_of, routines_of
from evots.language.costs.prices import Prices
from evots.language.costs.running_on import RunOnPrices
from evots.language.definition import Definition
from evots.language.schedule import Pace

__all__ = ["Cost", "Prices", "cost", "kind_of", "prices_for", "routines_of"]


def cost(definition: Definition, target: str = "cortex-m4f", pace: Pace | None = None) -> Cost:
    """In integers it is closest for a definition that has its `ranges`."""
    return prices_for(target, pace or Pace(), definition.runs_on).of(definition)


def prices_for(target: str, pace: Pace, runs_on: bool) -> Prices:
    return (RunOnPrices if runs_on and pace.overlap > 1 else Prices)(target, pace)
