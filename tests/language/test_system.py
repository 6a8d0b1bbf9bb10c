import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from evots.language import Signal, distance, moving_mean, recurrence
from evots.language.expression import channel, reference, walk
from evots.language.functions import Equation
from evots.language.system import core_form, history, in_running_order, needed_for
from tests import naive

X = Signal(channel(0))
SAMPLES = np.random.default_rng(0).integers(-9, 10, size=60).astype(np.float32)


def values_of(signal, start=0):
    return naive.run([Equation("y", signal.expr, start)], SAMPLES[None])["y"]


def shifted(values, lag):
    return np.concatenate([np.zeros(lag), values])[: len(values)]


@settings(derandomize=True, deadline=None, max_examples=40)
@given(st.integers(1, 70), st.integers(0, 9), st.integers(0, 9))
def test_core_form_keeps_the_meaning_of_delay_and_mean(width, inner, outer):
    # Adding 1 tells a delayed signal, which begins with zeros, from one of delayed inputs.
    signal = (moving_mean((X + 1).delay(inner) + 1, width) + 1).delay(outer)
    source = shifted(SAMPLES + 1, inner) + 1
    means = np.array([source[max(n - width + 1, 0) : n + 1].sum() / width for n in range(60)])
    np.testing.assert_allclose(values_of(signal), shifted(means + 1, outer), atol=1e-5)
    core = core_form([Equation("y", signal.expr)])
    assert not {"delay", "mean", "loop"} & {e.op for e in walk(eq.expr for eq in core)}


def test_a_start_zeroes_the_output_but_not_what_it_remembers():
    expected = shifted(SAMPLES + 1, 2) * (np.arange(60) >= 5)
    assert np.array_equal(values_of((X + 1).delay(2), start=5), expected)


def test_recurrences_nest_and_each_has_its_own_past():
    def total(a):
        return recurrence(lambda s: s.delay(1) + a)

    assert np.array_equal(values_of(total(total(X))), SAMPLES.cumsum().cumsum())


def test_a_recurrence_may_delay_an_expression_of_itself():
    signal = recurrence(lambda s: (s + X).delay(1))
    assert np.array_equal(values_of(signal), shifted(SAMPLES.cumsum(), 1))


def test_history_reaches_the_oldest_tap():
    signal = distance(X.delay(2), [1, 2, 3], dilation=4, normalised=False) + (X * X).delay(3)
    assert history(core_form([Equation("y", signal.expr)])) == {0: 10, "t1": 3}


def test_equations_are_ordered_by_present_use_and_pruned():
    a, b = Equation("a", reference("b")), Equation("b", reference("a", 1))
    assert in_running_order([a, b]) == [b, a]
    assert needed_for([b, a, Equation("c", reference("a"))], ["a"]) == [b, a]
    with pytest.raises(ValueError, match="depends on itself"):
        in_running_order([a, Equation("b", reference("a"))])
    with pytest.raises(ValueError, match="same name"):
        in_running_order([a, a])
