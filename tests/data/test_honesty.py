"""On noise, even a classifier that remembers everything must score no better than chance."""

import numpy as np
import pytest
from sklearn.metrics import pairwise_distances_argmin

from evots.data import read, split
from tests.noise import CASES, write_noise


def nearest_neighbours_accuracy(data, fit, held):
    nearest = pairwise_distances_argmin(data.X[held], data.X[fit])
    return np.mean(data.y[fit][nearest] == data.y[held])


@pytest.mark.parametrize(("layout", "trap"), CASES)
def test_noise_scores_as_chance_does(tmp_path, layout, trap):
    honest, careless, path = [], [], tmp_path / "noise.csv"
    for seed in range(10):
        data = read(path, **write_noise(path, layout, trap, 240, seed))
        honest.append(nearest_neighbours_accuracy(data, *split(data, 0.25, seed)))
        shuffled = np.random.default_rng(seed).permutation(len(data))
        careless.append(nearest_neighbours_accuracy(data, shuffled[240:], shuffled[:240]))
    assert abs(np.mean(honest) - 0.5) < 0.05 < np.mean(careless) - 0.55
