"""A model as one C99 header that needs no heap, in floats or in integers.

In the templates, `@_` and `#_` stand for the model's name in small letters and in capitals,
`NUMBER` for the type that it calculates in, and `$$` for the labels and then the channels' names.
"""

import hashlib
import re
import textwrap
from collections.abc import Iterable
from functools import cache
from importlib.resources import files
from typing import Any

from evots.export.code.program import Program
from evots.export.code.writer import Routine, Syntax, Table, float32_text
from evots.language.costs import cost
from evots.language.definition import Definition
from evots.language.events import EventRule
from evots.language.fixed.arithmetic import ROOM
from evots.language.fixed.lowering import IntegerModel, in_integers
from evots.language.operations import IN_FLOAT64
from evots.language.schedule import MOST_SAMPLES, Pace
from evots.language.targets import TARGETS

# The header's own macros, which get its name in front.
_MACROS = re.compile(r"\b(SMALL|LARGE|RARELY|ROM|READ|UNFUSED)\b")
_TYPES = {
    **dict.fromkeys(("mask", "oldest", "dilation", "length"), "uint32_t "),
    **dict.fromkeys(("ring", "taps"), "const NUMBER *"),
    **dict.fromkeys(("past", "pools", "rings", "window", "features", "scores"), "NUMBER *"),
    **dict.fromkeys(("ticks", "window_ticks"), "uint32_t *"),
    "sample": "const @_sample *",
}
_SPOTTER_WORDS = 4
# Integer scores lose so many bits, so that neither a margin nor its level can overflow.
MARGIN_SHIFT = 2
_LEAVE_THE_STATE = ("read_features", "unusable")


def to_c(
    definition: Definition, name: str = "model", window: int | None = None, step: int | None = None,
    length: int | None = None, is_integer: bool = False,
) -> str:  # fmt: skip
    """The header, in which every name starts with `name`."""
    if not re.fullmatch(r"[A-Za-z][A-Za-z0-9_]*", name):
        raise ValueError(
            f"The name {name!r} cannot be used in C: start with a letter, "
            "and use only A-Z, a-z, 0-9 and _."
        )
    pace = Pace(window, step, length)
    if is_integer and (pace.samples or 0) > MOST_SAMPLES:
        raise ValueError(
            f"In integers a series has at most {MOST_SAMPLES:,} samples, not {pace.samples:,}: "
            "export the model as c, or fit on shorter windows."
        )
    integers = in_integers(definition) if is_integer else None
    program = Program(definition, _syntax(is_integer), pace, integers, windows=pace)
    is_wide = not is_integer and any(channel.needs_double for channel in definition.channels)
    costs = {t: cost(definition, t, pace) for t in TARGETS if TARGETS[t].is_integer == is_integer}
    endless = program.endless
    is_staggered = pace.interval != pace.samples and not endless
    n_series = 1 if endless else pace.overlap
    words = program.ticks.size + (program.pools.size or 1) + (program.past.size or 1)
    words = n_series * words + 2 * is_staggered
    if endless:
        words += 1 + endless.ticks.size + (endless.pools.size or 1) + (endless.rings.size or 1)
    words += _SPOTTER_WORDS * bool(definition.events)
    text = _template().render(
        program=program,
        pace=pace,
        is_integer=is_integer,
        is_staggered=is_staggered,
        n_series=n_series,
        endless=endless,
        sample_type="int16_t" if is_integer else "double" if is_wide else "float",
        needs_double=is_wide or program.helpers & {*IN_FLOAT64},
        n_features=len(definition.features),
        n_channels=len(definition.channels),
        n_classes=len(definition.readout.labels),
        state_bytes=4 * words,
        costs=[f"{target}: {own.words(target)}" for target, own in costs.items()],
        instructions=next(iter(costs.values())).instructions,
        rule=definition.events and _rule(definition.events, pace, integers),
        parts=_parts(program, is_integer),
        **(_scales(definition, integers) if integers else {}),
    )
    labels = _strings(map(str, definition.readout.labels))
    channels = _strings(channel.name for channel in definition.channels)
    # A second model of the same name must clash, not vanish behind the first one's guard.
    digest = hashlib.sha256(repr((name, text, labels, channels)).encode()).hexdigest()[:8].upper()
    text = _MACROS.sub(r"#_\1", text).replace("NUMBER", "int32_t" if is_integer else "float")
    text = text.replace("H_DIGEST", f"H_{digest}")
    text = text.replace("#_", f"{name.upper()}_").replace("@_", f"{name}_")
    # Users' text comes last, so that nothing in it is replaced.
    before, between, after = text.split("$$")
    return before + labels + between + channels + after


def _syntax(is_integer: bool) -> Syntax:
    return Syntax(
        number=(lambda value: str(int(value))) if is_integer else lambda v: f"{float32_text(v)}f",
        is_integer=is_integer,
        infinity="INFINITY",
        cast="(NUMBER)({})",
        global_name="@_{}",
        stretch="{0} + {1}",
        look_up="READ({}[{}])",
        copy="{}",
        declaration="NUMBER {} = {};",
        counter="uint32_t {} = {};",
        row=f"const {'int16_t' if is_integer else 'float'} *{{}} = {{}};",
        statement="{};",
        update="if ({test}) {target} = {value};",
        comment="/* {} */",
        condition="if ({}) {{",
        rare_condition="if (RARELY({})) {{",
        conjunction=" && ",
        loop="for (uint32_t i = 0; i < {}; i++) {{",
        block_end="}",
    )


def _rule(rule: EventRule, pace: Pace, integers: IntegerModel | None) -> dict[str, Any]:
    if pace.window is None or pace.interval is None:
        raise ValueError("An event model needs its window and step.")
    numbers = rule.in_scores()
    if integers:
        unit = integers.score_unit * 2**MARGIN_SHIFT
        most = {name: ROOM // (8 if name in ("rise", "drift") else 1) for name in numbers}
        numbers = {k: round(min(max(v / unit, -most[k]), most[k])) for k, v in numbers.items()}
    spelled = {name: _syntax(bool(integers)).number(value) for name, value in numbers.items()}
    counts = {"wait": rule.wait, "rest": rule.rest, "shift": MARGIN_SHIFT}
    return {**spelled, **counts, "delay": rule.delay(pace.window, pace.interval)}


def _scales(definition: Definition, integers: IntegerModel) -> dict[str, Any]:
    assert definition.ranges
    scales = (read.scale for read in integers.inputs)
    features = ", ".join(f"{1 / unit:.9g}" for unit in integers.feature_units) or "0"
    return {
        "input_scales": [int(scale) if 1 <= scale < 2**31 else repr(scale) for scale in scales],
        "score_scale": f"{1 / integers.score_unit:.9g}",
        "feature_scales": _wrapped(features).replace("\n", " \\\n"),
        "fidelity": definition.ranges.fidelity(),
    }


def _text(name: str) -> str:
    return files(__package__).joinpath(f"{name}.template").read_text(encoding="ascii")


@cache
def _template() -> Any:
    import jinja2

    settings = jinja2.Environment(trim_blocks=True, keep_trailing_newline=True)
    return settings.from_string(_text("c_header"))


@cache
def _library(is_integer: bool) -> dict[str, str]:
    """The text of each helper, by its name."""
    library = _text("c_common") + "\n" + _text("c_integers" if is_integer else "c_floats")
    return {re.findall(r"@_(\w+)\(", text)[0]: text for text in library.strip().split("\n\n")}


def _parts(program: Program, is_integer: bool) -> list[str]:
    """The helpers that are called, the tables and the functions, each before its callers."""
    named = _library(is_integer) | {f.name: _function(f, is_integer) for f in program.functions}
    parts = {table.name: _table(table, is_integer) for table in program.tables}

    def add(name: str) -> None:
        if name not in parts:
            for callee in re.findall(r"@_(\w+)\(", named[name])[1:]:
                add(callee)
            parts[name] = named[name]

    for function in program.functions:
        add(function.name)
    return list(parts.values())


def _table(table: Table, is_integer: bool) -> str:
    kind = "int16_t" if is_integer and table.is_short else "NUMBER"
    rows = _wrapped(", ".join(map(_syntax(is_integer).number, table.values)))
    return f"static const {kind} @_{table.name}[{len(table.values)}] ROM = {{\n{rows}\n}};"


def _wrapped(values: str) -> str:
    return textwrap.indent(textwrap.fill(values, 94, break_on_hyphens=False), "    ")


def _function(function: Routine, is_integer: bool) -> str:
    def typed(parameter: str) -> str:
        is_read = function.name in _LEAVE_THE_STATE and parameter in ("ticks", "pools")
        return "const " * is_read + _TYPES.get(parameter, "NUMBER ") + parameter

    result = "NUMBER" if function.returns else "void"
    opening = (
        f"static inline {result} @_{function.name}({', '.join(map(typed, function.parameters))}) {{"
    )
    body = re.sub(r"/\*.*", "", "\n".join(function.body))
    unused = [p for p in function.parameters if not re.search(rf"\b{p}\b", body)]
    return "\n".join(
        [
            f"/* {function.summary} */",
            textwrap.fill(opening, 110, subsequent_indent="    ") if opening[110:] else opening,
            *["    UNFUSED"] * (not is_integer),
            *(f"    (void){p};" for p in unused),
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
