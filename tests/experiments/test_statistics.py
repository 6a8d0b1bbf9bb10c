import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from evots.data.labels import class_indices
from evots.experiments.statistics import Run, percentile_curves, recommended, spread, wilcoxon

SHARES = st.sampled_from([0.5, 0.75, 1.0])


def with_means(curves):
    return [Run(1, 0, 1, 1, 0, 1, mean=tuple(curve)) for curve in curves]


@settings(derandomize=True, max_examples=50)
@given(st.lists(st.tuples(SHARES, SHARES, st.integers(1, 3)), min_size=1))
def test_the_recommendation_ignores_the_test_accuracy(rows):
    runs = [Run(i, i, train, test, 0, nodes) for i, (train, test, nodes) in enumerate(rows)]
    flipped = [Run(i, i, train, 1 - test, 0, nodes) for i, (train, test, nodes) in enumerate(rows)]
    assert recommended(runs).run == recommended(flipped).run
    assert recommended(runs).train_accuracy == max(row[0] for row in rows)


def test_spread_has_the_samples_deviation():
    assert spread([1, 2, 3]) == (2, 1, 3)
    assert spread([1]).sd is None


def test_a_run_that_stopped_stays_at_its_last_fitness():
    assert np.allclose(percentile_curves([[1], [0, 0.5]]), [[0.1, 0.55], [0.5, 0.75], [0.9, 0.95]])


def test_wilcoxon_compares_the_last_generation_with_six_before():
    rising = [[9, 0, 9, 9, 9, 9, 9, gain] for gain in range(1, 9)]
    assert wilcoxon(with_means([*rising, [0, 1]])) == (8, 8, pytest.approx(2 / 2**8))
    assert wilcoxon(with_means([[1] * 8] * 8)).p_value == 1
    assert wilcoxon(with_means(rising[:5])) is None


def test_labels_match_by_spelling_and_then_by_an_unambiguous_meaning():
    assert class_indices(["1", "2.0", "other"], [1, 2]).tolist() == [0, 1, -1]
    assert class_indices(["01", "1", "1.0"], ["1", "01"]).tolist() == [1, 0, -1]
    assert class_indices(["WALK", "A"], ["a", "walk"]).tolist() == [1, -1]
