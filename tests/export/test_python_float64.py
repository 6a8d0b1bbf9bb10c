import numpy as np
import pytest

from evots.data.series import as_series
from evots.export.code.python_float64 import labels_in_float64, scores_in_float64
from evots.language import Signal, sin
from evots.language.expression import channel, reference
from tests import naive
from tests.exported import load_python, one_equation
from tests.random_models import random_definition, random_series

X = Signal(channel(0))


@pytest.mark.parametrize("seed", range(30))
def test_all_series_at_once_equal_the_export_on_one_at_a_time(seed):
    rng = np.random.default_rng(seed)
    definition = random_definition(rng)
    collection = random_series(rng, len(definition.channels), 5)
    module = load_python(definition)
    module.F = np.float64
    for name, taps in list(vars(module).items()):
        if isinstance(taps, np.ndarray):
            setattr(module, name, taps.astype(str).astype(np.float64))
    series = as_series(collection)
    expected = [module.scores(one) for one in collection]
    np.testing.assert_array_equal(scores_in_float64(definition, series), expected)
    assert labels_in_float64(definition, series).tolist() == list(map(module.best_class, expected))


def test_only_labels_that_hang_on_rounding_differ_from_float32():
    collection = np.random.default_rng(0).normal(size=(40, 1, 200)) / 10
    y_1 = Signal(reference("y", 1))

    def share_that_differs(signal):
        definition = one_equation(signal)
        in_float32 = naive.run(definition.equations, collection.transpose(1, 2, 0).astype("f4"))
        labels = labels_in_float64(definition, as_series(collection))
        return np.mean(labels != (in_float32["y"][-1] > 0))

    assert share_that_differs(0.5 * y_1 + X) == 0
    assert share_that_differs(sin(3.1416 * y_1 + X)) > 0.2


def test_a_wrong_number_of_channels_is_refused():
    with pytest.raises(ValueError, match="2 channel"):
        labels_in_float64(one_equation(X), as_series(np.ones((3, 2, 5))))
