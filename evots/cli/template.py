"""`evots init`: a problem file and a primitive pack to start from."""

import shlex
from argparse import Namespace
from importlib.resources import files
from pathlib import Path

from evots.cli.output import show

_TEMPLATES = ("problem.toml", "primitives.py")


def init(arguments: Namespace) -> None:
    folder = Path(arguments.folder).expanduser()
    if folder.is_file():
        raise ValueError(f"{folder} is a file: name a folder.")
    problem, pack = paths = [folder / name for name in _TEMPLATES]
    for path in paths:
        if path.exists():
            raise FileExistsError(f"{path} exists already: name another folder, or move it away.")
    folder.mkdir(parents=True, exist_ok=True)
    for path in paths:
        with path.open("xb") as file:
            file.write(files("evots.cli").joinpath(f"{path.name}.template").read_bytes())
    show([f"Wrote {problem} and {pack}.", f"Try: evots run {shlex.quote(str(problem))}"])
