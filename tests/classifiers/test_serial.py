import signal

import numpy as np
import pytest
from deap import gp, tools

from evots import SerialGPClassifier, load_dataset, primitive
from evots.classifiers.control import SearchControl
from evots.data.series import as_series
from evots.language import sin
from evots.model.verify import hangs_on_rounding

TRAIN, TEST = load_dataset("psd-1")


def small(**settings):
    defaults = {"population_size": 200, "generations": 10, "random_state": 0}
    return SerialGPClassifier(**defaults | settings)


def test_it_solves_the_first_psd_problem_and_stops():
    clf = SerialGPClassifier(stop_at=0.98, random_state=0).fit(TRAIN.X, TRAIN.y)
    assert clf.score(TEST.X, TEST.y) > 0.9
    assert isinstance(clf.logbook_, tools.Logbook) and isinstance(
        clf.hall_of_fame_[0], gp.PrimitiveTree
    )
    *before, last = clf.logbook_.select("best")
    assert last >= 0.98 > max(before, default=0)


def test_lexicase_breeds_from_a_specialist_that_tournaments_pass_over():
    X, y = np.ones((10, 2)), np.arange(10) < 2  # only -x[n] hits eight series, and x[n] two
    seeds = ["y[n] = -x[n]", "y[n] = x[n]"] * 100
    clones = {"crossover": 0, "prune_and_plant": 0, "mutation": 0, "elitism": 0, "input_delays": 0}
    X[:, 0] = np.arange(10) - 5

    def specialists(selection):
        clf = small(generations=2, seed_equations=seeds, selection=selection, **clones).fit(X, y)
        return (0.8 - clf.logbook_[-1]["mean"]) / 0.6

    assert specialists("tournament") < 0.05
    assert specialists("lexicase") == pytest.approx(0.2, abs=0.08)


def test_constants_find_a_threshold_that_signals_alone_cannot():
    X = np.random.default_rng(0).normal(size=(200, 1))
    settings = {"input_delays": 0, "output_delays": 0, "generations": 1, "max_depth": 2}
    plain, numbered = (small(constants=c, **settings).fit(X, X[:, 0] > 0.7) for c in (False, True))
    assert plain.score(X, X[:, 0] > 0.7) < 0.8 < 0.93 < numbered.score(X, X[:, 0] > 0.7)


@pytest.mark.parametrize("n_classes", [2, 3])
def test_lexicase_and_constants_resume_exactly(tmp_path, monkeypatch, n_classes):
    X, y = TRAIN.X[:30], np.arange(30) % n_classes
    settings = {"selection": "lexicase", "constants": True, "population_size": 40, "stop_at": None}
    unbroken = small(**settings).fit(X, y)
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(SearchControl, "report", lambda _, done, text: done < 0.4 or interrupt())
        small(checkpoint=tmp_path / "c.json", **settings).fit(X, y)
    resumed = small(checkpoint=tmp_path / "c.json", **settings).fit(X, y)
    assert resumed.logbooks_ == unbroken.logbooks_ and str(resumed.model_) == str(unbroken.model_)


def interrupt():
    signal.raise_signal(signal.SIGINT)


def test_elitism_never_loses_the_best():
    train, _ = load_dataset("psd-3")
    best = small(stop_at=None).fit(train.X, train.y).logbook_.select("best")
    assert len(best) == 10 and best == sorted(best)


def test_prune_and_plant_keeps_trees_small():
    train, _ = load_dataset("psd-3")

    def size(**rates):
        fits = (small(generations=25, stop_at=None, random_state=s, **rates) for s in range(4))
        return np.mean([clf.fit(train.X, train.y).logbook_[-1]["size"] for clf in fits])

    assert size() < size(crossover=0.8, prune_and_plant=0) / 2


def test_each_of_three_classes_gets_a_recurrence():
    y = np.arange(60) % 3
    X = np.random.default_rng(0).normal(size=(60, 3, 30)) + np.eye(3)[y][:, :, None] * 2 - 1
    clf = small(input_delays=1, output_delays=1).fit(X, np.array(["a", "b", "c"])[y])
    assert len(clf.trees_) == 3 and clf.score(X, np.array(["a", "b", "c"])[y]) > 0.9
    assert np.array_equal(clf.classes_[clf.predict_proba(X).argmax(axis=1)], clf.predict(X))


def test_balanced_votes_let_a_rare_class_win():
    y = np.repeat([0, 1, 2], [200, 200, 8])
    level = np.array([[1, -1], [-1, -1], [1, 1]])[y]
    level[:20, 1] = 1  # a tenth of a common class looks like the rare one
    X = np.repeat(level[:, :, None], 8, axis=2) * np.linspace(1, 2, 8)
    clf = small(fitness="balanced_accuracy", input_delays=0, output_delays=1).fit(X, y)
    assert (clf.predict(X[y == 2]) == 2).all()


def test_balanced_accuracy_and_a_users_fitness_steer_the_search():
    X, y = np.random.default_rng(0).normal(size=(100, 20)), np.arange(100) < 5
    recall = {
        name: small(fitness=fitness, generations=2).fit(X, y).predict(X[:5]).mean()
        for name, fitness in {
            "hits": "hits",
            "balanced": "balanced_accuracy",
            "own": lambda outputs, labels: np.mean(outputs[labels == 1] > 0),
        }.items()
    }
    assert recall["hits"] < recall["balanced"] <= recall["own"] == 1


@pytest.mark.parametrize(
    "text",
    ["y[n] = y[n-1] - x[n]*x[n-3]", "s[n] = s[n-1] + x[n]*x[n-3]\ny[n] = -2*s[n-1] + 0.001"],
)
def test_a_seed_equation_enters_the_first_generation(text):
    clf = small(population_size=1, generations=1, seed_equations=text).fit(TRAIN.X, TRAIN.y)
    assert abs(clf.score(TEST.X, TEST.y) - 0.5) > 0.4


def test_each_recurrence_of_a_pasted_model_is_a_seed():
    text = "y1[n] = y1[n-1] - x[n]*x[n-3]\ny2[n] = x[n]"
    clf = small(population_size=1, generations=1, seed_equations=text).fit(TRAIN.X, TRAIN.y)
    assert {str(tree) for tree in clf.hall_of_fame_} == {"sub(y1, mul(x0, x3))", "x0"}


def test_a_winner_that_hangs_on_rounding_is_passed_over():
    @primitive
    def wave(a):
        return sin(3.1416 * a)

    chaotic = "y[n] = sin(3.1416*y[n-1] + x[n])"
    X = np.random.default_rng(0).normal(size=(100, 300))
    alone = {"population_size": 1, "generations": 1, "seed_equations": chaotic}
    assert "sin" not in str(small(**alone).fit(X, np.arange(100) % 2).model_)
    clf = small(primitives=[wave], seed_equations=chaotic).fit(X, np.arange(100) % 2)
    assert not hangs_on_rounding(clf.model_.definition, as_series(X), 1)


def test_shapelet_terminals_find_a_shape_anywhere():
    rng = np.random.default_rng(0)
    X, y = rng.normal(size=(120, 100)) * 0.3, np.arange(120) % 2
    for series, start in zip(X[1::2], rng.integers(70, size=60), strict=True):
        series[start : start + 24] += np.sin(np.arange(24) / 2)
    clf = SerialGPClassifier(shapelets=3, random_state=0).fit(X[:60], y[:60])
    assert clf.score(X[60:], y[60:]) > 0.8 and "distance" in str(clf.model_)


@pytest.mark.parametrize(
    ("settings", "length", "cause"),
    [
        ({}, 9, "too short for input_delays=9"),
        ({"crossover": 0.8}, 30, "sum to 1.3"),
        ({"mutation": -0.1}, 30, "mutation must be"),
        ({"population_size": 2.5}, 30, "population_size must be"),
        ({"fitness": "auc"}, 30, "balanced_accuracy"),
        ({"fitness": "cases"}, 30, "selection='lexicase'"),
        ({"fitness": lambda *_: (1, 2)}, 30, "need deap_toolbox"),
        ({"selection": "roulette"}, 30, "'tournament' or 'lexicase'"),
        ({"stop_at": 98}, 30, "stop_at must be"),
    ],
)
def test_bad_settings_name_the_cause(settings, length, cause):
    with pytest.raises(ValueError, match=cause):
        small(**settings).fit(TRAIN.X[:, :length], TRAIN.y)


def test_a_series_too_short_to_predict_is_refused():
    with pytest.raises(ValueError, match="model needs 50"):
        small().fit(TRAIN.X, TRAIN.y).predict(TEST.X[:, :9])
