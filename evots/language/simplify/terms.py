"""Cancelling and like terms, with sympy's polynomials over exact fractions.

Whatever is not a sum or a product, such as a protected division, is an opaque unknown to sympy,
so it keeps its meaning. Polynomial rings have no global cache, randomness or hash order.
"""

import functools
from fractions import Fraction
from typing import Any, NamedTuple

from evots.language.expression import Expr, constant
from evots.language.measures import Lengths
from evots.language.notation.writing import LARGEST, number
from evots.language.simplify.rules import ONE, ZERO, algebraic_rule

# The bounds on work: nodes in one polynomial, terms in one product, and polynomials in all.
_LARGEST_PART = 120
_MOST_TERMS = 64
_MOST_POLYNOMIALS = 2000

# A coefficient, and the unknowns that it multiplies, with repeats for powers.
Term = tuple[Fraction, tuple[Expr, ...]]


class _Part(NamedTuple):
    """The sums and products at the top of an expression."""

    nodes: int
    unknowns: frozenset[Expr]
    has_constant: bool


class LikeTerms:
    """A rule for `rewrite` that collects like terms wherever that makes a node shorter."""

    def __init__(self) -> None:
        self._sizes = Lengths()
        self._parts: dict[Expr, _Part] = {}
        self._allowance = _MOST_POLYNOMIALS

    def __call__(self, expr: Expr) -> Expr:
        expr = algebraic_rule(expr)
        forms = [expr]
        if expr.op == "if4":
            for terms in self._collected(Expr("sub", expr.args[:2])):
                forms.append(self._comparison(terms, *expr.args[2:]))
        elif len(expr.args) == 2 and _is_arithmetic(expr):
            forms += map(self._sum, self._collected(expr))
        best = min(forms, key=self._sizes.__getitem__)
        self._part(best)
        return best

    def _part(self, expr: Expr) -> _Part:
        if expr not in self._parts:
            part = _Part(1, frozenset([expr]), False)
            if expr.op == "const":
                part = _Part(1, frozenset(), True)
            elif _is_arithmetic(expr):
                args = [self._part(arg) for arg in expr.args]
                if (nodes := 1 + sum(arg.nodes for arg in args)) <= _LARGEST_PART:
                    unknowns = args[0].unknowns | args[-1].unknowns
                    part = _Part(nodes, unknowns, any(arg.has_constant for arg in args))
            self._parts[expr] = part
        return self._parts[expr]

    def _collected(self, expr: Expr) -> list[list[Term]]:
        """The terms of `expr`, with products of sums left alone and then multiplied out."""
        a, b = map(self._part, expr.args)
        can_cancel = expr.op in ("add", "sub") and not a.unknowns.isdisjoint(b.unknowns)
        can_fold = a.has_constant and b.has_constant
        if not (can_cancel or can_fold) or self._part(expr).nodes == 1 or self._allowance <= 0:
            return []
        self._allowance -= 1
        found: list[list[Term]] = []
        for expand in (False, True):
            terms = self._terms(expr, expand)
            if terms is not None and terms not in found:
                found.append(terms)
        return found

    def _terms(self, root: Expr, expand: bool) -> list[Term] | None:
        part = self._part(root)
        most_unknowns = len(part.unknowns) + (0 if expand else part.nodes // 4)
        ring = _ring(max(8, 1 << most_unknowns.bit_length()))
        unknowns: dict[Expr, Any] = {}

        def unknown(expr: Expr) -> Any:
            return unknowns.setdefault(expr, ring.gens[len(unknowns)])

        def polynomial(expr: Expr) -> Any:
            if expr.op == "const":
                return ring(ring.domain(*Fraction(number(expr.params[0])).as_integer_ratio()))
            if self._part(expr).nodes == 1:
                return unknown(expr)
            if expr.op == "neg":
                return -polynomial(expr.args[0])
            a, b = map(polynomial, expr.args)
            if expr.op == "div":
                return a.quo_ground(b.LC)
            if expr.op != "mul":
                return a + b if expr.op == "add" else a - b
            if not (a.is_ground or b.is_ground) and (not expand or len(a) * len(b) > _MOST_TERMS):
                a = unknown(expr.args[0]) if len(a) > 1 else a
                b = unknown(expr.args[1]) if len(b) > 1 else b
            return a * b

        try:
            result = polynomial(root)
        except IndexError:  # more unknowns than the ring has
            return None
        terms = [
            (
                Fraction(int(coefficient.numerator), int(coefficient.denominator)),
                tuple(u for u, power in zip(unknowns, powers, strict=False) for _ in range(power)),
            )
            for powers, coefficient in sorted(result.items(), reverse=True)
        ]
        fits = all(1 / LARGEST < abs(coefficient) < LARGEST for coefficient, _ in terms)
        return terms if fits and len(terms) <= part.nodes else None

    def _comparison(self, terms: list[Term], if_true: Expr, if_false: Expr) -> Expr:
        """The `if` on `sum(terms) <= 0`."""
        left = self._sum([term for term in terms if term[0] > 0])
        right = self._sum([(-value, factors) for value, factors in terms if value < 0])
        return algebraic_rule(Expr("if4", (left, right, if_true, if_false)))

    def _sum(self, terms: list[Term]) -> Expr:
        """A short expression for `terms`, with common factors taken out greedily."""
        if not terms:
            return ZERO
        products: list[tuple[Fraction, Expr]] = []
        while common := self._best_factor(terms):
            inside = [(v, _without(factors, common)) for v, factors in terms if common in factors]
            terms = [term for term in terms if common not in term[1]]
            scale = inside[0][0]
            if any(abs(value) != abs(scale) for value, _ in inside):
                scale = Fraction(1 if scale > 0 else -1)
            rest = self._sum([(value / scale, factors) for value, factors in inside])
            products.append((scale, _times(common, rest)))
        products += [(value, functools.reduce(_times, factors, ONE)) for value, factors in terms]
        return _weighted_sum(products)

    def _best_factor(self, terms: list[Term]) -> Expr | None:
        savings: dict[Expr, int] = {}
        for _, factors in terms:
            for factor in dict.fromkeys(factors):
                savings[factor] = savings[factor] + self._sizes[factor] if factor in savings else 0
        best = max(savings, key=savings.__getitem__, default=None)
        return best if best and savings[best] else None


def _weighted_sum(products: list[tuple[Fraction, Expr]]) -> Expr:
    """Products whose coefficients have the same size share one multiplication."""
    groups: dict[Fraction, list[tuple[bool, Expr]]] = {}
    for value, product in products:
        groups.setdefault(abs(value), []).append((value < 0, product))
    signed: list[tuple[bool, Expr]] = []
    for size, group in groups.items():
        if size != 1:
            is_negative, total = _signed_sum(group)
            group = [(is_negative, _times(constant(float(size)), total))]
        signed += group
    is_negative, total = _signed_sum(signed)
    return algebraic_rule(Expr("neg", (total,))) if is_negative else total


def _signed_sum(signed: list[tuple[bool, Expr]]) -> tuple[bool, Expr]:
    (is_negative, total), *rest = sorted(signed, key=lambda pair: pair[0])
    for sign, expr in rest:
        total = Expr("add" if sign == is_negative else "sub", (total, expr))
    return is_negative, total


def _times(a: Expr, b: Expr) -> Expr:
    return b if a is ONE else a if b is ONE else Expr("mul", (a, b))


def _without(factors: tuple[Expr, ...], factor: Expr) -> tuple[Expr, ...]:
    index = factors.index(factor)
    return factors[:index] + factors[index + 1 :]


def _is_arithmetic(expr: Expr) -> bool:
    if expr.op == "div":
        return expr.args[1].op == "const" and expr.args[1] is not ZERO
    return expr.op in ("add", "sub", "mul", "neg")


@functools.cache
def _ring(unknowns: int) -> Any:
    from sympy import QQ
    from sympy.polys.rings import PolyRing

    return PolyRing(f"u:{unknowns}", QQ)
