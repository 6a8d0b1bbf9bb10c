"""A model as a Python module that needs only NumPy, and that module compiled by numba."""

import inspect
import textwrap
from collections.abc import Callable
from importlib.resources import files
from string import Template
from typing import Any

import numpy as np

from evots.export.code.program import Program
from evots.export.code.writer import Routine, Syntax, Table, float32_text
from evots.language.definition import Definition
from evots.language.operations import IN_FLOAT64, LEAST_PART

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
    source, rule = _source(definition, Program(definition, SYNTAX)), definition.events
    if rule is None or window is None or step is None:
        return source
    numbers = {name: float32_text(value) for name, value in rule.in_scores().items()}
    counts = {"window": window, "step": step, "wait": rule.wait, "rest": rule.rest}
    return source + _template("events").substitute(numbers | counts, delay=rule.delay(window, step))


def to_numba(definition: Definition) -> Callable[[Any], int]:
    """A numba function from one series to its class index, or -1. It compiles when first called."""
    return _on_series(_compiled(definition)["run"], lambda features, scores, index: index)


def to_numba_output(definition: Definition) -> Callable[[Any], float]:
    """A numba function from one series to the first feature, such as a serial model's last y."""
    return _on_series(_compiled(definition)["run"], lambda features, scores, index: features[0])


def _on_series(run: Callable[..., Any], result: Callable[..., Any]) -> Callable[[Any], Any]:
    compiled_result = _jit(result, no_cpython_wrapper=True)

    def model(series: Any) -> Any:
        if series.ndim > 2:  # numba cannot type `run` for such an array
            raise ValueError("Pass one series at a time, as (channels, time) or 1-D.")
        return compiled_result(*run(np.atleast_2d(series)))

    return _jit(model, nogil=True)


def _compiled(definition: Definition) -> dict[str, Any]:
    program = Program(definition, SYNTAX)
    module = as_namespace(definition, program)
    written = program.helpers | {function.name for function in program.functions}
    for name, function in list(module.items()):
        if inspect.isfunction(function):
            module[name] = _jit(
                function,
                no_cpython_wrapper=True,  # only numba calls these
                no_rewrites=True,
                _nrt=name not in written,  # what allocates nothing needs no reference counts
                forceinline=name in program.helpers & _HELPERS.keys(),
            )
    # Left open, a helper would be compiled again for each literal that it is called with.
    # Those that call other helpers come last.
    for name in sorted(program.helpers, key=lambda name: (name not in _HELPERS, name == "log")):
        module[name].compile(_argument_types(module[name].py_func))
        module[name].disable_compile()
    return module


def _argument_types(helper: Callable[..., Any]) -> tuple[Any, ...]:
    from numba import types

    kinds = dict.fromkeys(
        ("n", "start", "stop", "mask", "oldest", "dilation", "length"), types.int64
    )
    kinds |= dict.fromkeys(("ring", "taps"), types.Array(types.float32, 1, "C", readonly=True))
    return tuple(kinds.get(name, types.float32) for name in inspect.signature(helper).parameters)


def _jit(function: Callable[..., Any], **options: bool) -> Callable[..., Any]:
    import numba  # slow to import, and the source alone does not need it

    compiled: Callable[..., Any] = numba.njit(
        function, error_model="numpy", no_cfunc_wrapper=True, **options
    )
    return compiled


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
