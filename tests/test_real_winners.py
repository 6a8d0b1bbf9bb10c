"""Winners on real data give the same answers in every form."""

import os

import numpy as np
import pytest

import evots
from tests import exported, naive, sympy_float64

pytestmark = pytest.mark.skipif(not os.environ.get("EVOTS_DATA"), reason="needs EVOTS_DATA")

DATASETS = (
    "GunPoint", "ECG200", "ECGFiveDays", "Coffee", "ItalyPowerDemand", "CBF", "MoteStrain",
    "TwoLeadECG", "BasicMotions", "RacketSports",
)  # fmt: skip
CLASSIFIERS = {
    "serial": lambda: evots.SerialGPClassifier(population_size=300, generations=15),
    "equations": lambda: evots.EquationClassifier(5, population_size=48, generations=6),
    "shapelets": lambda: evots.FastShapeletClassifier(max_length=40),
}


@pytest.mark.parametrize("method", CLASSIFIERS)
@pytest.mark.parametrize("name", DATASETS)
def test_every_form_agrees(name, method, tmp_path):
    train, test = evots.load_dataset(name)
    model = CLASSIFIERS[method]().set_params(random_state=0).fit(train.X, train.y).model_
    X = test.X[:: -(-len(test) // 12)]
    scores, indices = model.scores(X), model.predict_index(X)

    model.save(tmp_path / "m.json")
    assert naive.same_bits(evots.load_model(tmp_path / "m.json").scores(X), scores)
    python, function = exported.load_python(model.definition), model.compile()
    (c,) = exported.load_c([model.definition], tmp_path)
    for series, expected, index in zip(X, scores, indices, strict=True):
        stream = model.stream()
        for chunk in np.array_split(series, 7, axis=-1):
            stream.push(chunk)
        _, c_scores, c_index = c.outputs(series)
        for form in (stream.scores(), python.scores(series), c_scores):
            assert naive.same_bits(form, expected)
        assert c_index == function(series) == index
        assert python.classify(series) == stream.predict() == model.classes_[index]

    all_series = train.X.reshape(len(train), len(model.channel_names), -1)
    in_sympy = sympy_float64.classify(model.to_sympy(), model.channel_names, all_series)
    assert np.mean(in_sympy == model.predict_index(train.X)) >= 0.99
