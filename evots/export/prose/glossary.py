"""The rules and definitions that a model's equations and pools rely on, with `$` round maths."""

import re

from evots.language.definition import Definition
from evots.language.expression import Expr, walk
from evots.language.functions import CYCLES, functions_in
from evots.language.operations import OPERATIONS, record_of
from evots.language.pools import POOLS, Pair, pooled
from evots.language.stages import equation_periods
from evots.language.standard import VOCABULARY, is_standard


def glossary(definition: Definition) -> list[str]:
    """A paragraph of rules, and then what this model uses, and nothing else."""
    functions = functions_in(definition.equations)
    own = [function for function in functions if not is_standard(function)]
    nodes = list(walk(equation.expr for equation in definition.equations))
    printed = [*nodes, *walk(e.expr for function in own for e in function.equations)]
    used = {record.spelling for expr in printed if (record := record_of(expr))}
    used |= {feature.op for feature in definition.features if isinstance(feature, Pair)}
    pools = {feature.pool for feature in pooled(definition.features)}
    meanings = [
        *(record.meaning for record in OPERATIONS.values() if record.spelling in used),
        *_words({function.name for function in functions if function not in own}),
        *(pool.meaning for name, pool in POOLS.items() if name in pools),
    ]
    has_frequency = any(s.kind == CYCLES for f in functions if f not in own for s in f.settings)
    return [" ".join(_rules(definition, nodes, has_frequency)), *filter(None, meanings)]


def _rules(definition: Definition, nodes: list[Expr], has_frequency: bool) -> list[str]:
    used = (definition.channels[e.params[0]] for e in nodes if e.op == "input")
    is_scaled = any(channel.offset or channel.exponent for channel in used)
    is_slow = max(equation_periods(definition.equations).values(), default=1) > 1
    starts_late = any(equation.start for equation in definition.equations)
    return [
        "$n$ counts samples from 0. Every signal is 0 before sample 0.",
        *["A slow signal takes one step $m$ a frame, and its lags count frames."] * is_slow,
        *["An equation is 0 until the sample at which it starts."] * starts_late,
        f"A gap repeats the value before it, or is 0{' once scaled' * is_scaled} if there is none.",
        "Equations read the scaled channels. Scaling is in float64, and all else is in float32."
        if is_scaled
        else "Arithmetic is in float32.",
        *["Below, a frequency is in cycles a step."] * (has_frequency and bool(definition.rate)),
    ]


def _words(names: set[str]) -> list[str]:
    """The definitions of these words of the vocabulary, and of those that they mention."""
    meanings = []
    for name, item in reversed(VOCABULARY.items()):  # a word is built from earlier ones
        if name in names:
            meanings.append(" ".join((item.__doc__ or "").split()))
            names = names | set(re.findall(r"(\w+)\(", meanings[-1]))
    return meanings[::-1]
