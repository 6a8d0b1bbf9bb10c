"""A model as a Python module that needs only NumPy."""

import textwrap
from importlib.resources import files
from string import Template
from typing import Any

from evots.export.code.program import Program
from evots.export.code.writer import Routine, Syntax, Table, float32_text
from evots.language.definition import Definition
from evots.language.operations import IN_FLOAT64, LEAST_PART
from evots.language.schedule import Pace

SYNTAX = Syntax(
    number=lambda value: f"F({float32_text(value)})",
    is_integer=False,
    infinity="F(np.inf)",
    cast="F({})",
    global_name="{}",
    stretch="{}[{}:{}]",
    look_up="{}[{}]",
    copy="{}",
    declaration="{} = {}",
    counter="{} = {}",
    row="{} = {}",
    statement="{}",
    update="{target} = {value} if {test} else {target}",
    comment="# {}",
    condition="if {}:",
    rare_condition="",
    conjunction=" and ",
    loop="for i in range({}):",
    block_end="",
)
_LOG = f"""if a == 0 or not np.isfinite(a):
        return abs(a)
    size = np.float64(abs(a))
    k = np.floor(np.log2(size / {LEAST_PART!r}))
    return log_of_parts(F(size / 2.0**k), F(k))"""
_HELPERS = {
    "divide": ("a, b", "return F(0) if b == 0 else a / b"),
    "minimum": ("a, b", "return a if a < b else b"),
    "maximum": ("a, b", "return a if a > b else b"),
    "if_at_most": ("a, b, c, d", "return c if a <= b else d"),
    "absolute": ("a", "return abs(a)"),
    "sqrt": ("a", "return np.sqrt(abs(a))"),
    **{name: ("a", f"return F(np.{name}(np.float64(a)))") for name in IN_FLOAT64},
    "log": ("a", _LOG),
    "steps_within": ("n, start, stop", "return F(max(min(n, stop) - start, 0))"),
}


def to_python(definition: Definition, window: int | None = None, step: int | None = None) -> str:
    """The source of a module with `classify(series)`, `scores(series)` and `features(series)`.

    A detector's also has `events(signal)`.
    """
    if (rule := definition.events) is None or window is None or step is None:
        return _source(definition, Program(definition, SYNTAX))
    program = Program(definition, SYNTAX, windows=Pace(window, step))
    numbers = {name: float32_text(value) for name, value in rule.in_scores().items()}
    counts = {"window": window, "step": step, "wait": rule.wait, "rest": rule.rest}
    events = _template("events").substitute(numbers | counts, delay=rule.delay(window, step))
    return _source(definition, program) + events + _windows(program)


def _windows(program: Program) -> str:
    if (endless := program.endless) is None:
        return _template("windows").template
    return _template("run_on").substitute(
        ticks=endless.ticks.size, pane=endless.pools.size, past=endless.past.size,
        rings=endless.rings.size, steps=program.ticks.size, pools=program.pools.size,
    )  # fmt: skip


def as_namespace(definition: Definition, program: Program) -> dict[str, Any]:
    """The module's names. Users' text is in its source only as literals, so it is safe to run."""
    namespace: dict[str, Any] = {"__name__": "evots_model"}
    exec(compile(_source(definition, program), "<evots model>", "exec"), namespace)
    return namespace


def _source(definition: Definition, program: Program) -> str:
    parts = [
        *map(_function, program.functions),
        *(_helper(name) for name in _HELPERS if name in program.helpers),
        *(_table(table) for table in program.tables),
    ]
    # ASCII, so that the source survives being saved in any encoding.
    return _template("module").substitute(
        channel_names=ascii([channel.name for channel in definition.channels]),
        labels=ascii(list(definition.readout.labels)),
        n_channels=len(definition.channels),
        n_features=len(definition.features),
        n_classes=len(definition.readout.labels),
        past_size=program.past.size,
        ticks_size=program.ticks.size,
        pools_size=program.pools.size,
        functions="\n\n\n".join(parts),
    )


def _template(name: str) -> Template:
    return Template(files(__package__).joinpath(f"python_{name}.template").read_text("ascii"))


def _function(function: Routine) -> str:
    header = f"def {function.name}({', '.join(function.parameters)}):"
    return "\n".join([header, f'    """{function.summary}"""', *(function.body or ["    return"])])


def _helper(name: str) -> str:
    parameters, body = _HELPERS[name]
    return f"def {name}({parameters}):\n    {body}"


def _table(table: Table) -> str:
    values = ", ".join(map(float32_text, table.values))
    rows = textwrap.indent(textwrap.fill(values, 96, break_on_hyphens=False), "    ")
    return f"{table.name} = np.array([\n{rows}\n], F)"
