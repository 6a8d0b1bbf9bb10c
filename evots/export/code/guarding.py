"""Reading the channels, and the tallies of `language.guard`.

One test of several channels at once finds that there is no gap and no far value, which is nearly
always so. Only if it fails is each channel looked at.
"""

import math
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import reduce
from operator import add

from evots.export.code.advance import Advance
from evots.export.code.memory import Array
from evots.export.code.writer import Writer, code
from evots.language.definition import Channel
from evots.language.fixed.arithmetic import NARROW
from evots.language.fixed.signals import Input
from evots.language.guard import FACTOR, LARGEST, SLACK, in_scaled_units
from evots.language.signal import Signal, maximum, minimum

# In integers, the share of still samples counts in this many parts.
_PARTS = 2**12


class Guarding:
    """With `inputs` the samples are integers, which are always kept within their limits.

    If it `holds_far` floats, they repeat the value before, as a filter would ring with them.
    `tallies` are the places in `pools` of those that add up from pane to pane.
    """

    def __init__(
        self, channels: Sequence[Channel], read: Iterable[int], inputs: Sequence[Input] | None,
        pools: Array, out: Writer, holds_far: bool,
    ) -> None:  # fmt: skip
        self._channels, self._inputs, self._out = channels, inputs, out
        self.read = sorted(read)
        # Integers have no gaps.
        self.held = [] if inputs else self.read
        self._is_far: Signal | None = None
        self._missing: dict[int, Signal] = {}
        self._still: dict[int, tuple[Signal, Signal]] = {}
        self._holds_far, self.tallies = holds_far, list[int]()

        def tally() -> Signal:
            self.tallies.append(pools.reserve())
            return pools.at(self.tallies[-1])

        for index in self.read:
            guard = channels[index].guard
            if guard.most_still is not None:
                self._still[index] = pools.new(), tally()
            if guard.most_missing is not None and not inputs:
                self._missing[index] = tally()
            if guard.farthest is not None and self._is_far is None:
                self._is_far = tally()

    def write(self, advance: Advance) -> None:
        out = self._out
        out.paragraph("The channels.")
        values = {i: out.declare(advance.names[i], self._scaled(i)) for i in self.read}
        if self._inputs:
            self._hold_integers(values, self._inputs)
        else:
            self._mend_floats(values, advance)
        for stride in sorted({self._channels[index].guard.stride for index in self._still}):
            with out.when(*[f"(n & {stride - 1}) == 0"] * (stride > 1)):
                for index, (latest, count) in self._still.items():
                    if (guard := self._channels[index].guard).stride == stride:
                        step, least = (
                            abs(values[index] - latest),
                            self._size(index, guard.least_step),
                        )
                        out.assign_if(count, count + 1, step, "<=", least)
                        out.assign(latest, values[index])
        for index in self.read:
            advance.keep_channel(index)

    def write_verdict(self, shortest: int, longest: int | None, samples: Signal) -> None:
        out = self._out
        summary = "1 if the samples so far are too unlike the training data to be judged, else 0."
        with out.function("unusable", "ticks pools", summary, returns=True):
            fault = out.declare("fault", 0 if self._is_far is None else self._is_far)
            n = out.declare("samples", samples)
            out.assign_if(fault, 1, n, "<", shortest)
            if longest:
                out.assign_if(fault, 1, n, ">", longest)
            for index, count in self._missing.items():
                share = self._channels[index].guard.most_missing or 0
                out.assign_if(fault, 1, count, ">=", share * n)
            for index, (_, count) in self._still.items():
                guard = self._channels[index].guard
                share = (guard.most_still or 0) / guard.stride
                if self._inputs:
                    parts = math.ceil(min(share, 2) * _PARTS)
                    out.assign_if(fault, 1, (count - SLACK) * _PARTS, ">=", parts * n)
                else:
                    out.assign_if(fault, 1, count, ">=", share * n + SLACK)
            out.give(fault)

    def _scaled(self, index: int) -> Signal:
        syntax, channel, text = self._out.syntax, self._channels[index], f"sample[{index}]"
        factor = 2.0**-channel.exponent
        if not self._inputs and channel.needs_double:
            return code(syntax.cast.format(f"({text} - {float(channel.offset)!r}) * {factor!r}"))
        value = code(syntax.cast.format(text))
        offset, factor = (
            (self._inputs[index].offset, 1) if self._inputs else (channel.offset, factor)
        )
        value = value - offset if offset else value
        return value if factor == 1 else value * factor

    def _size(self, index: int, size: float | None) -> float:
        """A distance between samples, as the equations see it."""
        if self._inputs:
            return math.floor(
                min(math.inf if size is None else size * self._inputs[index].scale, 2**30)
            )
        return LARGEST if size is None else in_scaled_units(size, self._channels[index].exponent)

    def _farthest(self, index: int) -> float:
        return self._size(index, self._channels[index].guard.farthest)

    def _flag_far(self, index: int, x: Signal) -> None:
        if self._is_far is not None and self._channels[index].guard.farthest is not None:
            self._out.assign_if(self._is_far, 1, abs(x), ">", self._farthest(index))

    def _mend_floats(self, values: dict[int, Signal], advance: Advance) -> None:
        out, limits = self._out, {index: self._farthest(index) for index in values}
        for group in _groups(limits, lambda sizes: math.hypot(*sizes) <= FACTOR * sizes[0]):
            squares = reduce(add, (values[index] * values[index] for index in group))
            limit = out.spell(min(0.99 * limits[group[0]] ** 2, LARGEST))
            with out.rarely(f"!({{}} < {limit})", squares):
                for index in group:
                    x = values[index]
                    self._flag_far(index, x)
                    if (count := self._missing.get(index)) is not None:
                        out.assign_if(count, count + 1, x, "!=", x)
                    before = advance.past.at(index, 1)
                    out.assign_if(x, before, x, "!=", x)
                    if self._holds_far and self._channels[index].guard.farthest is not None:
                        out.assign_if(x, before, abs(x), ">", limits[index])

    def _hold_integers(self, values: dict[int, Signal], inputs: Sequence[Input]) -> None:
        out = self._out
        limits = {
            i: inputs[i].limit for i in values if inputs[i].offset or inputs[i].limit < NARROW
        }
        for group in _groups(limits, lambda sizes: sizes[-1] <= FACTOR * _power_below(sizes[0])):
            gate = _power_below(limits[group[0]])
            raised = " | ".join(f"({out.spell(values[index] + gate)})" for index in group)
            with out.rarely(out.call("reaches", f"(uint32_t)({raised})", gate.bit_length())):
                for index in group:
                    x, limit = values[index], inputs[index].limit
                    self._flag_far(index, x)
                    out.assign(x, minimum(maximum(x, -limit), limit))


def _power_below(size: float) -> int:
    return 1 << int(size).bit_length() - 1


def _groups(limits: Mapping[int, float], fits: Callable[[list[float]], bool]) -> list[list[int]]:
    """Channels whose limits, smallest first, are so alike that training data passes one test."""
    groups: list[list[int]] = []
    for index in sorted(limits, key=limits.__getitem__):
        if groups and fits([limits[member] for member in [*groups[-1], index]]):
            groups[-1].append(index)
        else:
            groups.append([index])
    return groups
