"""The running statistics of `language.pools` as statements, keeping only those that are read."""

from collections.abc import Callable, Mapping, Sequence
from functools import partial

from evots.export.code.advance import Reader
from evots.export.code.memory import Array
from evots.export.code.writer import Writer, code
from evots.language.pools import SUM_BLOCK
from evots.language.schedule import Kept, Pace
from evots.language.signal import Signal, Value


class Pooling:
    """Lays out the statistics in `pools`, and writes their updates. `periods` are by equation."""

    def __init__(
        self,
        kept: Sequence[Kept],
        periods: Mapping[str, int],
        pace: Pace,
        pools: Array,
        out: Writer,
    ) -> None:
        self._periods, self._pools, self._out = periods, pools, out
        self._is_integer = out.syntax.is_integer
        self._kept = kept
        self._firsts = {first_of(one): None for one in self._kept if one.name == "drift"}
        # The sums' parts lie together, and so do their wholes, so that one loop carries a stage's.
        split = [one for one in self._kept if one.needs_two_parts(pace) and not self._is_integer]
        split.sort(key=lambda one: periods[one.signal])
        self.slots = {
            one: pools.reserve(2 if self._is_long(one) else 1)
            for one in dict.fromkeys([*split, *self._kept, *self._firsts])
        }
        self._wholes = {one: pools.reserve() for one in split}

    def value(self, kept: Kept) -> Signal:
        if self._is_long(kept):
            return code(f"{self._pools.name} + {self.slots[kept]}")
        part = self._pools.at(self.slots[kept])
        return self._pools.at(self._wholes[kept]) + part if kept in self._wholes else part

    def readers(self) -> list[Reader]:
        """An origin is taken before the sums that count from it, as its span sorts first."""
        firsts = [(one.signal, (one.start, one.start + 1), one) for one in self._firsts]
        others = [(one.signal, one.span, one) for one in self._kept]
        return [(name, span, partial(self._update, one)) for name, span, one in firsts + others]

    def write_reset(self, name: str) -> None:
        with self._out.function(name, "pools", "Start the statistics that do not start at 0."):
            for kept, slot in self.slots.items():
                if kept.name in ("largest", "smallest"):
                    self._out.assign(self._pools.at(slot), self._start(kept))

    def _start(self, kept: Kept) -> Value:
        infinity = code(self._out.syntax.infinity)
        start = {"largest": -infinity, "smallest": infinity}.get(kept.name)
        return 0 if start is None else kept.threshold if self._is_integer else start

    def write_carry(self, period: int) -> None:
        if not (own := [one for one in self._wholes if self._periods[one.signal] == period]):
            return
        out = self._out
        part, whole = (self._pools.at(f"{at[own[0]]} + i") for at in (self.slots, self._wholes))
        out.paragraph("Each sum is kept in two parts, so that it does not drift.")
        with out.when(f"(n & {SUM_BLOCK - 1}) == 0", "n > 0"), out.loop(len(own)):
            out.assign(whole, whole + part)
            out.assign(part, 0)

    def _is_long(self, kept: Kept) -> bool:
        return self._is_integer and kept.name == "squares"

    def _update(self, kept: Kept, v: Signal) -> None:
        out, s = self._out, self._pools.at(self.slots[kept])
        if kept.name in ("drift", "scatter"):
            v = v - self._pools.at(self.slots[first_of(kept)])
        updates: dict[str, Callable[[], None]] = {
            "above": lambda: out.assign_if(s, s + 1, v, ">", kept.threshold),
            "largest": lambda: out.assign_if(s, v, v, ">", s),
            "smallest": lambda: out.assign_if(s, v, v, "<", s),
        }
        if self._is_long(kept):
            square = out.call("square", out.spell(v))
            out.statement(out.call("add_long", out.spell(self.value(kept)), square))
        elif kept.name in updates:
            updates[kept.name]()
        elif kept.name in ("first", "last"):
            out.assign(s, v)
        else:
            out.assign(s, s + (v * v if kept.name in ("squares", "scatter") else v))


def first_of(kept: Kept) -> Kept:
    return Kept("first", kept.signal, kept.start)
