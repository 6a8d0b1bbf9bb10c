"""Named operations: what the standard ones compute, and that all keep their names."""

import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from deap import gp
from scipy import signal

from evots import SerialGPClassifier, deap_toolbox, primitive
from evots.language import band_power, load_pack, lowpass
from evots.language.costs import cost
from evots.language.definition import Channel, Definition
from evots.language.functions import Equation
from evots.language.measures import length
from evots.language.notation.parse import parse_equations
from evots.language.notation.writing import Notation, unbroken
from evots.language.own_units import in_own_units
from evots.language.pools import Feature
from evots.language.readouts import Sign
from evots.model import Model
from evots.model.typed import typed_model
from tests import naive
from tests.commands import waves
from tests.random_models import random_definition

PACKS = Path(__file__).parents[2] / "primitives"
OURS = {
    p.name: p for pack in ("filters", "nonlinearities") for p in load_pack(PACKS / f"{pack}.py")
}
X = np.random.default_rng(0).normal(size=(3, 400))
A = X[0]


def output(text, **known):
    return typed_model(text, channel_names="abc", **known).signals([X], "y")[0]


def one_pole(x, cycles):
    gain = 1 - np.exp(-2 * np.pi * cycles)
    return signal.lfilter([gain], [1, gain - 1], x)


def peak(x, centre, width):
    return signal.lfilter(*signal.iirpeak(centre, centre / width, fs=1), x)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("change(a[n], 30 ms)", A - np.append([0] * 3, A[:-3])),
        ("moving_mean(a[n], 0.04 s)", np.convolve(A, [0.25] * 4)[:400]),
        ("detrend(a[n], 1)", np.convolve(A, [-1 / 3, 2 / 3, -1 / 3])[:400]),
        ("lowpass(a[n], 5 Hz)", one_pole(A, 0.05)),
        ("highpass(a[n], 0.05)", A - one_pole(A, 0.05)),
        ("envelope(a[n], cutoff=5 Hz)", one_pole(np.abs(A), 0.05)),
        ("bandpass(a[n], 22 Hz, width=3 Hz)", peak(A, 0.22, 0.03)),
        ("band_power(a[n], 22 Hz, 3 Hz, 80 ms)", (peak(A, 0.22, 0.03) ** 2).reshape(-1, 8).mean(1)),
        (
            "change(frame_mean(a[n], 8), 160 ms)",
            np.convolve(A.reshape(-1, 8).mean(1), [1, 0, -1])[:50],
        ),
        ("magnitude(a[n], b[n])", np.hypot(A, X[1])),
        ("magnitude(a[n], b[n], c[n])", np.linalg.norm(X, axis=0)),
        ("crossings(a[n])", np.diff(A > 0, prepend=False)),
    ],
)
def test_a_word_computes_what_it_says(text, expected):
    np.testing.assert_allclose(output(text, rate=100), expected, atol=1e-5)


def written(definition):
    notation = Notation(
        definition.equations, [c.name for c in definition.channels], definition.rate
    )
    lines = [*map(notation.equation, definition.equations), *notation.part_definitions()]
    lines += [*notation.function_definitions(), *notation.shapelet_definitions()]
    return unbroken("\n".join([*lines, *notation.rate_definitions()]))


@pytest.mark.parametrize("seed", range(150))
def test_seconds_and_hertz_read_back_exactly(seed):
    definition = random_definition(np.random.default_rng(seed), exact=False)
    names = [channel.name for channel in definition.channels]
    assert tuple(parse_equations(written(definition), names)) == definition.equations


def test_a_rate_shows_in_the_equations():
    model = typed_model("p[m] = band_power(x[n], 0.224, 0.03, 8); y[m] = change(p[m], 2)", rate=100)
    assert written(model.definition).splitlines() == [
        "p[m] = band_power(x[n], 22.4 Hz, width=3 Hz, frame=80 ms)",
        "y[m] = change(p[m], 160 ms)",
        "rate = 100 Hz",
    ]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("lowpass(a[n], 5 Hz)", "need the sampling rate"),
        ("rate = 8 Hz; lowpass(a[n], 5 Hz)", "at most half the sampling rate"),
        ("rate = 8 Hz; lowpass(a[n], 5 ms)", "wrong unit"),
        ("lowpass(a[n])", r"as in lowpass\(a, cutoff\)"),
        ("change(a[n], 1.5)", "whole number"),
        ("lowpas(a[n], 0.1)", "Did you mean lowpass"),
        ("frame_mean(a[n], 4) + a[n]", "frames of one length"),
        ("frame_mean(frame_mean(a[n], 4), 2)", "in frames again"),
        ("f(u, k=1) = u[n]; f(a[n], k=2)", "not defined for these settings"),
        ("f(u) = u[n]; f(u) = -u[n]; f(a[n])", "defined twice"),
        ("f(u) = y[n-1] + u[n]; f(a[n])", "no start and no past"),
    ],
)
def test_a_slip_is_named(text, cause):
    with pytest.raises(ValueError, match=cause):
        output(text)


def test_a_users_primitive_keeps_its_name_and_loads_without_its_code(tmp_path):
    seed = "softsign(resonator(x[n], frequency=0.22, radius=0.9))*x[n-1] + y[n-1]"
    clf = SerialGPClassifier(
        population_size=1, generations=1, primitives=[OURS["softsign"], OURS["resonator"]],
        seed_equations=seed,
    ).fit(*waves([0, 1]))  # fmt: skip
    assert (
        str(clf.trees_[0]) == "add(mul(softsign(resonator[frequency=0.22;radius=0.9](x0)), x1), y1)"
    )
    assert clf.trees_[0][3].family is not None
    assert seed.replace("frequency=", "") in str(clf.model_)
    forms = (clf.model_.export("latex"), str(clf.model_.to_sympy()))
    assert all("softsign" in form and "resonator" in form for form in forms)
    clf.model_.save(tmp_path / "m.json")
    code = "import sys, evots; print(evots.load_model(sys.argv[1]))"
    printed = subprocess.check_output([sys.executable, "-c", code, tmp_path / "m.json"], text=True)
    assert printed.strip() == str(clf.model_).strip()


def test_a_tree_with_settings_prints_and_parses():
    toolbox = deap_toolbox(*waves([0, 1]), primitives=[lowpass], random_state=0)
    for tree in toolbox.population(n=20):
        assert list(gp.PrimitiveTree.from_string(str(tree), toolbox.pset)) == list(tree)


def test_a_users_word_outranks_the_standard_one_and_a_base_operation_does_not_give_way():
    @primitive
    def change(a):
        return 2 * a

    model = typed_model("change(x[n])", primitives=[change])
    assert "change(a) = 2*a[n]" in written(model.definition)
    toolbox = deap_toolbox(*waves([0, 1]))
    toolbox.pset.addPrimitive(lambda a: a * a, 1, name="abs")
    tree = gp.PrimitiveTree.from_string("abs(x0)", toolbox.pset)
    assert "y[n] = abs_(x[n])" in written(toolbox.model(tree).definition)


def test_a_tree_refuses_a_slow_primitive():
    toolbox = deap_toolbox(*waves([0, 1]), primitives=[band_power])
    with pytest.raises(ValueError, match="cannot hold a slow signal"):
        toolbox.evaluate(gp.PrimitiveTree.from_string("band_power(x0)", toolbox.pset))


def test_a_slow_signal_and_a_further_pool_come_cheap():
    def price(text, *pools):
        equations = tuple(parse_equations(text, ["x"]))
        features = tuple(Feature("y", pool) for pool in pools)
        return cost(Definition((Channel("x"),), equations, features, Sign())).instructions

    fast, slow = "distance(x[n], [1, 0, -1])", "distance(frame_mean(x[n], 10), [1, 0, -1])"
    assert price(slow, "max") == pytest.approx(price("x[n]", "max"), abs=price(fast, "max") / 5)
    assert 0 < price(fast, "max", "min") - price(fast, "max") <= 6
    assert length(parse_equations(f"raw_distance(x[n], {list(range(128))})", ["x"])) == 34


@pytest.mark.parametrize("seed", range(60))
def test_equations_in_own_units_are_the_scaled_ones_times_a_power_of_two(seed):
    rng = np.random.default_rng(seed)
    scaled = random_definition(rng)
    channels, equations, powers = in_own_units(scaled.channels, scaled.equations)
    assert not any(channel.exponent for channel in channels)
    own, series = Definition(channels, equations, (), Sign()), [X[: len(channels), :30]]
    for name in (equation.name for equation in equations):
        found = Model(own).signals(series, name)[0] * np.float32(2.0 ** powers[name])
        expected = Model(scaled).signals(series, name)[0]
        assert naive.same_bits(found + 0, expected + 0) or np.allclose(found, expected, 0, 1e-30)


@pytest.mark.parametrize(
    ("text", "expected", "power"),
    [
        ("envelope(a[n], 0.1) - moving_mean(a[n], 3)", None, -3),
        ("band_power(a[n], 0.1, width=0.05, frame=4)", None, -6),
        ("crossings(a[n])*b[n]", None, 1),
        ("a[n] + b[n]", "a[n] + 16*b[n]", -3),
        ("max(a[n], 5)", "max(a[n], 40)", -3),
        ("tanh(a[n])", "tanh(0.125*a[n])", 0),
    ],
)
def test_a_scale_stays_only_where_it_must(text, expected, power):
    (equation,) = parse_equations(text, "ab")
    _, own, powers = in_own_units([Channel("a", 0, 3), Channel("b", 0, -1)], [equation])
    assert own == (Equation("y", parse_equations(expected or text, "ab")[0].expr),)
    assert powers == {"y": power}
