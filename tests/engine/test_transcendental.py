import numpy as np
import pytest

from evots.engine.formulas import Formulas
from evots.language.expression import Expr, channel
from evots.language.operations import IN_FLOAT64, calculate
from tests import naive


@pytest.mark.parametrize("name", ["log", *IN_FLOAT64])
def test_it_equals_the_language_s_definition(name):
    rng = np.random.default_rng(0)
    values = np.concatenate(
        [
            rng.integers(2**32, size=300_000, dtype=np.uint32).view(np.float32),
            *((rng.normal(size=200_000) * size).astype(np.float32) for size in (1, 50, 3e5)),
            np.float32(np.pi / 2 * np.arange(-5000, 5000)),
            np.float32([0, -0.0, 1, -1, np.inf, -np.inf, np.nan, 1e-45, 88.72, 88.73, -103.9]),
        ]
    )
    ours = Formulas([Expr(name, (channel(0),))])(values[None, None])[0, 0]
    with np.errstate(all="ignore"):
        assert naive.same_bits(ours, calculate(name, values))


def test_the_logarithm_is_within_three_steps_of_the_truth():
    rng = np.random.default_rng(0)
    anywhere = rng.integers(1, 0x7F800000, size=300_000, dtype=np.uint32).view(np.float32)
    values = np.concatenate([anywhere, rng.uniform(0.3, 3, 300_000).astype(np.float32)])
    truth = np.log(values.astype(np.float64))
    assert (abs(calculate("log", values) - truth) <= 3 * np.spacing(np.float32(abs(truth)))).all()
