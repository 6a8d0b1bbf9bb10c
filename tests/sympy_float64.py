"""Evaluates the sympy form in float64, knowing nothing of evots but sympy's own meanings."""

import functools

import numpy as np
import sympy
from sympy.core.function import AppliedUndef

FUNCTIONS = {
    sympy.Add: np.add,
    sympy.Mul: np.multiply,
    sympy.Pow: np.power,
    sympy.Max: np.maximum,
    sympy.Min: np.minimum,
    sympy.Or: np.logical_or,
    sympy.Eq: np.equal,
    sympy.Le: np.less_equal,
    sympy.Lt: np.less,
    sympy.Ge: np.greater_equal,
    sympy.Gt: np.greater,
}
UNARY = {
    sympy.Abs: np.abs,
    sympy.floor: np.floor,
    sympy.exp: np.exp,
    sympy.log: np.log,
    sympy.sin: np.sin,
    sympy.cos: np.cos,
    sympy.tanh: np.tanh,
}


@np.errstate(all="ignore")
def evaluate(equations, channel_names, X):
    """The value of each symbol that `equations` define, by name, for each series.

    `X` is raw, without gaps, and `(series, channels, time)`.
    """
    count, _, length = X.shape
    signals = {e.lhs.base.name: np.zeros((length, count)) for e in equations if e.lhs.is_Indexed}
    for index, name in enumerate(channel_names):
        signals[f"{name}_raw" if name in signals else name] = X[:, index].T.astype(np.float64)
    symbols, results = {"N": length}, {}
    definitions = [e for e in equations if isinstance(e.lhs, AppliedUndef)]

    def call(expr):
        """The definition whose numbers match, with its other arguments bound."""
        (found,) = (
            e for e in definitions
            if (e.lhs.func, len(e.lhs.args)) == (expr.func, len(expr.args))
            and all(a == b for a, b in zip(e.lhs.args, expr.args, strict=True) if a.is_Number)
        )  # fmt: skip
        args = {
            a.name: compiled(b)
            for a, b in zip(found.lhs.args, expr.args, strict=True)
            if not a.is_Number
        }

        def value(at):
            bound = {name: arg(at) for name, arg in args.items()}
            if not {"n", "m"} & bound.keys():
                return compiled(found.rhs)(bound)
            if (key := (found, *bound.values())) not in results:
                results[key] = compiled(found.rhs)(bound)
            return results[key]

        return value

    def base(name, at):
        """A function's argument holds the name of a signal."""
        return at[name] if isinstance(at.get(name), str) else name

    def element(name, index):
        if index >= len(signals[name]):
            return np.float64(np.nan)
        return signals[name][int(index)] if index >= 0 else np.float64(0)

    def piecewise(cases, at):
        if not cases:
            return np.nan
        (value, test), *later = cases
        if np.ndim(holds := test(at)):
            return np.where(holds, value(at), piecewise(later, at))
        return value(at) if holds else piecewise(later, at)

    @functools.cache
    def compiled(expr):
        """A function of the bound indices, such as n."""
        if expr.is_Number or expr.is_NumberSymbol or expr is sympy.true:
            constant = np.float64(1 if expr is sympy.true else float(expr))
            return lambda at: constant
        if isinstance(expr, sympy.IndexedBase):
            name = expr.name
            return lambda at: base(name, at)
        if expr.is_Symbol:
            name = expr.name
            return lambda at: at[name] if name in at else symbols[name]
        if expr.is_Indexed:
            name, index = expr.base.name, compiled(expr.indices[0])
            return lambda at: element(base(name, at), index(at))
        if isinstance(expr, AppliedUndef):
            return call(expr)
        if isinstance(expr, sympy.Sum):
            ((variable, *ends),) = expr.limits
            term, (first, last) = compiled(expr.function), map(compiled, ends)
            return lambda at: sum(
                (term(at | {variable.name: i}) for i in range(int(first(at)), int(last(at)) + 1)),
                np.float64(0),
            )
        if isinstance(expr, sympy.Piecewise):
            return functools.partial(piecewise, [tuple(map(compiled, case)) for case in expr.args])
        args = [compiled(arg) for arg in expr.args]
        if expr.func in UNARY:
            return lambda at: UNARY[expr.func](args[0](at))
        function = FUNCTIONS[expr.func]
        return lambda at: functools.reduce(function, [arg(at) for arg in args])

    for e in equations:
        if isinstance(e.lhs, sympy.IndexedBase):
            signals[e.lhs.name] = np.array(e.rhs.tolist(), np.float64)
    for index in "nm":
        own = [e for e in equations if e.lhs.is_Indexed and e.lhs.indices[0].name == index]
        steps = [(signals[e.lhs.base.name], compiled(e.rhs)) for e in own]
        for i in range(length if index == "n" else length // 2):  # a frame has 2 samples or more
            for signal, step in steps:
                signal[i] = step({index: i})
    for e in equations:
        if isinstance(e.lhs, sympy.Symbol):
            symbols[e.lhs.name] = np.broadcast_to(compiled(e.rhs)({}), count)
    return symbols


def classify(equations, channel_names, X):
    """The class index of each series."""
    return evaluate(equations, channel_names, X)[equations[-1].lhs.name].astype(int)
