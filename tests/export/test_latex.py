import shutil
import string
import subprocess

import numpy as np
import pytest
from matplotlib.mathtext import MathTextParser

from evots.export.prose import wording
from evots.export.prose.latex import to_latex
from evots.export.prose.latex_notation import LatexNotation
from evots.language.expression import channel
from evots.language.notation.writing import unbroken
from evots.language.standard import VOCABULARY
from tests import example_models as examples
from tests.example_models import typed
from tests.random_models import random_call, random_definition

needs_pdflatex = pytest.mark.skipif(not shutil.which("pdflatex"), reason="needs pdflatex")
EVERY_FUNCTION = (
    "sqrt(log(x[n]))^2/if(n <= 1e-7, delay(-n, 2), moving_mean(abs(x[n]/2), 3)) "
    "+ distance(x[n], [1, -1]) + raw_distance(x[n], [1, 2e20], 2) for n >= 3"
)


def compiled(document, folder):
    """The log of pdflatex, which must succeed."""
    (folder / "model.tex").write_text(document, encoding="utf-8")
    command = ["pdflatex", "-interaction=nonstopmode", "-halt-on-error", "model.tex"]
    done = subprocess.run(command, cwd=folder, capture_output=True, check=False)
    log = done.stdout.decode(errors="replace")
    assert done.returncode == 0, log[-1000:]
    return log


def awkward_models():
    rng = np.random.default_rng(0)
    punctuation = examples.pooled(rng, 2, (string.punctuation, 1.5), [string.punctuation])
    models = [examples.odd(rng), punctuation, typed(EVERY_FUNCTION), examples.nested_softsigns(9)]
    models.append(typed("sqrt(abs(" * 12 + "x[n]/2" + "))" * 12))
    calls = (random_call(rng, item, lambda: channel(0)) for item in VOCABULARY.values())
    models += map(examples.serial, calls)
    return models + [random_definition(rng, exact=False) for _ in range(10)]


def equation_latex(model):
    notation = wording.notation_of(model, LatexNotation)
    return list(map(unbroken, wording.written_equations(model.equations, notation)))


def test_an_equation_reads_like_the_paper():
    model = typed('y[n-1] + x1[n]*gamma[n-3]/"temp %"[n] for n >= 3', ["x1", "gamma", "temp %"])
    assert equation_latex(model) == [
        r"y[n] = y[n-1] + \frac{x_{1}[n] \cdot \mathrm{gamma}[n-3]}"
        r'{\mathrm{\text{"}temp\ \%\text{"}}[n]}'
        r" \quad \text{for}\ n \geq 3"
    ]


def test_mathtext_reads_every_equation():
    for model in awkward_models():
        lines = equation_latex(model)
        assert len(lines) >= len(model.equations)  # abbreviations have lines of their own
        assert all(MathTextParser("path").parse(f"${line}$").width > 0 for line in lines)


def test_an_abbreviation_is_defined_below_its_equation():
    assert equation_latex(examples.nested_softsigns(9))[1].startswith("u_{1} = ")


@needs_pdflatex
def test_documents_and_bare_equations_compile(tmp_path):
    preambles, bodies = {}, []
    for model in awkward_models():
        preamble, _, rest = to_latex(model).partition("\\begin{document}")
        preambles |= dict.fromkeys(preamble.splitlines())
        bodies += [
            rest.removesuffix("\\end{document}\n"),
            *map("${}$\n".format, equation_latex(model)),
        ]
    document = "\n".join([*preambles, r"\begin{document}", *bodies, r"\end{document}"])
    assert "Output written" in compiled(document, tmp_path)


@needs_pdflatex
@pytest.mark.parametrize("kind", ["long equation", "many classes", "deep tree"])
def test_nothing_runs_off_the_page(kind, tmp_path):
    rng = np.random.default_rng(0)
    model = {
        "long equation": examples.serial(examples.serial_tree(rng, 500)),
        "many classes": examples.pooled(rng, 64, tuple(range(60))),
        "deep tree": examples.shapelet_tree(rng, depth=40, length=300),
    }[kind]
    assert "Overfull \\hbox" not in compiled(to_latex(model), tmp_path)
