"""A model as one C99 header that needs no heap."""

import hashlib
import re
import textwrap
from collections.abc import Iterable
from importlib.resources import files
from string import Template

from evots.export.code.program import Program
from evots.export.code.writer import Routine, Syntax
from evots.language.costs import cost
from evots.language.definition import Definition
from evots.language.operations import TRANSCENDENTAL

# Up to here, a float holds raw samples with room to spare at both ends of its range.
_LARGEST_FLOAT_EXPONENT = 64

_HELPERS = {
    "divide": ("float a, float b", "b == 0.0f ? 0.0f : a / b"),
    "minimum": ("float a, float b", "a < b ? a : b"),
    "maximum": ("float a, float b", "a > b ? a : b"),
    "if_at_most": ("float a, float b, float c, float d", "a <= b ? c : d"),
    "absolute": ("float a", "fabsf(a)"),
    "sqrt": ("float a", "sqrtf(fabsf(a))"),
    **{name: ("float a", f"(float){name}((double)a)") for name in TRANSCENDENTAL},
    "log": ("float a", "a == 0.0f ? 0.0f : (float)log((double)fabsf(a))"),
    "count": (
        "int64_t n, int64_t start, int64_t stop",
        "n <= start ? 0.0f : (float)((n < stop ? n : stop) - start)",
    ),
}
_SIGNATURES = {
    "reset": "void {0}_reset(float *pools)",
    "advance": "void {0}_advance(int64_t n, int32_t now, const {0}_sample *sample,\n"
    "    float *past, float *pools)",
    "slow": "void {0}_{1}(int64_t n, int32_t now, const float *sample,\n"
    "    float *past, float *pools)",
    "take": "void {0}_take(int64_t n, int32_t *ticks, const {0}_sample *sample,\n"
    "    float *past, float *pools)",
    "read_features": "void {0}_read_features(int64_t n, const float *pools, float *features)",
    "read_scores": "void {0}_read_scores(const float *features, float *scores)",
    "unusable": "float {0}_unusable(int64_t n, const float *pools)",
    "distance": "float {0}_distance(const float *past, int32_t size, int32_t newest,\n"
    "    int32_t dilation, const float *taps, int32_t length, float share)",
    "normalised_distance": "float {0}_normalised_distance(const float *past, int32_t size,\n"
    "    int32_t newest, int32_t dilation, const float *taps, int32_t length, float share,\n"
    "    float power)",
}
_WINDOWS = """
/* The model was trained on windows of {0}_WINDOW samples, one every {0}_STEP.
 * Give each window a state of its own: init, {0}_WINDOW steps, then class. */
#define {0}_WINDOW {1:d}
#define {0}_STEP {2:d}
"""
_WIDE_DOUBLE = """#if DBL_MANT_DIG < 53
#error "This model needs a 64-bit double: with avr-gcc 10 or later, add -mdouble=64."
#endif
"""


def to_c(
    definition: Definition, name: str = "model", window: int | None = None, step: int | None = None
) -> str:
    """The header, in which every name starts with `name`."""
    if not re.fullmatch(r"[A-Za-z][A-Za-z0-9_]*", name):
        raise ValueError(
            f"The name {name!r} cannot be used in C: start with a letter, "
            "and use only A-Z, a-z, 0-9 and _."
        )
    needs_double = any(
        channel.offset or abs(channel.exponent) > _LARGEST_FLOAT_EXPONENT
        for channel in definition.channels
    )
    program = Program(definition, _syntax(name, needs_double))
    # An even number of 4-byte members leaves no padding, so the size is the same everywhere.
    pools_size = (
        program.pools_size + (program.ticks_size + program.past_size + program.pools_size) % 2
    )
    parts = [
        *(_helper(name, helper) for helper in _HELPERS if helper in program.helpers),
        *(_shapelet(f"{name}_{table}", taps) for table, taps in program.tables.items()),
        *(_function(name, function) for function in program.functions),
    ]
    fields = {
        "name": name,
        "NAME": name.upper(),
        "sample_type": "double" if needs_double else "float",
        "n_channels": len(definition.channels),
        "n_features": len(definition.features),
        "n_classes": len(definition.readout.labels),
        "channel_names": _strings(channel.name for channel in definition.channels),
        "labels": _strings(map(str, definition.readout.labels)),
        "windows": _WINDOWS.format(name.upper(), window, step or window) if window else "",
        "wide_double": _WIDE_DOUBLE * bool(needs_double or program.helpers & {*TRANSCENDENTAL}),
        "past_size": program.past_size,
        "pools_size": pools_size,
        "state_bytes": 8 + 4 * (program.ticks_size + program.past_size + pools_size),
        "operations": cost(definition).instructions,
        "ticks_size": program.ticks_size,
        "functions": "\n\n".join(parts),
    }
    # A second model of the same name must clash, not vanish behind the first one's guard.
    digest = hashlib.sha256(repr(fields).encode()).hexdigest()[:8].upper()
    template = files(__package__).joinpath("c_header.template").read_text(encoding="ascii")
    return Template(template).substitute(fields, digest=digest)


def _syntax(name: str, needs_double: bool) -> Syntax:
    return Syntax(
        number="{}f",
        infinity="INFINITY",
        to_float="(float)({})",
        scale="{} * {!r}" if needs_double else "{} * {!r}f",
        global_name=f"{name}_{{}}",
        ring=f"past[{name}_wrap({{}}, {{}})]",
        stretch="{0} + {1}",
        quotient="{} / {}",
        declaration="float {} = {};",
        statement="{};",
        comment="/* {} */",
        condition="if ({}) {{",
        conjunction=" && ",
        loop="for (int32_t i = 0; i < {}; i++) {{",
        block_end="}",
    )


def _helper(name: str, helper: str) -> str:
    parameters, result = _HELPERS[helper]
    return f"static inline float {name}_{helper}({parameters}) {{\n    return {result};\n}}"


def _shapelet(table: str, taps: list[str]) -> str:
    values = ", ".join(f"{tap}f" for tap in taps)
    rows = textwrap.indent(textwrap.fill(values, 96, break_on_hyphens=False), "    ")
    return f"static const float {table}[{len(taps)}] = {{\n{rows}\n}};"


def _function(name: str, function: Routine) -> str:
    signature = _SIGNATURES.get(function.name, _SIGNATURES["slow"])
    words = set(re.findall(r"\w+", re.sub(r"/\*.*", "", "\n".join(function.body))))
    return "\n".join(
        [
            f"/* {function.summary} */",
            f"static inline {signature.format(name, function.name)} {{",
            f"    {name.upper()}_UNFUSED",
            *(f"    (void){p};" for p in function.parameters if p not in words),
            *function.body,
            "}",
        ]
    )


def _strings(texts: Iterable[str]) -> str:
    """String literals of UTF-8 bytes. `?` is escaped too, as it could start a trigraph."""

    def spell(byte: int) -> str:
        if chr(byte) in '"\\?':
            return "\\" + chr(byte)
        return chr(byte) if 32 <= byte < 127 else f"\\{byte:03o}"

    encoded = (text.encode(errors="surrogatepass") for text in texts)
    return "\n".join(f'        "{"".join(map(spell, text))}",' for text in encoded)
