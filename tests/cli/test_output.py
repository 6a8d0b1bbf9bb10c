import json
from pathlib import Path

import pytest

from evots import load_model
from evots.cli.output import checked_output
from evots.data import read
from evots.data.series import as_series
from evots.experiments.report import report
from evots.model import Model
from evots.model.exporting import EXPORTS
from evots.model.integers import ranged
from evots.model.typed import typed_model
from tests.commands import SMALL, refusal, succeeds, waves, write_series

TESTS = Path(__file__).parents[1]
MODELS = [TESTS / f"model/fixtures/{name}.json" for name in ("linear", "sign", "tree", "vote")]
# How release 0.1 began the files that are not among the fixtures.
FIRST_RELEASE = {
    "text": "Equations\n  y[n] = x[n]\n\nInputs\n  x: lag 0\n\nDefinitions\n  n counts samples",
    "latex": "\\documentclass{article}\n\\usepackage{lmodern}\n\\newcommand{\\modelline}[1]{",
    "python": '"""A time series classifier, evolved by evots. It needs only NumPy.\n',
    "c": "/* A time series classifier, evolved by evots. C99, no heap; link with -lm.\n",
    "report": '<!DOCTYPE html>\n<meta http-equiv="Content-Security-Policy" content="default-src '
    "'none'; img-src data:; style-src 'unsafe-inline'\">\n<style>\n.figures { display: flex; }",
    "checkpoint": (TESTS / "experiments/fixtures/checkpoint.json").read_text(),
}
OTHERS = [
    b"1 0.5 0.25\n2 0.1 0.75\n",
    b"PK\x03\x04\xff\xfe\x00",
    b"\n",
    b'{"format": 1, "equations": [], "state": {"seed": 1}}',
    b"/* My own header. */\n/* evolved by evots */\n",
    b'"""My own module."""\n',
    b"\\documentclass{article}\n\\begin{document}My thesis\\end{document}\n",
    b"<!DOCTYPE html>\n<p>My page about evots</p>\n",
    b"Equations\n  to try on Monday\n",
    (TESTS / "experiments/fixtures/experiment/experiment.json").read_bytes(),
]


@pytest.fixture
def data(tmp_path):
    return write_series(tmp_path / "d.tsv", *waves([1, 2]))


def family(kind):
    return kind.partition("-")[0]


def test_a_file_is_replaced_by_its_own_kind_and_by_no_other(tmp_path, data):
    files = [*FIRST_RELEASE.items(), ("report", report(typed_model("x[n]", [1, 2]), read(data)))]
    for source in MODELS:
        model, text = load_model(source), source.read_text()
        model.save(tmp_path / "saved")
        sorted_keys = json.dumps(json.loads(text), sort_keys=True)
        files += [("model", one) for one in (text, sorted_keys, (tmp_path / "saved").read_text())]
        files += [(to, model.export(to)) for to in EXPORTS if to != "c-fixed"]
    in_integers = ranged(typed_model("x[n]", [1, 2]).definition, as_series(read(data).X))
    files.append(("c-fixed", Model(in_integers).export("c-fixed")))
    contents = [(kind, text.encode()) for kind, text in files]
    contents += [(kind, text.replace("\n", "\r\n").encode("utf-8-sig")) for kind, text in files]
    path = tmp_path / "file"
    for found, content in [*contents, *(("other", content) for content in OTHERS)]:
        path.write_bytes(content)
        for kind in {kind for kind, _ in files}:
            if family(kind) == family(found):
                assert checked_output(str(path), kind) == path
            else:
                with pytest.raises(ValueError, match="would be lost"):
                    checked_output(str(path), kind)


@pytest.mark.parametrize("name", ["a.txt", "a.dat", "a.log", "a.xlsx", "a", "a.json"])
def test_no_command_replaces_data(tmp_path, data, name):
    (path := tmp_path / name).write_bytes(data.read_bytes())
    for command in (
        ("fit", data, *SMALL, "-o"),
        ("fit", data, *SMALL, "--checkpoint"),
        ("export", MODELS[1], "--to", "c", "-o"),
        ("report", MODELS[1], data, "-o"),
    ):
        assert "would be lost" in refusal(*command, path)
    assert path.read_bytes() == data.read_bytes()


def test_empty_files_are_filled_and_then_replaced(tmp_path, data):
    model, checkpoint = tmp_path / "model", tmp_path / "checkpoint"
    model.touch()
    checkpoint.touch()
    for _ in range(2):
        succeeds("fit", data, *SMALL, "-o", model, "--checkpoint", checkpoint)
    assert load_model(model).classes_.tolist() == [1, 2]
    assert "state" in json.loads(checkpoint.read_text())


def test_standard_output_is_added_to_even_where_it_is_a_file(capfd):
    print("before", flush=True)
    succeeds("export", MODELS[1], "-o", "/dev/stdout")
    succeeds("export", MODELS[1], "-o", "/dev/null")
    assert capfd.readouterr().out == "before\n" + load_model(MODELS[1]).export()
