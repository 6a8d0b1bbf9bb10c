"""What a user's function is made of, so that a checkpoint can tell when it has changed."""

import dis
from collections.abc import Iterator
from contextlib import suppress
from functools import partial
from types import CodeType, FunctionType
from typing import Any


def reached_by(function: Any) -> list[Any]:
    """Its code and arguments, and the functions and constants that it uses in its own module.

    They are the same in every process. Lists, objects and counters may change as it runs, and are
    left out.
    """
    seen: set[FunctionType] = set()
    home: list[str] = []

    def parts(value: Any) -> Iterator[Any]:
        inner: list[Any] = []
        if isinstance(value, int | float | str):
            yield value
        elif isinstance(value, tuple):
            inner = list(value)
        elif isinstance(value, partial):
            inner = [value.func, value.args, *sorted(value.keywords.items())]
        elif isinstance(value, CodeType):
            yield value.co_code, value.co_names
            inner = list(value.co_consts)
        elif isinstance(value, FunctionType) and value not in seen:
            seen.add(value)
            home.append(value.__module__)
            yield value.__qualname__
            if value.__module__ == home[0]:
                defaults = value.__defaults__, *(value.__kwdefaults__ or {}).items()
                inner = [value.__code__, defaults, *_outer_values(value)]
        for one in inner:
            yield from parts(one)

    return list(parts(function))


def _outer_values(function: FunctionType) -> list[Any]:
    """Those of the global and enclosing names that it reads and never sets."""
    steps = list(_steps(function.__code__))
    read = {step.argval for step in steps if step.opname == "LOAD_GLOBAL"}
    changed = {step.argval for step in steps if step.opname in ("STORE_GLOBAL", "STORE_DEREF")}
    outer = {name: function.__globals__.get(name) for name in read}
    for name, cell in zip(function.__code__.co_freevars, function.__closure__ or (), strict=True):
        with suppress(ValueError):  # it has no value yet
            outer[name] = cell.cell_contents
    return [outer[name] for name in sorted(outer.keys() - changed)]


def _steps(code: CodeType) -> Iterator[dis.Instruction]:
    yield from dis.get_instructions(code)
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _steps(constant)
