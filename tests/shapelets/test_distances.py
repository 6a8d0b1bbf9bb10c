import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from evots.shapelets.distances import FARTHEST, cut_shapelets, nearest_distances
from tests import naive
from tests import naive_shapelets as twin


def measure(shapelets, series):
    data = twin.training_set(series)
    length = len(shapelets[0])
    offsets = np.arange(len(shapelets)) * length
    taps = cut_shapelets(np.concatenate(shapelets, dtype=np.float32), offsets, length)
    distances = nearest_distances(data.samples, data.starts, data.lengths, taps)
    return distances[:, data.indices.argsort()], taps


@settings(max_examples=25, deadline=None, derandomize=True)
@given(st.integers(0, 2**32), st.integers(1, 30), st.integers(1, 23))
def test_distances_equal_the_papers(seed, length, count):
    rng = np.random.default_rng(seed)
    # Rounding leaves flat stretches.
    series = [rng.normal(0, 0.4, size).cumsum().round() for size in rng.integers(1, 80, 3)]
    shapelets = rng.normal(0, 0.4, (count, length)).cumsum(axis=1).round()
    expected = [[twin.distance(shapelet, one) for one in series] for shapelet in shapelets]
    assert measure(shapelets, series)[0] ** 2 == pytest.approx(np.square(expected), abs=2e-5)


@pytest.mark.parametrize("outlier", [0, 1e30, 3e38])
def test_distances_have_the_same_bits_as_the_language(outlier):
    rng = np.random.default_rng(0)
    series = rng.normal(size=(3, 70)).astype(np.float32)
    series[0, 30] = outlier
    distances, taps = measure(rng.normal(size=(17, 12)), series)
    with np.errstate(all="ignore"):
        expected = [
            [min(naive.distance(w, row, True) for w in twin.windows(one, 12)) for one in series]
            for row in taps
        ]
    assert np.array_equal(distances, np.array(expected, np.float32))


def test_a_flat_window_is_all_zeros():
    flat, ramp = np.full(12, 0.1), np.arange(12.0)
    distances, taps = measure([flat, ramp], [flat + 7, -ramp])
    assert not taps[0].any()
    assert distances == pytest.approx(np.array([[0, 1], [1, 2]]), abs=1e-6)


def test_a_series_shorter_than_the_shapelet_is_as_far_as_can_be():
    assert measure([np.arange(12.0)], [np.arange(11.0)])[0].item() == FARTHEST


def test_a_faint_shape_on_a_high_step_keeps_its_distance():
    shape = np.random.default_rng(0).integers(-9, 9, 20).astype(float)
    series = np.concatenate([np.zeros(30), 1e6 + shape])
    assert measure([shape], [series])[0].item() < 2e-3
