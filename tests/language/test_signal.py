import numpy as np
import pytest

from evots.language import Signal, divide, log, select, sqrt
from evots.language.expression import channel
from evots.language.functions import Equation
from tests import naive

A, B = Signal(channel(0)), Signal(channel(1))
VALUES = np.array([[-2, -1, 0, 0.5, 3, 3], [1, -1, 2, 0.25, 4, 3]], np.float32)


def values_of(signal):
    return naive.run([Equation("y", signal.expr)], VALUES)["y"]


@pytest.mark.parametrize(
    "formula",
    [
        lambda a, b: 1 - a * 2 + -b / 4,
        lambda a, b: np.float32(2) * a + np.float64(1) / b,
        lambda a, b: a**3 + b**-2 + a**0 + abs(a) ** 0.5,
        lambda a, b: 1 * (a < b) + 2 * (a <= b) + 4 * (a > b) + 8 * (a >= b),
        lambda a, b: 1 * (a == b) + 2 * (a != b),
        lambda a, b: 1 * ((a > 0) & (b > 1)) + 2 * ((a > 0) | (b > 1)) + 4 * ~(a > 0),
        lambda a, b: np.where(a > b, np.square(a), np.maximum(b, 0)),
        lambda a, b: np.tanh(a) + np.exp(b) - np.sin(a) * np.cos(b),
        lambda a, b: select(a, b, 7) + select(a < b, a, b),
    ],
)
def test_a_formula_means_on_signals_what_it_means_on_arrays(formula):
    np.testing.assert_allclose(values_of(formula(A, B)), formula(*VALUES), rtol=1e-5)


def test_protected_operations_are_defined_everywhere():
    assert values_of(A / A).tolist() == [1, 1, 0, 1, 1, 1]
    assert (divide(1, 0), log(0), log(-np.e), sqrt(-4)) == (0, 0, 1, 2)
