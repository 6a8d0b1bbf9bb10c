"""A budget: the most that a model may cost on one microcontroller."""

import math
from collections.abc import Mapping
from dataclasses import astuple, dataclass
from typing import Any

from evots.gp.checks import check_real
from evots.language.costs import Cost
from evots.language.targets import target_named

RESOURCES = ("flash", "ram", "instructions")
# `cost` is an estimate. So of each limit a model leaves this much, and uses this share of the rest.
# No measured model has passed its estimate by more.
_MARGINS = {
    "cortex-m4f": ((150, 0.96), (24, 0.97), (5, 0.95)),
    "cortex-m0": ((100, 0.95), (16, 0.95), (10, 0.87)),
    "avr": ((100, 0.95), (24, 0.97), (20, 0.9)),
}


@dataclass(frozen=True)
class Budget:
    target: str = "cortex-m4f"
    limits: Cost = Cost(math.inf, math.inf, math.inf)  # noqa: RUF009  (it is frozen)

    @classmethod
    def of(cls, given: Any) -> "Budget":
        """From what a user passes as `budget=`."""
        if not isinstance(given, Mapping) or not set(given) <= {"target", *RESOURCES}:
            raise ValueError(
                f"budget must be a dict with any of target, {', '.join(RESOURCES)}, such as "
                f"{{'target': 'cortex-m0', 'flash': 8000}}, not {given!r}."
            )
        target = given.get("target") or cls.target
        target_named(str(target))
        limits = [math.inf if given.get(name) is None else given[name] for name in RESOURCES]
        for name, limit in zip(RESOURCES, limits, strict=True):
            check_real(f"The budget's {name}", limit, 0, math.inf)
        return cls(target, Cost(*map(float, limits)))

    @property
    def usable(self) -> Cost:
        pairs = zip(astuple(self.limits), _MARGINS[self.target], strict=True)
        return Cost(*((limit - slack) * share for limit, (slack, share) in pairs))

    @property
    def is_limited(self) -> bool:
        return any(map(math.isfinite, astuple(self.limits)))

    def allows(self, cost: Cost) -> bool:
        return all(left >= 0 for left in astuple(self.usable - cost))

    def refusal(self, least: Cost) -> ValueError:
        """`least` is what the smallest model costs."""
        rows = zip(
            RESOURCES, astuple(self.limits), astuple(least), _MARGINS[self.target], strict=True
        )
        needs = [
            (name, limit, math.ceil(spent / share + slack))
            for name, limit, spent, (slack, share) in rows
        ]
        fixes = [f"{name} from {limit:g} to {need}" for name, limit, need in needs if need > limit]
        return ValueError(
            f"No model of this data fits that budget on {self.target}: for the smallest, "
            f"raise {' and '.join(fixes)}. A useful one needs more."
        )
