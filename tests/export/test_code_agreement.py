"""Every form of a model gives the same bits. EVOTS_RANDOM_MODELS sets how many are tried."""

import os
import platform
from dataclasses import replace

import numpy as np
import pytest

from evots.engine.straight.functions import class_function, output_function
from evots.language import Signal, distance, moving_mean
from evots.language.definition import Channel, Definition
from evots.language.expression import channel, reference
from evots.language.functions import Equation
from evots.language.pools import POOLS, Feature
from evots.language.readouts import Sign
from evots.model import Model
from tests import naive
from tests.exported import STRICT, load_c, load_python, one_equation
from tests.random_models import random_definition, random_series

BATCH = 40
COUNT = int(os.environ.get("EVOTS_RANDOM_MODELS", BATCH))
X = Signal(channel(0))


def random_case(seed):
    rng = np.random.default_rng(seed)
    definition = random_definition(rng, exact=seed % 4 > 0)
    return definition, random_series(rng, len(definition.channels), 3)


def assert_all_agree(definition, c_model, collection):
    python, model = load_python(definition), Model(definition)
    library = zip(
        model.transform(collection),
        model.scores(collection),
        model.decide_index(collection),
        strict=True,
    )
    for series, from_library in zip(collection, library, strict=True):
        expected = naive.outputs(definition, series)
        stream = model.stream()
        for chunk in np.array_split(series, 3, axis=1):
            stream.push(chunk)
        forms = {
            "library": from_library,
            "stream": (from_library[0], stream.scores(), stream.predict()),
            "python": (python.features(series), python.scores(series), python.classify(series)),
            "c": c_model.outputs(series),
        }
        label = naive.classify(definition, series)
        for form, (features, scores, index) in forms.items():
            assert naive.same_bits(features, expected[0]), (form, definition)
            assert naive.same_bits(scores, expected[1]), (form, definition)
            assert (-1 if index is None else index) == label, (form, definition)


@pytest.mark.parametrize("first", range(0, COUNT, BATCH))
def test_random_models_agree_in_every_form(first, tmp_path):
    cases = [random_case(seed) for seed in range(first, min(first + BATCH, COUNT))]
    c_models = load_c([definition for definition, _ in cases], tmp_path)
    for (definition, collection), c_model in zip(cases, c_models, strict=True):
        assert_all_agree(definition, c_model, collection)


@pytest.mark.parametrize("seed", range(COUNT // 20))
def test_random_models_agree_in_numba(seed):
    definition, collection = random_case(seed)
    classify, output = class_function(definition), output_function(definition)
    for series in collection:
        assert classify(series) == naive.classify(definition, series)
        assert naive.same_bits(output(series), naive.outputs(definition, series)[0][0])


@pytest.mark.parametrize("compiler", ["gcc", "clang"])
def test_c_agrees_where_the_compiler_would_fuse_multiply_and_add(compiler, tmp_path):
    native = ["-march=native"] if platform.machine() == "x86_64" else []
    fusible = X * X.delay(1) + 0.3 * Signal(reference("y", 1)) - distance(X, [-1, 1, 1, -1])
    definition = one_equation(fusible, "deviation")
    (c_model,) = load_c([definition], tmp_path, [*STRICT, "-std=gnu11", "-O3", *native], compiler)
    assert_all_agree(definition, c_model, list(np.random.default_rng(0).normal(size=(12, 1, 9))))


def test_skipping_work_outside_windows_changes_nothing(tmp_path):
    a, b, c = (Signal(reference(name)) for name in "abc")
    equations = (
        Equation("a", (X + 0.5 * b.delay(2)).expr),
        Equation("b", (X.delay(1) - 0.5 * a).expr, start=2),
        Equation("c", (moving_mean(X * X, 6) + (X + 1).delay(4)).expr, start=9),
        Equation("d", (distance(c, [1, 2], 3, False) * distance(X + 1, [1], 1, False)).expr),
        Equation("late", X.expr, start=30),
        Equation("unused", (X * X).expr),
    )
    windows = [("a", 9, 12), ("c", 20, 22), ("d", 14, 19), ("d", 17, 25), ("late", 3, 6)]
    features = [Feature(name, "mean", start, stop) for name, start, stop in windows]
    whole = Definition((Channel("x"),), equations, tuple(features), Sign())
    definitions = [whole, *(replace(whole, features=(feature,)) for feature in features)]
    rng = np.random.default_rng(0)
    for definition, c_model in zip(definitions, load_c(definitions, tmp_path), strict=True):
        assert_all_agree(definition, c_model, [rng.normal(size=(1, n)) for n in (10, 18, 35)])


def test_extreme_units_and_offsets_survive(tmp_path):
    channels = [Channel("x", 1e9, -3), Channel("x", -2.5), Channel("x", 0, 64)]
    channels += [Channel("x", 0, exponent) for exponent in (-64, 900, -900)]
    definitions = [replace(one_equation(X, "mean"), channels=(c,)) for c in channels]
    noise = np.random.default_rng(0).normal(size=(1, 20))
    for c, d, c_model in zip(channels, definitions, load_c(definitions, tmp_path), strict=True):
        assert_all_agree(d, c_model, [c.offset + noise * 2.0**c.exponent])


def test_sums_carry_alike_and_do_not_drift_over_a_million_samples(tmp_path):
    features = tuple(Feature("y", pool, start=5, threshold=1) for pool in POOLS)
    definition = replace(one_equation(moving_mean(X, 3)), features=features)
    series = 1 + np.random.default_rng(0).normal(size=(1, 1_000_000)) / 4
    (c_model,) = load_c([definition], tmp_path)
    assert_all_agree(definition, c_model, [series[:, :2100]])
    pooled = c_model.outputs(series)[0]
    assert naive.same_bits(pooled, Model(definition).transform([series])[0])
    assert pooled[list(POOLS).index("mean")] == pytest.approx(series.mean(), rel=2e-6)
