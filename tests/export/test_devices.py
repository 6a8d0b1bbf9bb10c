"""Headers in emulators: the labels that they give, and what they cost."""

import shutil

import numpy as np
import pytest
from benchmarks import emulators
from benchmarks.forest import Forest
from benchmarks.varied_models import varied_model

from evots.data.series import as_series
from evots.language.targets import TARGETS
from evots.model.integers import fixed_labels
from tests.exported import compile_c


@pytest.fixture(params=TARGETS)
def target(request):
    pytest.importorskip("unicorn")
    tools = [emulators.COMPILERS[request.param][0], *["simavr"] * (request.param == "avr")]
    if not all(map(shutil.which, tools)):
        pytest.skip(f"this needs {' and '.join(tools)}")
    return request.param


@pytest.mark.parametrize("seed", range(4))
def test_a_device_gives_the_librarys_labels_at_about_the_estimated_cost(seed, target):
    model, signal = varied_model(seed)
    decided = model.stream(model.pace.samples, model.pace.interval).push(signal)
    windows = as_series([signal[:, one.start : one.stop] for one in decided])
    in_integers = fixed_labels(model.definition, windows).tolist()
    measured, labels = emulators.run_model(model, target, signal)
    assert labels == (in_integers if TARGETS[target].is_integer else [d.label for d in decided])
    estimate = model.cost(target)
    assert estimate.flash == pytest.approx(measured.flash, rel=0.15)
    assert estimate.ram == pytest.approx(measured.ram, rel=0.15, abs=64)  # the stack is a guess
    slack = 0.25 if target == "avr" else 0.15  # there a shift takes longer the further it goes
    assert estimate.instructions == pytest.approx(measured.instructions, rel=slack)


def test_the_forest_gives_the_same_labels_on_a_device(target):
    pytest.importorskip("emlearn")
    y = np.arange(30) % 3
    X = (np.random.default_rng(0).normal(size=(30, 2, 16)) * 5 ** (1 + y[:, None, None])).round()
    forest = Forest(X, y, seed=0)
    samples = np.ascontiguousarray(np.hstack(X[:6]).T, np.int16)
    labels = emulators.run(forest.source, target, samples, flags=forest.flags).decisions
    assert labels == forest.predict(X[:6]).tolist() == y[:6].tolist()


def test_the_integer_header_is_an_arduino_sketchs_and_keeps_its_tables_in_flash(tmp_path):
    # The flags of Arduino's AVR core, and macros of Arduino.h that clash with careless names.
    flags = ["-mmcu=atmega328p", "-x", "c++", "-std=gnu++11", "-Os", "-fno-exceptions", "-S"]
    macros = "".join(f"#define {name}(a) 1 +\n" for name in ("bit", "abs", "min", "sq", "word"))
    sketch = """
    model_state state;
    int16_t sample[MODEL_N_CHANNELS];
    volatile int decision;
    void setup() { model_init(&state); }
    void loop() { decision = model_push(&state, sample); }
    """
    source = macros + varied_model(1)[0].export("c-fixed") + sketch
    built = compile_c(source, tmp_path, [*flags, "-Wall", "-Wextra", "-Werror"], "avr-g++")
    assert ".progmem" in built.read_text() and ".rodata" not in built.read_text()
