"""The peer on a microcontroller: a small forest through emlearn, on integer statistics.

It buffers a window, and works each channel out in two tight passes, which takes fewer instructions
than updating at each sample. Its accuracy is that of this very C.
"""

import copy
import ctypes
import subprocess
import tempfile
from pathlib import Path

import numpy as np
from sklearn.ensemble import RandomForestClassifier

# Mean, deviation, min, max, mean absolute change, mean crossings and trend. FINE scales the means
# to fill 16 bits. WIDE has 64 bits only if the training data needs them.
_FEATURES = """
#include <stdint.h>
typedef int16_t sample_t;
static uint32_t root(uint32_t a) {
    uint32_t result = 0;
    for (uint32_t bit = (uint32_t)1 << 30; bit; bit >>= 2) {
        uint32_t trial = result + bit;
        result >>= 1;
        if (a >= trial) a -= trial, result += bit;
    }
    return result;
}
static void describe(const int16_t *x, int16_t *out) {
    const int16_t *at, *end = x + LENGTH;
    int32_t total = 0, early = 0, travel = 0, before = *x, low = *x, high = *x, crossings = 0;
    WIDE squares = 0;
    at = x;
    do {
        int32_t v = *at++, step = v - before;
        total += v;
        travel += step < 0 ? -step : step;
        if (v < low) low = v;
        if (v > high) high = v;
        before = v;
    } while (at != end);
    int32_t mean = total / LENGTH;
    before = *x - mean;
    at = x;
    do {
        int32_t d = *at++ - mean;
        squares += (uint32_t)(d * d);
        crossings += (uint32_t)(d ^ before) >> 31;
        before = d;
    } while (at != end);
    at = x;
    do early += *at++; while (at != x + LENGTH / 2);
    out[0] = (int16_t)(total * FINE / LENGTH);
    out[1] = (int16_t)root((uint32_t)(squares / LENGTH) * FINE * FINE
                           + (uint32_t)(squares % LENGTH) * FINE * FINE / LENGTH);
    out[2] = (int16_t)low;
    out[3] = (int16_t)high;
    out[4] = (int16_t)(travel * FINE / LENGTH);
    out[5] = (int16_t)crossings;
    out[6] = (int16_t)((total - 2 * early) * FINE / LENGTH);
}
"""
_FIRMWARE = """
static int16_t window[CHANNELS][LENGTH];
static int filled;
void begin(void) { filled = 0; }
static __attribute__((noinline)) int decide(void) {
    int16_t features[7 * CHANNELS];
    for (int c = 0; c < CHANNELS; c++) describe(window[c], features + 7 * c);
    filled = 0;
    return (int)forest_predict(features, 7 * CHANNELS);
}
int on_sample(const sample_t *sample) {
    int16_t *column = window[0] + filled;
    STORES
    return ++filled == LENGTH ? decide() : -2;
}
"""
_ON_HOST = """
void describe_all(const int16_t *x, long rows, int16_t *out) {
    for (long row = 0; row < rows; row++) describe(x + row * LENGTH, out + row * 7);
}
"""


class Forest:
    """10 trees of 40 leaves, fitted on `(series, channels, time)` whole numbers."""

    def __init__(self, X, y, seed):
        import emlearn

        _, n_channels, length = X.shape
        peak = int(np.abs(X).max())
        settings = {
            "CHANNELS": n_channels,
            "LENGTH": length,
            "FINE": 1 << max(14 - peak.bit_length(), 0),
            "WIDE": "uint32_t" if 4 * peak**2 * length < 2**32 else "uint64_t",
            "STORES": " ".join(f"column[{c} * LENGTH] = sample[{c}];" for c in range(n_channels)),
        }
        features = (
            "".join(f"#define {key} {value}\n" for key, value in settings.items()) + _FEATURES
        )
        self.classes, y = np.unique(y, return_inverse=True)
        trees = RandomForestClassifier(
            10, max_leaf_nodes=40, class_weight="balanced", random_state=seed
        )
        trees.fit(_described(features, X), y)
        self._trees, self._features = trees, features
        # emlearn cuts off a threshold's fraction and tests `<`, where scikit-learn tests `<=`.
        trees = copy.deepcopy(trees)
        for tree in trees.estimators_:
            tree.tree_.threshold[:] = np.floor(tree.tree_.threshold) + 1
        code = emlearn.convert(trees, method="inline", dtype="int16_t").save(name="forest")
        self.source = features + code + _FIRMWARE
        # Without these, the forest would pay for emlearn's functions that it never calls.
        self.flags = [f"-I{emlearn.includedir}", "-ffunction-sections", "-fdata-sections"]

    def predict(self, X):
        library, found = _on_host(self.source, self.flags), []
        for series in X:
            samples = np.ascontiguousarray(series.T, np.int16)
            found.append([library.on_sample(sample.ctypes) for sample in samples][-1])
        return self.classes[found]

    def predict_by_shares(self, X):
        """As scikit-learn does, by the leaves' shares. The C has no room for them, and votes."""
        return self.classes[self._trees.predict(_described(self._features, X))]


def _described(features, X):
    X, out = np.ascontiguousarray(X, np.int16), np.empty((len(X), 7 * X.shape[1]), np.int16)
    rows = ctypes.c_long(len(X) * X.shape[1])
    _on_host(features + _ON_HOST).describe_all(X.ctypes, rows, out.ctypes)
    return out


def _on_host(source, flags=()):
    with tempfile.TemporaryDirectory() as name:
        path = Path(name) / "forest.c"
        path.write_text(source, encoding="utf-8")
        built = path.with_suffix(".so")
        subprocess.run(
            ["gcc", "-O1", "-shared", "-fPIC", *flags, path, "-o", built, "-lm"], check=True
        )
        return ctypes.CDLL(str(built))
