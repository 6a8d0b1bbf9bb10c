import re
import warnings
from dataclasses import replace

import numba
import numpy as np
import pytest

from evots.engine.straight.functions import class_function
from evots.export.code.python import to_python
from evots.language import Signal, exp
from evots.language.definition import Channel
from evots.language.expression import channel
from tests.exported import load_python, one_equation

X = Signal(channel(0))
RISING = one_equation(X - X.delay(1))


@pytest.fixture(scope="module", params=["python", "numba"])
def classify(request):
    return load_python(RISING).classify if request.param == "python" else class_function(RISING)


def test_a_series_may_be_flat_strided_float32_or_padded(classify):
    assert classify(np.array([[1.0, 2.0]])) == 1
    assert classify(np.array([1, 3, 2, 0], np.float32)[::2]) == 1
    assert classify(np.array([[2.0, 1.0]])) == 0
    assert classify(np.array([[1, 2, np.nan, np.nan]])) == 1


@pytest.mark.parametrize(
    ("series", "message"),
    [
        (np.ones((2, 5)), r"with 1 channel\(s\), as \(channels, time\)"),
        (np.ones((1, 1, 5)), "Pass one series"),
        (np.array([[1, -np.inf, 2]]), "contains infinity"),
        (np.ones((1, 0)), "empty"),
    ],
)
def test_bad_series_are_refused(classify, series, message):
    with pytest.raises(ValueError, match=message):
        classify(series)


def test_numba_code_can_call_the_numba_function():
    classify = class_function(RISING)
    assert numba.njit(lambda series: classify(series) + 1)(np.array([1.0, 2.0])) == 2


def test_a_sample_is_padding_only_if_every_channel_is_nan():
    module = load_python(replace(RISING, channels=(Channel("a"), Channel("b"))))
    assert module.features([[1, 3, np.nan], [0, 0, np.nan]]) == [2]
    assert module.features([[1, 3, np.nan], [0, 0, 0]]) == [0]


def test_overflow_is_silent():
    module = load_python(one_equation(exp(X) * X))
    with warnings.catch_warnings(action="error"):
        assert module.features([1e300, 1e30]) == [np.inf]


def test_the_module_needs_only_numpy_and_reads_like_the_equation():
    source = to_python(RISING)
    assert re.findall(r"^\s*(?:import|from) (\w+)", source, re.MULTILINE) == ["numpy"]
    assert "y = x - x_1\n" in source


def test_a_very_deep_equation_is_exported():
    signal = X
    for _ in range(1500):
        signal = 1 - signal
    assert load_python(one_equation(signal)).features([3]) == [3]
