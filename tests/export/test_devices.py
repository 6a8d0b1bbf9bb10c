"""Headers in emulators: the labels that they give, and what they cost."""

import shutil
import subprocess
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from benchmarks import emulators
from benchmarks.forest import Forest
from benchmarks.varied_models import varied_model

from evots.data.series import as_series
from evots.gp.pooled.budget import Budget
from evots.language.pools import Feature
from evots.language.targets import TARGETS
from evots.model import Model
from evots.model.integers import fixed_labels, ranged
from tests.events import random_detector
from tests.exported import compile_c

ARDUINO = Path("/usr/share/arduino/hardware/arduino/avr")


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
    assert estimate.ram == pytest.approx(measured.ram, rel=0.15, abs=24)
    assert estimate.instructions == pytest.approx(measured.instructions, rel=0.15)


def test_a_budget_holds_where_windows_overlap_and_spans_are_short(target):
    """As in a detector, whose panes end every few samples."""
    model, signal = random_detector(np.random.default_rng(0))
    features = tuple(Feature("y", "max", 5 + 2 * at, 7 + 9 * at) for at in (1, 2, 4))
    definition = replace(model.definition, features=features, runs_on=True)
    windows = as_series(signal[:600].reshape(-1, 60))
    model = Model(ranged(definition, windows), model.layout.replace(window=60, step=10, length=60))
    measured = emulators.run_model(model, target, signal[:100]).cost.instructions
    too_little = Budget.of({"target": target, "instructions": measured - 1})
    assert not too_little.allows(model.cost(target))
    assert model.cost(target).instructions == pytest.approx(measured, rel=0.15)


def test_the_forest_gives_the_same_labels_on_a_device(target):
    pytest.importorskip("emlearn")
    y = np.arange(30) % 3
    X = (np.random.default_rng(0).normal(size=(30, 2, 16)) * 5 ** (1 + y[:, None, None])).round()
    forest = Forest(X, y, seed=0)
    samples = np.ascontiguousarray(np.hstack(X[:6]).T, np.int16)
    labels = emulators.run(forest.source, target, samples, flags=forest.flags).decisions
    assert labels == forest.predict(X[:6]).tolist() == y[:6].tolist()


def test_the_integer_header_links_in_an_arduino_sketch_and_keeps_its_tables_in_flash(tmp_path):
    if not ARDUINO.exists():
        pytest.skip("this needs arduino-core-avr")
    core, model = ARDUINO / "cores/arduino", varied_model(1)[0]
    (tmp_path / "model.h").write_text(model.export("c-fixed"))
    sketch = """
    #include <Arduino.h>
    #include "model.h"
    model_state state;
    void setup() { model_init(&state); }
    void loop() {
        model_sample sample[MODEL_N_CHANNELS] = {(model_sample)analogRead(A0)};
        PORTB = model_push(&state, sample);
    }
    """
    flags = ["-mmcu=atmega328p", "-Os", "-DF_CPU=16000000L", f"-I{core}"]
    flags += [f"-I{ARDUINO}/variants/standard", "-ffunction-sections", "-Wl,--gc-sections"]
    strict = ["-std=gnu++11", "-Wall", "-Wextra", "-Werror", "-c"]
    compile_c(sketch, tmp_path, [*flags, *strict], "avr-g++")
    sources = [core / name for name in ("main.cpp", "wiring.c", "wiring_analog.c", "hooks.c")]
    subprocess.run(["avr-gcc", *flags, "built", *sources, "-o", "linked"], cwd=tmp_path, check=True)
    sizes = subprocess.check_output(["avr-size", "linked"], cwd=tmp_path, text=True)
    flash, copied = map(int, sizes.splitlines()[1].split()[:2])
    assert flash > model.cost("avr").flash / 2 and copied <= 2  # the core's own
