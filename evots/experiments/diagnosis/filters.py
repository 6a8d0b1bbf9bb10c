"""The linear filters in a feature, measured by running them on an impulse."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from evots.data.dataset import Floats
from evots.data.series import SeriesSet, as_series
from evots.engine.batch import Singles
from evots.language.definition import Channel, Measurements
from evots.language.expression import Expr, channel, reference, walk
from evots.language.functions import Equation
from evots.language.pools import Feature, Pair
from evots.language.stages import equation_periods
from evots.language.system import core_form, name_supply, needed_for
from evots.model.interpreted import signals_of

_RESPONSE = 8192
# A filter whose gain never falls below this share of its peak only scales or delays.
_FLAT = 0.9


class Filter(NamedTuple):
    """It reads `source`. Its `gains` are at even steps from 0 to half the rate, and peak at 1."""

    source: Expr
    gains: Floats


def filters_of(model: Measurements, feature: Feature | Pair) -> list[Filter]:
    """Each whole linear path from a channel; and each band-pass of any other fast signal."""
    names = [part.signal for part in feature.parts]
    equations = needed_for(model.equations, names)
    # The mean of a linear signal rests on its ends and its level, not on a band.
    outputs = [part.signal for part in feature.parts if part.pool != "mean"]
    found = list(_paths(core_form(equations), outputs, len(model.channels)))
    for expr in walk(equation.expr for equation in equations):
        if expr.op == "call" and "centre" in [s.name for s in expr.params[0].settings]:
            name, system = _with(equations, expr.args[0])
            is_fast = equation_periods(system)[name] == 1
            if is_fast and reference(name) not in _linear_parts(core_form(system)):
                alone = Equation(name, expr.params[0].of([channel(0)] * len(expr.args)))
                paths = _paths(core_form([alone]), [name], 1)
                found += [Filter(expr.args[0], path.gains) for path in paths]
    return list({(one.source, one.gains.round(2).tobytes()): one for one in found}.values())


def values_of(model: Measurements, expr: Expr, series: SeriesSet) -> list[Singles]:
    """Any part of the model's equations, at every step of each series."""
    name, system = _with(model.equations, expr)
    return signals_of(Measurements(model.channels, tuple(system), ()), name, series)


def _with(equations: Sequence[Equation], expr: Expr) -> tuple[str, list[Equation]]:
    name = name_supply(equations, "shown")()
    return name, needed_for([*equations, Equation(name, expr)], [name])


def _paths(core: Sequence[Equation], outputs: Sequence[str], n_channels: int) -> Iterator[Filter]:
    linear, ends = _linear_parts(core), list(map(reference, outputs))
    for expr in walk(equation.expr for equation in core):
        ends += expr.args if expr not in linear else ()
    channels = tuple(Channel(str(index)) for index in range(n_channels))
    model = Measurements(channels, tuple(replace(one, start=0) for one in core), ())
    for end in dict.fromkeys(e for e in ends if e in linear and e.op not in ("const", "input")):
        nodes = walk(equation.expr for equation in _with(core, end)[1])
        read = sorted({expr.params[0] for expr in nodes if expr.op == "input"})
        impulses = np.zeros((len(read) + 1, n_channels, _RESPONSE))
        impulses[range(len(read)), read, 0] = 1
        responses = np.array(values_of(model, end, as_series(impulses)), np.float64)
        if np.isfinite(responses).all():  # the last is that to no input
            spectra = np.abs(np.fft.rfft(responses[:-1] - responses[-1]))
            for index, gains in zip(read, spectra, strict=True):
                if gains.min() < _FLAT * gains.max():
                    yield Filter(channel(index), gains / gains.max())


def _linear_parts(core: Sequence[Equation]) -> set[Expr]:
    """Those that are sums of samples times constants. Feedback counts until shown otherwise."""
    nodes = list(walk(e for one in core for e in (one.expr, reference(one.name))))
    names = {equation.name for equation in core}
    while True:
        linear: set[Expr] = set()
        for expr in nodes:
            is_constant = [arg.op == "const" for arg in expr.args]
            is_kept = {
                "ref": expr.op == "ref" and expr.params[0] in names,
                "mul": any(is_constant),
                "div": is_constant[1:] == [True],
            }.get(expr.op, expr.op in ("input", "const", "add", "sub", "neg"))
            if is_kept and linear.issuperset(expr.args):
                linear.add(expr)
        before, names = names, {e.name for e in core if e.expr in linear}
        if names == before:
            return linear
