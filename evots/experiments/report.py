"""A model and its results as one HTML page, with no script and nothing to fetch."""

import base64
import io
import warnings
from collections.abc import Sequence
from importlib.resources import files
from typing import Any

import jinja2
import matplotlib
from matplotlib import mathtext
from matplotlib.figure import Figure
from matplotlib.font_manager import FontProperties

from evots.data import Dataset
from evots.experiments import plots
from evots.experiments.scoring import caveats, count_nodes, score
from evots.experiments.sizes import accuracy_by_size
from evots.experiments.statistics import Run
from evots.export.prose import wording
from evots.export.prose.latex_notation import LatexNotation
from evots.export.prose.readings import readings
from evots.language.notation.writing import Notation, unbroken, wrapped
from evots.language.pools import signals_read
from evots.language.readouts import Tree
from evots.model import Model

# Characters of LaTeX in one picture. A long equation is a row of pictures, which wraps.
_PIECE = 110
# Typesetting is slow, and the page has the whole model as text too.
_MOST_PIECES = 200
_OPEN_EQUATIONS, _OPEN_FEATURES = 8, 12
_NO_METADATA = dict.fromkeys(("Creator", "Date", "Format", "Type"))
_STYLE: Any = {
    "axes.spines.right": False,
    "axes.spines.top": False,
    "mathtext.fontset": "cm",
    "svg.hashsalt": "evots",  # so that the same model gives the same page
}


def report(
    model: Model, data: Dataset, *, train: Dataset | None = None, runs: Sequence[Run] = (),
    title: str = "Model", data_name: str = "the data",
) -> str:  # fmt: skip
    """The page for `model` on the labelled `data`.

    `train` is the training set, if `data` is its test set. `runs` are an experiment's.
    """
    if data.y is None:
        raise ValueError(f"A report needs labels, and {data_name} has none: use labelled data.")
    definition, found = model.definition, score(model, data)
    curves = [c for c in [run.best for run in runs] or [definition.convergence] if c]
    source = data if train is None else train
    with matplotlib.rc_context(_STYLE), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")  # the browser's fonts draw those
        equations = _typeset(model)
        figures = {
            "signals": definition.features and plots.plot_signals(model, data.X, data.y),
            "shapelets": plots.shapelets_of(model)
            and plots.plot_shapelets(model, source.X, source.y),
            "sizes": plots.plot_accuracy_by_size(
                accuracy_by_size(model, data, train), [(r.nodes, r.test_accuracy) for r in runs]
            ),
            "convergence": curves and plots.plot_convergence(curves),
            "confusion": plots.plot_confusion(model, data, data.y),
        }
        pictures = {name: _picture(f) for name, f in figures.items() if isinstance(f, Figure)}
    notation = wording.notation_of(definition, Notation)
    template = files("evots.experiments").joinpath("report.html.template").read_text("utf-8")
    environment = jinja2.Environment(autoescape=True, trim_blocks=True, lstrip_blocks=True)
    return environment.from_string(template).render(
        title=title,
        data_name=data_name,
        score=found,
        caveats=caveats(found, definition.readout.labels, data),
        train_accuracy=None if train is None else score(model, train).accuracy,
        nodes=count_nodes(model),
        n_equations=len(signals_read(definition.features)),
        equations=equations,
        open_equations=_OPEN_EQUATIONS,
        features=[
            (wording.exactly(feature, notation), reading)
            for feature, reading in zip(definition.features, readings(definition), strict=True)
        ],
        open_features=_OPEN_FEATURES,
        is_tree=isinstance(definition.readout, Tree),
        decision=wording.decision(definition, notation),
        has_front=any(size.estimated_accuracy is not None for size in definition.front),
        pictures=pictures,
        most_classes=plots.MOST_CLASSES,
        n_classes=len(definition.readout.labels),
        text=model.export("text"),
    )


def _typeset(model: Model) -> list[dict[str, Any]]:
    """Each equation as text, and as pictures of its pieces if it could be set."""
    definition = model.definition
    forms = [
        wording.written_equations(definition.equations, wording.notation_of(definition, kind))
        for kind in (Notation, LatexNotation)
    ]
    equations, room = [], _MOST_PIECES
    for text, latex in zip(*forms, strict=True):
        pieces = [piece for piece in wrapped(latex, _PIECE) if piece]
        room -= len(pieces)
        try:
            # The maths font has no glyphs for the rest.
            pictures = list(map(_formula, pieces)) if room >= 0 and latex.isascii() else []
        except (ValueError, RecursionError):
            pictures = []
        equations.append({"text": unbroken(text), "pieces": pictures})
    return equations


def _formula(latex: str) -> tuple[str, float]:
    """A picture, and how many points of it hang below the baseline."""
    svg = io.BytesIO()
    with matplotlib.rc_context({"svg.fonttype": "path", "savefig.transparent": True}):
        maths, font = f"${latex}$", FontProperties(size=13)
        width, height, depth = mathtext.MathTextParser("path").parse(maths, 72, font)[:3]
        figure = Figure(figsize=((width + 2) / 72, (height + 2) / 72))
        figure.text(0, (depth + 1) / (height + 2), maths, fontproperties=font)
        figure.savefig(svg, format="svg", metadata=_NO_METADATA)
    return _as_address(svg), round(float(depth) + 1, 1)


def _picture(figure: Figure) -> str:
    svg = io.BytesIO()
    with matplotlib.rc_context({"svg.fonttype": "none"}):
        figure.savefig(svg, format="svg", metadata=_NO_METADATA)
    return _as_address(svg)


def _as_address(svg: io.BytesIO) -> str:
    return "data:image/svg+xml;base64," + base64.b64encode(svg.getvalue()).decode()
