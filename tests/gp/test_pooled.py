import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.sparse import csr_array
from sklearn.linear_model import LogisticRegression

from evots.data.series import as_series
from evots.gp.pooled import readout
from evots.gp.pooled.examples import sample
from evots.gp.pooled.guesses import banded_trees
from evots.gp.pooled.judging import hold_out
from evots.gp.pooled.ridge import Ridge
from evots.gp.pooled.settings import Settings
from evots.gp.pooled.spending import Bill
from evots.gp.pooled.synthetic import as_other_groups
from evots.gp.pooled.vocabulary import add_filters, default_set
from evots.gp.training import count_apart, overlapping

seeded = settings(max_examples=30, deadline=None, derandomize=True)
PENALTY = 0.04


def ridge_error(rows, targets):
    rows = np.array(rows, np.float64)
    weights = np.linalg.solve(rows @ rows.T + PENALTY * np.eye(len(rows)), rows @ targets.T)
    return ((targets - weights.T @ rows) ** 2).sum() + PENALTY * (weights**2).sum()


@seeded
@given(st.integers(0, 2**32), st.integers(1, 4))
def test_gains_equal_those_of_refitting(seed, n_targets):
    rng = np.random.default_rng(seed)
    chosen, new, targets = (rng.normal(size=(n, 30)).astype("f4") / 5 for n in (4, 3, n_targets))
    ridge = Ridge(chosen @ chosen.T, chosen @ targets.T, PENALTY)
    prospects = ridge.against(new @ chosen.T, new @ targets.T, (new**2).sum(axis=1))

    def gain(added, gone):
        after = ridge_error([*np.delete(chosen, gone, axis=0), *new[added]], targets)
        return ridge_error(chosen, targets) - after

    swaps = np.array([[gain([row], [place]) for place in range(4)] for row in range(3)])
    assert prospects.gains == pytest.approx([gain([row], []) for row in range(3)], abs=1e-4)
    assert prospects.swaps() == pytest.approx(swaps, abs=1e-4)
    assert prospects.swaps_with(np.arange(3)) == pytest.approx(swaps.diagonal(), abs=1e-4)
    together = prospects.swap_together([0, 1], new[:2] @ new[:2].T, [1, 3])
    assert together == pytest.approx(gain([0, 1], [1, 3]), abs=1e-4)


@seeded
@given(st.integers(0, 2**32))
def test_a_bill_pays_for_each_item_once(seed):
    rng = np.random.default_rng(seed)
    needs, costs, rates = rng.random((7, 12)) < 0.3, rng.random((12, 3)), rng.random(3)

    def spent(rows):
        return needs[rows].any(axis=0) @ costs

    room = spent([0, 1, 2]) + rng.random(3)
    bill = Bill(csr_array(needs * 1.0), costs, room, rates)
    bill.choose([0, 1, 2])
    added = [spent([0, 1, 2, new]) for new in range(7)]
    swapped = [[spent([new, *{0, 1, 2} - {old}]) for old in range(3)] for new in range(7)]
    for (prices, fits), totals in ((bill.additions(), added), (bill.swaps(), swapped)):
        assert prices == pytest.approx((totals - spent([0, 1, 2])) @ rates)
        assert np.array_equal(fits, (totals <= room).all(axis=-1))


@seeded
@given(st.integers(0, 2**32))
def test_a_trial_holds_out_whole_blocks_and_no_whole_class(seed):
    rng = np.random.default_rng(seed)
    blocks, y = rng.integers(8, size=100), np.arange(100) % 3
    y[blocks == 0] = 3
    is_held = hold_out(y, blocks, rng)
    assert is_held.any() and not set(blocks[is_held]) & set(blocks[~is_held])
    assert set(y[~is_held]) == set(y)


@seeded
@given(st.lists(st.tuples(st.integers(0, 60), st.booleans()), min_size=1))
def test_overlap_is_that_of_the_samples(windows):
    starts, is_chosen = map(np.array, zip(*windows, strict=True))
    samples = [set(range(start, start + 7)) for start in starts]
    taken = set().union(*(own for own, chosen in zip(samples, is_chosen, strict=True) if chosen))
    assert overlapping(starts / 7, is_chosen).tolist() == [bool(own & taken) for own in samples]
    assert count_apart(starts / 7) == pytest.approx(len(set().union(*samples)) / 7)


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


@pytest.mark.parametrize("cycles", [0.03, 0.21, 0.44])
def test_the_guessed_bands_lie_on_the_tone(cycles):
    rng, y = np.random.default_rng(0), np.arange(60) % 2
    X = rng.normal(size=(60, 3, 200))
    X[:, 1] += y[:, None] * np.sin(2 * np.pi * cycles * np.arange(200) + rng.uniform(0, 7, (60, 1)))
    pset = default_set(series := as_series(X), "abc", range(3), 200, cuts_shapelets=False)
    add_filters(pset, 3, 200, None, ())
    trees = banded_trees(series, y, pset)
    assert {leaf.name for _, leaf in trees} == {"b[n]"}
    centres = [band.expr.params[0].settings[0].value for band, _ in trees]
    assert centres == pytest.approx([cycles] * 8, rel=0.1)


@pytest.mark.parametrize(("class_gain", "widening"), [(1, 4), (30, 1)])
def test_gains_vary_widely_only_where_they_say_little_of_the_class(class_gain, widening):
    rng, y, groups = np.random.default_rng(0), np.arange(600) % 2, np.arange(600) // 200
    X = rng.normal(size=(600, 1, 100)) * (np.exp(0.2 * groups) * class_gain**y)[:, None, None]
    varied = as_other_groups(as_series(X), y, groups, Settings(), rng)
    gains = np.log(np.array(list(varied)).std(axis=2) / X.std(axis=2))
    assert gains.std() == pytest.approx(0.2 * widening, rel=0.15)
