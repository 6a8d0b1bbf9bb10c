"""The model file: versioned, readable JSON that holds all of a model and no code."""

import hashlib
import json
import os
from pathlib import Path
from typing import Any

import msgspec
import numpy as np

from evots.data.atomic import write_atomically
from evots.data.layout import Layout
from evots.language.definition import Definition
from evots.model.file_content import plain_content
from evots.model.file_schema import Content, definition_of

# Format 1 is format 2 without the fields that have a default.
FORMAT = 2
MAX_BYTES = 64 * 2**20

_REMEDY = "Use an unchanged copy of the file that evots saved, or fit again."


class _Header(msgspec.Struct):
    format: int


def save(
    path: str | os.PathLike[str], definition: Definition, layout: Layout | None = None
) -> None:
    write_atomically(path, dumps(definition, layout))


def load(path: str | os.PathLike[str]) -> tuple[Definition, Layout | None]:
    source = Path(path)
    if source.is_dir():
        raise ValueError(f"{source} is a folder: give the model file in it.")
    if not source.exists():
        raise FileNotFoundError(f"There is no model file {source}: check the path.")
    with source.open("rb") as file:
        return loads(file.read(MAX_BYTES + 1), str(source))


def dumps(definition: Definition, layout: Layout | None = None) -> str:
    """The text of the model file. What `loads` would refuse is refused here, before it is lost."""
    fields = {"format": FORMAT, "checksum": "", **plain_content(definition, layout)}
    try:
        # Through JSON, which has no NaN or infinity, and so refuses them wherever they are.
        content = msgspec.json.decode(msgspec.json.encode(fields, enc_hook=_plain), type=Content)
        if definition_of(content).readout.labels != tuple(definition.readout.labels):
            raise ValueError("its labels must be text, numbers or booleans.")
    except ValueError as error:
        raise ValueError(f"This model cannot be saved: {error}") from None
    content.checksum = _checksum(msgspec.json.encode(content))
    text = _laid_out(msgspec.to_builtins(content), "") + "\n"
    if len(text.encode()) > MAX_BYTES:
        raise ValueError(f"This model cannot be saved: it is over {MAX_BYTES >> 20} MB.")
    return text


def loads(text: str | bytes, name: str = "The text") -> tuple[Definition, Layout | None]:
    """The model in `text`, and how its training data was read. Errors call the text `name`."""
    if len(text) > MAX_BYTES:
        raise ValueError(f"{name} is not an evots model: it is over {MAX_BYTES >> 20} MB.")
    try:
        text = text.decode("utf-8-sig") if isinstance(text, bytes) else text.removeprefix("\ufeff")
        version = msgspec.json.decode(text, type=_Header).format
        content = msgspec.json.decode(text, type=Content) if 1 <= version <= FORMAT else None
        checksum = content and _checksum(text)
    except RecursionError:
        raise ValueError(f"{name} is not an evots model: it is nested too deeply.") from None
    except ValueError as error:
        cause = repr(str(error)[:200])[1:-1]
        raise ValueError(f"{name} is damaged, or not an evots model ({cause}). {_REMEDY}") from None
    if content is None:
        remedy = "It comes from a newer evots: upgrade evots." if version > FORMAT else _REMEDY
        raise ValueError(f"{name} has format {version}; evots reads 1 to {FORMAT}. {remedy}")
    if content.checksum != checksum:
        raise ValueError(f"{name} was altered after saving: its checksum differs. {_REMEDY}")
    try:
        return definition_of(content), content.layout
    except ValueError as error:
        raise ValueError(f"{name} is not a valid model: {error} {_REMEDY}") from None


def _plain(value: Any) -> Any:
    if isinstance(value, np.generic | np.ndarray):
        return value.tolist()
    raise TypeError(f"A model file cannot hold a {type(value).__name__}: use text or numbers.")


def _checksum(text: str | bytes) -> str:
    """Of the values and not of their spelling, so that a reformatted file still loads."""
    values = json.loads(text, parse_float=_whole_if_possible)
    # Only a label's type matters: 1.0 is not 1 there.
    values |= {"checksum": "", "labels": json.loads(text)["labels"]}
    canonical = json.dumps(values, sort_keys=True, separators=(",", ":"))
    return hashlib.sha256(canonical.encode()).hexdigest()


def _whole_if_possible(digits: str) -> float:
    value = float(digits)
    return int(value) if value.is_integer() and abs(value) < 2**53 else value


def _laid_out(value: Any, indent: str) -> str:
    """JSON with a line for each equation, feature, node and row of numbers."""
    inner = indent + "  "
    if isinstance(value, dict) and len(indent) <= 2:
        lines = [f'{inner}"{key}": {_laid_out(item, inner)}' for key, item in value.items()]
        return "{\n" + ",\n".join(lines) + f"\n{indent}}}" if lines else "{}"
    if isinstance(value, list | tuple) and not all(
        isinstance(v, int | float | None) for v in value
    ):
        return "[\n" + ",\n".join(inner + _laid_out(item, inner) for item in value) + f"\n{indent}]"
    return json.dumps(value, ensure_ascii=False)
