"""Users' text stays text in the C and Python exports, and constants keep their bits."""

from dataclasses import replace

import numpy as np
from hypothesis import example, given, settings
from hypothesis import strategies as st

from evots.export.code.writer import float32_text
from evots.language import Signal
from evots.language.definition import Channel, Definition
from evots.language.expression import channel, reference
from evots.language.functions import Equation
from evots.language.pools import Feature
from evots.language.readouts import Leaf, Tree
from tests import naive
from tests.exported import load_c, load_python, one_equation

X = Signal(channel(0))
TEXTS = ("gamma", "lambda", "E", "Fp1-F7", "temp %", '*/ "a"', "01A", "??/", "a??)", "\\", "é1")
TEXTS += ("two\nlines\r", "温度 °C 🙂", "$name ${labels} {0}", "'''\"\"\"", "\x011", "")


def named(channel_names, labels):
    shares = (0.0,) * (len(labels) - 1) + (1.0,)
    channels = tuple(Channel(name) for name in channel_names)
    return replace(one_equation(X), channels=channels, readout=Tree(Leaf(shares), labels=labels))


def test_labels_and_channel_names_come_through_c(tmp_path):
    texts, numbers = load_c([named(TEXTS, TEXTS), named("x", (3, 7, 42))], tmp_path)
    assert texts.labels == texts.channel_names == list(TEXTS)
    assert numbers.labels[numbers.outputs([0])[2]] == "42"


@settings(derandomize=True, deadline=None, max_examples=25)
@given(st.lists(st.text(), min_size=2, max_size=4, unique=True))
@example(list(TEXTS))
def test_labels_and_channel_names_come_through_python(texts):
    module = load_python(named(texts, tuple(texts)))
    assert module.CHANNELS == module.LABELS == texts
    assert module.classify(np.ones((len(texts), 2))) == texts[-1]


def test_python_labels_keep_their_type():
    for labels in [(3, 7, 42), (False, True), (0.5, 2.0), ("1", "01")]:
        label = load_python(named("x", labels)).classify([1])
        assert (label, type(label)) == (labels[-1], type(labels[-1]))


def test_equations_may_be_named_like_words_of_the_target(tmp_path):
    names = [
        "int",
        "lambda",
        "NAN",
        "n",
        "x",
        "x1",
        "v1",
        "past",
        "F",
        "y1",
        "y1_1",
        "sqrt",
        "größe",
    ]
    equations, previous = [], X
    for name in names:
        equations.append(Equation(name, (previous.delay(1) + abs(previous) ** 0.5).expr))
        previous = Signal(reference(name))
    features = tuple(Feature(name, "mean") for name in names)
    definition = Definition((Channel("x"),), tuple(equations), features, Tree(Leaf((1, 0))))
    series = np.arange(20.0)[None]
    expected = naive.outputs(definition, series)[0]
    assert naive.same_bits(load_python(definition).features(series), expected)
    assert naive.same_bits(load_c([definition], tmp_path)[0].outputs(series)[0], expected)


@settings(derandomize=True)
@given(st.floats(width=32, allow_nan=False, allow_infinity=False))
@example(7.038530691851209e-26)  # its shortest decimal is rounded wrongly through a double
def test_constants_round_trip(value):
    assert naive.same_bits(float(float32_text(value)), value)
