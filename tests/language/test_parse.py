import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from evots.language import Signal, distance, moving_mean, select, time
from evots.language.expression import channel, reference
from evots.language.functions import Equation
from evots.language.notation.parse import parse_equations

NAMES = ["x", "Fp1-F7", "temp %", "gamma"]
x, y = Signal(channel(0)), Signal(reference("y"))


@pytest.mark.parametrize(
    ("text", "signal"),
    [
        ("y[n] = y[n-1] + x[n]*x[n-3]", y.delay(1) + x * x.delay(3)),
        ("y[ n - 1 ]+x[n]  # a sum", y.delay(1) + x),
        ("y = y[n-1] + x[n]", y.delay(1) + x),
        ('"Fp1-F7"[n-2]/gamma[n]', Signal(channel(1, 2)) / Signal(channel(3))),
        ("-x[n]**2 - n*-.5e1", -(x * x) - time * -5),
        ("x[n]^3 \u2212 n\u00b7x[n]^-1", x * x * x - time * (1 / x)),
        ("if(x[n] > 1, n, 2)", select(x > 1, time, 2)),
        ("if4(x[n], 1, n, 2) + (x[n] >= 0)", select(x <= 1, time, 2) + (x >= 0)),
        ("\ufeff\r\nx[n] +\r\n n\r\n # aside\r\n - (1\r\n)\r\n", x + time - 1),
        ("rate = 0.9; y[n] = rate*y[n-1] + part\npart = rate*x[n]", 0.9 * y.delay(1) + 0.9 * x),
        ("delay(moving_mean(x[n], 4), 2)", moving_mean(x, 4).delay(2)),
        ("distance(x[n], [10, 30], 2)", distance(x, [-1, 1], 2)),
        ("distance(x[n], [5, 5])", distance(x, [0, 0])),
        ("raw_distance(x[n], S)\nS = [10,\n 30]", distance(x, [10, 30], normalised=False)),
    ],
)
def test_what_users_type(text, signal):
    assert parse_equations(text, NAMES) == [Equation("y", signal.expr)]


def test_equations_come_in_running_order_with_their_starts():
    equations = parse_equations("y[n] = s[n]\n  for n >= 9\ns[n] = x[n] + y[n-1]", NAMES)
    assert [(e.name, e.start) for e in equations] == [("s", 0), ("y", 9)]


def test_a_channel_may_share_a_name():
    assert parse_equations('y[n] = y[n-1] + "y"[n]', ["y"])[0].expr is (y.delay(1) + x).expr
    assert parse_equations("y[n-1]", ["y"]) == [Equation("y_", channel(0, 1))]
    assert parse_equations('n[n] + n + "n (2)"[n]', ["n", "n"])[0].expr is (
        (x + time + Signal(channel(1))).expr
    )


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "no equation"),
        ("x[n] +\n  gama[n]", r"Line 2, column 3: .* Did you mean gamma\[n\]"),
        ("Fp1-F7[n]", r'in quotes: "Fp1-F7"\[n\]'),
        ('"temp%"[n]', r'Did you mean "temp %"\[n\]'),
        ('"temp %[n]', "close this name"),
        ("sqr(x[n])", r"Did you mean sqrt\(a\)"),
        ("x", r"write x\[n\]"),
        ("x(n-1)", "square brackets"),
        ("x[3]", "back from n"),
        ("x[n+1]", "future"),
        ("x[n-9999999]", "whole number up to"),
        ("delay(x[n-1000000], 1000000)", "column 1: a lag"),
        ("2x[n]", "column 2: expected an operator"),
        ("(x[n]", "never closed"),
        ("x[n])", "closes nothing"),
        ("min(x[n])", r"min\(a, b\)"),
        ("1e39", "float32"),
        ("x[n]^0.5", "whole number"),
        ("0 < x[n] < 1", "do not chain"),
        ("y[n] = y[n] + 1", "depends on itself"),
        ("x[n] = x[n]", r'For the channel, write "x"\[n\]'),
        ("a = b; b = a; y[n] = a", "defined by itself"),
        ("y[n] = 1\ny[n] = 2", "Line 2.*rename"),
        ("x[n]\nx[n-1]", "only one"),
        ("é[n] = 1", "letters A to Z"),
        ("distance(x[n], [1e39, 1])", "expected a shapelet"),
        ("S = [1, 2]; S + 1", "is a shapelet"),
        ("__import__('os').getcwd()", "no function"),
    ],
)
def test_errors_point_at_the_cause(text, message):
    with pytest.raises(ValueError, match=message) as error:
        parse_equations(text, NAMES)
    assert "\n" not in str(error.value)


def test_size_and_depth_are_bounded():
    for text, message in [
        ("(" * 5000 + "1" + ")" * 5000, "nested"),
        ("-" * 5000 + "n", "nested"),
        ("n" + "+n" * 20_000, "deep"),
        ("n+" * 600_000, "too long"),
        ('"' + '\\"' * 200_000, "close this name"),
    ]:
        with pytest.raises(ValueError, match=message):
            parse_equations(text, NAMES)
    assert parse_equations("abs(1<1+1*" * 99 + "n" + ")" * 99, NAMES)[0].expr.op == "abs"


PIECES = 'x y n S for if abs delay distance [ ] [n] [n-1] [1,2] ( ) , + - * / ^ <= >= = ; " # 1 .5'


@settings(derandomize=True, max_examples=500, deadline=None)
@given(st.lists(st.sampled_from([*PIECES.split(), "\n", " "]) | st.characters(), max_size=14))
def test_any_text_parses_or_gets_one_line_of_advice(pieces):
    try:
        assert parse_equations("".join(pieces), NAMES)
    except ValueError as error:
        assert str(error).isprintable()
