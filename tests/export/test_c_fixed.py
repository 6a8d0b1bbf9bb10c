"""The integer header equals the library's replay of it, follows the floats, and never wraps."""

import re
import subprocess
from contextlib import suppress
from dataclasses import replace

import numpy as np
import pytest
from benchmarks.emulators import samples_for
from benchmarks.varied_models import varied_model

from evots import EquationClassifier, FastShapeletClassifier, load_model
from evots.data.series import as_series
from evots.export.code.c import to_c
from evots.language import Signal, band_power, log, recurrence, sin
from evots.language.definition import Channel
from evots.language.expression import channel
from evots.language.fixed.lowering import in_integers
from evots.model import Model
from evots.model.integers import fixed_labels, fixed_scores, ranged
from tests.commands import succeeds, waves
from tests.exported import STRICT, compile_c, one_equation
from tests.random_models import random_definition

X = Signal(channel(0))
SANITIZED = [*STRICT, "-fsanitize=undefined", "-fno-sanitize-recover=all"]
# It reads a length and that many samples, and prints the class and the scores.
_RUNNER = """
static void run_@(void) {
    static @_state state;
    int32_t length, scores[#_N_CLASSES];
    @_sample sample[#_N_CHANNELS];
    typedef char has_its_stated_size[sizeof state == #_STATE_BYTES ? 1 : -1];
    @_init(&state);
    if (sizeof(has_its_stated_size) != fread(&length, 4, 1, stdin)) return;
    while (length-- && fread(sample, sizeof sample, 1, stdin)) @_step(&state, sample);
    @_scores(&state, scores);
    printf("%d", @_class(&state));
    for (int i = 0; i < #_N_CLASSES; i++) printf(" %ld", (long)scores[i]);
    puts("");
}
"""


def in_c(cases, folder):
    """For each definition and its raw series, rows of the class and the scores."""
    source, calls, given = "#include <stdio.h>\n", "", b""
    for index, (definition, collection) in enumerate(cases):
        header = to_c(definition, f"m{index}", is_integer=True)
        source += header + _RUNNER.replace("#_", f"M{index}_").replace("@", f"m{index}")
        for series in collection:
            calls += f"run_m{index}();"
            given += np.int32(series.shape[1]).tobytes() + samples_for(header, series).tobytes()
    built = compile_c(f"{source}int main(void) {{ {calls} return 0; }}", folder, SANITIZED)
    lines = iter(subprocess.check_output([built], input=given).splitlines())
    return [np.array([next(lines).split() for _ in own], np.int64) for _, own in cases]


def hostile(definition, rng, length=70):
    """Raw series whose int16 samples are extreme or random."""
    shape = len(definition.channels), length
    scales = np.array([[read.scale] for read in in_integers(definition).inputs])
    ends = [np.full(shape, -32768), np.full(shape, 32767), rng.choice([-32768, 32767], shape)]
    return [one / scales for one in (*ends, np.zeros(shape), rng.integers(-32768, 32768, shape))]


def test_random_models_equal_their_replay_and_are_clean_on_any_input(tmp_path):
    cases = []
    for seed in range(40):
        rng = np.random.default_rng(seed)
        definition = random_definition(rng)
        usual = [rng.normal(size=(len(definition.channels), n)) for n in (1, 9, 40, 41)]
        definition = ranged(definition, as_series(usual))
        with suppress(ValueError):
            cases.append((definition, usual + hostile(definition, rng)))
    assert len(cases) > 35
    for (definition, collection), rows in zip(cases, in_c(cases, tmp_path), strict=True):
        assert np.array_equal(rows[:, 1:], fixed_scores(definition, as_series(collection)))


def test_usual_models_follow_the_floats(tmp_path):
    models = [varied_model(seed) for seed in range(8)]
    cases = [
        (m.definition, [x[:, : m.pace.samples], *hostile(m.definition, np.random.default_rng(0))])
        for m, x in models
    ]
    for (definition, collection), rows in zip(cases, in_c(cases, tmp_path), strict=True):
        model = Model(definition)
        assert np.array_equal(rows[:, 1:], fixed_scores(definition, as_series(collection)))
        scores = rows[0, 1:] * in_integers(definition).score_unit
        assert scores == pytest.approx(model.scores(collection[:1])[0], abs=0.15)
        assert rows[0, 0] == model.decide_index(collection[:1])[0] >= 0
        assert (rows[[1, 2, 4], 0] == -1).all()  # stuck, or dead


@pytest.mark.parametrize("pool", ["mean", "deviation", "log_energy"])
def test_the_longest_series_fits_and_a_longer_one_is_unknown(pool, tmp_path):
    full = np.full((1, 65_535), -32768.0)
    definition = ranged(one_equation(X, pool), as_series([np.array([[-32768.0, 32767]])]))
    (rows,) = in_c([(definition, [full, np.hstack([full, full])])], tmp_path)
    value = rows[0, 2] * in_integers(definition).score_unit
    assert value == pytest.approx(Model(definition).transform([full])[0, 0], rel=1e-4)
    assert rows[0, 0] >= 0 and rows[1, 0] == -1


def test_feedback_saturates_and_does_not_wrap():
    total = one_equation(recurrence(lambda s: s.delay(1) + X))
    definition = ranged(total, as_series(np.ones((2, 10))))
    sums = fixed_scores(definition, as_series([np.ones(n) for n in (10, 40, 500, 5000)]))[:, 1]
    assert (sums * in_integers(definition).score_unit).round().tolist() == [10, 40, 64, 64]


@pytest.mark.parametrize(
    "classifier",
    [EquationClassifier(4, population_size=24, generations=3), FastShapeletClassifier()],
    ids=["equations", "shapelets"],
)
def test_a_fit_is_ready_for_integers_and_the_export_says_how_well(classifier, tmp_path, capsys):
    series, y = waves([1, 2])
    model = classifier.set_params(random_state=0).fit(series, y).model_
    assert np.array_equal(
        fixed_labels(model.definition, as_series(series)), model.predict_index(series)
    )
    model.save(tmp_path / "m.json")
    assert load_model(tmp_path / "m.json").definition.ranges == model.definition.ranges
    header = succeeds("export", tmp_path / "m.json", "--to", "c-fixed")
    assert f"Integers change 0 of the {len(y)} training labels" in header
    assert f"#define MODEL_LENGTH {series.shape[-1]}\n" in header
    assert not re.search(r"\b(float|double|math)\b", header)


def test_whole_numbers_are_taken_as_they_are_and_others_are_scaled():
    def scale(values):
        header = to_c(ranged(one_equation(X), as_series([np.array(values)])), is_integer=True)
        return float(re.search(r"INPUT_SCALE_0 (\S+)", header)[1])

    assert (scale([-32768, 32767]), scale([0, 63]), scale([-1.5, 3])) == (1, 1, 4096)
    assert scale([0, 10**6]) == 1 / 64


def test_what_integers_cannot_express_is_refused_by_name():
    series = as_series([1e6 + np.arange(9) / 4])
    far = replace(one_equation(X), channels=(Channel("pressure", 1e6),))
    for definition, cause in [
        (one_equation(X), "no ranges"),
        (ranged(one_equation(sin(X)), as_series(np.ones((1, 9)))), "it uses sin"),
        (ranged(far, series), "pressure.* varies too little"),
    ]:
        with pytest.raises(ValueError, match=cause):
            to_c(definition, is_integer=True)
    with pytest.raises(ValueError, match="at most 65,535 samples"):
        to_c(one_equation(X), length=70_000, is_integer=True)


def test_a_bands_log_power_is_right_from_full_scale_to_a_few_counts():
    rng = np.random.default_rng(0)
    series = as_series([(rng.normal(size=640) * size).round() for size in (8000, 300, 40, 8, 2)])
    level = log(1 + band_power(X, 0.05, 0.01, 64) * 10)
    definition = ranged(one_equation(level, "mean"), series)
    found = fixed_scores(definition, series)[:, 1] * in_integers(definition).score_unit
    assert found == pytest.approx(Model(definition).transform(series)[:, 0], abs=0.03)
