import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.linear_model import LogisticRegression

from evots.gp.pooled import bank, readout
from evots.gp.pooled.synthetic import sample

seeded = settings(max_examples=30, deadline=None, derandomize=True)


def ridge_error(rows, targets):
    rows = np.array(rows, np.float64)
    weights = np.linalg.solve(rows @ rows.T + bank.PENALTY * np.eye(len(rows)), rows @ targets.T)
    return ((targets - weights.T @ rows) ** 2).sum() + bank.PENALTY * (weights**2).sum()


@seeded
@given(st.integers(0, 2**32), st.integers(1, 4))
def test_gains_equal_those_of_refitting(seed, n_targets):
    rng = np.random.default_rng(seed)
    chosen, new, targets = (rng.normal(size=(n, 30)).astype("f4") / 5 for n in (4, 3, n_targets))
    ridge = bank.Ridge(chosen, targets)
    products, squares = new @ ridge.basis.T, (new**2).sum(axis=1)
    added, swapped = ridge.gains(products, squares), ridge.gains(products, squares, is_swap=True)
    error = ridge_error(chosen, targets)
    for index, row in enumerate(new):
        assert added[index, 0] == pytest.approx(
            error - ridge_error([*chosen, row], targets), abs=1e-4
        )
        for gone in range(len(chosen)):
            after = ridge_error([*np.delete(chosen, gone, axis=0), row], targets)
            assert swapped[index, gone] - ridge.losses[gone] == pytest.approx(
                error - after, abs=1e-4
            )


def test_the_readout_equals_scikit_learns_logistic_regression():
    rng = np.random.default_rng(0)
    y = np.arange(300) % 3
    table = rng.normal(size=(300, 5)) + np.eye(5)[y]
    ours = readout._logistic(table, np.eye(3)[y], np.full(300, 1 / 300), 0.001)
    theirs = LogisticRegression(C=1 / (300 * 0.001), fit_intercept=False, tol=1e-8)
    assert pytest.approx(theirs.fit(table, y).coef_, abs=0.01) == ours.T


@seeded
@given(st.integers(0, 2**32))
def test_a_sample_keeps_rare_classes_and_each_class_total(seed):
    rng = np.random.default_rng(seed)
    y = rng.permutation(np.repeat([0, 1, 3], [500, 200, 4]))
    weights = rng.uniform(0.5, 2, len(y))
    chosen, kept = sample(y, weights, 100, rng)
    assert np.bincount(y[chosen]).tolist() == [48, 48, 0, 4]
    assert np.bincount(y[chosen], kept) == pytest.approx(np.bincount(y, weights))
