"""Compiling and running exported C headers."""

import ctypes
import shutil
import subprocess

import numpy as np
import pytest

from evots.export.c import to_c

STRICT = ["-std=c99", "-Wall", "-Wextra", "-Werror", "-pedantic", "-Wshadow", "-Wdouble-promotion"]
CORTEX_M4 = ["-mcpu=cortex-m4", "-mthumb", "-mfloat-abi=hard", "-mfpu=fpv4-sp-d16"]

_RUNNER = """
#include "@.h"
typedef char @_has_its_stated_size[sizeof(@_state) == #_STATE_BYTES ? 1 : -1];
int run_@(const double *series, int length, float *features, float *scores) {
    static @_state state;
    @_sample sample[#_N_CHANNELS];
    @_init(&state);
    for (int n = 0; n < length; n++) {
        for (int c = 0; c < #_N_CHANNELS; c++) sample[c] = (@_sample)series[c * length + n];
        @_step(&state, sample);
    }
    @_features(&state, features);
    @_scores(&state, scores);
    return @_class(&state);
}
const char *label_@(int index) { return @_label(index); }
const char *channel_@(int index) { return @_channel_name(index); }
"""


def compile_models(definitions, folder, flags, compiler="gcc"):
    """Build all the models into one file, and return its path. Skips if there is no compiler."""
    if not shutil.which(compiler):
        pytest.skip(f"{compiler} is not installed")
    names = [f"m{index}" for index in range(len(definitions))]
    for name, definition in zip(names, definitions, strict=True):
        (folder / f"{name}.h").write_text(to_c(definition, name), encoding="ascii")
    runners = [_RUNNER.replace("#_", f"{name.upper()}_").replace("@", name) for name in names]
    (folder / "main.c").write_text("".join(runners))
    command = [compiler, "main.c", "-o", "built", *flags]
    result = subprocess.run(command, cwd=folder, capture_output=True, text=True, check=False)
    assert result.returncode == 0, result.stderr[:4000]
    return folder / "built"


def load_models(definitions, folder, flags=(*STRICT, "-O2"), compiler="gcc"):
    """A `CModel` for each definition, all in one shared library. Use each `folder` once."""
    path = compile_models(definitions, folder, [*flags, "-shared", "-fPIC", "-lm"], compiler)
    library = ctypes.CDLL(str(path))
    return [CModel(library, f"m{index}", d) for index, d in enumerate(definitions)]


class CModel:
    def __init__(self, library, name, definition):
        self.run, self.definition = library[f"run_{name}"], definition
        self.labels = _texts(library[f"label_{name}"], len(definition.labels))
        self.channel_names = _texts(library[f"channel_{name}"], len(definition.channels))

    def outputs(self, series):
        """The features, scores and class index of one series without padding."""
        series = np.ascontiguousarray(np.atleast_2d(series), np.float64)
        features = np.zeros(len(self.definition.features), np.float32)
        scores = np.zeros(len(self.labels), np.float32)
        index = self.run(series.ctypes, series.shape[1], features.ctypes, scores.ctypes)
        return features, scores, index


def _texts(function, count):
    function.restype = ctypes.c_char_p
    return [function(index).decode() for index in range(count)]
