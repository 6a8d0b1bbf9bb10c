from dataclasses import replace

import numpy as np
import pytest

from evots import FastShapeletClassifier
from evots.language.definition import Channel
from evots.language.pools import Feature
from evots.language.readouts import Leaf, Linear, Sign, Split, Tree, Vote
from evots.model import Model
from evots.model.typed import typed_model
from tests.commands import succeeds, waves, write_series
from tests.events import random_detector
from tests.spikes import spike_detector

LABELS = ("idle", "worn", "blocked")


def model_with(readout, count=3, channel=None):
    """Its features are the first samples."""
    typed = typed_model("y[n] = x[n]").definition
    features = tuple(Feature("y", "mean", at, at + 1) for at in range(count))
    channels = (channel or Channel("x", unit="A"),)
    return Model(replace(typed, channels=channels, features=features, readout=readout))


def test_a_large_constant_term_explains_nothing():
    readout = Linear((1000, 0, 0), (1, 1, 1), ((5, 1, -1),), (0,), labels=LABELS[:2])
    (found,) = model_with(readout).explain([[1000, 2, 1]])
    assert str(found) == (
        '"worn" rather than "idle":\n  mean of x, at sample 1 (f2) is 2 A, above the typical 0 A'
    )


def test_a_feature_that_lifts_the_runner_up_as_much_explains_nothing():
    weights = ((-2, 0, 0), (2, 1, 0), (2, 0, 1))
    model = model_with(Linear((0,) * 3, (1,) * 3, weights, (0,) * 3, labels=LABELS))
    (found,) = model.explain([[2, -0.5, 1]])
    assert (found.label, found.runner_up) == ("blocked", "worn")
    assert [(one.feature, one.pull) for one in found.factors] == [(2, 1), (1, 0.5)]
    assert len(model.explain([[2, -0.5, 1]], count=1)[0].factors) == 1


def test_a_pull_is_what_the_lead_loses_when_the_feature_is_typical():
    random = np.random.default_rng(0)
    centres, gains = random.normal(size=(2, 8)).round(2).tolist()
    weights = tuple(map(tuple, random.normal(size=(4, 8)).tolist()))
    model = model_with(Linear(centres, gains, weights, (0, 1, 0, 1), labels=(0, 1, 2, 3)), 8)
    X = random.normal(0, 3, (30, 8))
    for x, found in zip(X, model.explain(X), strict=True):
        scores = model.scores(np.vstack([x, np.where(np.eye(8), centres, x)]))
        assert (-scores[0]).argsort()[:2].tolist() == [found.label, found.runner_up]
        lead, *without = scores[:, found.label] - scores[:, found.runner_up]
        losses = lead - np.array(without)
        named = [one.feature for one in found.factors]
        assert named == (-losses).argsort()[: len(named)].tolist()
        assert [one.pull for one in found.factors] == pytest.approx(losses[named], abs=1e-4)


def test_a_class_can_win_by_its_bias_alone():
    readout = Linear((0,), (1,), ((1,),), (5,), labels=LABELS[:2])
    assert "wins by default" in str(model_with(readout, 1).explain([[-1]])[0])


def test_a_sign_has_its_threshold_in_the_users_units():
    model = model_with(Sign(), 1, Channel("x", 1000, 2, "hPa"))
    (factor,) = model.explain([[990]])[0].factors
    assert (factor.value, factor.reference, factor.unit) == (990, 1000, "hPa")
    assert str(factor).endswith("is 990 hPa, not above the threshold of 1000 hPa")


def test_a_vote_names_the_features_of_both_classes():
    model = model_with(Vote((0.9, 0.8, 0.7), (0.1, 0.2, 0.3), labels=LABELS))
    (found,) = model.explain([[-1, 1, -1]])
    assert (found.runner_up, [one.feature for one in found.factors]) == ("blocked", [1, 2])


def test_a_tree_names_the_tests_that_would_change_the_label():
    idle, worn, blocked = (Leaf(tuple(row)) for row in np.eye(3).tolist())
    root = Split(0, 0.1, Split(1, 2, Split(2, 3, worn, blocked), worn), idle)
    (found,) = model_with(Tree(root, labels=LABELS)).explain([[0.1, 1, 1]])
    assert (found.label, found.runner_up) == ("worn", "blocked")
    assert [one.feature for one in found.factors] == [2, 0]
    assert "is 0.1 A, not above the threshold of 0.1 A" in str(found)
    (alone,) = model_with(Tree(worn, labels=LABELS), 0).explain([[1]])
    assert (alone.label, alone.runner_up, alone.factors) == ("worn", None, ())


def test_a_series_with_no_label_has_only_its_reason():
    model = Model(replace(model_with(Sign(), 1).definition, least_samples=3))
    (found,) = model.explain([[1]])
    assert (found.label, found.factors) == (None, ())
    assert str(found) == "?: only 1 sample(s), and the model needs 3"


def test_each_event_is_set_against_the_background():
    signal, model = np.zeros(300), spike_detector("up")
    assert model.explain(signal) == []
    signal[[100, 200]] = 2, 3
    found = model.explain(signal)
    assert [(one.decision.time, one.factors[0].value) for one in found] == [(100, 2), (200, 3)]
    assert str(found[0]).startswith('"up" rather than "background":\n  highest value of x')


def test_the_command_adds_columns_to_the_same_lines(tmp_path):
    X, y = waves(["a", "b"])
    classifier = FastShapeletClassifier(random_state=0).fit(X, y)
    classifier.model_.save(model := tmp_path / "m.json")
    X[1] *= 1000
    data = write_series(tmp_path / "d.tsv", X, y)
    lines = succeeds("predict", model, data, "--explain").splitlines()
    assert lines[0] == f'a\trather than "b"\t{classifier.explain(X)[0].factors[0]}'
    assert lines[1] == succeeds("predict", model, data).splitlines()[1]
    assert lines[1].startswith("?\t")


def test_the_command_explains_each_event_on_its_own_line(tmp_path):
    model, signal = random_detector(np.random.default_rng(1))
    model.save(path := tmp_path / "m.json")
    np.savetxt(data := tmp_path / "log.csv", signal, header="x", comments="")
    plain, lines = (succeeds("predict", path, data, *o).splitlines() for o in ([], ["--explain"]))
    found = model.explain(signal)
    assert {one.label is None for one in found} == {True, False}
    assert lines == ["\t".join([a, *b.clauses()]) for a, b in zip(plain, found, strict=True)]
