"""Link C for a microcontroller, run it in an emulator, and count what it takes.

The C defines `sample_t`, `void begin(void)`, and `int on_sample(const sample_t *)`, which gives
-2 until it has a decision.
"""

import re
import subprocess
import tempfile
from pathlib import Path
from typing import NamedTuple

import numpy as np

from evots.language.costs import Cost

NONE = -2
_ARM = ["arm-none-eabi-gcc", "-mthumb", "--specs=nano.specs"]
COMPILERS = {
    "cortex-m4f": [*_ARM, "-mcpu=cortex-m4", "-mfloat-abi=hard", "-mfpu=fpv4-sp-d16"],
    "cortex-m0": [*_ARM, "-mcpu=cortex-m0plus"],
    "avr": ["avr-gcc", "-mmcu=atmega328p"],
}
# With no start-up code, the image is the model and the library routines that it calls.
_BARE = ["-nostartfiles", "-Wl,--gc-sections,--entry=on_sample,--undefined=begin"]
_RAM, _RAM_SIZE, _RETURN, _PAINT = 0x2000_0000, 2**21, 0x100, b"\xa5"
_SAMPLE_TYPES = {"float": np.float32, "double": np.float64, "int16_t": np.int16}

_MODEL = """
typedef model_sample sample_t;
static model_state state;
void begin(void) { model_init(&state); }
int on_sample(const sample_t *sample) { return model_push(&state, sample); }
"""
# The timer ticks every 64 cycles. The time of an empty call is taken off.
_AVR_MAIN = """
#include <avr/interrupt.h>
#include <avr/pgmspace.h>
#include <avr/sleep.h>
#include <stdlib.h>
void begin(void);
int on_sample(const int16_t *);
extern uint8_t __heap_start;
static const int16_t samples[][CHANNELS] PROGMEM = {SAMPLES};
static void put(char c) { loop_until_bit_is_set(UCSR0A, UDRE0); UDR0 = c; }
static void say(long value) {
    char text[12], *at = ltoa(value, text, 10);
    put('=');
    while (*at) put(*at++);
    put('\\n');
}
int main(void) {
    int16_t sample[CHANNELS];
    uint8_t *top = (uint8_t *)SP, *low = &__heap_start;
    long ticks = 0;
    UCSR0B = _BV(TXEN0);
    TCCR1B = _BV(CS11) | _BV(CS10);
    for (volatile uint8_t *at = low; at < top; at++) *at = 0xa5;
    begin();
    for (unsigned n = 0; n < sizeof samples / sizeof *samples; n++) {
        memcpy_P(sample, samples[n], sizeof sample);
        for (volatile uint8_t jitter = n % 13; jitter; jitter--) {}
        uint16_t before = TCNT1;
        int decision = on_sample(sample);
        uint16_t spent = TCNT1 - before;
        if (n >= SKIPPED) ticks += spent;
        if (decision != -2) say(decision);
    }
    while (*low == 0xa5) low++;
    say(top - low + 1);
    say(ticks);
    cli();
    sleep_mode();
}
"""


class Run(NamedTuple):
    cost: Cost
    decisions: list[int]


def run_model(model, target, signal):
    """Run a `Model`'s export on `(channels, time)` raw values, through `model_push`."""
    header = model.export("c" if target == "cortex-m4f" else "c-fixed")
    pace = model.pace
    return run(header + _MODEL, target, samples_for(header, signal), pace.samples - pace.interval)


def samples_for(header, signal):
    """`(time, channel)`, in the type and scale that a header takes."""
    kind = _SAMPLE_TYPES[re.search(r"typedef (\w+) \w+_sample;", header)[1]]
    samples = np.atleast_2d(signal).T
    if scales := re.findall(r"#define \w+_INPUT_SCALE_\d+ (\S+)", header):
        samples = np.rint(samples * np.array(scales, float)).clip(-(2**15), 2**15 - 1)
    return np.ascontiguousarray(samples, kind)


def run(source, target, samples, skipped=0, flags=()):
    """The work is averaged over the samples after the first `skipped`."""
    skipped = max(skipped, 0)
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        (folder / "model.c").write_text(source, encoding="utf-8")
        build = [*COMPILERS[target], "-std=gnu99", "-Os", *flags]
        _call(folder, *build, "-c", "model.c")
        places = [] if target == "avr" else [f"-Wl,-Tdata={_RAM:#x}"]
        _call(folder, *build, "model.o", "-o", "image", *_BARE, *places, "-lm")
        tool = build[0].removesuffix("gcc")
        text, data, bss = map(
            int, _call(folder, f"{tool}size", "image").splitlines()[1].split()[:3]
        )
        emulate = _on_avr if target == "avr" else _on_arm
        work, stack, decisions = emulate(folder, build, samples, skipped)
    return Run(Cost(text + data, data + bss + stack, work / (len(samples) - skipped)), decisions)


def _on_avr(folder, build, samples, skipped):
    rows = ",".join(f"{{{','.join(map(str, row))}}}" for row in samples.tolist())
    (folder / "main.c").write_text(_AVR_MAIN.replace("SAMPLES", rows))
    settings = f"-DCHANNELS={samples.shape[1]}", f"-DSKIPPED={skipped}"
    _call(folder, *build, *settings, "main.c", "model.o", "-o", "whole")
    printed = _call(folder, "simavr", "-m", "atmega328p", "-f", "16000000", "whole")
    *decisions, stack, ticks = map(int, re.findall(r"=(-?\d+)", printed))
    return 64 * ticks, stack, decisions


def _on_arm(folder, build, samples, skipped):
    import unicorn
    from unicorn import arm_const as arm

    cpu = unicorn.Uc(unicorn.UC_ARCH_ARM, unicorn.UC_MODE_THUMB | unicorn.UC_MODE_MCLASS)
    cpu.ctl_set_cpu_model(arm.UC_CPU_ARM_CORTEX_M4)  # it runs an M0+'s code as it is
    symbols = _call(folder, "arm-none-eabi-nm", "image").splitlines()
    places = {line.split()[2]: int(line.split()[0], 16) for line in symbols if line[0] != " "}
    cpu.mem_map(0, 2**22)
    cpu.mem_map(_RAM, _RAM_SIZE)
    for start, sections in (
        (0x8000, ["-R", ".data", "-R", ".persistent"]),
        (_RAM, ["-j", ".data"]),
    ):
        _call(folder, "arm-none-eabi-objcopy", "-O", "binary", *sections, "image", "part")
        cpu.mem_write(start, (folder / "part").read_bytes())
    top, depth = _RAM + _RAM_SIZE - 2**16, 2**16
    cpu.mem_write(top - depth, _PAINT * depth)
    sizes, count = {}, 0

    def on_block(_, address, size, __):
        nonlocal count
        if (address, size) not in sizes:
            sizes[address, size] = _count_thumb(cpu.mem_read(address, size))
        count += sizes[address, size]

    def call(function):
        for register, value in ((arm.UC_ARM_REG_SP, top), (arm.UC_ARM_REG_R0, top)):
            cpu.reg_write(register, value)
        cpu.reg_write(arm.UC_ARM_REG_LR, _RETURN | 1)
        cpu.emu_start(places[function] | 1, _RETURN)
        return int(np.uint32(cpu.reg_read(arm.UC_ARM_REG_R0)).view(np.int32))

    cpu.hook_add(unicorn.UC_HOOK_BLOCK, on_block)
    call("begin")
    results = []
    for n, sample in enumerate(samples):
        count = 0 if n == skipped else count
        cpu.mem_write(top, sample.tobytes())
        results.append(call("on_sample"))
    stack = len(cpu.mem_read(top - depth, depth).lstrip(_PAINT))
    return count, stack, [result for result in results if result != NONE]


def _count_thumb(code):
    """An instruction has 32 bits if its first five are 11101 or more."""
    count = at = 0
    while at < len(code):
        count, at = count + 1, at + (4 if code[at + 1] >= 0xE8 else 2)
    return count


def _call(folder, *command):
    done = subprocess.run(
        command,
        cwd=folder,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        timeout=600,
    )
    if done.returncode:
        raise RuntimeError(f"{command[0]} failed: {done.stdout[-2000:]}")
    return done.stdout
