"""Rewrites that look at one operation. None makes an expression longer."""

import math

import numpy as np

from evots.language.expression import MAX_LAG, Expr, constant, delayed, rewrite, walk
from evots.language.measures import is_square
from evots.language.operations import ARITY, calculate

ZERO, ONE, MINUS_ONE = constant(0), constant(1), constant(-1)
# Moving a delay onto the leaves repeats the work, so only small expressions are moved.
_LARGEST_SHIFTED = 7


def exact_rule(expr: Expr) -> Expr:
    """A form that has the same bits for every input, infinities and NaN included."""
    op, args = expr.op, expr.args
    if op in ARITY and all(arg.op == "const" for arg in args):
        value = float(calculate(op, *(np.float32(arg.params[0]) for arg in args)))
        if math.isfinite(value) and not _is_negative_zero(value):
            return constant(value)
    if op == "if4":
        return _live_branch(*args)
    if op in ("delay", "mean") and args[0] is ZERO:
        return ZERO
    if op == "delay":
        return _shifted(args[0], expr.params[0]) or expr
    if len(args) == 2:
        return _exact_binary(op, *args) or expr
    if op == "neg" and args[0].op == "neg":
        return args[0].args[0]
    if op in ("abs", "sqrt", "log") and args[0].op in ("abs", "neg"):
        return exact_rule(Expr(op, args[0].args))
    return expr


def algebraic_rule(expr: Expr) -> Expr:
    """A form that is equal on real numbers. It may differ where float32 overflows."""
    expr = exact_rule(expr)
    op, args = expr.op, expr.args
    if op == "if4" and _is_at_most(*args[:2]):
        return args[2]
    if op == "if4" and _is_negative(args[1]) and _is_never_negative(args[0]):
        return args[3]
    if op == "if4" and args[0].op == "sub" and args[1] is ZERO:
        return exact_rule(Expr(op, (*args[0].args, *args[2:])))
    if op == "if4" and args[0] is ZERO and args[1].op == "sub":
        return exact_rule(Expr(op, (*args[1].args[::-1], *args[2:])))
    if op == "abs" and _is_never_negative(args[0]):
        return args[0]
    if op == "neg" and args[0].op == "sub":
        return Expr("sub", args[0].args[::-1])
    if op == "neg" and args[0] is ZERO:
        return ZERO
    return (len(args) == 2 and _algebraic_binary(op, *args)) or expr


def _exact_binary(op: str, a: Expr, b: Expr) -> Expr | None:
    if op in ("add", "sub") and (b.op == "neg" or _is_negative(b)):
        return Expr("sub" if op == "add" else "add", (a, _negated(b)))
    if op == "add" and a.op == "neg":
        return Expr("sub", (b, a.args[0]))
    if op in ("mul", "div") and a.op == b.op == "neg":
        return Expr(op, (a.args[0], b.args[0]))
    if op in ("mul", "div") and b in (ONE, MINUS_ONE):
        return a if b is ONE else _negated(a)
    if op == "mul" and a in (ONE, MINUS_ONE):
        return b if a is ONE else _negated(b)
    if op == "div" and b is ZERO:
        return ZERO
    if (op == "sub" and b is ZERO) or (op in ("min", "max") and a is b):
        return a
    return None


def _algebraic_binary(op: str, a: Expr, b: Expr) -> Expr | None:
    if op == "add" and ZERO in (a, b):
        return b if a is ZERO else a
    if op == "sub" and a in (b, ZERO):
        return ZERO if a is b else algebraic_rule(_negated(b))
    if op in ("mul", "div") and ZERO in (a, b):
        return ZERO
    # a/a is 1 except where a is 0, and there these are 0 anyway.
    if op in ("mul", "div") and b.op == "div" and b.args == (a, a):
        return a
    if op == "mul" and a.op == "div" and a.args == (b, b):
        return b
    if op in ("min", "max"):
        for one, other in ((a, b), (b, a)):
            if _is_at_most(one, other):
                return one if op == "min" else other
            if other.op in ("min", "max") and one in other.args:
                return other if other.op == op else one
    return None


def _live_branch(a: Expr, b: Expr, c: Expr, d: Expr) -> Expr:
    if a.op == b.op == "const":
        return c if a.params[0] <= b.params[0] else d
    if c.op == "if4" and c.args[:2] == (a, b):
        c = c.args[2]
    if d.op == "if4" and d.args[:2] == (a, b):
        d = d.args[3]
    return c if c is d else Expr("if4", (a, b, c, d))


def _shifted(root: Expr, lag: int) -> Expr | None:
    """`root` with `lag` added to its leaves, if that is 0 for n < lag, as a delay is."""
    pending, size = [root], 0
    while pending:
        expr, size = pending.pop(), size + 1
        pending += expr.args
        is_signal = expr.op in ("input", "ref") and expr.params[1] + lag <= MAX_LAG
        if size > _LARGEST_SHIFTED or not (is_signal or expr.op == "const" or expr.op in ARITY):
            return None
    at_rest: dict[Expr, np.float32] = {}
    for expr in walk([root]):
        if expr.args:
            at_rest[expr] = calculate(expr.op, *(at_rest[arg] for arg in expr.args))
        else:
            at_rest[expr] = np.float32(expr.params[0] if expr.op == "const" else 0)
    if at_rest[root] != 0 or _is_negative_zero(float(at_rest[root])):
        return None
    return rewrite([root], lambda e: delayed(e, lag) if e.op in ("input", "ref") else e)[0]


def _negated(expr: Expr) -> Expr:
    return exact_rule(Expr("neg", (expr,)))


def _is_negative_zero(value: float) -> bool:
    return value == 0 and math.copysign(1, value) < 0


def _is_negative(expr: Expr) -> bool:
    return expr.op == "const" and expr.params[0] < 0


def _is_never_negative(expr: Expr) -> bool:
    while expr.op in ("mean", "delay"):
        expr = expr.args[0]
    if expr.op == "div":
        return expr.args[0] is expr.args[1]
    return expr.op in ("abs", "sqrt", "exp", "distance", "time") or is_square(expr)


def _is_at_most(a: Expr, b: Expr) -> bool:
    return a is b or ((a is ZERO or _is_negative(a)) and _is_never_negative(b))
