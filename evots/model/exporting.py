"""A model's exports. They need no engine, and each is imported only on use."""

from dataclasses import astuple

from evots.data.layout import Layout
from evots.language.definition import Definition
from evots.language.schedule import Pace

EXPORTS = ("text", "latex", "python", "c", "c-fixed")


def pace_of(definition: Definition, layout: Layout) -> Pace:
    ranges = definition.ranges
    return Pace(layout.window, layout.step, layout.length or (ranges.length if ranges else None))


def exported(definition: Definition, layout: Layout, to: str, name: str) -> str:
    if to == "text":
        from evots.export.prose.text import to_text

        return to_text(definition)
    if to == "latex":
        from evots.export.prose.latex import to_latex

        return to_latex(definition)
    if to == "python":
        from evots.export.code.python import to_python

        return to_python(definition, layout.window, layout.step)
    if to in ("c", "c-fixed"):
        from evots.export.code.c import to_c

        window, step, length = astuple(pace_of(definition, layout))
        return to_c(definition, name, window, step, length, is_integer=to == "c-fixed")
    raise ValueError(f"Cannot export to {to!r}: choose one of {', '.join(EXPORTS)}.")
