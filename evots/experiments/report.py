"""A model and its results as one HTML page, with no script and nothing to fetch."""

import warnings
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cache, partial
from typing import Any

import jinja2
import matplotlib
import numpy as np

from evots.data import Dataset
from evots.data.dataset import Indices
from evots.experiments import plots
from evots.experiments.class_table import short_label
from evots.experiments.diagnosis import features, mistakes, sources
from evots.experiments.diagnosis.drawing import PANEL, picture
from evots.experiments.diagnosis.events import Outcome
from evots.experiments.diagnosis.examined import Examined
from evots.experiments.diagnosis.findings import difference, suspects
from evots.experiments.diagnosis.spectra import Spectra
from evots.experiments.diagnosis.stretches import stretches
from evots.experiments.diagnosis.typesetting import typeset
from evots.experiments.scoring import caveats, count_nodes
from evots.experiments.sizes import fronts
from evots.experiments.statistics import Run
from evots.export.prose import wording
from evots.export.prose.signals import Span
from evots.language.notation.writing import Notation
from evots.language.pools import signals_read
from evots.language.readouts import Linear, Sign, Vote
from evots.model import Model
from evots.model.explaining import Explainer

_TARGET = "cortex-m4f"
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
    is_detector = model.definition.events is not None
    if data.y is None and not (is_detector and data.annotations is not None):
        raise ValueError(f"A report needs labels, and {data_name} has none: use labelled data.")
    data = sources.with_short_files(data)
    with matplotlib.rc_context(_STYLE), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")  # the browser's fonts draw those
        parts = (_events if is_detector else _classes)(model, data, train) | _model(model, runs)
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("evots.experiments.diagnosis"), autoescape=True,
        trim_blocks=True, lstrip_blocks=True, undefined=jinja2.StrictUndefined,
    )  # fmt: skip
    environment.filters |= {"percent": "{:z.1%}".format, "n": "{:,}".format, "short": short_label}
    page = environment.get_template("events.html" if is_detector else "classes.html")
    return page.render(title=title, data_name=data_name, **parts)


def _classes(model: Model, data: Dataset, train: Dataset | None) -> dict[str, Any]:
    found, labels = Examined(model, data, data.y), model.definition.readout.labels
    known = found if train is None else Examined(model, train, train.y)
    parted = sources.sources_of(data)
    suspected = suspects(found, known, parted)
    counts = np.zeros((len(found.names), len(labels) + 1), np.intp)
    np.add.at(counts, (found.truth, found.decided), 1)
    # Only where the label is the sign of a running value does that value's course say anything.
    signals = isinstance(model.definition.readout, Sign | Vote) and picture(
        plots.plot_signals(model, found.series, data.y, features.N_PICTURED, width=PANEL)
    )
    return {
        "score": found.score,
        "caveats": caveats(found.score, labels, data),
        "train_accuracy": None if train is None else known.score.accuracy,
        "noun": "series" if data.spans is None else "windows",
        "suspects": suspected,
        "classes": sources.by_class(found),
        "weakest": sources.by_class(found, without=[one.rows for one in suspected])[0],
        "sources": [(source, sources.by_source(found, source)) for source in parted],
        "confusion": picture(plots.plot_counts(counts[: len(labels), :-1], labels)),
        "signals": signals,
    } | _evidence(found, known, partial(sources.place_of, data), [one.rows for one in suspected])


def _events(model: Model, data: Dataset, train: Dataset | None) -> dict[str, Any]:
    data = replace(data, layout=data.layout.replace(is_whole=True))
    outcome, parted = Outcome(model, data), sources.sources_of(data)
    found, windows = outcome.examined()
    return {
        "score": outcome.score,
        "is_test": train is not None,
        "noun": "windows",
        "culprits": list(outcome.culprits(parted)),
        "unusable": np.mean(~outcome.is_usable),
        "reason": next(iter(outcome.scan.found.reasons.values()), None),
        "delay": Span(model.delay, outcome.scan.rate),
        "tolerance": Span(outcome.scan.rule.tolerance, outcome.scan.rate),
        "classes": outcome.by_class(),
        "sources": [(source, outcome.by_source(source)) for source in parted],
        "thresholds": picture(outcome.plot_thresholds()),
        "stretches": list(stretches(outcome)),
    } | _evidence(found, found, lambda row: outcome.place_of_window(windows[row]))


def _evidence(
    found: Examined, known: Examined, place: Callable[[int], str], suspected: Sequence[Indices] = ()
) -> dict[str, Any]:
    explainer, spectra = Explainer(found.definition), cache(partial(Spectra, found))
    lengths, rate = found.series.lengths, found.definition.rate
    return {
        "lengths": [Span(int(n), rate) for n in sorted({lengths.min(), lengths.max()})],
        "difference": difference(found, spectra),
        "mistakes": mistakes.worst_mistakes(found, known, explainer, place, suspected),
        "typical": mistakes.typical_panels(known),
        "cards": features.feature_cards(found, known, explainer, spectra),
    }


def _model(model: Model, runs: Sequence[Run]) -> dict[str, Any]:
    definition = model.definition
    front = fronts(model)
    curves = [c for c in [run.best for run in runs] or [definition.convergence] if c]
    target = next((size.cost[0] for size in definition.front if size.cost), _TARGET)
    merit = "held-out score" if definition.events else "estimated accuracy"
    sizes = {
        f"Accuracy against {measure}": plots.plot_accuracy_by_size(
            curve, chosen=chosen, measure=measure, merit=merit
        )
        for measure, (curve, chosen) in front.items()
    }
    if runs:
        sizes["Each run's test accuracy against its size"] = plots.plot_accuracy_by_size(
            [], [(run.nodes, run.test_accuracy) for run in runs], merit="test accuracy"
        )
    return {
        "labels": definition.readout.labels,
        "n_channels": len(definition.channels),
        "rate": definition.rate,
        "is_weighed": isinstance(definition.readout, Linear),
        "n_pictured": features.N_PICTURED,
        "nodes": count_nodes(model),
        "n_equations": len(signals_read(definition.features)),
        "n_written": len(definition.equations),
        "cost": f"On {target}, about {model.cost(target).words(target)}.",
        "has_front": bool(front),
        "sizes": {name: picture(figure) for name, figure in sizes.items()},
        "convergence": curves and picture(plots.plot_convergence(curves)),
        "equations": typeset(definition),
        "decision": wording.decision(definition, wording.notation_of(definition, Notation)),
        "text": model.export("text"),
    }
