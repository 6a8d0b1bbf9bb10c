"""`evots report`: a model file, or a results folder, as a page."""

from argparse import Namespace
from pathlib import Path

from evots.cli.inputs import data_for
from evots.cli.output import checked_output, one_line, say, show
from evots.data.atomic import write_atomically
from evots.data.loading import spelled
from evots.experiments import report as pages
from evots.experiments.results import Results
from evots.experiments.scoring import check_test_labels
from evots.experiments.statistics import Run, recommended
from evots.model import load_model


def report(arguments: Namespace) -> None:
    path, runs = _model_and_runs(Path(arguments.model).expanduser())
    output = checked_output(arguments.output, "report")
    model = load_model(path)
    data, train = data_for(model, arguments.data, scoring=True)
    if data.y is not None and not model.definition.events:
        say(*map(one_line, check_test_labels(model.classes_.astype(str), data)))
    page = pages.report(
        model, data, train=train, runs=runs, title=f"Run {path.stem}" if runs else path.name,
        data_name=spelled([Path(one).name for one in arguments.data]),
    )  # fmt: skip
    write_atomically(output, page)
    show([f"Wrote {output}."])


def _model_and_runs(path: Path) -> tuple[Path, list[Run]]:
    """A results folder stands for its recommended model. A model in one brings the runs along."""
    if path.is_dir():
        results = Results(path)
        if not (runs := results.finished()):
            raise ValueError(f"{path} has no finished run: go on with 'evots run'.")
        return results.path("models", recommended(runs).run), runs
    results = Results(path.resolve().parent.parent)
    return (
        path,
        results.finished() if path.resolve().parent.name == "models" and results.exists() else [],
    )
