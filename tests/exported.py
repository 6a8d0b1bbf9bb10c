"""Building and running exported code."""

import ctypes
import shutil
import subprocess
import types

import numpy as np
import pytest

from evots.export.code.c import to_c
from evots.export.code.python import to_python
from evots.language.definition import Channel, Definition
from evots.language.functions import Equation
from evots.language.pools import Feature
from evots.language.readouts import Sign
from evots.language.system import name_loops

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


def one_equation(signal, pool="last"):
    equations = tuple(name_loops([Equation("y", signal.expr)]))
    return Definition((Channel("x"),), equations, (Feature("y", pool),), Sign())


def load_python(definition):
    module = types.ModuleType("exported")
    exec(to_python(definition).encode("ascii"), vars(module))
    return module


def compile_c(source, folder, flags, compiler="gcc"):
    """Build `source`, and return the result's path. Skips the test if there is no compiler."""
    if not shutil.which(compiler):
        pytest.skip(f"{compiler} is not installed")
    (folder / "main.c").write_text(source, encoding="ascii")
    command = [compiler, "main.c", "-o", "built", *flags]
    result = subprocess.run(command, cwd=folder, capture_output=True, text=True, check=False)
    if result.returncode:
        raise RuntimeError(result.stderr[:4000])
    return folder / "built"


def c_program(definitions, folder):
    """Write a header for each definition, and return one source that uses them all."""
    source = ""
    for index, definition in enumerate(definitions):
        (folder / f"m{index}.h").write_text(to_c(definition, f"m{index}"), encoding="ascii")
        source += _RUNNER.replace("#_", f"M{index}_").replace("@", f"m{index}")
    return source


def load_c(definitions, folder, flags=(*STRICT, "-O2"), compiler="gcc"):
    """A `CModel` for each definition, all in one shared library. Use each `folder` once."""
    flags = [*flags, "-shared", "-fPIC", "-lm"]
    library = ctypes.CDLL(str(compile_c(c_program(definitions, folder), folder, flags, compiler)))
    return [CModel(library, f"m{index}", d) for index, d in enumerate(definitions)]


class CModel:
    def __init__(self, library, name, definition):
        self.run, self.definition = library[f"run_{name}"], definition
        self.labels = _texts(library[f"label_{name}"], len(definition.readout.labels))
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
