import numpy as np
import pytest

from evots.engine.formulas import Formulas
from evots.language.expression import Expr, channel
from evots.language.operations import TRANSCENDENTAL, calculate
from tests import naive


@pytest.mark.parametrize("name", TRANSCENDENTAL)
def test_it_equals_the_rounded_float64_function(name):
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
