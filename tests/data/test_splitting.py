import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from evots.data import Dataset, folds, read, split


def labelled(y, groups=None):
    return Dataset(np.zeros((len(y), 3)), np.array(y), groups=groups and np.array(groups))


def windows(labels, window, step, **columns):
    frame = pd.DataFrame({"v": np.sin(np.arange(len(labels))), "label": labels, **columns})
    return read(frame, window=window, step=step)


def rows_of(data, indices):
    return {row for at in indices for row in range(data.spans.starts[at], data.spans.stops[at])}


def test_splits_are_stratified_and_seeded():
    data = labelled([0] * 40 + [1] * 8 + [2])
    fit, held = split(data, 0.25, seed=1)
    assert np.bincount(data.y[held]).tolist() == [10, 2]
    assert sorted([*fit, *held]) == list(range(49))
    assert held.tolist() == split(data, 0.25, 1)[1].tolist() != split(data, 0.25, 2)[1].tolist()
    assert [np.bincount(data.y[held])[:2].tolist() for _, held in folds(data, 4)] == [[10, 2]] * 4


@settings(max_examples=40, deadline=None, derandomize=True)
@given(
    st.lists(st.integers(100, 300), min_size=2, max_size=5),
    st.integers(1, 20),
    st.integers(1, 20),
    st.integers(0, 9),
)
def test_overlapping_windows_stay_on_one_side(runs, window, step, seed):
    data = windows(np.repeat(np.arange(len(runs)) % 3, runs), window, step)
    data = data.take(np.random.default_rng(seed).permutation(len(data)))
    parts = folds(data, 3, seed)
    assert sorted(np.concatenate([held for _, held in parts])) == list(range(len(data)))
    for fit, held in [split(data, 0.3, seed), *parts]:
        assert not rows_of(data, fit) & rows_of(data, held)
        assert set(data.y[fit]) == set(data.y[held]) == set(data.y)
        assert len(fit) + len(held) >= len(data) - 6 * (window // step + 1)


@pytest.mark.parametrize("seed", range(5))
@pytest.mark.parametrize("class_a_group", [False, True])
def test_groups_stay_on_one_side(seed, class_a_group):
    groups = np.repeat(np.arange(8), 6)
    data = labelled(groups % 2 if class_a_group else np.arange(48) % 2, groups.tolist())
    for fit, held in [split(data, 0.25, seed), *folds(data, 4, seed)]:
        assert not set(groups[fit]) & set(groups[held])
        assert np.bincount(data.y[held]).tolist() == [6, 6]


def test_the_windows_of_a_trial_stay_together():
    trials = np.repeat(np.arange(6), 30)
    data = windows(trials % 2, 10, 10, trial=trials)
    for fit, held in [split(data, 0.2), *folds(data, 3)]:
        assert not set(data.ids[fit]) & set(data.ids[held])


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (labelled([0, 0, 1, 1], ["p", "p", "q", "q"]), "two groups"),
        (labelled([0, 1]), "too few series"),
        (windows([0] * 15 + [1] * 15, 10, 1), "smaller --window"),
    ],
)
def test_no_honest_split(data, message):
    for attempt in (lambda: split(data, 0.3), lambda: folds(data, 2)):
        with pytest.raises(ValueError, match=message):
            attempt()


def test_bad_sizes():
    data = labelled([0, 1, 0, 1], [1, 1, 2, 2])
    for attempt, message in [
        (lambda: split(data, 1), "between 0 and 1"),
        (lambda: folds(data, 5), "5 folds of 4 series"),
        (lambda: folds(data, 3), "3 folds of 2 group"),
    ]:
        with pytest.raises(ValueError, match=message):
            attempt()
