"""Problem files: the data, the method and its settings, and the published result."""

import tomllib
from dataclasses import replace
from pathlib import Path
from typing import Annotated, Any

import msgspec
import numpy as np
from msgspec import Meta

from evots.data import Dataset
from evots.experiments.datasets import Source, load_labelled
from evots.experiments.spelling import suggestion

MAX_RUNS = 100_000
_MAX_BYTES = 2**20
# Settings that differ from run to run, or from machine to machine.
_RESERVED = {
    "random_state": "set seed, above [settings]",
    "n_jobs": "pass --jobs",
    "verbose": "leave it out",
    "checkpoint": "leave it out, as each run has its own",
}

Percent = Annotated[float, Meta(ge=0, le=100)]


class Published(msgspec.Struct, frozen=True):
    """Test accuracy in percent, and where it stands."""

    source: str = ""
    mean: Percent | None = None
    sd: Percent | None = None
    best: Percent | None = None


class Table(msgspec.Struct, frozen=True):
    """The options of `evots.read`."""

    label: str | int | None = None
    id: str | int | None = None
    time: str | int | None = None
    group: str | int | None = None
    channels: str | int | list[str] | None = None
    window: int | str | None = None
    step: int | str | None = None
    names: str | None = None
    rate: float | None = None
    units: str | list[str] | None = None


class Problem(msgspec.Struct, frozen=True):
    """Run `i`, counted from 0, has the seed `seed + i`. `origin` says where to get the data."""

    data: str | list[str]
    test: str | list[str] | None = None
    title: str = ""
    origin: str = ""
    noise: Annotated[float, Meta(ge=0, le=1e300)] = 0.0
    method: str = "equations"
    runs: Annotated[int, Meta(ge=1, le=MAX_RUNS)] = 10
    seed: Annotated[int, Meta(ge=0)] = 0
    primitives: list[str] = []
    table: Table = Table()
    settings: dict[str, Any] = {}
    published: Published = Published()


def load_problem(path: Source) -> Problem:
    """Read a problem file. The paths in it are taken from its own folder."""
    file = Path(path).expanduser()
    if not file.is_file():
        raise FileNotFoundError(f"There is no problem file {path}: 'evots init' writes one.")
    try:
        if file.stat().st_size > _MAX_BYTES:
            raise ValueError("it is over 1 MB, so it is no problem file: 'evots init' writes one")
        fields = tomllib.loads(file.read_text(encoding="utf-8-sig"))
        _check_keys(fields)
        problem = msgspec.convert(fields, Problem)
    except (ValueError, RecursionError) as error:
        cause = (
            str(error).replace("`$.", "`").replace("Object missing required field", "add the key")
        )
        raise ValueError(f"{path}: {cause.rstrip('.')}.") from None

    def beside(name: str) -> str:
        return str(file.parent / Path(name).expanduser())

    def placed(names: str | list[str]) -> str | list[str]:
        return beside(names) if isinstance(names, str) else list(map(beside, names))

    is_path = not isinstance(data := problem.data, str) or (
        bool(Path(data).suffix) or Path(data).name != data or _is_here(Path(beside(data)))
    )
    return msgspec.structs.replace(
        problem,
        data=placed(problem.data) if is_path else problem.data,
        test=problem.test and placed(problem.test),
        title=problem.title or file.stem,
        primitives=list(map(beside, problem.primitives)),
        # TOML has no null.
        settings={k: None if v in ("none", "None") else v for k, v in problem.settings.items()},
    )


def _is_here(path: Path) -> bool:
    """A results folder may bear a dataset's name."""
    return path.exists() and not (path / "experiment.json").exists()


def _check_keys(fields: dict[str, Any]) -> None:
    top = Problem.__struct_fields__
    sections: dict[str, tuple[Any, tuple[str, ...]]] = {
        "": (fields, top),
        " in [table]": (fields.get("table"), Table.__struct_fields__),
        " in [published]": (fields.get("published"), Published.__struct_fields__),
    }
    for where, (section, known) in sections.items():
        for key in section if isinstance(section, dict) else ():
            if key not in known:
                elsewhere = "move it above the first [section]" if key in top else ""
                if not where:
                    home = "table" if key in Table.__struct_fields__ else "settings"
                    elsewhere = f"remove it, or move it under [{home}]"
                raise ValueError(f"unknown key {key!r}{where}: {suggestion(key, known, elsewhere)}")
    for key in settings if isinstance(settings := fields.get("settings"), dict) else ():
        if key in _RESERVED or key in top:
            fix = _RESERVED.get(key, "move it above the first [section]")
            raise ValueError(f"{key} does not belong in [settings]: {fix}.")


def load_problem_data(problem: Problem) -> tuple[Dataset, Dataset | None]:
    """The training and test sets, which are the same for every run."""
    options = msgspec.structs.asdict(problem.table)
    try:
        train, test = load_labelled(problem.data, problem.test, seed=problem.seed, **options)
    except FileNotFoundError as error:
        raise FileNotFoundError(f"{error} {problem.origin}".strip()) from None
    if not problem.noise:
        return train, test
    random = np.random.default_rng(problem.seed)

    def noisy(data: Dataset) -> Dataset:
        series = [one + random.normal(0, problem.noise, one.shape) for one in data.X]
        return replace(data, X=series if isinstance(data.X, list) else np.array(series))

    return noisy(train), None if test is None else noisy(test)
