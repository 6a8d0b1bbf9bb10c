import pickle
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from evots.language import Signal, moving_mean
from evots.language.definition import Channel, Definition
from evots.language.expression import channel
from evots.language.functions import Equation
from evots.language.pools import Feature
from evots.language.readouts import Leaf, Sign, Tree
from evots.model import Model
from evots.model.typed import typed_model
from tests import naive
from tests.random_models import random_definition, random_series


def one_feature(expr, pool, n_channels=1):
    channels = tuple(Channel(f"x{index}") for index in range(n_channels))
    return Model(Definition(channels, (Equation("y", expr),), (Feature("y", pool),), Sign()))


@settings(max_examples=250, deadline=None, derandomize=True)
@given(seed=st.integers(0, 2**32), count=st.sampled_from([1, 2, 7, 20, 150]))
def test_outputs_equal_the_naive_twin(seed, count):
    rng = np.random.default_rng(seed)
    definition = random_definition(rng, exact=seed % 4 > 0)
    X = random_series(rng, len(definition.channels), count)
    model = Model(definition)
    features, scores, labels = model.transform(X), model.scores(X), model.decide_index(X)
    for index in rng.permutation(count)[:2]:
        expected = naive.outputs(definition, X[index])
        assert naive.same_bits(features[index], expected[0])
        assert naive.same_bits(scores[index], expected[1])
    assert labels[index] == naive.classify(definition, X[index])


@settings(max_examples=200, deadline=None, derandomize=True)
@given(seed=st.integers(0, 2**32), longest=st.sampled_from([30, 7000]))
def test_a_stream_in_any_chunking_equals_the_batch(seed, longest):
    rng = np.random.default_rng(seed)
    model = Model(random_definition(rng, exact=False))
    X = random_series(rng, len(model.channel_names), 3, longest)
    stream = model.stream()
    for series, scores, decision in zip(X, model.scores(X), model.decide(X), strict=True):
        stream.reset()
        for chunk in np.split(series, np.sort(rng.integers(series.shape[1], size=9)), axis=1):
            stream.push(chunk)
        assert naive.same_bits(stream.scores(), scores)
        assert (stream.predict(), stream.decide().reason) == (decision.label, decision.reason)


@pytest.mark.parametrize(("window", "step"), [(10, 10), (10, 3), (4, 9), (1, 1)])
def test_a_windowed_stream_decides_each_window(window, step):
    rng = np.random.default_rng(0)
    model, signal = one_feature(channel(0, 1), "mean"), rng.normal(size=200)
    stream = model.stream(window, step)
    chunks = np.split(signal, np.sort(rng.integers(200, size=60)))
    decisions = [decision for chunk in chunks for decision in stream.push(chunk)]
    starts = range(0, 201 - window, step)
    labels = model.predict([signal[start : start + window] for start in starts])
    assert decisions == [(s, s + window, label) for s, label in zip(starts, labels, strict=True)]
    assert stream.predict() == labels[-1]


def test_sums_do_not_drift_over_a_million_samples():
    signal = 0.1 + np.random.default_rng(0).normal(size=1_000_000) * 0.01
    assert one_feature(channel(0), "mean").transform([signal]) == pytest.approx(signal.mean(), 1e-5)
    smooth = one_feature(moving_mean(Signal(channel(0)), 37).expr, "last")
    assert smooth.transform([signal]) == pytest.approx(signal[-37:].mean(), 1e-6)


@pytest.mark.parametrize("length", [50, 100_000])
def test_a_high_level_does_not_drown_the_deviation(length):
    signal = np.float32(1e4 + np.random.default_rng(0).normal(size=length)).astype(np.float64)
    deviation = one_feature(channel(0), "deviation").transform([signal])
    assert deviation == pytest.approx(signal.std(), rel=1e-4)


def test_statistics_of_a_long_series_equal_the_naive_twin():
    signal = np.random.default_rng(0).normal(size=(1, 3000))
    model = one_feature(channel(0), "deviation")
    assert naive.same_bits(model.transform([signal])[0], naive.outputs(model.definition, signal)[0])


def test_signals_equal_the_naive_twin():
    rng = np.random.default_rng(3)
    definition = random_definition(rng)
    X, name = random_series(rng, len(definition.channels), 20), definition.features[0].signal
    for series, signal in zip(X, Model(definition).signals(X, name), strict=True):
        expected = naive.run(definition.equations, naive.scale(series, definition.channels))
        assert naive.same_bits(signal, expected[name])


def test_threads_change_nothing():
    rng = np.random.default_rng(1)
    model = Model(random_definition(rng))
    X = random_series(rng, len(model.channel_names), 600, 900)
    assert naive.same_bits(model.scores(X, n_jobs=3), model.scores(X))


def test_a_tree_of_one_leaf_predicts_its_largest_class():
    definition = one_feature(channel(0), "last").definition
    model = Model(replace(definition, equations=(), features=(), readout=Tree(Leaf((0.2, 0.8)))))
    assert model.predict(np.ones((3, 5))).tolist() == [1, 1, 1]
    stream = model.stream()
    stream.push([1.0])
    assert stream.predict() == 1


def test_wrong_channels_are_named():
    model = one_feature(channel(0), "last", n_channels=3)
    with pytest.raises(ValueError, match="axes look swapped"):
        model.predict(np.ones((2, 50, 3)))
    with pytest.raises(ValueError, match=r"takes 3 channel.*has 2"):
        model.predict(np.ones((2, 2, 50)))
    with pytest.raises(ValueError, match="axes look swapped"):
        model.stream().push(np.ones((50, 3)))


def test_scoring_refuses_text_for_numbers_and_numbers_for_text():
    X = [[-1.0], [1.0]]
    assert typed_model("x[n]").score(X, [0.0, 1.0]) == 1
    with pytest.raises(ValueError, match="like '0', but the model's are like 0"):
        typed_model("x[n]").score(X, ["0", "1"])
    with pytest.raises(ValueError, match="convert y"):
        typed_model("x[n]", "01").score(X, [0, 1])


@pytest.mark.parametrize("window", [None, 9])
def test_a_stream_goes_on_from_its_pickle(window):
    rng = np.random.default_rng(3)
    model = Model(random_definition(rng))
    before, after = rng.normal(size=(2, len(model.channel_names), 700))
    stream = model.stream(window)
    stream.push(before)
    copy = pickle.loads(pickle.dumps(stream))
    assert copy.push(after) == stream.push(after)
    assert naive.same_bits(copy.scores(), stream.scores())
