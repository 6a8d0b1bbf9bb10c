import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from evots.export.prose.text import to_text
from evots.export.sympy.equations import to_sympy
from evots.language.expression import TIME, Expr, channel, constant, reference
from evots.language.functions import Equation
from evots.language.measures import length
from evots.language.pools import Feature, signals_read
from evots.language.simplify.forms import simplified_forms
from evots.language.stages import equation_periods
from evots.language.system import core_form, in_running_order, name_loops
from tests import example_models as examples
from tests import naive, sympy_float64
from tests.example_models import typed
from tests.random_models import awkward_values, random_definition, random_expr

NAMES = ("a", "b", "c")


def size(definition):
    return length(definition.equations)


def strongest(text, cheap=False):
    return next(simplified_forms(typed(text, NAMES), cheap)).equations


def crowded_model(rng):
    """Few distinct leaves, so that much can cancel."""
    leaves = [channel(0), channel(0, 1), reference("y", 1), constant(-1), constant(0), constant(2)]
    if rng.random() < 0.5:
        model = examples.serial(random_expr(rng, [*leaves, TIME], 4), int(rng.integers(3)))
        return replace(model, equations=tuple(name_loops(model.equations)))
    ops = ("add", "sub", "add", "sub", "mul", "div", "if4", "min", "max", "neg", "abs")
    return examples.serial(examples.serial_tree(rng, 25, ops, lags=1), int(rng.integers(3)))


def run_python(code, **environment):
    root = Path(__file__).parents[2]
    command = [sys.executable, "-c", code]
    return subprocess.check_output(command, cwd=root, env=os.environ | environment, text=True)


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("if(1 <= 2, a[n], b[n])", "a[n]"),
        ("if(a[n] <= a[n], b[n], c[n])", "b[n]"),
        ("if(a[n] + 1 <= a[n], b[n], c[n])", "c[n]"),
        ("if(0 <= abs(a[n]), b[n], c[n])", "b[n]"),
        ("if(a[n] + c[n] <= c[n] + b[n], 1, n)", "if(a[n] <= b[n], 1, n)"),
        ("if(a[n] <= 0, if(a[n] <= 0, 1, 2), 3)", "if(a[n] <= 0, 1, 3)"),
        ("if(a[n] - b[n] <= 0, 1, n)", "if(a[n] <= b[n], 1, n)"),
        ("if(0 <= a[n] - b[n], 1, n)", "if(b[n] <= a[n], 1, n)"),
        ("a[n] + b[n] - a[n]", "b[n]"),
        ("a[n] + a[n] + a[n] + b[n]", "3*a[n] + b[n]"),
        ("0.1*a[n] + 0.2*a[n]", "0.3*a[n]"),
        ("a[n]*b[n] - b[n]*a[n] + c[n]", "c[n]"),
        ("a[n]*b[n] + a[n]*c[n]", "a[n]*(b[n] + c[n])"),
        ("(a[n] + b[n])*c[n] - a[n]*c[n]", "b[n]*c[n]"),
        ("(a[n] + b[n])*(c[n] + n) + c[n-1] - c[n-1]", "(a[n] + b[n])*(c[n] + n)"),
        ("2*(3*a[n]) + sqrt(-4)", "6*a[n] + 2"),
        ("b[n]/(a[n] - a[n]) + c[n]", "c[n]"),
        ("a[n]/a[n]", "a[n]/a[n]"),
        ("a[n]*b[n]/b[n]", "a[n]*b[n]/b[n]"),
        ("a[n]/a[n]*a[n]", "a[n]"),
        ("delay(a[n]*b[n-1], 2)", "a[n-2]*b[n-3]"),
        ("delay(a[n] + 1, 2)", "delay(a[n] + 1, 2)"),
        ("delay(a[n]*n, 2)", "delay(a[n]*n, 2)"),
        ("s[n] = a[n-1]; y[n] = s[n-2]*b[n]", "a[n-3]*b[n]"),
        ("s[n] = a[n] for n >= 2; y[n] = s[n-1]", "s[n] = a[n] for n >= 2; y[n] = s[n-1]"),
        ("s[n] = s[n-1] + a[n]; y[n] = b[n] + 0*s[n]", "b[n]"),
        ("3e38*a[n] + 3e38*a[n]", "3e38*a[n] + 3e38*a[n]"),
        ("exp(100) + a[n]", "exp(100) + a[n]"),
        ("lowpass(a[n] + b[n] - a[n], 0.1)", "lowpass(b[n], 0.1)"),
        ("change(a[n], 2) + change(a[n], 3) - change(1*a[n], 2)", "change(a[n], 3)"),
        (
            "p[m] = frame_mean(a[n], 4); y[m] = delay(p[m]^2, 2) + 0*p[m]",
            "p[m] = frame_mean(a[n], 4); y[m] = p[m-2]^2",
        ),
        ("delay(frame_mean(a[n], 4), 2)", "delay(frame_mean(a[n], 4), 2)"),
        ("0*frame_mean(a[n], 4)", "0*frame_mean(a[n], 4)"),
        ("y[m] = y[m-1] + 1 + 0*frame_mean(a[n], 4)", "y[m] = y[m-1] + 1 + 0*frame_mean(a[n], 4)"),
        (
            "sin(a[n]*b[n] + c[n])/cos(a[n]*b[n] + c[n])",
            "s1[n] = a[n]*b[n] + c[n]; y[n] = sin(s1[n])/cos(s1[n])",
        ),
    ],
)
def test_the_strongest_form(before, after):
    assert strongest(before) == typed(after, NAMES).equations


def test_the_last_form_has_the_same_bits_and_none_is_longer():
    rng = np.random.default_rng(0)
    for index in range(300):
        model = crowded_model(rng) if index % 3 else random_definition(rng, exact=False)
        forms = list(simplified_forms(model, cheap=index % 5 == 0))
        sizes = [size(form) for form in forms]
        assert sizes == sorted(set(sizes))
        assert sizes[-1] <= size(model)
        for form in forms:
            assert replace(form, equations=model.equations) == model
            assert list(form.equations) == in_running_order(form.equations)
        x = awkward_values(rng, (len(model.channels), 12, 40)).astype(np.float32)
        x[0, 5, :3] = np.inf, -np.inf, -0.0
        before, after = naive.run(model.equations, x), naive.run(forms[-1].equations, x)
        assert all(naive.same_bits(before[s], after[s]) for s in signals_read(model.features))


def crowded_slow_model(rng):
    """Slow signals that can cancel, be copies or repeat, beside constants."""
    text = "p[m] = frame_mean(a[n] - b[n]*0, 3); z[m] = p[m] - p[m]; q[m] = p[m-1]; y[m] = q[m]"
    model, number = typed(text, NAMES), typed("exp(100)*exp(101)").equations[0].expr
    slow = [reference(*leaf) for leaf in (("p",), ("z",), ("q",), ("y", 1))]
    leaves = [*slow, *(Expr("mul", (factor, slow[0])) for factor in (constant(0), number))]
    expr = random_expr(rng, leaves, 3, is_slow=True)
    expr = Expr("add", (expr, leaves[rng.choice([1, 4])]))
    return replace(model, equations=tuple(name_loops([*model.equations[:3], Equation("y", expr)])))


def test_no_form_changes_a_period():
    rng, shortened = np.random.default_rng(0), 0
    for _ in range(80):
        model = crowded_slow_model(rng)
        forms = list(simplified_forms(model))
        for form in forms:
            assert set(equation_periods(form.equations).values()) == {3}
            assert equation_periods(core_form(form.equations))["y"] == 3
        x = awkward_values(rng, (3, 15, 4)).astype(np.float32)
        before, after = (naive.run(m.equations, x)["y"] for m in (model, forms[-1]))
        assert naive.same_bits(before, after)
        shortened += size(forms[0]) < size(model)
    assert shortened > 40


def test_every_form_is_equal_where_nothing_rounds():
    rng = np.random.default_rng(1)
    ops = ("add", "sub", "add", "sub", "mul", "if4", "min", "max", "neg", "abs")
    X, shortened = rng.integers(-2, 3, size=(200, 1, 2)), 0
    for _ in range(100):
        model = examples.serial(examples.serial_tree(rng, 20, ops, lags=2))
        forms = list(simplified_forms(model))
        outputs = [sympy_float64.evaluate(to_sympy(m), ["x"], X)["f1"] for m in (model, *forms)]
        assert all(np.array_equal(outputs[0], output) for output in outputs[1:])
        shortened += len(forms) > 1
    assert shortened > 40


def test_equations_that_features_read_keep_their_names():
    model = typed("p[n] = a[n] - a[n]; unused[n] = n; q[n] = p[n-1] + b[n]", NAMES)
    form = next(simplified_forms(replace(model, features=(Feature("q"), Feature("p")))))
    assert form.equations == typed("p[n] = 0; q[n] = b[n]", NAMES).equations


def test_huge_and_deep_expressions_finish():
    rng = np.random.default_rng(2)
    models = [examples.nested_softsigns(200), examples.long_chain(1500)]
    models += [examples.serial(examples.serial_tree(rng, 500, ("add", "sub", "mul")))]
    models += [typed("(" * 30 + "x[n]" + " + x[n-1] + 1.1)^2" * 30)]
    for model in models:
        before, after = size(model), size(next(simplified_forms(model)))
        assert after <= before


def simplified_text(seed):
    rng = np.random.default_rng(seed)
    return to_text(next(simplified_forms(examples.serial(examples.serial_tree(rng, 150, lags=2)))))


def test_the_result_depends_on_nothing_else():
    with ThreadPoolExecutor(4) as pool:
        expected = "".join(list(pool.map(simplified_text, range(5, -1, -1)))[::-1])
    code = (
        "from tests.language.test_simplify import *; print(*map(simplified_text, range(6)), sep='')"
    )
    assert {run_python(code, PYTHONHASHSEED=seed) for seed in "12"} == {expected + "\n"}


def test_sympy_is_imported_only_when_terms_may_combine():
    code = """
import sys
from evots.language.simplify.forms import simplified_forms
from tests.example_models import typed
for text, cheap in ("x[n] + n - x[n]", True), ("y[n-1] + x[n]^2", False), ("x[n] + x[n]*n", False):
    simplified_forms(typed(text), cheap)
    print("sympy" in sys.modules)
"""
    assert run_python(code).split() == ["False", "False", "True"]
