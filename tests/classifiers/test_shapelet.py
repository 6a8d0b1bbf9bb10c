import os
import signal

import numpy as np
import pytest
from sklearn.base import clone

from evots.classifiers.control import SearchControl
from evots.classifiers.shapelet import FastShapeletClassifier
from evots.data.loading import load_dataset
from evots.model import load_model
from tests import naive_shapelets as twin


def fit(X, y, **settings):
    return FastShapeletClassifier(random_state=0, **settings).fit(X, y)


def hard_data():
    X, y = twin.planted(120, n_classes=3, noise=1.5)
    return [series[: 25 + index % 36] for index, series in enumerate(X)], y


@pytest.mark.parametrize("exact", [False, True])
def test_it_learns_several_classes_with_any_labels(exact):
    names = np.array(["low", "mid", "top"])
    (X, y), (new_X, new_y) = (twin.planted(30, n_classes=3, seed=seed) for seed in (0, 1))
    classifier = clone(FastShapeletClassifier(exact=exact, random_state=0)).fit(X, names[y])
    assert classifier.score(new_X, names[new_y]) >= 0.9
    assert classifier.predict_proba(new_X).sum(axis=1) == pytest.approx(1)


def test_a_shapelet_tells_its_source_in_the_channel_that_matters():
    X, y = twin.planted(30)
    both = np.stack([np.random.default_rng(1).normal(size=X.shape), X], axis=1)
    (shapelet,) = fit(both, y).shapelets_
    assert (shapelet.channel, shapelet.gain) == (1, 1)
    source = X[shapelet.series, shapelet.position : shapelet.position + shapelet.length]
    assert shapelet.values == pytest.approx(twin.z_normalised(source), abs=1e-5)
    _, gap, threshold = twin.best_split([twin.distance(source, one) for one in X], y)
    assert (shapelet.gap, shapelet.threshold) == pytest.approx((gap, threshold), abs=1e-3)


def test_the_model_splits_the_training_series_as_the_search_did():
    X, y = hard_data()
    X[0][5] = np.nan
    classifier = fit(X, y)
    assert len(classifier.shapelets_) > 5
    shares = classifier.model_.scores(X)
    for leaf in np.unique(shares, axis=0):
        arrived = y[(shares == leaf).all(axis=1)]
        assert np.bincount(arrived, minlength=3) / len(arrived) == pytest.approx(leaf, abs=1e-6)


def test_neither_threads_nor_an_ample_time_limit_change_the_tree():
    X, y = twin.planted(400, n_classes=3, noise=1.5)
    expected = fit(X, y).shapelets_
    assert fit(X, y, n_jobs=3).shapelets_ == expected
    assert fit(X, y, time_limit=3600).shapelets_ == expected


@pytest.mark.parametrize(("factor", "offset"), [(1e-12, 0), (1, 1e6), (1e100, 0)])
def test_units_do_not_matter(factor, offset):
    X, y = twin.planted(20)
    moved = X * factor + offset
    classifier = fit(moved, y)
    (shapelet,) = classifier.shapelets_
    assert shapelet.values == pytest.approx(fit(X, y).shapelets_[0].values, abs=1e-4)
    expected = [twin.distance(shapelet.values, series) ** 2 for series in X]
    assert classifier.transform(moved)[:, 0] ** 2 == pytest.approx(expected, abs=1e-5)


@pytest.mark.parametrize("series", [np.full(30, 5.0), np.sin(np.arange(30)), np.ones(1)])
def test_identical_series_with_different_labels_give_the_class_shares(series):
    classifier = fit([series] * 4, list("abbb"))
    assert classifier.shapelets_ == []
    assert classifier.model_.scores([series]).tolist() == [[0.25, 0.75]]
    assert classifier.predict_proba([series])[0] == pytest.approx([1 / 3, 2 / 3], abs=1e-3)


@pytest.mark.parametrize(
    ("class_weight", "shares"), [("balanced", [0.5, 0.5]), ({"a": 9}, [0.75, 0.25])]
)
def test_a_leaf_weighs_its_classes(class_weight, shares):
    classifier = fit([np.sin(np.arange(30))] * 4, list("abbb"), class_weight=class_weight)
    assert classifier.model_.scores([np.sin(np.arange(30))]).tolist() == [shares]


def test_balanced_weights_find_more_of_a_rare_class():
    recalls = {None: [], "balanced": []}
    for seed in range(4):
        X, y = twin.planted(600, 40, noise=1.5, seed=seed)
        keep = (y == 0) | (np.arange(600) < 40)
        for weight, found in recalls.items():
            classifier = fit(X[keep], y[keep], length_step=5, class_weight=weight)
            found.append(classifier.score(X[~keep], y[~keep]))
    assert np.mean(recalls["balanced"]) > np.mean(recalls[None]) + 0.1


def test_flat_series_are_told_from_others():
    X = np.random.default_rng(0).normal(size=(10, 30))
    X[::2] = X[::2, :1]
    assert fit(X, np.arange(10) % 2).score(X + 3, np.arange(10) % 2) == 1


def test_a_series_shorter_than_the_shapelet_is_far_from_it():
    X, y = twin.planted(20)
    classifier = fit(X, y)
    assert classifier.model_.transform([X[0, :5]]).tolist() == [[2]]
    assert classifier.model_.scores([X[0, :5]]).argmax() == 1 - y[classifier.shapelets_[0].series]


def test_series_under_ten_samples_need_no_settings():
    X = np.array([[0, 1, 0, 0, 0], [0, 0, 0, 1, 0], [0, 1, 2, 3, 4], [1, 3, 5, 7, 9]])
    assert fit(X, [0, 0, 1, 1]).score(X, [0, 0, 1, 1]) == 1


def test_only_the_chosen_lengths_are_searched():
    classifier = fit(*hard_data(), min_length=12, max_length=23, length_step=5)
    assert {shapelet.length for shapelet in classifier.shapelets_} <= {12, 17, 22}


def test_the_tree_is_a_model_like_any_other(tmp_path):
    X, y = hard_data()
    classifier = fit(X, y)
    classifier.model_.save(tmp_path / "tree.json")
    model, exported = load_model(tmp_path / "tree.json"), {}
    assert "if f1 <= " in model.export("text")
    exec(model.export("python"), exported)
    for series, label in zip(X[::12], classifier.predict(X[::12]), strict=True):
        stream = model.stream()
        stream.push(series)
        assert stream.predict() == exported["classify"](series) == label


def test_no_time_at_all_still_gives_a_split():
    classifier = fit(*hard_data(), time_limit=0)
    assert classifier.stopped_early_
    assert classifier.shapelets_


def test_ctrl_c_leaves_the_best_tree_so_far(monkeypatch):
    def interrupt_halfway(control, done, text):
        if done > 0.5 and not control.interrupted:
            signal.raise_signal(signal.SIGINT)

    monkeypatch.setattr(SearchControl, "report", interrupt_halfway)
    X, y = twin.planted(30, n_classes=3)
    classifier = FastShapeletClassifier(random_state=0)
    previous = signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        with pytest.raises(KeyboardInterrupt):
            classifier.fit(X, y)
    finally:
        signal.signal(signal.SIGINT, previous)
    assert classifier.score(X, y) >= 0.9


def test_progress_goes_to_stderr(capsys):
    fit(*twin.planted(20), verbose=True)
    out, err = capsys.readouterr()
    assert not out
    assert "1 shapelet, training accuracy 100.0%" in err


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"min_length": 61}, "more than the longest series"),
        ({"min_length": 20, "max_length": 15}, "more than max_length"),
        ({"max_length": 0.5}, "max_length must be"),
        ({"length_step": 0}, "length_step must be"),
        ({"n_masks": 0}, "n_masks must be"),
        ({"n_candidates": "ten"}, "n_candidates must be"),
        ({"exact": "no"}, "exact must be"),
        ({"class_weight": "even"}, "class_weight is"),
    ],
)
def test_bad_settings_are_named(settings, message):
    with pytest.raises(ValueError, match=message):
        fit(*twin.planted(4), **settings)


def test_very_long_series_need_a_max_length():
    X, y = twin.planted(4, 20_000)
    with pytest.raises(ValueError, match="set max_length, and length_step"):
        fit(X, y)
    assert fit(X, y, max_length=20, length_step=10).score(X, y) == 1


@pytest.mark.skipif("EVOTS_DATA" not in os.environ, reason="needs the UCR datasets")
@pytest.mark.parametrize("name", ["ECGFiveDays", "Wafer"])
def test_the_papers_datasets(name):
    train, test = load_dataset(name)
    fits = [FastShapeletClassifier(random_state=seed).fit(train.X, train.y) for seed in range(3)]
    assert np.mean([classifier.score(test.X, test.y) for classifier in fits]) >= 0.99
