"""Signals that run on: the library equals a plain loop, and every export equals the library."""

import subprocess
from dataclasses import replace

import numpy as np
import pytest
from benchmarks.emulators import samples_for

from evots.data.layout import Layout
from evots.data.series import as_series
from evots.language import Signal, band_power, bandpass, distance, envelope, frame_mean, highpass
from evots.language.definition import Channel, Definition
from evots.language.events import EventRule
from evots.language.expression import channel, rewrite
from evots.language.fixed.lowering import in_integers
from evots.language.functions import Equation
from evots.language.pools import POOLS, Feature
from evots.language.readouts import Linear
from evots.language.schedule import kept_leaf
from evots.language.stages import equation_periods
from evots.language.system import name_loops
from evots.model import Model
from evots.model.guarding import guarded
from evots.model.integers import ranged, replayed
from tests.exported import STRICT, compile_c

X, Z = Signal(channel(0)), Signal(channel(1))
WINDOW = 48
MAIN = """
#include <stdio.h>
typedef char has_its_stated_size[sizeof(model_state) == MODEL_STATE_BYTES ? 1 : -1];
int main(void) {
    model_state state;
    model_sample sample[MODEL_N_CHANNELS];
    NUMBER found[1 + MODEL_N_CLASSES + MODEL_N_FEATURES];
    model_init(&state);
    while (fread(sample, sizeof sample, 1, stdin)) {
        if ((found[0] = (NUMBER)model_push(&state, sample)) == MODEL_NONE) continue;
        model_scores(&state, found + 1);
        model_features(&state, found + 1 + MODEL_N_CLASSES);
        if (!fwrite(found, sizeof found, 1, stdout)) return 1;
    }
    return 0;
}
"""


def random_case(seed, step):
    """A model with every pool over random spans, and a signal with a stuck stretch."""
    rng = np.random.default_rng(seed)
    signal = (20 * rng.normal(size=(2, 700))).round()
    signal[0, 300:400] = 7
    signals = [X, distance(Z, [-1, 1, 1, -1], 2), envelope(bandpass(X, 0.1, 0.1) - Z, 0.1)]
    signals += [frame_mean(abs(Z), 3), highpass(band_power(X, 0.2, 0.1, 7), 0.2)]
    equations = tuple(name_loops([Equation(f"y{i}", s.expr) for i, s in enumerate(signals)]))
    features = []
    for pool in [*POOLS, *POOLS, *["deviation"] * 4]:
        name = f"y{rng.integers(5)}"
        steps = WINDOW // equation_periods(equations)[name]
        start = int(rng.integers(steps) * rng.integers(2))
        stop = int(rng.integers(start, steps + 2)) + 1 if rng.integers(2) else None
        features.append(Feature(name, pool, start, stop, 3.0 * (pool == "share_above")))
    training = as_series(signal[:, :288].reshape(2, -1, WINDOW).swapaxes(0, 1))
    ones = (1.0,) * len(features)
    readout = Linear(ones, ones, tuple(map(tuple, rng.normal(size=(5, len(ones))))), (0,) * 5)
    readout = replace(readout, labels=(*range(5),))
    found = Definition((Channel("x"), Channel("z")), equations, tuple(features), readout)
    values = Model(found).transform(training).astype(float)
    readout = replace(readout, centres=(*values.mean(0),), gains=(*1 / (values.std(0) + 0.1),))
    found = guarded(replace(found, readout=readout, runs_on=True), training, np.zeros(6, int))
    return Model(ranged(found, training), Layout(window=WINDOW, step=step)), signal


def judged(model, signal):
    return model.slider(model.layout.window, model.layout.step).push(signal)[0]


def pushed(model, to, signal, folder):
    """For each window its class, scores and features."""
    header, (name, kind) = model.export(to), ("float", "f4") if to == "c" else ("int32_t", "i4")
    built = compile_c(header + MAIN.replace("NUMBER", name), folder, [*STRICT, "-lm"])
    printed = subprocess.check_output([built], input=samples_for(header, signal).tobytes())
    table = np.frombuffer(printed, kind).reshape(-1, 6 + len(model.definition.features))
    return table[:, 0], table[:, 1:6], table[:, 6:]


def moved(start, stop, period, first):
    """A span of the window that begins at the sample `first`, in the whole signal's steps."""
    stop = min(WINDOW // period, WINDOW if stop is None else stop)
    return {"start": first // period + start, "stop": first // period + stop}


STEPS = [1, 2, 5, 12, 13, 24, 31, 47]


@pytest.mark.parametrize("step", STEPS)
def test_a_window_pools_the_whole_signal_over_its_own_span(step):
    model, signal = random_case(step, step)
    definition, found = model.definition, judged(model, signal).values
    periods = equation_periods(definition.equations)
    for at in np.linspace(0, len(found) - 1, 7, dtype=int).tolist():
        features = tuple(
            replace(f, **moved(f.start, f.stop, periods[f.signal], at * step))
            for f in definition.features
        )
        expected = Model(replace(definition, features=features)).transform([signal])[0]
        assert found[at] == pytest.approx(expected, rel=1e-4, abs=1e-4)


@pytest.mark.parametrize("step", STEPS)
def test_floats_equal_the_library_bit_for_bit(step, tmp_path):
    model, signal = random_case(100 + step, step)
    signal[1, ::17], signal[0, 500:560], signal[1, 100], signal[0, 200] = np.nan, np.nan, 3e38, -999
    windows = judged(model, signal)
    classes, scores, features = pushed(model, "c", signal, tmp_path)
    assert features.tobytes() == windows.values.tobytes()
    assert scores.tobytes() == windows.scores.tobytes()
    assert classes.tolist() == model.decide_index(windows).tolist()
    assert len(set(classes)) > 3 and -1 in classes


@pytest.mark.parametrize("step", STEPS)
def test_integers_equal_their_replay(step, tmp_path):
    model, signal = random_case(200 + step, step)
    classes, scores, _ = pushed(model, "c-fixed", signal, tmp_path)
    assert np.flatnonzero(classes < 0).tolist() == list(judged(model, signal).reasons)
    integers = in_integers(model.definition)
    periods = {eq.name: stage.period for stage in integers.stages for eq in stage.equations}
    for at in np.linspace(0, len(scores) - 1, 7, dtype=int).tolist():

        def move(expr, first=at * step):
            if expr.op != "kept":
                return expr
            kept = expr.params[0]
            span = moved(kept.start, kept.stop, periods[kept.signal], first)
            return kept_leaf(kept._replace(**span))

        whole = replace(integers, features=rewrite(integers.features, move))
        assert scores[at].tolist() == replayed(whole, as_series([signal]))[0].tolist()


@pytest.mark.parametrize("step", [5, 24])
def test_a_detector_gives_the_same_events_in_a_scan_a_stream_and_python(step):
    model, signal = random_case(step, step)
    model, module = Model(replace(model.definition, events=EventRule(1.0)), model.layout), {}
    signal[0, ::11] = np.nan
    events, stream = model.events(signal), model.stream()
    assert len(events) > 3
    assert [e for part in np.array_split(signal, 37, 1) for e in stream.push(part)] == events
    exec(model.export("python"), module)
    assert list(module["events"](signal)) == [(e.label, e.start, e.stop) for e in events]
    assert [one.decision for one in model.explain(signal)] == events


@pytest.mark.parametrize("code", [-999, 1e30, 1e300])
def test_an_error_code_spoils_only_the_windows_that_hold_it(code):
    model, signal = random_case(0, 12)
    signal[:, 100] = signal[:, 99]
    clean = judged(model, signal)
    signal[:, 100] = code
    found = judged(model, signal)
    assert found.reasons.keys() - clean.reasons.keys() == {5, 6, 7, 8}
    assert "error code" in found.reasons[5] and np.array_equal(found.values, clean.values)


def test_a_series_still_starts_from_rest(tmp_path):
    main = """
    #include <stdio.h>
    int main(void) {
        model_state state;
        model_sample sample[MODEL_N_CHANNELS];
        float features[MODEL_N_FEATURES];
        model_init(&state);
        while (fread(sample, sizeof sample, 1, stdin)) model_step(&state, sample);
        model_features(&state, features);
        return !fwrite(features, sizeof features, 1, stdout);
    }
    """
    model, signal = random_case(0, 13)
    header, series = model.export("c"), signal[:, :41]
    built = compile_c(header + main, tmp_path, [*STRICT, "-lm"])
    found = subprocess.check_output([built], input=samples_for(header, series).tobytes())
    assert found == model.transform([series]).tobytes()
