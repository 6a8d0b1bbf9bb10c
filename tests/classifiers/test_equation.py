import re
import signal

import numpy as np
import pytest

from evots import EquationClassifier, load_dataset, primitive, read
from evots.language import Real, recurrence
from scripts.benchmarks.planted import names_the_cause, planted

TRAIN, TEST = load_dataset("psd-3")


def small(n_equations=8, **settings):
    defaults = {"population_size": 64, "generations": 8, "random_state": 0}
    return EquationClassifier(n_equations, **defaults | settings)


@pytest.fixture(scope="module")
def default():
    return EquationClassifier(random_state=0).fit(TRAIN.X, TRAIN.y)


def test_the_defaults_solve_the_hardest_psd_problem(default):
    assert default.score(TEST.X, TEST.y) >= 0.97
    assert len(default.trees_) <= 8 and max(map(len, default.trees_)) <= 15
    assert default.transform(TEST.X).shape == (100, len(set(default.get_feature_names_out())))


def test_the_front_runs_from_one_feature_to_hundreds(default):
    front = default.front_
    assert front.features.is_monotonic_increasing and front.chosen.sum() == 1
    assert front.features.iloc[0] == 1 and front.features.iloc[-1] > 200
    lost = front.estimated_accuracy.max() - front.estimated_accuracy
    assert lost[front.chosen].item() <= 0.014 and (lost[: front.chosen.argmax()] > 0.004).all()
    for row in (0, 5, -1):
        picked = default.pick(row)
        assert picked.transform(TEST.X).shape[1] == front.features.iloc[row]
        assert picked.model_.cost().flash == front.flash.iloc[row]
        assert picked.front_.chosen.iloc[row]
    assert default.pick(-1).score(TEST) >= 0.97
    with pytest.raises(ValueError, match="row must be"):
        default.pick(len(front))


@pytest.mark.parametrize("cause", ["tone", "lag"])
def test_a_planted_cause_is_named(cause):
    data, channels, hertz = planted(cause, seed=0)
    fitted = EquationClassifier(generations=40, random_state=0).fit(data)
    assert names_the_cause(fitted.model_, channels, hertz)


def test_with_groups_a_model_does_not_learn_their_gains():
    def draw(seed, gains):
        rng, groups = np.random.default_rng(seed), np.arange(240) % 6
        X, y = rng.normal(size=(240, 64)), rng.random(240) < np.where(groups < 3, 0.15, 0.85)
        X[y] = (X[y] + 0.6 * np.roll(X[y], 1, axis=1)) / 1.17
        return X * np.array(gains)[groups, None], y, groups

    X, y, groups = draw(0, [1, 1.1, 1.2, 1.6, 1.8, 2])
    fitted = small(random_state=0).fit(X, y, groups=groups)
    assert fitted.score(*draw(1, [2, 1.8, 1.6, 1.2, 1.1, 1])[:2]) > 0.9


@pytest.mark.parametrize(
    "budget",
    [
        {"instructions": 60},
        {"target": "cortex-m0", "flash": 2500},
        {"target": "avr", "ram": 250, "instructions": 900},
    ],
)
def test_every_model_of_the_front_keeps_to_the_budget(budget):
    fitted = small(None, budget=budget).fit(TRAIN)
    for name in budget.keys() - {"target"}:
        assert 0.6 * budget[name] < fitted.front_[name].max() <= budget[name]
    assert fitted.score(TEST) > 0.9


def test_a_budget_is_not_filled_once_nothing_is_left_to_gain():
    y = np.arange(100) % 2
    X = np.random.default_rng(0).normal(size=(100, 60)) + 5 * y[:, None]
    front = small(None, budget={"instructions": 200}).fit(X, y).front_
    assert front.features[front.chosen].item() == 1 < front.features.max()


def test_a_budget_counts_the_decisions_on_short_arrays():
    assert (
        small(budget={"instructions": 90}).fit(TRAIN.X[:, :24], TRAIN.y).model_.cost().instructions
        <= 90
    )


def test_overlapping_windows_of_noise_vouch_for_nothing(tmp_path):
    noise = np.random.default_rng(0).normal(size=1200)
    rows = [f"{value:.4f},{'ab'[at // 200 % 2]}" for at, value in enumerate(noise)]
    (tmp_path / "noise.csv").write_text("\n".join(["x,label", *rows]))
    fitted = small(4).fit(read(tmp_path / "noise.csv", window=100, step=2))
    assert fitted.front_.estimated_accuracy.max() < 0.75


def test_groups_that_weigh_nothing_do_not_count():
    groups = np.arange(100) // 2 % 2
    assert small().fit(TRAIN.X, TRAIN.y, groups, groups=groups).score(TEST) > 0.8


def test_an_impossible_budget_names_the_least_that_would_do():
    with pytest.raises(ValueError, match=r"raise flash from 100 to \d+") as refusal:
        small(budget={"flash": 100, "ram": 10_000}).fit(TRAIN)
    least = int(re.search(r"to (\d+)", str(refusal.value))[1])
    assert len(small(budget={"flash": least}).fit(TRAIN).model_.definition.features) == 1


def test_probabilities_sum_to_one_and_agree_with_the_labels(default):
    probabilities = default.predict_proba(TEST.X)
    assert probabilities.sum(axis=1) == pytest.approx(1)
    assert np.array_equal(default.classes_[probabilities.argmax(axis=1)], default.predict(TEST.X))


def test_the_first_equations_work_alone(default):
    large = default.pick(-1)
    cut = large.first(3)
    assert len(cut.trees_) == 3
    assert cut.transform(TEST.X)[:, 0] == pytest.approx(large.transform(TEST.X)[:, 0])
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


def test_many_classes_on_too_many_series_for_a_teacher():
    y = np.arange(1700) % 12
    X = np.random.default_rng(0).normal(size=(1700, 24)) * 0.3 + np.eye(12).repeat(2, axis=1)[y]
    assert small(24).fit(X[:1400], y[:1400]).score(X[1400:], y[1400:]) > 0.8


def test_shapelets_can_be_left_out_or_searched_for():
    assert "distance" not in str(small(shapelets=0).fit(TRAIN.X, TRAIN.y).model_)
    names = {
        node.name for tree in small(32, shapelets=3).fit(TRAIN).pick(-1).trees_ for node in tree
    }
    assert names & {"d1", "d2", "d3", "m1", "m2", "m3"}
    assert not any("distance" in name for name in names)


def test_feedback_and_users_primitives_take_part():
    @primitive
    def leaky(a, decay=Real(0.5, 0.95)):
        return recurrence(lambda s: decay * s.delay(1) + a)

    clf = small(48, primitives=[leaky], output_delays=2).fit(TRAIN).pick(-1)
    names = {node.name.split("[")[0] for tree in clf.trees_ for node in tree}
    assert "leaky" in names and names & {"y1", "y2"}
    assert clf.score(TEST.X, TEST.y) > 0.9


@pytest.mark.parametrize(
    ("settings", "weights", "cause"),
    [
        ({"n_equations": 0}, None, "n_equations must be"),
        ({"budget": 8000}, None, "must be a dict"),
        ({"budget": {"rom": 8000}}, None, "any of target, flash"),
        ({"budget": {"target": "esp32"}}, None, "choose one of cortex-m4f"),
        ({"budget": {"ram": "2k"}}, None, "ram must be a number"),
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


def test_the_energy_of_z_normalised_series_is_no_feature():
    rng, y = np.random.default_rng(0), np.arange(60) % 2
    X = rng.normal(size=(60, 30))
    X = (X - X.mean(axis=1, keepdims=True)) / X.std(axis=1, keepdims=True) * (1 + 1e-5 * y[:, None])
    largest = EquationClassifier(4, generations=8, random_state=0).fit(X, y).pick(-1)
    assert largest.transform(X).std(axis=0).min() > 1e-4


def test_no_feature_is_made_of_rounding():
    """The labels are in means as small as those that rounding leaves in z-normalised data."""
    rng, y = np.random.default_rng(0), np.arange(60) % 2
    X = rng.normal(size=(60, 30))
    X += 1e-5 * y[:, None] - X.mean(axis=1, keepdims=True)
    largest = EquationClassifier(4, generations=8, random_state=0).fit(X, y).pick(-1)
    assert largest.transform(X).std(axis=0).min() > 1e-4


def test_an_interrupted_fit_has_the_costs_of_its_front():
    pending = [signal.SIGINT]

    def customise(toolbox):
        def select(individuals, count):
            if pending:
                signal.raise_signal(pending.pop())
            return individuals

        toolbox.register("select", select)

    X = np.random.default_rng(0).normal(size=(20, 30))
    classifier = EquationClassifier(population_size=8, customise=customise, random_state=0)
    with pytest.raises(KeyboardInterrupt):
        classifier.fit(X, np.arange(20) % 2)
    assert {size.cost[0] for size in classifier.model_.definition.front} == {"cortex-m4f"}
