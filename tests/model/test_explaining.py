from dataclasses import replace

import numpy as np
import pytest

from evots.language.definition import Channel
from evots.language.pools import Feature
from evots.language.readouts import Leaf, Linear, Sign, Split, Tree, Vote
from evots.model import Model
from evots.model.explaining import Explainer
from evots.model.typed import typed_model

LABELS = ("idle", "worn", "blocked")


def model_with(readout, count=3, channel=None):
    """Its features are the first samples."""
    typed = typed_model("y[n] = x[n]").definition
    features = tuple(Feature("y", "mean", at, at + 1) for at in range(count))
    channels = (channel or Channel("x", unit="A"),)
    return Model(replace(typed, channels=channels, features=features, readout=readout))


def explain(model, X, count=3):
    explainer = Explainer(model.definition, count)
    return explainer.explanations(model.decide(X), model.transform(X), model.scores(X))


def test_a_large_constant_term_explains_nothing():
    readout = Linear((1000, 0, 0), (1, 1, 1), ((5, 1, -1),), (0,), labels=LABELS[:2])
    (found,) = explain(model_with(readout), [[1000, 2, 1]])
    assert str(found) == (
        '"worn" rather than "idle":\n  mean of x, at sample 1 (f2) is 2 A, above the typical 0 A'
    )


def test_a_feature_that_lifts_the_runner_up_as_much_explains_nothing():
    weights = ((-2, 0, 0), (2, 1, 0), (2, 0, 1))
    model = model_with(Linear((0,) * 3, (1,) * 3, weights, (0,) * 3, labels=LABELS))
    (found,) = explain(model, [[2, -0.5, 1]])
    assert (found.label, found.runner_up) == ("blocked", "worn")
    assert [(one.feature, one.pull) for one in found.factors] == [(2, 1), (1, 0.5)]
    assert len(explain(model, [[2, -0.5, 1]], count=1)[0].factors) == 1


def test_a_pull_is_what_the_lead_loses_when_the_feature_is_typical():
    random = np.random.default_rng(0)
    centres, gains = random.normal(size=(2, 8)).round(2).tolist()
    weights = tuple(map(tuple, random.normal(size=(4, 8)).tolist()))
    model = model_with(Linear(centres, gains, weights, (0, 1, 0, 1), labels=(0, 1, 2, 3)), 8)
    X = random.normal(0, 3, (30, 8))
    for x, found in zip(X, explain(model, X), strict=True):
        scores = model.scores(np.vstack([x, np.where(np.eye(8), centres, x)]))
        assert (-scores[0]).argsort()[:2].tolist() == [found.label, found.runner_up]
        lead, *without = scores[:, found.label] - scores[:, found.runner_up]
        losses = lead - np.array(without)
        named = [one.feature for one in found.factors]
        assert named == (-losses).argsort()[: len(named)].tolist()
        assert [one.pull for one in found.factors] == pytest.approx(losses[named], abs=1e-4)


def test_a_class_can_win_by_its_bias_alone():
    readout = Linear((0,), (1,), ((1,),), (5,), labels=LABELS[:2])
    assert "wins by default" in str(explain(model_with(readout, 1), [[-1]])[0])


def test_a_sign_has_its_threshold_in_the_users_units():
    model = model_with(Sign(), 1, Channel("x", 1000, 2, "hPa"))
    (factor,) = explain(model, [[990]])[0].factors
    assert (factor.value, factor.reference, factor.unit) == (990, 1000, "hPa")
    assert str(factor).endswith("is 990 hPa, not above the threshold of 1000 hPa")


def test_a_vote_names_the_features_of_both_classes():
    model = model_with(Vote((0.9, 0.8, 0.7), (0.1, 0.2, 0.3), labels=LABELS))
    (found,) = explain(model, [[-1, 1, -1]])
    assert (found.runner_up, [one.feature for one in found.factors]) == ("blocked", [1, 2])


def test_a_tree_names_the_tests_that_would_change_the_label():
    idle, worn, blocked = (Leaf(tuple(row)) for row in np.eye(3).tolist())
    root = Split(0, 0.1, Split(1, 2, Split(2, 3, worn, blocked), worn), idle)
    (found,) = explain(model_with(Tree(root, labels=LABELS)), [[0.1, 1, 1]])
    assert (found.label, found.runner_up) == ("worn", "blocked")
    assert [one.feature for one in found.factors] == [2, 0]
    assert "is 0.1 A, not above the threshold of 0.1 A" in str(found)
    (alone,) = explain(model_with(Tree(worn, labels=LABELS), 0), [[1]])
    assert (alone.label, alone.runner_up, alone.factors) == ("worn", None, ())


def test_a_series_with_no_label_has_only_its_reason():
    model = Model(replace(model_with(Sign(), 1).definition, least_samples=3))
    (found,) = explain(model, [[1]])
    assert (found.label, found.factors) == (None, ())
    assert str(found) == "?: only 1 sample(s), and the model needs 3"
