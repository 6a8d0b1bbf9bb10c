import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from evots.data import Dataset, folds, read, split
from evots.data.splitting import described_folds, hold_out


def labelled(y, groups=None):
    X = np.random.default_rng(0).normal(size=(len(y), 3))
    return Dataset(X, np.array(y), groups=groups and np.array(groups))


def windows(labels, window, step, **columns):
    frame = pd.DataFrame({"v": np.sin(np.arange(len(labels))), "label": labels, **columns})
    return read(frame, window=window, step=step)


def sittings(labels, starts):
    """100 rows of each label, ten a second, from each of the `starts`."""
    return windows(
        np.repeat(labels, 100), 10, 10, time=np.add.outer(starts, np.r_[:100] / 10).ravel()
    )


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
    st.lists(st.integers(20, 100), min_size=6, max_size=12),
    st.integers(1, 20),
    st.integers(1, 20),
    st.integers(0, 9),
)
def test_a_recording_is_cut_in_time_between_its_stretches(runs, window, step, seed):
    data = windows(np.repeat(np.arange(len(runs)) % 3, runs), window, step)
    data = data.take(np.random.default_rng(seed).permutation(len(data)))
    stretches = np.cumsum(runs).searchsorted(data.spans.starts, "right")
    fit, held, words = hold_out(data, 0.3, seed)
    assert words == "on later parts of the same recordings"
    assert stretches[fit].max() < stretches[held].min()
    assert set(data.y[fit]) == set(data.y)
    parts = folds(data, 3, seed)
    assert sorted(np.concatenate([held for _, held in parts])) == list(range(len(data)))
    assert not any(set(stretches[fit]) & set(stretches[held]) for fit, held in parts)


def test_later_parts_hold_the_same_share_of_each_class():
    data = windows(np.repeat([0, 1, 0, 1], [80, 60, 20, 40]), 10, 10)
    fit, held = split(data, 0.25)
    assert (fit.tolist(), held.tolist()) == (list(range(14)), [14, 15, 18, 19])


def test_windows_without_labels_share_no_row():
    data = read(pd.DataFrame({"v": np.sin(np.arange(200))}), window=20, step=5)
    for fit, held in [split(data, 0.25), *folds(data, 3)]:
        assert len(fit) > len(held) > 5
        assert not rows_of(data, fit) & rows_of(data, held)


def test_a_class_with_one_stretch_stays_in_the_fit():
    data = windows(np.repeat([2, 0, 1, 0, 1], 30), 10, 10)
    assert data.y[split(data, 0.25)[1]].tolist() == [0, 0, 0, 1, 1, 1]


def test_a_recording_of_one_class_does_not_hinder_one_of_all():
    data = windows(np.repeat([0, 1, 0, 1, 0], 30), 10, 10, session=np.repeat([1, 1, 1, 1, 2], 30))
    assert split(data, 0.25)[1].tolist() == [6, 7, 8, 10, 11]


@pytest.mark.parametrize("starts", [[0, 0, 0, 0], [0, 100, 200, 300]])
def test_a_new_clock_or_a_long_pause_begins_a_recording(starts):
    _, held, words = hold_out(sittings([0, 0, 1, 1], starts), 0.25)
    assert (len(held), words) == (20, "on 2 recordings that were not in the fit")


@pytest.mark.parametrize(
    ("column", "words"),
    [
        ("subject", "on 2 people who were not in the fit"),
        ("machine", "on 2 groups ('machine') that were not in the fit"),
        ("session", "on 2 recordings ('session') that were not in the fit"),
    ],
)
def test_the_words_name_what_was_held_out(column, words):
    data = windows(np.arange(320) // 20 % 2, 10, 10, **{column: np.arange(320) // 40})
    assert hold_out(data, 0.25).words == words
    assert words.split()[2] in described_folds(data, 3)[1]


@pytest.mark.parametrize("seed", range(4))
def test_the_smaller_of_two_unequal_groups_is_held_out(seed):
    assert len(split(labelled([0, 1] * 20, [1] * 24 + [2] * 16), 0.1, seed)[1]) == 16


@settings(max_examples=40, deadline=None, derandomize=True)
@given(st.integers(0, 999), st.booleans(), st.booleans())
def test_copies_stay_on_one_side_whatever_their_labels_and_groups(seed, has_groups, is_ragged):
    random = np.random.default_rng(seed)
    sources = random.integers(60, size=120)
    originals = [random.normal(size=4 + is_ragged * (index % 3)) for index in range(60)]
    groups = random.integers(8, size=120) if has_groups else None
    data = Dataset([originals[at] for at in sources], np.arange(120) % 2, groups=groups)
    for fit, held in [split(data, 0.25, seed), *folds(data, 3, seed)]:
        assert not set(sources[fit]) & set(sources[held])
        assert (
            not set(groups[fit]) & set(groups[held]) if has_groups else len(fit) + len(held) == 120
        )


def test_silence_is_no_copy():
    data = labelled([0, 1] * 8)
    data.X[::2] = 0
    assert np.bincount(data.y[split(data, 0.25)[1]]).tolist() == [2, 2]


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
        (labelled([0, 0, 1, 1], ["p", "p", "q", "q"]), "only one group for '0', '1'"),
        (labelled([0, 1]), "too few series"),
        (labelled([0] * 20 + [1]), "too few series"),
        (Dataset(np.eye(2)[[0, 1] * 9], np.array([0, 1] * 9)), "not copies"),
        (Dataset(np.eye(8), np.arange(8) // 4, ids=np.arange(8) // 4), "class and id"),
        (windows(np.arange(200) // 100, 10, 5), "class and time"),
        (windows(np.repeat([0, 1, 0, 1, 2, 3, 2, 3], 30), 10, 5), "class and time"),
        (windows(np.arange(200) // 100, 10, 5, session=np.arange(200) // 100), "'session'"),
        (sittings([0, 1], [0, 100]), "class and recording"),
        (sittings([0, 0, 1, 1], [0, 12, 100, 112]), "class and recording"),  # with dropouts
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
        (lambda: folds(windows(np.repeat([0, 1, 0, 1], 30), 5, 5), 5), "4 labelled stretches"),
    ]:
        with pytest.raises(ValueError, match=message):
            attempt()


def test_series_that_were_cut_to_overlap_stay_on_one_side():
    random = np.random.default_rng(0)
    signals = random.normal(size=(12, 2, 100)).round(1)
    X = np.array([one[:, n : n + 20] for one in signals for n in range(0, 81, 10)])
    order = random.permutation(len(X))
    source = order // 9
    parts = hold_out(Dataset(X[order], source % 2, ("a", "b")), 0.25)
    assert set(source[parts.fit]).isdisjoint(source[parts.held])
    assert "chains of overlapping series" in parts.words
    with pytest.raises(ValueError, match="only one chain"):
        split(Dataset(X[:18], np.arange(18) // 9, ("a", "b")), 0.25)
    bits = Dataset(random.integers(2, size=(400, 12)) * 1.0, np.arange(400) % 2)
    assert "at random" in hold_out(bits, 0.25).words
