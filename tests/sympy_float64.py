"""Evaluates the sympy form in float64, knowing nothing of evots but sympy's own meanings."""

import functools

import numpy as np
import sympy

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
    symbols = {"N": length}

    @functools.cache
    def compiled(expr):
        """A function of the bound indices, such as n."""
        if expr.is_Number or expr is sympy.true:
            constant = np.float64(1 if expr is sympy.true else float(expr))
            return lambda at: constant
        if expr.is_Symbol:
            name = expr.name
            return lambda at: at[name] if name in at else symbols[name]
        if expr.is_Indexed:
            index, values = compiled(expr.indices[0]), signals[expr.base.name]
            return lambda at: values[int(i)] if (i := index(at)) >= 0 else np.float64(0)
        if isinstance(expr, sympy.Sum):
            ((variable, *ends),) = expr.limits
            term, (first, last) = compiled(expr.function), map(compiled, ends)
            return lambda at: sum(
                (term(at | {variable.name: i}) for i in range(int(first(at)), int(last(at)) + 1)),
                np.float64(0),
            )
        if isinstance(expr, sympy.Piecewise):
            cases = [(compiled(value), compiled(test)) for value, test in reversed(expr.args)]
            return lambda at: functools.reduce(
                lambda later, case: np.where(case[1](at), case[0](at), later), cases, np.nan
            )
        args = [compiled(arg) for arg in expr.args]
        if expr.func in UNARY:
            return lambda at: UNARY[expr.func](args[0](at))
        function = FUNCTIONS[expr.func]
        return lambda at: functools.reduce(function, [arg(at) for arg in args])

    for e in equations:
        if isinstance(e.lhs, sympy.IndexedBase):
            signals[e.lhs.name] = np.array(e.rhs.tolist(), np.float64)
    steps = [(signals[e.lhs.base.name], compiled(e.rhs)) for e in equations if e.lhs.is_Indexed]
    for n in range(length):
        for signal, step in steps:
            signal[n] = step({"n": n})
    for e in equations:
        if isinstance(e.lhs, sympy.Symbol):
            symbols[e.lhs.name] = np.broadcast_to(compiled(e.rhs)({}), count)
    return symbols


def classify(equations, channel_names, X):
    """The class index of each series."""
    return evaluate(equations, channel_names, X)[equations[-1].lhs.name].astype(int)
