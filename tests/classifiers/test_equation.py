import numpy as np
import pytest

from evots import EquationClassifier, load_dataset, primitive
from evots.language import Real, recurrence

TRAIN, TEST = load_dataset("psd-3")


def small(n_equations=8, **settings):
    defaults = {"population_size": 64, "generations": 8, "random_state": 0}
    return EquationClassifier(n_equations, **defaults | settings)


@pytest.fixture(scope="module")
def default():
    return EquationClassifier(random_state=0).fit(TRAIN.X, TRAIN.y)


def test_the_defaults_solve_the_hardest_psd_problem(default):
    assert default.score(TEST.X, TEST.y) >= 0.97
    assert len(default.trees_) == 64 and max(map(len, default.trees_)) <= 15
    assert default.transform(TEST.X).shape == (100, 64)
    assert len(set(default.get_feature_names_out())) == 64


def test_probabilities_sum_to_one_and_agree_with_the_labels(default):
    probabilities = default.predict_proba(TEST.X)
    assert probabilities.sum(axis=1) == pytest.approx(1)
    assert np.array_equal(default.classes_[probabilities.argmax(axis=1)], default.predict(TEST.X))


def test_the_first_equations_work_alone(default):
    cut = default.first(3)
    assert np.array_equal(cut.transform(TEST.X), default.transform(TEST.X)[:, :3])
    assert cut.score(TEST.X, TEST.y) > 0.9
    assert default.first(1000).model_.definition == default.model_.definition


def test_balanced_weights_find_a_rare_class():
    def draw(seed, rare):
        X, y = np.random.default_rng(seed).normal(size=(200, 60)), np.arange(200) < rare
        X[y, 20:40] += 0.7
        return X, y

    X, y = draw(1, rare=100)
    plain, balanced = (small(class_weight=w).fit(*draw(0, rare=10)) for w in (None, "balanced"))
    assert balanced.predict(X[y]).mean() > max(plain.predict(X[y]).mean(), 0.6)
    assert balanced.score(X, y) > 0.75


def test_the_order_of_rows_does_not_matter_and_a_weight_is_copies():
    weights = np.random.default_rng(0).integers(0, 3, 100)
    weighted = small().fit(TRAIN.X, TRAIN.y, sample_weight=weights)
    copied = small().fit(TRAIN.X.repeat(weights, axis=0)[::-1], TRAIN.y.repeat(weights)[::-1])
    assert weighted.model_.definition == copied.model_.definition


def test_many_classes_on_more_series_than_the_search_sees():
    y = np.arange(1500) % 12
    X = np.random.default_rng(0).normal(size=(1500, 24)) * 0.3 + np.eye(12).repeat(2, axis=1)[y]
    assert small(24).fit(X[:1200], y[:1200]).score(X[1200:], y[1200:]) > 0.8


def test_shapelets_can_be_left_out_or_searched_for():
    assert "distance" not in str(small(shapelets=0).fit(TRAIN.X, TRAIN.y).model_)
    names = {
        node.name for tree in small(32, shapelets=3).fit(TRAIN.X, TRAIN.y).trees_ for node in tree
    }
    assert names & {"d1", "d2", "d3", "m1", "m2", "m3"}
    assert not any(name.startswith("shapelet") for name in names)


def test_feedback_and_users_primitives_take_part():
    @primitive
    def leaky(a, decay=Real(0.5, 0.95)):
        return recurrence(lambda s: decay * s.delay(1) + a)

    clf = small(48, primitives=[leaky], output_delays=2).fit(TRAIN.X, TRAIN.y)
    names = {node.name.split("[")[0] for tree in clf.trees_ for node in tree}
    assert "leaky" in names and names & {"y1", "y2"}
    assert clf.score(TEST.X, TEST.y) > 0.9


@pytest.mark.parametrize(
    ("settings", "weights", "cause"),
    [
        ({"n_equations": 0}, None, "n_equations must be"),
        ({"class_weight": "even"}, None, "balanced"),
        ({"class_weight": {0: 1, 5: 2}}, None, "names 5"),
        ({}, np.ones(3), "one for each"),
        ({}, -np.ones(100), "not negative"),
        ({}, TRAIN.y == TRAIN.y[0], "one class"),
    ],
)
def test_bad_settings_name_the_cause(settings, weights, cause):
    with pytest.raises(ValueError, match=cause):
        small(**settings).fit(TRAIN.X, TRAIN.y, weights)
