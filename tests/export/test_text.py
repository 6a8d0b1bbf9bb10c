from dataclasses import replace

import numpy as np
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from evots.export.prose.text import summary_lines, to_text
from evots.language.definition import Channel
from evots.language.expression import constant
from evots.language.guard import Guard
from evots.language.notation.parse import parse_equations
from evots.language.notation.writing import LARGEST, number
from evots.language.pools import Feature, Pair
from evots.language.readouts import Leaf, Linear, Tree
from evots.model.typed import typed_model
from tests import example_models as examples
from tests.example_models import typed
from tests.random_models import random_definition


def section(text, title):
    found = [block for block in text.split("\n\n") if block.startswith(title)]
    return found[0].partition("\n")[2] if found else ""


def test_a_serial_model_reads_like_the_paper():
    model = typed("y[n] = y[n-1] + x[n]*x[n-3] for n >= 3", ["x", "spare"], ("low", "high"))
    model = replace(model, channels=(Channel("x", -0.1, 3), Channel("spare")))
    assert to_text(model).startswith(
        "Equations\n  y[n] = y[n-1] + x[n]*x[n-3]  for n >= 3\n\n"
        'Decision\n  class "high" if the last value of y[n] is above 0, otherwise class "low"\n\n'
        "Inputs\n  x: lags 0, 3; scaled as (sample + 0.1) / 8\n  spare: not used\n\n"
    )
    for rule in ("0 before sample 0", "0 until the sample at which it starts", "A gap"):
        assert rule in to_text(model)
    assert "Scaling is in float64" in to_text(model)
    assert "float64" not in to_text(replace(model, channels=(Channel("x"), Channel("z", -0.1, 3))))


@pytest.mark.parametrize(
    "written",
    [
        "x[n] + (x[n-1] + x[n-2])",
        "x[n] - x[n-1] - x[n-2]",
        "x[n]*(x[n-1]/x[n-2])",
        "-x[n]*n - (-2)",
        "-(x[n]*n) + (-(2))",
        "(-x[n])^2 - (x[n]^2)^2*(-0.1)^2",
        "-x[n]^2*1e-7",
    ],
)
def test_parentheses_are_those_that_the_order_needs(written):
    assert f"y[n] = {written}\n" in to_text(typed(written))


@settings(derandomize=True, max_examples=300)
@given(st.floats(width=32, allow_nan=False, allow_infinity=False))
@example(LARGEST)
@example(float(np.float32(7.038531e-26)))
def test_constants_read_back_exactly(value):
    assert parse_equations(number(value), [])[0].expr is constant(value)


def test_constants_have_the_fewest_digits():
    values = [0.1, 3, 1e-7, 1 / 3, 1e20, -2.5]
    assert list(map(number, values)) == ["0.1", "3", "1e-7", "0.33333334", "1e20", "-2.5"]


def test_only_what_is_used_is_defined():
    plain, divided = (section(to_text(typed(t)), "Definitions") for t in ("x[n]", "1/x[n]"))
    assert set(divided.splitlines()) - set(plain.splitlines()) == {"  a/b is 0 where b is 0."}
    assert not any(word in plain for word in ("if(", "sqrt", "distance", "mean", "starts"))


def test_printed_equations_paste_back():
    rng = np.random.default_rng(0)
    models = [random_definition(rng, exact=False) for _ in range(200)]
    models += [examples.odd(rng), examples.serial(examples.serial_tree(rng, 500), 9)]
    models += [examples.nested_softsigns(60), examples.long_chain(400)]
    for model in models:
        text = to_text(model)
        pasted = section(text, "Equations") + "\n" + section(text, "Shapelets")
        assert len(text) < 20_000
        assert set(parse_equations(pasted, [c.name for c in model.channels])) == set(
            model.equations
        )


def test_a_pasted_model_keeps_its_rate():
    model = typed("lowpass(x[n], 0.05)")
    pasted = typed_model(section(to_text(replace(model, rate=360)), "Equations"))
    assert (pasted.definition.equations, pasted.rate) == (model.equations, 360)


def test_a_linear_model_has_equations_readings_and_one_table():
    model = typed("y1[n] = moving_mean(x[n], 12); y2[m] = frame_mean(x[n], 5)", labels=(3, 7, 42))
    features = (
        Feature("y1", "share_above", 11, threshold=0.06, fallback=0.5),
        Pair("sub", Feature("y2", "max", 4, 12, fallback=2), Feature("y2", "log_energy", floor=1)),
    )
    weights = ((1.23456, 0.1), (0.0, -2.0), (-1.0, 1.0))
    readout = Linear((0.5, 1), (3, 4), weights, (7, 8, 9), labels=(3, 7, 42))
    channel = Channel("x", 4, 0, "A", Guard(seen=(3.5, 4.25)))
    text = to_text(
        replace(model, channels=(channel,), features=features, readout=readout, rate=100)
    )

    def lines(title):
        return [" ".join(line.split()) for line in section(text, title).splitlines()]

    assert lines("Equations") == [
        "y1[n] = moving_mean(x[n], 120 ms)",
        "y2[m] = frame_mean(x[n], 50 ms)",
        "rate = 100 Hz",
    ]
    assert lines("Features")[0] == (
        "f1 share of time that the 120 ms mean of x is above 4.06 A high: 3; low: 42"
    )
    assert lines("Inputs") == [
        "sampled at 100 Hz",
        "x: from 3.5 to 4.25 A in training; scaled as sample - 4",
    ]
    assert lines("Weights")[:4] == [
        "feature is the centre gain 3 7 42 fallback floor",
        "f1 share above 0.06 of y1[n] over n = 11..end 0.5 3 1.23456 0 -1",
        "f2 (max of y2[m] over m = 4..11) - (log energy of y2[m]) 1 4 0.1 -2 1 2, 0 1",
        "bias 7 8 9",
    ]


@pytest.mark.parametrize("count", [16, 40, 300])
def test_a_model_fits_a_page_above_its_table_and_every_feature_is_read_out(count):
    model = examples.pooled(np.random.default_rng(0), count)
    features = tuple(replace(f, signal=f"y{i % 16 + 1}") for i, f in enumerate(model.features))
    model = replace(model, equations=model.equations[:16], features=features)
    text = to_text(model)
    assert text.partition("\nWeights\n")[0].count("\n") <= 60
    assert text.count("high: ") == count


def test_a_word_brings_the_words_that_define_it():
    definitions = section(to_text(typed("envelope(x[n], 0.1)")), "Definitions")
    assert "envelope(a, f) is lowpass(|a|, f)" in definitions
    assert "lowpass(a, f) is s[n] = " in definitions
    assert "bandpass" not in definitions


def test_inputs_reach_through_calls_helpers_and_frames():
    model = typed("p[m] = frame_mean(change(x[n], 2), 10); y[m] = p[m-3]")
    assert "x: lags 0, 2 (back to 41 through" in to_text(model)
    assert "x: lags 0, 2 (back to 410 ms)" in to_text(replace(model, rate=100))


def test_a_tree_prints_as_rules():
    model = examples.shapelet_tree(np.random.default_rng(0), depth=1)
    assert to_text(model).startswith(
        'Decision\n  if f1 <= 0.75:\n    class "b" (100% of the training series here)\n'
        '  else:\n    class "a" (100% of the training series here)\n\n'
        "Features\n  f1 is the min of d1[n] over n = 11..end  # distance at the closest match"
    )
    stump = replace(
        model, equations=(), features=(), readout=Tree(Leaf((0.25, 0.75)), labels=("a", "b"))
    )
    assert summary_lines(stump, 40)[1] == '  class "b" (75% of the training series here)'


def test_odd_names_stay_text():
    text = to_text(examples.odd(np.random.default_rng(0)))
    assert all(name in text for name in ('*/ "a"', "01A", "temp %", "Fp1-F7", "温度", "żółć"))
    assert r'"two\nlines"' in text
    assert text.replace("\n", "").isprintable()


def test_a_summary_keeps_its_limit_and_says_what_it_left_out():
    rng = np.random.default_rng(0)
    many = examples.pooled(rng, names=[f"c{index}" for index in range(30)])
    for model in (
        many,
        examples.shapelet_tree(rng, 30),
        *(random_definition(rng) for _ in range(8)),
    ):
        for limit in (0, 1, 2, 5, 9, 12, 20, 40):
            lines = summary_lines(model, limit)
            assert len(lines) <= limit
            assert not any("\n" in line for line in lines)
    lines = summary_lines(many, 40)
    shown = sum("high: " in line for line in lines)
    assert shown >= 16
    assert sum("[n] = " in line for line in lines) == shown
    assert f"  ... and {64 - shown} more features, with {64 - shown} more equations" in lines
    assert not any(" more " in line for line in summary_lines(many, 200))
