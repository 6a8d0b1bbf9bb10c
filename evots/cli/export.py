"""`evots export`, which runs no model and so need not wait for numba."""

from argparse import Namespace

from evots.cli.output import checked_output, say, show
from evots.data.atomic import write_atomically
from evots.data.layout import Layout
from evots.model import file
from evots.model.exporting import exported


def export(arguments: Namespace) -> None:
    definition, layout = file.load(arguments.model)
    text = exported(definition, layout or Layout(), arguments.to, arguments.name)
    if arguments.output is None:
        show([text.removesuffix("\n")])
    else:
        write_atomically(checked_output(arguments.output, arguments.to), text)
    if arguments.to == "c-fixed" and definition.ranges and definition.ranges.tried:
        say(definition.ranges.fidelity())
