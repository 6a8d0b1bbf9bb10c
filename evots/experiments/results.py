"""A results folder. Every file in it is written whole or not at all.

experiment.json     the settings, a fingerprint of the data, and the versions
runs/NNN.json       a finished run; it is written last, so its model is there too
models/NNN.json     that run's model
checkpoints/        the state of unfinished evolved runs
runs.csv            a row for each finished run
convergence.csv     percentiles of the runs' best fitness

A study's folder has study.json, its tables, and such a folder at each DATASET/VARIANT.
"""

import csv
import io
import platform
from collections.abc import Iterable, Sequence
from importlib.metadata import version
from pathlib import Path
from typing import Any, TypeVar

import msgspec

from evots.data.atomic import write_atomically
from evots.experiments.statistics import PERCENTILES, Run, percentile_curves, recommended
from evots.model import Model

FORMAT = 1
EXPERIMENT, STUDY = "experiment.json", "study.json"
_COLUMNS = (
    "run",
    "seed",
    "train_accuracy",
    "test_accuracy",
    "fit_seconds",
    "nodes",
    "stopped_early",
)
_PACKAGES = ("evots", "deap", "numba", "numpy", "scikit-learn", "scipy")
_PARTS = ("runs", "models", "checkpoints")
_DRAFTS = ".evots-*.tmp"
_ELSEWHERE = "pass another --out, or move that folder away"

T = TypeVar("T")


class _Header(msgspec.Struct):
    format: int


class _Experiment(_Header):
    title: str
    # All that decides a run's result, and so may not change within a folder.
    settings: dict[str, Any]
    versions: dict[str, str]
    # What the test accuracy is an estimate of. Release 0.1 did not say.
    split: str | None = None


class _RunFile(_Header):
    result: Run


def columns(runs: Sequence[Run]) -> list[str]:
    """The figures that all of `runs` have."""
    is_balanced = all(run.balanced_accuracy is not None for run in runs)
    return [*_COLUMNS, *["balanced_accuracy"] * is_balanced]


class Results:
    def __init__(self, folder: str | Path) -> None:
        self.folder = Path(folder).expanduser()
        self._manifest = self.folder / EXPERIMENT

    def exists(self) -> bool:
        return self._manifest.exists()

    def is_from_0_1(self) -> bool:
        """Whether release 0.1 began the experiment here, by rules to which it must keep."""
        return self.exists() and _read(self._manifest, _Experiment).split is None

    def settings(self) -> dict[str, Any]:
        return _read(self._manifest, _Experiment).settings

    def claim(
        self, title: str, settings: dict[str, Any], split: str, defaults: dict[str, Any]
    ) -> None:
        """Begin an experiment here, or make sure that the one here is the same.

        A setting that is newer than the folder had its default.
        """
        settings, defaults = msgspec.json.decode(msgspec.json.encode([settings, defaults]))
        if self.exists():
            before = defaults | self.settings()
            for name in (name for name in settings if before.get(name) != settings[name]):
                raise ValueError(
                    f"{self.folder} holds results with {name} = {before.get(name)}, not "
                    f"{settings[name]}: {_ELSEWHERE}."
                )
        else:
            _make_new(self.folder)
            versions = {"python": platform.python_version()} | {p: version(p) for p in _PACKAGES}
            experiment = msgspec.json.encode(_Experiment(FORMAT, title, settings, versions, split))
            write_atomically(self._manifest, msgspec.json.format(experiment) + b"\n")
        for part in _PARTS:
            (self.folder / part).mkdir(exist_ok=True)

    def release_if_empty(self) -> None:
        """Undo `claim`, unless some run has left its work here."""
        parts = [self.folder / part for part in _PARTS]
        if not any(any(part.iterdir()) for part in parts):
            for part in parts:
                part.rmdir()
            self._manifest.unlink()

    def path(self, part: str, run: int) -> Path:
        """A run's file among the "runs", "models" or "checkpoints"."""
        return self.folder / part / f"{run:03}.json"

    def finished(self) -> list[Run]:
        if (self.folder / STUDY).exists():
            raise ValueError(f"{self.folder} is a study: give one of its DATASET/VARIANT folders.")
        if not self.exists():
            raise ValueError(
                f"{self.folder} is no results folder: give one that 'evots run' wrote."
            )
        runs = (_read(path, _RunFile).result for path in self.folder.glob("runs/[0-9]*.json"))
        return sorted((r for r in runs if self.path("models", r.run).exists()), key=lambda r: r.run)

    def add(self, run: Run, model: Model) -> None:
        model.save(self.path("models", run.run))
        record = msgspec.json.encode(_RunFile(FORMAT, run))
        write_atomically(self.path("runs", run.run), record + b"\n")
        self.path("checkpoints", run.run).unlink(missing_ok=True)

    def write_tables(self) -> None:
        if not self.exists() or not (runs := self.finished()):
            return
        best, names = recommended(runs), columns(runs)
        rows = [[*(getattr(run, name) for name in names), run is best] for run in runs]
        write_csv(self.folder / "runs.csv", [*names, "recommended"], rows)
        if runs[0].best:
            curves = percentile_curves([run.best for run in runs]).T.tolist()
            steps = ([step, *row] for step, row in enumerate(curves, 1))
            header = ["generation", *(f"p{p}" for p in PERCENTILES)]
            write_csv(self.folder / "convergence.csv", header, steps)

    def tidy(self) -> None:
        """Remove what a killed process left behind."""
        for run in self.finished():
            self.path("checkpoints", run.run).unlink(missing_ok=True)
        for draft in [*self.folder.glob(_DRAFTS), *self.folder.glob(f"*/{_DRAFTS}")]:
            draft.unlink(missing_ok=True)


def claim_for_study(folder: Path, title: str) -> None:
    """Datasets and variants may come and go, as each pair's own folder guards its runs."""
    if (folder / STUDY).exists():
        _read(folder / STUDY, _Header)
    else:
        _make_new(folder)
        write_atomically(folder / STUDY, msgspec.json.encode({"format": FORMAT, "title": title}))


def _make_new(folder: Path) -> None:
    if folder.is_file() or set(folder.glob("*")) - set(folder.glob(_DRAFTS)):
        raise ValueError(f"{folder} holds other files: {_ELSEWHERE}.")
    folder.mkdir(parents=True, exist_ok=True)


def write_csv(path: Path, header: Sequence[str], rows: Iterable[Iterable[Any]]) -> None:
    """An apostrophe keeps a name from passing for a spreadsheet's formula."""

    def as_text(cell: Any) -> Any:
        is_formula = isinstance(cell, str) and cell.lstrip().startswith(("=", "+", "-", "@"))
        return f"'{cell}" if is_formula else cell

    text = io.StringIO()
    csv.writer(text, lineterminator="\n").writerows(map(as_text, row) for row in [header, *rows])
    write_atomically(path, text.getvalue())


def _read(path: Path, kind: type[T]) -> T:
    try:
        text = path.read_bytes()
        if (found := msgspec.json.decode(text, type=_Header).format) == FORMAT:
            return msgspec.json.decode(text, type=kind)
    except (ValueError, RecursionError) as error:
        raise ValueError(
            f"{path} is damaged ({error}): delete it, or pass another --out."
        ) from None
    raise ValueError(f"{path} has format {found}, and this evots reads {FORMAT}: upgrade evots.")
