"""The definition of each protected operator and pool, as text and as LaTeX."""

from typing import NamedTuple

from evots.language.definition import Definition
from evots.language.expression import walk
from evots.language.notation.writing import number
from evots.language.operations import record_of
from evots.language.pools import ENERGY_FLOOR, pooled


class Term(NamedTuple):
    text: str
    latex: str


def _simple(latex: str) -> Term:
    return Term(latex.replace("$", ""), latex)


_FUNCTIONS = {
    "div": _simple("$a/b$ is 0 where $b$ is 0."),
    "if": Term(
        "if(a <= b, c, d) is c where a <= b, and otherwise d.",
        r"$\mathrm{if}(a \leq b, c, d)$ is $c$ where $a \leq b$, and otherwise $d$.",
    ),
    "sqrt": Term("sqrt(a) is the square root of |a|.", r"A square root is of $|a|$, never of $a$."),
    "log": Term(
        "log(a) is the natural logarithm of |a|, and 0 where a is 0.",
        r"$\mathrm{log}(a)$ is $\ln|a|$, and 0 where $a = 0$.",
    ),
    "delay": Term(
        "delay(a, k) is a as it was k samples ago, and 0 for n < k.",
        r"$\mathrm{delay}(a, k)$ is $a[n-k]$, and 0 for $n < k$.",
    ),
    "moving_mean": Term(
        "moving_mean(a, w) is the sum of the last w values of a, divided by w.",
        r"$\mathrm{moving\_mean}(a, w) = \frac{1}{w} \sum_{k=0}^{w-1} a[n-k]$.",
    ),
    "distance": Term(
        "distance(a, S, d) is the root mean square difference between the shapelet S, of L values, "
        "and the z-normalised window v = a[n-(L-1)*d], ..., a[n-d], a[n]; d is 1 if left out. It "
        "is worked out as sqrt(max(2 - 2*mean((v - a[n])*S)/deviation(v), 0)), and is 1 if one of "
        "the two is flat, and 0 if both are.",
        r"$\mathrm{distance}(a, S, d) = \sqrt{\max(2 - \frac{2}{L\sigma} \sum_{k=1}^{L} "
        r"(v_k - v_L) S_k, 0)}$, where $v_k = a[n-(L-k)d]$ is the trailing window and $\sigma$ its "
        r"deviation: the root mean square difference between the z-normalised window and the "
        r"shapelet $S$. It is 1 if one of the two is flat, and 0 if both are; $d$ is 1 if left "
        "out.",
    ),
    "raw_distance": Term(
        "raw_distance(a, S, d) is the root mean square difference between the shapelet S, of L "
        "values, and a[n-(L-1)*d], ..., a[n-d], a[n]; d is 1 if left out.",
        r"$\mathrm{raw\_distance}(a, S, d) = \sqrt{\frac{1}{L} \sum_{k=1}^{L} "
        r"(a[n-(L-k)d] - S_k)^2}$; $d$ is 1 if left out.",
    ),
}
_POOLS = {
    "mean": _simple("The mean of $v$ is its sum in the window, divided by the samples there."),
    "max": _simple("The max of $v$ is its largest value in the window."),
    "min": _simple("The min of $v$ is its smallest value in the window."),
    "deviation": Term(
        "The deviation of v is sqrt(max(mean(v^2) - mean(v)^2, 0)).",
        r"The deviation of $v$ is $\sqrt{\max(\mathrm{mean}(v^2) - \mathrm{mean}(v)^2, 0)}$.",
    ),
    "log_energy": Term(
        f"The log energy of v is ln(mean(v^2) + {number(ENERGY_FLOOR)}).",
        rf"The log energy of $v$ is $\ln(\mathrm{{mean}}(v^2) + \text{{{number(ENERGY_FLOOR)}}})$.",
    ),
    "share_above": _simple(
        "The share above $t$ of $v$ is the share of the window's samples at which $v > t$."
    ),
}


def terms(definition: Definition) -> list[Term]:
    """The definitions of what this model uses, and of nothing else."""
    functions = {
        r.spelling for expr in walk(e.expr for e in definition.equations) if (r := record_of(expr))
    }
    pools = {feature.pool for feature in pooled(definition.features)}
    return [term for name, term in _FUNCTIONS.items() if name in functions] + [
        term for name, term in _POOLS.items() if name in pools
    ]
