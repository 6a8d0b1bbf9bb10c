"""Problem files: the data, the method and its settings, and the published result."""

import tomllib
from dataclasses import replace
from pathlib import Path
from typing import Annotated, Any, Literal

import msgspec
import numpy as np
from msgspec import Meta, structs

from evots.data import Dataset
from evots.experiments.datasets import Source, load_labelled
from evots.experiments.packs import as_reference
from evots.experiments.results import EXPERIMENT, STUDY
from evots.experiments.spelling import suggestion

MAX_RUNS = 100_000
MAX_VARIANTS = 100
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
    epochs: str | int | list[str | int] | None = None
    offset: int | str | None = None


class Entry(msgspec.Struct, frozen=True):
    """One of a study's datasets. Its `table` adds to the study's."""

    data: str | list[str]
    test: str | list[str] | None = None
    name: str = ""
    table: Table = Table()


class Variant(msgspec.Struct, frozen=True):
    """What it changes. `seed` is its first run's, and leaves the data as they are."""

    method: str | None = None
    seed: Annotated[int, Meta(ge=0)] | None = None
    primitives: list[str] | None = None
    settings: dict[str, Any] = {}


class Problem(msgspec.Struct, frozen=True):
    """Run `i`, counted from 0, has the seed `seed + i`. `origin` says where to get the data."""

    data: str | list[str] = ""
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
    datasets: list[str | Entry] = []
    variants: Annotated[dict[str, Variant], Meta(max_length=MAX_VARIANTS)] = {}
    measure: Literal["test_accuracy", "balanced_accuracy", "nodes"] = "test_accuracy"

    @property
    def is_study(self) -> bool:
        return bool(self.datasets or self.variants)

    @property
    def entries(self) -> list[Entry]:
        """`datasets`, or else the one of `data`, each with a name."""
        listed = self.datasets or [Entry(self.data, self.test)]
        entries = (Entry(one) if isinstance(one, str) else one for one in listed)
        return [structs.replace(one, name=one.name or _name_of(one.data)) for one in entries]


def _name_of(data: str | list[str]) -> str:
    first = data if isinstance(data, str) else next(iter(data), "")
    return Path(first).stem.removesuffix("_TRAIN")


def load_problem(path: Source) -> Problem:
    """Read a problem file. The paths in it are taken from its own folder."""
    file = Path(path).expanduser()
    if not file.is_file():
        raise FileNotFoundError(f"There is no problem file {path}: 'evots init' writes one.")
    try:
        if file.stat().st_size > _MAX_BYTES:
            raise ValueError("it is over 1 MB, so it is no problem file: 'evots init' writes one")
        fields = tomllib.loads(file.read_text(encoding="utf-8-sig"))
        _gather_settings(fields)
        _check_keys(fields)
        problem = msgspec.convert(fields, Problem)
        _check_study(problem, fields)
    except (ValueError, RecursionError) as error:
        cause = (
            str(error).replace("`$.", "`").replace("Object missing required field", "add the key")
        )
        raise ValueError(f"{path}: {cause.rstrip('.')}.") from None
    return _placed(structs.replace(problem, title=problem.title or file.stem), file.parent)


def _placed(problem: Problem, folder: Path) -> Problem:
    def beside(name: Source) -> str:
        return str(folder / Path(name).expanduser())

    def placed(names: Any) -> Any:
        return names and (beside(names) if isinstance(names, str) else list(map(beside, names)))

    def with_data(part: Any) -> Any:
        is_path = not isinstance(data := part.data, str) or (
            bool(Path(data).suffix) or Path(data).name != data or _is_here(Path(beside(data)))
        )
        return structs.replace(part, data=placed(data) if is_path else data, test=placed(part.test))

    def setting(value: Any) -> Any:
        if found := as_reference(value):
            return f"{beside(found.path)}:{found.name}"
        return None if value in ("none", "None") else value  # TOML has no null

    def with_code(part: Any) -> Any:
        settings = {name: setting(value) for name, value in part.settings.items()}
        return structs.replace(part, primitives=placed(part.primitives), settings=settings)

    whole: Problem = with_code(with_data(problem))
    return structs.replace(
        whole,
        datasets=list(map(with_data, problem.entries)) if problem.datasets else [],
        variants={name: with_code(variant) for name, variant in problem.variants.items()},
    )


def _is_here(path: Path) -> bool:
    """A results folder may bear a dataset's name."""
    return path.exists() and not any((path / name).exists() for name in (EXPERIMENT, STUDY))


def _tables(section: Any) -> dict[Any, dict[str, Any]]:
    """The tables in a table or a list, which may yet prove to be neither."""
    parts = dict(enumerate(section, 1)) if isinstance(section, list) else section
    return (
        {k: v for k, v in parts.items() if isinstance(v, dict)} if isinstance(parts, dict) else {}
    )


def _gather_settings(fields: dict[str, Any]) -> None:
    """A variant's settings may stand among its other keys."""
    for variant in _tables(fields.get("variants")).values():
        if isinstance(settings := variant.setdefault("settings", {}), dict):
            loose = [key for key in variant if key not in Variant.__struct_fields__]
            settings.update({key: variant.pop(key) for key in loose})


def _check_keys(fields: dict[str, Any]) -> None:
    top = Problem.__struct_fields__
    sections: dict[str, tuple[Any, tuple[str, ...]]] = {
        "": (fields, top),
        " in [table]": (fields.get("table"), Table.__struct_fields__),
        " in [published]": (fields.get("published"), Published.__struct_fields__),
    }
    for number, entry in _tables(fields.get("datasets")).items():
        sections[f" in dataset {number}"] = (entry, Entry.__struct_fields__)
        sections[f" in dataset {number}'s table"] = (entry.get("table"), Table.__struct_fields__)
    for where, (section, known) in sections.items():
        for key in section if isinstance(section, dict) else ():
            if key not in known:
                elsewhere = "move it above the first [section]" if key in top else ""
                if not where:
                    home = "table" if key in Table.__struct_fields__ else "settings"
                    elsewhere = f"remove it, or move it under [{home}]"
                raise ValueError(f"unknown key {key!r}{where}: {suggestion(key, known, elsewhere)}")
    variants = {f"variants.{name}": one for name, one in _tables(fields.get("variants")).items()}
    for where, part in {"settings": fields, **variants}.items():
        for key in settings if isinstance(settings := part.get("settings"), dict) else ():
            if key in _RESERVED or key in top:
                fix = _RESERVED.get(key, "move it above the first [section]")
                raise ValueError(f"{key} does not belong in [{where}]: {fix}.")


def _check_study(problem: Problem, fields: dict[str, Any]) -> None:
    if not problem.data and not problem.datasets:
        raise ValueError("add the key `data`, or `datasets` for a study of several")
    if problem.datasets and (problem.data or problem.test):
        raise ValueError('with datasets, put each {data = "...", test = "..."} in that list')
    if problem.is_study and problem.published != Published():
        raise ValueError("[published] is for a single problem: remove it from a study")
    if "measure" in fields and not problem.is_study:
        raise ValueError("measure says how to compare [variants]: add some, or remove it")


def load_problem_data(problem: Problem) -> tuple[Dataset, Dataset | None]:
    """The training and test sets, which are the same for every run."""
    options = structs.asdict(problem.table)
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
