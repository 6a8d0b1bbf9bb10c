from dataclasses import replace

import numpy as np
import pytest

from evots.export.prose.readings import readings
from evots.export.prose.signals import Signals
from evots.language.definition import Channel
from evots.language.expression import Expr, channel
from evots.language.functions import Equation
from evots.language.operations import OPERATIONS, SPAN, STEP, TAPS
from evots.language.pools import POOLS, Feature, Pair
from evots.language.readouts import Linear, Vote
from evots.language.standard import VOCABULARY
from tests import example_models as examples
from tests import naive
from tests.example_models import typed
from tests.random_models import random_call, random_definition

CHANNELS = (
    Channel("x", unit="g"),
    Channel("load", 4, -3, "A"),
    Channel("counts", 0, 3),
    Channel("speed", unit="m/s"),
)


def reading(text, feature, rate=100):
    model = typed(text, [c.name for c in CHANNELS])
    return readings(replace(model, channels=CHANNELS, features=(feature,), rate=rate))[0]


def above(threshold):
    return Feature("y", "share_above", threshold=threshold)


@pytest.mark.parametrize(
    ("text", "threshold", "words"),
    [
        ("moving_mean(load[n], 12)", 0.48, "the 120 ms mean of load is above 4.06 A"),
        ("counts[n]", 5, "counts is above 40"),
        ("change(load[n], 3)", 2, "the 30 ms change in load is above 0.25 A"),
        ("load[n] - load[n-3]", 2, "the 30 ms change in load is above 0.25 A"),
        ("-load[n]", 8, "the negative of load is above -3 A"),
        ("max(load[n], 2)", 4, "the higher of load and 4.25 A is above 4.5 A"),
        ("load[n] + 2", 4, "(load plus 0.25 A) is above 4.5 A"),
        ("abs(load[n])", 4, "the absolute value of (load less 4 A) is above 0.5 A"),
        ("speed[n]^2*x[n]", 2, "((the square of speed) times x) is above 2 g*(m/s)^2"),
        ("x[n] + counts[n]", 2, "(x plus (counts divided by 8)) is above 2"),
        ("tanh(counts[n])", 0.5, "the tanh of (counts divided by 8) is above 0.5"),
        ("log(counts[n])", 0, "the log of counts is above 2.0794"),
        ("f(a, k=2) = 2*a[n]; f(counts[n], k=2)", 1, "f (k 2) of counts is above 8"),
        ("y[n] = y[n-1]*x[n] + speed[n]", 1, "y (from x and speed) is above 1"),
        (
            "change(change(change(change(change(counts[n], 1), 1), 1), 1), 1)",
            5,
            "8*y (from counts) is above 40",
        ),
    ],
)
def test_a_threshold_is_in_the_users_units(text, threshold, words):
    assert reading(text, above(threshold)).words == f"share of time that {words}"


@pytest.mark.parametrize(
    ("text", "feature", "timed", "counted"),
    [
        (
            "bandpass(x[n], 0.224, 0.03)", Feature("y", "log_energy"),
            "log energy of x in a band at 22.4 Hz, 3 Hz wide",
            "log energy of x in a band at 0.224 cycles/sample, 0.03 cycles/sample wide",
        ),
        (
            "distance(x[n], [1, 0, -1], 5)", Feature("y", "min", 30, 60),
            "closest match of x to shape S1 (110 ms long), between 200 ms and 600 ms",
            "closest match of x to shape S1 (11 samples long), over samples 20 to 59",
        ),
        (
            "x[n-10]", Feature("y", "max", 10, 60),
            "highest value of x, in the first 500 ms", "of x, in the first 50 samples",
        ),
        (
            "x[n-10]", Feature("y", "max", 30),
            "of x, from 200 ms up to 100 ms before the end",
            "of x, from sample 20 up to 10 samples before the end",
        ),
        (
            "x[n-9]*speed[n-2]", Feature("y", "mean", 9, 12),
            "mean of ((x 70 ms earlier) times speed), in the first 100 ms",
            "mean of ((x 7 samples earlier) times speed), in the first 10 samples",
        ),
        (
            "change(frame_mean(x[n], 10), 2)", Feature("y", "min", 5),
            "the 200 ms change in the 100 ms frame means of x, from 300 ms on",
            "the 20-sample change in the 10-sample frame means of x, from sample 30 on",
        ),
        (
            "p[m] = band_power(x[n], 0.1, 0.05, 10); q[m] = frame_mean(speed[n], 5)",
            Pair("div", Feature("p", "mean", 2, 6), Feature("q", "max", 4, 12)),
            "(mean power of x in a band at 10 Hz, 5 Hz wide) divided by (highest value of the "
            "50 ms frame means of speed), both between 200 ms and 600 ms",
            "both over samples 20 to 59",
        ),
        (
            "x[n]", Pair("sub", Feature("y", "mean", 50), Feature("y", "mean", 0, 50)),
            "(mean of x, from 500 ms on) less (mean of x, in the first 500 ms)", "50 samples)",
        ),
    ],
)  # fmt: skip
def test_times_are_those_of_the_samples_read(text, feature, timed, counted):
    assert reading(text, feature).words.endswith(timed)
    assert reading(text, feature, None).words.endswith(counted)


def everything(rng):
    """Each operation and each word, of one channel."""
    x, values = channel(0), {SPAN: 3, TAPS: examples.shapelet(rng, 4), STEP: 2}
    for op, record in OPERATIONS.items():
        if record.build:
            yield record.build(x, *map(values.get, record.parameters))
        else:
            yield Expr(op, tuple(channel(0, lag) for lag in range(record.arity)))
    yield from (random_call(rng, item, lambda: x) for item in VOCABULARY.values())


@pytest.mark.parametrize("scaling", [(0, 3), (5, 0), (5, -2)])
def test_each_record_tells_the_truth_about_unit_and_level(scaling):
    """Where a reading spells out no scaling, it names what the raw samples would give."""
    rng = np.random.default_rng(0)
    series, plain, checked = 5 + rng.normal(size=(1, 700)), (Channel("x"),), 0
    cases = [(expr, "last") for expr in everything(rng)] + [(channel(0), pool) for pool in POOLS]
    for expr, pool in cases:
        raw = replace(
            typed("x[n]"), equations=(Equation("y", expr),), features=(Feature("y", pool),)
        )
        scaled = replace(raw, channels=(Channel("x", *scaling),))
        phrase = readings(scaled)[0].phrase
        is_same = phrase.words == readings(replace(raw, channels=plain))[0].words
        if is_same and Signals(raw).parts[expr].words and "raw" not in phrase.words:
            expected, found = (naive.outputs(m, series)[0][0] for m in (raw, scaled))
            assert found * phrase.scale + phrase.offset == pytest.approx(expected, 1e-3, 0.01), expr
            checked += 1
    assert checked >= 15


def test_a_value_is_given_in_the_users_units():
    assert reading("lowpass(load[n], 0.1)", Feature("y", "max")).amount(2) == "4.25 A"
    assert reading("lowpass(load[n], 0.1)", Feature("y", "deviation")).amount(2) == "0.25 A"


def test_the_classes_that_a_feature_speaks_for():
    model = replace(typed("x[n]"), features=(Feature("y"),) * 3)
    weights = ((3, 1, 1), (2.8, 1, 1), (1, 1, -2), (0, 1, 0))
    readout = Linear((0,) * 3, (1, 1, -1), weights, (0,) * 4, labels=tuple("abcd"))
    assert [r.speaks_for for r in readings(replace(model, readout=readout))] == [
        'high: "a", "b"; low: "d"',
        "",
        'high: "c"; low: "a", "b"',
    ]
    two = Linear((0,) * 3, (1,) * 3, ((1, -1, 0),), (0,))
    assert [(r.high, r.low) for r in readings(replace(model, readout=two))[:2]] == [
        ((1,), (0,)),
        ((0,), (1,)),
    ]
    vote = Vote((0.9,) * 3, (0.1,) * 3, labels=tuple("abc"))
    assert readings(replace(model, readout=vote))[2].speaks_for == 'high: "c"'
    tree = examples.shapelet_tree(np.random.default_rng(0), depth=1)
    assert readings(tree)[0].speaks_for == 'high: "a"; low: "b"'


def test_every_feature_gets_one_short_line():
    rng = np.random.default_rng(0)
    huge = (Channel("x", 1e300, 1074, "a\nb"),)
    models = [random_definition(rng, exact=False) for _ in range(100)]
    models += [examples.nested_softsigns(60), replace(typed("x[n]^4"), channels=huge)]
    for model in models:
        for found in readings(model):
            assert 0 < len(found.words) < 400
            assert (found.words + found.amount(1)).isprintable()
