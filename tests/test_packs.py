import pickle
from itertools import accumulate
from pathlib import Path

import numpy as np
import pytest
from numpy.lib.stride_tricks import sliding_window_view
from scipy import signal, special

from evots.language import load_pack
from evots.language.functions import Equation
from evots.language.primitives import trace
from tests import naive

FOLDER = Path(__file__).parents[1] / "primitives"
NAMES = ("filters", "nonlinearities", "logic")
PACKED = {item.name: item for name in NAMES for item in load_pack(FOLDER / f"{name}.py")}


def windows(a, width):
    return sliding_window_view(np.pad(a, (width - 1, 0)), width)


def latest(values, is_taken):
    """At each sample, the latest value that was taken, or 0."""
    return [[0, *values[: n + 1][is_taken[: n + 1]]][-1] for n in range(len(values))]


def resonator(a, frequency, radius):
    poles = radius * np.exp(2j * np.pi * frequency * np.array([1, -1]))
    return signal.lfilter(*signal.zpk2tf([1, -1], poles, (1 - radius**2) / 2), a)


def teager(a):
    oldest, middle, newest = windows(a, 3).T
    return middle**2 - oldest * newest


REFERENCES = {
    "resonator": resonator,
    "comb": lambda a, lag: signal.lfilter([1, *[0] * (lag - 1), 1], [1], a),
    "moving_rms": lambda a, width: np.linalg.norm(windows(a, width), axis=1) / width**0.5,
    "median3": lambda a: np.median(windows(a, 3), axis=1),
    "teager": teager,
    "relu": lambda a: a * (a > 0),
    "softsign": lambda a: np.sign(a) * (1 - 1 / (1 + np.abs(a))),
    "squash": lambda a, gain: 2 * special.expit(2 * gain * a) - 1,
    "sigmoid": special.expit,
    "gaussian": lambda a: np.e ** -(a**2),
    "sine": lambda a: np.exp(1j * a).imag,
    "clip": lambda a, limit: np.clip(a, -limit, limit),
    "dead_zone": lambda a, limit: np.sign(a) * np.maximum(np.abs(a) - limit, 0),
    "signed_sqrt": lambda a: np.copysign(np.abs(a) ** 0.5, a),
    "signed_log": lambda a: np.copysign(np.log1p(np.abs(a)), a),
    "greater": np.greater,
    "sign": np.sign,
    "both": lambda a, b: np.logical_and(a > 0, b > 0),
    "either": lambda a, b: np.logical_or(a > 0, b > 0),
    "exactly_one": lambda a, b: np.logical_xor(a > 0, b > 0),
    "rises": lambda a: np.diff(a > 0, prepend=0) == 1,
    "schmitt": lambda a, margin: latest(a > 0, np.abs(a) > margin),
    "hold": lambda a, gate: latest(a, gate > 0),
    "run_length": lambda a: list(accumulate(1 * (a > 0), lambda run, on: (run + 1) * on)),
}


def output(item, values, x):
    expr = trace(item, item.name, item.arity, values)
    return naive.run([Equation("y", expr)], x.astype(np.float32))["y"]


def test_every_packed_primitive_has_a_reference():
    assert PACKED.keys() == REFERENCES.keys()


@pytest.mark.parametrize("name", PACKED)
def test_primitive_matches_its_reference(name):
    item = PACKED[name]
    # Eighths are exact in float32, and give zeros and ties.
    x = np.round(np.random.default_rng(0).normal(size=(2, 100)) * 12) / 8
    for share in (0, 0.4, 1) if item.parameters else (0,):
        values = {key: span.at(share) for key, span in item.parameters.items()}
        expected = np.asarray(REFERENCES[name](*x[: item.arity], **values), float)
        np.testing.assert_allclose(output(item, values, x), expected, rtol=1e-4, atol=1e-4)


def test_resonator_passes_its_frequency_and_stops_others():
    x = np.sin(2 * np.pi * np.outer(np.arange(300), [0.11, 0.3]))[None]
    y = output(PACKED["resonator"], {"frequency": 0.11, "radius": 0.95}, x)
    passed, stopped = np.abs(y[200:]).max(axis=0)
    assert passed == pytest.approx(1, abs=0.01)
    assert stopped < 0.1


def test_a_packed_primitive_that_calls_another_pickles():
    x, item = np.arange(9.0)[None], PACKED["rises"]
    assert naive.same_bits(output(pickle.loads(pickle.dumps(item)), {}, x), output(item, {}, x))
