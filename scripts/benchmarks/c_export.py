"""Speed and size of a model's C export."""

import shutil
import subprocess
import tempfile
from pathlib import Path
from typing import Any

import numpy as np

from benchmarks.common import print_head, print_row, short
from evots import EquationClassifier, FastShapeletClassifier, SerialGPClassifier, load_dataset

CORTEX_M4 = ["-mcpu=cortex-m4", "-mthumb", "-mfloat-abi=hard", "-mfpu=fpv4-sp-d16"]

TIMER = """
#include <stdio.h>
#include <time.h>
#include "model.h"
static double raw[LENGTH][MODEL_N_CHANNELS];
static model_sample series[LENGTH][MODEL_N_CHANNELS];
static model_state state;
volatile int decision;
int main(void) {
    if (fread(raw, sizeof raw, 1, stdin) != 1) return 1;
    for (int n = 0; n < LENGTH; n++)
        for (int c = 0; c < MODEL_N_CHANNELS; c++) series[n][c] = (model_sample)raw[n][c];
    double samples = 0;
    clock_t start = clock();
    while (clock() - start < CLOCKS_PER_SEC / 5) {
        for (int repeat = 0; repeat <= 50000 / LENGTH; repeat++, samples += LENGTH) {
            model_init(&state);
            for (int n = 0; n < LENGTH; n++) model_step(&state, series[n]);
            decision = model_class(&state);
        }
    }
    printf("%f", 1e9 * (double)(clock() - start) / CLOCKS_PER_SEC / samples);
}
"""

# With no start-up code, the image is the model and the library routines that it calls.
FIRMWARE = """
#include "model.h"
static model_state state;
int classify(const model_sample *samples, int length) {
    model_init(&state);
    for (int n = 0; n < length; n++) model_step(&state, samples + n * MODEL_N_CHANNELS);
    return model_class(&state);
}
"""


def footprints() -> None:
    """Real models' time on this machine, and their flash and RAM on a Cortex-M4."""
    print_head("Model", "ns per sample", "Flash, B", "RAM, B")
    for title, name, classifier in (
        ("serial", "psd-3", SerialGPClassifier(random_state=0)),
        ("shapelets", "GunPoint", FastShapeletClassifier(random_state=0)),
        ("8 equations", "GunPoint", EquationClassifier(8, random_state=0)),
        ("64 equations", "GunPoint", EquationClassifier(random_state=0)),
        ("8 equations", "Epilepsy", EquationClassifier(8, random_state=0)),
    ):
        train, _ = load_dataset(name)
        figures = measure(classifier.fit(train.X, train.y).model_, train.X[0]).values()
        print_row(f"{name}, {title}", *("" if value is None else short(value) for value in figures))


def measure(model: Any, series: Any) -> dict[str, float | None]:
    """Figures for a fitted `Model`, timed on one typical series, `(channels, time)` or 1-D.

    The time includes one init and one decision for each series. RAM is static data, without the
    stack. The Cortex-M4 figures are None if arm-none-eabi-gcc is not installed.
    """
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        (folder / "model.h").write_text(model.export("c"), encoding="ascii")
        has_arm = shutil.which("arm-none-eabi-gcc")
        flash, ram = _cortex_m4_bytes(folder) if has_arm else (None, None)
        nanoseconds = _nanoseconds(folder, np.atleast_2d(np.asarray(series, np.float64)))
    return {"nanoseconds_per_sample": nanoseconds, "flash_bytes": flash, "ram_bytes": ram}


def _nanoseconds(folder: Path, series: Any) -> float:
    (folder / "timer.c").write_text(TIMER)
    _run(folder, "gcc", "-O2", f"-DLENGTH={series.shape[1]}", "timer.c", "-o", "timer", "-lm")
    return float(_run(folder, str(folder / "timer"), stdin=series.T.tobytes()))


def _cortex_m4_bytes(folder: Path) -> tuple[int, int]:
    (folder / "firmware.c").write_text(FIRMWARE)
    linking = ["-nostartfiles", "--specs=nano.specs", "-Wl,--gc-sections,--entry=classify", "-lm"]
    _run(folder, "arm-none-eabi-gcc", *CORTEX_M4, "-Os", "firmware.c", "-o", "image", *linking)
    sizes = _run(folder, "arm-none-eabi-size", "image").splitlines()[1]
    text, data, bss = map(int, sizes.split()[:3])
    return text + data, data + bss


def _run(folder: Path, *command: str, stdin: bytes = b"") -> bytes:
    done = subprocess.run(command, cwd=folder, input=stdin, stdout=subprocess.PIPE, check=True)
    return done.stdout
