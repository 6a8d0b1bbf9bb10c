"""`model_push` gives the Python stream's decisions, however windows lie."""

import subprocess

import numpy as np
import pytest
from benchmarks.emulators import samples_for

from evots.data.series import as_series
from evots.export.code.c import to_c
from evots.language import Signal, bandpass, distance, frame_mean, moving_mean
from evots.language.definition import Channel, Definition
from evots.language.expression import channel
from evots.language.functions import Equation
from evots.language.pools import Feature
from evots.language.readouts import Linear
from evots.language.system import name_loops
from evots.model import Model
from evots.model.guarding import guarded
from evots.model.integers import fixed_labels, ranged
from tests.exported import STRICT, compile_c

X, Z = Signal(channel(0)), Signal(channel(1))
MAIN = """
#include <stdio.h>
typedef char has_its_stated_size[sizeof(model_state) == MODEL_STATE_BYTES ? 1 : -1];
int main(void) {
    model_state state;
    model_sample sample[MODEL_N_CHANNELS];
    model_init(&state);
    for (int n = 1; fread(sample, sizeof sample, 1, stdin); n++) {
        int decision = model_push(&state, sample);
        if (decision != MODEL_NONE) printf("%d %d\\n", n, decision);
    }
    return 0;
}
"""
SIGNAL = (20 * np.random.default_rng(0).normal(size=(2, 900))).round()
SIGNAL[0, 300:400] = 7  # stuck


def sensitive(start):
    """Nine classes that hang on every feature. `start` is where the signals that end are pooled."""
    signals = [moving_mean(X, 5) - Z, distance(Z, [-1, 1, 1, -1], 2), bandpass(X, 0.1, 0.05)]
    signals.append(frame_mean(abs(Z), 3))
    equations = tuple(name_loops([Equation(f"y{i}", s.expr) for i, s in enumerate(signals)]))
    features = (Feature("y0", "deviation", start), Feature("y1", "min", start, 20))
    features += (Feature("y0", "mean", start), Feature("y2", "max"), Feature("y3", "mean"))
    features += (Feature("y0", "share_above", start + 1, 27, 3.0), Feature("y0", "last", start))
    weights = tuple(map(tuple, np.random.default_rng(1).normal(size=(9, 7))))
    centres, gains = (21, 0.5, 0, 15, 16, 0.45, 0), (0.3, 5, 0.2, 0.2, 0.4, 9, 0.05)
    readout = Linear(centres, gains, weights, (0,) * 9, labels=(*range(9),))
    training = as_series(SIGNAL[:, :288].reshape(2, 9, 32).swapaxes(0, 1))
    definition = Definition((Channel("x"), Channel("z")), equations, features, readout)
    return ranged(guarded(definition, training, np.zeros(9, int)), training)


def pushed(header, signal, folder):
    built = compile_c(header + MAIN, folder, [*STRICT, "-lm"])
    printed = subprocess.check_output([built], input=samples_for(header, signal).tobytes())
    return [tuple(map(int, line.split())) for line in printed.splitlines()]


@pytest.mark.parametrize(("step", "start"), [(32, 0), (1, 6), (5, 6), (13, 6), (16, 0), (45, 6)])
def test_push_gives_the_streams_decisions(step, start, tmp_path):
    definition = sensitive(start)
    decided = Model(definition).stream(32, step).push(SIGNAL)
    expected = [(d.stop, -1 if d.label is None else d.label) for d in decided]
    assert len({label for _, label in expected}) > 3
    assert pushed(to_c(definition, window=32, step=step), SIGNAL, tmp_path) == expected

    labels = fixed_labels(definition, as_series([SIGNAL[:, d.start : d.stop] for d in decided]))
    expected = [(d.stop, -1 if d.reason else i) for d, i in zip(decided, labels, strict=True)]
    header = to_c(definition, window=32, step=step, is_integer=True)
    assert pushed(header, SIGNAL, tmp_path) == expected


def test_a_model_without_windows_decides_on_each_length_of_samples(tmp_path):
    definition = sensitive(0)
    expected = pushed(to_c(definition, window=32), SIGNAL, tmp_path)
    assert pushed(to_c(definition, length=32), SIGNAL, tmp_path) == expected
    assert pushed(to_c(definition), SIGNAL, tmp_path) == []
