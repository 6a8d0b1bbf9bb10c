import numpy as np
import pytest

from evots.data.series import as_series
from evots.engine import batch
from evots.engine.lowering import lower_systems
from evots.engine.packing import Packed, unscaled
from evots.language.expression import channel
from evots.language.functions import Equation


@pytest.mark.parametrize("count", [100, 2000])
def test_threads_may_share_out_programs_or_blocks(count, monkeypatch):
    monkeypatch.setattr(batch, "_WORTH_A_THREAD", 0)
    X = np.random.default_rng(0).normal(size=(count, 30)).astype(np.float32)
    equations = [Equation("y", channel(0, lag)) for lag in range(5)]
    runner = batch.Runner(lower_systems([([one], ["y"]) for one in equations]))
    packed = Packed(as_series(X), unscaled(1), runner.lanes, runner.reach)
    assert np.array_equal(runner.last_outputs(packed, threads=2), X[:, :-6:-1].T)
