"""A study as text, CSV and LaTeX."""

import io
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from evots.data.atomic import write_atomically
from evots.experiments.class_table import aligned
from evots.experiments.diagram import diagram_latex, diagram_text, plot_critical_difference
from evots.experiments.ranking import Pair
from evots.experiments.results import columns, write_csv
from evots.experiments.statistics import SIGNIFICANCE
from evots.experiments.study import Study
from evots.export.prose.latex import document
from evots.export.prose.latex_notation import escaped

Rows = list[list[str]]

_MEASURES = {
    "test_accuracy": ("Test accuracy (%)", 100),
    "balanced_accuracy": ("Balanced test accuracy (%)", 100),
    "nodes": ("Nodes", 1),
}
_BARS = "Mean ranks. A bar joins variants that do not differ significantly."
_VARIANTS_ACROSS_A_PAGE = 5


def summary(study: Study) -> list[str]:
    """All that `evots run` prints."""
    lines = [study.problem.title, ""]
    for words, rows in _sections(study):
        lines += [*words, *aligned(rows), ""]
    return lines + [_BARS, *diagram_text(study.ranking), ""] * (len(study.variants) > 1)


def _sections(study: Study) -> Iterator[tuple[list[str], Rows]]:
    runs = [run for experiment in study.experiments.values() for run in experiment.runs]
    count, cut = len(runs) // len(study.experiments), sum(run.stopped_early for run in runs)
    title = f"{_MEASURES[study.problem.measure][0]}: mean ± deviation of {count} run(s)."
    yield [title, *[f"The time limit ended {cut} of the runs."] * bool(cut)], _means(study)
    if pairs := study.ranking.pairs:
        yield _about_tests(study), [
            ["", "wins", "ties", "losses", "p", "Holm's p", "significant"],
            *map(_test, pairs),
        ]  # fmt: skip


def _means(study: Study) -> Rows:
    scale = _MEASURES[study.problem.measure][1]

    def cell(dataset: str, variant: str) -> str:
        mean, sd, _ = study.spread(dataset, variant)
        return f"{scale * mean:.2f}" + ("" if sd is None else f" ± {scale * sd:5.2f}")

    def overall(measure: str | None, factor: float = 1) -> Iterator[str]:
        for name in study.variants:
            values = [study.values(dataset, name, measure) for dataset in study.datasets]
            yield f"{factor * np.mean(values):.2f}"

    return [
        ["", *study.variants],
        *([d, *(cell(d, name) for name in study.variants)] for d in study.datasets),
        ["Mean", *overall(None, scale)],
        ["Mean rank", *(f"{study.ranking.ranks[name]:.2f}" for name in study.variants)],
        *[["Mean nodes", *overall("nodes")]] * (study.problem.measure != "nodes"),
        ["Seconds a run", *overall("fit_seconds")],
    ]


def _about_tests(study: Study) -> list[str]:
    count, unit = len(study.table), "datasets" if len(study.datasets) > 1 else "runs"
    # The least p-value comes of winning every row.
    fewest = int(np.log2(2 * len(study.ranking.pairs) / SIGNIFICANCE)) + 1
    return [
        f"Wilcoxon signed-rank tests over {count} {unit}, at the {SIGNIFICANCE:.0%} level.",
        *[f"No difference can be significant with fewer than {fewest} {unit}."] * (count < fewest),
    ]


def _test(pair: Pair) -> list[str]:
    return [
        f"{pair.first} against {pair.second}",
        *map(str, (pair.wins, pair.ties, pair.losses)),
        *(f"{p:.3g}" for p in (pair.p_value, pair.holm_p_value)),
        "yes" if pair.significant else "no",
    ]


def to_latex(study: Study) -> str:
    """A whole document that says what `summary` says."""
    lines = [rf"\section*{{{_in_latex(study.problem.title)}}}"]
    for words, rows in _sections(study):
        lines.append(rf"\noindent {_in_latex(' '.join(words))}")
        width = _VARIANTS_ACROSS_A_PAGE if rows[0][1:] == study.variants else len(rows[0])
        for first in range(1, len(rows[0]), width):
            lines += _latex_table([[row[0], *row[first : first + width]] for row in rows])
    if len(study.variants) > 1:
        lines += [rf"\noindent {_BARS}\par\nopagebreak\medskip", *diagram_latex(study.ranking)]
    return document("\n".join(lines))


def _latex_table(rows: Rows) -> list[str]:
    header, *body = (" & ".join(map(_in_latex, row)) + r" \\" for row in rows)
    begin = rf"\begin{{longtable}}[l]{{l{'r' * (len(rows[0]) - 1)}}}"
    return [begin, rf"{header} \hline", *body, r"\end{longtable}"]


def _in_latex(text: str) -> str:
    spelt = escaped("".join(c if c.isprintable() else " " for c in text))
    spelt = spelt.replace(r"± \ ", r"± \phantom{0}").replace("±", r"$\pm$")
    # After the end of a row, these would be read as its options.
    return "{}" * spelt.lstrip().startswith(("[", "*")) + spelt


def records(study: Study) -> dict[str, list[dict[str, Any]]]:
    """The rows of each CSV file."""
    cells = study.experiments.items()
    figures = columns([run for _, experiment in cells for run in experiment.runs])
    means = []
    for (dataset, variant), experiment in cells:
        mean, sd, _ = study.spread(dataset, variant)
        costs = {
            m: float(np.mean(study.values(dataset, variant, m))) for m in ("nodes", "fit_seconds")
        }
        means.append(
            {"dataset": dataset, "variant": variant, "runs": len(experiment.runs)}
            | {"mean": mean, "sd": sd, **costs}
        )
    return {
        "runs": [
            {"dataset": dataset, "variant": variant, **{f: getattr(run, f) for f in figures}}
            for (dataset, variant), experiment in cells
            for run in experiment.runs
        ],
        "means": means,
        "ranks": [{"variant": name, "mean_rank": r} for name, r in study.ranking.ranks.items()],
        "tests": [pair._asdict() for pair in study.ranking.pairs],
    }


def write_tables(study: Study) -> None:
    """Into the study's folder."""
    for name, rows in records(study).items():
        header: Sequence[str] = list(rows[0]) if rows else Pair._fields
        write_csv(study.folder / f"{name}.csv", header, (row.values() for row in rows))
    write_atomically(study.folder / "summary.txt", "\n".join(summary(study)))
    write_atomically(study.folder / "summary.tex", to_latex(study))
    for kind in ("pdf", "png"):
        path, image = study.folder / f"critical-difference.{kind}", io.BytesIO()
        if len(study.variants) > 1:
            plot_critical_difference(study.ranking).savefig(image, format=kind, dpi=200)
            write_atomically(path, image.getvalue())
        else:
            path.unlink(missing_ok=True)  # of variants that the study has since lost
