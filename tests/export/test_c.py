import re
import subprocess
from dataclasses import replace

import numpy as np
import pytest

from evots.data.series import as_series
from evots.export.code.c import to_c
from evots.language import Signal, distance, log, sin, time
from evots.language.costs import cost
from evots.language.definition import Channel
from evots.language.expression import channel
from evots.language.pools import Feature
from evots.model.scaling import choose_scaling
from tests.commands import waves
from tests.exported import CORTEX_M4, STRICT, c_program, compile_c, one_equation
from tests.random_models import random_definition

X = Signal(channel(0))
SIMPLE = one_equation(X * X.delay(3) + X)


def macro(header, name):
    return int(re.search(rf"#define MODEL_{name} (\d+)", header)[1])


@pytest.mark.parametrize("standard", ["-std=c99", "-std=gnu17"])
def test_models_build_for_a_cortex_m4_with_no_fused_instruction(standard, tmp_path):
    definitions = [SIMPLE, *(random_definition(np.random.default_rng(s), False) for s in range(6))]
    flags = [*STRICT, *CORTEX_M4, standard, "-O2", "-S"]
    built = compile_c(c_program(definitions, tmp_path), tmp_path, flags, "arm-none-eabi-gcc")
    assert "vmul.f32" in built.read_text()
    assert not re.search(r"\bvfn?m[as]", built.read_text())


def test_the_including_program_keeps_its_own_compiler_settings(tmp_path):
    source = to_c(SIMPLE) + "float mine(float a, float b) { return a * b + a; }"
    built = compile_c(source, tmp_path, [*CORTEX_M4, "-O2", "-S"], "arm-none-eabi-gcc")
    assert "vfma" in built.read_text()


def test_the_header_is_also_cpp(tmp_path):
    source = c_program([one_equation(distance(X, [-1, 1]), "max")], tmp_path)
    assert compile_c(source, tmp_path, ["-Wall", "-Wextra", "-Werror", "-c"], "g++").exists()


@pytest.mark.parametrize(
    "flag", ["-ffast-math", "-Ofast", "-ffinite-math-only", "-funsafe-math-optimizations"]
)
def test_fast_math_is_refused(flag, tmp_path):
    with pytest.raises(RuntimeError, match="compile without -ffast-math"):
        compile_c(to_c(SIMPLE), tmp_path, [flag, "-c"])


def test_a_header_may_repeat_but_two_models_of_one_name_clash(tmp_path):
    assert compile_c(to_c(SIMPLE) * 2, tmp_path, [*STRICT, "-c"]).exists()
    with pytest.raises(RuntimeError, match=r"error: .*model_state"):
        compile_c(to_c(SIMPLE) + to_c(one_equation(X)), tmp_path, ["-c"])


def test_the_sample_counter_runs_past_32_bits(tmp_path):
    features = (Feature("y"), Feature("y", "last", 0, 5, fallback=-1))
    main = """
    #include <stdio.h>
    int main(void) {
        model_state state;
        float features[2];
        model_init(&state);
        for (int i = 0; i < 5; i++) model_step(&state, &(float){1});
        state.open[0].ticks[0] = 4294967294;
        for (int i = 0; i < 5; i++) model_step(&state, &(float){1});
        model_features(&state, features);
        printf("%.0f %.0f", features[0], features[1]);
    }"""
    header = to_c(replace(one_equation(time * X.delay(2)), features=features))
    built = compile_c(header + main, tmp_path, ["-lm"])
    assert subprocess.check_output([built], text=True) == f"{2**32} 4"


def test_the_header_states_its_state_and_work():
    header = to_c(SIMPLE)
    # A counter and its laps; x[n-1] to x[n-3]; the last y; the count of gaps.
    assert macro(header, "STATE_BYTES") == 8 + 3 * 4 + 4 + 4
    assert macro(header, "OPERATIONS_PER_SAMPLE") == cost(SIMPLE).instructions


@pytest.mark.parametrize(
    ("offset", "exponent", "kind"), [(0, 40, "float"), (1e6, 0, "double"), (0, -200, "double")]
)
def test_samples_are_double_only_where_needed(offset, exponent, kind):
    header = to_c(replace(SIMPLE, channels=(Channel("x", offset, exponent),)))
    assert f"typedef {kind} model_sample;" in header


def test_an_offset_and_a_logarithm_need_no_double(tmp_path):
    samples, _ = waves([1, 2])
    channels = choose_scaling(as_series(samples.round(1) + 40.3), ["x"])
    definition = replace(one_equation(log(X), "log_energy"), channels=channels)
    assert channels[0].offset and "typedef float model_sample" in to_c(definition)
    source = (
        to_c(definition)
        + "int push(model_state *s, float *x) { model_step(s, x); return model_class(s); }"
    )
    built = compile_c(source, tmp_path, [*CORTEX_M4, "-Os", "-S"], "arm-none-eabi-gcc")
    assert not re.search(r"\bbl?\s+(?!model_|\.L)", built.read_text())  # no library routine at all


def test_windows_are_stated_only_if_the_model_has_them():
    header = to_c(SIMPLE, window=50, step=10)
    assert (macro(header, "WINDOW"), macro(header, "STEP")) == (50, 10)
    assert macro(to_c(SIMPLE, window=50), "STEP") == 50
    assert "WINDOW" not in to_c(SIMPLE)


@pytest.mark.parametrize("name", ["", "2pump", "my-model", "a b", "_x", "größe", "pump\n"])
def test_a_name_that_c_cannot_use_is_refused(name):
    with pytest.raises(ValueError, match="cannot be used in C"):
        to_c(SIMPLE, name)


def test_a_model_that_needs_a_wide_double_does_not_build_where_it_is_short(tmp_path):
    flags = ["-mmcu=atmega328p", "-std=c99", "-c"]
    assert compile_c(to_c(SIMPLE), tmp_path, flags, "avr-gcc").exists()
    for needy in (replace(SIMPLE, channels=(Channel("x", 1e9),)), one_equation(sin(X))):
        with pytest.raises(RuntimeError, match="needs a 64-bit double"):
            compile_c(to_c(needy), tmp_path, flags, "avr-gcc")
