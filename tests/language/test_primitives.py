import math
import pickle
import subprocess
import sys

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from evots.language import Integer, Real, Signal, load_pack, moving_mean, primitive, recurrence
from evots.language.expression import channel

X = Signal(channel(0))


@pytest.mark.parametrize(
    ("body", "kind", "advice"),
    [
        (lambda a: a if a > 0 else 0, TypeError, r"select\(a > b, x, y\)"),
        (lambda a: max(a, 0), TypeError, "minimum and maximum"),
        (lambda a: 0 < a < 1, TypeError, "write & and |"),
        (lambda a: math.sin(a), TypeError, "sin, cos and tanh from evots.language"),
        (lambda a: np.arctan(a), TypeError, "numpy.arctan cannot take a signal"),
        (lambda a: np.mean(a), TypeError, "numpy.mean cannot take a signal"),
        (lambda a: a**1.5, TypeError, r"exp\(power \* log\(a\)\)"),
        (lambda a: 2**a, TypeError, r"exp\(power \* log\(a\)\)"),
        (lambda a: a[-1], TypeError, r"a\.delay\(1\)"),
        (lambda a: None, TypeError, "signal or a number, not NoneType"),
        (lambda a: recurrence(lambda s: s + a), ValueError, r"delay\(1\)"),
        (lambda a: recurrence(lambda s: moving_mean(s, 3) + a), ValueError, r"delay\(1\)"),
        (lambda a: a.delay(-1), ValueError, "whole number from 0"),
        (lambda a: a.delay(1.5), ValueError, "whole number from 0"),
        (lambda a: a * 1e40, ValueError, "does not fit a float32"),
        (lambda a: a + math.nan, ValueError, "does not fit a float32"),
    ],
)
def test_a_mistake_is_refused_at_definition_with_what_to_write(body, kind, advice):
    def mine(a):
        return body(a)

    with pytest.raises(kind, match=f"Primitive mine cannot be used: .*{advice}"):
        primitive(mine)


def test_a_primitive_needs_a_name_and_named_arguments():
    def total(*signals):
        return sum(signals)

    with pytest.raises(TypeError, match="name each argument"):
        primitive(total)
    with pytest.raises(ValueError, match="define it with def"):
        primitive(lambda a: a)


def test_parameters_are_told_from_signals_and_plain_defaults():
    @primitive
    def mix(a, b, lag=Integer(1, 9), weight=Real(0, 1), gain=2):
        return gain * (a.delay(lag) + weight * b)

    assert (mix.arity, mix.parameters) == (2, {"lag": Integer(1, 9), "weight": Real(0, 1)})
    assert mix(X, X, 4, weight=0.25).expr is (2 * (X.delay(4) + 0.25 * X)).expr
    assert mix(X, X).expr is mix(X, X, lag=3, weight=0.5).expr


def test_both_ends_of_a_range_are_checked():
    def smooth(a, width=Integer(0, 5)):
        return moving_mean(a, width)

    with pytest.raises(ValueError, match="width must be a whole number from 1"):
        primitive(smooth)


@pytest.mark.parametrize(("kind", "ends"), [(Integer, (3, 2)), (Integer, (1, 2.5)), (Real, (1, 1))])
def test_a_bad_range_is_refused(kind, ends):
    with pytest.raises(ValueError, match=kind.__name__):
        kind(*ends)


@settings(derandomize=True, deadline=None, max_examples=40)
@given(st.integers(-20, 20), st.integers(0, 30))
def test_an_integer_parameter_reaches_its_whole_range_in_order(low, extent):
    values = [Integer(low, low + extent).at(share / 500) for share in range(501)]
    assert values == sorted(values)
    assert set(values) == set(range(low, low + extent + 1))


@settings(derandomize=True, deadline=None)
@given(st.floats(-1e3, 1e3), st.floats(1e-6, 1e6), st.floats(0, 1))
def test_a_real_parameter_stays_in_range_and_near_its_share(low, extent, share):
    value = Real(low, low + extent).at(share)
    assert low <= value <= low + extent
    assert value == pytest.approx(low + share * extent, abs=extent / 50)


def test_a_primitive_from_main_unpickles_in_a_process_that_never_saw_it():
    script = """
import pickle, sys
from evots.language import Integer, primitive
GAIN = 3

@primitive
def softsign(a):
    return a / (1 + abs(a))

@primitive
def echo(a, lag=Integer(1, 5)):
    return GAIN * softsign(a.delay(lag))

sys.stdout.buffer.write(pickle.dumps(echo))
"""
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, check=True)
    echo = pickle.loads(done.stdout)
    assert (echo.name, echo.parameters) == ("echo", {"lag": Integer(1, 5)})
    assert echo(X, 2).expr is (3 * (X.delay(2) / (1 + abs(X.delay(2))))).expr


def test_a_pack_gives_only_its_own_primitives(tmp_path):
    pack = tmp_path / "pack.py"
    with pytest.raises(FileNotFoundError, match="no primitive pack"):
        load_pack(pack)
    imports = "from evots.language import primitive\nfrom evots.language.standard import add\n"
    pack.write_text(imports)
    with pytest.raises(ValueError, match="defines no primitive"):
        load_pack(pack)
    pack.write_text(imports + "@primitive\ndef twice(a):\n    return add(a, a)\n")
    assert [item.name for item in load_pack(pack)] == ["twice"]


def test_a_parameter_that_is_missing_its_range_or_fails_in_it_is_named():
    def late(a, lag):
        return a.delay(lag)

    def share(a, width=Integer(0, 9)):
        return a * (1 / width)

    with pytest.raises(TypeError, match=r"lag=Integer\(1, 9\)"):
        primitive(late)
    with pytest.raises(ValueError, match="share cannot be used with width=0: division by zero"):
        primitive(share)
