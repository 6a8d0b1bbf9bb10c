"""The tallies of `language.guard` as statements, keeping only those that have a limit."""

from collections.abc import Callable
from functools import reduce

from evots.export.code.writer import Writer, code
from evots.language.definition import Definition
from evots.language.guard import SLACK, in_scaled_units
from evots.language.signal import Signal, if_at_most, maximum, time


class Guarding:
    def __init__(self, definition: Definition, reserve: Callable[[], int], out: Writer) -> None:
        self._definition, self._out = definition, out
        self._tallies = {
            (index, limit): code(f"pools[{reserve()}]")
            for index in sorted(definition.channels_read())
            for limit in ("most_missing", "farthest", "most_still")
            if getattr(definition.channels[index].guard, limit) is not None
        }

    def write_update(self, index: int, raw: Signal, x: Signal, previous: Signal) -> None:
        """`x` is `raw`, or `previous` in a gap."""
        channel = self._definition.channels[index]
        step = in_scaled_units(channel.guard.least_step, channel.exponent)
        updates: dict[str, Callable[[Signal], Signal]] = {
            "most_missing": lambda tally: if_at_most(raw, raw, tally, tally + 1),
            "farthest": lambda tally: maximum(abs(x), tally),
            "most_still": lambda tally: if_at_most(abs(x - previous), step, tally + 1, tally),
        }
        for limit, update in updates.items():
            if (tally := self._tallies.get((index, limit))) is not None:
                self._out.assign(tally, update(tally))

    def write_verdict(self) -> None:
        faults = [time < self._definition.shortest_series()]
        for (index, limit), tally in self._tallies.items():
            channel = self._definition.channels[index]
            value = getattr(channel.guard, limit)
            if limit == "farthest":
                faults.append(tally > in_scaled_units(value, channel.exponent))
            else:
                faults.append(
                    tally >= (value * time + SLACK if limit == "most_still" else value * time)
                )
        summary = "1 if the first n samples are too unlike the training data to be judged, else 0."
        out = self._out
        with out.function("unusable", "n pools", summary):
            out.line(out.syntax.statement.format(f"return {out.spell(reduce(maximum, faults))}"))
