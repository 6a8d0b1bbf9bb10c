"""Real values as integer expressions that cannot overflow, whatever the input.

Each expression has a proven bound. Beside `add`, `sub`, `mul`, `neg`, `abs`, `min`, `max` and
`if4`, these operations occur:

| op           | args                           | value                                            |
|--------------|--------------------------------|--------------------------------------------------|
| `shifted`    | a, k                           | a / 2^k, rounded down                            |
| `saturated`  | a, k                           | a, held from -2^k to 2^k - 1                     |
| `product`    | a, b, k                        | a * b / 2^k, rounded down                        |
| `quotient`   | a, b, k                        | a * 2^k / b, held within 2^29; 0 if b is 0       |
| `reciprocal` | a                              | (2^31 - 1) / a; 0 if a is 0                      |
| `root`       | a                              | the square root of a, to 16 bits                 |
| `logarithm`  | a                              | ln(a) * 2^15; 0 if a is 0                        |
| `spread`     | total, squares, count, k       | the root of count * squares - total^2, times 2^k |
| `energy`     | squares, count, floor, k       | the logarithm of squares * 2^(16-k) + floor*count|
"""

import math
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import reduce

from evots.language.expression import Expr

# Two numbers of this size can be multiplied, and a few of the next can be added.
NARROW, ROOM = 2**15, 2**29
# How far past its peak in training a signal may go before it saturates, at least.
HEADROOM = 4
LOG_UNIT = 2.0**-15
# A coefficient this close to a whole number, for its size, is taken to be one.
_CLOSE = 2e-7


@dataclass(frozen=True)
class Value:
    """`constant` plus each integer term times its coefficient. It reached `peak` in training.

    Sums and constant factors cost nothing until the value is needed as one integer.
    """

    terms: Mapping[Expr, float] = field(default_factory=dict)
    constant: float = 0.0
    peak: float = 0.0

    def __add__(self, other: "Value") -> "Value":
        terms = dict(self.terms)
        for term, coefficient in other.terms.items():
            terms[term] = terms.get(term, 0) + coefficient
        terms = {term: coefficient for term, coefficient in terms.items() if coefficient}
        return Value(terms, self.constant + other.constant, self.peak + other.peak)

    def __sub__(self, other: "Value") -> "Value":
        return self + other * -1

    def __mul__(self, factor: float) -> "Value":
        terms = {term: c * factor for term, c in self.terms.items() if c * factor}
        return Value(terms, self.constant * factor, self.peak * abs(factor))


def number(value: float) -> Value:
    return Value(constant=value, peak=abs(value))


def doublings(size: float, room: float) -> int:
    """The least k for which `size / 2**k` is at most `room`."""
    return math.ceil(math.log2(size / room)) if size else 0


class Arithmetic:
    def __init__(self) -> None:
        self.bounds: dict[Expr, int] = {}
        # Whether to pay for products that keep a quiet signal's digits beside a loud one's range.
        self.is_fine = False

    def bounded(self, expr: Expr, bound: float) -> Expr:
        if not bound < 2**31:
            raise OverflowError(f"{expr.op} may reach {bound}")
        self.bounds[expr] = math.ceil(bound)
        return expr

    def make(self, op: str, *args: Expr | int, bound: float) -> Expr:
        exprs = tuple(arg if isinstance(arg, Expr) else self.whole(arg) for arg in args)
        return self.bounded(Expr(op, exprs), bound)

    def whole(self, value: int) -> Expr:
        return self.bounded(Expr("const", (), (float(value),)), abs(value))

    def value(self, expr: Expr, unit: float, peak: float = math.inf) -> Value:
        return Value({expr: unit}, peak=min(peak, self.bounds[expr] * unit))

    def reach(self, value: Value) -> float:
        """The most that a value can ever be."""
        return abs(value.constant) + sum(abs(c) * self.bounds[t] for t, c in value.terms.items())

    def shifted(self, expr: Expr, k: int, rounds: bool = False) -> Expr:
        """`expr / 2**k`, for k of either sign."""
        if k <= 0:
            return self._sum({expr: 1 << -k})
        if k > 30:
            return self.whole(0)
        bound = -(-self.bounds[expr] >> k)
        return self.make("shifted", self._sum({expr: 1}, rounds << k - 1), k, bound=bound)

    def saturated(self, expr: Expr, bits: int) -> Expr:
        if self.bounds[expr] <= 1 << bits:
            return expr
        return self.make("saturated", expr, bits, bound=1 << bits)

    def unit_for(self, values: Sequence[Value]) -> float:
        """One for all of `values` that loses nothing if there is one, or else a fine one."""
        sizes = [abs(c) for value in values for c in value.terms.values()]
        reach = max(map(self.reach, values))
        unit = min(sizes, default=1.0)
        if not all(_is_whole(size / unit) for size in sizes) or reach / unit > 2 * ROOM:
            return self.finest_unit(values, reach)
        if all(_is_whole(value.constant / unit) for value in values):
            return unit
        return math.ldexp(unit, min(doublings(reach / unit, NARROW), 0))

    def finest_unit(self, values: Sequence[Value], reach: float) -> float:
        """In which `reach` just fits, and the largest term needs only a shift."""
        terms = [(abs(c) * self.bounds[t], abs(c)) for v in values for t, c in v.terms.items()]
        _, unit = max(terms, default=(0, 1.0))
        return math.ldexp(unit, doublings(reach / unit, ROOM))

    def integer(self, value: Value) -> tuple[Expr, float]:
        """One expression, and its unit."""
        unit = self.unit_for([value])
        return self.in_unit(value, unit), unit

    def narrowed(self, value: Value, bits: int = 15) -> tuple[Expr, float]:
        """The same within `2**bits`. It saturates where that saves digits."""
        expr, unit = self.integer(value)
        bound, wanted = self.bounds[expr], HEADROOM * value.peak / unit
        k = max(doublings(wanted if 0 < 4 * wanted < bound else bound, 1 << bits), 0)
        return self.saturated(self.shifted(expr, k, rounds=True), bits), math.ldexp(unit, k)

    def in_unit(self, value: Value, unit: float) -> Expr:
        """A wide term is multiplied exactly by a whole number, and by the rest in its top 16 bits.

        So a filter's state keeps its low bits, without a 64-bit product.
        """
        wholes, parts = defaultdict[Expr, int](int), defaultdict[Expr, float](float)
        rests = defaultdict[Expr, float](float)
        for term, coefficient in value.terms.items():
            ratio, excess = coefficient / unit, doublings(self.bounds[term], NARROW)
            power = -math.log2(abs(ratio))
            if _is_whole(ratio) or abs(ratio) > NARROW / 2:
                wholes[term] += round(ratio)
            elif excess <= 0:
                parts[term] += ratio
            elif _is_whole(power):
                wholes[self.shifted(term, round(power))] += 1 if ratio > 0 else -1
            else:
                wholes[term] += round(ratio)
                parts[self.shifted(term, excess)] += math.ldexp(ratio - round(ratio), excess)
                if self.is_fine:
                    rests[self._low_bits(term, excess)] += ratio - round(ratio)
        for small in (parts, rests):
            if reach := sum(abs(ratio) * self.bounds[term] for term, ratio in small.items()):
                k = min(max(-doublings(reach, 2 * ROOM), 0), 29)
                raised = self._sum({term: round(ratio * 2**k) for term, ratio in small.items()})
                wholes[self.shifted(raised, k)] += 1
        return self._sum(wholes, round(value.constant / unit))

    def _low_bits(self, expr: Expr, k: int) -> Expr:
        return self.make("sub", expr, self.shifted(self.shifted(expr, k), -k), bound=1 << k)

    def _sum(self, terms: Mapping[Expr, int], constant: int = 0) -> Expr:
        """Terms with the same size of factor share one multiplication."""
        groups = defaultdict[int, list[tuple[bool, Expr]]](list)
        for term, factor in terms.items():
            if factor and self.bounds[term]:
                groups[abs(factor)].append((factor < 0, term))
        signed = []
        for factor, members in groups.items():
            is_negative, total = reduce(self._plus, members)
            if factor > 1:
                total = self.make("mul", total, factor, bound=self.bounds[total] * factor)
            signed.append((is_negative, total))
        if constant or not signed:
            signed.append((constant < 0, self.whole(abs(constant))))
        is_negative, total = reduce(self._plus, signed)
        return self.make("neg", total, bound=self.bounds[total]) if is_negative else total

    def _plus(self, a: tuple[bool, Expr], b: tuple[bool, Expr]) -> tuple[bool, Expr]:
        """Each is whether it is to be negated, and the expression."""
        a, b = (b, a) if a[0] and not b[0] else (a, b)
        bound = self.bounds[a[1]] + self.bounds[b[1]]
        return a[0], self.make("add" if a[0] == b[0] else "sub", a[1], b[1], bound=bound)


def _is_whole(ratio: float) -> bool:
    return abs(ratio - round(ratio)) <= _CLOSE * abs(ratio)
